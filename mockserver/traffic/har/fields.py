"""Reads the fields of a HAR entry, and says what is wrong with one of another type."""

from typing import Any

from mockserver.text import show

_TYPE_WORDS = {dict: "an object", list: "a list", str: "text", float: "a number", bool: "true or false"}
_REQUIRED = object()


class BadEntry(ValueError):
    """An entry of a HAR file can't be read."""


def field(parent: dict[str, Any], name: str, kind: type, default: Any = _REQUIRED) -> Any:
    value = parent.get(name)
    if type(value) is kind and kind is not float:
        # JSON can spell a lone surrogate, which no encoding can.
        return value.encode(errors="replace").decode() if type(value) is str and not value.isascii() else value
    if value is None:
        if default is _REQUIRED:
            raise BadEntry(f"{name} is missing")
        return default
    if kind is float and isinstance(value, (int, float)) and abs(value) < 1e15:
        return value
    found = show(repr(value))[1:-1] if kind is float else type(value).__name__
    raise BadEntry(f"{name} is {found}, not {_TYPE_WORDS[kind]}")


def headers_of(message: dict[str, Any]) -> dict[str, str]:
    """The first value of each header, by its lower-case name."""
    listed = field(message, "headers", list, ())
    try:
        headers = {header["name"].lower(): header.get("value") or "" for header in reversed(listed)}
        is_plain = "".join(headers.values()).isascii()
    except (AttributeError, KeyError, TypeError):
        raise BadEntry("headers holds something that is no {name, value} object of two texts") from None
    return headers if is_plain else {name: field(headers, name, str) for name in headers}
