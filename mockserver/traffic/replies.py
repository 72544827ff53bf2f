"""Checks a reply and its stream events against the contract, with schemathesis. Slow to import."""

import threading
from functools import cache
from typing import Any

import requests
import schemathesis
from schemathesis import checks
from schemathesis.errors import FailureGroup
from schemathesis.openapi.checks import JsonSchemaError

from mockserver.contract.document import document, event_schemas
from mockserver.contract.exchange import Exchange
from mockserver.contract.json_text import BadJSON, parse_json
from mockserver.contract.operations import Operation
from mockserver.text import shorten, show
from mockserver.traffic.findings import Finding, json_pointer
from mockserver.traffic.masking import scrub, secrets_of
from mockserver.traffic.quick_replies import event_validator, is_free_text
from mockserver.traffic.sse import is_event_stream, read_events

_HEAD_CHECKS = [checks.status_code_conformance, checks.content_type_conformance, checks.response_headers_conformance]
_ALL_CHECKS = [*_HEAD_CHECKS, checks.response_schema_conformance]
_MOST_FAILURES = 20
_REMEDY = (
    "The reply differs from the contract at /openapi.json; clients tested only against the mock may not expect it."
)
# Schemathesis keeps state in a validator while it checks a stream.
_ONE_AT_A_TIME = threading.Lock()


@cache
def _schema(dialect: str | None) -> Any:
    return schemathesis.openapi.from_dict(document(dialect))


@cache
def _case(dialect: str | None, operation: Operation) -> tuple[Any, requests.PreparedRequest]:
    """One stand-in request serves an operation's replies, as none of these checks reads it."""
    path = operation.template.replace("{", "").replace("}", "")
    found = _schema(dialect).find_operation_by_path(operation.method, path)
    case = found.Case(path_parameters={name: name for name in operation.path_parameters})
    return case, requests.Request(operation.method, f"http://localhost{path}").prepare()


def check_reply(exchange: Exchange, operation: Operation, dialect: str | None) -> list[Finding]:
    body = None if is_free_text(dialect, operation, exchange) else exchange.reply_body
    headers = {name.decode("latin-1"): [value.decode("latin-1")] for name, value in exchange.reply_headers}
    is_stream = exchange.status == 200 and is_event_stream(exchange.reply_header(b"content-type"))
    if is_stream and body:
        # Written anew from the whole events, as a recording may stop in mid-frame.
        body = b"".join(event.encode() for event in read_events(body))
    with _ONE_AT_A_TIME:
        case, request = _case(dialect, operation)
        response = schemathesis.Response(exchange.status, headers, body or b"", request, elapsed=0.0, verify=False)
        try:
            case.validate_response(response, checks=_HEAD_CHECKS if body is None else _ALL_CHECKS)
        except FailureGroup as group:
            failures = sorted(group.exceptions, key=_order)[:_MOST_FAILURES]
            return [_finding(failure, exchange, is_stream, dialect) for failure in failures]
    return []


def _order(failure: Any) -> tuple[str, str]:
    return failure.title, str(getattr(failure, "instance_path", ""))


def _finding(failure: Any, exchange: Exchange, is_stream: bool, dialect: str | None) -> Finding:
    in_event = is_stream and "SSE" in failure.title
    rule, location = ("event-schema", "event") if in_event else ("response-schema", "reply")
    secrets = secrets_of(exchange)
    if not isinstance(failure, JsonSchemaError):
        detail = " ".join(failure.message.split())
        message = shorten(scrub(f"{failure.title}: {detail}", secrets), 200)
        return Finding(rule, message, _REMEDY, location, kind=f"{exchange.status} {failure.title}")
    error: Any = failure
    message = failure.validation_message
    if in_event and not failure.instance_path:
        # Schemathesis says only that the event fits no branch of the schema, so the place is looked up here.
        event: Any = failure.instance
        name = shorten(scrub(event["event"], secrets))
        location = f"event {name}"
        if event["event"] not in event_schemas(dialect):
            return Finding(rule, "The contract has no event of this name", _REMEDY, "event", "/event", name)
        try:
            payload = parse_json(event["data"].encode())
        except BadJSON:
            return Finding(rule, "The event's data is not JSON", _REMEDY, location, "/data")
        error = next(event_validator(dialect, event["event"]).iter_errors(payload), failure)
        message = error.message
    keyword = str(error.schema_path[-1]) if error.schema_path else ""
    message = shorten(scrub(message, secrets), 200)
    # These name a field and no value, so each field is a mistake of its own.
    names_field = keyword in ("required", "dependentRequired", "additionalProperties")
    value = None if names_field else shorten(scrub(show(error.instance, 5000), secrets))
    kind = f"{exchange.status} {message if names_field else keyword}"
    return Finding(rule, message, _REMEDY, location, json_pointer(error.instance_path), value, kind)
