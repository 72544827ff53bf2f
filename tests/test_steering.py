"""Changing a sandbox's world from a file, over the control API and from Python; and the pools of credits."""

from datetime import timedelta

import pytest

from mockserver import ControlError, ScenarioError, limits
from tests.support import AUDIT, CREDITS, LEDGER, PLAIN, RUN, bearer, script


def with_entries(*entries):
    return {"graphs": [{"id": LEDGER, "audit": {"generate": 0, "entries": list(entries)}}]}


def logged(api):
    return [entry["operation_name"] for entry in api.walk()]


def balance(api, graph=LEDGER, who="admin"):
    return api.http.get(f"/v1/graphs/{graph}/credits", headers=api.key(who)).json()["current_balance"]


def transactions(api, **params):
    return api.http.get(f"{CREDITS}/transactions", params=params).json()


def test_an_entry_with_after_waits_and_one_with_a_date_doesnt(open_api):
    dated = {"operation_name": "dated", "occurred_at": "2030-01-01T00:00:00Z"}
    api = open_api(with_entries({"operation_name": "later", "after": "1d"}, dated))
    api.mock.advance(86399)
    assert logged(api) == ["dated"]
    api.mock.advance(1)
    assert logged(api) == ["dated", "later"]
    assert api.walk()[1]["occurred_at"].startswith("2026-01-16T10:30:00")


def test_entries_are_added_from_python_and_over_http(open_api):
    api = open_api(with_entries())
    api.mock.advance("1h")
    added = api.mock.add_audit_entry(operation_name="now", surface="mcp")
    api.mock.add_audit_entry(operation_name="soon", after=timedelta(minutes=1))
    api.mock.add_audit_entry(operation_name="elsewhere", graph=PLAIN)
    assert api.walk() == [added]
    reply = api.http.post(
        f"/_mock/sandboxes/{api.mock.name}/audit", json={"operation_name": "late", "late_by": "5s", "repeat": 2}
    )
    api.mock.advance("1m")
    assert (len(reply.json()["entries"]), logged(api)) == (2, ["soon", "now", "late", "late"])
    with pytest.raises(ControlError, match="already"):
        api.mock.add_audit_entry(id=added["id"])
    assert api.mock.findings() == []


def test_a_set_balance_shows_in_the_transactions(api):
    api.mock.set_balance(5)
    assert api.sync().status_code == 402
    api.http.post(f"/_mock/sandboxes/{api.mock.name}/balance", json={"credits": 100.25})
    assert (balance(api), balance(api, PLAIN)) == (100.25, 1_000_000)
    rows = [(row["type"], row["amount"]) for row in transactions(api)["transactions"]]
    assert rows == [("bonus", 95.25), ("expiration", -999_995)]


def test_a_revoked_key_is_refused_in_its_sandbox_alone(open_api):
    api, other = open_api(), open_api()
    session = api.sign_in("member")
    api.mock.revoke(api.mock.api_key)
    api.mock.revoke(session["Authorization"].removeprefix("Bearer "))
    replies = [api.http.get("/v1/graphs", headers=each) for each in (None, session, bearer(api.mock.token))]
    assert [reply.status_code for reply in (*replies, other.http.get("/v1/graphs"))] == [401, 401, 200, 200]


def test_one_fault_is_removed_and_one_run_released(open_api):
    api = open_api(script({"hold": "h"}), speed="manual")
    first, second = (api.mock.add_fault(route=route, status=503) for route in ("audit", "credits"))
    api.mock.remove_fault(first)
    assert [api.http.get(path).status_code for path in (AUDIT, CREDITS)] == [200, 503]
    with pytest.raises(ControlError, match=f"Its faults are: {second}"):
        api.mock.remove_fault(first)
    runs = [api.start(text) for text in "abc"]
    assert api.mock.release(operation_id=runs[1]) == [runs[1]]
    api.mock.advance("5s")
    assert [api.status(run)["status"] for run in runs] == ["running", "completed", "running"]


def test_a_timeline_does_the_same_from_a_file(open_api):
    timeline = [
        {"after": "10s", "set_balance": {"credits": 50}},
        {"after": "20s", "release": {"hold": "h"}},
        {"after": "30s", "remove_fault": "scenario-1"},
        {"after": "40s", "revoke": "rfs_mock_admin"},
    ]
    faults = [{"route": "audit", "status": 503}]
    api = open_api({"timeline": timeline, "faults": faults, **script({"hold": "h"})}, speed="manual")
    run, seen = api.start(), []
    api.mock.advance("5s")
    for _ in range(5):
        state = api.mock.state()["graphs"][0]["balance"], api.mock.run(run)["status"]
        seen.append((*state, api.http.get(AUDIT).status_code))
        api.mock.advance("10s")
    assert seen == [
        (1_000_000, "running", 503),
        (50, "running", 503),
        (42.3, "completed", 503),
        (42.3, "completed", 200),
        (42.3, "completed", 401),
    ]


@pytest.mark.parametrize(
    ("command", "arguments", "words"),
    [
        ("set_balance", {"credits": -1}, "credits"),
        ("set_balance", {"credits": 1, "graph": "nowhere"}, "Its graphs are"),
        ("set_balance", {"credits": 1, "user": "user_admn"}, 'Did you mean "user_admin"'),
        ("add_audit_entry", {"surfase": "api"}, 'Did you mean "surface"'),
        ("add_audit_entry", {"after": "tomorrow"}, "such as 250ms"),
        ("add_write", {"operation": "auto-map-elements"}, "starts a run"),
        ("add_query", {"when": {"query": "x"}}, "either rows or an error"),
        ("revoke", {"key_or_token": "a b"}, "without spaces"),
        ("release", {"operation_id": "op_1"}, "no run"),
    ],
)
def test_bad_commands_are_explained(api, command, arguments, words):
    with pytest.raises((ControlError, ScenarioError), match=words):
        getattr(api.mock, command)(**arguments)


