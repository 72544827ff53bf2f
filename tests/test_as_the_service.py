"""What the service's framework does with a request before a handler sees it, and details of its replies."""

import gzip
import json
import re
import subprocess
import sys

import pytest

from mockserver.contract import operations as contract
from mockserver.contract.validation import Query, validate_request
from tests.support import AUDIT, CREDITS, LEDGER, PLAIN, RUN, bearer, http_client, script

JSON = {"Content-Type": "application/json"}
GRAPH, LOGIN, SYNC = f"/v1/graphs/{LEDGER}", "/v1/auth/login", f"{RUN}?mode=sync"
TRANSACTIONS, CYPHER, REMEMBER = f"{CREDITS}/transactions", f"{GRAPH}/query/cypher", f"{GRAPH}/operations/remember"
NOT_A_MODEL = "Input should be a valid dictionary or object to extract fields from"


@pytest.fixture
def service(open_api):
    return open_api(dialect="service")


def write(graph, name):
    return f"/extensions/roboledger/{graph}/operations/{name}"


def test_a_converted_value_takes_effect_and_gets_a_warning(open_api, dialect):
    api = open_api(script({"tool": "t", "credits": 10}, {"tool": "t", "credits": 10}), dialect=dialect)
    history = [{"role": "user", "content": "Hi", "timestamp": 1_700_000_000}]
    reply = api.sync(max_credits="5", force_extended_analysis="yes", stream=0, history=history).json()
    assert (reply["mode_used"], reply["metadata"]["hit_credit_ceiling"]) == ("extended", True)
    assert api.sync(force_extended_analysis="false").json()["mode_used"] == "standard"
    assert {(each.rule, each.severity, each.pointer, each.remedy[:21]) for each in api.mock.findings()} == {
        ("tolerated-request", "warning", "/max_credits", "Send a JSON number."),
        ("tolerated-request", "warning", "/force_extended_analysis", "Send a JSON boolean."),
        ("tolerated-request", "warning", "/stream", "Send a JSON boolean."),
        ("tolerated-request", "warning", "/history/0/timestamp", "Send a date and time "),
    }


def test_a_converted_write_is_the_same_write(api):
    agent, key = {"agent_type": "vendor", "name": "Acme"}, {"Idempotency-Key": "k"}
    first, again = (
        api.http.post(write(LEDGER, "create-agent"), json={**agent, "is_active": flag}, headers=key).json()
        for flag in ("off", False)
    )
    assert (first["result"]["is_active"], again["idempotentReplay"]) == (False, True)


@pytest.mark.parametrize("limit", ["2.0", "%202", "%2B2", "0_2"])
def test_a_query_value_is_converted(api, limit):
    assert len(api.http.get(f"{AUDIT}?limit={limit}").json()["entries"]) == 2
    assert api.rules_broken() == ["tolerated-request"]


@pytest.mark.parametrize(
    ("path", "body", "detail"),
    [
        (RUN, [], NOT_A_MODEL),
        (RUN, None, "Field required"),
        (RUN, {"message": "x", "history": ["a"]}, f"history.0: {NOT_A_MODEL}"),
        (RUN, {"message": "x", "context": []}, "context: Input should be a valid dictionary"),
        (RUN, {"message": "x", "stream": []}, "stream: Input should be a valid boolean"),
        (
            f"{RUN}?mode=soon",
            {"stream": 7, "history": None},
            "query.mode: Input should be 'auto', 'sync', 'async' or 'stream'; message: Field required; "
            "history: Input should be a valid list; stream: Input should be a valid boolean, unable to interpret input",
        ),
        (
            RUN,
            {"message": "x", "history": [{"role": "a", "content": "b", "timestamp": "2016-12-31T23:59:60Z"}]},
            "history.0.timestamp: Input should be a valid datetime or date",
        ),
        (CYPHER, {"query": " \n"}, "query: Value error, Query cannot be empty"),
        (CYPHER, {"query": "RETURN 1", "limit": 5}, "limit: Extra inputs are not permitted"),
        (CYPHER, {"query": "RETURN 1", "timeout": 1.5}, "timeout: Input should be a valid integer, got a number with"),
        (REMEMBER, {"text": ""}, "text: String should have at least 1 character"),
        (REMEMBER, {"text": "x" * 10_001}, "text: String should have at most 10000 characters"),
        (REMEMBER, {"text": "\ud83d"}, "text: Input should be a valid string, unable to parse raw data"),
    ],
    ids=range(13),
)
def test_a_422_is_in_pydantics_words(service, path, body, detail):
    reply = service.http.post(path, content=json.dumps(body), headers=JSON)
    assert (reply.status_code, reply.json()["detail"][: len(detail)]) == (422, detail)
    assert "request-schema" in service.rules_broken()


