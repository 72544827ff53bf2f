"""Reads the files of the service's schemas. Their readers are imported only when there is one to read."""

from collections.abc import Mapping
from functools import lru_cache
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

from mockserver import limits
from mockserver.contract.json_text import BadJSON, parse_json
from mockserver.scenario.model import Schemas
from mockserver.scenario.problems import ScenarioError, key_name, refused
from mockserver.scenario.source import Source, Stamp, stamp_of, unreadable
from mockserver.scenario.yaml_reader import read_yaml
from mockserver.schemas.errors import BadSchema
from mockserver.text import decoded

if TYPE_CHECKING:
    from mockserver.schemas.graphql_schema import GraphQL
    from mockserver.schemas.openapi import OpenApi

SDK = "sdk"


def named_schemas(source: Source) -> dict[str, str]:
    """A document's `openapi` and `graphql`, with their paths taken from its own folder."""
    data, folder = source.data if isinstance(source.data, dict) else {}, source.path.parent if source.path else Path()
    return {
        key: name if (key, name) == ("graphql", SDK) else str(folder / name)
        for key in ("openapi", "graphql")
        if isinstance(name := data.get(key), str)
    }


def read_schemas(names: Mapping[str, str]) -> Schemas:
    """`names` may have an `openapi` and a `graphql`. Raises ScenarioError."""
    openapi, graphql = names.get("openapi"), names.get("graphql")
    return Schemas(
        _openapi(*_located(openapi)) if openapi else None,
        _graphql(*_located(_sdk_file() if graphql == SDK else graphql)) if graphql else None,
    )


def _sdk_file() -> str:
    sdk = find_spec("robosystems_client")
    if sdk is None or sdk.origin is None:
        remedy = "Run `pip install robosystems-client` beside the mock, or give the path of a schema."
        raise refused("graphql", "sdk names the Python SDK's schema, and the SDK is not installed", remedy)
    return str(Path(sdk.origin).parent / "graphql" / "schema.graphql")


def _located(name: str) -> tuple[str, Stamp]:
    if "http:/" in name or "https:/" in name:
        raise refused(name, "is a URL, and nothing is fetched", "Save the document to a file, and give its path.")
    return name, stamp_of(Path(name))


def _text(name: str) -> str:
    try:
        with Path(name).open("rb") as file:
            content = file.read(limits.SCENARIO_BYTES + 1)
        if len(content) <= limits.SCENARIO_BYTES:
            return decoded(content)
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise refused(name, f"not readable as text: {error.reason}", "Save the file as UTF-8.", line) from None
    except (OSError, ValueError) as error:
        raise unreadable(name, error) from None
    raise refused(name, f"larger than {limits.SCENARIO_BYTES // limits.MIB} MiB", "Leave out what the app doesn't use.")


# Read once for all the sandboxes and mocks of a process, until the file changes.
@lru_cache(maxsize=8)
def _openapi(name: str, stamp: Stamp) -> "OpenApi":
    from mockserver.schemas.openapi import OpenApi

    content = _text(name).encode()
    try:
        document = parse_json(content)  # many times quicker than as YAML, but it knows no lines
    except BadJSON as error:
        if content.lstrip().startswith(b"{") and name.endswith(".json"):
            line = content.decode().count("\n", 0, error.position) + 1
            raise refused(name, f"not valid JSON: {error}", "Save the document again.", line) from None
        document = _as_yaml(name, content).data
    try:
        return OpenApi(document)
    except BadSchema as error:
        found = _as_yaml(name, content).line_of(error.place) if error.place else None
        raise refused(name, error.message, error.remedy, found, key_name(error.place)) from None


def _as_yaml(name: str, content: bytes) -> Source:
    source = Source(name)
    read_yaml(source, content)
    if source.problems:
        raise ScenarioError(source.problems)
    return source


@lru_cache(maxsize=8)
def _graphql(name: str, stamp: Stamp) -> "GraphQL":
    from mockserver.schemas.graphql_schema import GraphQL

    try:
        return GraphQL(_text(name))
    except BadSchema as error:
        raise refused(name, error.message, error.remedy, error.line) from None