def test_each_month_the_rest_expires_and_the_allocation_comes(open_api):
    api = open_api(
        {"graphs": [{"id": LEDGER, "credits": 100, "monthly_credits": 500}], **script(answer={"credits": 40})}
    )
    api.sync()
    api.mock.advance("50d")
    rows = [(row["created_at"][:10], row["type"], row["amount"]) for row in transactions(api)["transactions"]]
    assert rows == [
        ("2026-03-01", "allocation", 500),
        ("2026-03-01", "expiration", -500),
        ("2026-02-01", "allocation", 500),
        ("2026-02-01", "expiration", -60),
        ("2026-01-15", "consumption", -40),
    ]
    summary = api.http.get(CREDITS).json()
    assert (summary["current_balance"], summary["consumed_this_month"]) == (500, 0)
    assert transactions(api, transaction_type="allocation")["total_count"] == 2


@pytest.mark.parametrize(("cost", "consumed", "shortfall"), [(30, 30, None), (30.01, 0, "0.01")])
def test_an_answer_that_costs_more_than_the_balance_drains_it_and_is_kept(open_api, cost, consumed, shortfall):
    api = open_api({"graphs": [{"id": LEDGER, "credits": 30}], **script(answer={"content": "Kept", "credits": cost})})
    reply = api.sync().json()
    [row] = transactions(api)["transactions"]
    assert (reply["content"], reply["metadata"]["credits_consumed"], balance(api)) == ("Kept", consumed, 0)
    assert (row["amount"], row["metadata"].get("shortfall")) == (-30, shortfall)


def test_credits_are_checked_again_at_pickup(open_api):
    api = open_api(script(queued="1s"), speed="manual")
    run = api.start()
    api.mock.set_balance(1)
    api.mock.advance("5s")
    assert (api.status(run)["status"], balance(api)) == ("failed", 1)


def test_a_subgraph_spends_its_parents_pool_and_each_user_their_own_on_sec(open_api):
    api = open_api(script(answer={"credits": 10}))
    api.sync(path=f"/v1/graphs/{LEDGER}_dev/operator")
    api.sync(path="/v1/graphs/sec/operator", headers=api.key("member"))
    api.mock.set_balance(7, graph="sec", user="user_viewer")
    assert [balance(api, graph) for graph in (LEDGER, f"{LEDGER}_dev")] == [999_990] * 2
    assert [balance(api, "sec", who) for who in ("admin", "member", "viewer")] == [1_000_000, 999_990, 7]


def test_both_ends_of_a_period_of_transactions_are_inclusive(open_api):
    api = open_api(script({"tool": "t"}))
    api.sync()
    at = transactions(api)["transactions"][0]["created_at"]
    assert transactions(api, start_date=at, end_date=at)["total_count"] == 1


def test_a_period_counts_the_transactions_that_were_dropped(open_api, monkeypatch):
    monkeypatch.setattr(limits, "TRANSACTIONS", 10)
    api = open_api(script({"tool": "t", "credits": 1, "repeat": 5}, answer={"credits": 1}))
    api.sync()
    api.sync()
    listing = transactions(api, start_date="2026-01-01")
    assert (listing["total_count"], listing["filtered_count"], listing["summary"]["ai_tokens"]["total_amount"]) == (
        12,
        10,
        12,
    )


def test_rules_match_on_history_context_and_thread(open_api):
    conditions = {
        "context": {"context": {"period": {"year": 2025}}},
        "follow-up": {"history": "first answer"},
        "thread": {"thread_id": "close", "history": False},
        "two turns": {"history": 2},
        "first answer": {"thread_id": None},
    }
    api = open_api({"runs": [{"when": when, "answer": {"content": name}} for name, when in conditions.items()]})
    turn = {"role": "assistant", "content": "The First Answer"}
    bodies = [
        {"context": {"period": {"year": 2025, "month": 12}}},
        {"history": [turn]},
        {"thread_id": "close"},
        {"thread_id": "close"},
        {"context": {"period": {"year": "2025"}}},
    ]
    assert [api.sync(path=RUN, **body).json()["content"] for body in bodies] == list(conditions)


def test_a_runs_summary_names_the_stop_that_its_result_reports(api):
    api.mock.add_fault(route="run", outcome="ceiling")
    assert api.sync().json()["metadata"]["hit_credit_ceiling"]
    assert api.mock.runs()[0]["stopped_by"] == "ceiling"


def test_the_oldest_revocation_is_forgotten_past_the_limit(api, monkeypatch):
    monkeypatch.setattr("mockserver.simulation.sessions.REVOCATIONS", 2)
    users = ("admin", "member", "viewer")
    for who in users:
        api.mock.revoke(f"rfs_mock_{who}")
    assert [api.http.get("/v1/graphs", headers=api.key(who)).status_code for who in users] == [200, 401, 401]


def test_the_total_stays_exact_past_the_limit_of_counted_charges(open_api, monkeypatch):
    monkeypatch.setattr(limits, "TRANSACTIONS", 2)
    monkeypatch.setattr("mockserver.simulation.credits.COUNTED_CHARGES", 4)
    api = open_api(script({"tool": "t", "credits": 1, "repeat": 5}, answer={"credits": 1}))
    for _ in range(5):
        api.sync()
    listing = transactions(api, start_date="2026-01-01")
    assert (listing["total_count"], listing["summary"]["ai_tokens"]["total_amount"]) == (30, 30)
