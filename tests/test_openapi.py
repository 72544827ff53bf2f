"""Routes that are made up from a user's OpenAPI document."""

import json
import subprocess
import sys

import pytest
import schemathesis
import yaml
from hypothesis import given, settings
from jsonschema import Draft202012Validator
from schemathesis import checks

from mockserver import MockServer, ScenarioError, create_app
from tests.nested import nested_runner
from tests.support import LEDGER, PLAIN, ROOT

SHOP = ROOT / "tests/data/shop.yaml"
INVOICES = f"/v1/graphs/{LEDGER}/invoices"
CLOSE = f"/extensions/roboledger/{LEDGER}/operations/close-period"
CONTRACT = schemathesis.openapi.from_path(SHOP)
run_tests = pytest.fixture(nested_runner)


@pytest.fixture
def shop(open_api):
    return lambda **scenario: open_api({"openapi": str(SHOP), **scenario})


@pytest.fixture
def document(tmp_path):
    """Saves a document whose GET /thing has a reply of this schema, and gives a scenario that names it."""

    def save(schema, **schemas):
        reply = {"200": {"content": {"application/json": {"schema": schema}}}}
        content = {"openapi": "3.1.0", "paths": {"/thing": {"get": {"responses": reply}}}}
        (tmp_path / "api.json").write_text(json.dumps({**content, "components": {"schemas": schemas}}, indent=1))
        return {"openapi": str(tmp_path / "api.json")}

    return save


def ref(name):
    return {"$ref": f"#/components/schemas/{name}"}


@pytest.mark.parametrize(
    "name", ["getOffering", "getUser", "listInvoices", "createInvoice", "searchInvoices", "getOperationStatus"]
)
def test_schemathesis_finds_each_reply_valid(shop, name):
    api, statuses = shop(), set()

    @settings(max_examples=10)
    @given(CONTRACT.find_operation_by_id(name).as_strategy(headers=api.mock.headers))
    def ask(case):
        case.path_parameters = {"graph_id": LEDGER}
        reply = case.call_and_validate(api.url, checks=[checks.response_schema_conformance])
        statuses.add(reply.status_code)

    ask()
    assert statuses in ({200}, {201})


def test_a_reply_is_plausible_and_says_that_it_is_made_up(shop):
    api = shop()
    reply = api.http.get(f"{INVOICES}/inv_7")
    invoice = reply.json()
    assert (invoice["id"], invoice["graph_id"], invoice["terms"], invoice["error"]) == ("inv_7", LEDGER, "net 30", None)
    assert "@example." in invoice["contact_email"] and "2025" < invoice["created_at"] < "2026-01-15"
    [request] = api.mock.requests()
    assert request.operation == "getInvoice"
    assert reply.headers["X-Mock-Made-Up"] == request.note == "Made up from the OpenAPI document."
    assert api.http.get("/v1/user").json() == {
        "id": "user_admin",
        "name": "Demo Admin",
        "email": "user_admin@example.com",
    }
    assert api.http.get("/v1/offering").json() == {"plans": ["small", "large"]}


def test_the_same_request_gets_the_same_reply_until_the_seed_changes(shop):
    first, second, other = shop(), shop(), shop(seed=1)
    second.http.get("/v1/user")
    second.mock.advance(3600)
    assert first.http.get(INVOICES).content == second.http.get(INVOICES).content != other.http.get(INVOICES).content


def test_a_list_honours_limit_and_offset_and_ends(shop):
    http = shop().http
    whole = http.get(INVOICES, params={"limit": 50}).json()
    total = whole["pagination"]["total"]
    pages = [http.get(INVOICES, params={"limit": 5, "offset": at}).json() for at in range(0, total, 5)]
    assert [each for page in pages for each in page["invoices"]] == whole["invoices"]
    assert len({each["id"] for each in whole["invoices"]}) == total > 10
    assert [page["pagination"]["has_more"] for page in pages] == [True] * (len(pages) - 1) + [False]
    assert http.get(INVOICES, params={"offset": total}).json()["invoices"] == []
    assert len(http.get(INVOICES).json()["invoices"]) == 10
    assert {each["status"] for each in http.get(INVOICES, params={"status": "paid"}).json()["invoices"]} == {"paid"}
    assert http.get(f"{INVOICES}/{whole['invoices'][3]['id']}").json() == whole["invoices"][3]


