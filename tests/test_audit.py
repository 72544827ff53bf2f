import base64
from collections import Counter

import pytest

from tests.support import AUDIT, LEDGER, script


def history(count, *entries):
    return {"graphs": [{"id": LEDGER, "audit": {"generate": count, "entries": list(entries)}}]}


def test_the_demo_history_looks_real(api):
    entries = api.walk()
    assert len(entries) == 240
    assert {entry["surface"] for entry in entries} == {"api", "mcp", "operator"}
    assert {entry["user_id"] for entry in entries} == {"user_admin", "user_member"}
    failed = [entry for entry in entries if entry["status"] == "failed"]
    assert failed
    assert all(entry["error_code"] and not entry["object_ids"] for entry in failed)
    by_operators = [entry for entry in entries if entry["surface"] == "operator"]
    assert all(entry["operator_type"] and not entry["request_id"] for entry in by_operators)
    run, count = Counter(entry["operation_id"] for entry in by_operators).most_common(1)[0]
    assert len(api.walk(operation_id=run)) == count > 1
    assert "2026-01-05" < entries[-1]["occurred_at"] < entries[0]["occurred_at"] < "2026-01-15T10:30"


@pytest.mark.parametrize("takes", [0, 1])
def test_a_runs_writes_show_up_newest_first(open_api, takes):
    create = {"write": "create-agent", "objects": ["agt_1"], "arguments": {"name": "Café", "agent_type": "vendor"}}
    api = open_api(script({**create, "takes": takes}, {"write": "remember", "error": "CONFLICT", "takes": takes}))
    reply = api.sync().json()
    failed, created = api.walk(operation_id=reply["operation_id"])
    assert (failed["status"], failed["error_code"], failed["object_ids"]) == ("failed", "CONFLICT", [])
    assert failed["arguments_fingerprint"] == "44136fa355b3678a1146ad16f7e8649e94fb4fc21fe77e8310c060f61caaff8a"
    assert created["arguments_fingerprint"] == "ab9366ca990448d4efb32aa678866ddcafdd246a5c2083e6137d204e0304b95b"
    assert (created["surface"], created["operator_type"], created["object_ids"]) == ("operator", "author", ["agt_1"])
    assert reply["metadata"]["writes"] == [{"operation": "create-agent", "id": "agt_1", "name": "Café"}]


def test_an_entry_lists_20_objects_at_most(open_api):
    api = open_api(script({"write": "remember", "objects": [str(number) for number in range(30)]}))
    assert len(api.walk(operation_id=api.sync().json()["operation_id"])[0]["object_ids"]) == 20


def test_paging_ends_on_a_full_page(open_api):
    api = open_api(history(100))
    first = api.http.get(AUDIT, params={"limit": 50}).json()
    second = api.http.get(AUDIT, params={"limit": 50, "cursor": first["next_cursor"]}).json()
    assert (len(first["entries"]), len(second["entries"]), second["next_cursor"]) == (50, 50, None)
    last = first["entries"][-1]
    assert base64.urlsafe_b64decode(first["next_cursor"]).decode() == f"{last['occurred_at'][:-1]}+00:00|{last['id']}"
    assert [api.http.get(AUDIT, params={"limit": limit}).status_code for limit in (0, 1, 200, 201, "x")] == [
        422,
        200,
        200,
        422,
        422,
    ]


@pytest.mark.parametrize("cursor", ["x", "é", "bm8gYmFy", "bm9wZXxpZA==", "/w=="])
def test_a_bad_cursor(api, cursor):
    response = api.http.get(AUDIT, params={"cursor": cursor})
    assert (response.status_code, response.json()["detail"]) == (400, "Invalid cursor")


@pytest.mark.parametrize(
    ("query", "hours", "has_finding"),
    [
        ("since=2024-01-15T10:00:00%2B01:00", [10, 9], False),
        ("since=2024-01-15T09:00:00Z", [10, 9], False),
        ("since=2024-01-15T09:00:00.000001Z", [10], False),
        ("until=2024-01-15T09:00:00Z", [8], False),
        ("since=2024-01-15T09:00:00", [10, 9], True),
        ("since=2024-01-15", [10, 9, 8], True),
        ("since=1705309200", [10, 9], True),
        ("since=0001-01-01T00:00:00%2B23:00&until=9999-12-31T23:59:59-23:00", [10, 9, 8], False),
        ("user_id=&operation_name=&operation_id=", [10, 9, 8], False),
    ],
)
def test_time_filters(open_api, query, hours, has_finding):
    api = open_api(history(0, *({"occurred_at": f"2024-01-15T{hour:02}:00:00Z"} for hour in (9, 8, 10))))
    entries = api.http.get(f"{AUDIT}?{query}").json()["entries"]
    assert [int(entry["occurred_at"][11:13]) for entry in entries] == hours
    assert api.rules_broken() == ["tolerated-request"] * has_finding


@pytest.mark.parametrize(
    ("since", "advice"),
    [
        ("2024-01-15T10:00:00+01:00", "%2B"),
        ("2024-13-15T10:00:00Z", "such as"),
        ("2016-12-31T23:59:60Z", "such as"),
    ],
)
def test_unreadable_times(api, since, advice):
    assert api.http.get(f"{AUDIT}?since={since}").status_code == 422
    [finding] = api.mock.findings()
    assert (finding.pointer, advice in finding.remedy) == ("/since", True)


def test_a_files_entries_are_filled_in(open_api):
    given = {"surface": "mcp", "operation_name": "close-period", "error_code": "LOCKED", "user_id": "user_member"}
    [entry] = open_api(history(0, given)).walk()
    assert entry.items() >= {**given, "status": "failed", "object_ids": []}.items()
    assert (entry["id"][:4], len(entry["id"]), len(entry["arguments_fingerprint"])) == ("oma_", 30, 64)


@pytest.mark.parametrize("who", ["member", "viewer", "outsider"])
def test_admins_only(api, who):
    response = api.http.get(AUDIT, headers=api.key(who))
    assert (response.status_code, response.json()["detail"]) == (
        403,
        "Admin access to the graph is required to read its mutation audit",
    )


def test_the_far_end_of_a_million_entries(open_api):
    api = open_api(history(1_000_000))
    [old] = api.http.get(AUDIT, params={"until": "2025-06-01T00:00:00Z", "surface": "operator", "limit": 1}).json()[
        "entries"
    ]
    assert old["occurred_at"].startswith("2025-05-31T23")
    assert old in api.walk(operation_id=old["operation_id"])


def test_a_failed_api_entry_has_a_sentence_and_no_fingerprint_in_the_service(open_api, dialect):
    failed = [entry for entry in open_api(dialect=dialect).walk(limit=200) if entry["status"] == "failed"]
    forms = {(entry["surface"], " " in entry["error_code"], entry["arguments_fingerprint"] is None) for entry in failed}
    is_prose = dialect == "service"
    assert forms == {("api", is_prose, is_prose), ("mcp", False, False), ("operator", False, False)}
