"""The mock's OpenAPI document, as one dialect or both see it, and the references of any document."""

from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, cast
from urllib.parse import unquote

import jsonschema_rs
import orjson
import yaml

# Users' own documents, by the URI with which each of their references starts.
_OTHERS: dict[str, dict[str, Any]] = {}


@cache
def _source() -> Any:
    # A wheel has it as JSON too (see hatch_build.py), which saves a tenth of the start.
    with suppress(FileNotFoundError):
        return orjson.loads(Path(__file__).with_name("openapi.json").read_bytes())
    return yaml.load(Path(__file__).with_name("openapi.yaml").read_bytes(), yaml.CSafeLoader)


@cache
def document(dialect: str | None = None) -> dict[str, Any]:
    """The contract of a dialect; with none, a contract that admits the replies of either."""
    pruned: dict[str, Any] = _prune(_source(), dialect)
    return pruned


def _prune(node: Any, dialect: str | None) -> Any:
    if isinstance(node, list):
        return [_prune(item, dialect) for item in node if _belongs(item, dialect)]
    if not isinstance(node, dict):
        return node
    pruned = node.copy()
    pruned.pop("x-dialect", None)
    for key, value in pruned.items():
        if isinstance(value, (dict, list)):
            pruned[key] = _prune(value, dialect)
    if len(pruned.get("anyOf", ())) == 1:
        pruned.update(pruned.pop("anyOf")[0])
    for field in pruned.get("properties", {}).values():
        if "default" in field:
            # openapi-typescript makes a field that has a default required, even in a request.
            default = orjson.dumps(field.pop("default")).decode()
            field["description"] = f"{field.get('description', '')} Default: {default}.".lstrip()
    return pruned


def _belongs(node: Any, dialect: str | None) -> bool:
    return dialect is None or not isinstance(node, dict) or node.get("x-dialect", dialect) == dialect


def resolve(node: dict[str, Any]) -> dict[str, Any]:
    """The node, or what it refers to if it is a `$ref`. For parameters, bodies and responses."""
    return resolve(follow(node["$ref"])) if "$ref" in node else node


def follow(reference: str) -> dict[str, Any]:
    """The node that a `$ref` names, with the branches of both dialects."""
    uri = reference.partition("#")[0]
    return _at(_OTHERS[uri] if uri else _source(), reference)


def _at(target: Any, reference: str) -> dict[str, Any]:
    for key in keys_of(reference):
        target = target[int(key) if isinstance(target, list) else key]
    return cast(dict[str, Any], target)


def components() -> dict[str, Any]:
    return follow("#/components")


def keys_of(reference: str) -> list[str]:
    """The way from the top of a document to the node that a `$ref` names."""
    pointer = unquote(reference.partition("#")[2])
    return [key.replace("~1", "/").replace("~0", "~") for key in pointer.split("/")[1:]]


def register(uri: str, other: dict[str, Any]) -> None:
    """Make another document known, so that references which start with `uri` lead into it."""
    _OTHERS[uri] = other


def validator_of(schema: dict[str, Any]) -> jsonschema_rs.Draft202012Validator:
    """A validator that follows the schema's references, in whichever document. It fetches nothing."""
    text = repr(schema)
    if uri := next((uri for uri in list(_OTHERS) if uri in text), None):
        return jsonschema_rs.Draft202012Validator(schema, registry=_registry(uri), validate_formats=True, offline=True)
    referred = {"components": components()} if "$ref" in text else {}
    return jsonschema_rs.Draft202012Validator({**schema, **referred}, validate_formats=True, offline=True)


@cache
def _registry(uri: str) -> jsonschema_rs.Registry:
    return jsonschema_rs.Registry([(uri, _OTHERS[uri])], draft=jsonschema_rs.Draft202012)


def response_in(dialect: str | None, template: str, method: str, status: int) -> dict[str, Any] | None:
    """What a dialect's contract says of an operation's replies with this status, if anything."""
    found = document(dialect)["paths"][template][method.lower()]["responses"].get(str(status))
    return found and resolve_in(dialect, found)


def resolve_in(dialect: str | None, node: dict[str, Any]) -> dict[str, Any]:
    """As `resolve`, in a dialect's contract."""
    return resolve_in(dialect, _at(document(dialect), node["$ref"])) if "$ref" in node else node


@cache
def event_schemas(dialect: str | None = None) -> dict[str, dict[str, Any]]:
    """The schema of each stream event's data, by the event's name."""
    return {
        name: branch["then"]["properties"]["data"]["contentSchema"]
        for branch in document(dialect)["components"]["schemas"]["StreamEvent"]["allOf"]
        for wanted in [branch["if"]["properties"]["event"]]
        for name in wanted.get("enum", [wanted.get("const")])
    }


def event_schema(name: str) -> dict[str, Any]:
    return event_schemas()[name]


def paths() -> dict[str, dict[str, Any]]:
    items: dict[str, dict[str, Any]] = _source()["paths"]
    return items
