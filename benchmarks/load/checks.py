"""A measured fact and whether it is as it must be."""

from collections.abc import Callable
from time import monotonic, sleep
from typing import NamedTuple

from benchmarks.servers import Server


class Check(NamedTuple):
    """One row of a case's table."""

    what: str
    measured: str
    bound: str = ""
    passed: bool | None = None  # None for a figure that is only reported

    @property
    def verdict(self) -> str:
        return {True: "ok", False: "**FAILED**", None: ""}[self.passed]


def exactly(what: str, count: int, wanted: int) -> Check:
    return Check(what, f"{count:,}", f"{wanted:,}", count == wanted)


def at_most(what: str, value: float, bound: float, unit: str) -> Check:
    return Check(what, f"{value:,.1f}{unit}", f"at most {bound:,.1f}{unit}", value <= bound)


def quiet_log(server: Server) -> Check:
    """Under --quiet, anything on stderr is a traceback or a warning."""
    lines = server.log.read_text(errors="replace").splitlines()
    last = f", the last: {lines[-1]}" if lines else ""
    return Check("lines on the server's stderr", f"{len(lines)}{last}", "0", not lines)


def wait_until(is_so: Callable[[], bool], seconds: float) -> float:
    """How long it took; more than `seconds` if it never was."""
    began = monotonic()
    while not is_so() and monotonic() - began <= seconds:
        sleep(0.05)
    return monotonic() - began
