"""Auth, errors, headers and CORS."""

import json
import uuid

import pytest

from mockserver import real_time
from tests.support import AUDIT, CREDITS, LEDGER, RUN, http_client, raw_connection, read_to_end

JSON = {"Content-Type": "application/json"}
ORIGIN = "http://localhost:3000"
NO_ACCESS = (403, "Invalid API key or access denied to graph", "ApiKey")
BAD_KEY, BAD_TOKEN = (401, "Invalid API key", "ApiKey"), (401, "Invalid or expired token", "Bearer")
NO_CREDENTIAL = (401, "Authentication required", "Bearer, ApiKey")
FINE = (200, None, None)


@pytest.fixture
def bare(server):
    """Calls a sandbox with no credential but those given."""
    with http_client(server.url) as http:
        yield lambda api, path, headers: http.get(path, headers={"X-Mock-Sandbox": api.mock.name, **headers})


@pytest.mark.parametrize(
    ("path", "headers", "reference", "service"),
    [
        (RUN, {}, NO_CREDENTIAL, NO_CREDENTIAL),
        (RUN, {"Authorization": "bearer mock-admin"}, NO_CREDENTIAL, NO_CREDENTIAL),
        (f"{RUN}?token=mock-admin", {}, NO_CREDENTIAL, NO_CREDENTIAL),
        (RUN, {"X-API-Key": "rfs_mock_revoked"}, BAD_KEY, NO_ACCESS),
        (AUDIT, {"X-API-Key": "rfs_mock_revoked"}, BAD_KEY, BAD_KEY),
        (CREDITS, {"X-API-Key": "rfs_mock_outsider"}, NO_ACCESS, NO_ACCESS),
        (RUN, {"Authorization": "Bearer mock-outsider"}, *[(403, "Access denied to graph", None)] * 2),
        (RUN, {"Authorization": "Bearer rfs_mock_admin"}, BAD_TOKEN, BAD_TOKEN),
        (RUN, {"Authorization": "Bearer mock-revoked", "X-API-Key": "rfs_mock_admin"}, BAD_TOKEN, BAD_TOKEN),
        (AUDIT, {"Authorization": "Bearer any-login"}, FINE, FINE),
        ("/v1/graphs/kg0123456789abcdef_dev/audit/mutations", {"X-API-Key": "rfs" + "c" * 64}, FINE, FINE),
        (RUN, {"X-API-Key": "rfsc" + "0" * 64}, FINE, FINE),
        (AUDIT, {"X-API-Key": "rfsc" + "0" * 64}, BAD_KEY, BAD_KEY),
        ("/v1/status", {}, FINE, FINE),
    ],
)
def test_auth(open_api, bare, dialect, path, headers, reference, service):
    response = bare(open_api(dialect=dialect), path, headers)
    seen = (response.status_code, response.json().get("detail"), response.headers.get("www-authenticate"))
    assert seen == {"reference": reference, "service": service}[dialect]


def test_without_a_fallback_only_what_is_listed_works(open_api, bare):
    api = open_api({"fallback": None})
    assert bare(api, RUN, {"X-API-Key": "rfs_other"}).status_code == 401
    assert api.http.get("/v1/graphs/kg0123456789abcdef/credits").status_code == 403
    assert api.http.get(CREDITS).status_code == 200


def test_an_unlisted_graph_is_a_copy_with_its_own_state(api):
    other = "/v1/graphs/kg0123456789abcdef"
    api.sync("Add a vendor", f"{other}/operator/author")
    assert (len(api.walk(f"{other}/audit/mutations")), len(api.walk())) == (242, 240)
    assert api.http.get(CREDITS).json()["consumed_this_month"] == 0


def test_the_stream_takes_a_token_in_its_query(api, bare):
    path = f"/v1/operations/{api.start()}/stream?token="
    assert [bare(api, path + token, {}).status_code for token in (api.mock.api_key, api.mock.token)] == [401, 200]


