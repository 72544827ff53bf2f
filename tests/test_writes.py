"""Ordinary writes, their Idempotency-Key and their audit entries."""

from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest
from robosystems_client.api.content_operations import remember
from robosystems_client.models import RememberOp

from tests.support import LEDGER, PLAIN, script

VENDOR = {"agent_type": "vendor", "name": "Café"}
NO_PAST = {"graphs": [{"id": LEDGER, "audit": {"generate": 0}}]}


def write(api, name="create-agent", body=VENDOR, key=None, graph=LEDGER, headers=None):
    prefix = "/v1/graphs" if name == "remember" else "/extensions/roboledger"
    headers = {**(headers or {}), **({"Idempotency-Key": key} if key else {})}
    return api.http.post(f"{prefix}/{graph}/operations/{name}", json=body, headers=headers)


def test_the_sdk_creates_an_agent_once_for_a_key(open_api, dialect):
    api = open_api(NO_PAST, dialect=dialect)
    first, again = (api.sdk.ledger.create_agent(LEDGER, VENDOR, idempotency_key="k") for _ in range(2))
    assert (first.name, first.source, first.to_dict()) == ("Café", "native", again.to_dict())
    [entry] = api.walk()
    request = api.mock.requests("createAgent")[0]
    assert (
        entry.items()
        >= {
            "surface": "api",
            "operation_name": "create-agent",
            "status": "completed",
            "user_id": "user_admin",
            "auth_method": "api_key",
            "api_key_prefix": "rfs_mock",
            "object_ids": [first.id],
        }.items()
    )
    assert (request.status, len(entry["arguments_fingerprint"])) == (200, 64)
    assert api.mock.findings() == []


def test_the_sdk_remembers(open_api):
    api = open_api(NO_PAST)
    reply = remember.sync_detailed(LEDGER, client=api.generated, body=RememberOp("Paid in 30 days"))
    [entry] = api.walk()
    assert (reply.parsed.operation, reply.parsed.status, reply.parsed.idempotent_replay) == (
        "remember",
        "completed",
        False,
    )
    assert (entry["operation_id"], entry["request_id"]) == (reply.parsed.operation_id, reply.headers["x-request-id"])
    assert api.http.get(f"/v1/operations/{entry['operation_id']}/status").status_code == 404
    assert api.mock.findings() == []


def test_the_sdk_starts_a_mapping_run_and_follows_it(open_api, dialect):
    api = open_api(NO_PAST, dialect=dialect)
    queued = api.sdk.ledger.auto_map_elements(LEDGER, "map_1")
    result = api.poll(queued["operation_id"])[-1]["result"]
    *mapped, asked = api.walk(operation_id=queued["operation_id"])
    assert (queued["status"], result["mapped"]) == ("pending", len(mapped)) and mapped
    assert (asked["surface"], asked["status"]) == ("api", "pending" if dialect == "service" else "completed")
    assert api.http.get(f"/v1/graphs/{LEDGER}/audit/runs/{queued['operation_id']}").json()["operator_type"] == "mapping"
    assert api.mock.findings() == []


def test_what_a_key_covers(open_api):
    api = open_api(NO_PAST)
    first = write(api, key="k").json()
    assert write(api, body={**VENDOR, "source": "native"}, key="k").json() == {**first, "idempotentReplay": True}
    others = [
        write(api, key="k", headers=api.key("member")),
        write(api, key="k", graph="kg00000000000000ff"),
        write(api, "remember", {"text": "x"}, key="k"),
        write(api),
    ]
    assert [reply.json()["idempotentReplay"] for reply in others] == [False] * 4
    api.mock.advance(24 * 3600 - 1)
    assert write(api, key="k").json()["idempotentReplay"]
    api.mock.advance(1)
    assert not write(api, key="k").json()["idempotentReplay"]


def test_a_key_with_another_body_is_a_conflict_in_the_audit_log(open_api):
    api = open_api(NO_PAST)
    first = write(api, key="k").json()
    reply = write(api, body={**VENDOR, "name": "Other"}, key="k")
    failed = api.walk()[0]
    assert (reply.status_code, failed["status"], failed["error_code"]) == (409, "failed", reply.json()["detail"])
    assert (failed["duration_ms"], failed["arguments_fingerprint"], failed["object_ids"]) == (0, None, [])
    assert failed["operation_id"] != first["operationId"]


def test_a_key_is_held_while_its_write_runs(open_api):
    api = open_api({**NO_PAST, "writes": [{"operation": "create-agent", "takes": "5s"}]}, speed="manual")
    with ThreadPoolExecutor() as pool:
        first = pool.submit(write, api, key="k")
        api.mock.wait_for_requests(1)
        assert "still in progress" in write(api, key="k").json()["detail"]
        api.mock.advance("5s")
        assert write(api, key="k").json() == {**first.result().json(), "idempotentReplay": True}
    assert [(entry["status"], entry["duration_ms"]) for entry in api.walk()] == [("completed", 5000), ("failed", 0)]


