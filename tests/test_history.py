"""The run history and threads. The SDK's release has none of these routes, so they are called over plain HTTP."""

from datetime import datetime

import pytest

from tests.support import APPLE, CREDITS, LEDGER, PLAIN, RUN, script

RUNS, THREADS = (f"/v1/graphs/{LEDGER}/audit/{name}" for name in ("runs", "threads"))
NO_PAST = {"graphs": [{"id": LEDGER, "audit": {"generate": 0}}]}


def record(api, run, **settings):
    return api.http.get(f"{RUNS}/{run}", **settings).json()


def listed(api, path=RUNS, headers=None, **params):
    found, cursor = [], None
    while True:
        page = api.http.get(path, params={**params, **({"cursor": cursor} if cursor else {})}, headers=headers).json()
        found += page[path.rpartition("/")[2]]
        if not (cursor := page["next_cursor"]):
            return found


def test_a_record_agrees_with_its_run_credits_and_entries_and_outlives_the_hour(open_api, dialect):
    api = open_api(dialect=dialect)
    reply = api.sync("Add a vendor", f"{RUN}/author").json()
    run = reply["operation_id"]
    api.mock.advance("2h")
    assert api.http.get(f"/v1/operations/{run}/status").status_code == 404
    found = record(api, run)
    assert (found["answer"], found["operator_type"], found["status"]) == (reply["content"], "author", "completed")
    assert found["duration_ms"] == reply["execution_time"] * 1000
    charges = [-row["amount"] for row in api.http.get(f"{CREDITS}/transactions").json()["transactions"]]
    assert [call["credits"] for call in found["transcript"]] == charges[::-1]
    assert found["credits_consumed"] == pytest.approx(sum(charges))
    entries = api.walk(operation_id=run)[::-1]
    assert [write["id"] for write in found["result"]["writes"]] == [entry["object_ids"][0] for entry in entries]
    assert (found["write_count"], "rows" in found["result"]) == (2, False)
    assert [call["stop_reason"] for call in found["transcript"]] == ["tool_use"] * 3 + ["end_turn"]
    assert "promote-obligations" in found["transcript"][0]["tools"]
    assert found.items() >= api.http.get(RUNS).json()["runs"][0].items()
    assert api.mock.findings() == []


def test_which_runs_have_a_record(open_api):
    api = open_api(
        {**NO_PAST, **script({"write": "remember"}, {"hold": "h"}, {"fail": "No such account"}, queued="100ms")},
        speed="manual",
    )
    queued = api.start("Cancelled in the queue")
    api.cancel(queued)
    cancelled, failed, timed_out = (api.start(text) for text in "abc")
    api.mock.advance("2s")
    assert record(api, failed)["detail"] == "Run not found"
    api.cancel(cancelled)
    api.mock.release(operation_id=failed)
    api.mock.advance("10m")
    assert {
        run["operation_id"]: (run["status"], run["answer"], run["error"], run["write_count"]) for run in listed(api)
    } == {
        cancelled: ("cancelled", "Cancelled before an answer was reached.", None, 1),
        failed: ("failed", None, "No such account", 0),
        timed_out: ("failed", None, "Interrupted before an answer (CancelledError)", 0),
    }
    assert set(record(api, failed)["result"]) == {"credits_consumed", "tokens_used", "call_count"}
    assert [run["operation_id"] for run in listed(api, status="cancelled")] == [cancelled]


def test_who_sees_which_runs(open_api):
    api = open_api(NO_PAST)
    own, other = (api.sync(headers=api.key(who), thread_id="t").json()["operation_id"] for who in ("viewer", "member"))
    viewer = api.key("viewer")
    assert [run["operation_id"] for run in listed(api)] == [other, own]
    assert [run["operation_id"] for run in listed(api, headers=viewer)] == [own]
    assert [thread["user_id"] for thread in listed(api, THREADS, viewer)] == ["user_viewer"]
    assert [api.http.get(f"{RUNS}/{run}", headers=viewer).status_code for run in (own, other, "junk")] == [
        200,
        404,
        404,
    ]
    assert api.http.get(f"/v1/graphs/{PLAIN}/audit/runs/{own}").status_code == 404
    for path in (RUNS, THREADS):
        assert "other users' runs" in api.http.get(f"{path}?user_id=user_member", headers=viewer).json()["detail"]
        assert api.http.get(path, headers=api.key("outsider")).status_code == 403
        assert api.http.get(f"{path}?cursor=x").json()["detail"] == "Invalid cursor"


