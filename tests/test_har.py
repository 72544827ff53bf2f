"""`check` on HAR files of several makes, and its reports."""

import base64
import json
import os
import pty
import ssl
import subprocess
from xml.etree import ElementTree

import httpx
import pytest
from click.testing import CliRunner

from mockserver import MockServer
from mockserver.cli import main
from mockserver.scenario.catalogue import built_in_scenarios
from mockserver.server.tls import throwaway_certificate
from mockserver.traffic.formats import render
from mockserver.traffic.har.check import HarError, check_har
from tests.support import AUDIT, COMMAND, RUN

PAGE = json.dumps({"graph_id": "sec", "entries": [], "next_cursor": None})


def entry(path=AUDIT, host="api.example", method="GET", status=200, content=None, request=None, response=None, **more):
    return {
        "startedDateTime": "2026-01-15T11:30:00.123+01:00",
        "time": 5,
        "request": {"method": method, "url": f"https://{host}{path}", "headers": [], **(request or {})},
        "response": {
            "status": status,
            "headers": [{"name": "Content-Type", "value": "application/json"}],
            "content": {"text": PAGE} if content is None else content,
            **(response or {}),
        },
        **more,
    }


def har(*entries):
    return json.dumps({"log": {"version": "1.2", "entries": list(entries)}})


def check(text, hosts=()):
    return check_har("a.har", text if isinstance(text, bytes) else text.encode(), None, hosts, lambda: None)


@pytest.mark.parametrize(
    ("odd", "counted"),
    [
        (entry(content={"text": base64.b64encode(PAGE.encode()).decode(), "encoding": "base64"}), None),
        (entry(content={"size": 900, "mimeType": "application/json"}), "not_captured"),
        (entry(content={"size": -1, "_file": "abc.json"}), "not_captured"),
        (entry(content={"size": 2**21, "text": '{"graph_id": "'.ljust(2**20, "x")}), "not_captured"),
        (entry(RUN, method="POST", status=429, content={}, request={"bodySize": 20}, _fault="429"), "not_captured"),
        (entry(status=304, content={"size": 0}), "not_captured"),
        (
            entry(status=0, content={"mimeType": "x-unknown"}, response={"headers": [], "_error": "net::ERR_ABORTED"}),
            "aborted",
        ),
        (entry(status=-1, content={"size": -1}, time=-1), "aborted"),
        (entry(content={"text": PAGE, "mimeType": "application/json"}, response={"headers": []}), None),
        (entry(request={"headers": [{"name": ":authority", "value": "api.example"}]}), None),
        (entry(status=401, content={"text": '{"detail": "Invalid or expired token"}'}), None),
        (entry("/app.js", content={"text": "\ud800"}), "skipped"),
        (entry("/v1/status", host="other.example"), "skipped"),
        (entry("/v1/graph", host="other.example", status=404), "skipped"),
        (entry("/v1/orgs"), "skipped"),
        (entry(method="OPTIONS"), "skipped"),
    ],
    ids=range(16),
)
def test_what_recorders_leave_out_is_counted_and_is_no_finding(odd, counted):
    report = check(har(entry(), odd))
    expected = {"checked": 1 if counted == "skipped" else 2, **({counted: 1} if counted else {})}
    counts = {name: report.counts[name] for name in ("checked", "skipped", "aborted", "not_captured")}
    assert ({name: count for name, count in counts.items() if count}, report.findings) == (expected, [])


@pytest.mark.parametrize("number", [2**64, -(2**63) - 1])
def test_a_misplaced_number_past_64_bits_is_reported_as_written(number):
    page = json.dumps({"graph_id": number, "entries": [], "next_cursor": None})
    [finding] = check(har(entry(content={"text": page}))).findings
    assert (finding.rule, finding.pointer, finding.value) == ("response-schema", "/graph_id", str(number))


def test_a_base64_body_is_really_read():
    assert not check(har(entry(content={"text": base64.b64encode(b"{}").decode(), "encoding": "base64"}))).passes(False)


def test_a_stream_cut_in_mid_frame_is_judged_by_its_whole_events():
    text = 'event: keepalive\r\ndata: {"timestamp": "1"}\r\n\r\n: ping\r\n\r\nevent: keepalive\r\ndata: {"time'
    streamed = entry(
        f"/v1/operations/op_{'0' * 26}/stream",
        content={"text": text, "mimeType": "text/event-stream"},
        response={"headers": []},
    )
    assert check(har(streamed)).passes(strict=True)


