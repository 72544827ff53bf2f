"""A transport that sends a reply's head and body in one system call, where uvicorn would make two."""

import asyncio
from typing import Any


class JoiningTransport:
    """Stands in for a transport. A reply's head waits for the next write, or for the event loop's next turn."""

    def __init__(self, transport: asyncio.Transport) -> None:
        self._transport = transport
        self._call_soon = asyncio.get_running_loop().call_soon
        self._more_lines: bytes | None = None  # set while a head is expected
        self._body_follows = False
        self._held = b""
        self.is_closing = transport.is_closing  # asked so often that __getattr__ would show

    def __getattr__(self, name: str) -> Any:
        return getattr(self._transport, name)

    def expect_head(self, more_lines: bytes, body_follows: bool) -> None:
        """The next write is a head, to which these header lines are added. With `body_follows` it waits for that."""
        self._more_lines, self._body_follows = more_lines, body_follows

    def write(self, data: bytes) -> None:
        if self._more_lines is not None:
            self._held += b"%b%b\r\n" % (data.removesuffix(b"\r\n"), self._more_lines)
            self._more_lines = None
            if not self._body_follows:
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
