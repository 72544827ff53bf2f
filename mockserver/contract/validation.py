"""Checks a request against its operation. The server and the traffic checks both go through here.

A value that plainly keeps the contract passes at once. Any other is judged by Pydantic, as in the service: what that
refuses is a 422, and what it converts is tolerated.
"""

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from datetime import datetime
from typing import Any

import jsonschema_rs
from msgspec import Struct
from msgspec.structs import replace

from mockserver.contract.json_text import BadJSON
from mockserver.contract.moments import moment_of, parse_moment
from mockserver.contract.operations import RUN_OPERATIONS, Operation, Schema
from mockserver.contract.request_json import Undecodable, read_request_json, without_surrogates
from mockserver.contract.shapes import Location, Shape, described_objects, shape_of
from mockserver.contract.violations import (
    BROKEN_JSON,
    NOT_STANDARD,
    UNDECODABLE,
    Violation,
    converted,
    from_pydantic_error,
    from_schema_error,
)

_MOST_VIOLATIONS = 20
# Validators collect every error before they give one, so a body of more values is asked for the first alone.
_FEW_VALUES = 10_000
_INTEGER = re.compile(r"-?[0-9]{1,18}")
_NUMBER = re.compile(r"-?[0-9]{1,100}(\.[0-9]{1,100})?")
_BOOLEANS = {"true": True, "false": False}
_JSON_TYPE = re.compile(r"application/([^;/]*\+)?json\s*(;|$)", re.IGNORECASE)
_NOT_STANDARD = Violation(
    ("body",),
    NOT_STANDARD,
    "Not standard JSON; the service reads it all the same",
    None,
    "Send UTF-8 with no byte order mark, no NaN or Infinity, and no text that is cut in the middle of a character.",
    tolerated=True,
)


class Query(dict[str, str]):
    """A query string's last value for each name. `pairs` has them all, for a parameter that is a list."""

    __slots__ = ("pairs", "valid_as")

    def __init__(self, pairs: list[tuple[str, str]]) -> None:
        super().__init__(pairs)
        self.pairs = pairs
        # Requests to one target share a Query, so it keeps the operation and path that it passed with, and its values.
        self.valid_as: tuple[Operation, Mapping[str, str], dict[str, Any]] | None = None


class Validated(Struct):
    """A request's query and body as values, and what is wrong with it."""

    query: dict[str, Any]  # typed, with defaults; dates are moments
    body: Any
    violations: list[Violation]

    @property
    def refusals(self) -> list[Violation]:
        return [violation for violation in self.violations if not violation.tolerated]


def validate_request(
    operation: Operation,
    path: Mapping[str, str],
    query: Query,
    content_type: str | None,
    body: bytes | None,
    *,
    lenient: bool = False,
) -> Validated:
    """A `body` of None was not captured, and is not judged."""
    known = query.valid_as
    if known and known[0] is operation and known[1] is path:
        result = Validated(known[2].copy(), None, [])
    else:
        result = _read_target(operation, path, query)
    if operation.body is not None and body is not None:
        result.body, violations = _read_body(operation, operation.body, content_type, body, lenient)
        result.violations += sorted(violations, key=lambda violation: violation.tolerated)[:_MOST_VIOLATIONS]
    return result


def _read_target(operation: Operation, path: Mapping[str, str], query: Query) -> Validated:
    result = Validated({}, None, [])
    for name, parameter in operation.path_parameters.items():
        _read_parameter(("path", name), parameter, path[name], result.violations)
    for name, parameter in operation.query_parameters.items():
        if name in query:
            sent = [text for key, text in query.pairs if key == name] if parameter.shape.items else query[name]
            result.query[name] = _read_parameter(("query", name), parameter, sent, result.violations)
        else:
            result.query[name] = parameter.default
            if parameter.is_required:
                result.violations.append(Violation(("query", name), "missing", "Field required", None, f"Send {name}."))
    if not result.violations:
        query.valid_as = (operation, path, result.query.copy())
    return result


def _typed(shape: Shape, sent: str | list[str]) -> Any:
    """A parameter's text as the type that its schema names, if it is written in the usual way."""
    if isinstance(sent, list):
        return [_typed(shape_of(shape.items or shape.schema), text) for text in sent]
    types = shape.types
    if "string" in types:
        return sent
    if "integer" in types and _INTEGER.fullmatch(sent):
        return int(sent)
    if "number" in types and _NUMBER.fullmatch(sent):
        return float(sent)
    return _BOOLEANS.get(sent.lower(), sent) if "boolean" in types else sent


def _read_parameter(location: Location, parameter: Schema, sent: str | list[str], violations: list[Violation]) -> Any:
    typed = value = _typed(parameter.shape, sent)
    if not (parameter.validator.is_valid(typed) and _is_plain(parameter.shape, typed)):
        value, refusals = _coerce(parameter, sent, location)
        violations += refusals or _contract_violations(parameter, typed, location)
        if refusals:
            return None
    if parameter.shape.is_moment:
        with suppress(TypeError, ValueError):  # the schema may allow more than times
            return moment_of(datetime.fromisoformat(value))
    return value