def test_dialects_differ_on_bad_input(open_api, dialect):
    api = open_api(dialect=dialect)
    bad = api.http.post(RUN, json={"max_credits": 0})
    assert bad.json() == {
        "code": "VALIDATION_ERROR",
        "request_id": bad.headers["x-request-id"],
        "detail": {
            "reference": [
                {"loc": ["body", "message"], "msg": "Field required", "type": "missing"},
                {"loc": ["body", "max_credits"], "msg": "Input should be greater than 0", "type": "greater_than"},
            ],
            "service": "message: Field required; max_credits: Input should be greater than 0",
        }[dialect],
    }
    statuses = [
        api.http.get(path).status_code
        for path in (
            "/v1/graphs/nope/credits",
            f"{CREDITS}/transactions?start_date=soon",
            "/v1/graphs/nope/audit/mutations",
        )
    ]
    assert statuses == {"reference": [422, 422, 422], "service": [403, 500, 422]}[dialect]


@pytest.mark.parametrize(
    ("body", "place"),
    [
        ({"message": "x", "context": None, "max_credits": None, "mode": None, "selection_criteria": None}, None),
        (
            {
                "message": "é" * 100_000,
                "history": [{"role": "user", "content": "", "timestamp": "2024-01-15T10:00:00"}],
            },
            None,
        ),
        ({"message": None}, ["message"]),
        ({"message": ""}, ["message"]),
        ({"message": "x" * 100_001}, ["message"]),
        ({"message": "x", "mode": "fast"}, ["mode"]),
        ({"message": "x", "max_credits": "five"}, ["max_credits"]),
        ({"message": "x", "max_credits": 100_001}, ["max_credits"]),
        ({"message": "x", "history": None}, ["history"]),
        ({"message": "x", "history": [{"role": "user"}]}, ["history", 0, "content"]),
        ({"message": "x", "history": [{"role": "a", "content": "", "timestamp": "soon"}]}, ["history", 0, "timestamp"]),
        ({"message": "x", "history": [{"role": "a", "content": ""}] * 101}, ["history"]),
        (
            {"message": "x", "selection_criteria": {"excluded_operators": [1] * 50_000}},
            ["selection_criteria", "excluded_operators", 0],
        ),
        ([], []),
    ],
    ids=range(14),
)
def test_body_validation(api, body, place):
    response = api.http.post(RUN, json=body)
    if place is None:
        assert response.status_code == 202
    else:
        assert (response.status_code, [error["loc"] for error in response.json()["detail"]]) == (
            422,
            [["body", *place]],
        )


def test_broken_json_is_refused_before_auth_and_a_bad_field_after(open_api):
    api = open_api(dialect="service")
    headers = {**JSON, "Authorization": f"Bearer {api.mock.credential('mock-revoked')}"}
    assert api.http.post(RUN, content=b"{x", headers=headers).json()["detail"] == "1: JSON decode error"
    assert api.http.post(RUN, content=b"{}", headers=headers).status_code == 401


@pytest.mark.parametrize("path", ["/v1/v1/graphs/sec/operator", "//v1/graphs/sec/operator", "/graphs/sec/operator"])
def test_a_wrong_base_url_gets_a_hint(api, path):
    response = api.http.post(api.url + path, json={"message": "x"})
    assert (response.status_code, response.json()["detail"]) == (404, "Not Found")
    assert "base URL" in response.headers["x-mock-error"]


def test_the_mocks_own_failures_are_marked(api):
    wrong_method = api.http.put(RUN)
    assert (wrong_method.status_code, wrong_method.headers["allow"]) == (405, "GET")
    assert "x-mock-error" not in wrong_method.headers
    assert "stub" in api.http.get(f"/v1/graphs/{LEDGER}/backups").headers["x-mock-error"]
    assert "stub" in api.http.post("/v1/graphs").headers["x-mock-error"]


def test_common_headers(api):
    first, second = (api.http.get("/v1/status", headers={"X-Request-ID": "mine"}).headers for _ in range(2))
    assert uuid.UUID(first["x-request-id"]).version == 4
    assert first["x-request-id"] != second["x-request-id"]
    assert (first["x-frame-options"], first["x-content-type-options"]) == ("DENY", "nosniff")