@pytest.mark.parametrize(
    "content",
    [
        *('{"message": "é"}'.encode(encoding) for encoding in ("utf-8-sig", "utf-16", "utf-16-be", "utf-32")),
        b'{"message": "cut \\ud83d", "context": {"\\udc00": 1}}',
        b'{"message": "x", "context": {"a": NaN, "b": 1e999, "c": 99999999999999999999999, "max_credits": Infinity}}',
    ],
    ids=range(6),
)
def test_json_that_only_python_reads_is_served_with_a_warning(api, content):
    run = api.http.post(SYNC, content=content, headers=JSON).json()["operation_id"]
    assert api.http.get(f"{GRAPH}/audit/runs/{run}").json()["question"] in ("é", "cut \ufffd", "x")
    assert api.rules_broken() == ["tolerated-request"]


@pytest.mark.parametrize(
    ("content", "headers", "status", "detail", "advice"),
    [
        ('{"message": "é"}'.encode("latin-1"), JSON, 400, "There was an error parsing the body", "UTF-8"),
        (gzip.compress(b"{}", mtime=0), JSON, 400, "There was an error parsing the body", "uncompressed"),
        (b'{"message": "x" , }', JSON, 422, "16: JSON decode error", "plain JSON"),
        (b'{"history": [1,\n]}', JSON, 422, "14: JSON decode error", "plain JSON"),
        (b'{"message": "\xc3\xa9\\q"}', JSON, 422, "14: JSON decode error", "plain JSON"),
        (b"[" * 100_000, JSON, 422, "0: JSON decode error", "nested"),
        (b"", JSON, 422, "Field required", "Send a JSON object"),
        (b'{"message": "x"}', {}, 422, NOT_A_MODEL, "Content-Type"),
        (b"{", {"Content-Type": "text/plain"}, 422, NOT_A_MODEL, "Content-Type"),
    ],
    ids=range(9),
)
def test_a_body_that_cant_be_read(service, content, headers, status, detail, advice):
    reply = service.http.post(RUN, content=content, headers=headers)
    assert (reply.status_code, reply.json()["detail"]) == (status, detail)
    [finding] = service.mock.findings()
    assert (finding.rule, advice in finding.remedy) == ("request-schema", True)


def test_a_body_of_countless_mistakes_gets_a_short_refusal(api):
    body = {"query": "RETURN 1", **dict.fromkeys(map(str, range(200_000)), 1)}
    assert len(api.http.post(CYPHER, json=body).json()["detail"]) == 20


@pytest.mark.parametrize(
    ("email", "status", "rules"),
    [
        ("user_admin@EXAMPLE.com", 200, []),
        ("user_admin@example.com ", 200, ["tolerated-request"]),
        ("The Admin <user_admin@example.com>", 200, ["tolerated-request"]),
        ("user_admin@office.local", 422, ["request-schema"]),
        ("user_admin@example", 422, ["request-schema"]),
        ("user..admin@example.com", 422, ["request-schema"]),
        ("d'arcy@example.com", 400, []),
        ("user+tag@example.com", 401, []),
    ],
)
def test_the_address_of_a_sign_in(api, email, status, rules):
    assert api.http.post(LOGIN, json={"email": email, "password": api.mock.password}).status_code == status
    assert api.rules_broken() == rules


@pytest.mark.parametrize(("date", "is_listed"), [("", True), ("20200101", True), ("2099-W01-1T10", False)])
def test_transactions_take_any_iso_date_or_none(open_api, dialect, date, is_listed):
    api = open_api(dialect=dialect)
    api.sync()
    page = api.http.get(TRANSACTIONS, params={"start_date": date}).json()
    assert (page["date_range"]["start"], bool(page["transactions"])) == (date or "all", is_listed)
    assert api.rules_broken() == ["tolerated-request"]


def test_the_service_reads_the_dates_of_transactions_last(service):
    assert service.http.get(f"{TRANSACTIONS}?end_date=1700000000").status_code == 500
    detail = service.http.get(f"{TRANSACTIONS}?end_date=soon&limit=0").json()["detail"]
    assert detail == "query.limit: Input should be greater than or equal to 1"


