"""Judges the entries of a HAR file."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any, NamedTuple

from msgspec import Raw

from mockserver.contract.exchange import Exchange
from mockserver.traffic.assessments import SKIPPED, Assessment, judge
from mockserver.traffic.findings import Finding
from mockserver.traffic.har.bodies import SideFiles
from mockserver.traffic.har.hosts import host_of, is_sign_of_api
from mockserver.traffic.har.model import HarEntry
from mockserver.traffic.har.parser import bad_entry, parse_entry
from mockserver.traffic.har.prefixes import Prefixes
from mockserver.traffic.har.reader import BadEntry, exchange_of
from mockserver.traffic.report import Report
from mockserver.traffic.rules import opt_in_rules


class Judged(NamedTuple):
    """What is kept of an entry."""

    series: tuple[str, int, bool]  # its sandbox, its journal, and whether the series was checked
    order: tuple[float, int]
    host: str
    is_sign_of_api: bool
    assessment: Assessment
    unread_file: str | None


def judge_entries(
    name: str, texts: list[Raw], dialect: str | None, side_files: SideFiles, on_entry: Callable[[], None]
) -> Iterator[Judged]:
    unread: list[str] = []

    def read_side_file(file: str) -> bytes | None:
        content = side_files(file)
        if content is None:
            unread.append(file)
        return content

    started = 0.0
    prefixes = Prefixes(lambda: (parse_entry(name, index, text) for index, text in enumerate(texts)))
    for index, text in enumerate(texts):
        on_entry()
        entry = parse_entry(name, index, text)
        if not entry.sandbox:
            entry.request.url = prefixes.without_prefix(entry.request.url)
        try:
            exchange = exchange_of(entry, read_side_file, started)
            exchange.number, started = index + 1, exchange.started
            assessment = _assessment_of(entry, exchange, dialect)
        except BadEntry as error:
            raise bad_entry(name, index, error) from None
        # A browser lists a request twice if a service worker passes it on. The page's copies are a series of their own.
        is_pages_copy = entry.response is not None and entry.response.is_from_worker is True
        journal, order = entry.place or (int(is_pages_copy), started)
        series = (exchange.sandbox, journal, entry.is_series_checked)
        yield Judged(
            series, (order, index), host_of(exchange), is_sign_of_api(exchange), assessment, next(iter(unread), None)
        )
        unread.clear()


def _assessment_of(entry: HarEntry, exchange: Exchange, dialect: str | None) -> Assessment:
    assessment = judge(exchange, dialect)
    if exchange.operation is None and not exchange.sandbox and _is_asset(exchange, assessment):
        return SKIPPED
    if entry.findings is None or not assessment.summary:
        return assessment
    of_reply = (finding for finding in assessment.findings if finding.side == "service")
    return Assessment(assessment.summary, (*_findings_in(entry.findings), *of_reply), assessment.counts)


def _findings_in(data: Any) -> list[Finding]:
    try:
        groups = Report.from_data(data).select(enable=opt_in_rules()).findings
    except ValueError as error:
        raise BadEntry(f"_findings can't be read: {error}") from None
    return [replace(finding, count=1) for finding in groups for _ in range(min(finding.count, 100))]


def _is_asset(exchange: Exchange, assessment: Assessment) -> bool:
    """Whether a request in a browser's recording is for a page or its parts, and not for an API."""
    path = exchange.path
    return "checked" not in assessment.counts and "/v1/" not in path and not path.startswith("/extensions/")
