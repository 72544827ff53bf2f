"""The service's schemas that a scenario or a flag names. This reads them, and holds the scenario to them.

The package `schemas` is imported only when there is one to read.
"""

from codecs import BOM_UTF16_BE, BOM_UTF16_LE
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any

from msgspec.structs import replace

from mockserver import limits
from mockserver.contract.json_text import BadJSON, parse_json
from mockserver.contract.operations import GRAPHQL_TEMPLATE, match_template
from mockserver.faults.choices import schema_choices
from mockserver.scenario.layer import Layer
from mockserver.scenario.model import Schemas
from mockserver.scenario.problems import KeyPath, Problem, ScenarioError, key_name
from mockserver.scenario.source import Source, Stamp, mappings, stamp_of, unreadable
from mockserver.scenario.yaml_reader import read_yaml
from mockserver.schemas.errors import BadSchema, Mismatch
from mockserver.text import did_you_mean, show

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


def load_schemas(layers: Sequence[Layer], flags: Mapping[str, str]) -> Schemas:
    """Raises ScenarioError for a bad file, and for each stub, value or fault that doesn't fit the files."""
    names = {key: name for layer in layers for key, name in named_schemas(layer.source).items()} | dict(flags)
    schemas = Schemas(
        _openapi(*_located(names["openapi"])) if "openapi" in names else None,
        _graphql(*_located(_sdk_file() if names["graphql"] == SDK else names["graphql"]))
        if "graphql" in names
        else None,
    )
    if problems := [problem for layer in layers for problem in _problems(layer, schemas)]:
        raise ScenarioError(problems)
    by_type: dict[str, dict[str, Any]] = {}
    for key, value in (pair for layer in layers for pair in layer.source.data.get("values", {}).items()):
        name, _, field = key.partition(".")
        by_type.setdefault(name, {}).update({field: value} if field else value)
    with_ids = _with_ids([value for fields in by_type.values() for value in fields.values()])
    return replace(schemas, values_by_type=by_type, values_by_id={str(each["id"]): each for each in with_ids})


def _with_ids(values: Iterable[Any]) -> Iterator[dict[str, Any]]:
    for value in values:
        if isinstance(value, dict) and "id" in value:
            yield value
        if isinstance(value, (dict, list)):
            yield from _with_ids(value.values() if isinstance(value, dict) else value)


def _sdk_file() -> str:
    sdk = find_spec("robosystems_client")
    if sdk is None or sdk.origin is None:
        remedy = "Run `pip install robosystems-client` beside the mock, or give the path of a schema."
        raise _refused("graphql", "sdk names the Python SDK's schema, and the SDK is not installed", remedy)
    return str(Path(sdk.origin).parent / "graphql" / "schema.graphql")


def _refused(file: str, message: str, remedy: str, line: int | None = None, key: str = "") -> ScenarioError:
    return ScenarioError([Problem(file, line, key, message, remedy)])


def _located(name: str) -> tuple[str, Stamp]:
    if "http:/" in name or "https:/" in name:
        raise _refused(name, "is a URL, and nothing is fetched", "Save the document to a file, and give its path.")
    return name, stamp_of(Path(name))


def _text(name: str) -> str:
    try:
        with Path(name).open("rb") as file:
            content = file.read(limits.SCENARIO_BYTES + 1)
        if len(content) <= limits.SCENARIO_BYTES:
            return content.decode("utf-16" if content.startswith((BOM_UTF16_LE, BOM_UTF16_BE)) else "utf-8-sig")
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise _refused(name, f"not readable as text: {error.reason}", "Save the file as UTF-8.", line) from None
    except (OSError, ValueError) as error:
        raise unreadable(name, error) from None
    raise _refused(
        name, f"larger than {limits.SCENARIO_BYTES // limits.MIB} MiB", "Leave out what the app doesn't use."
    )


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
            raise _refused(name, f"not valid JSON: {error}", "Save the document again.", line) from None
        document = _as_yaml(name, content).data
    try:
        return OpenApi(document)
    except BadSchema as error:
        found = _as_yaml(name, content).line_of(error.place) if error.place else None
        raise _refused(name, error.message, error.remedy, found, key_name(error.place)) from None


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
        raise _refused(name, error.message, error.remedy, error.line) from None


def _problems(layer: Layer, schemas: Schemas) -> list[Problem]:
    if (schemas.openapi, schemas.graphql) in layer.fits:
        return []
    source = replace(layer.source, problems=[])  # a copy, as the layer may be used with other schemas too
    for index, fault in mappings(source.data, "faults"):
        _check_route(source, ("faults", index), fault, schemas)
    if schemas.graphql:
        for key, value in source.data.get("values", {}).items():
            for each in schemas.graphql.value_mismatches(key, value):
                source.report(("values", key, *each.place), each.message, each.remedy)
    elif source.data.get("values"):
        source.report(("values",), "these are values for a GraphQL schema", "Name one, as with graphql: sdk.")
    for index, stub in mappings(source.data, "stubs") if schemas.openapi or schemas.graphql else ():
        _check_stub(source, ("stubs", index), stub, schemas)
    if not source.problems:
        layer.fits.add((schemas.openapi, schemas.graphql))
    return source.problems


def check_added_fault(fault: dict[str, Any], schemas: Schemas) -> None:
    source = Source("request", {"fault": fault})
    _check_route(source, ("fault",), fault, schemas)
    if source.problems:
        raise ScenarioError(source.problems)


def _check_route(source: Source, place: KeyPath, fault: Mapping[str, Any], schemas: Schemas) -> None:
    """Report a fault's `route` if it is no group, and no operation of the contract or of these schemas."""
    own, name = schema_choices()["faultRoute"], fault.get("route", "any")
    if name not in (known := [*own, *schemas.operation_ids]):
        remedy = f"Write one of: {', '.join(own)}; or with openapi or graphql, an operation of those."
        guess = did_you_mean(name, known, "")
        source.report((*place, "route"), f"{show(name)} is not allowed", f"{guess} {remedy}".lstrip())


def _check_stub(source: Source, place: KeyPath, stub: dict[str, Any], schemas: Schemas) -> None:
    replies = [((*place, "replies", index), reply) for index, reply in mappings(stub, "replies")]
    for at, reply in replies or [(place, stub)]:
        status = int(reply.get("status", stub.get("status", 200)))
        # The service wraps its errors in an envelope that its document doesn't describe.
        if "json" in reply and status < 300:
            for each in _mismatches(stub.get("method", "GET"), stub["path"], status, reply["json"], schemas):
                if each.is_unknown_key:
                    source.notify((*at, "json", *each.place), each.message, f"{each.remedy} An alias is fine.")
                else:
                    source.report((*at, "json", *each.place), each.message, each.remedy)


def _mismatches(method: str, path: str, status: int, reply: Any, schemas: Schemas) -> Iterable[Mismatch]:
    if match_template(GRAPHQL_TEMPLATE, path) is not None:
        return schemas.graphql.reply_mismatches(reply) if schemas.graphql else ()
    return schemas.openapi.reply_mismatches(method, path, status, reply) if schemas.openapi else ()
