"""JSON from outside, within the nesting limit, and JSON to be kept."""

import json
from typing import Any

import orjson

from mockserver import limits
from mockserver.text import shorten, show


class BadJSON(ValueError):
    """Text that is not JSON, or is nested too deep. `position` is the offset of the character at fault."""

    def __init__(self, reason: str, position: int = 0) -> None:
        super().__init__(reason)
        self.position = position


class InexactJSON(ValueError):
    """JSON that can't be read without losing something. The message says what to do."""


def parse_json(data: bytes) -> Any:
    try:
        value = orjson.loads(data)
    except orjson.JSONDecodeError as error:
        raise BadJSON(error.msg, error.pos) from None
    check_nesting(data, value)
    return value


def check_nesting(data: bytes, value: Any) -> None:
    """Raise BadJSON if the value that was read from `data` is nested past the limit."""
    if len(data) > limits.NESTING and data.count(b"[") + data.count(b"{") > limits.NESTING and _too_deep(value):
        raise BadJSON(f"nested more than {limits.NESTING} deep")


def parse_exact_json(data: bytes) -> Any:
    """As `parse_json`, but refuses what that would change silently: a repeated key, or an integer past 64 bits."""
    value = parse_json(data)
    json.loads(data, object_pairs_hook=_check_pairs, parse_int=_whole_number)
    return value


class _Huge(str):
    """The digits of an integer that is too large."""


def _whole_number(digits: str) -> _Huge | None:
    return None if len(digits) < 25 and -(2**63) <= int(digits) < 2**64 else _Huge(digits)


def _check_pairs(pairs: list[tuple[str, Any]]) -> None:
    seen, values = set(), list(pairs)
    for key, _ in pairs:
        if key in seen:
            raise InexactJSON(f"The key {show(key)} is written twice. Keep one.")
        seen.add(key)
    for key, value in values:
        if isinstance(value, _Huge):
            raise InexactJSON(
                f"{shorten(key)}: the number {shorten(value)} is out of range. Write one that fits in 64 bits."
            )
        if isinstance(value, list):
            values += ((key, item) for item in value)


def compact_json(value: Any) -> bytes:
    """JSON to be kept in memory. It is a copy, as orjson leaves kilobytes of unused room behind what it writes."""
    return bytes(memoryview(orjson.dumps(value)))


def json_or_none(data: bytes | None) -> Any:
    try:
        return parse_json(data or b"")
    except BadJSON:
        return None


def json_object(data: bytes | None) -> dict[str, Any]:
    """The object in a body that may hold anything; empty if there is none."""
    value = json_or_none(data)
    return value if isinstance(value, dict) else {}


def _too_deep(value: Any) -> bool:
    level = [value] if isinstance(value, (dict, list)) else []
    for _ in range(limits.NESTING):
        level = [
            child
            for parent in level
            for child in (parent.values() if isinstance(parent, dict) else parent)
            if isinstance(child, (dict, list))
        ]
        if not level:
            return False
    return True
