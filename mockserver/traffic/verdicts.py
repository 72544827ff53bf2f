"""Judges one exchange. The journal, HAR files and the proxy all come through here."""

from typing import NamedTuple

from mockserver.contract.exchange import Exchange
from mockserver.contract.json_text import json_object
from mockserver.contract.near_misses import near_miss
from mockserver.contract.operations import Operation
from mockserver.contract.validation import Validated, validate_request
from mockserver.traffic.findings import Finding
from mockserver.traffic.request_checks import check_request
from mockserver.traffic.summaries import RequestSummary, summary_of


class Verdict(NamedTuple):
    summary: RequestSummary | None = None  # None: skipped
    findings: tuple[Finding, ...] = ()
    is_near_miss: bool = False
    is_aborted: bool = False
    is_incomplete: bool = False  # a body was not captured


SKIPPED = Verdict()


def judge(exchange: Exchange, dialect: str | None, *, trust_reply: bool = False) -> Verdict:
    """A `dialect` of None admits the replies of either."""
    operation = exchange.operation
    if exchange.is_stub or exchange.method == "OPTIONS":
        return SKIPPED
    if operation is None:
        miss = near_miss(exchange.method, exchange.path)
        # A route that the service answered exists, whatever it looks like.
        if miss is None or 200 <= exchange.status < 300:
            return SKIPPED
        finding = Finding("unknown-route", "There is no such route", miss.remedy, "path", kind=miss.remedy)
        return Verdict(summary_of(exchange, miss.operation), (finding,), is_near_miss=True)

    validated = _validated(exchange, operation)
    findings = check_request(exchange, operation, validated)
    if not trust_reply and _is_the_services_reply(exchange):
        from mockserver.traffic.replies import check_reply

        findings += check_reply(exchange, operation, dialect)
    is_aborted = exchange.status == 0 and not exchange.is_open
    lacks_body = operation.body is not None and exchange.body is None and exchange.status != 413
    is_incomplete = not is_aborted and (lacks_body or exchange.chunks is None)
    return Verdict(summary_of(exchange, operation, validated.body), tuple(findings), False, is_aborted, is_incomplete)


def _validated(exchange: Exchange, operation: Operation) -> Validated:
    if exchange.is_valid:
        return Validated({}, json_object(exchange.body) if operation.body else None, [])
    content_type = exchange.headers.get("content-type")
    return validate_request(operation, exchange.path_parameters, exchange.query, content_type, exchange.body)


def _is_the_services_reply(exchange: Exchange) -> bool:
    """Whether the service itself wrote this reply, and not a fault, the mock or a browser's cache."""
    return not (exchange.status in (0, 304) or exchange.is_altered or exchange.reply_header(b"x-mock-error"))
