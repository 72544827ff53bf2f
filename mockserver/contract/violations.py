"""A way in which a request breaks the contract, in the service's words and with a remedy in ours."""

from dataclasses import dataclass
from typing import Any

import jsonschema_rs

from mockserver.text import plural, show

Location = tuple[str | int, ...]


@dataclass(frozen=True, slots=True)
class Violation:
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
}
_BOUNDS = {
    "minimum": ("greater_than_equal", "greater than or equal to"),
    "exclusiveMinimum": ("greater_than", "greater than"),
    "maximum": ("less_than_equal", "less than or equal to"),
}
MOMENT_REMEDY = "Send a date and time with an offset, such as 2026-01-15T10:30:00Z."


def from_schema_error(error: jsonschema_rs.ValidationError, root: Location, schema: dict[str, Any]) -> Violation:
    location, value = (*root, *error.instance_path), error.instance
    keyword = str(error.schema_path[-1])
    for key in error.schema_path[:-1]:
        schema = schema[str(key)]
    expected = schema[keyword]
    match keyword:
        case "required":
            name = error.kind.as_dict()["property"]
            return Violation((*location, name), "missing", "Field required", None, f"Send {name}.")
        case "type":
            wanted = expected if isinstance(expected, str) else expected[0]
            kind, message = _TYPES[wanted]
            remedy = f"Send a JSON {wanted}." if root == ("body",) else f"Send an {wanted}."
        case "enum":
            *others, last = (f"'{option}'" for option in expected if option is not None)
            options = f"{', '.join(others)} or {last}"
            kind, message, remedy = "enum", f"Input should be {options}", f"Send {options}."
        case "pattern":
            kind, message = "string_pattern_mismatch", f"String should match pattern '{expected}'"
            remedy = "Send the id exactly as the service gave it."
        case "minLength":
            kind, message = "string_too_short", f"String should have at least {plural(expected, 'character')}"
            remedy = "Send some text."
        case "maxLength":
            kind, message = "string_too_long", f"String should have at most {expected} characters"
            remedy = "Shorten the text."
        case "maxItems":
            kind = "too_long"
            message = f"List should have at most {expected} items after validation, not {len(value)}"  # type: ignore[arg-type]
            remedy = f"Send the last {expected} at most."
        case "format" | "anyOf":
            kind, message = "datetime_from_date_parsing", "Input should be a valid datetime or date"
            remedy = MOMENT_REMEDY
        case _:
            kind, relation = _BOUNDS[keyword]
            message, remedy = f"Input should be {relation} {expected}", f"Send a number {relation} {show(expected)}."
    return Violation(location, kind, message, value, remedy)
