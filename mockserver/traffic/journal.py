"""The requests that a sandbox has had. A full journal drops its oldest, and checks them first."""

import threading
from collections import defaultdict, deque
from collections.abc import Callable, Collection
from copy import copy

from msgspec.structs import replace

from mockserver import limits, real_time
from mockserver.contract.exchange import Exchange
from mockserver.traffic.assessments import Assessment, judge
from mockserver.traffic.findings import Finding
from mockserver.traffic.report import Culprit, Report, filed_under
from mockserver.traffic.report_builder import OnFinding, ReportBuilder, report_on_scenario
from mockserver.traffic.rules import rules
from mockserver.traffic.summaries import RequestSummary

# Rough bytes held by an exchange beside its bodies, and by each request header beside its text.
_EXCHANGE_BYTES, _HEADER_BYTES = 1600, 150


class JournalEntry:
    """An exchange in a journal, and its assessment once it has been judged."""

    __slots__ = ("assessment", "dialect", "estimated_bytes", "exchange")

    def __init__(self, exchange: Exchange, dialect: str | None) -> None:
        self.exchange, self.dialect = exchange, dialect
        self.assessment: Assessment | None = None
        self.estimated_bytes = 0


class Journal:
    """Exchanges in the order of their arrival. Any thread may use it."""

    def __init__(self, *, trusts_replies: bool = True) -> None:
        """The replies of our own server are not checked as they are dropped: that would cost more than serving them."""
        self.entries: deque[JournalEntry] = deque()
        self.dropped = 0
        self.total = 0
        self.estimated_bytes = 0
        # Names the scripted runs, stubs and faults of the sandbox that no request has met.
        self.find_unused: Callable[[], list[str]] = list
        self._trusts_replies = trusts_replies
        self._dropped_report: ReportBuilder | None = None
        self._lock = threading.Lock()

    def open(self, exchange: Exchange, dialect: str | None) -> JournalEntry:
        """Call when a request arrives."""
        entry = JournalEntry(exchange, dialect)
        with self._lock:
            exchange.number = self.total = self.total + 1
            self.entries.append(entry)
        return entry

    def close(self, entry: JournalEntry) -> None:
        """Call once the reply is sent, or the client has left."""
        exchange = entry.exchange
        headers = exchange.headers
        estimated_bytes = (
            _EXCHANGE_BYTES
            + 3 * len(exchange.target)
            + _HEADER_BYTES * (len(headers) + len(exchange.query))
            + sum(map(len, headers.values()))
            + len(exchange.body or b"")
            + (sum(map(len, exchange.miss["reasons"])) if exchange.miss else 0)
            + sum(map(len, exchange.chunks or ()))
        )
        with self._lock:
            exchange.is_open, exchange.closed = False, real_time.now()
            if exchange.number > self.dropped:
                entry.estimated_bytes = estimated_bytes
                self.estimated_bytes += estimated_bytes
            while len(self.entries) > limits.JOURNAL_ENTRIES:
                self._drop_oldest()

    def drop_oldest(self) -> None:
        with self._lock:
            self._drop_oldest()

    def _drop_oldest(self) -> None:
        entry = self.entries.popleft()
        self.dropped += 1
        self.estimated_bytes -= entry.estimated_bytes
        assessment = entry.assessment or judge(entry.exchange, entry.dialect, trust_reply=self._trusts_replies)
        if assessment.summary and assessment.summary.is_open:
            assessment = replace(assessment, summary=assessment.summary.as_if_it_ended_well())
        self._dropped_report = self._dropped_report or ReportBuilder()
        self._dropped_report.take(assessment)

    def seal(self) -> None:
        """Call when the sandbox is gone, so that the journal doesn't keep it in memory."""
        self.find_unused = self.find_unused().copy

    def snapshot(self) -> "Snapshot":
        unused = self.find_unused()
        with self._lock:
            builder = self._dropped_report and self._dropped_report.copy()
            entries = [_frozen(entry) if entry.exchange.is_open else entry for entry in self.entries]
            return Snapshot(entries, self.dropped, unused, builder, self._lock)

    def exchanges(self) -> list[Exchange]:
        with self._lock:
            return [(_frozen(entry) if entry.exchange.is_open else entry).exchange for entry in self.entries]


def _frozen(entry: JournalEntry) -> JournalEntry:
    """A copy of an entry that the server is still writing to."""
    exchange = copy(entry.exchange)
    exchange.chunks = None if exchange.chunks is None else list(exchange.chunks)
    return JournalEntry(exchange, entry.dialect)


class Snapshot:
    """A journal at one instant. Taking it is quick; its methods do the checking, so call them off the event loop."""

    def __init__(
        self,
        entries: list[JournalEntry],
        dropped: int,
        unused: list[str],
        builder: ReportBuilder | None,
        lock: threading.Lock,
    ) -> None:
        self.exchanges = [entry.exchange for entry in entries]
        self.dropped = dropped
        self.unused = unused
        self._entries, self._dropped_report, self._lock = entries, builder, lock

    def assessments(self) -> list[Assessment]:
        """One for each exchange."""
        return [entry.assessment or self._judge(entry) for entry in self._entries]

    def _judge(self, entry: JournalEntry) -> Assessment:
        assessment = judge(entry.exchange, entry.dialect)
        with self._lock:
            entry.assessment = assessment
        return assessment

    def summaries(self) -> list[RequestSummary]:
        """Those of the requests that reached an emulated route."""
        return [assessment.summary for assessment in self.assessments() if assessment.summary]

    def report(self, on_finding: OnFinding | None = None) -> Report:
        builder = self._dropped_report.copy() if self._dropped_report else ReportBuilder()
        builder.on_finding = on_finding
        for assessment in self.assessments():
            builder.take(assessment)
        return self._finish(builder)

    def report_beyond_exchanges(self) -> Report:
        """The part of the report that can't be made again from the kept exchanges, for an export to carry.

        If any were dropped, that includes all that the rules about series of requests find.
        """
        if self._dropped_report is None:
            return report_on_scenario(self.unused)
        builder = self._dropped_report.copy()
        for summary in self.summaries():
            builder.follow(summary)
        return self._finish(builder)

    def _finish(self, builder: ReportBuilder) -> Report:
        report = builder.report(self.unused)
        if self.dropped:
            report.counts["dropped"] = self.dropped
        return report

    def report_by_request(self, enable: Collection[str] = ()) -> tuple[Report, dict[int, list[Finding]]]:
        """The report, and each request's own findings by its number."""
        by_request: dict[int, list[Finding]] = defaultdict(list)

        def file(finding: Finding, culprit: Culprit) -> None:
            if finding.rule in enable or not rules()[finding.rule].is_opt_in:
                by_request[culprit.number].append(filed_under(finding, culprit))

        return self.report(file).select(enable=enable), dict(by_request)
