"""Reads a control request's query, as the control API's document describes it."""

from collections.abc import Mapping
from typing import Any

from starlette.datastructures import QueryParams

from mockserver.sandboxes.errors import ControlError
from mockserver.text import did_you_mean, show

_TRUTHS = {"true": True, "false": False, "1": True, "0": False}


def read_query(schemas: Mapping[str, Any], query: QueryParams) -> dict[str, Any]:
    """The value of each parameter that was given. An unknown one is refused, as ignoring it could pass a check."""
    for name in query:
        if name not in schemas:
            known = f"Its parameters are: {', '.join(schemas)}." if schemas else "It takes none."
            raise ControlError(400, f"This route has no parameter {show(name)}. {did_you_mean(name, schemas, known)}")
    return {name: _read(name, schemas[name], query.getlist(name)) for name in query}


def _read(name: str, schema: Mapping[str, Any], texts: list[str]) -> Any:
    text = texts[-1]
    match schema:
        case {"type": "array"}:
            return [item.strip() for each in texts for item in each.split(",") if item.strip()]
        case {"type": "integer"}:
            return read_count(name, text)
        case {"type": "boolean"} if text.lower() not in _TRUTHS:
            raise _not_allowed(name, text, "true or false")
        case {"type": "boolean"}:
            return _TRUTHS[text.lower()]
        case {"enum": choices} if text not in choices:
            raise _not_allowed(name, text, f"one of: {', '.join(choices)}")
    return text


def read_count(name: str, text: str) -> int:
    if not (text.isascii() and text.isdigit() and len(text) < 10 and int(text)):
        raise _not_allowed(name, text, "a whole number from 1")
    return int(text)


def _not_allowed(name: str, text: str, wanted: str) -> ControlError:
    return ControlError(422, f"{name}: {show(text)} is not allowed. Write {wanted}.")
