"""Reads a value as the service's Pydantic models do, by a validator that is built from the contract's schema.

Pydantic is slow to load, so only a request that needs its judgement imports this.
"""

import sys
from collections.abc import Callable
from datetime import date, datetime
from functools import partial
from itertools import islice
from typing import Any

from pydantic_core import ErrorDetails, PydanticKnownError, SchemaError, SchemaValidator, ValidationError
from pydantic_core import core_schema as core

from mockserver.contract.document import follow

_BOUNDS = {"minimum": "ge", "exclusiveMinimum": "gt", "maximum": "le", "exclusiveMaximum": "lt"}
_MOST_FORBIDDEN_KEYS = 100
# By the schema's id, and whether lists fail fast. Each entry holds its schema, so that the id is not reused.
_VALIDATORS: dict[tuple[int, bool], tuple[Any, SchemaValidator]] = {}


def coerce(schema: dict[str, Any], value: Any, fail_fast: bool = False) -> tuple[Any, list[ErrorDetails]]:
    """The value with its parts converted to their types, or else the value as it was and Pydantic's errors.

    It stays JSON: dates are ISO text, and objects keep their unknown keys. With `fail_fast`, a list gives the errors of
    its first bad item alone.
    """
    try:
        return _within_64_bits(_validate(schema, fail_fast, value)), []
    except ValidationError as error:
        return value, error.errors(include_url=False)


def _within_64_bits(value: Any) -> Any:
    """Pydantic reads any digits as an integer. One that no reply or report could carry becomes the nearest that can."""
    if isinstance(value, dict):
        return {key: _within_64_bits(item) for key, item in value.items()}
    if isinstance(value, list):
        return list(map(_within_64_bits, value))
    return max(-(2**63), min(value, 2**64 - 1)) if type(value) is int else value


def _validate(schema: dict[str, Any], fail_fast: bool, value: Any) -> Any:
    key = (id(schema), fail_fast)
    if key not in _VALIDATORS:
        _VALIDATORS[key] = (schema, SchemaValidator(_translate(schema, fail_fast)))
    return _VALIDATORS[key][1].validate_python(value)


def _translate(schema: dict[str, Any] | bool, fail_fast: bool) -> core.CoreSchema:
    """The Pydantic type for which FastAPI would have written this schema. Other keywords are left out."""
    if isinstance(schema, bool):
        return core.any_schema()
    if reader := _READERS.get(str(schema.get("x-read-as"))):
        return _then(reader, _text(schema))
    if "$ref" in schema:
        # Followed when a value gets there, as a schema may refer to itself.
        return core.no_info_plain_validator_function(partial(_validate, follow(schema["$ref"]), fail_fast))
    if options := schema.get("enum", [schema["const"]] if "const" in schema else None):
        literal = core.literal_schema([each for each in options if each is not None] or options)
        return core.nullable_schema(literal) if None in options else literal
    if isinstance(types := schema.get("type"), list):
        return _union([{**schema, "type": each} for each in types], None, fail_fast)
    if types:
        return _of_type(schema, fail_fast)
    if branches := schema.get("anyOf") or schema.get("oneOf"):
        return _union(branches, schema.get("discriminator"), fail_fast)
    return core.chain_schema([_translate(part, fail_fast) for part in schema.get("allOf") or [True]])


def _union(branches: list[Any], discriminator: dict[str, Any] | None, fail_fast: bool) -> core.CoreSchema:
    choices = [each for each in branches if isinstance(each, dict) and each.get("type") != "null"]
    union: core.CoreSchema
    if discriminator and "mapping" in discriminator:
        tagged = {tag: _translate({"$ref": name}, fail_fast) for tag, name in discriminator["mapping"].items()}
        union = core.tagged_union_schema(tagged, discriminator["propertyName"], from_attributes=True)
    elif len(choices) > 1:
        union = core.union_schema([_choice(each, fail_fast) for each in choices])
    else:
        union = _translate(choices[0] if choices else True, fail_fast)
    return core.nullable_schema(union) if len(choices) < len(branches) else union