@pytest.mark.parametrize(("method", "slashes"), [("GET", "/"), ("GET", "//"), ("PUT", "/")])
def test_a_path_that_ends_in_a_slash_is_redirected_before_auth(api, method, slashes):
    reply = api.http.request(method, f"{AUDIT}{slashes}?user_id=a%20b", headers=api.key("revoked"))
    assert (reply.status_code, reply.headers["location"]) == (307, f"{api.url}{AUDIT}?user_id=a%20b")
    assert (reply.content, "x-request-id" in reply.headers, "content-type" in reply.headers) == (b"", True, False)
    assert api.rules_broken() == ["trailing-slash" if method == "GET" else "unknown-route"]


@pytest.mark.parametrize(
    ("path", "allowed"), [(f"{RUN}/analyst", "GET"), (f"{GRAPH}/members/x", "PUT"), (LOGIN, "POST")]
)
def test_a_405_allows_one_method(api, path, allowed):
    assert api.http.patch(path).headers["allow"] == allowed


def test_a_preflight_has_the_usual_headers_and_takes_no_seeded_id(open_api):
    asked, other = open_api(), open_api()
    question = {"Origin": "http://localhost:3000", "Access-Control-Request-Method": "POST"}
    first, second = (asked.http.options(LOGIN, headers=question).headers for _ in range(2))
    assert (first["x-frame-options"], first["pragma"]) == ("DENY", "no-cache")
    assert first["x-request-id"] != second["x-request-id"]
    assert asked.http.get(CREDITS).headers["x-request-id"] == other.http.get(CREDITS).headers["x-request-id"]


def test_replies_about_the_user_are_not_to_be_stored(api):
    private, other = (api.http.get(path).headers for path in ("/v1/auth/me", "/v1/graphs"))
    assert (private["cache-control"], private["pragma"]) == ("no-store, no-cache, must-revalidate, private", "no-cache")
    assert "cache-control" not in other


def test_a_sign_in_in_utf_16_finds_its_sandbox(api, server):
    content = json.dumps({"email": api.mock.email, "password": api.mock.password}).encode("utf-16")
    with http_client(server.url) as http:
        assert http.post(LOGIN, content=content, headers=JSON).status_code == 200
    assert api.rules_broken() == ["tolerated-request"]


def test_a_graphs_403_comes_before_the_422(api):
    def refusal(graph, name, who):
        reply = api.http.post(write(graph, name), json={}, headers=api.key(who))
        return reply.status_code, str(reply.json()["detail"])

    assert refusal(PLAIN, "create-agent", "admin") == (403, "roboledger is not provisioned for this graph")
    assert refusal("sec", "create-agent", "admin")[0] == refusal(LEDGER, "auto-map-elements", "viewer")[0] == 403
    assert refusal(LEDGER, "create-agent", "viewer")[0] == 422


def test_a_memorys_id_is_hex(api):
    ids = [each for entry in api.walk(operation_name="remember") for each in entry["object_ids"]]
    ids.append(api.http.post(REMEMBER, json={"text": "Net 30"}).json()["result"]["id"])
    assert len(ids) > 1 and all(re.fullmatch("mem_[0-9a-f]{32}", each) for each in ids)


def test_the_role_in_a_repository_is_an_access_level(open_api):
    roles = {"user_admin": "admin", "user_member": "member", "user_viewer": "viewer"}
    api = open_api({"graphs": [{"id": "sec", "roles": roles}]})
    listed = (api.http.get("/v1/graphs", headers=api.key(who)).json()["graphs"] for who in roles.values())
    seen = [graph["role"] for graphs in listed for graph in graphs if graph["graphId"] == "sec"]
    assert seen == ["admin", "write", "read"]


def test_limits_count_subgraphs_and_leave_a_repositorys_out(open_api):
    api = open_api({"graphs": [{"id": f"{PLAIN}_{name}"} for name in "abc"]})
    own, sub, shared = (api.http.get(f"/v1/graphs/{each}/limits").json() for each in (PLAIN, f"{PLAIN}_a", "sec"))
    assert own["subgraphs"] == {"current_count": 3, "max_allowed": 3, "remaining": 0, "approaching_limit": True}
    assert (own["documents"]["max_documents"], own["storage"]["max_storage_gb"]) == (100, 20)
    assert (sub["subgraphs"], sub["content"]) == (None, own["content"])
    assert [shared[key] for key in ("documents", "subgraphs", "content")] == [None] * 3
    assert (shared["subscription_tier"], shared["graph_tier"]) == ("ladybug-standard", "ladybug-shared")


