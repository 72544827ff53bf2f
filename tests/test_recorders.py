"""`check` on HAR files as browsers, Playwright and proxies write them."""

import base64
import gzip
import json
import os
import resource
import zipfile
import zlib

import pytest
from click.testing import CliRunner

from mockserver import limits
from mockserver.cli import main
from mockserver.traffic.formats import render
from mockserver.traffic.har import bodies
from mockserver.traffic.har.check import HarError, check_file
from tests.support import AUDIT, RUN, cli
from tests.test_har import PAGE, check, entry, har

RUN_ID = "op_" + "0" * 26
WRONG_PAGE = PAGE.replace("[]", "{}")
BAD_ASK = json.dumps({"message": "Hello", "max_credits": "lots"})
ANSWER = json.dumps({"content": "Hi", "operator_used": "analyst", "mode_used": "quick"})
REFUSAL = json.dumps({"detail": "max_credits: Input should be a valid number"})


def b64(data):
    return base64.b64encode(data if isinstance(data, bytes) else data.encode()).decode()


def headers(**named):
    named = {"content_type": "application/json", **named}
    return [{"name": name.replace("_", "-").title(), "value": str(value)} for name, value in named.items()]


def post(posted, status=422, length=None, **request):
    sent = headers(**({} if length is None else {"content_length": length}))
    request = {"headers": sent, **({"postData": posted} if posted else {}), **request}
    return entry(
        RUN, method="POST", status=status, content={"text": ANSWER if status == 200 else REFUSAL}, request=request
    )


def rules_in(report):
    return [finding.rule for finding in report.findings]


STORED_REPLIES = {
    "base64 in lines": lambda text: ({"text": base64.encodebytes(text.encode()).decode(), "encoding": "base64"}, {}),
    "plain, marked as base64": lambda text: ({"text": text, "encoding": "base64"}, {}),
    "base64, unmarked": lambda text: ({"text": b64(text), "size": len(text)}, {}),
    "left gzipped": lambda text: (
        {"text": b64(gzip.compress(text.encode())), "encoding": "base64"},
        {"content_encoding": "gzip"},
    ),
    "left deflated": lambda text: (
        {"text": b64(zlib.compress(text.encode(), wbits=-15)), "encoding": "base64"},
        {"content_encoding": "deflate"},
    ),
    "unpacked, with the packed size": lambda text: (
        {"text": text, "size": 20},
        {"content_encoding": "br", "content_length": 20},
    ),
    "indented": lambda text: ({"text": json.dumps(json.loads(text), indent=2)}, {"content_length": len(text)}),
}


@pytest.mark.parametrize("way", STORED_REPLIES)
@pytest.mark.parametrize(("text", "expected"), [(PAGE, []), (WRONG_PAGE, ["response-schema"])], ids=["right", "wrong"])
def test_a_reply_is_read_however_it_was_stored(way, text, expected):
    content, named = STORED_REPLIES[way](text)
    report = check(har(entry(content=content, response={"headers": headers(**named)})))
    assert (rules_in(report), report.counts["not_captured"]) == (expected, 0)


@pytest.mark.parametrize(
    "lost",
    [
        entry(content={"text": "a", "encoding": "base64"}),
        entry(
            content={"text": b64(b"\x1b\x03"), "encoding": "base64"},
            response={"headers": headers(content_encoding="br")},
        ),
        entry(content={"text": "\x1f\ufffd\x08"}, response={"headers": headers(content_encoding="gzip")}),
        entry(content={"text": "7b7d", "encoding": "hex"}),
        entry(content={"text": "[REDACTED]", "size": 900}),
        entry(content={"text": PAGE[:20], "size": len(PAGE)}),
        entry(content={"text": PAGE[:20], "comment": "Body truncated"}),
        entry(content={"text": PAGE[:20]}, response={"_error": "net::ERR_ABORTED"}),
        entry(content={"text": PAGE[:20]}, response={"_charlesStatus": "EXCEPTION"}),
        entry(content={"text": "{}"}, _wasFulfilled=True),
        entry(status=429, content={"mimeType": "application/json"}, response={"headers": []}),
        entry(content={"size": 0, "mimeType": "x-unknown"}, response={"headers": []}),
        entry(status=401, content={"size": 36}),
    ],
    ids=range(13),
)
def test_a_reply_that_the_recorder_lost_blames_nobody_and_is_no_plain_pass(lost):
    report = check(har(lost))
    assert (report.findings, report.counts["not_captured"], report.passes(strict=True)) == ([], 1, True)
    assert (
        render(report, "text", True).splitlines()[-1].startswith("Partly checked: 1 request checked (1 not captured)")
    )


