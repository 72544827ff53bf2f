"""The control API's OpenAPI document, which says what routes there are and what parameters each takes."""

from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import orjson
import yaml

from mockserver.scenario.schema import scenario_schema


class ControlOperation(NamedTuple):
    """One method and path of the control API."""

    id: str
    method: str
    path: str
    parameters: dict[str, Any]  # the schema of each query parameter


@cache
def _source() -> Any:
    return yaml.load(Path(__file__).with_name("openapi.yaml").read_bytes(), yaml.CSafeLoader)


def control_operations() -> Iterator[ControlOperation]:
    shared = {f"#/components/parameters/{name}": each for name, each in _source()["components"]["parameters"].items()}
    for path, item in _source()["paths"].items():
        for method, operation in item.items():
            if method != "parameters":
                parameters = (shared.get(each.get("$ref", ""), each) for each in operation.get("parameters", ()))
                query = {each["name"]: each["schema"] for each in parameters if each["in"] == "query"}
                yield ControlOperation(operation["operationId"], method.upper(), path, query)


@cache
def body_schema(name: str) -> Any:
    """One of the document's schemas, referring to nothing but the scenario schema's `$defs`."""

    def inlined(node: Any) -> Any:
        if isinstance(node, list):
            return list(map(inlined, node))
        if not isinstance(node, dict):
            return node
        file, _, pointer = node.get("$ref", "").partition("#")
        if pointer:
            return {"$ref": f"#{pointer}"} if file else body_schema(pointer.rpartition("/")[2])
        return {key: inlined(value) for key, value in node.items()}

    return inlined(_source()["components"]["schemas"][name])


def control_document() -> dict[str, Any]:
    """The document in one piece: the file, with the scenario schema that it refers to among its own schemas."""
    scenario = _with_references_moved(scenario_schema(), "#/$defs/")
    document: dict[str, Any] = _with_references_moved(_source(), "../scenario/scenario.schema.json#/$defs/")
    del scenario["$schema"]
    parts = {f"Scenario.{name}": part for name, part in scenario.pop("$defs").items()}
    document["components"]["schemas"] |= {"Scenario": scenario, **parts}
    return document


def _with_references_moved(value: Any, prefix: str) -> Any:
    text = orjson.dumps(value).decode()
    return orjson.loads(text.replace(f'"$ref":"{prefix}', '"$ref":"#/components/schemas/Scenario.'))
