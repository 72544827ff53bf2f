"""Makes up a JSON value that a schema allows."""

import math
from collections.abc import Iterator
from random import Random
from typing import Any

from msgspec.structs import replace

from mockserver.contract.document import follow, keys_of, validator_of
from mockserver.contract.shapes import described_objects, shape_of
from mockserver.schemas import plausible
from mockserver.schemas.errors import CantMakeUp
from mockserver.schemas.openapi import misfits
from mockserver.schemas.regex_text import matching_text
from mockserver.schemas.spots import MOST_VALUES, UNSET, Record, Spot, snake

_ATTEMPTS = 8
# Past these, only what the schema requires is made.
_RICH_DEPTH, _RICH_VALUES = 8, 10_000
_MOST_DEPTH, _LONGEST_TEXT = 50, 100_000
_TOO_MUCH = f"its schema requires more than {MOST_VALUES:,} values, or nesting without end"
# By the id of a part of a document. Each entry holds its schema, so that the id is not reused.
_VALIDATORS: dict[int, tuple[Any, dict[str, Any]]] = {}
_TYPE_HINTS = {
    "properties": "object",
    "items": "array",
    "prefixItems": "array",
    "pattern": "string",
    "format": "string",
}


def make_json(schema: dict[str, Any], spot: Spot, example: Any = UNSET) -> Any:
    """A valid value, or else CantMakeUp. Later attempts take other branches, and leave more out."""
    for number in range(_ATTEMPTS):
        salted = replace(spot, setting=replace(spot.setting, seed=spot.setting.seed + "+" * number))
        value = _Attempt(number).value([schema], salted, example)
        if _allows(schema, value):
            return value
    place, message, *_ = next(misfits(schema, value))
    raise CantMakeUp(f"at /{'/'.join(map(str, place))}, {message}")


def add_required_fields(schema: dict[str, Any], value: Any, spot: Spot) -> bool:
    """Make up the fields that a value lacks. True if it was invalid without them, and is valid now."""
    if _allows(schema, value):
        return False
    for place, shape, fields in described_objects(schema, value):
        for name in sorted(shape.required.intersection(shape.properties).difference(fields)):
            inner = replace(spot, key=f"{spot.key}/{place}/{name}", name=snake(name))
            fields[name] = make_json(shape.properties[name], inner)
    return _allows(schema, value)


def _allows(schema: dict[str, Any] | bool, value: Any) -> bool:
    if isinstance(schema, bool) or not schema:
        return schema is not False
    if id(schema) not in _VALIDATORS:
        _VALIDATORS[id(schema)] = validator_of(schema), schema
    return bool(_VALIDATORS[id(schema)][0].is_valid(value))