def test_the_users_own_usage_adds_up_to_the_graphs(open_api):
    api = open_api({"graphs": [{"id": LEDGER, "audit": {"generate": 400, "billed": True}}]})
    api.sync(headers=api.key("viewer"))
    usage = (api.http.get(f"{GRAPH}/usage", headers=api.key(who)).json() for who in ("admin", "member", "viewer"))
    spent = [each["credit_summary"]["total_credits_consumed"] for each in usage]
    assert min(spent) > 0
    assert sum(spent) == pytest.approx(api.http.get(CREDITS).json()["consumed_this_month"])


def test_each_refresh_starts_the_old_tokens_grace_again(open_api):
    api = open_api(speed="manual")
    old = api.sign_in()
    for _ in range(3):
        assert api.http.post("/v1/auth/refresh", headers=old).status_code == 200
        api.mock.advance("4s")
    api.mock.advance("1s")
    assert api.http.get("/v1/auth/me", headers=old).status_code == 401


def test_the_rate_limits_of_sessions(open_api):
    api = open_api({"rate_limits": True}, speed="manual")
    expired = api.sign_in()
    api.mock.advance("31m")
    refreshed = [api.http.post("/v1/auth/refresh", headers=expired) for _ in range(3)]
    assert [reply.status_code for reply in refreshed] == [200, 200, 429]
    assert api.http.post("/v1/auth/refresh", headers=bearer(refreshed[0].json()["token"])).status_code == 200
    for who in ("admin", "member", "viewer", "admin", "member"):
        api.sign_in(who)
    sixth = api.http.post(
        LOGIN, json={"email": api.mock.email, "password": api.mock.password}, headers=api.key("viewer")
    )
    assert sixth.json()["detail"] == "Too many authentication attempts. Please try again later."
    told = {name: value for name, value in sixth.headers.items() if name.startswith(("x-ratelimit", "retry"))}
    assert told == {"retry-after": "300", "x-ratelimit-limit": "5", "x-ratelimit-remaining": "0"}


def test_the_list_of_graphs_counts_with_the_users_routes(open_api):
    refused = open_api({"faults": [{"route": "getGraphs", "status": 429}]}).http.get("/v1/graphs")
    assert (refused.headers["x-ratelimit-limit"], refused.headers["x-ratelimit-type"]) == ("600", "user_management")


@pytest.mark.parametrize(
    ("field", "sent", "read", "is_tolerated"),
    [
        ({"anyOf": [{"type": "integer", "maximum": 9.0}, {"type": "boolean"}, {"type": "null"}]}, "7", 7, True),
        ({"allOf": [{"type": "object", "additionalProperties": {"type": "number"}}]}, {"a": "1"}, {"a": 1.0}, True),
        ({"type": "string", "format": "date"}, "2026-01-15T00:00:00Z", "2026-01-15", True),
        ({"type": "string", "pattern": "^(?!no)"}, "no", "no", False),
        ({"type": "string", "format": "uuid"}, "x", "x", False),
    ],
)
def test_any_schema_is_read_as_pydantic_would_or_else_held_to_the_letter(field, sent, read, is_tolerated):
    body = {"content": {"application/json": {"schema": {"type": "object", "properties": {"f": field}}}}}
    operation = contract._operation("/x", {"post": {"operationId": "x", "responses": {}, "requestBody": body}}, "post")
    checked = validate_request(operation, {}, Query([]), "application/json", json.dumps({"f": sent}).encode())
    assert (checked.body, [each.tolerated for each in checked.violations]) == ({"f": read}, [is_tolerated])


def test_a_start_and_valid_requests_load_no_slow_library():
    program = f"""
import sys, httpx, mockserver
with mockserver.MockServer() as mock, httpx.Client(base_url=mock.url, headers=mock.headers, trust_env=False) as http:
    http.post({SYNC!r}, json={{"message": "x", "max_credits": 5}}).raise_for_status()
    http.get({AUDIT!r} + "?limit=2&since=2026-01-01T00:00:00Z").raise_for_status()
print(*{{"pydantic_core", "email_validator", "jwt"}} & set(sys.modules))
"""
    assert subprocess.run([sys.executable, "-c", program], capture_output=True, check=True).stdout.strip() == b""
