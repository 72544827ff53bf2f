"""Reads request bodies, and limits the memory that requests hold until they are answered."""

import asyncio
from contextlib import suppress

from msgspec.structs import replace
from starlette.types import Receive, Scope

from mockserver import limits
from mockserver.api.writer import ResponseWriter
from mockserver.contract.reply import Reply
from mockserver.simulation.refusal import Refusal, mock_error

_LINGER_SECONDS = 1
# A request that holds less than this is always let in, so that large ones can't shut out ordinary traffic.
_SMALL_BYTES = 16 * 1024
# Rough bytes of memory for each character that was sent, and for each container and item of parsed JSON.
_CHARACTER_WEIGHT, _CONTAINER_WEIGHT, _ITEM_WEIGHT = 3, 100, 50


class BodyReader:
    """Reads the bodies of one server's requests, and counts the bytes that uploads and unanswered requests hold."""

    def __init__(self) -> None:
        self._uploading = 0
        self._waiting = 0

    async def read(self, headers: dict[str, str], receive: Receive) -> bytes | None:
        """The whole body, or None if the client left first. Raises Refusal past a limit."""
        if int(headers.get("content-length", 0)) > limits.BODY_BYTES:
            raise _too_large()
        parts: list[bytes] = []
        size = 0
        try:
            while (message := await receive())["type"] == "http.request":
                part: bytes = message.get("body", b"")
                if not (parts or message.get("more_body")) and len(part) <= limits.BODY_BYTES:
                    return part
                parts.append(part)
                size += len(part)
                self._uploading += len(part)
                if size > limits.BODY_BYTES:
                    raise _too_large()
                if not message.get("more_body"):
                    return b"".join(parts)
                if self._uploading > limits.UPLOAD_BYTES:
                    advice = f"Unfinished uploads fill {limits.UPLOAD_BYTES // limits.MIB} MiB. Send fewer at once."
                    raise mock_error(advice, 503)
        finally:
            self._uploading -= size
        return None

    def hold(self, scope: Scope, body: bytes) -> int:
        """Count a request against the limit on unanswered ones, or raise Refusal. Pass the result to `release`."""
        size = _estimated_bytes(scope, body)
        if size < _SMALL_BYTES:
            return 0
        if self._waiting and self._waiting + size > limits.WAITING_BYTES:
            advice = f"Unanswered requests fill {limits.WAITING_BYTES // limits.MIB} MiB. Let some end, or close them."
            raise mock_error(advice, 503)
        self._waiting += size
        return size

    def release(self, size: int) -> None:
        self._waiting -= size


def _estimated_bytes(scope: Scope, body: bytes) -> int:
    """What a request holds once it is parsed, which for JSON can be 25 times its length."""
    characters = len(body) + len(scope["path"]) + len(scope["query_string"])
    for name, value in scope["headers"]:
        characters += len(name) + len(value)
    size = _CHARACTER_WEIGHT * characters + _ITEM_WEIGHT * len(scope["headers"])
    if body:
        size += _CONTAINER_WEIGHT * (body.count(b"{") + body.count(b"[")) + _ITEM_WEIGHT * body.count(b",")
    return size


def _too_large() -> Refusal:
    return Refusal(413, f"Request body too large. Max allowed: {limits.BODY_BYTES} bytes")


async def refuse_upload(writer: ResponseWriter, reply: Reply) -> None:
    """Refuse a request. An unfinished body is read on for a moment: closing on unread data can destroy the reply."""

    async def write_and_linger() -> None:
        await writer.write(reply.body)
        with suppress(TimeoutError):
            async with asyncio.timeout(_LINGER_SECONDS):
                while (await writer.connection.receive()).get("more_body"):
                    pass
        await writer.end()

    headers = {**(reply.headers or {}), "Content-Length": str(len(reply.body)), "Connection": "close"}
    is_unread = writer.exchange.body is None
    await writer.send(replace(reply, headers=headers, stream=write_and_linger) if is_unread else reply)
