"""Runs an ASGI application on bound sockets, and stops at once whatever its clients are doing."""

import asyncio
import logging
import sys
import threading
from collections.abc import Callable, Coroutine, Iterator
from contextlib import contextmanager, suppress
from email.utils import formatdate
from socket import socket
from typing import Any

from starlette.types import ASGIApp

from mockserver import limits, real_time
from mockserver.server.protocol import HttpConnection, Site
from mockserver.server.sockets import BACKLOG, Address
from mockserver.signals import stop_signals_handled

if sys.platform == "win32":
    from asyncio import new_event_loop
else:
    from uvloop import new_event_loop

_GRACE_SECONDS = 0.5


class Listener:
    """An HTTP server for one app. It sends no lifespan events, as neither the mock nor the proxy needs them."""

    loop: asyncio.AbstractEventLoop  # set before `on_start` is called

    def __init__(self, app: ASGIApp, address: Address, *, adds_date: bool = True) -> None:
        self.address = address
        self.site = Site(app)
        self.on_start: Callable[[], None] = lambda: None
        self.companion: Callable[[], Coroutine[Any, Any, None]] | None = None  # runs for as long as the server
        self._adds_date = adds_date
        self._should_stop = False
        self._stopping = asyncio.Event()
        self._tasks: set[asyncio.Task[None]] = set()  # cancelled at the stop

    def run_until_stopped(self) -> None:
        """Serve until `stop` is called or, in the main thread, a signal asks the program to end."""
        with (
            stop_signals_handled(lambda _: self.stop()),
            _without_uvicorn_warnings(),
            asyncio.Runner(loop_factory=new_event_loop) as runner,
        ):
            runner.run(self._serve())

    def stop(self) -> None:
        """Ask the server to stop, from any thread."""
        self._should_stop = True
        with suppress(AttributeError, RuntimeError):  # the loop has not started, or has closed
            self.loop.call_soon_threadsafe(self._stopping.set)

    async def _serve(self) -> None:
        self.loop = asyncio.get_running_loop()
        self._every_second()
        servers = []
        try:
            for listening in self.address.sockets:
                if self.address.tls:
                    self._start_task(self._accept_tls(listening))
                else:
                    servers.append(await self.loop.create_server(self._connect, sock=listening, backlog=BACKLOG))
            if self.companion:
                self._start_task(self.companion())
            self.on_start()
            while not self._should_stop:
                try:
                    await asyncio.wait_for(self._stopping.wait(), 1)
                except TimeoutError:
                    self._every_second()
        finally:
            for task in self._tasks:
                task.cancel()
            for server in servers:
                server.close()
            await self._drop_clients()

    def _start_task(self, work: Coroutine[Any, Any, None]) -> None:
        task = self.loop.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)

    def _connect(self) -> HttpConnection:
        return HttpConnection(self.site)

    async def _accept_tls(self, listening: socket) -> None:
        """Unlike those of `create_server`, these handshakes are tasks, so a silent client can't hold up a stop."""
        with listening:
            listening.setblocking(False)
            while True:
                try:
                    client, _ = await self.loop.sock_accept(listening)
                except OSError:  # out of file descriptors, or the client has left already
                    await asyncio.sleep(0.1)
                    continue
                if len(self._tasks) > limits.CONNECTIONS:
                    client.close()
                else:
                    self._start_task(self._shake_hands(client))

    async def _shake_hands(self, client: socket) -> None:
        with suppress(OSError):
            await self.loop.connect_accepted_socket(
                self._connect, client, ssl=self.address.tls, ssl_handshake_timeout=limits.STALL_SECONDS
            )

    def _every_second(self) -> None:
        if self._adds_date:
            self.site.headers = [(b"date", formatdate(real_time.now(), usegmt=True).encode())]
        for connection in list(self.site.connections):
            connection.check_time()

    async def _drop_clients(self) -> None:
        await asyncio.sleep(0)  # for connections that have been accepted and not yet set up
        for connection in list(self.site.connections):
            connection.abort()
        await asyncio.sleep(0)
        if self.site.handlers:
            await asyncio.wait(self.site.handlers, timeout=_GRACE_SECONDS)


@contextmanager
def _without_uvicorn_warnings() -> Iterator[None]:
    """Uvicorn warns of each malformed request, whose client gets a 400 anyway. Another thread's uvicorn is left be."""
    logger, thread = logging.getLogger("uvicorn.error"), threading.get_ident()

    def is_wanted(record: logging.LogRecord) -> bool:
        return record.levelno > logging.WARNING or threading.get_ident() != thread

    logger.addFilter(is_wanted)
    try:
        yield
    finally:
        logger.removeFilter(is_wanted)
