"""Pools of credits and their transactions, in hundredths of a credit."""

from array import array
from bisect import bisect_left, bisect_right
from collections import deque
from collections.abc import Iterator
from typing import Protocol

from msgspec import Struct

from mockserver import limits
from mockserver.contract.moments import month_start, next_month_start
from mockserver.scenario.model import Call

CONSUMPTION, ALLOCATION, EXPIRATION, BONUS = "consumption", "allocation", "expiration", "bonus"
# Dropped charges that a pool can still count by date. Past it, every other one is counted with its successor.
COUNTED_CHARGES = 100_000


class Transaction(Struct, frozen=True):
    """One change of a balance. A model call is one of the type CONSUMPTION."""

    at: int
    key: int | str  # seeds its ids
    type: str
    amount: int  # negative if the balance fell
    graph_id: str
    user_id: str | None = None
    call: Call | None = None
    is_manual: bool = False  # a test set the balance


class Totals(Struct, frozen=True):
    """The model calls of a period: how many, their cost, and the times of the first and the last."""

    charges: int = 0
    centicredits: int = 0
    first: int = 0
    last: int = 0

    def plus(self, other: "Totals") -> "Totals":
        if not (self.charges and other.charges):
            return self if self.charges else other
        first, last = min(self.first, other.first), max(self.last, other.last)
        return Totals(self.charges + other.charges, self.centicredits + other.centicredits, first, last)


class PastCharges(Protocol):
    """The model calls of a graph's generated history. Both ends of a period are inclusive."""

    def totals(self, start: int | None, end: int | None) -> Totals: ...

    def rows(self, start: int | None, end: int | None, offset: int) -> Iterator[Transaction]:
        """A period's transactions, newest first."""

    def by(self, user_id: str) -> "PastCharges":
        """Those of one user."""


class Account:
    """One pool of credits: its balance, this month's use, and its transactions, oldest first."""

    def __init__(self, graph_id: str, balance: int, monthly: int | None, now: int, past: PastCharges | None) -> None:
        self.graph_id = graph_id
        self.balance = balance
        self.spent = 0  # since the sandbox was made
        self.past = past
        used = past.totals(month_start(now), None) if past else Totals()
        self.month_spent, self.month_charges = used.centicredits, used.charges
        self.allocation = balance + self.month_spent if monthly is None else monthly
        self.allocated_at = month_start(now) if past else now
        self.next_allocation = next_month_start(now)
        self.rows: deque[Transaction] = deque()
        self.dropped = DroppedCharges()
        self.months: dict[tuple[str, int], Totals] = {}  # by user and the month's start

    def between(self, start: int | None, end: int | None) -> list[Transaction]:
        """The rows that are kept, newest first. Both ends are inclusive."""
        return [
            row for row in reversed(self.rows) if (start is None or row.at >= start) and (end is None or row.at <= end)
        ]

    def totals(self, start: int | None, end: int | None) -> Totals:
        """Add up all the model calls of a period, whether or not their rows are kept."""
        rows = [row for row in self.between(start, end) if row.type == CONSUMPTION]
        kept = Totals(len(rows), -sum(row.amount for row in rows), rows[-1].at, rows[0].at) if rows else Totals()
        return kept.plus(self.dropped.totals(start, end)).plus(self.past.totals(start, end) if self.past else Totals())

    def month_of(self, user_id: str, start: int) -> Totals:
        """Add up one user's model calls in the calendar month that begins at `start`."""
        past = self.past.by(user_id).totals(start, next_month_start(start) - 1) if self.past else Totals()
        return past.plus(self.months.get((user_id, start), Totals()))


class DroppedCharges:
    """Running totals of the charges whose rows were dropped, so that a period's totals stay right."""

    def __init__(self) -> None:
        self._times, self._counts = array("q"), array("q")
        self._sums = array("d")  # exact up to 2**53, and unlike an integer's it can't overflow

    def __len__(self) -> int:
        return len(self._times)

    def add(self, row: Transaction) -> None:
        counts, sums = self._counts, self._sums
        self._times.append(row.at)
        counts.append(counts[-1] + 1 if counts else 1)
        sums.append(sums[-1] - row.amount if sums else -row.amount)
        if len(counts) > COUNTED_CHARGES:
            self.thin()

    def thin(self) -> None:
        """Halve the memory. The first and the last stay, so a period that covers them all is still exact."""
        for column in (self._times, self._counts, self._sums):
            del column[1:-1:2]

    def totals(self, start: int | None, end: int | None) -> Totals:
        low = 0 if start is None else bisect_left(self._times, start)
        high = len(self) if end is None else bisect_right(self._times, end)
        if low >= high:
            return Totals()
        (count_before, sum_before), (count, total) = self._before(low), self._before(high)
        return Totals(count - count_before, total - sum_before, self._times[low], self._times[high - 1])

    def _before(self, index: int) -> tuple[int, int]:
        return (self._counts[index - 1], int(self._sums[index - 1])) if index else (0, 0)


class Ledger:
    """Makes every change to a sandbox's pools, and keeps the newest transactions of them all."""

    def __init__(self) -> None:
        self.recorded = 0
        self._charges = 0
        self._owners: deque[Account] = deque()  # of each kept row, oldest first

    def __len__(self) -> int:
        return len(self._owners)

    def charge(self, account: Account, at: int, graph_id: str, user_id: str, call: Call) -> bool:
        """Bill a model call. One that costs more than the balance takes what is left, and gives False."""
        if at >= account.next_allocation:
            self.renew(account, at)
        is_short = call.centicredits > account.balance
        amount = account.balance if is_short else call.centicredits
        if amount or not is_short:
            account.spent += amount
            account.month_spent += amount
            account.month_charges += 1
            month = (user_id, month_start(at))
            account.months[month] = account.months.get(month, Totals()).plus(Totals(1, amount, at, at))
            self._charges += 1
            self._post(account, Transaction(at, self._charges, CONSUMPTION, -amount, graph_id, user_id, call))
        return not is_short

    def renew(self, account: Account, now: int) -> None:
        """For each month that has begun: what was left expires, and the month's credits are allocated."""
        while (at := account.next_allocation) <= now:
            if account.balance:
                self._adjust(account, at, EXPIRATION, -account.balance)
            self._adjust(account, at, ALLOCATION, account.allocation)
            account.month_spent = account.month_charges = 0
            account.allocated_at, account.next_allocation = at, next_month_start(at)

    def set_balance(self, account: Account, at: int, balance: int) -> None:
        if change := balance - account.balance:
            self._adjust(account, at, BONUS if change > 0 else EXPIRATION, change, is_manual=True)

    def drop_oldest(self) -> None:
        account = self._owners.popleft()
        row = account.rows.popleft()
        if row.type == CONSUMPTION:
            account.dropped.add(row)

    def _adjust(self, account: Account, at: int, kind: str, amount: int, is_manual: bool = False) -> None:
        key = f"{kind}/{self.recorded}"
        self._post(account, Transaction(at, key, kind, amount, account.graph_id, is_manual=is_manual))

    def _post(self, account: Account, row: Transaction) -> None:
        if len(self._owners) >= limits.TRANSACTIONS:
            self.drop_oldest()
        account.balance += row.amount
        account.rows.append(row)
        self._owners.append(account)
        self.recorded += 1
