"""A well-behaved client, whose waits show what other clients cost it."""

import multiprocessing
from collections.abc import Iterator
from contextlib import contextmanager
from http.client import HTTPException
from multiprocessing.connection import Connection
from statistics import median, quantiles
from time import sleep

from benchmarks.calls import SCRIPTED_RUN, Client, Unmeasurable
from benchmarks.load.checks import Check, at_most

_PAUSE_SECONDS = 0.005
_QUIET_SECONDS = 2
# On a busy machine two quiet medians can be a factor of two apart.
_SLOWDOWN = 3
_STALL_MS = 1000


class Bystander:
    """Starts with a quiet baseline. Runs in a process of its own, so that the load's maker doesn't hold it up."""

    def __init__(self, port: int) -> None:
        self._port = port
        self._waits: list[float] = []
        with self.watching():
            sleep(_QUIET_SECONDS)
        self._quiet, self._waits = self._waits, []

    @contextmanager
    def watching(self) -> Iterator[None]:
        context = multiprocessing.get_context("spawn")
        near, far = context.Pipe()
        process = context.Process(target=_keep_asking, args=(self._port, far), daemon=True)
        process.start()
        far.close()
        try:
            near.recv()
            yield
            near.send("stop")
            outcome = near.recv()
        finally:
            process.kill()
            process.join()
        if isinstance(outcome, str):
            raise Unmeasurable(f"The bystander failed: {outcome}")
        self._waits += outcome

    def checks(self, *, shares_work: bool = False) -> list[Check]:
        """`shares_work`: the server has honest work to do meanwhile, so only a stall is a failure."""
        quiet, now = median(self._quiet), median(self._waits)
        slowdown = at_most(f"bystander's median wait, {now:.2f} ms / {quiet:.2f} quiet", now / quiet, _SLOWDOWN, "x")
        quiet, now = (quantiles(waits, n=100, method="inclusive")[-1] for waits in (self._quiet, self._waits))
        return [
            slowdown._replace(bound="", passed=None) if shares_work else slowdown,
            Check(f"bystander's p99, {now:.2f} ms / {quiet:.2f} quiet", f"{now / quiet:.1f}x"),
            at_most(f"bystander's longest wait of {len(self._waits):,}", max(self._waits), _STALL_MS, " ms"),
        ]


def _keep_asking(port: int, pipe: Connection) -> None:
    pipe.send("ready")
    try:
        with Client(port) as client:
            waits = [client.timed(SCRIPTED_RUN)[0] for _ in range(2)]
            while not pipe.poll(_PAUSE_SECONDS):
                waits.append(client.timed(SCRIPTED_RUN)[0])
        pipe.send(waits)
    except (Unmeasurable, OSError, HTTPException) as error:
        pipe.recv()
        pipe.send(repr(error))
