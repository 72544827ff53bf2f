"""Sends a reply with the headers that the service puts on all of them, and notes it in the exchange."""

from mockserver import real_time
from mockserver.api.connection import Connection
from mockserver.contract.exchange import Exchange
from mockserver.contract.reply import RawHeaders, Reply, raw_headers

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


class ResponseWriter:
    """The one way that a reply of the emulated API is written. Faults use it as their Wire."""

    __slots__ = ("connection", "exchange", "headers")

    def __init__(self, exchange: Exchange, connection: Connection) -> None:
        self.exchange, self.connection = exchange, connection
        self.headers: RawHeaders = []  # for whatever reply follows

    @property
    def is_gone(self) -> bool:
        return self.connection.gone

    async def send(self, reply: Reply) -> None:
        if self.connection.gone:
            return
        own = raw_headers(reply.headers) if reply.headers else []
        headers: RawHeaders = []
        if reply.status not in (204, 304):
            headers = [] if reply.stream else [(b"content-length", b"%d" % len(reply.body))]
            if reply.content_type:
                headers.append((b"content-type", reply.content_type))
        if own:
            named = {name for name, _ in own}
            headers = [header for header in headers if header[0] not in named] + own
        if not reply.is_bare:
            headers += self.headers
        self.exchange.status, self.exchange.reply_headers = reply.status, headers
        await self.connection.send({"type": "http.response.start", "status": reply.status, "headers": headers})
        if reply.stream:
            await reply.stream()
        else:
            if reply.on_delivery:
                reply.on_delivery()
            await self.write(reply.body, is_last=True)

    async def write(self, data: bytes, *, is_last: bool = False) -> None:
        if self.connection.gone:
            return
        if data and self.exchange.chunks is not None:
            self.exchange.chunks.append(data)
            # Taken before the write, as the client may send its next request the moment it has this.
            self.exchange.ended = real_time.now()
        await self.connection.send({"type": "http.response.body", "body": data, "more_body": not is_last})

    async def end(self) -> None:
        await self.write(b"", is_last=True)

    async def pause(self, seconds: float) -> None:
        await self.connection.sleep(seconds)

    async def hang(self) -> None:
        await self.connection.hang()

    def cut(self) -> None:
        self.connection.cut()
