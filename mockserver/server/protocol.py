"""Uvicorn's HTTP protocol, with a way for the app to cut a connection, and limits on what a client can tie up."""

import asyncio
import math
import re
import time
from typing import Any

from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol, RequestResponseCycle

from mockserver import limits
from mockserver.api.connection import CUT_EXTENSION

# Java's HttpClient offers this upgrade with every request, and httptools then skips the body.
_H2C_OFFER = b"\r\nUpgrade: h2c\r\n"
_HEAD_END = re.compile(rb"\r?\n\r?\n")


class LinkedProtocol(HttpToolsProtocol):
    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._running: RequestResponseCycle | None = None
        self._head_bytes: int | None = 0  # None while a body is being read
        self._request_due = time.monotonic() + limits.STALL_SECONDS
        self._drain_due = math.inf

    def connection_lost(self, exc: Exception | None) -> None:
        super().connection_lost(exc)
        self._let_go()

    def abort(self) -> None:
        self._let_go()
        self.transport.abort()

    def abort_if_stalled(self, now: float) -> None:
        if now > self._drain_due or (now > self._request_due and not self.flow.read_paused):
            self.abort()

    def _cut(self) -> None:
        self._let_go()
        self._drain_due = min(self._drain_due, time.monotonic() + limits.STALL_SECONDS)
        self.transport.close()

    def _let_go(self) -> None:
        # Uvicorn tells only the last of pipelined requests, and logs an error for a reply that is left unfinished.
        self.pipeline.clear()
        if self._running is not None and not self._running.response_complete:
            self._running.disconnected = True
            self._running.message_event.set()

    def on_response_complete(self) -> None:
        if self.pipeline or self._request_due != math.inf or self.flow.read_paused:
            super().on_response_complete()
        else:
            # The listener's sweep closes an idle connection, which spares each request uvicorn's timer.
            self._request_due = time.monotonic() + self.timeout_keep_alive

    def data_received(self, data: bytes) -> None:
        if self._head_bytes is not None:
            self._head_bytes += len(data)
            if self._head_bytes > limits.HEAD_BYTES and not _HEAD_END.search(data, 0, limits.HEAD_BYTES):
                self._refuse_head()
                return
            data = data.replace(_H2C_OFFER, b"\r\n", 1)
        super().data_received(data)
        if len(self.pipeline) > limits.PIPELINED_REQUESTS:
            self.abort()

    def _refuse_head(self) -> None:
        advice = b"Keep the request line and headers within %d KiB." % (limits.HEAD_BYTES // 1024)
        head = b"HTTP/1.1 431 Request Header Fields Too Large\r\ncontent-length: 0\r\nconnection: close\r\n"
        self.transport.write(head + b"x-mock-error: " + advice + b"\r\n\r\n")
        self._cut()

    def on_message_begin(self) -> None:
        super().on_message_begin()
        self.scope["extensions"] = {CUT_EXTENSION: {"cut": self._cut}}
        self._request_due = time.monotonic() + limits.STALL_SECONDS

    def on_headers_complete(self) -> None:
        self._head_bytes = None
        super().on_headers_complete()

    def on_message_complete(self) -> None:
        self._head_bytes, self._request_due = 0, math.inf
        super().on_message_complete()

    def _start_asgi_task(self, cycle: RequestResponseCycle, app: Any) -> None:
        self._running = cycle
        super()._start_asgi_task(cycle, app)

    def pause_writing(self) -> None:
        super().pause_writing()
        self._drain_due = time.monotonic() + limits.STALL_SECONDS

    def resume_writing(self) -> None:
        super().resume_writing()
        self._drain_due = math.inf
