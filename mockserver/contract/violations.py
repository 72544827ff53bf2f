"""A way in which a request breaks the contract, in the service's words and with a remedy in ours."""

from typing import Any

import jsonschema_rs
from msgspec import Struct

from mockserver.contract.shapes import Location
from mockserver.text import plural, shorten, show


class Violation(Struct, frozen=True):
    """One mistake in a request: where it is, the service's type and message for it, and our remedy."""

    location: Location  # starts with "path", "query", "header" or "body"
    type: str
    message: str
    value: Any
    remedy: str
    tolerated: bool = False  # the request is served all the same
    optional_null: bool = False  # what --lenient reads as left out


_TYPES = {
    "string": ("string_type", "Input should be a valid string"),
    "boolean": ("bool_type", "Input should be a valid boolean"),
    "number": ("float_type", "Input should be a valid number"),
    "integer": ("int_parsing", "Input should be a valid integer, unable to parse string as an integer"),
    "array": ("list_type", "Input should be a valid list"),
    "object": ("dict_type", "Input should be a valid dictionary"),
    "null": ("none_required", "Input should be None"),
}
_BOUNDS = {
    "minimum": ("greater_than_equal", "greater than or equal to"),
    "exclusiveMinimum": ("greater_than", "greater than"),
    "maximum": ("less_than_equal", "less than or equal to"),
    "exclusiveMaximum": ("less_than", "less than"),
}
_TEXT_REMEDIES = {"integer": "Send an integer.", "boolean": "Send true or false."}
MOMENT_REMEDY = "Send a date and time with an offset, such as 2026-01-15T10:30:00Z."


def from_schema_error(error: jsonschema_rs.ValidationError, root: Location) -> Violation:
    """Word a validator's error. A keyword that has no wording of its own gets the validator's."""
    location, keyword, facts = (*root, *error.instance_path), error.kind.name, error.kind.as_dict()
    value: Any = error.instance
    limit: Any = facts.get("limit")
    match keyword:
        case "anyOf" | "oneOf" if any(facts.get("context", ())):
            return from_schema_error(_likeliest_branch(error, facts["context"]), root)
        case "required":
            name = facts["property"]
            return Violation((*location, name), "missing", "Field required", None, f"Send {name}.")
        case "type":
            wanted = min(facts["types"], key=lambda name: name == "null")
            kind, message = _TYPES[wanted]
            remedy = f"Send a JSON {wanted}." if root[0] == "body" else _TEXT_REMEDIES.get(wanted, f"Send a {wanted}.")
        case "enum":
            *others, last = (f"'{option}'" for option in facts["options"] if option is not None)
            options = f"{', '.join(others)} or {last}" if others else last
            kind, message, remedy = "enum", f"Input should be {options}", f"Send {options}."
        case "pattern":
            kind, message = "string_pattern_mismatch", f"String should match pattern '{facts['pattern']}'"
            remedy = "Send the id exactly as the service gave it."
        case "minLength":
            kind, message = "string_too_short", f"String should have at least {plural(int(limit), 'character')}"
            remedy = "Send some text." if limit == 1 else "Send a longer text."
        case "maxLength":
            kind, message = "string_too_long", f"String should have at most {limit} characters"
            remedy = "Shorten the text."
        case "minItems":
            kind, remedy = "too_short", f"Send at least {limit}."
            message = f"List should have at least {plural(int(limit), 'item')} after validation, not {len(value)}"
        case "maxItems":
            kind, remedy = "too_long", f"Send the last {limit} at most."
            message = f"List should have at most {limit} items after validation, not {len(value)}"
        case "format" if facts["format"] in ("date", "date-time"):
            kind, message = "datetime_from_date_parsing", "Input should be a valid datetime or date"
            remedy = MOMENT_REMEDY
        case _ if keyword in _BOUNDS:
            kind, relation = _BOUNDS[keyword]
            message, remedy = f"Input should be {relation} {limit}", f"Send a number {relation} {show(limit)}."
        case _:
            kind, message, remedy = "value_error", shorten(error.message, 200), "See the schema in /openapi.json."
    return Violation(location, kind, message, value, remedy)


def _likeliest_branch(
    error: jsonschema_rs.ValidationError, branches: list[list[jsonschema_rs.ValidationError]]
) -> jsonschema_rs.ValidationError:
    """The first error of the first branch that takes the value's type, or else of one that takes more than null."""

    def distance(each: jsonschema_rs.ValidationError) -> tuple[bool, bool]:
        is_wrong_type = each.kind.name == "type" and each.instance_path == error.instance_path
        return is_wrong_type, is_wrong_type and each.kind.as_dict()["types"] == ["null"]

    return min((errors[0] for errors in branches if errors), key=distance)
