"""Reads request bodies, within the limits."""

import asyncio
from contextlib import suppress

from starlette.types import Receive

from mockserver import limits
from mockserver.api.writer import ResponseWriter
from mockserver.contract.reply import Reply
from mockserver.simulation.refusal import Refusal

_LINGER_SECONDS = 1


class BodyReader:
    """Reads the bodies of one server's requests, and counts the bytes that unfinished uploads hold."""

    def __init__(self) -> None:
        self._held = 0

    async def read(self, headers: dict[str, str], receive: Receive) -> bytes | None:
        """None if the client left first."""
        if int(headers.get("content-length", 0)) > limits.BODY_BYTES:
            raise _too_large()
        parts: list[bytes] = []
        size = 0
        try:
            while (message := await receive())["type"] == "http.request":
                parts.append(message.get("body", b""))
                size += len(parts[-1])
                self._held += len(parts[-1])
                if size > limits.BODY_BYTES:
                    raise _too_large()
                if not message.get("more_body"):
                    return b"".join(parts)
                if self._held > limits.UPLOAD_BYTES:
                    advice = f"Unfinished uploads fill {limits.UPLOAD_BYTES // limits.MIB} MiB. Send fewer at once."
                    raise Refusal(503, advice, {"X-Mock-Error": advice})
        finally:
            self._held -= size
        return None


def _too_large() -> Refusal:
    return Refusal(413, f"Request body too large. Max allowed: {limits.BODY_BYTES} bytes")


async def refuse_upload(writer: ResponseWriter, reply: Reply) -> None:
    """Answer and close. The upload is read on for a moment: closing on unread data can destroy the reply."""

    async def write_and_linger() -> None:
        await writer.write(reply.body)
        with suppress(TimeoutError):
            async with asyncio.timeout(_LINGER_SECONDS):
                while (await writer.connection.receive()).get("more_body"):
                    pass
        await writer.end()

    headers = {**(reply.headers or {}), "Content-Length": str(len(reply.body)), "Connection": "close"}
    await writer.send(reply._replace(headers=headers, stream=write_and_linger))
