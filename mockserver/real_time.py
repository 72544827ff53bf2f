"""Real time. It is read here and nowhere else, from clocks that a test's frozen `time.time` doesn't move."""

import sys
import time
from functools import partial

if sys.platform == "win32":
    # Wrapped, because freezegun replaces a module's own references to these functions.
    monotonic, wall_clock = partial(time.perf_counter), partial(time.time)
else:
    monotonic = partial(time.clock_gettime, time.CLOCK_MONOTONIC)
    wall_clock = partial(time.clock_gettime, time.CLOCK_REALTIME)

_START = wall_clock() - monotonic()


def now() -> float:
    """Seconds since 1970 that never jump, for timing traffic."""
    return _START + monotonic()


def monotonic_nanoseconds() -> int:
    return int(monotonic() * 1e9)
