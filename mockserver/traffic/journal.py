"""A sandbox's exchanges. Bounded: what it drops is checked first, so that no finding is lost."""

from collections import deque
from collections.abc import Callable
from copy import copy

from mockserver import limits
from mockserver.contract.exchange import Exchange
from mockserver.traffic.report import Report, Tally
from mockserver.traffic.verdicts import Verdict, judge

# Rough bytes held by an exchange beside its bodies, and by each request header beside its text.
_EXCHANGE_WEIGHT, _HEADER_WEIGHT = 1600, 150


class Entry:
    __slots__ = ("dialect", "exchange", "verdict", "weight")

    def __init__(self, exchange: Exchange, dialect: str | None) -> None:
        self.exchange, self.dialect = exchange, dialect
        self.verdict: Verdict | None = None
        self.weight = 0


class Journal:
    def __init__(self, *, trusts_replies: bool = True) -> None:
        """The replies of our own server are not checked as they are dropped: that would cost more than serving them."""
        self.entries: deque[Entry] = deque()
        self.dropped = 0
        self.weight = 0
        self._trusts_replies = trusts_replies
        self._dropped_tally: Tally | None = None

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
            entry.weight = (
                _EXCHANGE_WEIGHT
                + 3 * len(exchange.target)
                + _HEADER_WEIGHT * (len(headers) + len(exchange.query))
                + sum(map(len, headers.values()))
                + len(exchange.body or b"")
                + (sum(map(len, exchange.miss["reasons"])) if exchange.miss else 0)
                + sum(map(len, exchange.chunks or ()))
            )
            self.weight += entry.weight
        while len(self.entries) > limits.JOURNAL_ENTRIES:
            self.drop_oldest()

    def drop_oldest(self) -> None:
        entry = self.entries.popleft()
        self.dropped += 1
        self.weight -= entry.weight
        self._dropped_tally = self._dropped_tally or Tally()
        self._dropped_tally.take(
            entry.verdict or judge(entry.exchange, entry.dialect, trust_reply=self._trusts_replies)
        )

    def checker(self) -> Callable[[], Report]:
        """A function that checks the journal as it is now, and that may run in another thread."""
        tally = self._dropped_tally.copy() if self._dropped_tally else Tally()
        entries = [(entry, _frozen(entry.exchange)) for entry in self.entries]

        def check() -> Report:
            for entry, exchange in entries:
                verdict = entry.verdict or judge(exchange, entry.dialect)
                if not exchange.is_open:
                    entry.verdict = verdict
                tally.take(verdict)
            return tally.report()

        return check

    def exchanges(self) -> list[Exchange]:
        return [_frozen(entry.exchange) for entry in self.entries]


def _frozen(exchange: Exchange) -> Exchange:
    if not exchange.is_open:
        return exchange
    twin = copy(exchange)
    twin.chunks = None if exchange.chunks is None else list(exchange.chunks)
    return twin
