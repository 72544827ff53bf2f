"""The OpenAPI document, and the live server held against it by schemathesis."""

import re
import subprocess
import sys
from pathlib import Path

import httpx
import pytest
import robosystems_client
import schemathesis

from mockserver import MockServer
from mockserver.contract.document import document
from mockserver.contract.near_misses import near_miss
from mockserver.contract.operations import emulated_at, operations
from tests.support import Api, environment

STREAM = "/v1/operations/{operation_id}/stream"


@pytest.mark.parametrize("dialect", ["reference", "service", None])
def test_the_document_is_valid_openapi(dialect):
    assert schemathesis.openapi.from_dict(document(dialect)).validate() is None


def test_each_sandbox_serves_its_dialects_document(open_api, dialect):
    api = open_api(dialect=dialect)
    assert api.http.get("/openapi.json").json() == {**document(dialect), "servers": [{"url": api.url}]}


def test_the_sdks_routes_are_emulated_or_left_alone():
    pattern = re.compile(r'"method": "(\w+)",\s+"url": "([^"]+)"')
    sources = (file.read_text() for file in Path(robosystems_client.__file__).parent.glob("api/*/*.py"))
    routes = [(found[1].upper(), found[2]) for source in sources if (found := pattern.search(source))]
    ours = {operation.label: operation.id for operation in operations().values() if not operation.is_open_ended}
    newer_than_the_sdk = {ours[label] for label in ours.keys() - {" ".join(route) for route in routes}}
    assert newer_than_the_sdk == {"listOperatorRuns", "getOperatorRun", "listOperatorThreads"}
    others = [(method, path) for method, path in routes if method not in emulated_at(path)]
    assert len(others) > 150
    assert [route for route in others if near_miss(*route)] == []


def nodes(value):
    if isinstance(value, (dict, list)):
        children = value.values() if isinstance(value, dict) else value
        yield from [value] if isinstance(value, dict) else []
        yield from (node for child in children for node in nodes(child))


def test_the_document_avoids_what_client_generators_misread(dialect):
    """They require a field with a default, give a bare object no keys, fail on a constant flag and parse any object."""
    schemas = list(nodes(document(dialect)))
    assert [field for each in schemas for field in each.get("properties", {}).values() if "default" in field] == []
    objects = [each for each in schemas if each.get("type") in ("object", ["object", "null"])]
    assert [each for each in objects if not each.keys() & {"properties", "additionalProperties"}] == []
    assert [each for each in schemas if isinstance(each.get("const"), bool)] == []
    stream = document(dialect)["paths"][STREAM]["get"]["responses"]["200"]["content"]["text/event-stream"]
    assert {"type": "string"} in stream["schema"]["anyOf"]


def test_schemathesis_reads_the_streams_events(api):
    operation = schemathesis.openapi.from_dict(document("reference"))[STREAM]["GET"]
    whole = api.http.get(f"/v1/operations/{api.start()}/stream")
    broken = httpx.Response(
        200, headers={"Content-Type": "text/event-stream"}, text=whole.text.replace("sequence_number", "number")
    )
    broken.request, broken.elapsed = whole.request, whole.elapsed
    assert (operation.is_valid_response(whole), operation.is_valid_response(broken)) == (True, False)


def run_schemathesis(mock, folder, *arguments):
    """Returns each pair of an operation and a status that it met."""
    config = Path(__file__).with_name("schemathesis.toml")
    command = [sys.executable, "-m", "schemathesis.cli", "--config-file", config, "run", f"{mock.url}/openapi.json"]
    done = subprocess.run(
        [
            *command,
            "--checks",
            "all",
            "--exclude-checks=allow_header_conformance",  # the service's Allow names one method of a path
            "--seed",
            "1",
            "--max-examples",
            "10",
            "-H",
            f"X-API-Key: {mock.api_key}",
            *arguments,
        ],
        cwd=folder,
        env=environment(NO_COLOR="1"),
        capture_output=True,
        text=True,
        timeout=900,
    )
    assert done.returncode == 0, done.stdout[-8000:] + done.stderr
    return {(each.operation, each.status) for each in mock.requests() if "schemathesis" in each.headers["user-agent"]}


# With these, schemathesis would end its own session or take its own role away, and from then on meet only refusals.
LOCKS_OUT = ("logoutUser", "refreshAuthSession", "removeGraphMember")
WORLD = {"fallback": None, "writes": [{"operation": "close-period"}, {"operation": "close-period", "family": "graph"}]}


def test_schemathesis_finds_nothing_as_an_admin(tmp_path):
    with MockServer(WORLD) as mock:
        # The contract's examples name these two runs.
        mock.add_run(when={"message": "waits"}, operation_id="op_01KF0K9A000000000000000001", steps=[{"ask": "?"}] * 99)
        mock.add_run(when={"message": "ends"}, operation_id="op_01KF0K9A000000000000000002")
        with Api(mock) as api:
            assert [api.sync(message).status_code for message in ("waits", "ends")] == [202, 200]
        excluded = [f"--exclude-operation-id={name}" for name in LOCKS_OUT]
        reached = run_schemathesis(mock, tmp_path, "-H", f"Authorization: Bearer {mock.token}", *excluded)
    unserved = operations().keys() - {name for name, status in reached if status < 300}
    assert unserved == set(LOCKS_OUT)


def test_schemathesis_finds_nothing_on_the_routes_that_lock_it_out(tmp_path):
    with MockServer(WORLD) as mock:
        included = [f"--include-operation-id={name}" for name in LOCKS_OUT]
        reached = run_schemathesis(mock, tmp_path, *included)
    assert {name for name, status in reached if status < 300} == set(LOCKS_OUT)
