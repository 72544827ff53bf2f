"""The simulated clock, in microseconds.

Time has two parts. `elapsed` passes for everyone: it is what `advance` adds and what a numeric speed adds by itself,
and timers, timeouts and expiry count it. At `instant`, a client that waits for a run skips that run's steps; skipped
time shows in timestamps, and so counts for whatever is due at a date, and moves nothing else.
"""

import heapq
from collections.abc import Callable, Iterable
from itertools import count
from typing import Any

from mockserver import real_time
from mockserver.scenario.model import Speed

Timer = list[Any]  # [due, order, action]; the action is None once it has fired or is cancelled

END_OF_TIME = 253_370_764_800_000_000  # 9999-01-01, near the last date that can be written


class Clock:
    """A sandbox's time, with timers that count `elapsed` and alarms that go by the date, `now`."""

    def __init__(
        self, start: int, speed: Speed, real_nanoseconds: Callable[[], int] = real_time.monotonic_nanoseconds
    ) -> None:
        self.elapsed = 0
        self.now = start
        self._real_nanoseconds = real_nanoseconds
        self._timers: list[Timer] = []
        self._alarms: list[tuple[int, int, Callable[[], None]]] = []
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
        """Move the date alone."""
        if duration < 0:
            raise ValueError("The clock can't go back.")
        target = self.now + duration
        if target > END_OF_TIME:
            target = END_OF_TIME
        while self._alarms and self._alarms[0][0] <= target:
            moment, _, action = heapq.heappop(self._alarms)
            self.now = max(self.now, moment)
            action()
        if target > self.now:  # an alarm's action may have skipped further
            self.now = target

    def set_alarms(self, alarms: Iterable[tuple[int, Callable[[], None]]]) -> None:
        """Replace the actions that are due at a date."""
        self._alarms = sorted((moment, next(self._order), action) for moment, action in alarms)

    def _pass_to(self, elapsed: int) -> None:
        duration, self.elapsed = elapsed - self.elapsed, elapsed
        self.skip(duration)

    def _next_alarm(self) -> int | None:
        """The value of `elapsed` at which it comes due."""
        if not self._alarms or self._alarms[0][0] > END_OF_TIME:
            return None
        return self.elapsed + max(0, self._alarms[0][0] - self.now)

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
        if not self.rate:
            return None
        dues = [due for due in (self._timers[0][0] if self._timers else None, self._next_alarm()) if due is not None]
        return (min(dues) - self.elapsed) / self.rate / 1e6 if dues else None

    def _run_until(self, target: int) -> None:
        # Stop at each alarm, so that its action sees the timers before it fired, and can set new ones.
        while (due := self._next_alarm()) is not None and due <= target:
            self._fire_timers_until(due)
        self._fire_timers_until(target)

    def _fire_timers_until(self, target: int) -> None:
        while self._timers and self._timers[0][0] <= target:
            timer = heapq.heappop(self._timers)
            action, timer[2] = timer[2], None
            if action is None:
                self._cancelled -= 1
            else:
                self._pass_to(max(self.elapsed, timer[0]))
                action()
        self._pass_to(target)
