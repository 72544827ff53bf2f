"""What a JSON Schema says of a value's type and fields, with references and combinations followed."""

from collections.abc import Iterator
from typing import Any

from msgspec import Struct

from mockserver.contract.document import follow

Location = tuple[str | int, ...]

_MOST_ITEMS = 1000
_MOST_SHAPES = 20_000  # each GraphQL query brings schemas of its own
# By the schema's id. Each entry holds its schema, so that the id is not reused.
_SHAPES: dict[int, "Shape"] = {}


class Shape(Struct, frozen=True):
    """A schema's facts, gathered from all its branches."""

    schema: dict[str, Any]
    types: frozenset[str]
    properties: dict[str, dict[str, Any]]
    required: frozenset[str]
    items: dict[str, Any] | None
    most_items: int
    is_moment: bool
    is_nullable: bool
    takes_more: bool  # fields that it doesn't name mean something too
    is_selection: bool  # a GraphQL query chose its fields, so no later version of the service adds one


def shape_of(schema: dict[str, Any]) -> Shape:
    if shape := _SHAPES.get(id(schema)):
        return shape
    if len(_SHAPES) >= _MOST_SHAPES:
        _SHAPES.clear()
    forms = list(_forms(schema))
    listed = (form.get("type", []) for form in forms)
    types = frozenset(name for each in listed for name in ([each] if isinstance(each, str) else each))
    needed = [form.get("required", ()) for form in forms]
    needed += [[name, *others] for form in forms for name, others in form.get("dependentRequired", {}).items()]
    shape = _SHAPES[id(schema)] = Shape(
        schema,
        types,
        properties={name: field for form in forms for name, field in form.get("properties", {}).items()},
        required=frozenset(name for names in needed for name in names),
        items=next((form["items"] for form in forms if "items" in form), None),
        most_items=next((form["maxItems"] for form in forms if "maxItems" in form), _MOST_ITEMS),
        is_moment=any(form.get("format") == "date-time" for form in forms),
        is_nullable="null" in types or any(None in form.get("enum", ()) for form in forms),
        takes_more=any(form.get("additionalProperties", False) is not False for form in forms),
        is_selection=any("x-selection" in form for form in forms),
    )
    return shape


def _forms(schema: dict[str, Any] | bool) -> Iterator[dict[str, Any]]:
    if isinstance(schema, bool):
        return
    yield schema
    if "$ref" in schema:
        yield from _forms(follow(schema["$ref"]))
    for keyword in ("allOf", "anyOf", "oneOf"):
        for branch in schema.get(keyword, ()):
            yield from _forms(branch)


def described_objects(
    schema: dict[str, Any], value: Any, location: Location = ()
) -> Iterator[tuple[Location, Shape, dict[str, Any]]]:
    """Each object in `value` whose fields the schema names: its place, its shape and the object itself."""
    shape = shape_of(schema)
    if isinstance(value, list) and shape.items:
        for index, item in enumerate(value[: shape.most_items]):
            if isinstance(item, (dict, list)):
                yield from described_objects(shape.items, item, (*location, index))
    elif isinstance(value, dict) and shape.properties:
        yield location, shape, value
        for name, child in value.items():
            if isinstance(child, (dict, list)) and name in shape.properties:
                yield from described_objects(shape.properties[name], child, (*location, name))
