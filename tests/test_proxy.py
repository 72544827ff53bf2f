"""The proxy, in front of a second mock server."""

import json
import signal
import socket

import httpx
import pytest
from robosystems_client.clients.operator_client import OperatorRunError

from mockserver import MockServer
from tests.support import APPLE, AUDIT, LEDGER, RUN, Api, names, raw_connection, read_to_end, script

KEY = "rfs" + "0123abcd" * 8


@pytest.fixture
def through(spawn, server):
    """Starts a proxy to the shared server; returns it, and an Api that reaches a sandbox through it."""

    def start(upstream, *args):
        proxy = spawn("proxy", "--upstream", server.url, "--quiet", *args)
        return proxy, Api(upstream.mock, proxy.url)

    return start


def test_streams_come_through_as_they_are_sent(open_api, through):
    upstream = open_api("stuck-run")
    proxy, api = through(upstream)
    with api, api.stream(api.start()) as events:
        assert names([next(events) for _ in range(3)]) == ["connected", "operation_started", "operation_progress"]
        upstream.mock.release()
        assert names(events)[-1] == "stream_end"
    assert (proxy.stop(signal.SIGINT)[0].splitlines()[-1], proxy.process.returncode) == (
        "Passed: 2 requests checked. 0 errors, 0 warnings.",
        0,
    )


def test_uploads_go_through_as_they_come(spawn):
    with socket.create_server(("127.0.0.1", 0)) as upstream:
        proxy = spawn("proxy", "--upstream", f"http://127.0.0.1:{upstream.getsockname()[1]}/base/")
        with raw_connection(proxy.url) as client:
            client.sendall(
                b"POST //other.invalid/a/../b?c=%20 HTTP/1.1\r\nHost: other.invalid\r\nContent-Length: 9\r\n\r\nhalf"
            )
            with upstream.accept()[0] as accepted:
                accepted.settimeout(20)
                seen = b""
                while not seen.endswith(b"half"):
                    seen += accepted.recv(1000) or pytest.fail(seen)
                assert seen.startswith(b"POST /base//other.invalid/a/../b?c=%20 HTTP/1.1\r\nHost: 127.0.0.1:")
                client.close()
                assert read_to_end(accepted) == b""
        assert proxy.stop()[1] == ""


def test_mistakes_and_drift_are_reported_apart(open_api, through):
    proxy, api = through(open_api(dialect="service"), "--dialect", "reference", "--format", "json")
    with api:
        assert api.sync(maxCredits=1).status_code == 200
    report = json.loads(proxy.stop()[0])
    assert {(each["side"], each["rule"]) for each in report["findings"]} == {
        ("client", "unknown-field"),
        ("service", "response-schema"),
    }
    assert proxy.process.returncode == 1


@pytest.mark.parametrize("scenario", ["stream-drop", "lost-reply"])
def test_a_cut_upstream_is_a_cut_downstream(open_api, through, scenario):
    proxy, api = through(open_api(scenario))
    with api, pytest.raises(httpx.RemoteProtocolError):
        api.events(api.start())
    assert proxy.stop()[1] == ""


def test_an_upstream_that_is_down(spawn):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        response = spawn("proxy", "--upstream", f"http://127.0.0.1:{unused.getsockname()[1]}").http.get(AUDIT)
    assert (response.status_code, "--upstream" in response.headers["x-mock-error"]) == (502, True)


RULES = [
    {"when": {"message": "first"}, "times": 1, "answer": {"content": "1e3", "metadata": {"no": "0o7", "<<": 1}}},
    {"when": {"message": "echo"}, "answer": {"content": f"Your key is {KEY}"}},
    {"when": {"message": "slow"}, "queued": "55s"},
    {"when": {"message": "long"}, "steps": [{"tool": "t", "takes": 20, "repeat": 4}]},
    {"when": {"message": "capped"}, "max_credits": 9, "steps": [{"tool": "t", "repeat": 4}]},
    {"when": {"message": "endless"}, "steps": [{"tool": "t", "repeat": 9}]},
    {"when": {"message": "breaks"}, "steps": [{"write": "a", "error": "X"}, {"write": "b"}, {"fail": "It broke"}]},
    {"when": {"message": "asks"}, **script({"tool": "t"}, {"ask": "Sure?"}, {"write": "remember"})["runs"][0]},
]


def session(api):
    """All that a client sees of answers, progress and audit entries."""
    seen = [api.walk(limit=200)]

    def on_progress(message, percent):
        seen.append((message, percent))
        if "waiting for input" in message:
            api.resume(api.mock.runs()[0]["operation_id"])

    def ask(message, **settings):
        try:
            result = api.ask(message, on_progress=on_progress, **settings)
        except OperatorRunError as error:
            seen.append((error.message, error.writes, api.walk(operation_id=error.operation_id)))
        else:
            seen.append({**vars(result), "timestamp": None})

    for message in (APPLE, "first", "first", "capped", "endless", "breaks"):
        ask(message)
    ask("Anything", context={"max_credits": 6}, mode="extended")
    ask("Something", wait="sync")
    ask("slow", wait="sync")
    ask("long", wait="sync")
    ask("Add a vendor", operator="author")
    ask("Map it", operator="mapping", mode="extended", context={"mapping_id": "m"})
    run = api.start("asks")
    seen.append([(name, data.get("message")) for name, data in api.events(run)])
    api.resume(run)
    seen.append([(name, data.get("message")) for name, data in api.events(run)])
    return [*seen, api.walk(limit=200)]


def test_a_recording_replays_the_same_answers_progress_and_audit(open_api, through, tmp_path, dialect):
    upstream = open_api({"runs": RULES, "graphs": [{"id": LEDGER, "audit": {"generate": 60}}]}, dialect=dialect, seed=5)
    proxy, api = through(upstream, "--record", "recorded.yaml")
    with api:
        recorded = session(api)
        api.sync("echo", headers={"X-API-Key": api.mock.credential(KEY)})
    assert proxy.stop()[1] == "Recorded recorded.yaml.\n"
    text = (tmp_path / "recorded.yaml").read_text()
    assert ("0123abcd0123" in text, "rfs_mock_admin" in text, "Your key is rfs***" in text) == (False, False, True)

    with MockServer(tmp_path / "recorded.yaml") as mock, Api(mock) as replay:
        assert session(replay) == recorded
        assert mock.findings() == []
        again = replay.sync("Add a vendor", f"{RUN}/author").json()
        assert len(replay.walk(operation_id=again["operation_id"])) == 2
        assert len({entry["id"] for entry in replay.walk()}) == len(recorded[-1]) + 2
