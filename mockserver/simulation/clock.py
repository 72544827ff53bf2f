"""The simulated clock, in microseconds.

Time has two parts. `elapsed` passes for everyone: it is what `advance` adds and what a numeric speed adds by itself,
and timers, timeouts and expiry count it. At `instant`, a client that waits for a run skips that run's steps; skipped
time shows in timestamps and moves nothing else.
"""

import heapq
from collections.abc import Callable
from itertools import count
from typing import Any

from mockserver import real_time
from mockserver.scenario.model import Speed

Timer = list[Any]  # [due, order, action]; the action is None once it has fired or is cancelled

_END_OF_TIME = 253_370_764_800_000_000  # 9999-01-01, near the last date that can be written


class Clock:
    def __init__(
        self, start: int, speed: Speed, real_nanoseconds: Callable[[], int] = real_time.monotonic_nanoseconds
    ) -> None:
        self.elapsed = 0
        self.now = start
        self._real_nanoseconds = real_nanoseconds
        self._timers: list[Timer] = []
        self._cancelled = 0
        self._order = count()
        self.set_speed(speed)

    def set_speed(self, speed: Speed) -> None:
        self.speed = speed
        self.is_instant = speed == "instant"
        self.rate = 0.0 if isinstance(speed, str) else speed
        self._anchor = (self._real_nanoseconds(), self.elapsed)

    def restart_at(self, moment: int) -> None:
        """Show another date, for a reloaded scenario with another start. Timers keep the time that they had left."""
        self.now = moment

    def skip(self, duration: int) -> None:
        if duration < 0:
            raise ValueError("The clock can't go back.")
        self.now += duration
        if self.now > _END_OF_TIME:
            self.now = _END_OF_TIME

    def _pass_to(self, elapsed: int) -> None:
        self.skip(elapsed - self.elapsed)
        self.elapsed = elapsed

    def catch_up(self) -> None:
        """Fire what has come due. Between calls the clock stands still, so a request sees one instant."""
        if not self.is_instant:
            real, elapsed = self._anchor
            self._run_until(max(self.elapsed, elapsed + int((self._real_nanoseconds() - real) * self.rate / 1000)))

    def advance(self, duration: int) -> None:
        self.catch_up()
        self._run_until(self.elapsed + duration)
        self.set_speed(self.speed)

    def at(self, due: int, action: Callable[[], None]) -> Timer:
        timer = [due, next(self._order), action]
        heapq.heappush(self._timers, timer)
        return timer

    def cancel(self, timer: Timer | None) -> None:
        if timer is None or timer[2] is None:
            return
        timer[2] = None
        self._cancelled += 1
        if self._cancelled > 64 + len(self._timers) // 2:
            self._timers[:] = [each for each in self._timers if each[2] is not None]
            heapq.heapify(self._timers)
            self._cancelled = 0

    def seconds_to_next(self) -> float | None:
        """Real seconds until a timer comes due by itself."""
        return (self._timers[0][0] - self.elapsed) / self.rate / 1e6 if self.rate and self._timers else None

    def _run_until(self, target: int) -> None:
        while self._timers and self._timers[0][0] <= target:
            timer = heapq.heappop(self._timers)
            action, timer[2] = timer[2], None
            if action is None:
                self._cancelled -= 1
            else:
                self._pass_to(max(self.elapsed, timer[0]))
                action()
        self._pass_to(target)
