"""Wakes a clock that moves by itself whenever something comes due."""

import asyncio

from mockserver.simulation.clock import Clock


class ClockDriver:
    def __init__(self, clock: Clock) -> None:
        self._clock = clock
        self._timer: asyncio.Handle | None = None
        self._is_stopped = False

    def nudge(self) -> None:
        """Look at the clock again once the running code yields: it may set new timers until then."""
        if self._clock.rate and not self._is_stopped:
            self._replace(asyncio.get_running_loop().call_soon(self._tick))

    def stop(self) -> None:
        self._is_stopped = True
        self._replace(None)

    def _tick(self) -> None:
        self._clock.catch_up()
        seconds = self._clock.seconds_to_next()
        self._timer = (
            None if seconds is None else asyncio.get_running_loop().call_later(max(seconds, 0.001), self._tick)
        )

    def _replace(self, timer: asyncio.Handle | None) -> None:
        if self._timer is not None:
            self._timer.cancel()
        self._timer = timer
