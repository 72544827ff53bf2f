"""A transport that sends a reply's head and body in one system call, where uvicorn would make two."""

import asyncio
from typing import Any


class JoiningTransport:
    """Stands in for a transport. After `join_next`, one write waits for the next, or for the event loop's next turn."""

    def __init__(self, transport: asyncio.Transport) -> None:
        self._transport = transport
        self._call_soon = asyncio.get_running_loop().call_soon
        self._should_join = self._is_certain = False
        self._held = b""
        self.is_closing = transport.is_closing  # asked so often that __getattr__ would show

    def __getattr__(self, name: str) -> Any:
        return getattr(self._transport, name)

    def join_next(self, *, is_certain: bool) -> None:
        """With `is_certain`, a second write or a close is sure to follow, so the loop's next turn is not asked for."""
        self._should_join, self._is_certain = True, is_certain

    def write(self, data: bytes) -> None:
        if self._should_join:
            self._should_join = False
            self._held += data
            if not self._is_certain:
                self._call_soon(self._flush)
        else:
            held, self._held = self._held, b""
            self._transport.write(held + data)

    def close(self) -> None:
        self._flush()
        self._transport.close()

    def _flush(self) -> None:
        if self._held and not self.is_closing():
            self._transport.write(self._held)
        self._held = b""
