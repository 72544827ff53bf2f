"""The control API keeps to its OpenAPI document, and refuses what that doesn't list."""

from xml.etree import ElementTree

import pytest
import schemathesis
from jsonschema_rs import Draft202012Validator
from starlette.applications import Starlette
from starlette.routing import Mount
from starlette.testclient import TestClient

from mockserver import create_app
from mockserver.control.document import control_document, control_operations
from mockserver.control.routes import handlers
from tests.support import AUDIT, RUN, script

OPERATIONS = {each.id: each for each in control_operations()}
FINDINGS = "/_mock/sandboxes/default/findings"


@pytest.fixture
def http():
    return TestClient(create_app(), "http://localhost", headers={"X-API-Key": "rfs_mock_admin"})


def closed(node, schemas):
    """A reply's schema in which no object admits a key that it doesn't list."""
    if isinstance(node, list):
        return [closed(each, schemas) for each in node]
    if not isinstance(node, dict):
        return node
    if "$ref" in node:
        return closed(schemas[node["$ref"].rpartition("/")[2]], schemas)
    node = {key: closed(value, schemas) for key, value in node.items()}
    if "allOf" in node and all("properties" in part for part in node["allOf"]):
        parts = node["allOf"]
        node = {
            "properties": {key: value for part in parts for key, value in part["properties"].items()},
            "required": [key for part in parts for key in part["required"]],
        }
    return {"additionalProperties": False, **node} if "properties" in node else node


def test_each_operation_has_a_handler_and_each_handler_an_operation():
    assert sorted(handlers()) == sorted(each.id for each in control_operations())


def test_the_served_document_is_valid_openapi_in_one_piece():
    http = TestClient(Starlette(routes=[Mount("/fake", create_app())]), "http://localhost")
    reply = http.get("/fake/_mock/openapi.json")
    schemathesis.openapi.from_dict(reply.json()).validate()
    assert reply.json()["servers"] == [{"url": "/fake/_mock"}]
    assert reply.text.count('"$ref":"') == reply.text.count('"$ref":"#/components/')


def test_bodies_and_replies_keep_to_the_document(http):
    document, called = control_document(), set()
    components = document["components"]

    def call(operation_id, body=None, status=200, **values):
        operation = OPERATIONS[operation_id]
        described = document["paths"][operation.path][operation.method.lower()]
        if body is not None:
            schema = described["requestBody"]["content"]["application/json"]["schema"]
            assert Draft202012Validator({**schema, "components": components}).is_valid(body) == (status == 200)
        reply = http.request(operation.method, "/_mock" + operation.path.format(**{"name": "s", **values}), json=body)
        assert reply.status_code == status, reply.text
        response = described["responses"].get(str(status), described["responses"]["default"])
        response = components["responses"].get(response.get("$ref", "").rpartition("/")[2], response)
        schema = closed(response["content"]["application/json"]["schema"], components["schemas"])
        Draft202012Validator(schema, validate_formats=True).validate(reply.json())
        called.add(operation_id)
        return reply.json()

    call("putSandbox", {"scenario": {"use": ["demo"], "seed": 3}, "speed": "instant", "dialect": "service"})
    call("addRun", script({"write": "remember"}, {"hold": "here"}, when={"message": "Held"})["runs"][0])
    call("addWrite", {"operation": "close-period"})
    call("addQuery", {"rows": [{"n": 1}]})
    call("addAuditEntry", {"operation_name": "close-period", "repeat": 2})
    call("setBalance", {"credits": 5000})
    fault = call("addFault", {"route": "audit", "status": 503, "delay": "1ms", "times": 1})["faults"][0]["id"]
    http.headers["X-API-Key"] = "rfs_mock_admin~s"
    http.post(RUN, params={"mode": "sync"}, json={"message": "Unscripted", "max_credits": 1})
    run = http.post(RUN, params={"mode": "sync"}, json={"message": "Held"}).json()["operation_id"]
    assert call("getRun", id=run)["hold"] == "here"
    call("releaseRuns", {"hold": "here"})
    http.get(f"/v1/operations/{run}/stream")
    assert [http.get(path).status_code for path in (AUDIT, f"{AUDIT}?limit=0", "/v1/orgs")] == [503, 422, 404]
    assert call("getRun", id=run)["result"]
    assert call("getFindings")["findings"]
    assert any(each["nearest_miss"] for each in call("listRequests")["requests"])
    call("advanceClock", {"advance": "5s"})
    call("removeFault", id=fault)
    call("revokeCredential", {"credential": "rfs_mock_viewer"})
    call("getScenario", name="slow-run")
    for plain in ("getHealth", "getOpenApi", "getScenarioSchema", "getFaultChoices", "listScenarios", "listSandboxes"):
        call(plain)
    for plain in ("getSandbox", "listRuns", "getHar", "resetSandbox", "deleteSandbox"):
        call(plain)
    call("getSandbox", status=404)
    assert call("putSandbox", {"scenario": {"seeed": 1}}, status=422)["problems"]
    hunt = {"id": call("startHunt", {"dialects": ["service"], "max_time": "1m", "terms": {"client": "app"}})["id"]}
    case = call("takeCase", **hunt)["case"]["id"]
    call("skipWait", {"seconds": 5}, case=case, **hunt)
    call("endCase", {"exit_code": 1, "crash": {"error": "Oops"}}, case=case, **hunt)
    call("updateAccepted", {"name": "accepted.yaml", "text": ""}, **hunt)
    for plain in ("getHuntReport", "deleteHunt"):
        call(plain, **hunt)
    assert called == set(OPERATIONS) - {"getPageScript"}  # which is no JSON


