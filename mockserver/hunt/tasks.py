"""Runs coroutines without an event loop, so that a plan reads as a story and yet does no I/O."""

from collections import deque
from collections.abc import Coroutine, Generator
from typing import Any, Generic, TypeVar

_Value = TypeVar("_Value")


class Promise(Generic[_Value]):
    """A value to come, which a task may await."""

    value: _Value

    def __init__(self) -> None:
        self.is_kept = False
        self.waiting: list[Any] = []

    def __await__(self) -> Generator["Promise[_Value]", None, _Value]:
        if not self.is_kept:
            yield self
        return self.value


class Tasks:
    """A set of coroutines, each of which runs until it awaits a promise."""

    def __init__(self) -> None:
        self._ready: deque[tuple[Coroutine[Any, Any, Any], Promise[Any]]] = deque()
        self._unfinished: set[Coroutine[Any, Any, Any]] = set()

    def start(self, work: Coroutine[Any, Any, _Value]) -> Promise[_Value]:
        promise: Promise[_Value] = Promise()
        self._ready.append((work, promise))
        self._unfinished.add(work)
        return promise

    def keep(self, promise: Promise[_Value], value: _Value) -> None:
        promise.value, promise.is_kept = value, True
        self._ready += promise.waiting
        promise.waiting.clear()

    def run(self) -> None:
        """Go on until every task has ended or waits."""
        while self._ready:
            work, promise = task = self._ready.popleft()
            try:
                work.send(None).waiting.append(task)
            except StopIteration as end:
                self._unfinished.remove(work)
                self.keep(promise, end.value)

    def close(self) -> None:
        for work in self._unfinished:
            work.close()
