"""The contract's operations, and which one a request names."""

import re
from dataclasses import dataclass
from functools import cache
from typing import Any

import jsonschema_rs

from mockserver.contract.document import paths, resolve

RUN_OPERATIONS = ("autoSelectOperator", "executeSpecificOperator")


class Schema:
    def __init__(self, definition: dict[str, Any]) -> None:
        self.definition = definition
        self.validator = jsonschema_rs.Draft202012Validator(definition, validate_formats=True)


class Parameter(Schema):
    def __init__(self, definition: dict[str, Any]) -> None:
        super().__init__(definition)
        self.default = definition.get("default")
        self.is_integer = definition.get("type") == "integer"
        self.is_moment = is_moment(definition)


def is_moment(definition: dict[str, Any]) -> bool:
    return any(form.get("format") == "date-time" for form in definition.get("anyOf", [definition]))


@dataclass(frozen=True, slots=True, eq=False)
class Operation:
    id: str
    method: str
    template: str
    path_parameters: dict[str, Parameter]
    query_parameters: dict[str, Parameter]
    body: Schema | None
    is_public: bool
    takes_query_token: bool

    @property
    def label(self) -> str:
        return f"{self.method} {self.template}"


def _operation(template: str, item: dict[str, Any], method: str) -> Operation:
    spec = item[method]
    declared = [resolve(parameter) for parameter in (*item.get("parameters", ()), *spec.get("parameters", ()))]
    path, query = (
        {parameter["name"]: Parameter(parameter["schema"]) for parameter in declared if parameter["in"] == place}
        for place in ("path", "query")
    )
    body = spec.get("requestBody")
    return Operation(
        id=spec["operationId"],
        method=method.upper(),
        template=template,
        path_parameters=path,
        query_parameters=query,
        body=body and Schema(resolve(body["content"]["application/json"]["schema"])),
        is_public=spec.get("security") == [],
        takes_query_token={"StreamToken": []} in spec.get("security", ()),
    )


def template_pattern(template: str) -> re.Pattern[str]:
    return re.compile(re.sub(r"\{(\w+)\}", r"(?P<\1>[^/]+)", template))


@cache
def _routes() -> list[tuple[re.Pattern[str], dict[str, Operation]]]:
    return [
        (
            template_pattern(template),
            {method.upper(): _operation(template, item, method) for method in item if method != "parameters"},
        )
        for template, item in paths().items()
    ]


@cache
def operations() -> dict[str, Operation]:
    return {operation.id: operation for _, methods in _routes() for operation in methods.values()}


def match_path(path: str) -> tuple[dict[str, Operation], dict[str, str]]:
    """The operations at a decoded path by method, and its path parameters."""
    for pattern, methods in _routes():
        if match := pattern.fullmatch(path):
            return methods, match.groupdict()
    return {}, {}
