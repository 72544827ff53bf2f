"""JSON from outside, within the nesting limit, and JSON to be kept."""

from typing import Any

import orjson

from mockserver import limits


class BadJSON(ValueError):
    def __init__(self, reason: str, position: int = 0) -> None:
        super().__init__(reason)
        self.position = position


def parse_json(data: bytes) -> Any:
    try:
        value = orjson.loads(data)
    except orjson.JSONDecodeError as error:
        raise BadJSON(error.msg, error.pos) from None
    if len(data) > limits.NESTING and data.count(b"[") + data.count(b"{") > limits.NESTING and _too_deep(value):
        raise BadJSON(f"nested more than {limits.NESTING} deep")
    return value


def compact_json(value: Any) -> bytes:
    """For bytes that are kept: orjson leaves kilobytes of unused room behind what it writes, and a copy doesn't."""
    return bytes(memoryview(orjson.dumps(value)))


def json_object(data: bytes | None) -> dict[str, Any]:
    """The object in a body that may hold anything; empty if there is none."""
    try:
        value = parse_json(data or b"")
    except BadJSON:
        return {}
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