def test_preflight(server):
    def preflight(headers):
        asked = {"Origin": ORIGIN, "Access-Control-Request-Method": "POST", "Access-Control-Request-Headers": headers}
        with http_client(server.url) as http:
            return http.options(RUN, headers=asked)

    allowed = preflight("authorization, x-api-key, content-type")
    assert (allowed.status_code, allowed.headers["access-control-allow-origin"]) == (200, ORIGIN)
    assert (allowed.headers["access-control-allow-credentials"], allowed.headers["access-control-max-age"]) == (
        "true",
        "3600",
    )
    assert preflight("x-custom").status_code == 400


def test_a_public_page_may_call_the_api_on_a_private_network_but_not_the_control_api(api):
    asked = {"Origin": "https://app.example", "Access-Control-Request-Method": "POST"}
    asked["Access-Control-Request-Private-Network"] = "true"
    replies = [api.http.options(path, headers=asked) for path in (RUN, "/_mock/sandboxes/default/reset")]
    seen = [(reply.status_code, reply.headers.get("access-control-allow-private-network")) for reply in replies]
    assert seen == [(200, "true"), (403, None)]


def test_refusals_and_streams_carry_cors_headers(open_api, dialect):
    api = open_api({"faults": [{"route": "credits", "status": 429}]}, dialect=dialect)
    api.http.headers["Origin"] = ORIGIN
    responses = [
        api.http.get(AUDIT, headers=api.key("revoked")),
        api.sync(None),
        api.http.get(CREDITS),
        api.http.get(f"/v1/operations/{api.start()}/stream"),
    ]
    assert [response.status_code for response in responses] == [401, 422, 429, 200]
    for headers in (response.headers for response in responses):
        assert (headers["access-control-allow-origin"], headers["access-control-allow-credentials"]) == (ORIGIN, "true")
        assert ("Retry-After" in headers["access-control-expose-headers"]) == (dialect == "reference")


def test_javas_upgrade_offer_doesnt_lose_the_body(api):
    body = json.dumps({"message": "Hello"})
    head = f"POST {RUN} HTTP/1.1\r\nConnection: Upgrade, HTTP2-Settings, close\r\nHost: x\r\nUpgrade: h2c\r\n"
    head += "Content-Type: application/json\r\n"
    with raw_connection(api.url) as connection:
        connection.sendall(f"{head}X-API-Key: {api.mock.api_key}\r\nContent-Length: {len(body)}\r\n\r\n{body}".encode())
        assert read_to_end(connection).startswith(b"HTTP/1.1 202")


def test_stubs(open_api):
    stubs = [
        {"path": "/v1/orgs/{id}", "json": {"name": "<b>"}},
        {"method": "POST", "path": "/v1/graphs", "status": 201, "json": None},
        {"method": "DELETE", "path": "/v1/orgs/x", "status": 204},
    ]
    api = open_api({"stubs": stubs})
    replies = [api.http.get("/v1/orgs/7?a=b"), api.http.post("/v1/graphs"), api.http.delete("/v1/orgs/x")]
    assert [(reply.status_code, reply.text) for reply in replies] == [(200, '{"name":"<b>"}'), (201, "null"), (204, "")]
    assert api.http.get("/v1/orgs/7/members").status_code == 404
    assert api.mock.findings() == []


def test_the_dev_scenario_starts_the_console(open_api, bare, monkeypatch):
    from datetime import UTC, datetime, timedelta

    from robosystems_client.models import OrgListResponse, ServiceOfferingsResponse

    now = datetime(2027, 3, 1, tzinfo=UTC)
    monkeypatch.setattr(real_time, "wall_clock", now.timestamp)
    api = open_api("dev", speed="manual")
    me, graphs, orgs, offering = (
        bare(api, f"/v1/{path}", {}).json() for path in ("auth/me", "graphs", "orgs", "offering")
    )
    assert (me["id"], me["email"], graphs["selectedGraphId"]) == ("user_admin", "user_admin@example.com", None)
    assert OrgListResponse.from_dict(orgs).total == 1
    assert not ServiceOfferingsResponse.from_dict(offering).billing_enabled
    assert datetime.fromisoformat(api.mock.state()["now"]) == now
    assert len(api.walk(since=(now - timedelta(days=7)).isoformat())) > 100
