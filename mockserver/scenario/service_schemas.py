"""Holds a scenario's faults, values and stubs to the service's schemas that it, or a flag, names."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from msgspec.structs import replace

from mockserver.contract.operations import GRAPHQL_TEMPLATE, match_template
from mockserver.faults.choices import schema_choices
from mockserver.scenario.layer import Layer
from mockserver.scenario.model import Schemas
from mockserver.scenario.problems import KeyPath, Problem, ScenarioError
from mockserver.scenario.schema_files import named_schemas, read_schemas
from mockserver.scenario.source import Source, mappings, nodes
from mockserver.schemas.errors import Misfit
from mockserver.text import did_you_mean, show


def load_schemas(layers: Sequence[Layer], flags: Mapping[str, str]) -> Schemas:
    """Raises ScenarioError for a bad file, and for each stub, value or fault that doesn't fit the files."""
    names = {key: name for layer in layers for key, name in named_schemas(layer.source).items()} | dict(flags)
    schemas = read_schemas(names)
    if problems := [problem for layer in layers for problem in _problems(layer, schemas)]:
        raise ScenarioError(problems)
    by_type: dict[str, dict[str, Any]] = {}
    for key, value in (pair for layer in layers for pair in layer.source.data.get("values", {}).items()):
        name, _, field = key.partition(".")
        by_type.setdefault(name, {}).update({field: value} if field else value)
    objects = nodes([value for fields in by_type.values() for value in fields.values()])
    by_id = {str(each["id"]): each for each in objects if isinstance(each, dict) and "id" in each}
    return replace(schemas, values_by_type=by_type, values_by_id=by_id)


def _problems(layer: Layer, schemas: Schemas) -> list[Problem]:
    if (schemas.openapi, schemas.graphql) in layer.fits:
        return []
    source = replace(layer.source, problems=[])  # a copy, as the layer may be used with other schemas too
    for index, fault in mappings(source.data, "faults"):
        _check_route(source, ("faults", index), fault, schemas)
    if schemas.graphql:
        for key, value in source.data.get("values", {}).items():
            for each in schemas.graphql.value_misfits(key, value):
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
            for each in _misfits(stub.get("method", "GET"), stub["path"], status, reply["json"], schemas):
                if each.is_unknown_key:
                    source.notify((*at, "json", *each.place), each.message, f"{each.remedy} An alias is fine.")
                else:
                    source.report((*at, "json", *each.place), each.message, each.remedy)


def _misfits(method: str, path: str, status: int, reply: Any, schemas: Schemas) -> Iterable[Misfit]:
    if match_template(GRAPHQL_TEMPLATE, path) is not None:
        return schemas.graphql.reply_misfits(reply) if schemas.graphql else ()
    return schemas.openapi.reply_misfits(method, path, status, reply) if schemas.openapi else ()