def test_a_write_echoes_its_body_and_changes_nothing(shop):
    http = shop().http
    before, reply = http.get(INVOICES).json(), http.post(INVOICES, json={"memo": "Rent", "amount": 12.5})
    assert (reply.status_code, reply.json()["memo"], reply.json()["amount"]) == (201, "Rent", 12.5)
    assert reply.headers["X-Mock-Made-Up"].endswith("This write changed nothing.")
    gone = http.delete(f"{INVOICES}/{before['invoices'][0]['id']}")
    assert (gone.status_code, gone.content, http.get(INVOICES).json()) == (204, b"", before)


@pytest.mark.parametrize(
    ("who", "method", "path", "status"),
    [
        ("revoked", "GET", "/v1/offering", 200),
        ("revoked", "GET", "/v1/user", 401),
        ("outsider", "GET", INVOICES, 403),
        ("viewer", "GET", INVOICES, 200),
        ("viewer", "POST", f"{INVOICES}/search", 200),
        ("viewer", "DELETE", f"{INVOICES}/search", 403),
        ("viewer", "POST", CLOSE, 403),
        ("member", "POST", CLOSE, 200),
        ("member", "POST", CLOSE.replace(LEDGER, PLAIN), 403),
        ("admin", "GET", f"{INVOICES}/", 307),
        ("admin", "PUT", INVOICES, 405),
        ("admin", "GET", f"{INVOICES}.csv", 400),
        ("admin", "GET", f"{INVOICES}xcsv", 404),
    ],
)
def test_auth_roles_and_routing(shop, who, method, path, status):
    api = shop()
    assert api.http.request(method, path, headers=api.key(who)).status_code == status


def test_a_bad_request_is_refused_and_counts_in_the_check(shop):
    api = shop(dialect="service")
    replies = [api.http.get(INVOICES, params={"limit": 51}), api.http.post(INVOICES, json={"amount": 1})]
    assert [(each.status_code, each.json()["detail"]) for each in replies] == [
        (422, "query.limit: Input should be less than or equal to 50"),
        (422, "memo: Field required"),
    ]
    api.http.get(INVOICES, params={"limt": 5})
    assert api.rules_broken() == ["request-schema", "request-schema", "unknown-field"]


def test_a_tagged_body_is_judged_by_its_own_model(open_api, tmp_path):
    models = {
        tag: {"required": ["kind", tag], "type": "object", "properties": {"kind": {"const": tag}}} for tag in "ab"
    }
    tags = {"propertyName": "kind", "mapping": {"a": ref("a")["$ref"], "b": "b"}}
    body = {"content": {"application/json": {"schema": {"oneOf": [ref("a"), ref("b")], "discriminator": tags}}}}
    paths = {"/thing": {"post": {"requestBody": body, "responses": {"2XX": {}}}}}
    content = {"openapi": "3.0.3", "paths": paths, "components": {"schemas": models}}
    (tmp_path / "api.json").write_text(json.dumps(content))
    api = open_api({"openapi": str(tmp_path / "api.json")}, dialect="service")
    assert api.http.post("/thing", json={"kind": "b", "b": 1}).status_code == 200
    assert api.http.post("/thing", json={"kind": "b"}).json()["detail"] == "b.b: Field required"


def test_simulated_routes_declared_writes_and_stubs_come_first(shop):
    stub = {"path": "/v1/user", "times": 1, "json": {"id": "u", "email": "u@example.com"}}
    http = shop(stubs=[stub], writes=[{"operation": "close-period"}]).http
    replies = [http.get("/v1/status"), http.post(CLOSE, json={}), http.get("/v1/user"), http.get("/v1/user")]
    assert [(each.status_code, "X-Mock-Made-Up" in each.headers) for each in replies] == [
        *[(200, False)] * 3,
        (200, True),
    ]


