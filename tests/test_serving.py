"""`serve` and the small commands, as processes; starting, stopping and reloading."""

import asyncio
import json
import shlex
import signal
import socket
import subprocess
from contextlib import ExitStack, contextmanager
from urllib.parse import urlsplit

import pytest

from mockserver import MockServer, limits
from tests.support import AUDIT, CREDITS, RUN, Api, events_of, http_client, invoke, raw_connection, read_to_end, script


def sync(served, message="Hello"):
    return served.http.post(RUN, params={"mode": "sync"}, json={"message": message}).json()


def test_the_start_up_text_has_a_curl_line_that_works(spawn, need_program):
    served = spawn("serve")
    assert "rfs_mock_admin" in served.read_until("API key")
    _, *arguments = shlex.split(served.read_until("curl"))
    assert arguments[0].startswith("http://localhost:")
    assert b"$89.5 billion" in subprocess.check_output([need_program("curl"), "-s", "--noproxy", "*", *arguments])


def test_one_line_for_each_request_with_its_reason(spawn):
    served = spawn("serve")
    served.http.post(RUN, json={"message": "x", "enable_rag": None})
    assert (
        served.read_until("422 ")
        == f"422 POST {RUN}  enable_rag: Input should be a valid boolean (--lenient reads such a null as left out)\n"
    )
    served.http.post(f"{RUN}/%1b[2J%0a200 forged?token=my-secret-token", json={"message": "x"})
    line = served.read_until("404 ")
    assert "Operator type '\\x1b[2J\\n200 forged' not found" in line
    assert "my-secret-token" not in line


def test_quiet_prints_the_url_alone_and_options_read_variables(spawn):
    served = spawn(
        "serve", env={"MOCKSERVER_QUIET": "1", "MOCKSERVER_DIALECT": "service", "MOCKSERVER_SCENARIO": "step-limit"}
    )
    reply = sync(served)
    assert (reply["operator_used"], reply["metadata"]["hit_step_limit"]) == ("Analyst Operator", True)
    assert served.stop() == ("", "")


def test_output_that_no_one_reads_doesnt_block_the_server(spawn):
    served = spawn("serve")
    assert {served.http.get(f"/{'x' * 190}").status_code for _ in range(600)} == {404}
    served.stop()
    assert served.process.returncode == 0


def test_a_port_in_use(server):
    done = invoke("serve", "--port", urlsplit(server.url).port)
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (2, "", 1)
    assert "--port" in done.stderr


@pytest.mark.parametrize(
    ("args", "words"),
    [
        (["serve", "stream-dorp"], "stream-drop"),
        (["serve", "missing.yaml"], "can't be read"),
        (["serve", "."], "can't be read"),
        (["serve", "--speed", "nan"], "instant, manual"),
        (["serve", "--har", "no/such/folder.har"], "can't be written"),
        (["show", "dmeo"], "no scenario named"),
        (["proxy"], "--upstream"),
        (["proxy", "--upstream", "localhost:1"], "base URL"),
        (["run", "--", "no-such-program"], "Can't run"),
        (["drill", "--only", "no-repy", "--", "true"], '"no-reply"'),
        (["check", "a.har", "--ignore", "retry-strom"], '"retry-storm"'),
    ],
)
def test_wrong_usage(tmp_path, monkeypatch, args, words):
    monkeypatch.chdir(tmp_path)
    done = invoke(*args)
    assert (done.returncode, words in done.stderr) == (2, True), done.stderr


@contextmanager
def busy_clients(url):
    """A held stream, a hung request, half a request and an idle connection."""
    with http_client(url, {"X-API-Key": "rfs_mock_admin~stuck-run"}) as http, ExitStack() as stack:
        stream = http.post(RUN, json={"message": "x"}).json()["_links"]["stream"]
        stack.enter_context(http.stream("GET", stream))
        hung, half, _idle = (stack.enter_context(raw_connection(url)) for _ in range(3))
        head = f"POST {RUN} HTTP/1.1\r\nHost: x\r\nX-API-Key: rfs_mock_admin~no-reply\r\nContent-Length: 2\r\n\r\n"
        half.sendall(f"{head}{{".encode())
        hung.sendall(f"{head}{{}}".encode())
        assert http.get("/_mock/sandboxes/no-reply/requests?wait_for=1").json()["requests"][0]["is_open"]
        yield


def assert_port_is_free(url):
    socket.create_server(("127.0.0.1", urlsplit(url).port)).close()


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT])
def test_a_signal_stops_it_whatever_is_open(spawn, tmp_path, number):
    served = spawn("serve", "--watch", "--har", "out.har")
    with busy_clients(served.url):
        assert (served.stop(number)[1], served.process.returncode) == ("", 0)
        assert_port_is_free(served.url)
    assert len(json.loads((tmp_path / "out.har").read_text())["log"]["entries"]) == 3


def test_leaving_mockserver_stops_it_whatever_is_open(caplog):
    with ExitStack() as clients:
        with MockServer() as mock:
            url = mock.url
            clients.enter_context(busy_clients(url))
        assert_port_is_free(url)
    assert caplog.records == []