def test_a_reply_that_was_sent_broken_is_a_finding():
    broken = entry(content={"text": PAGE[:20], "size": 20}, response={"headers": headers(content_length=20)})
    assert rules_in(check(har(broken))) == ["response-schema"]


@pytest.mark.parametrize("depth", [200, 1000, 5000])
@pytest.mark.parametrize("field", ["graph_id", "next_cursor", "detail"])
def test_a_reply_nested_very_deep_is_a_finding(depth, field):
    text = f'{PAGE[:-1]}, "{field}": {"[" * depth}{"]" * depth}}}'
    assert set(rules_in(check(har(entry(content={"text": text}))))) == {"response-schema"}


def test_a_body_unpacks_only_up_to_the_limit(monkeypatch):
    monkeypatch.setattr(bodies, "UNPACKED_BODY_BYTES", 1000)
    content, named = STORED_REPLIES["left gzipped"](WRONG_PAGE + " " * 1_000_000)
    assert check(har(entry(content=content, response={"headers": headers(**named)}))).counts["not_captured"] == 1


@pytest.mark.parametrize(
    "sent",
    [
        post({"text": b64(BAD_ASK)}, length=len(BAD_ASK)),
        post({"text": b64(BAD_ASK), "encoding": "base64"}),
        post(None, _content={"text": b64(BAD_ASK), "encoding": "base64"}),
        post({"mimeType": "application/x-www-form-urlencoded", "params": [{"name": BAD_ASK}]}, headers=[]),
        post({"text": BAD_ASK[:-1]}, length=len(BAD_ASK) - 1),
        post(None, length=0),
    ],
    ids=range(6),
)
def test_a_bad_request_is_found_however_it_was_stored(sent):
    assert rules_in(check(har(sent))) == ["request-schema"]


def test_a_body_that_the_service_only_tolerates_is_a_warning():
    assert rules_in(check(har(post({"text": '\ufeff{"message": "x"}'}, status=200)))) == ["tolerated-request"]


@pytest.mark.parametrize(
    "lost",
    [
        post({"text": BAD_ASK[:20]}, length=len(BAD_ASK)),
        post({"text": "[REDACTED]"}, status=200),
        post({"text": ""}, status=200),
        post(None, status=200, bodySize=0),
    ],
    ids=range(4),
)
def test_a_request_that_the_recorder_lost_is_no_finding_and_fails_a_strict_check(lost):
    report = check(har(lost))
    assert (report.findings, report.passes(strict=False), report.passes(strict=True)) == ([], True, False)


@pytest.mark.parametrize("sent", [[], headers(authorization="Bearer [REDACTED]"), headers(x_api_key="[Filtered]")])
def test_a_sanitised_recording_doesnt_show_that_a_credential_was_missing_or_the_same(sent):
    refused = [
        entry(status=401, content={}, request={"headers": sent}, startedDateTime=f"2026-01-15T10:30:0{second}.000Z")
        for second in range(3)
    ]
    assert check(har(*refused)).findings == []


def test_the_events_that_chrome_lists_for_an_event_source_are_checked():
    events = [{"eventName": "keepalive", "eventId": "", "data": '{"timestamp": 1}'}]
    streamed = entry(
        f"/v1/operations/{RUN_ID}/stream",
        content={"size": 0},
        response={"headers": headers(content_type="text/event-stream")},
        _eventSourceMessages=events,
    )
    assert rules_in(check(har(streamed))) == ["event-schema"]