@pytest.mark.parametrize(("tier", "is_completed"), [("string", True), ("integer", False)])
def test_a_simulated_reply_gets_the_fields_that_would_make_it_valid(open_api, tmp_path, tier, is_completed):
    credits = {"required": ["rate"], "properties": {"rate": {"type": "integer"}, "optional": {"type": "string"}}}
    schema = {"properties": {"credits": {"anyOf": [credits, {"type": "null"}]}, "graph_tier": {"type": tier}}}
    reply = {"200": {"content": {"application/json": {"schema": schema}}}}
    paths = {"/v1/graphs/{graph_id}/limits": {"get": {"responses": reply}}}
    (tmp_path / "api.json").write_text(json.dumps({"openapi": "3.1.0", "paths": paths}))
    api, limits = open_api({"openapi": str(tmp_path / "api.json")}), f"/v1/graphs/{LEDGER}/limits"
    usual, given = open_api().http.get(limits).json(), api.http.get(limits)
    assert ("x-mock-made-up" in given.headers, given.content) == (is_completed, api.http.get(limits).content)
    fields = given.json()
    assert isinstance(fields["credits"].pop("rate", None), int) == is_completed
    assert (fields, api.rules_broken()) == (usual, [])


def test_an_id_that_is_taken_gets_a_number(shop):
    api = shop()
    assert api.http.get(f"/v1/graphs/{LEDGER}/folders").json()["children"]
    assert [each.operation for each in api.mock.requests()] == ["getOperationStatus-2"]


def test_faults_reach_a_made_up_route(shop):
    faults = [{"status": 503}, {"do": "nullify"}, {"do": "omit"}, {"do": "extend"}]
    http = shop(faults=[{"route": "getInvoice", "times": 1, **fault} for fault in faults]).http
    assert http.get(INVOICES).status_code == 200
    refused, nulled, omitted, extended, plain = (http.get(f"{INVOICES}/1") for _ in range(5))
    assert refused.status_code == 503
    assert nulled.json() == {**plain.json(), "memo": None} != plain.json()
    assert plain.json().keys() - omitted.json().keys() == {"terms", "memo", "contact_email", "error"}
    assert extended.json().keys() - plain.json().keys() == {"added_later"}


def test_a_fault_on_an_operation_that_the_document_lacks_is_refused(shop):
    with pytest.raises(ScenarioError, match='Did you mean "getInvoice"'):
        shop(faults=[{"route": "getInvoce", "status": 500}])


def test_a_stub_that_the_service_would_never_send_is_reported_with_its_line(tmp_path):
    (tmp_path / "api.yaml").write_bytes(SHOP.read_bytes())
    (tmp_path / "app.yaml").write_text(
        "openapi: api.yaml\nstubs:\n- path: /v1/user\n  replies:\n  - {status: 404, json: {detail: Gone}}\n"
        "  - json:\n      email: a@example.com\n      id: 7\n- {path: '/v1/graphs/{g}/invoices', json: {invoices: []}}"
    )
    with pytest.raises(ScenarioError) as refused:
        MockServer(tmp_path / "app.yaml")
    assert [(each.line, each.key, each.message) for each in refused.value.problems] == [
        (8, "stubs[0].replies[1].json.id", '7 is not of type "string"'),
        (9, "stubs[1].json", '"pagination" is a required property'),
    ]


