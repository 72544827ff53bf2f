"""A way in which a request breaks the contract, in the service's words and with a remedy in ours."""

import re
from typing import TYPE_CHECKING, Any

import jsonschema_rs
from msgspec import Struct

from mockserver.contract.shapes import Location
from mockserver.text import shorten

if TYPE_CHECKING:
    from pydantic_core import ErrorDetails

# The types of violation that are about the body's text as a whole.
BROKEN_JSON, UNDECODABLE, NOT_STANDARD = "json_invalid", "body_parsing", "json_not_standard"


class Violation(Struct, frozen=True):
    """One mistake in a request: where it is, the service's type and message for it, and our remedy."""

    location: Location  # starts with "path", "query" or "body"
    type: str
    message: str
    value: Any
    remedy: str
    tolerated: bool = False  # the request is served all the same
    optional_null: bool = False  # what --lenient reads as left out


_SEE_SCHEMA = "See the schema in /openapi.json."
_FORMAT_REMEDIES = {
    "date-time": "Send a date and time with an offset, such as 2026-01-15T10:30:00Z.",
    "date": "Send a date, such as 2026-01-15.",
    "email": "Send a plain address at a public domain, such as name@example.com.",
}
_TEXT_REMEDIES = {"integer": "Send an integer.", "boolean": "Send true or false."}
# By the first word of the type of Pydantic's error.
_JSON_TYPES = {
    "string": "string",
    "bool": "boolean",
    "int": "integer",
    "float": "number",
    "list": "array",
    "dict": "object",
    "model": "object",
}
# By the whole type. They are filled from the error's context.
_REMEDIES = {
    "missing": "Send {name}.",
    "extra_forbidden": "Leave {name} out; this route refuses unknown keys.",
    "enum": "Send {expected}.",
    "string_pattern_mismatch": "Send the id exactly as the service gave it.",
    "string_too_short": "Send a longer text.",
    "string_too_long": "Shorten the text.",
    "string_unicode": "Don't cut text in the middle of a character.",
    "too_short": "Send at least {min_length}.",
    "too_long": "Send the last {max_length} at most.",
    "greater_than": "Send a number greater than {gt:g}.",
    "greater_than_equal": "Send a number greater than or equal to {ge:g}.",
    "less_than": "Send a number less than {lt:g}.",
    "less_than_equal": "Send a number less than or equal to {le:g}.",
}
_OFFSET_READ_AS_SPACE = re.compile(r":\d\d(\.\d+)? \d\d:?\d\d$")


def from_pydantic_error(error: "ErrorDetails", root: Location) -> Violation:
    """A mistake for which the service refuses the request."""
    location, value, context = (*root, *error["loc"]), error["input"], error.get("ctx", {})
    kind = "enum" if error["type"] == "literal_error" else error["type"]  # most of the service's choices are enums
    family = kind.partition("_")[0]
    if kind in _REMEDIES:
        remedy = _REMEDIES[kind].format(name=shorten(str(location[-1])), **context)
    elif family in _JSON_TYPES:
        remedy = _type_remedy(_JSON_TYPES[family], root)
    elif family == "datetime" and root[0] == "query" and _OFFSET_READ_AS_SPACE.search(value):
        remedy = "Encode the + of the offset as %2B; a raw + reads as a space."
    elif family in ("datetime", "date"):
        remedy = _FORMAT_REMEDIES["date" if family == "date" else "date-time"]
    else:
        remedy = _FORMAT_REMEDIES["email"] if "reason" in context else _SEE_SCHEMA
    return Violation(location, kind, error["msg"], None if kind == "missing" else value, remedy)


def from_schema_error(error: jsonschema_rs.ValidationError, root: Location) -> Violation:
    """A mistake in a value that Pydantic took: it converted the value, or else it doesn't know the keyword."""
    location, facts = (*root, *error.instance_path), error.kind.as_dict()
    match error.kind.name:
        case "anyOf" | "oneOf" if any(facts.get("context", ())):
            return from_schema_error(_likeliest_branch(error, facts["context"]), root)
        case "type":
            return converted(location, error.instance, min(facts["types"], key=lambda name: name == "null"))
        case "format" if facts["format"] in _FORMAT_REMEDIES:
            return converted(location, error.instance, facts["format"])
    return Violation(location, "value_error", shorten(error.message, 200), error.instance, _SEE_SCHEMA)


def converted(location: Location, value: Any, wanted: str) -> Violation:
    """A value that is not of the type or format that the contract wants, and that the service reads as one."""
    remedy = _FORMAT_REMEDIES.get(wanted) or _type_remedy(wanted, location)
    return Violation(location, "converted", f"Not a proper {wanted}; the service converts it", value, remedy, True)


def _type_remedy(wanted: str, location: Location) -> str:
    return f"Send a JSON {wanted}." if location[0] == "body" else _TEXT_REMEDIES.get(wanted, f"Send a {wanted}.")


def _likeliest_branch(
    error: jsonschema_rs.ValidationError, branches: list[list[jsonschema_rs.ValidationError]]
) -> jsonschema_rs.ValidationError:
    """The first error of the first branch that takes the value's type, or else of one that takes more than null."""

    def distance(each: jsonschema_rs.ValidationError) -> tuple[bool, bool]:
        is_wrong_type = each.kind.name == "type" and each.instance_path == error.instance_path
        return is_wrong_type, is_wrong_type and each.kind.as_dict()["types"] == ["null"]

    return min((errors[0] for errors in branches if errors), key=distance)