@pytest.mark.parametrize("time", ["2026-01-15T10:30:00Z", ""])
def test_times_too_coarse_to_show_a_pause_show_no_storm(time):
    refusal = {"content": {"text": '{"detail": "Slow down"}'}, "response": {"headers": headers(retry_after=1)}}
    assert check(har(*[entry(status=429, **refusal, startedDateTime=time, time=0)] * 4)).findings == []


@pytest.mark.parametrize(
    ("error", "expected"), [("net::ERR_CONNECTION_REFUSED", []), ("net::ERR_CONNECTION_RESET", ["duplicate-run"])]
)
def test_a_run_that_was_never_sent_may_be_sent_again(error, expected):
    retry = post({"text": '{"message": "Hello"}'}, status=200)
    failed = retry | {"response": {"status": 0, "_error": error}, "startedDateTime": "2026-01-15T10:29:00.000Z"}
    assert rules_in(check(har(failed, retry))) == expected


def test_a_redirect_is_listed_and_the_request_that_follows_it_is_checked():
    report = check(har(entry(status=307, content={}), entry()))
    assert (report.findings, report.counts["checked"], sum(report.skipped.values())) == ([], 1, 1)


@pytest.mark.parametrize("host", ["API.example", "https://api.example/", "api.example:443"])
def test_a_host_can_be_named_as_it_is_pasted(host):
    report = check(har(entry(), entry(f"{AUDIT}?limit=0", host="other.example")), [host])
    assert (report.passes(strict=True), dict(report.skipped)) == (True, {("other hosts", "other.example"): 1})


def test_loopback_names_are_one_host():
    report = check(har(entry(host="127.0.0.1:8000"), entry("/v1/graphs?page=2", host="localhost:8000", content={})))
    assert rules_in(report) == ["unknown-field"]


def at(seconds, recorded, **more):
    return recorded | {"startedDateTime": f"2026-01-15T10:30:{seconds:06.3f}Z", **more}


