"""Sends a reply with the headers that the service puts on all of them, and notes it in the exchange."""

import time
from collections.abc import Mapping
from typing import NamedTuple

from starlette.types import Send

from mockserver.api.connection import Connection
from mockserver.contract.exchange import Exchange, RawHeaders

JSON = b"application/json"
SECURITY_HEADERS: RawHeaders = [
    (b"x-content-type-options", b"nosniff"),
    (b"x-frame-options", b"DENY"),
    (b"referrer-policy", b"strict-origin-when-cross-origin"),
    (b"permissions-policy", b"geolocation=(), camera=(), microphone=()"),
    (
        b"content-security-policy",
        b"default-src 'self'; script-src 'self'; style-src 'self'; img-src 'self' data:; connect-src 'self'; "
        b"object-src 'none'; frame-ancestors 'none'; base-uri 'self'; form-action 'self'",
    ),
]


class Reply(NamedTuple):
    status: int
    body: bytes
    headers: Mapping[str, str] | None = None
    content_type: bytes = JSON


def raw_headers(headers: Mapping[str, str]) -> RawHeaders:
    # Escaped, as a value may quote what a client sent.
    return [
        (
            name.lower().encode(),
            value.encode() if value.isascii() and value.isprintable() else ascii(value)[1:-1].encode(),
        )
        for name, value in headers.items()
    ]


class ResponseWriter:
    __slots__ = ("_send", "connection", "exchange", "headers")

    def __init__(self, exchange: Exchange, connection: Connection, send: Send) -> None:
        self.exchange, self.connection, self._send = exchange, connection, send
        self.headers: RawHeaders = []

    async def reply(self, reply: Reply, *, more: bool = False) -> None:
        headers: RawHeaders = []
        if reply.status not in (204, 304):
            headers = [(b"content-length", b"%d" % len(reply.body)), (b"content-type", reply.content_type)]
        if reply.headers:
            headers += raw_headers(reply.headers)
        if more or not self._send_whole(reply, headers + self.headers):
            await self.start(reply.status, headers)
            await self.write(reply.body, more=more)

    def _send_whole(self, reply: Reply, headers: RawHeaders) -> bool:
        # Taken before the write, as the client may send its next request the moment it has this reply.
        now = time.time()
        if self.connection.gone or not self.connection.send_whole(reply.status, headers, reply.body):
            return False
        exchange = self.exchange
        exchange.status, exchange.reply_headers, exchange.ended = reply.status, headers, now
        exchange.chunks = [reply.body] if reply.body else []
        return True

    async def start(self, status: int, headers: RawHeaders) -> None:
        if not self.connection.gone:
            headers = headers + self.headers
            self.exchange.status, self.exchange.reply_headers = status, headers
            await self._send({"type": "http.response.start", "status": status, "headers": headers})

    async def write(self, data: bytes, *, more: bool = True) -> None:
        if self.connection.gone:
            return
        if data and self.exchange.chunks is not None:
            self.exchange.chunks.append(data)
            self.exchange.ended = time.time()
        await self._send({"type": "http.response.body", "body": data, "more_body": more})
