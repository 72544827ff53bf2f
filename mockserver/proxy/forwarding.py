"""The proxy's ASGI app. It streams each request to the upstream and the reply back, and keeps a journal of both."""

import asyncio
import os
import re
from collections.abc import AsyncIterator, Callable
from contextlib import aclosing
from copy import copy

import httpx
import orjson
from starlette.types import Receive, Scope, Send

from mockserver import limits, real_time
from mockserver.api.connection import Connection
from mockserver.api.cors import cors_headers
from mockserver.contract.dialects import REFERENCE
from mockserver.contract.exchange import Exchange
from mockserver.contract.reply import RawHeaders, raw_headers
from mockserver.control.guard import Guard
from mockserver.proxy.upstream import Upstream
from mockserver.sandboxes.errors import ControlError
from mockserver.traffic.journal import Journal

# The copies of bodies that unfinished exchanges hold together. Past it, a body is forwarded and not captured.
CAPTURE_BYTES = 128 * limits.MIB

_PART_BYTES = 50  # what a piece of a body costs beside its content
_HOP_BY_HOP = frozenset(
    b"connection keep-alive proxy-authenticate proxy-authorization proxy-connection te trailer transfer-encoding "
    b"upgrade".split()
)
_CONTROL_CHARACTER = re.compile(rb"[\x00-\x08\x0a-\x1f\x7f]")
_LOOP = "This request came back to the proxy that forwarded it. Give --upstream the service's address, not a proxy's."
_NO_CONTROL = (
    "Through the proxy, /_mock answers only to this machine, at localhost or 127.0.0.1, and to no other site's page. "
    "Use the mock's own address."
)


class Proxy:
    """Forwards to one upstream. `observer` is shown each exchange when it ends.

    The bodies of routes outside the contract may hold logins, so the journal never has them. With `captures_all`, the
    observer does.
    """

    def __init__(
        self, upstream: Upstream, dialect: str | None, observer: Callable[[Exchange], None], *, captures_all: bool
    ) -> None:
        self.journal = Journal(trusts_replies=False)
        self.upstream = upstream
        self.via = b"1.1 mockserver-" + os.urandom(6).hex().encode()  # marks what this proxy has forwarded
        self.captured_bytes = 0
        self._dialect, self._observer, self._captures_all = dialect, observer, captures_all

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        exchange = Exchange.from_scope(scope, real_time.now())
        transfer = _Transfer(self, exchange, scope, receive, send, self._captures_all or exchange.operation is not None)
        if any(name == b"via" and self.via in value for name, value in scope["headers"]):
            # Not for the journal, which has this request from its first time round.
            await transfer.refuse(502, _LOOP)
            return
        entry = self.journal.open(exchange, self._dialect)
        try:
            await transfer.run()
        finally:
            self.captured_bytes -= transfer.captured_bytes
            exchange.chunks = exchange.chunks and [b"".join(exchange.chunks)]
            observed = copy(exchange)
            # Half a reply must not be replayed as a whole one. A run's stream is of use as far as it got.
            if not (transfer.is_finished or (exchange.operation and exchange.operation.id == "streamOperationEvents")):
                observed.chunks = None
            if exchange.operation is None:
                exchange.body = exchange.chunks = None
            self.journal.close(entry)
            while self.journal.estimated_bytes > limits.JOURNAL_BYTES:
                self.journal.drop_oldest()
            self._observer(observed)

    async def close_when_cancelled(self) -> None:
        """Run this beside the server, so that the connections to the upstream end with it."""
        try:
            await asyncio.Event().wait()
        finally:
            await self.upstream.close()


class _ClientLeft(Exception):
    """The client closed its connection in the middle of an upload."""


