"""What holds for every route, and for any route or schema that is added later."""

import json

import pytest
from msgspec.structs import replace

from mockserver import create_app
from mockserver.api.auth import ACCOUNT, PUBLIC
from mockserver.api.route import disagreements, route, routes
from mockserver.contract import operations as contract
from mockserver.contract.shapes import described_objects
from mockserver.contract.validation import Query, validate_request
from mockserver.traffic.har.check import check_har
from tests.support import LEDGER, bearer, script

BODIES = {
    "autoSelectOperator": {"message": "Hello"},
    "executeSpecificOperator": {"message": "Hello"},
    "resumeOperation": {},
    "createAgent": {"agent_type": "vendor", "name": "Acme"},
    "autoMapElements": {"mapping_id": "map_1"},
    "remember": {"text": "A note"},
    "executeCypher": {"query": "RETURN 1"},
    "addGraphMember": {"user_id": "user_outsider"},
    "updateGraphMemberRole": {"role": "member"},
    "setSelectedGraph": {"graph_id": LEDGER},
}
WORLD = {"writes": [{"operation": "close"}, {"operation": "close", "family": "graph"}], **script({"ask": "Sure?"})}
WORLD["runs"].insert(0, {"when": {"message": "finish"}})
OPERATIONS = list(contract.operations().values())


def call(api, operation, headers=None, **changes):
    """A good request for any operation, in a sandbox of WORLD."""
    names = {"graph_id": LEDGER, "operator_type": "analyst", "user_id": "user_viewer"}
    names |= {"extension": "roboledger", "operation_name": "close"}
    if "operation_id" in operation.path_parameters:
        names["operation_id"] = api.sync("finish" if operation.id == "getOperatorRun" else "ask").json()["operation_id"]
    body = BODIES.get(operation.id)
    if operation.id == "loginUser":
        body = {"email": api.mock.email, "password": api.mock.password}
    request = {"json": body, "headers": headers or bearer(api.mock.token), **changes}
    return api.http.request(operation.method, operation.template.format(**names), **request)


def exported_rules(api):
    report = check_har("export.har", json.dumps(api.mock.har()).encode(), None, (), lambda: None)
    return [finding.rule for finding in report.findings]


@pytest.mark.parametrize("operation", OPERATIONS, ids=lambda operation: operation.id)
def test_every_route_takes_faults_and_is_checked(open_api, operation):
    api = open_api(WORLD, dialect="service")
    api.mock.add_fault(route=operation.id, times=1, status=429)
    assert call(api, operation).status_code == 429
    assert call(api, operation).is_success
    assert [finding for finding in api.mock.findings() if finding.severity == "error"] == []
    api.mock.reset()
    if operation.body:
        assert call(api, operation, json=[]).status_code == 422
        assert "request-schema" in api.rules_broken()
    assert exported_rules(api) == api.rules_broken()


def test_no_route_of_a_graph_lets_an_outsider_in(open_api):
    api = open_api(WORLD)
    outsider = api.sign_in("outsider")
    guarded = [operation for operation in OPERATIONS if "graph_id" in operation.path_parameters]
    assert {call(api, operation, outsider).status_code for operation in guarded} == {403}


def test_a_route_must_say_its_auth():
    with pytest.raises(TypeError, match="auth"):
        route("listOperators", bucket=None)


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (lambda each: [replace(each, auth=ACCOUNT)], "guards the graph"),
        (lambda each: [replace(each, auth=PUBLIC)], "auth=PUBLIC"),
        (lambda each: [], "has 0"),
        (lambda each: [each, each], "has 2"),
        (lambda each: [each, replace(each, operation_id="listThings")], "not an operation"),
    ],
)
def test_a_declaration_that_disagrees_with_the_contract_is_found(change, words):
    others = dict(routes())
    changed = change(others.pop("listOperators"))
    [problem] = disagreements([*others.values(), *changed], contract.operations())
    assert words in problem


