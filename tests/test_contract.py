"""The OpenAPI document, and the live server held against it by schemathesis."""

import re
import subprocess
import sys
from pathlib import Path

import pytest
import robosystems_client
import schemathesis

from mockserver import MockServer
from mockserver.contract.document import document
from mockserver.contract.near_misses import near_miss
from mockserver.contract.operations import emulated_at, operations
from tests.support import environment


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


@pytest.mark.parametrize("gives_token", [False, True])
def test_schemathesis_finds_nothing(tmp_path, gives_token):
    """Given no bearer token it makes some up, which tries auth; given one, it gets further."""
    with MockServer({"fallback": None}) as mock:
        config = Path(__file__).with_name("schemathesis.toml")
        command = [sys.executable, "-m", "schemathesis.cli", "--config-file", config, "run", f"{mock.url}/openapi.json"]
        if gives_token:
            command += ["-H", f"Authorization: Bearer {mock.token}"]
        done = subprocess.run(
            [*command, "--checks", "all", "--seed", "1", "--max-examples", "25", "-H", f"X-API-Key: {mock.api_key}"],
            cwd=tmp_path,
            env=environment(NO_COLOR="1"),
            capture_output=True,
            text=True,
            timeout=900,
        )
        reached = {(request.operation, request.status) for request in mock.requests()}
    assert done.returncode == 0, done.stdout[-8000:] + done.stderr
    if gives_token:
        # Only by following the links can it have had these.
        assert {("getOperationStatus", 200), ("streamOperationEvents", 200), ("cancelOperation", 200)} <= reached
    assert {("autoSelectOperator", 200), ("listGraphMutations", 200)} <= reached