class _Transfer:
    """One request on its way to the upstream, and its reply on the way back."""

    def __init__(
        self, proxy: Proxy, exchange: Exchange, scope: Scope, receive: Receive, send: Send, captures: bool
    ) -> None:
        self.captured_bytes = 0
        self.is_finished = False  # the whole reply has come
        self._proxy, self._exchange, self._captures = proxy, exchange, captures
        self._scope, self._receive, self._send = scope, receive, send
        self._uploaded = asyncio.Event()
        self._is_for_control = "_mock" in f"{proxy.upstream.url.path}/{exchange.path}".split("/")

    async def run(self) -> None:
        if self._is_for_control and not self._may_control():
            await self.refuse(403, _NO_CONTROL)
            return
        forwarding, leaving = asyncio.create_task(self._forward()), asyncio.create_task(self._wait_for_departure())
        try:
            await asyncio.wait((forwarding, leaving), return_when=asyncio.FIRST_COMPLETED)
            if forwarding.done() and not forwarding.result():
                # The upstream cut the connection, so the client sees a cut too.
                leaving.cancel()
                await asyncio.wait((leaving,))
                connection = Connection(self._scope, self._receive, self._send)
                connection.cut()
                await connection.finish()
        finally:
            forwarding.cancel()
            leaving.cancel()
            await asyncio.wait((forwarding, leaving))

    def _may_control(self) -> bool:
        """To a mock upstream, all requests come from the proxy's address and name its host. So the proxy guards it."""
        try:
            Guard().check(self._scope, is_public=self._exchange.path in ("/_mock", "/_mock/", "/_mock/health"))
        except ControlError:
            return False
        return True

    async def _forward(self) -> bool:
        """Returns False if the reply was not finished."""
        exchange, upstream = self._exchange, self._proxy.upstream
        content: AsyncIterator[bytes] | None = self._upload()
        try:
            if "content-length" not in exchange.headers and "transfer-encoding" not in exchange.headers:
                content = None
                async for _ in self._upload():
                    pass
            target = exchange.target.encode("latin-1")
            response = await upstream.send(exchange.method, target, self._request_headers(), content)
        except (httpx.ConnectError, httpx.ConnectTimeout, httpx.ProxyError) as error:
            return await self.refuse(502, upstream.why_unreachable(error))
        except (httpx.InvalidURL, httpx.LocalProtocolError, UnicodeError):
            return await self.refuse(502, "The proxy can't forward this request, as its path or a header is malformed.")
        except httpx.RemoteProtocolError as error:
            # httpx has one class for a connection closed without a reply and for a reply that can't be parsed.
            if "disconnected" in str(error):
                return False
            return await self.refuse(502, f"{upstream.url} did not answer in HTTP/1.1. Check --upstream.")
        except (httpx.TransportError, OSError, _ClientLeft):
            return False
        async with aclosing(response):
            if problem := _flaw_in(response):
                return await self.refuse(502, f"{upstream.url} answered with {problem}, which HTTP doesn't allow.")
            return await self._relay(response)

    def _request_headers(self) -> RawHeaders:
        # A mock would compare the page's origin with its own host. `_may_control` has compared it with ours.
        replaced = (b"host", b"accept-encoding", *([b"origin"] if self._is_for_control else []))
        kept = [pair for pair in _end_to_end(self._scope["headers"]) if pair[0] not in replaced]
        return [*kept, (b"accept-encoding", b"identity"), (b"via", self._proxy.via)]

    async def _upload(self) -> AsyncIterator[bytes]:
        parts: list[bytes] | None = [] if self._captures else None
        size, has_more = 0, True
        while has_more:
            message = await self._receive()
            if message["type"] != "http.request":
                raise _ClientLeft
            size, has_more = size + len(message["body"]), message["more_body"]
            parts = self._capture(parts, message["body"], size)
            if not has_more:
                self._exchange.body, parts = None if parts is None else b"".join(parts), None
                self._uploaded.set()
            yield message["body"]

    async def _relay(self, response: httpx.Response) -> bool:
        exchange, upstream = self._exchange, self._proxy.upstream
        exchange.status = response.status_code
        exchange.reply_headers = [
            (name, upstream.local_location(value) if name == b"location" else value)
            for name, value in _end_to_end([(name.lower(), value) for name, value in response.headers.raw])
            # These replies have no body, whatever length they give.
            if name != b"content-length" or exchange.status not in (204, 304)
        ]
        if not self._captures or response.headers.get("content-encoding", "identity").lower() != "identity":
            exchange.chunks = None
        self.is_finished = exchange.status in (204, 304) or response.headers.get("content-length") == "0"
        await self._send({"type": "http.response.start", "status": exchange.status, "headers": exchange.reply_headers})
        size = 0
        try:
            async for chunk in response.aiter_raw():
                exchange.ended, size = real_time.now(), size + len(chunk)
                exchange.chunks = self._capture(exchange.chunks, chunk, size)
                # A client may leave the moment it has the last byte, before the end is read here.
                self.is_finished = response.headers.get("content-length") == str(size)
                await self._send({"type": "http.response.body", "body": chunk, "more_body": True})
        except (httpx.TransportError, OSError):
            return False
        self.is_finished = True
        await self._send({"type": "http.response.body", "body": b""})
        return True

    def _capture(self, parts: list[bytes] | None, part: bytes, body_size: int) -> list[bytes] | None:
        """Add to the copy of a body. Returns None once the copy has been given up."""
        size = len(part) + _PART_BYTES
        if parts is None or body_size > limits.BODY_BYTES or self._proxy.captured_bytes + size > CAPTURE_BYTES:
            return None
        self.captured_bytes += size
        self._proxy.captured_bytes += size
        parts.append(part)
        return parts

    async def _wait_for_departure(self) -> None:
        await self._uploaded.wait()
        while (await self._receive())["type"] != "http.disconnect":
            pass

    async def refuse(self, status: int, advice: str) -> bool:
        """Answer in the upstream's place. Returns True, as the reply is then finished."""
        exchange, body = self._exchange, orjson.dumps({"detail": advice})
        exchange.status, exchange.note, exchange.chunks = status, advice, [body]
        exchange.reply_headers = raw_headers(
            {"Content-Type": "application/json", "Content-Length": str(len(body)), "X-Mock-Error": advice}
        )
        if status == 502 and (origin := exchange.headers.get("origin")):
            exchange.reply_headers += cors_headers(origin, REFERENCE)
        await self._send({"type": "http.response.start", "status": status, "headers": exchange.reply_headers})
        await self._send({"type": "http.response.body", "body": body})
        return True


def _end_to_end(headers: RawHeaders) -> RawHeaders:
    """The headers without those that are about one connection only (RFC 9110, section 7.6.1)."""
    dropped = set(_HOP_BY_HOP)
    for name, value in headers:
        if name == b"connection":
            dropped.update(each.strip() for each in value.lower().split(b","))
        elif name == b"transfer-encoding":
            dropped.add(b"content-length")
    return [(name, value) for name, value in headers if name not in dropped]


def _flaw_in(response: httpx.Response) -> str | None:
    """What keeps the head of a reply from being passed on."""
    if not 200 <= response.status_code <= 599:
        return f"the status {response.status_code}"
    broken = (name for name, value in response.headers.raw if _CONTROL_CHARACTER.search(value))
    return next((f"a control character in the header {name.decode()}" for name in broken), None)
