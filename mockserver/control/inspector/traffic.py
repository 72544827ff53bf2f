"""Searches a sandbox's whole journal for the requests that the page lists."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from math import inf
from typing import Any

from mockserver.api.cors import is_preflight
from mockserver.contract.exchange import Exchange
from mockserver.contract.json_text import json_object
from mockserver.traffic.findings import Finding
from mockserver.traffic.journal import Snapshot
from mockserver.traffic.masking import masked_url, scrub, secrets_of

# The page gives each of its calls an id, so a second request with that id is the browser's own resend.
_CALL_HEADER = "x-inspector-call"
_ABANDONED = "abandoned-run"
_FAULTS_THAT_CUT = ("drop", "lose_reply")
_MOST_PREFLIGHTS = 5


@dataclass(frozen=True, slots=True)
class Search:
    """Which requests to list. With both `run` and `call`, a request may match either."""

    run: str | None
    call: str | None
    only: str | None  # "findings", or "trouble" for faults, resends and remarks as well
    last: int
    up_to: int | None  # the newest request to list
    include: int | None  # a request to list whether or not it matches
    following: frozenset[str]  # runs that the page is still following, and so are not abandoned


@dataclass(slots=True)
class _Row:
    """A request, with what the others say of it."""

    exchange: Exchange
    findings: list[Finding]
    call: str | None
    runs: set[str]  # shared by the requests of one call, as one that was cut never learnt its run
    resend_of: int | None


def search_traffic(snapshot: Snapshot, search: Search) -> dict[str, Any]:
    """The matching requests, oldest first, and the sandbox's findings."""
    exchanges, (report, findings) = snapshot.exchanges, snapshot.report_by_request()
    followed = {exchange.number for exchange in exchanges if exchange.run_id in search.following}
    rows = _rows(exchanges, findings, followed)
    matching = [row for row in rows if row.exchange.number <= (search.up_to or inf) and _matches(row, search)]
    listed = {row.exchange.number for row in matching[-search.last :]} | {search.include}
    return {
        "requests": [_as_json(row) for row in rows if row.exchange.number in listed],
        "matched": len(matching),
        "checked": report.counts["checked"],
        "unchecked": report.skipped.total(),
        "dropped": snapshot.dropped,
        "findings": [group for each in report.findings if (group := _less_followed(each, followed)).count],
    }


def refused_preflights(exchanges: Sequence[Exchange]) -> list[dict[str, Any]]:
    """The latest request for each reason why a CORS preflight was refused."""
    latest = {each.note: each for each in exchanges if _is_refused_preflight(each)}
    return [{"number": each.number, "reason": scrub(note or "", secrets_of(each))} for note, each in latest.items()][
        -_MOST_PREFLIGHTS:
    ]


def _is_refused_preflight(exchange: Exchange) -> bool:
    return is_preflight(exchange) and exchange.status >= 400


def _remark(exchange: Exchange) -> str | None:
    """What is worth knowing of a request, though it broke no rule and no fault did it. The page has the words."""
    if _is_refused_preflight(exchange):
        return "preflight_refused"
    if not (exchange.status or exchange.is_open):
        return None if exchange.fault and exchange.fault.label in _FAULTS_THAT_CUT else "hung_up"
    if exchange.status == 202 and json_object(exchange.reply_body).get("deduplicated"):
        return "deduplicated"
    return "sync_202" if exchange.status == 202 and exchange.query.get("mode") == "sync" else None


def _rows(exchanges: Sequence[Exchange], findings: Mapping[int, list[Finding]], followed: set[int]) -> list[_Row]:
    first_of_call: dict[str, int] = {}
    runs_of_call: defaultdict[str, set[str]] = defaultdict(set)
    rows = []
    for exchange in exchanges:
        number, call = exchange.number, exchange.headers.get(_CALL_HEADER)
        first = first_of_call.setdefault(call, number) if call else number
        runs = runs_of_call[call] if call else set()
        if run := exchange.run_id or exchange.path_parameters.get("operation_id"):
            runs.add(run)
        own = [each for each in findings.get(number, ()) if not (each.rule == _ABANDONED and number in followed)]
        rows.append(_Row(exchange, own, call, runs, None if first == number else first))
    return rows


def _matches(row: _Row, search: Search) -> bool:
    if (search.run or search.call) and not (search.run in row.runs or (row.call and row.call == search.call)):
        return False
    if search.only == "trouble":
        return bool(row.findings or row.exchange.fault or row.resend_of or _remark(row.exchange))
    return not search.only or bool(row.findings) or _is_refused_preflight(row.exchange)


def _less_followed(group: Finding, followed: set[int]) -> Finding:
    if group.rule != _ABANDONED:
        return group
    rest = [number for number in group.exchanges if number not in followed]
    return replace(group, exchanges=rest, count=group.count - len(group.exchanges) + len(rest))


def _as_json(row: _Row) -> dict[str, Any]:
    exchange = row.exchange
    return {
        "number": exchange.number,
        "time": exchange.started,
        "method": exchange.method,
        "url": masked_url(exchange.target, secrets_of(exchange)),
        "status": exchange.status or None,
        "is_open": exchange.is_open,
        "fault": exchange.fault.label if exchange.fault else None,
        "remark": _remark(exchange),
        "seconds": None if exchange.is_open else exchange.closed - exchange.started,
        "call": row.call,
        "runs": sorted(row.runs),
        "resend_of": row.resend_of,
        "findings": row.findings,
    }