@pytest.mark.parametrize(
    "schema",
    [
        {"type": "integer", "exclusiveMinimum": 1000, "exclusiveMaximum": 1010, "multipleOf": 7},
        {"type": "number", "exclusiveMinimum": 0, "exclusiveMaximum": 0.001},
        {"type": "integer", "maximum": -5},
        {"type": "integer", "minimum": 1e300},
        {"type": "string", "minLength": 70, "maxLength": 70},
        {"type": "string", "pattern": r"^(ab|cd)+[^a-z]\.\d{2,}(?:x)?$"},
        {"type": "string", "pattern": "^[a-f0-9]+$", "minLength": 40},
        *({"type": "string", "format": each} for each in ("date", "time", "uuid", "uri", "ipv4", "ipv6", "duration")),
        {"type": "string", "enum": ["a"], "examples": ["b"], "default": "c"},
        {"type": "array", "items": {"type": "integer"}, "minItems": 5, "uniqueItems": True},
        {"type": "array", "items": {"enum": [1, 2, 3, 4]}, "minItems": 4, "uniqueItems": True},
        {"type": "array", "prefixItems": [{"const": 1}, {"type": "null"}], "items": False},
        {"type": "object", "additionalProperties": {"type": "boolean"}, "minProperties": 3},
        {
            "allOf": [
                {"required": ["a"]},
                {"properties": {"a": {"type": "integer"}}},
                {"properties": {"a": {"minimum": 99}}},
            ]
        },
        {"oneOf": [{"type": "integer"}, {"type": "number"}, {"type": "string"}]},
        {"anyOf": [True, False]},
        {"type": "object", "properties": {"$ref": {"type": "string"}, "no": False}, "example": {"$ref": "other.json"}},
        ref("Tree"),
        ref("a~1b"),
    ],
    ids=json.dumps,
)
def test_a_value_fits_its_schema(open_api, document, schema):
    tree = {"type": "object", "properties": {name: ref("Tree") for name in "abcdef"}}
    schemas = {"Tree": tree, "a/b": {"const": 1}}
    reply = open_api(document(schema, **schemas)).http.get("/thing")
    assert reply.status_code == 200, reply.text
    whole = {**schema, "components": {"schemas": schemas}}
    Draft202012Validator(whole, format_checker=Draft202012Validator.FORMAT_CHECKER).validate(reply.json())


@pytest.mark.parametrize(
    "schema",
    [ref("Endless"), {"type": "integer", "minimum": 2, "maximum": 1}, {"type": "array", "minItems": 10**15}, False],
    ids=json.dumps,
)
def test_a_schema_that_nothing_fits_gets_advice(open_api, document, schema):
    endless = {"type": "object", "required": ["next"], "properties": {"next": ref("Endless")}}
    reply = open_api(document(schema, Endless=endless)).http.get("/thing")
    assert reply.status_code == 400 and "add a stub" in reply.headers["X-Mock-Error"]


@pytest.mark.parametrize(
    ("schema", "words"),
    [
        (
            {"$ref": "other.json#/Thing"},
            ':11: paths./thing.get.responses.200.content.application/json.schema.$ref: "other',
        ),
        ({"items": {"$ref": "http://127.0.0.1:9/thing.json"}}, "is outside this document. Nothing is fetched"),
        (ref("Missing"), "names nothing in this document"),
        (ref("Loop"), "go round in a circle"),
        ({"type": "text"}, "not a valid schema"),
        ({"properties": {"a": {"pattern": "("}}}, 'schema.properties.a: not a valid schema: "(" is not a "regex"'),
        ({"properties": ["a"]}, '["a"] is not a mapping'),
    ],
)
def test_a_broken_document_gets_a_clear_error(document, schema, words):
    with pytest.raises(ScenarioError) as refused:
        MockServer(document(schema, Loop={"allOf": [ref("Loop")]}))
    assert words in str(refused.value)


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (b'{"swagger": "2.0", "paths": {}}', "not an OpenAPI 3 document"),
        (b'{"openapi": "3.1.0",\n "paths": {', "api.json:2: not valid JSON"),
        (b'{"openapi": "3.1.0", "paths": {"/a": {"parameters": [{"name": "n", "in": "Query"}]}}}', "one of path"),
        (b"<html>Sign in</html>", "not an OpenAPI 3 document"),
        (b"\xff\x00", "Save the file as UTF-8"),
    ],
)
def test_a_file_that_is_no_document(tmp_path, content, words):
    (tmp_path / "api.json").write_bytes(content)
    with pytest.raises(ScenarioError, match=words):
        MockServer({"openapi": str(tmp_path / "api.json")})


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_json_as_windows_saves_it_gives_the_same_replies(open_api, shop, tmp_path, encoding):
    text = json.dumps(yaml.safe_load(SHOP.read_bytes()), indent=2)
    (tmp_path / "api.json").write_text(text, encoding, newline="\r\n")
    assert open_api({"openapi": str(tmp_path / "api.json")}).http.get(INVOICES).text == shop().http.get(INVOICES).text


