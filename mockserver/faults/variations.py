"""Finds the fields of a reply that the contract lets the service leave out, or send as null."""

from collections.abc import Collection, Iterator
from typing import Any

from mockserver.contract.shapes import Shape, described_objects, shape_of

Field = tuple[dict[str, Any], str]  # the object that holds it, and its name

# Optional because not every reply has something to say with them. One that does would mean something else without.
_NEWS = frozenset(
    {
        *("result", "error", "error_details", "input_request", "writes", "next_cursor", "deduplicated", "token"),
        *("is_partial", "hit_credit_ceiling", "hit_step_limit", "cancelled", "stop_reason"),
        *("status", "cancel", "resume"),  # in _links
    }
)
_STOP_FLAGS = ("hit_credit_ceiling", "hit_step_limit", "cancelled")


def records(schema: dict[str, Any], value: Any) -> list[dict[str, Any]]:
    """The objects with named fields; a mapping of ids or counts is none."""
    return [holder for _, shape, holder in described_objects(schema, value) if not shape.is_selection]


def nullable_fields(schema: dict[str, Any], value: Any, only: Collection[str] = ()) -> list[Field]:
    return [
        (holder, name)
        for shape, holder, name in _spare_fields(schema, value, only)
        if holder[name] is not None and shape_of(shape.properties[name]).is_nullable
    ]


def optional_fields(schema: dict[str, Any], value: Any, only: Collection[str] = ()) -> list[Field]:
    return [(holder, name) for shape, holder, name in _spare_fields(schema, value, only) if name not in shape.required]


def _spare_fields(
    schema: dict[str, Any], value: Any, only: Collection[str]
) -> Iterator[tuple[Shape, dict[str, Any], str]]:
    for _, shape, holder in described_objects(schema, value):
        for name, field in holder.items():
            if name in shape.properties and (not only or name in only) and not _holds_news(name, field):
                yield shape, holder, name


def _holds_news(name: str, value: Any) -> bool:
    if name == "metadata" and isinstance(value, dict):
        return any(map(value.get, _STOP_FLAGS)) or value.get("stop_reason", "complete") != "complete"
    return name in _NEWS and bool(value)


def identity(item: dict[str, Any]) -> str:
    """What tells an item of a list from the others."""
    return str(next((item[name] for name in ("id", "operation_id", "thread_id", "user_id") if item.get(name)), item))
