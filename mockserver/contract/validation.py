"""Checks a request against its operation. The server and the traffic checks both go through here."""

import re
from collections.abc import Iterator, Mapping
from itertools import islice
from typing import Any

import jsonschema_rs
from msgspec import Struct
from msgspec.structs import replace

from mockserver.contract.json_text import BadJSON, parse_json
from mockserver.contract.moments import parse_moment
from mockserver.contract.operations import Operation, Schema
from mockserver.contract.shapes import Location, Shape, described_objects, shape_of
from mockserver.contract.violations import Violation, from_schema_error

_MOST_VIOLATIONS = 20
_SHORT_LIST = 1000
_INTEGER = re.compile(r"[+-]?[0-9]{1,100}")
_NUMBER = re.compile(r"[+-]?[0-9]{1,100}\.[0-9]{1,100}")
_BOOLEANS = dict.fromkeys(("true", "1", "yes", "on"), True) | dict.fromkeys(("false", "0", "no", "off"), False)
_JSON_TYPE = re.compile(r"application/([^;]+\+)?json\s*(;|$)", re.IGNORECASE)
_OFFSET_READ_AS_SPACE = re.compile(r":\d\d(\.\d+)? \d\d:?\d\d$")
_CONTENT_TYPE_REMEDY = "Send the header Content-Type: application/json."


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
    if operation.body is not None and body is not None and (body or operation.body.is_required):
        result.body = _read_body(operation.body, content_type, body, lenient, result.violations)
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
    """A parameter's text as the type that its schema names, if it can be read so."""
    if isinstance(sent, list):
        return [_typed(shape_of(shape.items or shape.schema), text) for text in sent]
    types = shape.types
    if "string" in types:
        return sent
    if ("integer" in types or "number" in types) and _INTEGER.fullmatch(sent):
        return int(sent)
    if "number" in types and _NUMBER.fullmatch(sent):
        return float(sent)
    return _BOOLEANS.get(sent.lower(), sent) if "boolean" in types else sent


def _read_parameter(location: Location, parameter: Schema, sent: str | list[str], violations: list[Violation]) -> Any:
    value, is_moment = _typed(parameter.shape, sent), parameter.shape.is_moment
    is_valid = parameter.validator.is_valid(value)
    if not is_valid:
        violation = _tolerate_loose_date(from_schema_error(next(parameter.validator.iter_errors(value)), location))
        if is_moment and _OFFSET_READ_AS_SPACE.search(value):
            violation = replace(violation, remedy="Encode the + of the offset as %2B; a raw + reads as a space.")
        violations.append(violation)
    if not is_moment:
        return value
    moment = parse_moment(value)
    if moment is None and is_valid:
        # A leap second, or the year 0: RFC 3339 has them and the service doesn't.
        message = "Input should be a valid datetime or date"
        violations.append(Violation(location, "datetime_from_date_parsing", message, value, "Send a real instant."))
    return moment


def _read_body(
    schema: Schema, content_type: str | None, data: bytes, lenient: bool, violations: list[Violation]
) -> Any:
    if not data:
        violations.append(Violation(("body",), "missing", "Field required", None, "Send a JSON object, even if empty."))
        return None
    if content_type is None:
        location = ("header", "content-type")
        violations.append(Violation(location, "missing", "Field required", None, _CONTENT_TYPE_REMEDY, tolerated=True))
    elif content_type != "application/json" and not _JSON_TYPE.match(content_type):
        message = "Input should be a valid dictionary or object to extract fields from"
        violations.append(Violation(("body",), "model_attributes_type", message, content_type, _CONTENT_TYPE_REMEDY))
        return None
    try:
        body = parse_json(data)
    except BadJSON as error:
        remedy = "Send the body uncompressed." if data[:2] == b"\x1f\x8b" else f"Send plain JSON in UTF-8 ({error})."
        violations.append(Violation(("body", error.position), "json_invalid", "JSON decode error", None, remedy))
        return None
    if not schema.validator.is_valid(body):
        violations.extend(islice(_body_violations(schema, body, lenient), _MOST_VIOLATIONS))
    return body


def _body_violations(schema: Schema, body: Any, lenient: bool) -> list[Violation]:
    """List a body's mistakes, refusals first. Fields that the request can do without are taken out of `body`."""
    taken_out = list(_take_out_spare_fields(schema.definition, body, ("body",), lenient))
    try:
        schema.validator.validate(body)
    except jsonschema_rs.ValidationError as first:
        # The validator collects every error before it yields one, so only a body of few values is asked for all.
        errors = schema.validator.iter_errors(body) if _has_short_lists(schema.definition, body) else [first]
        taken_out[:0] = [from_schema_error(error, ("body",)) for error in errors]
    return sorted(taken_out, key=lambda violation: violation.tolerated)


def _take_out_spare_fields(definition: dict[str, Any], body: Any, root: Location, lenient: bool) -> Iterator[Violation]:
    """Remove optional fields that hold a forbidden null, or a date in a form that only the service reads."""
    for location, shape, fields in list(described_objects(definition, body, root)):
        for name, field in shape.properties.items():
            if name not in fields or name in shape.required:
                continue
            value = fields[name]
            if value is not None and not shape_of(field).is_moment:
                continue
            error = next(Schema(field).validator.iter_errors(value), None)
            if error is None:
                continue
            violation = from_schema_error(error, (*location, name))
            if value is None:
                remedy = f"Leave {name} out, or give it a value; null is not allowed here."
                yield replace(violation, remedy=remedy, tolerated=lenient, optional_null=True)
            else:
                yield _tolerate_loose_date(violation)
            del fields[name]


def _has_short_lists(definition: dict[str, Any], body: Any) -> bool:
    return all(
        len(value) <= _SHORT_LIST
        for _, _, fields in described_objects(definition, body, ())
        for value in fields.values()
        if isinstance(value, list)
    )


def _tolerate_loose_date(violation: Violation) -> Violation:
    """The service reads more forms of a date than the contract's date-time allows."""
    value = violation.value
    readable = violation.type.startswith("datetime") and isinstance(value, str) and parse_moment(value) is not None
    return replace(violation, message="Not an RFC 3339 date-time", tolerated=True) if readable else violation
