"""Load from wrk, in which every reply must be a 200."""

import json
import subprocess
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple
from uuid import uuid4

from benchmarks.calls import HOST, Call, Client, Unmeasurable, page, run
from benchmarks.servers import Server

CONNECTIONS = 16
LONG_HISTORY = 1_000_000
WALKED_PAGES = 1_000
UNSCRIPTED_RUN = run("How did account @SERIAL@ change over the last quarter?")  # workload.lua fills in the mark
_SCRIPT = Path(__file__).with_name("workload.lua")
_SLOWEST_RATE = 200


class Round(NamedTuple):
    """The figures of one timed round."""

    rate: float
    p99_ms: float
    cores: float


class Workload:
    """Calls sent in turn to one server. Each round goes on from where the last one stopped."""

    def __init__(self, server: Server, calls: Iterable[Call]) -> None:
        self.server = server
        self._file = server.log.with_name(f"{uuid4().hex}.requests")
        self._file.write_bytes(b"".join(call.on_the_wire() + b"\0" for call in calls))
        self._sent = 0

    def for_seconds(self, seconds: int) -> Round:
        before = self.server.cpu_seconds()
        counts = self._wrk(seconds, 0)
        elapsed = counts["microseconds"] / 1e6
        return Round(counts["good"] / elapsed, counts["p99"] / 1000, (self.server.cpu_seconds() - before) / elapsed)

    def for_count(self, count: int) -> None:
        good = self._wrk(10 + count // _SLOWEST_RATE, count)["good"]
        if good != count:
            raise Unmeasurable(f"Only {good:,} of {count:,} requests were answered in time.")

    def _wrk(self, seconds: int, count: int) -> dict[str, int]:
        options = ["-t1", f"-c{CONNECTIONS}", f"-d{seconds}s", "--timeout", "10s", "-s", str(_SCRIPT)]
        arguments = [f"http://{HOST}:{self.server.port}", "--", str(self._file), str(self._sent), str(count)]
        done = subprocess.run(["wrk", *options, *arguments], capture_output=True, text=True)
        if done.returncode or done.stderr:
            raise Unmeasurable(f"wrk failed: {done.stderr or done.stdout}")
        counts: dict[str, int] = json.loads(done.stdout.splitlines()[-1])
        if counts["bad"] or counts["socket_errors"] or not counts["good"]:
            raise Unmeasurable(f"Not every reply from `{' '.join(self.server.process.cmdline())}` was a 200: {counts}")
        self._sent += counts["good"] + CONNECTIONS + 1  # those in flight at the end, and wrk's trial of the script
        return counts


def walk(server: Server) -> list[Call]:
    """Consecutive pages, of far more entries than the server keeps built, so that each is cold at every turn."""
    calls = [page()]
    with Client(server.port) as client:
        while len(calls) < WALKED_PAGES:
            calls.append(page(cursor=client.json(calls[-1])["next_cursor"]))
    return calls