def test_such_a_declaration_stops_the_app_from_starting(monkeypatch):
    monkeypatch.setattr("mockserver.api.route.DECLARED", list(routes().values())[1:])
    monkeypatch.setattr("mockserver.app.routes", routes.__wrapped__)
    with pytest.raises(RuntimeError, match="needs one @route"):
        create_app()


def test_each_public_route_has_its_own_handler(open_api):
    api = open_api(WORLD)
    public = [call(api, operation, api.key("revoked")) for operation in OPERATIONS if operation.is_public]
    assert sorted(reply.json().get("message") or reply.json()["status"] for reply in public) == [
        "Login successful",
        "Logout successful",
        "healthy",
    ]


def test_a_literal_path_wins_over_a_template_that_is_listed_first():
    listed = {f"/operator/{name}": {"get": {"operationId": name}} for name in ("{type}", "threads")}
    router = contract.Router(contract.operations_of(listed))
    assert [router.match(f"/operator/{name}")[0]["GET"].id for name in ("threads", "analyst")] == ["threads", "{type}"]


def trial(field=None, parameter=None):
    spec = {"operationId": "trial", "responses": {}}
    if parameter:
        spec["parameters"] = [{"name": "p", "in": "query", "schema": parameter}]
    else:
        schema = {"type": "object", "properties": {"f": field}}
        spec["requestBody"] = {"content": {"application/json": {"schema": schema}}}
    return contract._operation("/trial", {"post": spec}, "post")


@pytest.mark.parametrize(
    ("field", "good", "bad", "message"),
    [
        ({"type": "array", "minItems": 1}, [1], [], "at least 1 item"),
        ({"anyOf": [{"type": "string"}, {"type": "null"}]}, None, 7, "valid string"),
        ({"type": "array", "items": {"$ref": "#/components/schemas/GraphRole"}}, ["admin"], ["boss"], "'admin'"),
        ({"type": "array", "items": {"type": "object", "required": ["a"]}}, [{"a": 1}], [{}], "Field required"),
        ({"type": "integer", "multipleOf": 5}, 10, 7, "multiple of 5"),
    ],
)
def test_the_validator_takes_any_schema(field, good, bad, message):
    def violations(value):
        return validate_request(
            trial(field), {}, Query([]), "application/json", json.dumps({"f": value}).encode()
        ).violations

    [violation] = violations(bad)
    assert (violations(good), message in violation.message) == ([], True)


@pytest.mark.parametrize(
    ("schema", "sent", "value"),
    [
        ({"type": "boolean"}, ["true"], True),
        ({"type": "number"}, ["1.5"], 1.5),
        ({"type": "array", "items": {"type": "integer"}}, ["1", "2"], [1, 2]),
    ],
)
def test_query_parameters_are_typed(schema, sent, value):
    def checked(texts):
        return validate_request(trial(parameter=schema), {}, Query([("p", text) for text in texts]), None, None)

    assert (checked(sent).query, checked(sent).violations) == ({"p": value}, [])
    assert len(checked(["junk"]).violations) == 1


def test_the_checks_can_walk_a_list_of_objects_that_has_no_maximum():
    schema = {"type": "array", "items": {"type": "object", "properties": {"a": {"type": "string"}}}}
    assert [place for place, _, _ in described_objects(schema, [{"a": "x"}, {"b": 1}])] == [(0,), (1,)]


@pytest.mark.parametrize(
    ("method", "template"),
    [
        ("POST", "/v1/auth/login"),
        ("GET", "/v1/graphs/{graph}/limits"),
        ("POST", "/extensions/roboledger/{graph}/operations/{name}"),
    ],
)
def test_a_stub_of_an_emulated_route_overrides_it_with_a_notice(open_api, caplog, method, template):
    api = open_api({"stubs": [{"method": method, "path": template, "json": {"mine": True}}]})
    assert api.http.request(method, template.format(graph=LEDGER, name="create-agent")).json() == {"mine": True}
    assert ("overrides the emulated" in caplog.text, api.mock.findings()) == (True, [])
