"""Carries out an engine's plays on a command, as many at a time as the machine has room for."""

import os
import queue
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Literal

import psutil

from mockserver import real_time
from mockserver.drivers.command import CommandDriver
from mockserver.hunt.case import Play
from mockserver.hunt.engine import Engine
from mockserver.hunt.observation import Observation
from mockserver.hunt.result import HuntResult

Jobs = int | Literal["auto"]
MOST_JOBS = 64
_TICK_SECONDS = 0.02
_MOST_FOR_A_CORE = 6  # of the commands that may be at work


def drive(engine: Engine, driver: CommandDriver, jobs: Jobs, on_tick: Callable[[], None] = lambda: None) -> HuntResult:
    """Until the engine is over. `on_tick` is called often, in this thread, and may stop the engine."""
    started, room = real_time.monotonic(), _Room(jobs)
    ended: queue.SimpleQueue[Future[Observation]] = queue.SimpleQueue()
    running: dict[Future[Observation], Play] = {}
    with ThreadPoolExecutor(MOST_JOBS) as pool:
        try:
            while not engine.is_over(seconds := real_time.monotonic() - started):
                free = room.free(len(running), driver.watch())
                for _ in range(1 - len(running) if driver.must_take_turns else free):
                    if play := engine.next(seconds):
                        running[future := pool.submit(driver.play, play)] = play
                        future.add_done_callback(ended.put)
                if done := _next_ended(ended):
                    engine.take(running.pop(done), done.result())
                on_tick()
            return engine.result()
        finally:
            engine.close()
            driver.stop()
            while running:
                driver.watch()
                if done := _next_ended(ended):
                    del running[done]


def _next_ended(ended: queue.SimpleQueue[Future[Observation]]) -> Future[Observation] | None:
    try:
        return ended.get(timeout=_TICK_SECONDS)
    except queue.Empty:
        return None


class _Room:
    """With `auto`: a command at work for each core, any number that only wait, and one more whenever a core idles."""

    def __init__(self, jobs: Jobs) -> None:
        self._jobs = jobs
        self._cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
        self._sample = real_time.monotonic(), psutil.cpu_times().idle

    def free(self, running: int, waiting: int) -> int:
        if self._jobs != "auto":
            return self._jobs - running
        working = running - waiting
        free = max(self._cores + 1 - working, self._idle_cores() if working < self._cores * _MOST_FOR_A_CORE else 0)
        return min(free, MOST_JOBS - running)

    def _idle_cores(self) -> int:
        then, idle_then = self._sample
        if (now := real_time.monotonic()) - then < 2 * _TICK_SECONDS:
            return 0
        self._sample = now, psutil.cpu_times().idle
        return min(self._cores, round((self._sample[1] - idle_then) / (now - then) + 0.2))
