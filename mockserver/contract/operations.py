"""The contract's operations, and which one a request names."""

import re
from functools import cache, cached_property
from typing import Any

import jsonschema_rs
from msgspec import Struct

from mockserver.contract.document import components, paths, resolve
from mockserver.contract.shapes import shape_of

RUN_OPERATIONS = ("autoSelectOperator", "executeSpecificOperator")

_METHODS = ("get", "post", "put", "patch", "delete")


class Schema:
    """A JSON Schema of the contract, and its validator."""

    def __init__(self, definition: dict[str, Any], is_required: bool = False) -> None:
        self.definition = definition
        self.is_required = is_required
        self.shape = shape_of(definition)
        self.default = definition.get("default")

    @cached_property
    def validator(self) -> jsonschema_rs.Draft202012Validator:
        referred = {"components": components()} if "$ref" in repr(self.definition) else {}
        return jsonschema_rs.Draft202012Validator({**self.definition, **referred}, validate_formats=True)


class Operation(Struct, frozen=True, eq=False):
    """One method on one path of the contract."""

    id: str
    method: str
    template: str
    path_parameters: dict[str, Schema]
    query_parameters: dict[str, Schema]
    body: Schema | None
    responses: dict[str, Any]
    is_public: bool
    takes_query_token: bool
    is_open_ended: bool  # it stands for many write operations, and is emulated for those that a scenario declares

    @property
    def label(self) -> str:
        return f"{self.method} {self.template}"

    def reply_schema(self, status: int) -> dict[str, Any] | None:
        """The schema of the JSON reply with this status, if the contract has one."""
        response = resolve(self.responses.get(str(status), {}))
        schema: dict[str, Any] | None = response.get("content", {}).get("application/json", {}).get("schema")
        return schema


def _operation(template: str, item: dict[str, Any], method: str) -> Operation:
    spec = item[method]
    declared = [resolve(parameter) for parameter in (*item.get("parameters", ()), *spec.get("parameters", ()))]
    path, query = (
        {each["name"]: Schema(each["schema"], each.get("required", False)) for each in declared if each["in"] == place}
        for place in ("path", "query")
    )
    body = resolve(spec.get("requestBody", {}))
    return Operation(
        id=spec["operationId"],
        method=method.upper(),
        template=template,
        path_parameters=path,
        query_parameters=query,
        body=Schema(body["content"]["application/json"]["schema"], body.get("required", False)) if body else None,
        responses=spec["responses"],
        is_public=spec.get("security") == [] or {} in spec.get("security", ()),
        takes_query_token={"StreamToken": []} in spec.get("security", ()),
        is_open_ended=spec.get("x-open-ended", False),
    )


@cache
def _pattern_of(template: str) -> re.Pattern[str]:
    return re.compile(re.sub(r"\{(\w+)\}", r"(?P<\1>[^/]+)", template))


@cache
def _by_template() -> dict[str, dict[str, Operation]]:
    return {
        template: {method.upper(): _operation(template, item, method) for method in item if method in _METHODS}
        for template, item in paths().items()
    }


@cache
def _templates(slashes: int) -> list[tuple[str, str, dict[str, Operation]]]:
    """Those with this many slashes, each with its literal end. A literal segment wins over a parameter in any order."""
    templates = [template for template in _by_template() if template.count("/") == slashes]
    templates.sort(key=lambda template: ["{" in segment for segment in template.split("/")])
    return [(template, template.rpartition("}")[2], _by_template()[template]) for template in templates]


@cache
def operations() -> dict[str, Operation]:
    return {operation.id: operation for methods in _by_template().values() for operation in methods.values()}


def emulated_at(path: str) -> dict[str, Operation]:
    """The operations at a decoded path by method, without those that only a scenario can declare."""
    return {method: operation for method, operation in match_path(path)[0].items() if not operation.is_open_ended}


def match_path(path: str) -> tuple[dict[str, Operation], dict[str, str]]:
    """The operations at a decoded path by method, and its path parameters."""
    for template, end, methods in _templates(min(path.count("/"), 100)):
        if path.endswith(end) and (match := _pattern_of(template).fullmatch(path)):
            return methods, match.groupdict()
    return {}, {}
