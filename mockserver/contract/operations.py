"""The contract's operations, and which one a request names."""

import re
from collections import defaultdict
from collections.abc import Iterable
from functools import cache, cached_property
from typing import Any

import jsonschema_rs
from msgspec import Struct

from mockserver.contract.document import paths, resolve, validator_of
from mockserver.contract.shapes import shape_of

RUN_OPERATIONS = ("autoSelectOperator", "executeSpecificOperator")
GRAPHQL_ID, GRAPHQL_TEMPLATE = "graphql", "/extensions/{graph_id}/graphql"
METHODS = ("get", "post", "put", "patch", "delete")

_PARAMETER = re.compile(r"\{([^{}/]+)\}")
_JSON_TYPE = re.compile(r"application/([^;]+\+)?json\s*(;.*)?")


class Schema:
    """A JSON Schema of the contract, and its validator."""

    def __init__(self, definition: dict[str, Any], is_required: bool = False) -> None:
        self.definition = definition
        self.is_required = is_required
        self.shape = shape_of(definition)
        self.default = definition.get("default")

    @cached_property
    def validator(self) -> jsonschema_rs.Draft202012Validator:
        return validator_of(self.definition)


class Operation(Struct, frozen=True, eq=False):
    """One method on one path of the contract, or of a user's own document."""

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
    is_made_up: bool = False  # it is not simulated, and is answered from a user's own schemas

    @property
    def label(self) -> str:
        return f"{self.method} {self.template}"

    def takes_field(self, name: str) -> bool:
        return self.body is not None and name in self.body.shape.properties

    def response(self, status: int) -> dict[str, Any] | None:
        """What is said of the replies with this status, if anything is."""
        found = self.responses.get(str(status), self.responses.get(f"{status // 100}XX"))
        return None if found is None else resolve(found)

    def reply_schema(self, status: int) -> dict[str, Any] | None:
        """The schema of the JSON reply with this status, if the contract has one."""
        return (json_content(self.response(status) or {}) or {}).get("schema")


def json_content(message: dict[str, Any]) -> dict[str, Any] | None:
    """What a request body or a response says of its JSON, if it can be JSON."""
    return next((each for kind, each in message.get("content", {}).items() if _JSON_TYPE.fullmatch(kind)), None)


def _operation(template: str, item: dict[str, Any], method: str) -> Operation:
    spec = item[method]
    declared = [resolve(parameter) for parameter in (*item.get("parameters", ()), *spec.get("parameters", ()))]
    path, query = (
        {
            each["name"]: Schema(each.get("schema", {}), each.get("required", False))
            for each in declared
            if each["in"] == place
        }
        for place in ("path", "query")
    )
    body = resolve(spec.get("requestBody", {}))
    content = json_content(body)
    return Operation(
        id=spec.get("operationId") or f"{method.upper()} {template}",
        method=method.upper(),
        template=template,
        path_parameters={name: schema for name, schema in path.items() if f"{{{name}}}" in template},
        query_parameters=query,
        body=None if content is None else Schema(content.get("schema", {}), body.get("required", False)),
        responses=spec.get("responses", {}),
        is_public=spec.get("security") == [] or {} in spec.get("security", ()),
        takes_query_token={"StreamToken": []} in spec.get("security", ()),
        is_open_ended=spec.get("x-open-ended", False),
    )


def operations_of(items: dict[str, Any]) -> list[Operation]:
    """The operations under a document's `paths`."""
    return [_operation(path, item, method) for path, item in items.items() for method in item if method in METHODS]


class Router:
    """Finds the operations at a path. A literal segment wins over a parameter, in whichever order they are listed."""

    def __init__(self, listed: Iterable[Operation]) -> None:
        self._by_template: dict[str, dict[str, Operation]] = defaultdict(dict)
        for operation in listed:
            self._by_template[operation.template][operation.method] = operation
        self._by_slashes: dict[int, list[str]] = defaultdict(list)
        for template in sorted(self._by_template, key=lambda each: ["{" in part for part in each.split("/")]):
            self._by_slashes[template.count("/")].append(template)

    def match(self, path: str, method: str | None = None) -> tuple[dict[str, Operation], dict[str, str]]:
        """The operations at a decoded path by method, and its parameters. A template with `method` wins."""
        found = [
            (self._by_template[template], parameters)
            for template in self._by_slashes.get(path.count("/"), ())
            if (parameters := match_template(template, path)) is not None
        ]
        return min(found, key=lambda each: method not in each[0], default=({}, {}))


def match_template(template: str, path: str) -> dict[str, str] | None:
    """The parameters of a decoded path, if it fits the template."""
    match = path.endswith(template.rpartition("}")[2]) and _pattern_of(template).fullmatch(path)
    return dict(zip(_PARAMETER.findall(template), match.groups(), strict=True)) if match else None


@cache
def _pattern_of(template: str) -> re.Pattern[str]:
    return re.compile("([^/]+)".join(map(re.escape, _PARAMETER.split(template)[::2])))


@cache
def operations() -> dict[str, Operation]:
    return {operation.id: operation for operation in operations_of(paths())}


@cache
def _router() -> Router:
    return Router(operations().values())


def emulated_at(path: str) -> dict[str, Operation]:
    """The operations at a decoded path by method, without those that only a scenario can declare."""
    return {method: operation for method, operation in match_path(path)[0].items() if not operation.is_open_ended}


def match_path(path: str) -> tuple[dict[str, Operation], dict[str, str]]:
    """The contract's operations at a decoded path by method, and its path parameters."""
    return _router().match(path)