def test_a_thread_fills_in_the_last_three_answers(open_api):
    api = open_api(script(answer={"content": "x" * 3000}))
    runs = [api.sync(f"Question {number}" + "!" * 200, thread_id="t-1").json()["operation_id"] for number in range(5)]
    history = record(api, runs[-1])["history"]
    assert [turn["content"][:10] for turn in history[::2]] == ["Question 1", "Question 2", "Question 3"]
    assert history[1] == {"role": "assistant", "content": "x" * 2000}
    assert len(record(api, runs[-1])["transcript"][0]["input"]) == 5 + 1
    given = [{"role": "user", "content": "Mine"}]
    assert record(api, api.sync(thread_id="t-1", history=given).json()["operation_id"])["history"] == given
    assert record(api, api.sync(thread_id="t-1", headers=api.key("member")).json()["operation_id"])["history"] == []
    newest, first = listed(api, THREADS, limit=1)
    assert (newest["user_id"], first["run_count"], first["title"]) == ("user_member", 6, "Question 0" + "!" * 110)
    assert len(listed(api, thread_id="t-1", limit=2)) == 7


@pytest.mark.parametrize("thread_id", ["", "a b", "x" * 65, "t\n", 7])
def test_a_bad_thread_id_is_refused(api, thread_id):
    assert api.sync(thread_id=thread_id).json()["detail"][0]["loc"] == ["body", "thread_id"]


def test_the_thread_and_its_history_are_part_of_a_duplicate(open_api):
    api = open_api(dialect="service", speed="manual")
    first, again, other = (api.start(APPLE, thread_id=thread) for thread in ("a", "a", "b"))
    assert first == again != other
    api.mock.advance("10s")
    assert api.start(APPLE, thread_id="a") != first


@pytest.mark.parametrize("count", [37, 240, 2100])
def test_each_generated_operator_entry_has_a_run_that_was_billed(open_api, count):
    api = open_api({"graphs": [{"id": LEDGER, "credits": 500, "audit": {"generate": count, "billed": True}}]}, seed=3)
    entries, runs = api.walk(surface="operator", limit=200), listed(api, limit=70)
    assert [run["operation_id"] for run in runs] == list({entry["operation_id"]: 0 for entry in entries}) != []
    for run in (*runs[:3], runs[-1]):
        own = [entry for entry in entries if entry["operation_id"] == run["operation_id"]]
        found = record(api, run["operation_id"])
        assert found.items() >= run.items()
        assert (found["user_id"], found["operator_type"]) == (own[0]["user_id"], own[0]["operator_type"])
        assert found["started_at"] < own[-1]["occurred_at"] <= own[0]["occurred_at"] < found["finished_at"]
        period = {"start_date": found["started_at"], "end_date": found["finished_at"]}
        rows = api.http.get(f"{CREDITS}/transactions", params=period).json()["transactions"]
        assert [-row["amount"] for row in rows[::-1]] == [call["credits"] for call in found["transcript"]]
    ledger = api.http.get(f"{CREDITS}/transactions").json()
    assert ledger["total_count"] == sum(run["call_count"] for run in runs)
    assert ledger["summary"]["ai_tokens"]["total_amount"] == pytest.approx(sum(run["credits_consumed"] for run in runs))
    credits = api.http.get(CREDITS).json()
    assert (
        credits["current_balance"]
        == 500
        == pytest.approx(credits["monthly_allocation"] - credits["consumed_this_month"])
    )


def test_filters_and_times_hold_across_live_listed_and_generated_runs(open_api):
    entry = {"surface": "operator", "operation_id": "op_listed", "occurred_at": "2026-01-12T00:00:00Z", "repeat": 2}
    api = open_api({"graphs": [{"id": LEDGER, "audit": {"entries": [entry]}}]})
    added = api.mock.add_audit_entry(surface="operator", user_id="user_member", after="1s")["operation_id"]
    assert record(api, added)["detail"] == "Run not found"
    api.sync()
    everything = listed(api, limit=3)
    assert [run["started_at"] for run in everything] == sorted((run["started_at"] for run in everything), reverse=True)
    assert (record(api, "op_listed")["write_count"], record(api, added)["user_id"]) == (2, "user_member")
    assert {added, "op_listed"} < {run["operation_id"] for run in everything}
    for name, value in (("user_id", "user_member"), ("operator_type", "mapping"), ("operator_type", "cypher")):
        assert listed(api, limit=4, **{name: value}) == [run for run in everything if run[name] == value]
    until, since = (datetime.fromisoformat(everything[index]["started_at"]).isoformat() for index in (3, -4))
    assert listed(api, since=since, until=until, limit=5) == everything[4:-3]


def test_the_transcript_lists_the_authors_tools(api):
    run = api.sync("Add a vendor", path=f"{RUN}/author").json()["operation_id"]
    [first, *_] = api.http.get(f"/v1/graphs/{LEDGER}/audit/runs/{run}").json()["transcript"]
    assert {"create-report", "update-event-block", "promote-obligations", "read-graph-cypher"} < set(first["tools"])
