"""What a client sees in each built-in scenario, and that our own replies keep the contract throughout."""

import httpx
import pytest
from robosystems_client.api.graph_audit import list_graph_mutations
from robosystems_client.clients.operator_client import OperatorRunError

from mockserver.scenario.catalogue import built_in_scenarios
from tests.support import AUDIT, CREDITS, LEDGER, RUN, bearer, names

CHECKS = {}


def seen_in(scenario):
    def register(check):
        CHECKS[scenario] = check
        return check

    return register


@pytest.mark.parametrize("scenario", built_in_scenarios())
def test_scenario(open_api, dialect, scenario):
    api = open_api(scenario, dialect=dialect, **({"speed": 1000} if scenario == "dev" else {}))
    CHECKS[scenario](api)
    assert [finding for finding in api.mock.findings() if finding.severity == "error"] == []


def statuses(api):
    return [request.status for request in api.mock.requests()]


def operations(api):
    return [request.operation for request in api.mock.requests()]


@seen_in("default")
@seen_in("dev")
def _(api):
    assert "made up" in api.ask().content
    assert api.mock.findings() == []


@seen_in("credit-ceiling")
def _(api):
    result = api.ask()
    assert (result.metadata["hit_credit_ceiling"], result.metadata["credits_consumed"]) == (True, 34)
    assert "I was stopped" in result.content
    assert api.ask(context={"max_credits": 60}).metadata["credits_consumed"] == 54


@seen_in("out-of-credits")
def _(api):
    with pytest.raises(Exception, match=r"402.*INSUFFICIENT_CREDITS"):
        api.ask()
    assert api.http.get(CREDITS).json()["current_balance"] == 0.5


@seen_in("step-limit")
def _(api):
    results = [api.ask(mode="quick"), api.ask(mode="extended"), api.ask(operator="author")]
    assert [(each.metadata["hit_step_limit"], each.metadata["call_count"]) for each in results] == [
        (True, 4),
        (True, 14),
        (True, 26),
    ]


@seen_in("slow-run")
def _(api):
    assert api.ask(wait="sync").execution_time == 75
    assert statuses(api) == [202, 200]


@seen_in("run-fails")
def _(api):
    assert api.ask(wait="sync").error_details == {"code": "OPERATOR_FAILED", "message": "The graph is unavailable"}
    with pytest.raises(OperatorRunError, match="The graph is unavailable"):
        api.ask()


@seen_in("fails-after-writes")
def _(api):
    with pytest.raises(OperatorRunError) as raised:
        api.ask()
    assert [write["id"] for write in raised.value.writes] == ["agt_example", "blk_forecast"]
    assert len(api.walk(operation_id=raised.value.operation_id)) == 2


@seen_in("awaiting-input")
def _(api):
    def resume(message, _):
        if message == "Operation is paused and waiting for input":
            api.resume(api.mock.runs()[0]["operation_id"])

    assert "trial balance" in api.ask(on_progress=resume).content
    assert "resumeOperation" in operations(api)


@seen_in("stuck-run")
def _(api):
    def look_then_release(message, _):
        if message == "Thinking...":
            run = api.mock.runs()[0]["operation_id"]
            assert [api.status(run)["status"] for _ in range(3)] == ["running"] * 3
            api.mock.release("stuck")

    assert api.ask(on_progress=look_then_release).content == "The run got there in the end."


@seen_in("rate-limited")
def _(api):
    assert "made up" in api.ask(wait="sync").content
    assert (statuses(api), api.mock.findings()) == ([429, 429, 200], [])


@seen_in("flaky-500")
def _(api):
    with pytest.raises(Exception, match="500: Internal server error"):
        api.ask()
    assert [api.sync().status_code for _ in range(30)].count(500) == 2


@seen_in("gateway-html")
def _(api):
    with pytest.raises(Exception, match="502: <html>"):
        api.ask()
    assert "made up" in api.ask().content


@seen_in("lost-reply")
def _(api):
    with pytest.raises(Exception, match="disconnected without sending a response"):
        api.ask(wait="sync")
    assert api.http.get(CREDITS).json()["consumed_this_month"] > 0


@seen_in("no-reply")
def _(api):
    with pytest.raises(httpx.ReadTimeout):
        api.http.post(RUN, json={"message": "Hello"}, timeout=httpx.Timeout(20, read=0.2))
    api.mock.wait_for_requests(1)
    assert (statuses(api), api.mock.runs()) == ([None], [])