def _read_body(
    operation: Operation, schema: Schema, content_type: str | None, data: bytes, lenient: bool
) -> tuple[Any, list[Violation]]:
    if data and not _JSON_TYPE.match(content_type or ""):
        # FastAPI hands the model the bytes as they are.
        remedy, refusals = "Send the header Content-Type: application/json.", _coerce(schema, data, ("body",))[1]
        return None, [replace(refusal, value=content_type, remedy=remedy) for refusal in refusals]
    try:
        sent, is_standard = read_request_json(data or b"null")
    except (BadJSON, Undecodable) as error:
        return None, [_unreadable(data, error)]
    if sent is None and (schema.is_required or not data):
        missing = Violation(("body",), "missing", "Field required", None, "Send a JSON object, even if empty.")
        return None, [missing] if schema.is_required else []
    is_valid = is_standard and schema.validator.is_valid(sent)
    if is_valid and all(_is_plain(shape, value) for _, shape, value in _fields(schema, sent)):
        return sent, []
    fail_fast = data.count(b",") > _FEW_VALUES
    if is_standard:
        return _judge_body(schema, sent, lenient, fail_fast)
    # Pydantic refuses a lone surrogate in a text that has limits, but the service was seen to take one in a question.
    refusals = [] if operation.id in RUN_OPERATIONS else _coerce(schema, sent, ("body",), fail_fast)[1]
    body, violations = _judge_body(schema, without_surrogates(sent), lenient, fail_fast)
    return body, [*(refusals if any(each.type == "string_unicode" for each in refusals) else violations), _NOT_STANDARD]


def _unreadable(data: bytes, error: BadJSON | Undecodable) -> Violation:
    remedy = "Send the body uncompressed." if data[:2] == b"\x1f\x8b" else f"Send plain JSON in UTF-8 ({error})."
    if isinstance(error, BadJSON):
        return Violation(("body", error.position), BROKEN_JSON, "JSON decode error", None, remedy)
    return Violation(("body",), UNDECODABLE, "There was an error parsing the body", None, remedy)


def _judge_body(schema: Schema, sent: Any, lenient: bool, fail_fast: bool) -> tuple[Any, list[Violation]]:
    """The body as the service reads it, and its mistakes."""
    body, refusals = _coerce(schema, sent, ("body",), fail_fast)
    violations = _take_out_nulls(schema, sent, refusals, lenient)
    if violations and all(violation.optional_null for violation in violations):
        body, refusals = _coerce(schema, sent, ("body",), fail_fast)
        violations += refusals
    return body, violations if refusals else violations + _conversions(schema, sent, fail_fast)


def _take_out_nulls(schema: Schema, sent: Any, refusals: list[Violation], lenient: bool) -> list[Violation]:
    """Delete the optional fields that were refused for being null, and give the refusals with those marked."""
    owners = {
        (*location, name): fields
        for location, shape, fields in described_objects(schema.definition, sent, ("body",))
        for name in shape.properties
        if name in fields and fields[name] is None and name not in shape.required
    }
    violations = list(refusals)
    for index, violation in enumerate(refusals):
        if (fields := owners.pop(violation.location, None)) is not None:
            del fields[name := str(violation.location[-1])]
            remedy = f"Leave {name} out, or give it a value; null is not allowed here."
            violations[index] = replace(violation, remedy=remedy, tolerated=lenient, optional_null=True)
    return violations


def _conversions(schema: Schema, sent: Any, fail_fast: bool) -> list[Violation]:
    """Where a body that Pydantic took breaks the contract."""
    found = {each.location: each for each in _contract_violations(schema, sent, ("body",), fail_fast)}
    for location, shape, value in _fields(schema, sent):
        if shape.is_moment and location in found:
            found[location] = converted(location, value, "date-time")
        elif shape.schema.get("format") == "email" and str(value).endswith(">"):  # the validator lets a name pass
            found[location] = converted(location, value, "email")
    return list(found.values())


def _is_plain(shape: Shape, value: Any) -> bool:
    """Whether the service is sure to take a value that the contract allows. A leap second is one that it doesn't."""
    if not isinstance(value, str):
        return True
    if shape.is_moment:
        return parse_moment(value) is not None and not value.endswith("z")
    return shape.schema.get("format") != "email" and not ("x-read-as" in shape.schema and value.isspace())


def _fields(schema: Schema, body: Any) -> Iterator[tuple[Location, Shape, Any]]:
    """Each field of a body that the schema describes: its place, its shape and its value."""
    for location, shape, fields in described_objects(schema.definition, body, ("body",)):
        for name, value in fields.items():
            if name in shape.properties:
                yield (*location, name), shape_of(shape.properties[name]), value


def _coerce(schema: Schema, sent: Any, root: Location, fail_fast: bool = False) -> tuple[Any, list[Violation]]:
    from mockserver.contract.coercion import coerce

    value, errors = coerce(schema.definition, sent, fail_fast)
    return value, [from_pydantic_error(error, root) for error in errors]


def _contract_violations(schema: Schema, sent: Any, root: Location, fail_fast: bool = False) -> list[Violation]:
    """Where a value that Pydantic took breaks the contract."""
    try:
        schema.validator.validate(sent)
    except jsonschema_rs.ValidationError as first:
        errors = [first] if fail_fast else schema.validator.iter_errors(sent)
        return [from_schema_error(error, root) for error in errors]
    return []
