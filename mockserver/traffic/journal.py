"""A sandbox's exchanges. Bounded: what it drops is checked first, so that no finding is lost."""

from collections import deque
from collections.abc import Callable
from copy import copy

from mockserver import limits
from mockserver.contract.exchange import Exchange
from mockserver.traffic.report import Report, ReportBuilder
from mockserver.traffic.verdicts import Verdict, judge

# Rough bytes held by an exchange beside its bodies, and by each request header beside its text.
_EXCHANGE_WEIGHT, _HEADER_WEIGHT = 1600, 150


class Entry:
    __slots__ = ("dialect", "estimated_bytes", "exchange", "verdict")

    def __init__(self, exchange: Exchange, dialect: str | None) -> None:
        self.exchange, self.dialect = exchange, dialect
        self.verdict: Verdict | None = None
        self.estimated_bytes = 0


class Journal:
    def __init__(self, *, trusts_replies: bool = True) -> None:
        """The replies of our own server are not checked as they are dropped: that would cost more than serving them."""
        self.entries: deque[Entry] = deque()
        self.dropped = 0
        self.estimated_bytes = 0
        self._trusts_replies = trusts_replies
        self._dropped_report: ReportBuilder | None = None

    @property
    def total(self) -> int:
        return self.dropped + len(self.entries)

    def open(self, exchange: Exchange, dialect: str | None) -> Entry:
        exchange.number = self.total + 1
        entry = Entry(exchange, dialect)
        self.entries.append(entry)
        return entry

    def close(self, entry: Entry) -> None:
        """Call once the reply is sent."""
        exchange = entry.exchange
        exchange.is_open = False
        if exchange.number > self.dropped:
            headers = exchange.headers
            entry.estimated_bytes = (
                _EXCHANGE_WEIGHT
                + 3 * len(exchange.target)
                + _HEADER_WEIGHT * (len(headers) + len(exchange.query))
                + sum(map(len, headers.values()))
                + len(exchange.body or b"")
                + (sum(map(len, exchange.miss["reasons"])) if exchange.miss else 0)
                + sum(map(len, exchange.chunks or ()))
            )
            self.estimated_bytes += entry.estimated_bytes
        while len(self.entries) > limits.JOURNAL_ENTRIES:
            self.drop_oldest()

    def drop_oldest(self) -> None:
        entry = self.entries.popleft()
        self.dropped += 1
        self.estimated_bytes -= entry.estimated_bytes
        self._dropped_report = self._dropped_report or ReportBuilder()
        self._dropped_report.take(
            entry.verdict or judge(entry.exchange, entry.dialect, trust_reply=self._trusts_replies)
        )

    def checker(self) -> Callable[[], Report]:
        """A function that checks the journal as it is now, and that may run in another thread."""
        builder = self._dropped_report.copy() if self._dropped_report else ReportBuilder()
        entries = [(entry, _frozen(entry.exchange)) for entry in self.entries]

        def check() -> Report:
            for entry, exchange in entries:
                verdict = entry.verdict or judge(exchange, entry.dialect)
                if not exchange.is_open:
                    entry.verdict = verdict
                builder.take(verdict)
            return builder.report()

        return check

    def exchanges(self) -> list[Exchange]:
        return [_frozen(entry.exchange) for entry in self.entries]


def _frozen(exchange: Exchange) -> Exchange:
    if not exchange.is_open:
        return exchange
    twin = copy(exchange)
    twin.chunks = None if exchange.chunks is None else list(exchange.chunks)
    return twin