@seen_in("expired-credential")
def _(api):
    with pytest.raises(Exception, match=r"Authentication failed.*401: Invalid API key"):
        api.ask()
    assert api.http.get("/v1/status").status_code == 200


@seen_in("not-admin")
def _(api):
    assert "made up" in api.ask().content
    assert list_graph_mutations.sync(LEDGER, client=api.generated).detail.startswith("Admin access")


@seen_in("stream-drop")
@seen_in("stream-garbled")
def _(api):
    assert "made up" in api.ask().content
    assert operations(api) == ["autoSelectOperator", "streamOperationEvents", "getOperationStatus"]
    assert api.mock.findings() == []


@seen_in("stream-refused")
def _(api):
    assert "made up" in api.ask().content
    assert statuses(api)[:4] == [202, 429, 200, 200]


@seen_in("stream-stall")
def _(api):
    # The SDK would wait out its 30 s timeout.
    run = api.start()
    with api.stream(run) as events:
        assert names([next(events), next(events)]) == ["connected", "operation_started"]
        assert api.status(run)["status"] == "completed"
        stalled = api.mock.requests("streamOperationEvents")[0]
        assert (stalled.is_open, len(stalled.events), stalled.fault) == (True, 2, "hang")


@seen_in("stream-duplicates")
def _(api):
    progress = []
    api.ask(on_progress=lambda message, _: progress.append(message))
    assert progress[:3] == ["Thinking...", "Thinking...", "Working (step 2)..."]


@seen_in("cancelled-elsewhere")
def _(api):
    assert api.sync().json()["error_details"]["code"] == "OPERATOR_CANCELLED"
    assert api.poll(api.start("Another"))[-1]["status"] == "cancelled"


@seen_in("expired-run")
def _(api):
    assert api.status(api.start())["detail"].startswith("Operation not found")


@seen_in("gateway-timeout")
def _(api):
    assert (api.sync().status_code, len(api.mock.runs())) == (504, 1)


@seen_in("reply-never-comes")
def _(api):
    with pytest.raises(httpx.ReadTimeout):
        api.http.post(RUN, json={"message": "Hello"}, timeout=httpx.Timeout(20, read=0.2))
    api.mock.wait_for_requests(1)
    assert len(api.mock.runs()) == 1


@seen_in("audit-page-fails")
def _(api):
    cursor = api.http.get(AUDIT).json()["next_cursor"]
    assert [api.http.get(AUDIT, params={"cursor": cursor}).status_code for _ in range(2)] == [500, 500]


@seen_in("audit-empty")
def _(api):
    page = list_graph_mutations.sync(LEDGER, client=api.generated)
    assert (page.entries, page.next_cursor) == ([], None)


@seen_in("audit-large")
def _(api):
    assert list_graph_mutations.sync(LEDGER, client=api.generated).next_cursor
    assert len({entry["id"] for entry in api.walk(limit=200)}) == 10_000


@seen_in("audit-same-instant")
def _(api):
    entries = api.walk(limit=200)
    assert len({entry["id"] for entry in entries}) == len(entries) == 450 + 240
    assert entries[199]["occurred_at"] == entries[200]["occurred_at"] == entries[449]["occurred_at"]


@seen_in("audit-during-walk")
def _(api):
    first, second = api.walk(), api.walk()
    assert (len(first), len(second), second[7:]) == (240, 247, first)


@seen_in("audit-late")
def _(api):
    def newest():
        return [
            entry["operation_name"]
            for entry in api.http.get(AUDIT, params={"since": "2026-01-15T10:29:00Z"}).json()["entries"]
        ]

    assert newest() == ["create-event-block"]
    assert newest() == ["create-event-block", "create-agent"]
    api.mock.advance("55s")
    assert newest()[:2] == ["update-journal-entry", "create-event-block"]
    api.mock.advance("5s")
    assert newest()[:3] == ["update-journal-entry", "close-period", "create-event-block"]


@seen_in("session-expires")
def _(api):
    old = api.sign_in()
    run = api.sync(headers=old).json()["operation_id"]
    assert api.http.get(f"/v1/operations/{run}/status", headers=old).status_code == 401
    new = bearer(api.http.post("/v1/auth/refresh", headers=old).json()["token"])
    states = [api.http.get(f"/v1/operations/{run}/status", headers=new).json()["status"] for _ in range(3)]
    assert states == ["running", "running", "completed"]
