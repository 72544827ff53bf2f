"""Skips a Python command's waits. Once all its threads only wait, it asks the mock, and both move their clocks on."""

from __future__ import annotations

import os
import queue
import select
import selectors
import signal
import socket
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any

_FOREVER = float("inf")
_SLICE_SECONDS = 0.002  # of real waiting, between looks at the clock
_OTHER_WORK = ("subprocess.Popen", "os.fork", "os.posix_spawn", "os.system")
_sleep, _select, _receive = time.sleep, select.select, socket.socket.recv


class _Clock:
    """What has been skipped, and which threads have found nothing to do since anything last happened."""

    skipped = 0.0
    round = 0
    mock: socket.socket | None = None
    lock = threading.Lock()
    waiting: dict[int, tuple[int, float]] = {}  # noqa: RUF012  by thread: the round in which it last looked, and its deadline


def _wait(attempt: Callable[[float | None], Any], timeout: float | None) -> Any:
    """Call `attempt` with real seconds to wait, until it gives something or the shared clock has passed `timeout`."""
    deadline = _FOREVER if timeout is None else time.monotonic() + timeout
    try:
        while _Clock.mock:
            began = _Clock.round
            found = attempt(max(0, min(deadline - time.monotonic(), _SLICE_SECONDS)))
            if found or time.monotonic() >= deadline:
                return found
            _Clock.waiting[threading.get_ident()] = began, deadline
            _ask_if_all_wait()
        return attempt(None if timeout is None else max(0, deadline - time.monotonic()))
    finally:
        _Clock.waiting.pop(threading.get_ident(), None)
        _Clock.round += 1


def _ask_if_all_wait() -> None:
    with _Clock.lock:
        deadlines = [deadline for looked, deadline in list(_Clock.waiting.values()) if looked == _Clock.round]
        if not _Clock.mock or len(deadlines) != threading.active_count():
            return
        # An alarm goes by the real clock. So it is stopped meanwhile, and set again for what is left of it.
        began, (alarm, interval) = time.monotonic(), signal.setitimer(signal.ITIMER_REAL, 0)
        with suppress(OSError, ValueError):
            _Clock.mock.sendall(b"%f 0\n" % min(min(deadlines) - began, alarm or _FOREVER))
            _Clock.skipped = float(_receive(_Clock.mock, 100))
            _Clock.round += 1
        if alarm:
            signal.setitimer(signal.ITIMER_REAL, max(began + alarm - time.monotonic(), 1e-6), interval)


def install() -> None:
    """Before any library has taken its own reference to a clock. Nothing is skipped until `connect`."""
    for name in ("time", "monotonic", "perf_counter"):
        _replace(time, name, lambda real: real() + _Clock.skipped)
        _replace(time, f"{name}_ns", lambda real: real() + int(_Clock.skipped * 1e9))
    _replace(time, "sleep", lambda real, seconds: _wait(real, seconds) if seconds > 0 else real(seconds))
    for name in ("recv", "recv_into"):
        _replace(socket.socket, name, _receive_when_readable)
    _replace(selectors.DefaultSelector, "select", _select_events)
    _replace(threading.Thread, "join", _join)
    _replace(threading.Condition, "notify", _notify)
    _replace(threading.Condition, "wait", _wait_for_notice)
    queue.SimpleQueue = _SimpleQueue  # type: ignore[misc]


def connect(port: int) -> None:
    mock = socket.create_connection(("127.0.0.1", port))
    mock.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    _Clock.mock = mock
    api_port = int(os.environ["ROBOSYSTEMS_API_URL"].rpartition(":")[2])

    def stop_at_other_work(event: str, arguments: tuple[Any, ...]) -> None:
        """The mock can't tell how long a child or another server takes."""
        if event in _OTHER_WORK or (event == "socket.connect" and arguments[1][1:2] != (api_port,)):
            _Clock.mock = None

    sys.addaudithook(stop_at_other_work)
    if "ssl" in sys.modules:
        _load_authorities_late(sys.modules["ssl"].SSLContext)


def _replace(owner: Any, name: str, substitute: Callable[..., Any]) -> None:
    """`substitute` gets the real function first."""
    real = getattr(owner, name)

    def method(*arguments: Any, **keywords: Any) -> Any:
        return substitute(real, *arguments, **keywords)

    # A module's built-in function doesn't bind when a class keeps it, and nor may what stands for it.
    setattr(owner, name, method if isinstance(owner, type) else staticmethod(method))


def _receive_when_readable(real: Any, connection: socket.socket, *arguments: Any) -> Any:
    def is_readable(seconds: float | None) -> bool:
        try:
            return bool(_select([connection], [], [], seconds)[0])
        except ValueError:  # and no OSError, which an alarm's handler may raise
            return True  # the real call says what is wrong

    timeout = connection.gettimeout()
    if _Clock.mock and timeout != 0 and not _wait(is_readable, timeout):
        raise TimeoutError("timed out")
    return real(connection, *arguments)


def _select_events(real: Any, selector: Any, timeout: float | None = None) -> Any:
    return real(selector, 0) if timeout is not None and timeout <= 0 else _wait(lambda s: real(selector, s), timeout)


def _join(real: Any, thread: threading.Thread, timeout: float | None = None) -> None:
    _wait(lambda seconds: real(thread, seconds) or not thread.is_alive(), timeout)


def _notify(real: Any, condition: Any, n: int = 1) -> None:
    condition.notices = getattr(condition, "notices", 0) + 1
    real(condition, n)


def _wait_for_notice(real: Any, condition: Any, timeout: float | None = None) -> Any:
    # A notice that falls between two slices finds nobody waiting, so they are counted too.
    before = getattr(condition, "notices", 0)
    return _wait(lambda seconds: real(condition, seconds) or getattr(condition, "notices", 0) != before, timeout)


class _SimpleQueue(queue.SimpleQueue):  # type: ignore[type-arg]
    """The idle workers of a thread pool wait on one of these."""

    def get(self, block: bool = True, timeout: float | None = None) -> Any:
        def attempt(seconds: float | None) -> list[Any]:
            with suppress(queue.Empty):
                return [super(_SimpleQueue, self).get(block, seconds)]
            return []

        for item in _wait(attempt, timeout) if block else attempt(None):
            return item
        raise queue.Empty


def _load_authorities_late(context: Any) -> None:
    """httpx reads every public authority for each new client, and the mock speaks plain HTTP."""

    def put_off(real: Any, self: Any, *arguments: Any, **keywords: Any) -> None:
        self.__dict__.setdefault("put_off", []).append(lambda: real(self, *arguments, **keywords))

    def catch_up(real: Any, self: Any, *arguments: Any, **keywords: Any) -> Any:
        for load in self.__dict__.pop("put_off", ()):
            load()
        return real(self, *arguments, **keywords)

    for name in ("load_verify_locations", "set_default_verify_paths"):
        _replace(context, name, put_off)
    for name in ("wrap_socket", "wrap_bio"):
        _replace(context, name, catch_up)