def test_clients_that_go_away_leave_no_task():
    with MockServer() as mock:
        tasks = mock._server.listener.site.handlers

        async def still_running():
            return (await asyncio.wait(tasks, timeout=20))[1] if tasks else set()

        with busy_clients(mock.url):
            assert len(tasks) >= 2
        assert asyncio.run_coroutine_threadsafe(still_running(), mock._server.listener.loop).result() == set()


def test_an_idle_connection_is_closed_after_its_reply(monkeypatch):
    with MockServer() as mock:
        monkeypatch.setattr(limits, "IDLE_SECONDS", 0)
        with raw_connection(mock.url) as connection:
            connection.sendall(b"GET /v1/status HTTP/1.1\r\n\r\n")
            assert read_to_end(connection).startswith(b"HTTP/1.1 200")


def test_a_cut_connection_with_pipelined_requests_logs_nothing(caplog):
    with MockServer({"faults": [{"do": "drop"}]}) as mock, raw_connection(mock.url) as connection:
        connection.sendall(b"GET /v1/status HTTP/1.1\r\nHost: x\r\n\r\n" * 3)
        assert read_to_end(connection) == b""
    assert caplog.records == []


def test_a_stopped_server_starts_afresh():
    mock = MockServer("rate-limited")
    for _ in range(2):
        with mock, Api(mock) as api:
            assert [api.sync().status_code for _ in range(3)] == [429, 429, 200]


def test_demo_runs_at_real_speed_and_opens_the_inspector(spawn, tmp_path):
    browser = tmp_path / "browser"
    browser.write_text('#!/bin/sh\necho "opened $1"\n')
    browser.chmod(0o755)
    served = spawn("demo", "--quiet", env={"BROWSER": str(browser)})
    assert served.read_until("opened").split()[1] == served.url.replace("127.0.0.1", "localhost") + "/_mock/"
    assert served.http.get("/_mock/sandboxes/default").json()["speed"] == 1


def test_demo_keeps_a_files_own_speed(spawn, tmp_path):
    (tmp_path / "s.yaml").write_text("clock: {speed: instant}")
    served = spawn("demo", "s.yaml", "--quiet", "--no-browser")
    assert served.http.get("/_mock/sandboxes/default").json()["speed"] == "instant"


def test_show_prints_a_file_that_was_saved_as_utf_16(tmp_path):
    (tmp_path / "mine.yaml").write_text("description: Łódź", "utf-16")
    assert invoke("show", "mine", "--scenarios", str(tmp_path)).stdout == "description: Łódź\n"


def test_list_show_init_validate_and_schema(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert "stream-drop" in invoke("list").stdout
    assert "rfs_mock_admin" in invoke("show", "demo").stdout
    assert json.loads(invoke("schema").stdout)["title"] == "mockserver scenario"
    assert [invoke("init").returncode for _ in range(2)] == [0, 2]
    (tmp_path / "bad.yaml").write_text("sead: 1\nrunz: []")
    done = invoke("validate", "bad.yaml", "scenario.yaml")
    assert (done.returncode, [line.split(": ")[0] for line in done.stdout.splitlines()]) == (
        1,
        ["bad.yaml:1", "bad.yaml:2", "scenario.yaml"],
    )
    assert invoke("validate", "scenario.yaml").returncode == 0


def replace(path, text):
    """As editors do that write another file and rename it."""
    draft = path.with_name("draft")
    draft.write_text(text)
    draft.replace(path)


def answering(content, *steps):
    return json.dumps(script(*steps, answer={"content": content}))


def test_watch_keeps_the_old_scenario_through_a_bad_save(spawn, tmp_path):
    path = tmp_path / "s.yaml"
    path.write_text(answering("Old"))
    served = spawn("serve", "s.yaml", "--watch", "--quiet")
    replace(path, "seed: 1\nruns: [")
    assert served.read_until("s.yaml:").startswith("s.yaml:3: not valid YAML")
    assert "s.yaml:3" in served.http.get("/_mock/sandboxes").json()["reload_error"]
    assert sync(served)["content"] == "Old"
    path.write_text(answering("New"))
    while sync(served)["content"] != "New":
        served.read_until("Reloaded")
    assert served.http.get("/_mock/sandboxes").json()["reload_error"] is None
    assert served.http.get(CREDITS).json()["transaction_count"] >= 2


def test_watch_follows_used_files_and_streams_end_on_the_old_script(spawn, tmp_path):
    (tmp_path / "s.yaml").write_text(answering("Old", {"hold": "h"}))
    served = spawn("serve", "s.yaml", "--watch", "--quiet")
    served.http.get(AUDIT, headers={"X-API-Key": "k~audit-empty"})
    with served.http.stream("GET", served.http.post(RUN, json={"message": "x"}).json()["_links"]["stream"]) as stream:
        replace(tmp_path / "s.yaml", "use: [later/used.yaml]")
        served.read_until("can't be read")
        (tmp_path / "later").mkdir()
        for content in ("First", "Second"):
            replace(tmp_path / "later/used.yaml", answering(content))
            served.read_until("Reloaded")
            assert sync(served)["content"] == content
        served.http.post("/_mock/sandboxes/default/release")
        assert dict(events_of(stream))["operation_completed"]["result"]["content"] == "Old"
    served.http.headers["X-API-Key"] = "k~audit-empty"
    assert sync(served)["content"] == "Second"