class _Attempt:
    def __init__(self, number: int) -> None:
        self._number = number
        self._count = self._depth = 0

    def value(self, schemas: list[Any], spot: Spot, example: Any = UNSET) -> Any:
        """A value for all of `schemas`. `example` is this spot's part of an example of what is around it."""
        self._count += 1
        self._depth += 1
        if self._count > MOST_VALUES or self._depth > _MOST_DEPTH:
            raise CantMakeUp(_TOO_MUCH)
        value = next(each for each in self._candidates(schemas, spot, example) if each is not UNSET)
        self._depth -= 1
        return value

    def _candidates(self, schemas: list[Any], spot: Spot, example: Any) -> Iterator[Any]:
        """Values from the most plausible down, with UNSET for each that the schemas don't allow."""

        def allowed(value: Any) -> Any:
            return value if value is not UNSET and all(_allows(each, value) for each in schemas) else UNSET

        yield from map(allowed, spot.wanted)
        random = spot.random()
        facts, name = self._merged(schemas, random)
        if self._is_sparse(spot, name):
            yield allowed(None)
        examples = [each for each in (example, *_examples(facts, random)) if each is not UNSET and each is not None]
        kind = _kind(facts)
        if "const" in facts or "enum" in facts:
            options = [facts["const"]] if "const" in facts else facts["enum"]
            # The first status is the ordinary one, as a rule.
            options = options if spot.name.endswith("status") else random.sample(options, len(options))
            yield from map(allowed, [*examples, *sorted(options, key=lambda each: each is None)])
        if kind == "object" and "properties" in facts:
            yield self._object(facts, name, spot, example)
        if kind == "array" and (shape_of(facts["items"][0]).properties if facts.get("items") else False):
            yield self._array(facts, spot, next((each for each in examples if isinstance(each, list)), []), True)
        # An example would give all objects one name, and its URL would send a client to another host.
        is_own = spot.has_id and spot.name.endswith(("name", "id", "email"))
        if kind == "string" and (is_own or (spot.name.endswith("url") and "://" in str(examples))):
            yield allowed(_text(facts, spot, random))
        yield from map(allowed, examples)
        if facts.get("default") is not None and kind in ("string", "boolean"):
            yield allowed(facts["default"])
        match kind:
            case "object":
                yield self._object(facts, name, spot, UNSET)
            case "array":
                yield self._array(facts, spot, [], False)
            case "string":
                yield from map(allowed, _texts(facts, spot, random))
            case "integer" | "number":
                yield from map(allowed, _numbers(facts, kind == "integer", spot, random))
            case "boolean":
                yield plausible.boolean(spot.name, random)
        yield None

    def _is_sparse(self, spot: Spot, type_name: str = "") -> bool:
        is_last_resort = self._number >= _ATTEMPTS - 2
        is_large = self._depth > _RICH_DEPTH or self._count > _RICH_VALUES
        return (is_last_resort and self._depth > 1) or is_large or spot.is_deep_in(type_name)

    def _merged(self, schemas: list[Any], random: Random) -> tuple[dict[str, Any], str]:
        """The keywords of some schemas and of one branch of each choice in them, and the name of the type.

        Under `items`, and under each name in `properties`, is the list of all the schemas for it.
        """
        facts: dict[str, Any] = {}
        name, waiting = "", list(schemas)
        for schema in waiting:
            if not isinstance(schema, dict):
                continue
            for key, value in schema.items():
                if key == "$ref":
                    name = name or keys_of(value)[-1]
                    waiting.append(follow(value))
                elif key == "allOf":
                    waiting += value
                elif key in ("anyOf", "oneOf"):
                    branches = [
                        each for each in value if isinstance(each, dict) and each.get("type") != "null"
                    ] or value
                    waiting.append(random.choice(branches) if self._number else branches[0])
                elif key == "properties":
                    for field, inner in value.items():
                        facts.setdefault(key, {}).setdefault(field, []).append(inner)
                elif key in ("required", "items"):
                    facts.setdefault(key, []).extend(value if key == "required" else [value])
                else:
                    facts.setdefault(key, value)
        return facts, name

    def _object(self, facts: dict[str, Any], name: str, spot: Spot, example: Any) -> dict[str, Any]:
        fields, required = dict(facts.get("properties", {})), facts.get("required", [])
        others = facts.get("additionalProperties") or {}
        is_sparse = self._is_sparse(spot, name)
        fields = {
            field: schemas
            for field, schemas in fields.items()
            if field in required or not (is_sparse or any(each is False or each.get("writeOnly") for each in schemas))
        }
        fields |= {field: [others] for field in required if field not in fields}
        count = max(facts.get("minProperties", 0) - len(fields), 2 if others and not fields and not is_sparse else 0)
        random = spot.random()
        fields |= {f"{plausible.word(random)}_{n + 1}": [others] for n in range(min(int(count), MOST_VALUES))}
        record = Record(spot, name, fields)
        # A list's example doesn't count for an item that can also be looked up, as the two must agree.
        examples = [UNSET if record.has_id and spot.is_listed else example, *_examples(facts, Random(0))]
        example = next((each for each in examples if isinstance(each, dict)), {})
        return {field: self.value(fields[field], record.field(field), example.get(field, UNSET)) for field in fields}

    def _array(self, facts: dict[str, Any], spot: Spot, example: list[Any], is_paged: bool) -> list[Any]:
        first, items = facts.get("prefixItems", []), facts.get("items", [{}])
        indexes = spot.page.indexes if is_paged else range(len(first) or 2)
        if self._is_sparse(spot, self._merged(items, spot.random())[1]):
            indexes = range(0)
        count = max(min(len(indexes), facts.get("maxItems", MOST_VALUES)), facts.get("minItems", 0))
        if count > MOST_VALUES:
            raise CantMakeUp(_TOO_MUCH)
        indexes = range(indexes.start, indexes.start + int(count))
        examples = dict(enumerate(example))
        if facts.get("uniqueItems") and not is_paged:
            # With spare ones, as some will be alike.
            return _distinct([self.value(items, item) for item in spot.items(range(10 * len(indexes)))])[: len(indexes)]
        values = [
            self.value([first[index]] if index < len(first) else items, item, examples.get(index, UNSET))
            for index, item in zip(indexes, spot.items(indexes), strict=True)
        ]
        return values if is_paged or first or "minItems" in facts else _distinct(values)


def _distinct(values: list[Any]) -> list[Any]:
    return list({repr(each): each for each in values}.values())


def _kind(facts: dict[str, Any]) -> str:
    """With no type and no hint of one it is an object, as FastAPI describes a reply that has no model."""
    declared = facts.get("type") or next((kind for key, kind in _TYPE_HINTS.items() if key in facts), "object")
    return declared if isinstance(declared, str) else str(min(declared, key=lambda each: each == "null"))


def _examples(facts: dict[str, Any], random: Random) -> list[Any]:
    listed = facts["examples"] if isinstance(facts.get("examples"), list) else []
    return [*random.sample(listed, len(listed)), facts.get("example")]


def _text(facts: dict[str, Any], spot: Spot, random: Random) -> str:
    return spot.text(facts.get("format"), facts.get("description", ""), random)


def _texts(facts: dict[str, Any], spot: Spot, random: Random) -> Iterator[str]:
    least = min(int(facts.get("minLength", 0)), _LONGEST_TEXT)
    yield _text(facts, spot, random).ljust(least, "x")[: int(facts.get("maxLength", _LONGEST_TEXT))]
    for spare in (8, least, 1, 0) if "pattern" in facts else ():
        yield matching_text(facts["pattern"], random, spare)


def _numbers(facts: dict[str, Any], is_whole: bool, spot: Spot, random: Random) -> Iterator[float]:
    least, most = (
        facts.get("minimum", facts.get("exclusiveMinimum")),
        facts.get("maximum", facts.get("exclusiveMaximum")),
    )
    value, step = plausible.number(spot.name, random, least, most), facts.get("multipleOf", 1 if is_whole else 0.01)
    for rounded in (round, math.ceil, math.floor) if math.isfinite(value / step) else ():
        near = round(rounded(value / step) * step, 10)
        yield int(near) if is_whole and abs(near) < 2**63 else float(near)
    yield value
