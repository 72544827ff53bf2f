"""Judges the entries of a HAR file while it is being parsed."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace
from itertools import chain
from typing import Any, NamedTuple

from mockserver.contract.exchange import Exchange
from mockserver.limits import MIB
from mockserver.traffic.findings import Finding
from mockserver.traffic.har import marks
from mockserver.traffic.har.bodies import SideFiles
from mockserver.traffic.har.hosts import host_of, is_sign_of_api
from mockserver.traffic.har.reader import BadEntry, exchange_of
from mockserver.traffic.report import Report
from mockserver.traffic.rules import opt_in_rules
from mockserver.traffic.verdicts import SKIPPED, Verdict, judge

_BATCH_ENTRIES, _BATCH_SIDE_BYTES = 200, 16 * MIB


class Judged(NamedTuple):
    """What is kept of an entry."""

    series: tuple[str, int, bool]  # in our own files: its sandbox, its journal, and whether the series was checked
    order: float
    host: str
    is_sign_of_api: bool
    verdict: Verdict
    unread_file: str | None


class Pending:
    """Stands in the parsed file for an entry, and gets the entry's outcome when its batch is judged."""

    __slots__ = ("outcome",)
    outcome: Judged | BadEntry


# An entry that is read and not yet judged, with the findings that it carries and the side file that it lacks.
_Read = tuple[Pending, dict[str, Any], Exchange, list[Finding] | None, str | None]


class EntryJudge:
    """Judges entries as they are parsed, so that the file is never in memory as objects.

    It works on a batch at a time, step by step and route by route, which keeps the processor's caches warm.
    """

    def __init__(self, dialect: str | None, on_entry: Callable[[], None], side_files: SideFiles) -> None:
        self._dialect, self._on_entry, self._side_files = dialect, on_entry, side_files
        self._batch: list[tuple[Pending, dict[str, Any]]] = []
        self._seen, self._latest_start, self._side_bytes = 0, 0.0, 0
        self._unread_file: str | None = None

    def take(self, value: dict[str, Any]) -> Any:
        """Called with each object of the file."""
        if "startedDateTime" not in value or "request" not in value:
            return value
        self._batch.append((pending := Pending(), value))
        if len(self._batch) >= _BATCH_ENTRIES:
            self.flush()
        return pending

    def flush(self) -> None:
        by_route: dict[object, list[_Read]] = defaultdict(list)
        for pending, entry in self._batch:
            self._on_entry()
            self._seen, self._unread_file = self._seen + 1, None
            try:
                exchange = exchange_of(entry, self._read_side_file, self._latest_start)
                own_findings = _carried_findings(entry[marks.FINDINGS]) if marks.FINDINGS in entry else None
            except BadEntry as error:
                pending.outcome = error
                continue
            exchange.number, self._latest_start = self._seen, exchange.started
            by_route[exchange.operation].append((pending, entry, exchange, own_findings, self._unread_file))
            if self._side_bytes > _BATCH_SIDE_BYTES:
                self._judge_all(by_route)
        self._judge_all(by_route)
        self._batch.clear()

    def _judge_all(self, by_route: dict[object, list[_Read]]) -> None:
        for pending, entry, exchange, own_findings, unread_file in chain.from_iterable(by_route.values()):
            journal, order = 0, exchange.started
            match entry.get(marks.PLACE):
                case [int(journal), int(order)]:
                    pass
            series = (exchange.sandbox, journal, bool(entry.get(marks.SERIES_CHECKED)))
            verdict = self._judge(exchange, own_findings)
            pending.outcome = Judged(series, order, host_of(exchange), is_sign_of_api(exchange), verdict, unread_file)
        by_route.clear()
        self._side_bytes = 0

    def _judge(self, exchange: Exchange, own_findings: list[Finding] | None) -> Verdict:
        verdict = judge(exchange, self._dialect)
        if exchange.operation is None and not exchange.sandbox and _is_asset(exchange, verdict):
            return SKIPPED
        if own_findings is None or verdict.summary is None:
            return verdict
        of_reply = (finding for finding in verdict.findings if finding.side == "service")
        return verdict._replace(findings=(*own_findings, *of_reply))

    def _read_side_file(self, name: str) -> bytes | None:
        content = self._side_files(name)
        if content is None:
            self._unread_file = name
        self._side_bytes += len(content or b"")
        return content


def _carried_findings(data: Any) -> list[Finding]:
    try:
        groups = Report.from_data(data).select(enable=opt_in_rules()).findings
    except ValueError as error:
        raise BadEntry(f"{marks.FINDINGS} can't be read: {error}") from None
    return [replace(finding, count=1) for finding in groups for _ in range(min(finding.count, 100))]


def _is_asset(exchange: Exchange, verdict: Verdict) -> bool:
    """Whether a request in a browser's recording is for a page or its parts, and not for an API."""
    return (
        "checked" not in verdict.counts and "/v1/" not in exchange.path and not exchange.path.startswith("/extensions/")
    )
