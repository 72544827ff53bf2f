"""Balances and transactions, in hundredths of a credit."""

from collections import deque
from dataclasses import dataclass
from typing import NamedTuple

from mockserver import limits
from mockserver.scenario.model import Call


@dataclass(slots=True, eq=False)
class Account:
    """Totals, which outlast the transactions that they count."""

    opening: int
    spent: int = 0
    charges: int = 0
    first_charged: int = 0
    last_charged: int = 0

    @property
    def balance(self) -> int:
        return self.opening - self.spent


class Transaction(NamedTuple):
    account: Account
    number: int
    at: int
    user_id: str
    call: Call


class Ledger:
    def __init__(self) -> None:
        self.transactions: deque[Transaction] = deque(maxlen=limits.TRANSACTIONS)
        self.recorded = 0

    def charge(self, account: Account, at: int, user_id: str, call: Call) -> bool:
        """False, and nothing is charged, if the balance is too low."""
        if call.centicredits > account.balance:
            return False
        if not account.charges:
            account.first_charged = at
        account.spent += call.centicredits
        account.charges += 1
        account.last_charged = at
        self.recorded += 1
        self.transactions.append(Transaction(account, self.recorded, at, user_id, call))
        return True

    def between(self, account: Account, start: int | None, end: int | None) -> list[Transaction]:
        """Newest first; both ends are inclusive."""
        return [
            row
            for row in reversed(self.transactions)
            if row.account is account and (start is None or row.at >= start) and (end is None or row.at <= end)
        ]
