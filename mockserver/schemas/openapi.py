"""A user's OpenAPI document: checked once, and then a source of operations."""

from collections import Counter
from collections.abc import Iterable, Iterator
from hashlib import blake2b
from itertools import islice
from typing import Any

import jsonschema_rs
import orjson
from msgspec.structs import replace

from mockserver.contract.document import follow, keys_of, register, validator_of
from mockserver.contract.operations import GRAPHQL_ID, METHODS, Operation, Router, operations, operations_of
from mockserver.contract.shapes import Location
from mockserver.schemas.errors import BadSchema, Misfit
from mockserver.text import shorten, show

_AGAIN = "Save the service's /openapi.json again, or mend this place."
_MOST_BRANCHES = 1000  # of one schema, with its references and combinations written out
_MOST_MISFITS = 20
# What each part of a document holds: by key, the kind of part there. "*" is any key, and a kind in a list is a list.
_PARTS: dict[str, dict[str, Any]] = {
    "document": {"paths": "paths", "security": [dict]},
    "paths": {"*": "path"},
    "path": {"parameters": ["parameter"], **dict.fromkeys(METHODS, "operation")},
    "operation": {
        "operationId": str,
        "security": [dict],
        "parameters": ["parameter"],
        "requestBody": "message",
        "responses": "responses",
    },
    "parameter": {"name": str, "in": str, "required": bool, "schema": "schema"},
    "responses": {"*": "message"},
    "message": {"required": bool, "content": "content"},
    "content": {"*": "medium"},
    "medium": {"schema": "schema", "examples": dict},
    "schemas": {"*": "schema"},
    "schema": {
        **dict.fromkeys(("properties", "patternProperties", "dependentSchemas", "$defs", "definitions"), "schemas"),
        **{keyword: ["schema"] for keyword in ("allOf", "anyOf", "oneOf", "prefixItems")},
        **dict.fromkeys(("items", "contains", "not", "if", "then", "else", "propertyNames"), "schema"),
        **dict.fromkeys(("additionalProperties", "unevaluatedProperties", "unevaluatedItems"), "schema"),
    },
}
_REFERABLE = ("path", "parameter", "message", "schema")
_PLACES = ("path", "query", "header", "cookie")
_KIND_NAMES = {dict: "a mapping", list: "a list", str: "text", bool: "true or false"}


class OpenApi:
    """The operations of a document. Raises BadSchema if it is broken, or refers to anything outside itself."""

    def __init__(self, document: Any) -> None:
        if not (isinstance(document, dict) and str(document.get("openapi")).startswith("3.") and "paths" in document):
            raise BadSchema(
                "not an OpenAPI 3 document", "Give the service's /openapi.json, which has openapi and paths."
            )
        text = orjson.dumps(document)
        document = orjson.loads(text)  # a copy in which no node is shared, as YAML's aliases are
        _Checker(document, f"urn:document:{blake2b(text, digest_size=16).hexdigest()}").check()
        items = {path: _with_security(item, document) for path, item in document["paths"].items() if path[:1] == "/"}
        self.operations = {each.id: each for each in _with_own_ids(operations_of(items))}
        self.router = Router(self.operations.values())

    def reply_misfits(self, method: str, path: str, status: int, reply: Any) -> Iterable[Misfit]:
        """What is wrong with a canned reply. Nothing is, where the document is silent."""
        operation = self.router.match(path, method)[0].get(method)
        schema = operation.reply_schema(status) if operation else None
        return misfits(schema, reply) if schema else ()


def _with_security(item: dict[str, Any], document: dict[str, Any]) -> dict[str, Any]:
    """A path's operations, each saying for itself whether it needs a credential."""
    if "$ref" in item:
        return _with_security(follow(item["$ref"]), document)
    usual = {"security": document.get("security", [])}
    return {key: usual | value if key in METHODS else value for key, value in item.items()}


def _with_own_ids(listed: list[Operation]) -> Iterator[Operation]:
    """An id that is taken gets a number, as rules and faults know an operation by its id alone."""
    seen = Counter([*operations(), GRAPHQL_ID])
    for operation in listed:
        seen[operation.id] += 1
        name = operation.id if seen[operation.id] == 1 else f"{operation.id}-{seen[operation.id]}"
        yield replace(operation, id=name, is_made_up=True, is_open_ended=False)


