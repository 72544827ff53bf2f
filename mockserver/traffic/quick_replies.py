"""Accepts the replies that plainly keep the contract, so that schemathesis is loaded only for the others.

It must never accept what `replies.check_reply` would refuse. What it doesn't accept is not yet wrong.
"""

from functools import cache
from typing import Any, NamedTuple

import orjson
from jsonschema_rs import Draft202012Validator

from mockserver.contract.document import document, event_schemas, resolve_in, response_in
from mockserver.contract.exchange import Exchange
from mockserver.contract.operations import Operation
from mockserver.traffic.evidence import Evidence

_JSON, _EVENTS = "application/json", "text/event-stream"


class _Expected(NamedTuple):
    """What the contract says of the replies with one status."""

    bodies: dict[str, Draft202012Validator]  # by media type
    headers: list[tuple[bytes, bool, Draft202012Validator]]  # name, whether it is required, its schema
    free_text: frozenset[str]  # the media types whose body may hold anything


def is_plainly_valid(evidence: Evidence) -> bool:
    exchange = evidence.exchange
    expected = _expected(evidence.dialect, evidence.operation, exchange.status)
    if expected is None:
        return False
    for name, is_required, validator in expected.headers:
        value = exchange.reply_header(name)
        if is_required if value is None else not validator.is_valid(_as_number(value)):
            return False
    if not expected.bodies:
        return not evidence.reply_body
    media_type = (exchange.reply_header(b"content-type") or "").partition(";")[0]
    if media_type not in expected.bodies:
        return False
    if evidence.reply_body is None or media_type in expected.free_text:
        return True
    try:
        if media_type == _EVENTS:
            return all(_is_valid_event(evidence.dialect, event.name, event.data) for event in evidence.events)
        return media_type == _JSON and expected.bodies[_JSON].is_valid(orjson.loads(evidence.reply_body))
    except ValueError:  # not JSON, or nested too deep for the validator
        return False


def is_free_text(dialect: str | None, operation: Operation, exchange: Exchange) -> bool:
    """Whether the contract gives this reply's body no shape, as with a query's streamed rows."""
    expected = _expected(dialect, operation, exchange.status)
    media_type = (exchange.reply_header(b"content-type") or "").partition(";")[0].strip().lower()
    return expected is not None and media_type in expected.free_text


def _as_number(text: str) -> int | str:
    return int(text) if text.isascii() and text.isdigit() and len(text) < 10 else text


def _is_valid_event(dialect: str | None, name: str, data: bytes) -> bool:
    return name in event_schemas(dialect) and event_validator(dialect, name).is_valid(orjson.loads(data))


@cache
def _expected(dialect: str | None, operation: Operation, status: int) -> _Expected | None:
    response = response_in(dialect, operation.template, operation.method, status)
    if response is None:
        return None
    headers = {name: resolve_in(dialect, header) for name, header in response.get("headers", {}).items()}
    schemas = {kind: body.get("schema", {}) for kind, body in response.get("content", {}).items()}
    return _Expected(
        {kind: _validator(dialect, schema) for kind, schema in schemas.items()},
        [
            (name.lower().encode(), header.get("required", False), _validator(dialect, header["schema"]))
            for name, header in headers.items()
        ],
        frozenset(kind for kind, schema in schemas.items() if kind != _JSON and schema == {"type": "string"}),
    )


@cache
def event_validator(dialect: str | None, name: str) -> Draft202012Validator:
    return _validator(dialect, event_schemas(dialect)[name])


def _validator(dialect: str | None, schema: dict[str, Any]) -> Draft202012Validator:
    return Draft202012Validator({**schema, "components": document(dialect)["components"]}, validate_formats=True)