@pytest.mark.parametrize("operation", OPERATIONS.values(), ids=OPERATIONS)
def test_an_unknown_parameter_is_refused_before_anything_is_done(http, operation):
    path = operation.path.replace("{name}", "new")
    reply = http.request(operation.method, f"/_mock{path}?colour=red")
    assert (reply.status_code, 'no parameter "colour"' in reply.json()["detail"]) == (400, True)
    assert [each["name"] for each in http.get("/_mock/sandboxes").json()["sandboxes"]] == ["default"]


@pytest.mark.parametrize(
    ("query", "status", "words"),
    [
        ("strcit=true", 400, 'Did you mean "strict"?'),
        ("strict=yes", 422, "Write true or false."),
        ("strict", 422, "Write true or false."),
        ("format=xml", 422, "json, text, junit"),
        ("enable=unfinished-wlak", 422, 'Did you mean "unfinished-walk"?'),
        ("ignore=%0Aq", 422, 'no rule "q"'),
    ],
)
def test_a_bad_parameter_is_explained(http, query, status, words):
    reply = http.get(f"{FINDINGS}?{query}")
    assert (reply.status_code, words in reply.json()["detail"]) == (status, True)


def test_findings_take_the_options_of_a_check(http):
    def outcome(query):
        report = http.get(f"{FINDINGS}?{query}").json()
        return report["passed"], [finding["rule"] for finding in report["findings"]]

    http.get(f"{AUDIT}?page=2")
    assert outcome("") == outcome("strict=false&enable=") == (True, ["unknown-field"])
    assert outcome("strict=true") == (False, ["unknown-field"])
    assert outcome("strict=true&ignore=unknown-field") == (True, [])
    both = (True, ["unknown-field", "unfinished-walk"])
    assert outcome("enable=early-retry,unfinished-walk") == outcome("enable=unfinished-walk&enable=early-retry") == both
    text = http.get(f"{FINDINGS}?strict=true&enable=unfinished-walk&format=text")
    assert text.headers["content-type"] == "text/plain; charset=utf-8"
    assert text.text.splitlines()[-1] == "Failed: 1 request checked. 0 errors, 2 warnings."
    assert ElementTree.fromstring(http.get(f"{FINDINGS}?strict=true&format=junit").content).get("failures") == "1"
