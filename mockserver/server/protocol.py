"""One client's connection: uvicorn's HTTP protocol, wrapped in the limits on what a client can tie up.

Uvicorn is used only as an asyncio.Protocol on one side and through ASGI on the other. It is given one request at a
time, because it tells only the last of several pipelined requests that their client has left. It has no public way to
serve a connection that somebody else has accepted, so pyproject.toml bounds its version.
"""

import asyncio
from collections import deque
from collections.abc import Awaitable, Iterable
from dataclasses import dataclass, field
from http import HTTPStatus
from typing import cast

from starlette.types import ASGIApp, Message, Receive, Scope, Send
from uvicorn import Config
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol
from uvicorn.server import ServerState

from mockserver import limits
from mockserver.api.connection import CUT_EXTENSION
from mockserver.contract.reply import RawHeaders
from mockserver.server.framing import BadRequest, RequestSplitter

_STATE_KEY = "mockserver.connection"
_READ_AHEAD_BYTES = 64 * 1024
_LINGER_SECONDS = 1


@dataclass
class Site:
    """What the connections of one server share."""

    app: ASGIApp
    headers: RawHeaders = field(default_factory=list)  # added to every reply
    connections: set["HttpConnection"] = field(default_factory=set)
    uvicorn_state: ServerState = field(default_factory=ServerState)
    uvicorn_config: Config = field(default_factory=lambda: _uvicorn_config())

    @property
    def handlers(self) -> set["asyncio.Task[None]"]:
        """The tasks that are running the app."""
        return self.uvicorn_state.tasks


def _uvicorn_config() -> Config:
    config = Config(
        _to_connection,
        http="httptools",
        ws="none",
        lifespan="off",
        interface="asgi3",
        log_config=None,
        access_log=False,
        proxy_headers=False,
        timeout_keep_alive=limits.IDLE_SECONDS + limits.STALL_SECONDS,  # later than `check_time` acts
    )
    config.load()
    return config


def _to_connection(scope: Scope, receive: Receive, send: Send) -> Awaitable[None]:
    connection: HttpConnection = scope["state"].pop(_STATE_KEY)
    return connection.run_app(scope, receive, send)