def _choice(schema: dict[str, Any], fail_fast: bool) -> core.CoreSchema | tuple[core.CoreSchema, str]:
    """A branch of a union. That of a model has its name, which the place of an error then shows."""
    choice = _translate(schema, fail_fast)
    return (choice, schema["$ref"].rpartition("/")[2]) if "$ref" in schema else choice


def _of_type(schema: dict[str, Any], fail_fast: bool) -> core.CoreSchema:
    bounds: dict[str, Any] = {name: schema[keyword] for keyword, name in _BOUNDS.items() if keyword in schema}
    match schema["type"], schema.get("format"):
        case "string", "date-time":
            return _then(datetime.isoformat, core.datetime_schema())
        case "string", "date":
            return _then(date.isoformat, core.date_schema())
        case "string", "email":
            return _then(_email, core.str_schema())
        case "string", _:
            return _text(schema)
        case "integer", _:
            whole: dict[str, Any] = {name: int(bound) for name, bound in bounds.items() if bound % 1 == 0}
            return core.int_schema(**whole)
        case "number", _:
            return core.float_schema(**bounds)
        case "boolean", _:
            return core.bool_schema()
        case "array", _:
            items = _translate(schema.get("items", True), fail_fast)
            return core.list_schema(items, fail_fast=fail_fast, **_lengths(schema, "minItems", "maxItems"))
        case "object", _ if "properties" in schema or "required" in schema:
            return _model(schema, fail_fast)
        case "object", _:
            return core.dict_schema(values_schema=_translate(schema.get("additionalProperties", True), fail_fast))
    return core.any_schema()


def _text(schema: dict[str, Any]) -> core.CoreSchema:
    pattern = schema.get("pattern")
    try:
        SchemaValidator(core.str_schema(pattern=pattern))
    except SchemaError:
        pattern = None  # such as one that looks ahead, which the contract's validator then judges
    return core.str_schema(pattern=pattern, **_lengths(schema, "minLength", "maxLength"))


def _lengths(schema: dict[str, Any], least: str, most: str) -> dict[str, Any]:
    """JSON Schema takes 2.0 and 1e30 for a length, and Pydantic doesn't."""
    keywords = {"min_length": least, "max_length": most}
    return {name: min(int(schema[keyword]), sys.maxsize) for name, keyword in keywords.items() if keyword in schema}


def _model(schema: dict[str, Any], fail_fast: bool) -> core.CoreSchema:
    fields, described, required = {}, schema.get("properties", {}), schema.get("required", ())
    for name in dict.fromkeys((*described, *required)):
        kind = _translate(described.get(name, True), fail_fast)
        fields[name] = core.model_field(kind if name in required else core.with_default_schema(kind, default=None))
    is_closed = schema.get("additionalProperties") is False
    model = core.model_fields_schema(fields, extra_behavior="forbid" if is_closed else "ignore", from_attributes=True)

    def read(sent: Any, validate: core.ValidatorFunctionWrapHandler) -> dict[str, Any]:
        if is_closed and isinstance(sent, dict):
            # Each unknown key is an error, and a body may hold a million.
            sent = dict(islice(sent.items(), len(fields) + _MOST_FORBIDDEN_KEYS)) | {
                name: sent[name] for name in fields if name in sent
            }
        values = validate(sent)[0]
        return {name: values.get(name, value) for name, value in sent.items()}

    return core.no_info_wrap_validator_function(read, model)


def _then(function: Callable[[Any], Any], schema: core.CoreSchema) -> core.CoreSchema:
    return core.no_info_after_validator_function(function, schema)


def _email(text: str) -> str:
    from pydantic import validate_email

    return validate_email(text)[1]


def _iso_date(text: str) -> str | None:
    try:
        return datetime.fromisoformat(text).isoformat() if text else None
    except ValueError:
        raise PydanticKnownError("datetime_from_date_parsing", {"error": "not in ISO 8601"}) from None


def _query(text: str) -> str:
    if not text.strip():
        raise ValueError("Query cannot be empty")
    return text


# The texts that the service reads with code of its own, by their `x-read-as` in the contract.
_READERS: dict[str, Callable[[str], str | None]] = {"iso-date": _iso_date, "query": _query}
