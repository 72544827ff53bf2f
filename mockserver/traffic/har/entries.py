"""Judges the entries of a HAR file."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import chain
from typing import Any, NamedTuple

from msgspec import Raw

from mockserver.contract.exchange import Exchange
from mockserver.limits import MIB
from mockserver.traffic.findings import Finding
from mockserver.traffic.har.bodies import SideFiles
from mockserver.traffic.har.hosts import host_of, is_sign_of_api
from mockserver.traffic.har.model import Entry
from mockserver.traffic.har.parser import bad_entry, parse_entry
from mockserver.traffic.har.prefixes import Prefixes
from mockserver.traffic.har.reader import BadEntry, exchange_of
from mockserver.traffic.report import Report
from mockserver.traffic.rules import opt_in_rules
from mockserver.traffic.verdicts import SKIPPED, Verdict, judge

_BATCH_ENTRIES, _BATCH_BYTES = 500, 16 * MIB


class Judged(NamedTuple):
    """What is kept of an entry."""

    series: tuple[str, int, bool]  # its sandbox, its journal, and whether the series was checked
    order: tuple[float, int]
    host: str
    is_sign_of_api: bool
    verdict: Verdict
    unread_file: str | None


class _Read(NamedTuple):
    """An entry that is read and not yet judged."""

    entry: Entry
    exchange: Exchange
    own_findings: list[Finding] | None
    unread_file: str | None


def judge_entries(
    name: str, texts: list[Raw], dialect: str | None, side_files: SideFiles, on_entry: Callable[[], None]
) -> Iterator[Judged]:
    """In no order: judging a batch route by route keeps the processor's caches warm, and takes a third less time."""
    by_route: dict[object, list[_Read]] = defaultdict(list)
    held_bytes = 0
    for number, read in enumerate(_read_entries(name, texts, side_files), 1):
        on_entry()
        exchange = read.exchange
        by_route[exchange.operation].append(read)
        held_bytes += len(exchange.body or b"") + (len(exchange.chunks[0]) if exchange.chunks else 0)
        if number % _BATCH_ENTRIES == 0 or held_bytes > _BATCH_BYTES or number == len(texts):
            yield from [_judge(each, dialect) for each in chain.from_iterable(by_route.values())]
            by_route.clear()
            held_bytes = 0


def _read_entries(name: str, texts: list[Raw], side_files: SideFiles) -> Iterator[_Read]:
    unread: list[str] = []

    def read_side_file(file: str) -> bytes | None:
        content = side_files(file)
        if content is None:
            unread.append(file)
        return content

    started = 0.0
    prefixes = Prefixes(lambda: (parse_entry(name, index, text) for index, text in enumerate(texts)))
    for index, text in enumerate(texts):
        entry = parse_entry(name, index, text)
        try:
            exchange = exchange_of(entry, read_side_file, started)
            if exchange.operation is None and not entry.sandbox:
                url = entry.request.url
                entry.request.url = prefixes.without_prefix(url)
                if entry.request.url != url:
                    exchange = exchange_of(entry, read_side_file, started)
            own_findings = None if entry.findings is None else _findings_in(entry.findings)
        except BadEntry as error:
            raise bad_entry(name, index, error) from None
        exchange.number, started = index + 1, exchange.started
        yield _Read(entry, exchange, own_findings, unread[0] if unread else None)
        unread.clear()


def _findings_in(data: Any) -> list[Finding]:
    try:
        groups = Report.from_data(data).select(enable=opt_in_rules()).findings
    except ValueError as error:
        raise BadEntry(f"_findings can't be read: {error}") from None
    return [replace(finding, count=1) for finding in groups for _ in range(min(finding.count, 100))]


def _judge(read: _Read, dialect: str | None) -> Judged:
    entry, exchange, own_findings, unread_file = read
    verdict = judge(exchange, dialect)
    if exchange.operation is None and not exchange.sandbox and _is_asset(exchange, verdict):
        verdict = SKIPPED
    elif own_findings is not None and verdict.summary:
        of_reply = (finding for finding in verdict.findings if finding.side == "service")
        verdict = Verdict(verdict.summary, (*own_findings, *of_reply), verdict.counts)
    # A browser lists a request twice if a service worker passes it on, so the page's copies are a series of their own.
    is_pages_copy = entry.response is not None and entry.response.is_from_worker is True
    journal, order = entry.place or (int(is_pages_copy), exchange.started)
    series = (exchange.sandbox, journal, entry.is_series_checked)
    return Judged(series, (order, exchange.number), host_of(exchange), is_sign_of_api(exchange), verdict, unread_file)


def _is_asset(exchange: Exchange, verdict: Verdict) -> bool:
    """Whether a request in a browser's recording is for a page or its parts, and not for an API."""
    path = exchange.path
    return "checked" not in verdict.counts and "/v1/" not in path and not path.startswith("/extensions/")
