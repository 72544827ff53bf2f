"""Checks a document against the format's JSON Schema, and words each error for the author."""

import re
from collections.abc import Callable, Iterator
from functools import cache
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any

import jsonschema_rs
import orjson

from mockserver.contract.moments import parse_moment
from mockserver.faults import partial_data as partial_data  # declares its kind
from mockserver.faults.choices import schema_choices
from mockserver.scenario.durations import parse_duration
from mockserver.scenario.patterns import check_pattern
from mockserver.scenario.problems import KeyPath
from mockserver.scenario.source import Source
from mockserver.text import did_you_mean, show

if TYPE_CHECKING:
    from jsonschema import ValidationError

SCHEMA_FILE = Path(__file__).with_name("scenario.schema.json")
_MOST_ERRORS = 1000
_TYPE_NAMES = {
    "string": "text",
    "integer": "a whole number",
    "number": "a number",
    "boolean": "true or false",
    "array": "a list",
    "object": "a mapping",
    "null": "null",
}
_BOUNDS = {"minimum": "at least", "exclusiveMinimum": "more than", "maximum": "at most"}


def _is_moment(text: str) -> bool:
    return parse_moment(text) is not None and "1980" <= text < "3"


def _parses(parse: Callable[[str], object]) -> Callable[[str], bool]:
    def check(text: str) -> bool:
        try:
            parse(text)
        except (ValueError, re.error, OverflowError, RecursionError):
            return False
        return True

    return check


_FORMATS: dict[str, Callable[[str], bool]] = {
    "moment": _is_moment,
    "clock-start": lambda text: text == "now" or _is_moment(text),
    "scenario-duration": _parses(parse_duration),
    "python-regex": _parses(check_pattern),
}


@cache
def scenario_schema() -> Any:
    """The format's JSON Schema: the file, with the choices of a fault filled in from their declarations."""
    schema = orjson.loads(SCHEMA_FILE.read_bytes())
    for name, choices in schema_choices().items():
        schema["$defs"][name]["enum"] = choices
        del schema["$defs"][name]["type"]
    # The service's schemas bring more routes, so service_schemas.py checks the name.
    route = schema["$defs"]["faultRoute"]
    route.update(type="string", examples=route.pop("enum"))
    return schema


def _quick_validator(schema: dict[str, Any]) -> jsonschema_rs.Draft202012Validator:
    return jsonschema_rs.Draft202012Validator(schema, formats=_FORMATS, validate_formats=True)


@cache
def _screen() -> jsonschema_rs.Draft202012Validator:
    return _quick_validator(scenario_schema())


def fits_schema(data: Any) -> bool:
    return _screen().is_valid(data)


def check_schema(source: Source) -> None:
    # A valid file, the usual case, is spared jsonschema's import and its time on large files.
    if not fits_schema(source.data):
        _explain(source, scenario_schema())


def check_definition(source: Source, properties: dict[str, Any], required: tuple[str, ...] = ()) -> None:
    """Check a mapping that is no scenario but holds parts of one; `properties` may refer to the schema's `$defs`."""
    shape = {"type": "object", "additionalProperties": False, "properties": properties, "required": list(required)}
    schema = {**shape, "$defs": scenario_schema()["$defs"]}
    if not _quick_validator(schema).is_valid(source.data):
        _explain(source, schema)


def _explain(source: Source, schema: dict[str, Any]) -> None:
    from jsonschema import Draft202012Validator, FormatChecker

    formats = FormatChecker(())
    for name, check in _FORMATS.items():
        formats.checks(name)(lambda value, check=check: not isinstance(value, str) or check(value))
    known = len(source.problems)
    errors = Draft202012Validator(schema, format_checker=formats).iter_errors(source.data)
    for error in islice(errors, _MOST_ERRORS):
        for problem in islice(_describe(error, schema), _MOST_ERRORS):
            source.report(*problem)
    if len(source.problems) == known:
        # Python's $ also matches before a last line break, so the two validators can disagree on a pattern.
        failure = next(jsonschema_rs.Draft202012Validator(schema).iter_errors(source.data))
        source.report(
            tuple(failure.instance_path), f"{show(failure.instance)} is not allowed", "Remove the line break."
        )


def _describe(error: "ValidationError", root: dict[str, Any]) -> Iterator[tuple[KeyPath, str, str]]:
    path: KeyPath = tuple(error.absolute_path)
    value: Any = error.instance
    schema: Any = error.schema
    expected: Any = error.validator_value
    shown = show(value)
    if error.validator == "additionalProperties":
        for key in (key for key in value if key not in schema["properties"]):
            yield (*path, key), f"unknown key {show(key)}", _key_remedy(key, value[key], schema["properties"])
    elif remedy := _own_remedy(error, root):
        yield (*path, value) if "propertyNames" in error.schema_path else path, f"{shown} is not allowed", remedy
    elif error.validator == "required":
        yield from ((path, f"{key} is missing from {shown}", "Add it.") for key in expected if key not in value)
    elif error.validator == "enum":
        options = ", ".join(option if isinstance(option, str) else show(option) for option in expected)
        guess = did_you_mean(str(value), (option for option in expected if isinstance(option, str)), "")
        yield path, f"{shown} is not allowed", f"{guess} Write one of: {options}.".lstrip()
    elif error.validator == "type":
        kinds = [expected] if isinstance(expected, str) else expected
        yield path, f"{shown} is not {' or '.join(_TYPE_NAMES[kind] for kind in kinds)}", _type_remedy(value, kinds)
    elif error.validator in _BOUNDS:
        yield path, f"{shown} is out of range", f"Write a number that is {_BOUNDS[error.validator]} {expected:,}."
    elif error.validator == "maxItems":
        yield path, f"the list has {len(value):,} items", f"Keep {expected:,} at most."
    else:
        yield path, f"{shown} is empty", "Write some text."


def _own_remedy(error: "ValidationError", root: dict[str, Any]) -> str | None:
    """The `errorMessage` of the failed schema, or of the `allOf` rule that it is part of."""
    node: Any = root
    remedy = None
    for key in error.absolute_schema_path:
        if isinstance(node, dict):
            if "$ref" in node and key not in node:
                node = root["$defs"][node["$ref"].rpartition("/")[2]]
            remedy = node.get("errorMessage", remedy)
        node = node[key]
    return remedy


def _key_remedy(key: str, value: Any, known: dict[str, Any]) -> str:
    otherwise = f"The keys here are: {', '.join(known)}."
    if value is None:
        otherwise = f"Inside {{...}}, a comma ends the value: put text that holds one in quotes. {otherwise}"
    return did_you_mean(key, known, otherwise)


def _type_remedy(value: Any, kinds: list[str]) -> str:
    if value is None:
        return "Give it a value, or remove the key."
    if "string" in kinds:
        return "Put it in quotes."
    if "array" in kinds:
        return "Write [a, b], or start each item with a dash."
    if "object" in kinds:
        return "Write key: value pairs."
    if "boolean" in kinds:
        return "Write true or false, without quotes; yes, no, on and off are text in YAML 1.2."
    return "Write digits without quotes, units or thousands separators."
