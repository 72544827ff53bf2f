"""Real time. It is read here and nowhere else, from clocks that a test's frozen `time.time` doesn't move."""

import sys
import time
from collections.abc import Callable
from contextvars import ContextVar
from functools import partial

if sys.platform == "win32":
    # Wrapped, because freezegun replaces a module's own references to these functions.
    monotonic, wall_clock = partial(time.perf_counter), partial(time.time)
else:
    monotonic = partial(time.clock_gettime, time.CLOCK_MONOTONIC)
    wall_clock = partial(time.clock_gettime, time.CLOCK_REALTIME)

_START = wall_clock() - monotonic()


class Skips:
    """The real time that a hunt has skipped in one sandbox, while its client and the mock only waited."""

    def __init__(self) -> None:
        self.seconds = 0.0
        self.is_quiet = False  # no request has come, gone or been written to since the client last asked
        self.alarms: dict[Callable[[], None], float] = {}  # what wakes each waiting request, and when


# Those of the sandbox whose request is being served.
skips: ContextVar[Skips | None] = ContextVar("skips", default=None)


def note_traffic() -> None:
    if skipped := skips.get():
        skipped.is_quiet = False


def now() -> float:
    """Seconds since 1970 that never go back, for timing traffic."""
    skipped = skips.get()
    return _START + monotonic() + (skipped.seconds if skipped else 0.0)


def monotonic_nanoseconds() -> int:
    return int(monotonic() * 1e9)
