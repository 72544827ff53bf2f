"""What can be told from one request: its schema, its fields, its credential and its mode."""

from collections.abc import Iterator
from itertools import islice
from typing import Any

from mockserver import limits
from mockserver.contract.exchange import Exchange
from mockserver.contract.json_text import json_object
from mockserver.contract.operations import RUN_OPERATIONS, Operation
from mockserver.contract.shapes import described_objects
from mockserver.contract.validation import Validated
from mockserver.simulation.admission import asked_mode
from mockserver.simulation.operators import MODES, OPERATORS, find_operator
from mockserver.text import did_you_mean, show
from mockserver.traffic.findings import Finding, json_pointer
from mockserver.traffic.masking import is_secret_name, mask, scrub, secrets_of

_MOST_UNKNOWN = 20
_PAGING_WORDS = ("page", "offset", "next_cursor", "after", "skip")


def check_request(exchange: Exchange, operation: Operation, validated: Validated) -> list[Finding]:
    findings = list(islice(_unknown_fields(exchange, operation, validated.body), _MOST_UNKNOWN))
    for violation in validated.violations:
        location, *parts = violation.location
        has_value = violation.type not in ("missing", "json_invalid")
        pointer = None if violation.type == "json_invalid" else json_pointer(parts)
        value = _shown(violation.value, exchange) if has_value else None
        findings.append(
            Finding(
                "request-schema", violation.message, violation.remedy, str(location), pointer, value, violation.type
            )
        )
    if exchange.status == 413:
        remedy = f"Keep it within {limits.BODY_BYTES // limits.MIB} MiB."
        findings.append(Finding("request-schema", "The body is too large", remedy, "body", kind="too_large"))
    elif exchange.status == 401 and not exchange.is_altered:
        findings += _credential(exchange)
    if operation.id in RUN_OPERATIONS and isinstance(validated.body, dict):
        findings += _mode(exchange, validated.body)
    return findings


def _shown(value: Any, exchange: Exchange) -> str:
    # Scrubbed before it is shortened, or the start of a secret would get through.
    text = scrub(show(value, 5000), secrets_of(exchange))
    return text if len(text) <= 80 else text[:77] + "..."


def _unknown_fields(exchange: Exchange, operation: Operation, body: Any) -> Iterator[Finding]:
    for name, value in exchange.query.items():
        if name not in operation.query_parameters and not (name == "token" and operation.takes_query_token):
            remedy = did_you_mean(name, operation.query_parameters, "Leave it out.")
            if name in _PAGING_WORDS and "cursor" in operation.query_parameters:
                remedy = "To page, send the last page's next_cursor as cursor."
            yield _unknown(exchange, "query", (name,), value, remedy)
    for location, shape, fields in described_objects(operation.body.definition, body, ()) if operation.body else ():
        for name, value in fields.items():
            if name not in shape.properties:
                remedy = did_you_mean(name, shape.properties, "Leave it out.")
                yield _unknown(exchange, "body", (*location, name), value, remedy)


def _unknown(exchange: Exchange, location: str, parts: tuple[str | int, ...], value: Any, remedy: str) -> Finding:
    hidden = isinstance(value, str) and is_secret_name(str(parts[-1]))
    shown = show(mask(value)) if hidden else _shown(value, exchange)
    pointer = scrub(json_pointer(parts), secrets_of(exchange))
    return Finding("unknown-field", "The service ignores this field", remedy, location, pointer, shown)


def _credential(exchange: Exchange) -> Iterator[Finding]:
    credential = exchange.credential
    if credential is None:
        # A browser's HAR has no credentials; the reply tells whether there was one.
        if json_object(exchange.reply_body).get("detail", "Authentication required") == "Authentication required":
            remedy = "Send X-API-Key: KEY, or Authorization: Bearer TOKEN with that very spelling."
            yield Finding("missing-credential", "The request has no credential", remedy, "header")
    elif not credential.is_key and credential.value.startswith("rfs"):
        remedy = "Send the key in X-API-Key. Authorization: Bearer and ?token= take login tokens only."
        yield Finding("key-as-bearer", "An API key is sent as a bearer token", remedy, "header")


def _mode(exchange: Exchange, body: dict[str, Any]) -> Iterator[Finding]:
    mode = asked_mode(body)
    if not isinstance(body.get("mode"), str) or mode not in MODES:
        return
    named = find_operator(exchange.path_parameters.get("operator_type") or str(body.get("operator_type")))
    # Where the service picks the operator, only a mode that none has is the client's mistake.
    modes = named.modes if named else [each for each in MODES if any(each in op.modes for op in OPERATORS.values())]
    if mode not in modes:
        message = f"The {named.type} operator lacks this mode" if named else "No operator has this mode"
        yield Finding(
            "unsupported-mode", message, f"Ask for {' or '.join(modes)}.", "body", "/mode", show(mode), message
        )
