"""Status, cancel, resume and the stream."""

import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime, timedelta

import pytest

from mockserver.api.routes import stream
from tests.support import APPLE, AUDIT, CREDITS, events_of, names, script

HELD = script({"tool": "t", "credits": 5}, {"hold": "review"}, {"tool": "t"})
WHOLE = ["operation_started", *["operation_progress"] * 4, "operation_completed"]


def numbers(events):
    return [data["sequence_number"] for _, data in events if "sequence_number" in data]


def test_the_frames_on_the_wire(open_api):
    content = "One\n\ndata: two\r\n€"
    api = open_api(script(answer={"content": content}))
    response = api.http.get(f"/v1/operations/{api.start()}/stream", headers={"Accept-Encoding": "gzip"})
    assert response.headers["content-type"] == "text/event-stream; charset=utf-8"
    assert not {"content-length", "content-encoding"} & set(response.headers)
    assert response.content.startswith(b'event: connected\r\ndata: {"operation_id": "op_')
    assert b"\\u20ac" in response.content
    assert b"\nid:" not in response.content
    completions = [data for name, data in events_of(response) if name == "operation_completed"]
    assert [data["result"]["content"] for data in completions] == [content]


def test_each_event_arrives_before_the_next_is_due(open_api):
    api = open_api(script({"tool": "t", "takes": "300ms", "repeat": 3}, queued="1h"), speed="manual")
    with api.stream(api.start()) as events:
        assert next(events)[0] == "connected"
        api.mock.advance("1h")
        assert (next(events)[0], next(events)[1]["message"]) == ("operation_started", "Thinking...")
        for step in (2, 3, 4):
            api.mock.advance("300ms")
            assert next(events)[1]["message"] == f"Working (step {step})..."


def test_a_numeric_speed_moves_the_clock_by_itself(open_api):
    steps = script(
        {"hold": "start"}, {"tool": "t", "takes": "300ms", "repeat": 3}, {"hold": "end"}, answer={"takes": 0}
    )
    api = open_api(steps, speed=1)
    run = api.start()
    with api.stream(run, from_sequence=2) as events:
        api.mock.release("start")
        next(events)
        # These come while the run is still held from ending, so nothing buffers them.
        times = [datetime.fromisoformat(next(events)[1]["timestamp"]) for _ in range(3)]
        api.mock.release("end")
        assert names(events)[-2:] == ["operation_completed", "stream_end"]
    assert [times[1] - times[0], times[2] - times[1]] == [timedelta(milliseconds=300)] * 2


def test_answers_and_credits_are_the_same_at_any_speed(open_api):
    instant, fast = (open_api(speed=speed).sync().json() for speed in ("instant", 1000))
    assert all(instant[key] == fast[key] for key in ("content", "metadata", "execution_time"))


def test_replay(api):
    run = api.start(APPLE)
    live = api.events(run)
    assert names(live) == ["connected", *WHOLE, "stream_end"]
    assert live[-1][1]["status"] == "pending"
    replay = api.events(run)
    assert (replay[1:-1], replay[-1][1]["status"]) == (live[1:-1], "completed")
    assert numbers(api.events(run, from_sequence=5)) == [5, 6]
    assert names(api.events(run, from_sequence=99)) == ["connected", "stream_end"]


@pytest.mark.parametrize(("first", "expected"), [(0, [3, 4, 5, 6]), (2, [2, 3, 4, 5, 6])])
def test_an_unfinished_run_replays_only_when_asked(api, first, expected):
    run = api.start(APPLE)
    api.status(run)
    assert numbers(api.events(run, from_sequence=first)) == expected


def test_an_idle_stream_has_keepalives_and_pings(open_api, monkeypatch):
    monkeypatch.setattr(stream, "KEEPALIVE_SECONDS", 0.01)
    monkeypatch.setattr(stream, "PING_SECONDS", 0.03)
    api, seen = open_api(HELD), set()
    with api.http.stream("GET", f"/v1/operations/{api.start()}/stream") as response:
        for line in response.iter_lines():
            seen.add(line[:16])
            if {"event: keepalive", ": ping - 2026-01"} <= seen:
                break
    assert api.rules_broken() in ([], ["abandoned-run"])


def test_cancelled_while_queued(api):
    run = api.start()
    assert api.cancel(run).json() == {
        "operation_id": run,
        "status": "cancelled",
        "message": "Operation has been cancelled",
    }
    assert names(api.events(run)) == ["connected", "operation_cancelled", "stream_end"]
    assert "result" not in api.status(run)
    second = api.cancel(run)
    assert (second.status_code, second.json()["detail"]) == (
        409,
        "Operation cannot be cancelled - current status is cancelled",
    )


