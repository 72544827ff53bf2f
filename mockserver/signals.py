"""Handles or holds back the signals that would stop the program."""

import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

# Ctrl-C, a request to end, a closed terminal (not on Windows) and Ctrl-Break (only there).
STOP_SIGNALS = tuple(each for each in signal.Signals if each.name in ("SIGINT", "SIGTERM", "SIGHUP", "SIGBREAK"))


@contextmanager
def stop_signals_handled(handle: Callable[[int], None]) -> Iterator[None]:
    """Within the block, call `handle` with each signal that would stop the program.

    Python handles signals in the main thread only, so in any other this does nothing.
    """
    earlier = {}
    if threading.current_thread() is threading.main_thread():
        for number in STOP_SIGNALS:
            is_under_nohup = number.name == "SIGHUP" and signal.getsignal(number) == signal.SIG_IGN
            if not is_under_nohup:
                earlier[number] = signal.signal(number, lambda received, _: handle(received))
    try:
        yield
    finally:
        for number, handler in earlier.items():
            signal.signal(number, handler)


@contextmanager
def signals_held() -> Iterator[list[int]]:
    """Hold back the signals that would stop the program, and deliver the first of them when the block ends.

    Yields the signals held so far; clear the list to drop them.
    """
    held: list[int] = []
    try:
        with stop_signals_handled(held.append):
            yield held
    finally:
        if held:
            signal.raise_signal(held[0])
