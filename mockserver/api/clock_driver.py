"""Keeps a clock that moves by itself up to date while a request waits on it."""

import asyncio
import threading
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

from mockserver.api.concurrency import call_on
from mockserver.simulation.clock import Clock


class ClockDriver:
    """Fires a clock's timers as they come due. While nobody waits it rests, and the next request catches up."""

    def __init__(self, clock: Clock, lock: "threading.RLock") -> None:
        self._clock, self._lock = clock, lock
        self._waiting: Counter[asyncio.AbstractEventLoop] = Counter()
        self._timers: dict[asyncio.AbstractEventLoop, asyncio.TimerHandle] = {}

    @contextmanager
    def running(self) -> Iterator[None]:
        loop = asyncio.get_running_loop()
        self._waiting[loop] += 1
        self.nudge()
        try:
            yield
        finally:
            self._waiting[loop] -= 1
            if not self._waiting[loop]:
                del self._waiting[loop]
                self._cancel_timer(loop)

    def nudge(self) -> None:
        """Look at the clock again once the caller lets go of the lock: it may set new timers until then."""
        if self._clock.rate:
            for loop in self._waiting:
                call_on(loop, partial(self._tick, loop))

    def _tick(self, loop: asyncio.AbstractEventLoop) -> None:
        with self._lock:
            self._cancel_timer(loop)
            if loop in self._waiting:
                self._clock.catch_up()
                if (seconds := self._clock.seconds_to_next()) is not None:
                    self._timers[loop] = loop.call_later(max(seconds, 0.001), self._tick, loop)

    def _cancel_timer(self, loop: asyncio.AbstractEventLoop) -> None:
        if timer := self._timers.pop(loop, None):
            timer.cancel()
