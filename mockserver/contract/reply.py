"""A reply, before it is written."""

from collections.abc import Awaitable, Callable, Mapping
from typing import Any

from msgspec import Struct

from mockserver.contract.json_text import compact_json

RawHeaders = list[tuple[bytes, bytes]]


class Reply(Struct, frozen=True):
    """What a handler or a fault answers."""

    status: int
    body: bytes = b""
    headers: Mapping[str, str] | None = None
    content_type: bytes = b"application/json"
    # Writes the body piece by piece, in place of `body`.
    stream: Callable[[], Awaitable[None]] | None = None
    # Called if the reply goes out whole, to a client that is still there.
    on_delivery: Callable[[], None] | None = None
    # Leaves out the request id, CORS and security headers, as a gateway's page and an unhandled 500 do.
    is_bare: bool = False


def json_reply(body: Any, status: int = 200, on_delivery: Callable[[], None] | None = None) -> Reply:
    return Reply(status, compact_json(body), on_delivery=on_delivery)


def header_value(text: str) -> str:
    """Text as printable ASCII. A header may quote what a client sent, and must not be broken by it."""
    return text if text.isascii() and text.isprintable() else ascii(text)[1:-1]


def raw_headers(headers: Mapping[str, str]) -> RawHeaders:
    return [(name.lower().encode(), header_value(value).encode()) for name, value in headers.items()]