def test_cancelled_at_a_hold(open_api):
    api = open_api(HELD)
    run = api.start()
    with api.stream(run) as events:
        api.cancel(run)
        assert names(events)[-2:] == ["operation_cancelled", "stream_end"]
    assert names(api.events(run))[-3:] == ["operation_cancelled", "operation_completed", "stream_end"]
    status = api.status(run)
    assert (status["status"], status["result"]["confidence_score"], status["result"]["cancelled"]) == (
        "cancelled",
        0,
        True,
    )
    assert api.http.get(CREDITS).json()["consumed_this_month"] == 5


def test_the_call_in_flight_is_paid_for_and_its_write_stays(open_api):
    api = open_api(script({"write": "remember", "credits": 3, "takes": 2, "repeat": 2}), speed="manual")
    run = api.start()
    api.mock.advance("1s")
    api.cancel(run)
    assert "result" not in api.status(run)
    api.mock.advance("1m")
    assert api.status(run)["result"]["total_credits_consumed"] == 3
    assert len(api.http.get(AUDIT, params={"operation_id": run}).json()["entries"]) == 1


def test_a_sync_call_whose_run_is_cancelled_answers_200(open_api):
    api = open_api(speed="manual")
    with ThreadPoolExecutor() as pool:
        reply = pool.submit(api.sync)
        api.mock.wait_for_requests(1)
        api.cancel(api.mock.runs()[0]["operation_id"])
        assert reply.result().json()["error_details"] == {
            "code": "OPERATOR_CANCELLED",
            "message": "Operator run was cancelled",
        }


def test_ask_and_resume(open_api):
    api = open_api("awaiting-input")
    queued = api.sync()
    run = queued.json()["operation_id"]
    status = api.status(run)
    assert (queued.status_code, status["input_request"]["prompt"]) == (202, "Include the draft entries?")
    assert list(status["_links"]) == ["stream", "cancel", "resume"]
    assert names(api.events(run))[-2:] == ["operation_awaiting_input", "stream_end"]
    assert api.resume(run, drafts=True).status_code == 202
    assert api.resume(run).json()["detail"] == "Operation is not waiting for input - current status is running"
    events = api.events(run, from_sequence=1)
    assert names(events)[3:6] == ["operation_awaiting_input", "operation_resumed", "operation_started"]
    assert (dict(events)["operation_resumed"]["input"], numbers(events)) == ({"drafts": True}, list(range(1, 10)))


def test_operations_are_for_their_owner_alone(api):
    run = api.http.post("/v1/graphs/sec/operator", json={"message": "Hi"}, headers=api.key("viewer")).json()[
        "operation_id"
    ]
    for method, tail in [("GET", "/status"), ("GET", "/stream"), ("DELETE", ""), ("POST", "/resume")]:
        answers = [
            api.http.request(method, f"/v1/operations/{each}{tail}", json={}).status_code
            for each in (run, "op_" + "0" * 26, "x")
        ]
        assert answers == [403, 404, 422]


@pytest.mark.parametrize("at_once", [True, False])
@pytest.mark.parametrize(("takes", "status"), [(49.9, 200), (50.1, 202)])
def test_the_sync_wait_on_the_manual_clock(open_api, takes, status, at_once):
    api = open_api(script(answer={"takes": takes}), speed="manual")
    with ThreadPoolExecutor() as pool:
        reply = pool.submit(api.sync)
        api.mock.wait_for_requests(1)
        if not at_once:
            api.mock.advance("49.8s")
            assert api.mock.requests()[0].is_open
        api.mock.advance("1m" if at_once else "200ms")
        assert reply.result().status_code == status


def test_a_run_expires_after_an_hour(open_api):
    api = open_api(speed="manual")
    run = api.start()
    api.mock.advance("3599s")
    assert api.status(run)["status"] == "completed"
    api.mock.advance("1s")
    assert api.status(run)["detail"] == "Operation not found. It may have expired or been cancelled."


def test_at_instant_only_advance_counts_towards_timeouts(open_api):
    api = open_api(script({"write": "remember", "takes": "2h"}, {"hold": "review"}))
    run = api.start()
    with api.stream(run) as events:
        api.mock.advance("599s")
        assert api.status(run)["status"] == "running"
        api.mock.advance("1s")
        failure = dict(events)["operation_error"]
    assert (failure["error"], failure["error_details"]["error_type"]) == ("Task timed out after 600s", "TimeoutError")
    assert api.status(run)["writes"] == failure["error_details"]["writes"] != []


def test_release_before_and_at_the_hold(open_api):
    api = open_api(HELD)
    early = api.start("Early")
    assert api.mock.release("review") == [early]
    assert api.poll(early)[-1]["status"] == "completed"
    late = api.start("Late")
    with api.stream(late) as events:
        assert api.mock.run(late)["hold"] == "review"
        threading.Thread(target=api.mock.release).start()
        assert names(events)[-2] == "operation_completed"
