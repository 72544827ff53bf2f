"""Compares the shapes of two JSON values. What it says of them is names and types, and never a user's data."""

import re
from collections import defaultdict
from collections.abc import Iterator
from functools import cache
from typing import Any, NamedTuple

import jsonschema_rs

from mockserver.contract.document import document
from mockserver.contract.secret_names import looks_random

Schema = dict[str, Any]

# The docs tell clients to read these, even in an object that the contract leaves open.
RELIED_ON = frozenset({"hit_credit_ceiling", "hit_step_limit", "stop_reason", "credits_consumed", "code"})

_NAME = re.compile(r"(?!.*\d{4})(?:[a-z_][A-Za-z0-9_-]{0,39}|[A-Z][a-z]+ Operator)")
_TYPES = {dict: "an object", list: "a list", str: "a string", bool: "a boolean", int: "a number", float: "a number"}


class Mismatch(NamedTuple):
    """One place at which two values differ."""

    kind: str
    pointer: str
    upstream: str
    mock: str


def safe_name(name: object) -> str:
    """A key or constant as a report may show it. Anything but a plain name or an operator's title could be data."""
    return name if isinstance(name, str) and _NAME.fullmatch(name) and not looks_random(name) else "*"


def type_of(value: Any) -> str:
    return _TYPES.get(type(value), "null")


def mismatches(theirs: Any, ours: Any, schema: Schema, dialect: str) -> Iterator[Mismatch]:
    """`theirs` is the upstream's value, and `ours` the mock's."""
    their_objects, our_objects = (_objects(value, schema, dialect) for value in (theirs, ours))
    for pointer, (declared, objects) in our_objects.items():
        if pointer in their_objects:
            yield from _key_mismatches(pointer, declared, their_objects[pointer][1], objects)
    yield from _breaches(theirs, schema, dialect)


def _key_mismatches(pointer: str, declared: set[str], theirs: list[Schema], ours: list[Schema]) -> Iterator[Mismatch]:
    """Where the contract declares no key, the keys are data."""
    their_types, our_types = _types_by_key(theirs), _types_by_key(ours)
    for key, types in our_types.items():
        if not (declared or key in RELIED_ON):
            continue
        expected, found = types - {"null"}, their_types.get(key, set()) - {"null"}
        if key not in their_types and all(key in each for each in ours):
            yield Mismatch("missing-field", f"{pointer}/{key}", "absent", _either(types))
        elif expected and found and expected.isdisjoint(found):
            yield Mismatch("changed-type", f"{pointer}/{key}", _either(found), _either(expected))
    for key, types in their_types.items():
        if declared and key not in declared and key not in our_types:
            yield Mismatch("new-field", f"{pointer}/{safe_name(key)}", _either(types), "absent")


def _types_by_key(objects: list[Schema]) -> dict[str, set[str]]:
    types = defaultdict(set)
    for each in objects:
        for key, value in each.items():
            types[key].add(type_of(value))
    return types


def _either(types: set[str]) -> str:
    return " or ".join(sorted(types))


def _objects(value: Any, schema: Schema, dialect: str) -> dict[str, tuple[set[str], list[Schema]]]:
    """The objects that the contract describes, with the keys that it declares, by a pointer with * for any item."""
    found: dict[str, tuple[set[str], list[Schema]]] = {}
    pending = [("", value, [schema])]
    for pointer, item, schemas in pending:
        branches = [branch for each in schemas for branch in _branches(each, dialect)]
        if isinstance(item, list):
            inner = [each["items"] for each in branches if "items" in each]
            pending += [(f"{pointer}/*", each, inner) for each in item if inner]
        elif isinstance(item, dict):
            properties = {key: each for branch in branches for key, each in branch.get("properties", {}).items()}
            others = [each for branch in branches if isinstance(each := branch.get("additionalProperties"), dict)]
            found.setdefault(pointer, (set(properties), []))[1].append(item)
            pending += [(f"{pointer}/{key}", item[key], [properties[key]]) for key in properties if key in item]
            pending += [(f"{pointer}/*", item[key], others) for key in item if others and key not in properties]
    return found


def _branches(schema: Schema, dialect: str) -> Iterator[Schema]:
    yield schema
    if "$ref" in schema:
        yield from _branches(_components(dialect)["schemas"][schema["$ref"].rpartition("/")[2]], dialect)
    for each in (*schema.get("anyOf", ()), *schema.get("allOf", ())):
        yield from _branches(each, dialect)


def _breaches(value: Any, schema: Schema, dialect: str) -> Iterator[Mismatch]:
    """Where a value breaks the contract, other than by a new key."""
    validator = jsonschema_rs.Draft202012Validator(
        {**_opened(schema), "components": _components(dialect)}, validate_formats=True
    )
    for error in validator.iter_errors(value):
        keyword = str(error.schema_path[-1])
        pointer = "".join(f"/{part if part in _declared_keys() else '*'}" for part in error.instance_path)
        if missing := keyword == "required" and getattr(error.kind, "property", None):
            yield Mismatch("missing-field", f"{pointer}/{missing}", "absent", "always there")
        elif keyword in ("enum", "const"):
            yield Mismatch("new-value", pointer, safe_name(error.instance), "one of the contract's values")
        else:
            yield Mismatch("changed-type", pointer, type_of(error.instance), f'a value that keeps to "{keyword}"')


@cache
def _components(dialect: str) -> Any:
    return _opened(document(dialect)["components"])


def _opened(node: Any) -> Any:
    if isinstance(node, dict):
        return {key: _opened(item) for key, item in node.items() if (key, item) != ("additionalProperties", False)}
    return list(map(_opened, node)) if isinstance(node, list) else node


@cache
def _declared_keys() -> set[str]:
    keys, pending = set(), [document()]
    for node in pending:
        keys.update(node.get("properties", ()) if isinstance(node, dict) else ())
        pending += node.values() if isinstance(node, dict) else node if isinstance(node, list) else ()
    return keys