def test_a_key_is_free_again_after_a_failure_or_a_cancel(open_api):
    refusal = {"operation": "create-agent", "times": 1, "error": {"status": 409, "detail": "x" * 300}}
    api = open_api({**NO_PAST, "writes": [refusal], **script({"hold": "h"})})
    assert [write(api, key="k").status_code for _ in range(2)] == [409, 200]
    assert api.walk()[1]["error_code"] == "x" * 200

    def start():
        return write(api, "auto-map-elements", {"mapping_id": "m"}, key="k").json()["operationId"]

    first = start()
    assert start() == first
    api.cancel(first)
    assert start() != first


def test_an_external_id_is_taken_once_for_each_source(api):
    bodies = [{**VENDOR, "external_id": "7", "source": source} for source in ("xero", "xero", "quickbooks")]
    assert [write(api, body=body).status_code for body in bodies] == [200, 409, 200]


def test_a_session_is_audited_as_one(api):
    write(api, headers=api.sign_in("member"))
    entry = api.walk(limit=200)[0]
    assert (entry["user_id"], entry["auth_method"], entry["api_key_prefix"]) == ("user_member", "jwt_token", None)


@pytest.mark.parametrize(
    ("graph", "who", "body", "status", "words"),
    [
        (f"{LEDGER}_dev", "admin", VENDOR, 403, "target the parent graph"),
        ("sec", "admin", VENDOR, 403, "not available on repository graphs"),
        (PLAIN, "viewer", VENDOR, 403, "roboledger is not provisioned"),
        (LEDGER, "viewer", VENDOR, 403, "your role is read-only"),
        (LEDGER, "outsider", VENDOR, 403, "access denied to graph"),
        (LEDGER, "admin", {"name": "x"}, 422, "agent_type: Field required"),
    ],
)
def test_a_refusal_before_the_command_leaves_no_entry(open_api, graph, who, body, status, words):
    api = open_api(NO_PAST, dialect="service")
    reply = write(api, body=body, graph=graph, headers=api.key(who))
    assert (reply.status_code, words in reply.json()["detail"], api.walk()) == (status, True, [])


def test_a_scenario_declares_more_writes(open_api):
    result = {
        "id": "per_1",
        "graph_id": LEDGER,
        "count_id": "12",
        "report": {"report_id": "rpt_1"},
        "all": [{"id": "x"}],
    }
    closed = {"when": {"body": {"period": "2025-11"}}, "error": {"status": 409, "detail": "Closed already"}}
    rules = [
        {"operation": "close-period", **closed},
        {"operation": "close-period", "required": ["period"], "result": result},
    ]
    api = open_api({**NO_PAST, "writes": rules})
    assert write(api, "close-period", {"period": "2025-12"}).json()["result"] == result
    assert api.walk()[0]["object_ids"] == ["per_1", "rpt_1"]
    assert write(api, "close-period", {"period": "2025-11"}).json()["detail"] == "Closed already"
    assert write(api, "close-period", {}).json()["detail"][0]["loc"] == ["body", "period"]


def test_a_write_that_nothing_declares_says_so(api):
    reply = write(api, "reopen-period", {})
    assert (reply.status_code, "x-mock-error" in reply.headers) == (404, True)
    api.mock.add_write(operation="reopen-period")
    assert write(api, "reopen-period", {}).json()["status"] == "completed"
    assert api.http.post(f"/v1/graphs/{LEDGER}/operations/reopen-period", json={}).status_code == 404


@pytest.mark.parametrize(("key", "entries", "rules"), [("k", 1, []), (None, 2, ["unsafe-write-retry"])])
def test_a_retry_after_a_lost_reply(open_api, key, entries, rules):
    api = open_api({**NO_PAST, "faults": [{"route": "write", "times": 1, "do": "lose_reply"}]})
    with pytest.raises(httpx.TransportError):
        write(api, key=key)
    assert write(api, key=key).json()["idempotentReplay"] is bool(key)
    assert (len(api.walk()), api.rules_broken()) == (entries, rules)


def test_the_oldest_key_and_external_id_are_forgotten_past_their_limits(open_api, monkeypatch):
    monkeypatch.setattr("mockserver.simulation.writes.IDEMPOTENCY_KEYS", 2)
    monkeypatch.setattr("mockserver.simulation.writes.EXTERNAL_IDS", 2)
    api = open_api()
    assert [write(api, key=key).json()["idempotentReplay"] for key in "abaca"] == [False, False, True, False, False]
    assert [write(api, body={**VENDOR, "external_id": name}).status_code for name in "abaca"] == [
        200,
        200,
        409,
        200,
        200,
    ]
