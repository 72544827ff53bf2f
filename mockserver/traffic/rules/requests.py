"""Rules about what one request holds: its schema, its fields and its mode."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import Any

from mockserver import limits
from mockserver.contract.exchange import Exchange
from mockserver.contract.operations import RUN_OPERATIONS
from mockserver.contract.secret_names import is_secret_name
from mockserver.contract.shapes import described_objects
from mockserver.contract.violations import BROKEN_JSON, NOT_STANDARD, UNDECODABLE, Violation
from mockserver.simulation.admission import asked_mode
from mockserver.simulation.operators import MODES, OPERATORS, find_operator
from mockserver.text import did_you_mean, shorten, show
from mockserver.traffic.evidence import Evidence
from mockserver.traffic.findings import Finding, json_pointer
from mockserver.traffic.masking import mask, scrub, secrets_of
from mockserver.traffic.rule import RequestRule

_MOST_UNKNOWN = 20
_PAGING_WORDS = ("page", "offset", "next_cursor", "after", "skip")


class RequestSchema(RequestRule):
    """A parameter, body or content type breaks the contract, and the service refuses it."""

    name, severity = "request-schema", "error"

    def check(self, evidence: Evidence) -> Iterator[Finding]:
        yield from (_finding(self, each, evidence.exchange) for each in evidence.violations if not each.tolerated)
        if evidence.exchange.status == 413 and not evidence.exchange.is_altered:
            remedy = f"Keep it within {limits.BODY_BYTES // limits.MIB} MiB."
            yield self.finding("The body is too large", remedy, location="body", kind="too_large")


class ToleratedRequest(RequestRule):
    """A parameter or body breaks the contract in a way that the service puts up with."""

    name = "tolerated-request"

    def check(self, evidence: Evidence) -> Iterator[Finding]:
        return (_finding(self, each, evidence.exchange) for each in evidence.violations if each.tolerated)


class UnknownField(RequestRule):
    """A body key or query parameter that the service ignores."""

    name, message = "unknown-field", "The service ignores this field"

    def check(self, evidence: Evidence) -> Iterable[Finding]:
        return islice(self._findings(evidence), _MOST_UNKNOWN) if evidence.body or evidence.exchange.query else ()

    def _findings(self, evidence: Evidence) -> Iterator[Finding]:
        exchange, operation = evidence.exchange, evidence.operation
        for name, value in exchange.query.items():
            if name not in operation.query_parameters and not (name == "token" and operation.takes_query_token):
                remedy = did_you_mean(name, operation.query_parameters, "Leave it out.")
                if name in _PAGING_WORDS and "cursor" in operation.query_parameters:
                    remedy = "To page, send the last page's next_cursor as cursor."
                yield self._unknown(exchange, "query", (name,), value, remedy)
        if operation.body is None:
            return
        for location, shape, fields in described_objects(operation.body.definition, evidence.body):
            for name, value in fields.items():
                is_ignored = not shape.takes_more and shape.schema.get("additionalProperties") is not False
                if name not in shape.properties and is_ignored:
                    remedy = did_you_mean(name, shape.properties, "Leave it out.")
                    yield self._unknown(exchange, "body", (*location, name), value, remedy)

    def _unknown(self, exchange: Exchange, place: str, parts: Sequence[str | int], value: Any, remedy: str) -> Finding:
        pointer = _pointer(parts, exchange)
        return self.finding(remedy=remedy, location=place, pointer=pointer, value=_shown(parts, value, exchange))


class UnsupportedMode(RequestRule):
    """A mode that the named operator lacks, or that none has."""

    name = "unsupported-mode"

    def check(self, evidence: Evidence) -> Iterator[Finding]:
        body = evidence.body
        if not (isinstance(body, dict) and isinstance(body.get("mode"), str)):
            return
        if evidence.operation.id not in RUN_OPERATIONS or (mode := asked_mode(body)) not in MODES:
            return
        named = find_operator(evidence.exchange.path_parameters.get("operator_type") or str(body.get("operator_type")))
        # Where the service picks the operator, only a mode that none has is the client's mistake.
        modes = named.modes if named else [each for each in MODES if any(each in op.modes for op in OPERATORS.values())]
        if mode not in modes:
            message = f"The {named.type} operator lacks this mode" if named else "No operator has this mode"
            remedy = f"Ask for {' or '.join(modes)}."
            yield self.finding(message, remedy, location="body", pointer="/mode", value=show(mode), kind=message)


def _finding(rule: RequestRule, violation: Violation, exchange: Exchange) -> Finding:
    location, *parts = violation.location
    is_of_text = violation.type in (BROKEN_JSON, UNDECODABLE, NOT_STANDARD)
    return rule.finding(
        violation.message,
        violation.remedy,
        location=str(location),
        pointer=None if is_of_text else _pointer(parts, exchange),
        value=None if is_of_text or violation.type == "missing" else _shown(parts, violation.value, exchange),
        kind=violation.type,
    )


def _pointer(parts: Sequence[str | int], exchange: Exchange) -> str:
    secrets = secrets_of(exchange)
    return json_pointer(scrub(str(part), secrets) for part in parts)


def _shown(parts: Sequence[str | int], value: Any, exchange: Exchange) -> str:
    """A field's value for a report, with no secret in it."""
    name = str(parts[-1]) if parts else ""
    if is_secret_name(name) and (isinstance(value, str) or (value is not None and "password" in name.lower())):
        return show(mask(str(value)))
    # Scrubbed before it is shortened, or the start of a secret would get through.
    return shorten(scrub(show(value, 5000), secrets_of(exchange)))
