"""Lets any thread and any event loop use one mock.

A host may run each request on a loop of its own, as Starlette's TestClient does, and a test steers the mock from its
own thread. So one lock guards all of a mock's state. A request holds it while it runs, and not while it waits.
"""

import asyncio
import threading
import types
from collections.abc import Callable, Coroutine, Generator
from contextlib import suppress
from typing import Any, TypeVar

_Result = TypeVar("_Result")


@types.coroutine
def exclusively(coroutine: Coroutine[Any, Any, _Result], lock: "threading.RLock") -> Generator[Any, Any, _Result]:
    """Await a coroutine, holding the lock from each `await` that suspends it to the next."""
    resume: Callable[[Any], Any] = coroutine.send
    value: Any = None
    while True:
        with lock:
            try:
                awaited = resume(value)
            except StopIteration as end:
                result: _Result = end.value
                return result
        try:
            resume, value = coroutine.send, (yield awaited)
        except BaseException as error:
            resume, value = coroutine.throw, error


def call_on(loop: asyncio.AbstractEventLoop, function: Callable[[], None]) -> None:
    """Have a loop call a function soon, from any thread."""
    try:
        is_current = asyncio.get_running_loop() is loop
    except RuntimeError:
        is_current = False
    with suppress(RuntimeError):  # the loop has closed
        (loop.call_soon if is_current else loop.call_soon_threadsafe)(function)