@pytest.mark.parametrize("way", ["stream", "sync"])
@pytest.mark.parametrize(("again", "expected"), [(9.99, []), (5, ["duplicate-run"])])
def test_a_client_may_act_on_a_runs_end_before_the_recorder_notes_it(api, way, again, expected):
    for _ in range(2):
        api.events(api.start()) if way == "stream" else api.sync()
    entries = [
        {name: value for name, value in each.items() if not name.startswith("_")} | {"time": 0}
        for each in api.mock.har()["log"]["entries"]
    ]
    *start, slow = entries[: len(entries) // 2]
    second = entries[len(entries) // 2 :]
    timed = [*(at(0, each) for each in start), at(0, slow, time=10_000), *(at(again, each) for each in second)]
    assert rules_in(check(har(*timed))) == expected


@pytest.mark.parametrize(("is_copy", "expected"), [(True, []), (False, ["duplicate-run"])])
def test_a_request_that_a_service_worker_passes_on_is_no_repeat(is_copy, expected):
    sent = post({"text": '{"message": "Hello"}'}, status=200) | {"time": 9000}
    of_page = sent | {"response": sent["response"] | {"_fetchedViaServiceWorker": is_copy}}
    assert rules_in(check(har(at(0, of_page), at(0.01, sent)))) == expected


@pytest.mark.parametrize("prefix", ["/api", "/v1", "/backend/v1/robo"])
@pytest.mark.parametrize(
    ("answer", "expected"),
    [
        ({"text": PAGE, "mimeType": "application/json"}, ["request-schema"]),
        ({"text": "<html>", "mimeType": "text/html"}, []),
    ],
    ids=["the API", "an app's page"],
)
def test_the_api_is_found_under_a_prefix_where_it_answered(prefix, answer, expected):
    refused = entry(f"{prefix}{AUDIT}?limit=0", status=422, content={"text": REFUSAL})
    report = check(har(refused, entry(f"{prefix}{AUDIT}", content=answer)))
    assert [rule for rule in rules_in(report) if rule != "unknown-route"] == expected
    assert (report.coverage.total(), report.passes(strict=False)) == (2 * len(expected), False)


def test_a_prefix_under_which_nothing_answered_is_a_mistake():
    answered = entry(f"/api{AUDIT}", content={"text": PAGE, "mimeType": "application/json"})
    [finding] = check(har(answered, entry(f"/apii{AUDIT}", status=404))).findings
    assert "Remove /apii from the base URL" in finding.remedy


def test_a_file_with_nothing_to_check_is_named_among_others(tmp_path):
    (tmp_path / "a.har").write_text(har(entry()))
    (tmp_path / "b.har").write_text(har(entry("/app.js")))
    done = CliRunner().invoke(main, ["check", str(tmp_path / "a.har"), str(tmp_path / "b.har")])
    assert (done.exit_code, done.output.splitlines()[-1].partition(":")[0]) == (0, "Partly checked")
    assert "b.har holds no request that could be checked" in done.output


def attached(name):
    return har(post({"mimeType": "application/json", "text": "", "_file": name}))


def test_side_files_are_read_from_the_folder_and_from_an_archive(tmp_path):
    (tmp_path / "a.har").write_text(attached("body.json"))
    (tmp_path / "body.json").write_text(BAD_ASK)
    for folder in ("", "inside/"):
        with zipfile.ZipFile(tmp_path / f"a{len(folder)}.zip", "w", zipfile.ZIP_DEFLATED) as archive:
            archive.writestr(f"{folder}har.har", attached("resources/body.json"))
            archive.writestr(f"{folder}resources/body.json", BAD_ASK)
    for name in ("a.har", "a0.zip", "a7.zip"):
        done = CliRunner().invoke(main, ["check", str(tmp_path / name)])
        assert (done.exit_code, "/max_credits" in done.output) == (1, True)


@pytest.mark.parametrize("name", ["gone.json", "../outside.json", "link.json", "ABSOLUTE", "pipe", "large.json", "\0"])
def test_a_side_file_that_may_not_be_read_fails_the_check(tmp_path, monkeypatch, name):
    folder, outside = tmp_path / "recording", tmp_path / "outside.json"
    folder.mkdir()
    outside.write_text(BAD_ASK)
    (folder / "link.json").symlink_to(outside)
    (folder / "large.json").write_text(BAD_ASK.ljust(5000))
    os.mkfifo(folder / "pipe")
    (folder / "a.har").write_text(attached(name.replace("ABSOLUTE", str(outside))))
    monkeypatch.setattr(limits, "HAR_BYTES", 5000)
    report = check_file(folder / "a.har")
    assert (report.findings, report.passes(strict=False)) == ([], False)
    assert "1 side file with bodies can't be read" in render(report, "text", False).splitlines()[-1]


def zipped(path, *names):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name in names:
            archive.writestr(name, har(entry()).ljust(10_000))
    return path.read_bytes()


@pytest.mark.parametrize(
    "pack",
    [
        lambda path: gzip.compress(path.read_bytes()),
        lambda path: zlib.compress(path.read_bytes(), 9),
        lambda path: zipped(path, "a.har"),
    ],
    ids=["gzip", "zhar", "zip"],
)
def test_a_compressed_file_is_read_up_to_the_limit(tmp_path, monkeypatch, pack):
    path = tmp_path / "packed"
    path.write_text(har(entry()).ljust(10_000))
    packed = pack(path)
    path.write_bytes(packed)
    assert check_file(path).passes(strict=True)
    path.write_bytes(packed[:-40])
    with pytest.raises(HarError):
        check_file(path)
    path.write_bytes(packed)
    monkeypatch.setattr(limits, "HAR_BYTES", 9_999)
    with pytest.raises(HarError, match="larger than"):
        check_file(path)


def test_an_archive_of_several_recordings_is_not_checked_in_part(tmp_path):
    zipped(tmp_path / "two.zip", "a.har", "b.har")
    with pytest.raises(HarError, match=r"holds 2 \.har files"):
        check_file(tmp_path / "two.zip")


def test_a_small_file_takes_little_memory(tmp_path):
    (tmp_path / "a.har").write_text(har(entry()))
    done = cli(
        "check", tmp_path / "a.har", preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (500 * 2**20,) * 2)
    )
    assert (done.returncode, done.stderr) == (0, "")