def test_a_scenario_sent_over_http_names_no_file(api):
    reply = api.http.put("/_mock/sandboxes/other", json={"scenario": {"openapi": str(SHOP)}})
    assert reply.status_code in (400, 422) and "can't name a file" in reply.text
    assert api.http.put("/_mock/sandboxes/other", json={"openapi": str(SHOP)}).status_code in (400, 422)


def test_the_flags_hold_for_every_sandbox(spawn):
    served = spawn("serve", "--openapi", SHOP, "--graphql", "sdk")
    headers = {"X-API-Key": "rfs_mock_admin~slow-run"}
    assert served.http.get(INVOICES, headers=headers).status_code == 200
    assert served.http.post(f"/extensions/{LEDGER}/graphql", json={"query": "{ hello }"}).json()["data"]["hello"]


def test_mock_server_and_create_app_take_them():
    for mock in (MockServer(openapi=SHOP, graphql="sdk").start(), create_app(openapi=SHOP, graphql="sdk").state.mock):
        mock.add_fault(route="getInvoice", status=500)
        mock.add_fault(route="graphql", status=500)
        with pytest.raises(ScenarioError, match="getInvoce"):
            mock.add_fault(route="getInvoce", status=500)
        assert mock.requests("getInvoice") == []
        if isinstance(mock, MockServer):
            mock.stop()


def test_pytest_takes_them_from_its_settings_and_the_marker(run_tests, tmp_path):
    (tmp_path / "api.yaml").write_text(SHOP.read_text())
    source = """
@pytest.mark.mockserver(graphql="sdk")
def test_both(mockserver):
    with httpx.Client(base_url=mockserver.url, headers=mockserver.headers, trust_env=False) as http:
        assert http.get("/v1/user").status_code == 200
        assert http.post("/extensions/library/graphql", json={"query": "{ hello }"}).json()["data"]
"""
    run_tests(source, ini="mockserver_openapi = api.yaml").assert_outcomes(passed=1)


def test_a_404_names_the_options(api):
    assert "--openapi" in (detail := api.http.get(INVOICES).json()["detail"]) and "--graphql" in detail


def test_without_the_options_nothing_of_this_is_loaded():
    code = "import sys, mockserver; mockserver.MockServer(); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert not {"graphql", "faker", "mockserver.schemas.openapi", "mockserver.api.made_up"} & set(loaded)


@pytest.mark.parametrize(
    ("schema", "sent", "status"),
    [
        ({"type": "integer"}, "9" * 30, 200),
        ({"type": "array", "items": {"type": "integer"}}, ["-" + "9" * 30], 200),
        ({"type": "integer", "maximum": 1e300}, "x", 422),
        ({"type": "array", "maxItems": 1.0}, ["a", "b"], 422),
        ({"type": "string", "minLength": 2.0}, "a", 422),
        ({"type": "string", "maxLength": 1, "x-read-as": "theirs"}, "ab", 422),
    ],
    ids=range(6),
)
def test_odd_numbers_and_keywords_crash_neither_a_reply_nor_the_check(open_api, tmp_path, schema, sent, status):
    def content(field):
        return {"content": {"application/json": {"schema": {"type": "object", "properties": {"n": field}}}}}

    post = {"parameters": [{"name": "n", "in": "query", "schema": schema}], "requestBody": content(schema)}
    paths = {"/thing": {"post": {**post, "responses": {"200": content({})}}}}
    (tmp_path / "api.json").write_text(json.dumps({"openapi": "3.1.0", "paths": paths}))
    api = open_api({"openapi": str(tmp_path / "api.json")})
    replies = [api.http.post("/thing", json={"n": sent}), api.http.post("/thing", params={"n": sent}, json={})]
    assert [reply.status_code for reply in replies] == [status] * 2
    assert set(api.rules_broken()) == {"tolerated-request" if status == 200 else "request-schema"}
