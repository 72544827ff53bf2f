"""A fault, as a scenario declares it."""

from collections.abc import Mapping
from enum import StrEnum
from typing import Any

from msgspec import Struct

# What people's text may hold, and a format has to escape.
ODD_TEXT = 'Odd "one", x | y <q-x>\nz '


class Group(StrEnum):
    """The names that a fault's `route` has for one route or several. Each route declares its own."""

    RUN = "run"
    OPERATORS = "operators"
    STREAM = "stream"
    STATUS = "status"
    CANCEL = "cancel"
    RESUME = "resume"
    AUDIT = "audit"
    CREDITS = "credits"
    HISTORY = "history"
    WRITE = "write"
    QUERY = "query"
    MEMBERS = "members"
    AUTH = "auth"


class Outcome(StrEnum):
    """The ways that a fault can make a run go. simulation/outcomes.py carries them out."""

    CEILING = "ceiling"
    STEP_LIMIT = "step_limit"
    WHOLE = "whole"
    SLOW = "slow"
    FAIL = "fail"
    FAIL_AFTER_WRITES = "fail_after_writes"
    CANCEL = "cancel"
    EXPIRE = "expire"
    ASK = "ask"
    HOLD = "hold"
    CHEAPER = "cheaper"
    ODD_TEXT = "odd_text"
    LONG_TEXT = "long_text"


# Each completes the sentence "The run ...".
OUTCOME_TITLES = {
    Outcome.CEILING: "is flagged as cut short by its credit ceiling",
    Outcome.STEP_LIMIT: "is flagged as cut short by its step limit",
    Outcome.WHOLE: "is flagged as whole, even if it was cut short",
    Outcome.SLOW: "waits in the queue until a sync call has answered 202",
    Outcome.FAIL: "fails before any write",
    Outcome.FAIL_AFTER_WRITES: "fails after a write",
    Outcome.CANCEL: "is cancelled by someone else",
    Outcome.EXPIRE: "expires before its result is read",
    Outcome.ASK: "stops to ask a question",
    Outcome.HOLD: "stays running until it is released",
    Outcome.CHEAPER: "uses fewer tokens and credits",
    Outcome.ODD_TEXT: "answers with quotes, markup and a line break",
    Outcome.LONG_TEXT: "answers with 100,000 characters",
}


class Fault(Struct, frozen=True, eq=False):
    """Which requests to hit, and what to do to them. docs/failures.md describes each key."""

    route: str = "any"
    operator: str | None = None
    skip: int = 0
    times: int | None = None
    counts_all: bool = False  # `skip` and `times` also count the requests that other faults took, as `nth` does
    rate: float | None = None
    status: int | None = None
    retry_after: int | None = None
    delay: int = 0  # microseconds
    do: str | None = None
    after_events: int | None = None
    fields: tuple[str, ...] = ()
    outcome: tuple[str, ...] = ()
    page_size: int = 20
    values: Mapping[str, Any] = {}
    every: int = 1_000_000  # microseconds

    @property
    def lasts(self) -> bool:
        """Whether it hits every later request on its route too."""
        return self.times is None and self.rate is None