class _Checker:
    """Walks the parts of a document that the mock reads, and points their references at its `uri`."""

    def __init__(self, document: dict[str, Any], uri: str) -> None:
        self._document, self._uri = document, uri
        self._waiting: list[tuple[Any, Any, Location]] = [(document, "document", ())]
        self._seen: set[tuple[int, str]] = set()
        self._places: dict[int, Location] = {}  # of each part that can hold a reference, by its id
        self._targets: dict[int, Any] = {}  # what each part with a reference refers to
        self._schemas: list[dict[str, Any]] = []
        self._branches: dict[int, int | None] = {}  # None while they are being counted

    def check(self) -> None:
        parts = []
        while self._waiting:
            node, kind, place = self._waiting.pop()
            if self._take(node, kind, place) and kind in _REFERABLE:
                parts.append(node)
        for node in parts:
            self._count_branches(node, 0)
        register(self._uri, self._document)
        # One validator for all is quick to build. Each is tried alone only to find the one at fault.
        if self._schemas and _fault_in({"anyOf": self._schemas}):
            for schema in sorted(self._schemas, key=lambda each: ("$ref" in repr(each), -len(self._places[id(each)]))):
                if fault := _fault_in(schema):
                    raise BadSchema(f"not a valid schema: {fault}", _AGAIN, self._places[id(schema)])

    def _take(self, node: Any, kind: Any, place: Location) -> bool:
        """Check one node and queue its children. True for a part that is new."""
        wanted: Any = list if isinstance(kind, list) else dict if isinstance(kind, str) else kind
        if kind == "schema" and isinstance(node, bool):
            return False
        if not isinstance(node, wanted):
            raise BadSchema(f"{show(node)} is not {_KIND_NAMES[wanted]}", _AGAIN, place)
        if isinstance(kind, list):
            self._waiting += ((item, kind[0], (*place, index)) for index, item in enumerate(node))
        if not isinstance(kind, str) or (id(node), kind) in self._seen:
            return False
        self._seen.add((id(node), kind))
        self._places[id(node)] = place
        if kind == "schema":
            self._take_schema(node, place)
        if "$ref" in node and kind in _REFERABLE:
            node["$ref"], self._targets[id(node)] = self._follow(node["$ref"], kind, (*place, "$ref"))
        elif kind == "parameter" and not ("name" in node and node.get("in") in _PLACES):
            raise BadSchema(f"a parameter needs a name, and as its `in` one of {', '.join(_PLACES)}", _AGAIN, place)
        parts = _PARTS[kind]
        for key, child in node.items():
            if child_kind := parts.get(key, None if key.startswith("x-") and kind != "schemas" else parts.get("*")):
                if child is True and child_kind == "schema":
                    child = node[key] = {}
                elif child is False and key == "schema":
                    child = node[key] = {"not": {}}
                self._waiting.append((child, child_kind, (*place, key)))
        return True

    def _take_schema(self, schema: dict[str, Any], place: Location) -> None:
        self._schemas.append(schema)
        for keyword in ("$dynamicRef", "$recursiveRef"):
            if keyword in schema:
                raise BadSchema(f"{keyword} is not supported", "Use $ref.", (*place, keyword))
        for keyword in ("$id", "$schema"):
            schema.pop(keyword, None)  # each names a URL, and would change what the references mean
        if isinstance(tags := schema.pop("discriminator", None), dict) and isinstance(tags.get("mapping"), dict):
            mapping = {}
            for tag, name in tags["mapping"].items():
                reference = name if "/" in str(name) else f"#/components/schemas/{name}"
                mapping[tag] = self._follow(reference, "schema", (*place, "discriminator", "mapping", tag))[0]
            schema["discriminator"] = {"propertyName": str(tags.get("propertyName")), "mapping": mapping}
        # OpenAPI 3.0 spells these its own way.
        if schema.pop("nullable", False) is True and isinstance(schema.get("type"), str):
            schema["type"] = [schema["type"], "null"]
        for exclusive, bound in (("exclusiveMinimum", "minimum"), ("exclusiveMaximum", "maximum")):
            if isinstance(schema.get(exclusive), bool) and schema.pop(exclusive) and bound in schema:
                schema[exclusive] = schema.pop(bound)

    def _follow(self, written: Any, kind: str, place: Location) -> tuple[str, Any]:
        """A reference with the document's URI before it, and what it names, which is queued."""
        reference = str(written).removeprefix(self._uri)
        if not reference.startswith("#/"):
            remedy = "Nothing is fetched. Copy what it names into components, and refer to it as #/components/..."
            raise BadSchema(f"{show(reference)} is outside this document", remedy, place)
        target: Any = self._document
        found: Location = ()
        try:
            for name in keys_of(reference):
                key = int(name) if isinstance(target, list) else name
                target, found = target[key], (*found, key)
        except (LookupError, TypeError, ValueError):
            raise BadSchema(f"{show(reference)} names nothing in this document", _AGAIN, place) from None
        self._waiting.append((target, kind, found))
        return self._uri + reference, target

    def _count_branches(self, node: Any, depth: int) -> int:
        """A schema may hold itself in a field or an item. One that is itself, by references alone, has no meaning."""
        if not isinstance(node, dict):
            return 1
        if id(node) not in self._branches and depth < 100:
            self._branches[id(node)] = None
            inner = [self._targets.get(id(node)), *(node.get(key) for key in ("not", "if", "then", "else"))]
            inner += [
                each for key in ("allOf", "anyOf", "oneOf") if isinstance(node.get(key), list) for each in node[key]
            ]
            known = (each for each in inner if id(each) in self._places)
            self._branches[id(node)] = 1 + sum(self._count_branches(each, depth + 1) for each in known)
        count = self._branches.get(id(node))
        if count is None or count > _MOST_BRANCHES:
            message = f"its references go round in a circle, or combine more than {_MOST_BRANCHES:,} schemas"
            raise BadSchema(message, _AGAIN, self._places[id(node)])
        return count


def _fault_in(schema: dict[str, Any]) -> str | None:
    try:
        validator_of(schema)
    except (ValueError, jsonschema_rs.ReferencingError) as error:
        return shorten(str(error).partition("\n")[0], 200)
    return None


def misfits(schema: dict[str, Any], value: Any) -> Iterator[Misfit]:
    """What a schema doesn't allow in a value."""
    for error in islice(validator_of(schema).iter_errors(value), _MOST_MISFITS):
        # Of the ways in which a value fails each branch, the one that got furthest says most.
        while error.kind.name in ("anyOf", "oneOf") and any(branches := error.kind.as_dict().get("context", ())):
            error = max((each[0] for each in branches if each), key=lambda each: len(each.instance_path))
        yield Misfit(tuple(error.instance_path), shorten(error.message, 200), "The service would never send this.")