def test_a_host_can_be_named():
    text = har(entry(), entry(f"{AUDIT}?limit=0", host="other.example:8443"))
    assert [check(text, hosts).passes(False) for hosts in ((), ["api.example"], ["other.example"])] == [
        False,
        True,
        False,
    ]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_as_windows_saves_it(encoding):
    assert check(json.dumps(json.loads(har(entry())), indent=1).replace("\n", "\r\n").encode(encoding)).passes(True)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (" \n", "is empty"),
        ('{"log":\n{"entries": [', "a.har:2: not valid JSON"),
        ("[]", "not a HAR file"),
        ('{"log": {"entries": [1]}}', "log.entries[0]"),
        (har(entry(), entry(status="200")), "log.entries[1]: status is"),
        (har(entry(startedDateTime="yesterday")), '"yesterday"'),
        (b"PK\x03\x04\xff\xfe", "unpack"),
        ("[" * 1_000_000, "nested too deep"),
    ],
    ids=range(8),
)
def test_a_bad_file_is_explained(text, words):
    with pytest.raises(HarError) as raised:
        check(text)
    assert words in str(raised.value)


def test_reports_keep_clients_text_as_text():
    report = check(har(entry(f"{AUDIT}?%1b[31m<x>=%00]]>")))
    assert "\x1b" not in render(report, "text", False)
    for strict in (False, True):
        suite = ElementTree.fromstring(render(report, "junit", strict))
        assert [case.get("name") for case in suite.iter("testcase") if case.find("failure") is not None] == [
            "unknown-field"
        ] * strict


def test_the_command(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "good.har").write_text(har(entry()))
    (tmp_path / "warns.har").write_text(har(entry(f"{AUDIT}?page=2")))
    (tmp_path / "none.har").write_text(har(entry("/index.html")))

    def run(*args):
        return CliRunner().invoke(main, ["check", *args])

    both = run("good.har", "warns.har", "--format", "json")
    report = json.loads(both.stdout)
    assert (both.exit_code, report["checked"], report["findings"][0]["rule"]) == (0, 2, "unknown-field")
    assert report["coverage"]["GET /v1/graphs/{graph_id}/audit/mutations"] == {"200": 2}
    assert run("warns.har", "--strict", "--format", "junit", "--output", "out.xml").exit_code == 1
    assert ElementTree.parse(tmp_path / "out.xml").getroot().get("failures") == "1"
    assert run("warns.har", "--strict", "--ignore", "unknown-field").exit_code == 0
    nothing, missing = run("none.har"), run("good.har", "gone.har")
    assert (nothing.exit_code, "No request" in nothing.stdout) == (1, True)
    assert (missing.exit_code, missing.output.count("\n"), missing.output[:23]) == (1, 1, "gone.har: can't be read")


def test_a_large_file_has_a_progress_bar_on_a_terminal(tmp_path):
    (tmp_path / "large.har").write_text(har(entry(), *[entry("/app.js")] * 2000))
    screen, terminal = pty.openpty()
    subprocess.run(
        [*COMMAND, "check", "large.har"], cwd=tmp_path, stdout=subprocess.DEVNULL, stderr=terminal, check=True
    )
    assert b"large.har  [" in os.read(screen, 1000)
    os.close(screen)
    os.close(terminal)


def test_serve_exports_every_sandbox_even_those_that_are_gone(spawn, tmp_path):
    served = spawn("serve", "--quiet", "--har", "all.har")
    for scenario in built_in_scenarios():
        served.http.get(AUDIT, headers={"X-API-Key": f"rfs_mock_admin~{scenario}"})
    served.http.delete("/_mock/sandboxes/not-admin")
    served.stop()
    text = (tmp_path / "all.har").read_text()
    entries = json.loads(text)["log"]["entries"]
    assert [each["_sandbox"] for each in entries] == list(built_in_scenarios())
    assert {each["_fault"] for each in entries if "_fault" in each} == {"401", "403", "500", "html"}
    assert "rfs_mock_admin" not in text
    assert check_har("all.har", text.encode(), "reference", (), lambda: None).passes(strict=True)


def test_an_export_has_the_scheme_the_redirect_and_the_cookies():
    cookies = ["sid=hunter2; Path=/v1; Secure; HttpOnly; Expires=Wed, 21 Oct 2026 07:28:00 GMT", "gone=; Expires=soon"]
    stub = {"path": "/old", "status": 302, "headers": {"Location": "/new?a=1&token=hunter2", "Set-Cookie": cookies}}
    with throwaway_certificate() as made, MockServer({"stubs": [stub]}, tls_cert=made.cert, tls_key=made.key) as mock:
        trust = ssl.create_default_context(cafile=made.authority)
        httpx.get(f"{mock.url}/old", headers={"Cookie": "a=hunter2; b=2"}, verify=trust, trust_env=False)
        [exported] = mock.har()["log"]["entries"]
    request, response = exported["request"], exported["response"]
    assert (request["url"], request["url"][:6]) == (f"{mock.url}/old", "https:")
    assert response["redirectURL"].startswith("/new?a=1&token=***")
    assert [each["name"] for each in request["cookies"]] == ["a", "b"]
    attributes = {"path": "/v1", "httpOnly": True, "secure": True, "expires": "2026-10-21T07:28:00+00:00"}
    assert response["cookies"] == [
        {**request["cookies"][0], "name": "sid", **attributes},
        {"name": "gone", "value": ""},
    ]
    assert "hunter2" not in json.dumps(exported)
