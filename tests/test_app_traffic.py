"""The checks on a whole app's traffic: sessions, writes, run history and queries."""

import json

import pytest

from mockserver.traffic.formats import render
from mockserver.traffic.rules import opt_in_rules
from tests.support import AUDIT, LEDGER
from tests.test_evidence import snapshot_of
from tests.test_har import check as check_text
from tests.test_har import entry, har
from tests.test_rules import AUTO_MAP, LOGIN, REMEMBER, check, faults, rules_in, sign_in, write

CYPHER = f"/v1/graphs/{LEDGER}/query/cypher"


def recorded_post(path, body, status, headers=("Content-Type", "application/json"), **more):
    listed = [dict(zip(("name", "value"), headers, strict=True))] if headers else []
    request = {"headers": listed, "postData": {"text": json.dumps(body)}}
    return entry(path, method="POST", status=status, request=request, **{"content": {}, **more})


def test_a_correct_app_breaks_no_rule(open_api, dialect):
    api = open_api(dialect=dialect)
    del api.http.headers["X-API-Key"]
    assert api.http.get("/v1/auth/me", headers={"X-Mock-Sandbox": api.mock.name}).status_code == 401
    sign_in(api)
    api.http.put("/v1/user/selected-graph", json={"graph_id": LEDGER})
    for question in ("Hello", "Hello"):
        run = api.start(question, thread_id="one")
        api.http.headers["Authorization"] = f"Bearer {api.http.post('/v1/auth/refresh').json()['token']}"
        api.events(run)
    graph = f"/v1/graphs/{LEDGER}"
    for route in (f"audit/runs/{run}", "audit/runs?thread_id=one", "members", "limits", "usage"):
        api.http.get(f"{graph}/{route}")
    api.http.get(f"{graph}/audit/threads", params={"limit": 200})
    api.http.post(CYPHER, json={"query": "MATCH (n) RETURN n.name AS token LIMIT 2", "parameters": {"a": 1}})
    write(api, "one")
    write(api, "two")
    api.poll(write(api, "three", AUTO_MAP, {"mapping_id": "map_1"}).json()["operationId"])
    api.http.post("/v1/auth/logout")
    assert {request.status for request in api.mock.requests()[1:]} == {200, 202}
    every_rule = [rule for rule in opt_in_rules() if rule not in ("unscripted-run", "unused-rule")]
    live = snapshot_of(api.mock).report().select(enable=every_rule)
    exported = check(api.mock.har(), dialect).select(enable=every_rule)
    assert rules_in(live) == rules_in(exported) == []
    assert render(exported, "text", strict=True).splitlines()[-1].startswith("Passed")
    assert "eyJ" not in json.dumps(api.mock.har()) + repr(api.mock.requests())


def test_a_write_that_the_scenario_does_not_declare_is_not_emulated(api):
    api.http.post(f"/extensions/roboledger/{LEDGER}/operations/close-period", json=[])
    report = check(api.mock.har()).select(enable=["unemulated-route"])
    assert (report.counts["checked"], rules_in(report)) == (0, ["unemulated-route"])


def test_a_wrong_password_is_not_blamed_on_a_header(api):
    sent = {"email": "nobody@example.com", "password": api.mock.credential("any-password")}
    assert api.http.post(LOGIN, json=sent, headers={"Authorization": "Bearer rfs_left_over"}).status_code == 401
    assert api.rules_broken() == []


def test_a_run_is_not_abandoned_by_a_user_who_was_signed_out(open_api):
    api = open_api(faults({"route": "credits", "status": 401}), speed="manual")
    sign_in(api)
    api.start()
    sign_in(api)
    api.http.get(f"/v1/graphs/{LEDGER}/credits")
    assert api.rules_broken() == rules_in(check(api.mock.har())) == []


@pytest.mark.parametrize(
    ("path", "between", "headers", "expected"),
    [
        (REMEMBER, [], ("Content-Type", "application/json"), ["unsafe-write-retry"]),
        (REMEMBER, [entry(AUDIT)], ("Content-Type", "application/json"), []),
        (REMEMBER, [], (), []),
        (f"/extensions/roboledger/{LEDGER}/operations/build-fact-grid", [], ("Content-Type", "application/json"), []),
    ],
    ids=["blindly", "after a look at the audit log", "with no headers recorded", "a read"],
)
def test_a_recorded_write_that_is_sent_again(path, between, headers, expected):
    lost, again = (recorded_post(path, {"text": "A note"}, status, headers, time=0) for status in (0, 200))
    assert rules_in(check_text(har(lost, *between, again))) == expected


@pytest.mark.parametrize(("name", "expected"), [("create-backup", []), ("auto-map-elements", ["abandoned-run"])])
def test_only_a_write_that_starts_a_paid_run_has_to_be_followed(name, expected):
    reply = {"operation": name, "operationId": "op_" + "0" * 26, "status": "pending", "at": "2026-01-15T10:30:00Z"}
    path = f"/extensions/roboledger/{LEDGER}/operations/{name}"
    queued = recorded_post(path, {"mapping_id": "a"}, 202, content={"text": json.dumps(reply)})
    assert rules_in(check_text(har(queued))) == expected


@pytest.mark.parametrize("placeholder", ["***", "[password redacted]", "REDACTED"])
def test_a_sanitised_login_is_neither_too_short_nor_a_repeat(placeholder):
    refused = recorded_post(LOGIN, {"email": placeholder, "password": placeholder}, 401, time=0)
    assert rules_in(check_text(har(refused, refused, refused))) == []
    invalid = check_text(har(recorded_post(LOGIN, {"email": "a@example.com", "password": placeholder}, 422)))
    assert (rules_in(invalid), invalid.passes(strict=True)) == ([], False)


@pytest.mark.parametrize(
    ("media_type", "text"),
    [
        ("application/x-ndjson", '{"rows": [1]}\n{"complete": true}\n'),
        ("text/event-stream", "event: chunk\ndata: {}\n\n"),
    ],
)
def test_a_querys_rows_may_be_streamed(media_type, text):
    response = {"headers": [{"name": "Content-Type", "value": media_type}]}
    streamed = recorded_post(CYPHER, {"query": "RETURN 1"}, 200, content={"text": text}, response=response)
    report = check_text(har(streamed)).select(enable=["gave-up-early"])
    assert (rules_in(report), report.gaps(strict=True)) == ([], {})
