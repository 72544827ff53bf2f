"""Forwards to one upstream, streaming both ways, and keeps what it sees."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import aclosing

import httpx
import orjson
from starlette.types import Receive, Scope, Send

from mockserver import limits, real_time
from mockserver.api.connection import Connection
from mockserver.contract.exchange import Exchange
from mockserver.contract.reply import RawHeaders, header_value
from mockserver.traffic.journal import Journal

_HOP_BY_HOP = frozenset(
    b"connection keep-alive proxy-authenticate proxy-authorization te trailer transfer-encoding upgrade".split()
)
_CONNECT_SECONDS = 10


def upstream_url(text: str) -> httpx.URL:
    try:
        url = httpx.URL(text)
    except httpx.InvalidURL:
        url = httpx.URL()
    if url.scheme not in ("http", "https") or not url.host or url.query or url.userinfo or (url.port or 0) > 65535:
        raise ValueError("Give the service's base URL, such as http://localhost:9000, with no query or login in it.")
    return url


class Proxy:
    def __init__(self, upstream: httpx.URL, dialect: str | None, observer: Callable[[Exchange], None]) -> None:
        self.journal = Journal(trusts_replies=False)
        self._upstream, self._dialect, self._observer = upstream, dialect, observer
        # A bare transport: it follows no redirect, keeps no cookie, adds no header and reads no proxy variable.
        self._transport = httpx.AsyncHTTPTransport(limits=httpx.Limits(max_connections=None))

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        exchange = Exchange.from_scope(scope, real_time.now())
        entry = self.journal.open(exchange, self._dialect)
        uploaded = asyncio.Event()
        forwarding = asyncio.create_task(self._forward(scope, exchange, _upload(exchange, receive, uploaded), send))
        leaving = asyncio.create_task(_departure(receive, uploaded))
        try:
            await asyncio.wait((forwarding, leaving), return_when=asyncio.FIRST_COMPLETED)
            if forwarding.done() and not forwarding.result():
                # The upstream cut the connection, so the client sees a cut too.
                leaving.cancel()
                await asyncio.wait((leaving,))
                connection = Connection(scope, receive, send)
                connection.cut()
                await connection.finish()
        finally:
            forwarding.cancel()
            leaving.cancel()
            await asyncio.wait((forwarding, leaving))
            self.journal.close(entry)
            while self.journal.estimated_bytes > limits.JOURNAL_BYTES:
                self.journal.drop_oldest()
            self._observer(exchange)

    async def _forward(self, scope: Scope, exchange: Exchange, body: AsyncIterator[bytes], send: Send) -> bool:
        """False if the reply was not finished."""
        try:
            response = await self._transport.handle_async_request(await self._request(scope, exchange, body))
        except (httpx.ConnectError, httpx.ConnectTimeout, httpx.InvalidURL) as error:
            await _bad_gateway(
                exchange, send, f"The proxy can't reach {self._upstream} ({type(error).__name__}). Check --upstream."
            )
            return True
        except (httpx.TransportError, _ClientLeft):
            return False
        async with aclosing(response):
            exchange.status = response.status_code
            exchange.reply_headers = _end_to_end([(name.lower(), value) for name, value in response.headers.raw])
            if exchange.operation is None or "content-encoding" in response.headers:
                # Other routes' bodies are none of the checks' business, and may hold logins.
                exchange.chunks = None
            await send({"type": "http.response.start", "status": exchange.status, "headers": exchange.reply_headers})
            size = 0
            try:
                async for chunk in response.aiter_raw():
                    exchange.ended, size = real_time.now(), size + len(chunk)
                    if size > limits.BODY_BYTES:
                        exchange.chunks = None
                    elif exchange.chunks is not None:
                        exchange.chunks.append(chunk)
                    await send({"type": "http.response.body", "body": chunk, "more_body": True})
            except httpx.TransportError:
                return False
        await send({"type": "http.response.body", "body": b""})
        return True

    async def _request(self, scope: Scope, exchange: Exchange, body: AsyncIterator[bytes]) -> httpx.Request:
        # Only the path comes from the client, so no request can name another host.
        path = self._upstream.raw_path.rstrip(b"/") + b"/" + exchange.target.encode("latin-1").removeprefix(b"/")
        headers = [pair for pair in _end_to_end(scope["headers"]) if pair[0] not in (b"host", b"accept-encoding")]
        headers.append((b"accept-encoding", b"identity"))
        has_body = "content-length" in exchange.headers or "transfer-encoding" in exchange.headers
        content = body if has_body else b"".join([part async for part in body]) or None
        extensions = {"timeout": {"connect": _CONNECT_SECONDS}, "target": path}
        return httpx.Request(exchange.method, self._upstream, headers=headers, content=content, extensions=extensions)

    async def close(self) -> None:
        await self._transport.aclose()


class _ClientLeft(Exception):
    pass


async def _upload(exchange: Exchange, receive: Receive, uploaded: asyncio.Event) -> AsyncIterator[bytes]:
    kept, size, more = [], 0, True
    while more:
        message = await receive()
        if message["type"] != "http.request":
            raise _ClientLeft
        size, more = size + len(message["body"]), message["more_body"]
        if exchange.operation is not None and size <= limits.BODY_BYTES:
            kept.append(message["body"])
            exchange.body = None if more else b"".join(kept)
        if not more:
            uploaded.set()
        yield message["body"]


async def _departure(receive: Receive, uploaded: asyncio.Event) -> None:
    await uploaded.wait()
    while (await receive())["type"] != "http.disconnect":
        pass


def _end_to_end(headers: RawHeaders) -> RawHeaders:
    return [(name, value) for name, value in headers if name not in _HOP_BY_HOP]


async def _bad_gateway(exchange: Exchange, send: Send, advice: str) -> None:
    body = orjson.dumps({"detail": advice})
    exchange.status, exchange.note, exchange.chunks = 502, advice, [body]
    exchange.reply_headers = [
        (b"content-type", b"application/json"),
        (b"content-length", b"%d" % len(body)),
        (b"x-mock-error", header_value(advice).encode()),
    ]
    await send({"type": "http.response.start", "status": 502, "headers": exchange.reply_headers})
    await send({"type": "http.response.body", "body": body})
