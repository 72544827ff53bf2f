"""Judges one exchange. The journal, HAR files and the proxy all come through here."""

import re
from copy import copy
from functools import cache
from typing import NamedTuple

from msgspec import Struct

from mockserver.contract.exchange import Exchange
from mockserver.contract.near_misses import near_miss
from mockserver.text import shorten
from mockserver.traffic.evidence import Evidence
from mockserver.traffic.findings import Finding
from mockserver.traffic.masking import masked_url, scrub, secrets_of
from mockserver.traffic.rule import RequestRule, RoutingRule, rules_of_kind
from mockserver.traffic.summaries import UNSENT, RequestSummary, summary_of

# Why a request is skipped, as a report words it.
NOT_EMULATED, STUBBED = "routes that aren't emulated", "routes that a stub answered"
OTHER_HOSTS, INTERCEPTED = "other hosts", "requests that were redirected, or stopped by a proxy"

# The header that marks the refusal of a request to a sandbox that doesn't exist.
UNKNOWN_SANDBOX = "x-mock-unknown-sandbox"

# A client sends such a request again, and that one is checked.
_INTERCEPTIONS = frozenset({301, 302, 303, 307, 308, 407, 511})
_GRAPH_ID = re.compile(r"(?<=/)kg[0-9a-f]{16}[^/]*")
_OTHER_ID = re.compile(r"(?<=/)(?:[0-9]+|(?=[^/]*[0-9])[^/]{12,})(?=/|$)")


class StrayRequest(NamedTuple):
    """A request that reached no emulated route, with what a finding says of it."""

    number: int
    sandbox: str
    route: str
    label: str


class Assessment(Struct, frozen=True):
    """What can be told from one exchange alone."""

    summary: RequestSummary | None = None  # of a request that reached an emulated route
    findings: tuple[Finding, ...] = ()
    counts: tuple[str, ...] = ("skipped",)  # the names in `Report.counts` that it adds to
    stray: StrayRequest | None = None
    skipped_as: tuple[str, str] | None = None  # why it was skipped, and its route or host


SKIPPED = Assessment()
_CHECKED = ("checked",)


def judge(exchange: Exchange, dialect: str | None, *, trust_reply: bool = False) -> Assessment:
    """A `dialect` of None admits the replies of either."""
    operation = exchange.operation
    if exchange.method == "OPTIONS":
        return SKIPPED
    if exchange.is_stub:
        return Assessment(skipped_as=(STUBBED, _route_of(exchange)))
    if exchange.status >= 400 and (advice := exchange.reply_header(b"x-mock-error")):
        exchange = _as_the_mock_saw_it(exchange, advice)
        operation = exchange.operation
    if operation is None or exchange.unknown_sandbox is not None:
        return _judge_stray(exchange)
    if exchange.status in _INTERCEPTIONS and not exchange.fault:
        return Assessment(skipped_as=(INTERCEPTED, operation.label))
    evidence = Evidence(exchange, operation, dialect, trust_reply)
    findings = tuple(finding for rule in _request_rules() for finding in rule.check(evidence))
    return Assessment(summary_of(evidence), findings, _counts(evidence))


def _as_the_mock_saw_it(exchange: Exchange, advice: str) -> Exchange:
    """A copy with what a mock's refusal says of the request. A proxy or a browser has only the reply to go by."""
    exchange = copy(exchange)
    if exchange.unknown_sandbox is None and exchange.reply_header(UNKNOWN_SANDBOX.encode()):
        exchange.unknown_sandbox, exchange.note = "", advice
    elif exchange.operation and exchange.operation.is_open_ended and exchange.status == 404:
        exchange.operation = None  # the scenario doesn't declare this write
    return exchange


@cache
def _request_rules() -> list[RequestRule]:
    return rules_of_kind(RequestRule)


def _counts(evidence: Evidence) -> tuple[str, ...]:
    exchange, status = evidence.exchange, evidence.exchange.status
    counts: tuple[str, ...] = _CHECKED
    if status == 0 and not exchange.is_open:
        counts += ("aborted", "unanswered") if exchange.fault in (None, UNSENT) else ("aborted",)
    elif status in (502, 504) and not exchange.fault and exchange.reply_header(b"x-mock-error"):
        counts += ("unanswered", "unreached")
    elif evidence.operation.body is not None and exchange.body is None and status != 413:
        counts += ("not_captured", "unread_requests")
    elif exchange.chunks is None:
        counts += ("not_captured",)
    return counts


def _judge_stray(exchange: Exchange) -> Assessment:
    # A route that the service answered exists, whatever it looks like.
    is_miss = exchange.operation is None and not 200 <= exchange.status < 300
    miss = near_miss(exchange.method, exchange.path) if is_miss else None
    findings = tuple(finding for rule in rules_of_kind(RoutingRule) for finding in rule.check(exchange, miss))
    meant = miss.operation if miss else exchange.operation
    label = f"{exchange.method} {shorten(masked_url(exchange.target, secrets_of(exchange)), 300)}"
    stray = StrayRequest(exchange.number, exchange.sandbox, meant.label if meant else _route_of(exchange), label)
    if exchange.unknown_sandbox is not None:
        return Assessment(None, findings, ("checked", "unknown_sandbox"), stray)
    if miss:
        return Assessment(None, findings, _CHECKED, stray)
    return Assessment(None, findings, stray=stray, skipped_as=(NOT_EMULATED, stray.route))


def _route_of(exchange: Exchange) -> str:
    """The method and path with ids left out, so that the requests to one route count together."""
    path = scrub(exchange.path[:1000], secrets_of(exchange))
    return shorten(f"{exchange.method} {_OTHER_ID.sub('{id}', _GRAPH_ID.sub('{graph_id}', path))}", 200)
