"""Runs an ASGI application on bound sockets, and stops at once whatever its clients are doing."""

import asyncio
import socket
import time
from collections.abc import Callable, Coroutine
from contextlib import suppress
from types import FrameType
from typing import Any, cast

import uvicorn
from starlette.types import ASGIApp

from mockserver.server.protocol import LinkedProtocol
from mockserver.server.sockets import BACKLOG, Address

_GRACE_SECONDS = 0.5


class Listener(uvicorn.Server):
    def __init__(self, app: ASGIApp, address: Address, *, adds_date: bool = True) -> None:
        config = uvicorn.Config(
            app,
            http=LinkedProtocol,
            ws="none",
            lifespan="off",
            interface="asgi3",
            log_config=None,
            access_log=False,
            proxy_headers=False,
            server_header=False,
            date_header=adds_date,
            backlog=BACKLOG,
            # Longer than clients keep an idle connection, so that none races the server's close.
            timeout_keep_alive=120,
        )
        super().__init__(config)
        self.address = address
        self.on_start: Callable[[], None] = lambda: None
        self.companion: Callable[[], Coroutine[Any, Any, None]] | None = None  # runs for as long as the server
        self._stopping = asyncio.Event()

    def run_until_stopped(self) -> None:
        self.run(self.address.sockets)

    def stop(self) -> None:
        """From any thread."""
        self.should_exit = True
        if self.started:
            with suppress(RuntimeError):  # the loop has closed already
                self.loop.call_soon_threadsafe(self._stopping.set)

    def handle_exit(self, sig: int, frame: FrameType | None) -> None:
        # Uvicorn would raise the signal again at the end, before reports and files are written.
        self.stop()

    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        self.loop = asyncio.get_running_loop()
        # Sets the Date header, which would be missing from replies until the first tick.
        await self.on_tick(0)
        await super().startup(sockets)
        self.on_start()

    async def main_loop(self) -> None:
        companion = asyncio.create_task(self.companion()) if self.companion else None
        while not await self.on_tick(0):
            now = time.monotonic()
            for connection in self._connections():
                connection.abort_if_stalled(now)
            with suppress(TimeoutError):
                await asyncio.wait_for(self._stopping.wait(), 1)
        if companion:
            companion.cancel()

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        for server in self.servers:
            server.close()
        for connection in self._connections():
            connection.abort()
        await asyncio.sleep(0)
        if self.server_state.tasks:
            await asyncio.wait(self.server_state.tasks, timeout=_GRACE_SECONDS)

    def _connections(self) -> list[LinkedProtocol]:
        return cast(list[LinkedProtocol], list(self.server_state.connections))
