"""Reads a request's body as the service does, with Python's `json`, which takes more than the standard allows."""

import json
import re
import sys
from typing import Any

from mockserver.contract.json_text import BadJSON, check_nesting, parse_json

_SURROGATE = re.compile("[\ud800-\udfff]")
# What Python before 3.13 expected after a trailing comma, and found. The service's blames the comma itself.
_AFTER_COMMA = {"Expecting property name enclosed in double quotes": "}", "Expecting value": "]"}


class Undecodable(ValueError):
    """A body that fails before its syntax is judged, such as one in Latin-1."""


def read_request_json(data: bytes) -> tuple[Any, bool]:
    """The value, and whether it was standard JSON. If not, it may hold NaN and lone surrogates.

    Raises BadJSON or Undecodable.
    """
    try:
        return parse_json(data), True
    except BadJSON:
        return _read_as_python_does(data), False


def _read_as_python_does(data: bytes) -> Any:
    try:
        value = json.loads(data, parse_int=_integer, parse_float=_number, parse_constant=_number)
    except json.JSONDecodeError as error:
        raise BadJSON(error.msg, _position(error)) from None
    except RecursionError:
        raise BadJSON("nested too deep") from None
    except ValueError as error:
        raise Undecodable(error) from None
    check_nesting(data, value)
    return value


def request_object(data: bytes | None) -> dict[str, Any]:
    """The object that the service reads in a body; empty if there is none."""
    try:
        value, is_standard = read_request_json(data or b"{}")
    except (BadJSON, Undecodable):
        return {}
    value = value if is_standard else without_surrogates(value)
    return value if isinstance(value, dict) else {}


def without_surrogates(value: Any) -> Any:
    """A copy with U+FFFD for each lone surrogate, which no reply could carry."""
    return json.loads(_SURROGATE.sub("\ufffd", json.dumps(value, ensure_ascii=False)))


def _integer(digits: str) -> int | float:
    """Past 64 bits it is a float, as `parse_json` has it."""
    number = int(digits)
    return number if -(2**63) <= number < 2**64 else _number(digits)


def _number(text: str) -> float:
    """Infinity is the largest float, so that sums of credits stay numbers."""
    return max(min(float(text), sys.float_info.max), -sys.float_info.max)


def _position(error: json.JSONDecodeError) -> int:
    before, found = error.doc[: error.pos].rstrip(), error.doc[error.pos : error.pos + 1]
    return len(before) - 1 if before.endswith(",") and _AFTER_COMMA.get(error.msg) == found else error.pos