class HttpConnection(asyncio.Protocol):
    """Serves the requests of one connection in turn, and offers the app the `mockserver.cut` extension."""

    def __init__(self, site: Site) -> None:
        self._site = site
        self._uvicorn: asyncio.Protocol = HttpToolsProtocol(
            config=site.uvicorn_config, server_state=site.uvicorn_state, app_state={_STATE_KEY: self}
        )
        self._splitter = RequestSplitter(self._on_request, self._on_more_body)
        self._is_open = True
        self._is_answering = False
        self._pipelined: deque[bytearray] = deque()  # requests that wait for an earlier one's reply
        self._refusal: BadRequest | None = None
        self._writable = asyncio.Event()
        self._writable.set()
        self._awaited: tuple[str, int] | None = None  # what the client owed at the last `check_time`
        self._seconds_awaited = 0
        self._seconds_unread = 0

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = cast(asyncio.Transport, transport)
        self._site.connections.add(self)
        self._uvicorn.connection_made(transport)
        if len(self._site.connections) > limits.CONNECTIONS:
            self._refusal = BadRequest(503, f"{limits.CONNECTIONS:,} connections are open. Close some.")
            self._refuse(self._refusal)

    def connection_lost(self, exc: Exception | None) -> None:
        self._site.connections.discard(self)
        self.close()

    def pause_writing(self) -> None:
        self._writable.clear()
        if self._is_open:
            self._uvicorn.pause_writing()

    def resume_writing(self) -> None:
        self._writable.set()
        self._seconds_unread = 0
        self._uvicorn.resume_writing()

    def close(self) -> None:
        """Close after what has been written. The app hears at once that the client is gone."""
        if self._is_open:
            self._is_open = False
            self._pipelined.clear()
            self._writable.set()
            self._transport.close()
            self._uvicorn.connection_lost(None)

    def abort(self) -> None:
        """Close, and throw away what has not been sent."""
        self._transport.abort()
        self.close()

    # Requests

    def data_received(self, data: bytes) -> None:
        if self._refusal or not self._is_open:
            return
        try:
            self._splitter.feed(data)
        except BadRequest as refusal:
            self._refusal = refusal
            if not self._is_answering:
                self._refuse(refusal)
            elif refusal.is_in_body:
                self._refuse(refusal)
                self.close()  # the app would wait for the rest of the body
        if not self._pipelined:
            return
        if len(self._pipelined) > limits.PIPELINED_REQUESTS:
            self.abort()
        elif sum(map(len, self._pipelined)) > _READ_AHEAD_BYTES:
            self._transport.pause_reading()

    def _on_request(self, data: bytes) -> None:
        if self._is_answering:
            self._pipelined.append(bytearray(data))
        else:
            self._is_answering = True
            self._pass_on(data)

    def _on_more_body(self, data: bytes) -> None:
        if self._pipelined:
            self._pipelined[-1] += data
        else:
            self._pass_on(data)

    def _pass_on(self, data: bytes) -> None:
        if not self._transport.is_closing():
            self._uvicorn.data_received(data)

    def _refuse(self, refusal: BadRequest) -> None:
        """Answer, and read on for a moment: closing on unread data can destroy the reply."""
        if not self._transport.is_closing():
            headers = [(b"content-length", b"0"), (b"x-mock-error", refusal.advice.encode())]
            self._transport.write(_closing_head(refusal.status, headers))
            if self._transport.can_write_eof():
                self._transport.write_eof()

    # Replies

    def run_app(self, scope: Scope, receive: Receive, send: Send) -> Awaitable[None]:
        """Run the app on the request that uvicorn has parsed."""
        site = self._site

        async def send_and_go_on(message: Message) -> None:
            nonlocal send
            if message["type"] == "http.response.start":
                if scope["http_version"] == "1.0" and scope["method"] != "HEAD":
                    send = self._send_unchunked
                await send({**message, "headers": [*message.get("headers", ()), *site.headers]})
            else:
                await send(message)
                if not message.get("more_body"):
                    self._on_reply_sent()

        scope["extensions"] = {CUT_EXTENSION: {"cut": self.close}}
        return site.app(scope, receive, send_and_go_on)

    async def _send_unchunked(self, message: Message) -> None:
        """Write an HTTP/1.0 reply, which ends where the connection does. Uvicorn would send a stream in chunks."""
        await self._writable.wait()
        if self._transport.is_closing():
            self.close()
        elif message["type"] == "http.response.start":
            self._transport.write(_closing_head(message["status"], message["headers"]))
        else:
            self._transport.write(message.get("body", b""))
            if not message.get("more_body"):
                self.close()

    def _on_reply_sent(self) -> None:
        self._is_answering = False
        if self._pipelined and not self._transport.is_closing():
            request = self._pipelined.popleft()
            if not self._pipelined:
                self._transport.resume_reading()
            self._on_request(bytes(request))
        elif self._refusal:
            self._refuse(self._refusal)

    # Time

    def check_time(self) -> None:
        """Drop a client that has kept the server waiting for too long. Call it once a second."""
        if self._transport.is_closing() or not self._writable.is_set():
            self._seconds_unread += 1
        awaited, patience = self._what_is_awaited()
        self._seconds_awaited = self._seconds_awaited + 1 if awaited == self._awaited else 0
        self._awaited = awaited
        if self._seconds_unread > limits.STALL_SECONDS:
            self.abort()
        elif awaited and self._seconds_awaited >= patience:
            self.close()

    def _what_is_awaited(self) -> tuple[tuple[str, int] | None, int]:
        """What the client owes, with its request's number, and the seconds that it has for that."""
        splitter = self._splitter
        if self._refusal:
            return (None if self._is_answering else ("close", splitter.heads)), _LINGER_SECONDS
        if splitter.is_in_request or splitter.heads == 0:
            # While the server reads nothing, the wait is not the client's doing.
            is_reading = not self._transport.is_closing() and self._transport.is_reading()
            number = splitter.heads + (not splitter.is_in_body)
            return (("request", number) if is_reading else None), limits.STALL_SECONDS
        return (None if self._is_answering else ("next request", splitter.heads)), limits.IDLE_SECONDS


def _closing_head(status: int, headers: Iterable[tuple[bytes, bytes]]) -> bytes:
    lines = [b"%b: %b" % (name, value) for name, value in headers if name not in (b"connection", b"transfer-encoding")]
    phrase = next((known.phrase for known in HTTPStatus if known == status), "")
    return b"\r\n".join([f"HTTP/1.1 {status} {phrase}".encode(), *lines, b"connection: close", b"", b""])
