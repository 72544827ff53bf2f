"""A client's connection during one request: waiting on it, noticing that the client has left, and cutting it."""

import asyncio
import sys

from starlette.types import Message, Receive, Scope, Send

from mockserver import real_time
from mockserver.api.concurrency import call_on

# The ASGI extension by which our own server lets the app cut a connection: {"cut": a function}.
CUT_EXTENSION = "mockserver.cut"


class Connection:
    """The ASGI channel of one request. `wake` and `cut` may be called from any thread."""

    __slots__ = ("_has_started", "_is_cut", "_loop", "_scope", "_send", "_waiter", "_watcher", "gone", "receive")

    def __init__(self, scope: Scope, receive: Receive, send: Send) -> None:
        self.receive = receive
        self.gone = False  # the client has left, or was cut off
        self._scope, self._send = scope, send
        self._loop = asyncio.get_running_loop()
        self._has_started = self._is_cut = False
        self._waiter: asyncio.Future[None] | None = None
        self._watcher: asyncio.Task[None] | None = None

    async def send(self, message: Message) -> None:
        self._has_started = True
        real_time.note_traffic()
        try:
            await self._send(message)
        except OSError:  # how a server may say that the client has left, since ASGI 2.4
            self.gone = True

    async def wait(self, seconds: float | None = None) -> None:
        """Wait for `wake`, the client's leaving, or the real time to pass. Callers check their condition again."""
        if self.gone:
            return
        self._watch()
        self._waiter = self._loop.create_future()
        timer = None if seconds is None else self._loop.call_later(seconds, self._end_wait)
        skips = real_time.skips.get()
        if skips and seconds is not None:
            skips.alarms[self._end_wait] = real_time.now() + seconds
        try:
            await self._waiter
        finally:
            if skips:
                skips.alarms.pop(self._end_wait, None)
            if timer is not None:
                timer.cancel()

    def wake(self) -> None:
        call_on(self._loop, self._end_wait)

    def _end_wait(self) -> None:
        if self._waiter is not None and not self._waiter.done():
            self._waiter.set_result(None)

    def _watch(self) -> "asyncio.Task[None]":
        # Started late, as most requests never wait.
        self._watcher = self._watcher or self._loop.create_task(self._notice_departure())
        return self._watcher

    async def _notice_departure(self) -> None:
        while (await self.receive())["type"] != "http.disconnect":
            pass
        self.gone = True
        self._end_wait()

    async def sleep(self, seconds: float) -> None:
        until = real_time.now() + seconds
        while not self.gone and (left := until - real_time.now()) > 0:
            await self.wait(max(left, 0.001))

    async def hang(self) -> None:
        """Wait until the client leaves."""
        while not self.gone:
            await self.wait()

    def cut(self) -> None:
        """Send no more, and close the connection after what has been written."""
        if not self.gone:
            self.gone = self._is_cut = True
            if extension := self._scope.get("extensions", {}).get(CUT_EXTENSION):
                call_on(self._loop, extension["cut"])
            self.wake()

    def stop_watching(self) -> None:
        """Call when the request ends, however it does."""
        real_time.note_traffic()
        if self._watcher is not None:
            self._watcher.cancel()
            self._watcher = None

    async def finish(self) -> None:
        """Call last. If the connection was cut and the host has no way to do that, this raises."""
        if not self._is_cut:
            return
        if CUT_EXTENSION in self._scope.get("extensions", {}):
            await self._watch()
            return
        if not self._has_started:
            # A host answers an error before the reply with a 500, which would tell the client that nothing happened.
            await self.send({"type": "http.response.start", "status": 200, "headers": [(b"content-length", b"1")]})
        raise _transport_error()


def _transport_error() -> Exception:
    """A client in the same process gets this error as it is, so it is one that the client knows as a cut."""
    known = [sys.modules[name].RemoteProtocolError for name in ("httpx", "httpx2") if name in sys.modules]
    error: type[Exception] = type("ConnectionCut", (*known, ConnectionError), {"__module__": __name__})
    return error("The mock cut the connection.")
