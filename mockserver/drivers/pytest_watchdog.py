"""Stops a test that is past its time, from inside the process that runs it."""

import _thread
import asyncio
import bdb
import signal
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from types import CodeType, FrameType
from typing import Any

import pytest

# Not SIGALRM, which pytest-timeout uses.
_ALARM = getattr(signal, "SIGUSR2", signal.SIGTERM)
_AGAIN_SECONDS = 0.5  # a bare `except` may have swallowed the first alarm
_LOOK_SECONDS = 0.05


class Hung(pytest.fail.Exception):  # type: ignore[misc,name-defined]
    """Like any failure of pytest's it is no Exception, so a retry loop lets it through and fixtures are torn down."""


class Watchdog:
    """Watches the main thread. Code that blocks gets `Hung`, and a test that awaits is cancelled."""

    def __init__(self, message: str, test: CodeType | None) -> None:
        self.has_fired = False
        self._message, self._test = message, test
        self._alarms = 0
        self._is_armed = False
        self._others: set[asyncio.Task[Any]] = set()

    @contextmanager
    def watching(self, is_late: Callable[[], bool]) -> Iterator[None]:
        """Raises Hung if `is_late`, which another thread asks, came true."""
        done = threading.Event()
        watcher = threading.Thread(target=_watch, args=(is_late, done), daemon=True)
        # Playwright keeps a loop in this thread, whose tasks must go on.
        self._others = asyncio.all_tasks(loop) if (loop := _running_loop()) else set()
        self._alarms, earlier = 0, signal.signal(_ALARM, self._interrupt)
        watcher.start()
        try:
            self._is_armed = True
            yield
        except asyncio.CancelledError:
            if not self._alarms:
                raise
        finally:
            self._is_armed = False
            done.set()
            watcher.join()
            signal.signal(_ALARM, earlier)
        if self._alarms:
            raise Hung(self._message, pytrace=False) from None

    def _interrupt(self, _: int, frame: FrameType | None) -> None:
        if not self._is_armed or isinstance(getattr(sys.gettrace(), "__self__", None), bdb.Bdb):
            return
        self.has_fired, self._alarms = True, self._alarms + 1
        loop, module = _running_loop(), frame.f_globals.get("__name__", "") if frame else ""
        is_idle = loop and not asyncio.current_task(loop) and module.startswith(("selectors", "asyncio", "uvloop"))
        if not (loop and is_idle and self._alarms <= 4):
            raise Hung(self._message, pytrace=False)
        tasks = asyncio.all_tasks(loop) - self._others
        # A loop may be shared with wider fixtures, so their tasks are spared if the test's own will do.
        own = [task for task in tasks if self._alarms == 1 and self._test in _awaited_code(task)]
        for task in own or tasks:
            loop.call_soon_threadsafe(task.cancel)


def _watch(is_late: Callable[[], bool], done: threading.Event) -> None:
    while not done.wait(_LOOK_SECONDS):
        if is_late():
            if hasattr(signal, "pthread_kill"):
                signal.pthread_kill(threading.main_thread().ident or 0, _ALARM)
            else:
                _thread.interrupt_main(_ALARM)
            done.wait(_AGAIN_SECONDS)


def _running_loop() -> asyncio.AbstractEventLoop | None:
    with suppress(RuntimeError):
        return asyncio.get_running_loop()
    return None


def _awaited_code(task: asyncio.Task[Any]) -> Iterator[object]:
    coroutine: Any = task.get_coro()
    while hasattr(coroutine, "cr_code"):
        yield coroutine.cr_code
        coroutine = coroutine.cr_await
