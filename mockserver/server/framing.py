"""Splits the bytes of a connection into HTTP/1 requests, wherever the packets happen to end.

Only the framing is read here. Uvicorn parses each request, and refuses what else is wrong with it.
"""

import re
from collections.abc import Callable

from mockserver import limits

_HEAD_END = re.compile(rb"\n\r?\n")
_METHOD_START = re.compile(rb"[A-Z_-]+(?: |\Z)")
_REQUEST_LINE = re.compile(rb"(?!CONNECT )[A-Z_-]+ +[^ \n]+ +HTTP/1\.[01]\r?\n")
_FRAMING_HEADER = re.compile(
    rb"\n(content-length|transfer-encoding|upgrade|connection(?=:[^\r\n]*close)):([^\r\n]*)\r?", re.IGNORECASE
)
_CHUNK_SIZE = re.compile(rb"[0-9A-Fa-f]+")
_TRAILING_SPACE = re.compile(rb"(?<![ \t])[ \t]+(?=\r\n)")
_TLS_HANDSHAKE = b"\x16\x03"
_MOST_LENGTH_DIGITS = 19  # what fits the parser's 64 bits


class BadRequest(Exception):
    """Bytes that can't be read as a request. The connection answers with this status and advice, and closes."""

    def __init__(self, status: int, advice: str, *, is_in_body: bool = False) -> None:
        self.status, self.advice, self.is_in_body = status, advice, is_in_body


class RequestSplitter:
    """Passes each request on in parts: `on_start` gets a whole head and any body behind it, `on_more` the rest."""

    def __init__(self, on_start: Callable[[bytes], None], on_more: Callable[[bytes], None]) -> None:
        self._on_start, self._on_more = on_start, on_more
        self.heads = 0  # whole heads so far
        self._unread = bytearray()  # the start of a head or of a chunk's size line
        self._bytes_due = 0  # of the body, or of the current chunk
        self._is_chunked = False
        self._trailer_bytes: int | None = None  # counted once the last chunk has come

    @property
    def is_in_body(self) -> bool:
        return self._bytes_due > 0 or self._is_chunked

    @property
    def is_in_request(self) -> bool:
        return self.is_in_body or bool(self._unread)

    def feed(self, data: bytes) -> None:
        """Take the next bytes from the client. Raises BadRequest, after which nothing more can be read."""
        if self._unread:
            self._unread += data
            if b"\n" not in data and len(self._unread) <= limits.HEAD_BYTES:
                return
            data = bytes(self._unread)
            self._unread.clear()
        position = 0
        while position < len(data):
            read = self._read_body if self._bytes_due or self._is_chunked else self._read_head
            position = read(data, position)

    def _read_head(self, data: bytes, start: int) -> int:
        while data[start] in b"\r\n":  # some clients end a body with a spare line break
            start += 1
            if start == len(data):
                return start
        blank_line = _HEAD_END.search(data, start, start + limits.HEAD_BYTES)
        if not (_REQUEST_LINE if blank_line else _METHOD_START).match(data, start):
            if data.startswith(_TLS_HANDSHAKE, start):
                raise BadRequest(400, "This port serves plain HTTP. Use http://, or start it with --tls-cert.")
            raise BadRequest(400, "This is not an HTTP/1.1 or HTTP/1.0 request.")
        if blank_line is None:
            if len(data) - start >= limits.HEAD_BYTES:
                raise BadRequest(431, f"Keep the request line and headers within {limits.HEAD_BYTES // 1024} KiB.")
            self._unread += data[start:]
            return len(data)
        body = blank_line.end()
        head = _FRAMING_HEADER.sub(self._read_framing_header, data[start:body])
        if b" \r" in head or b"\t\r" in head:
            head = _TRAILING_SPACE.sub(b"", head)  # no part of a value, but older versions of uvicorn keep it
        end = min(body + self._bytes_due, len(data))
        self._bytes_due -= end - body
        self.heads += 1
        self._on_start(head + data[body:end])
        return end

    def _read_framing_header(self, header: re.Match[bytes]) -> bytes:
        """Note how the body ends. Returns the header as uvicorn should see it."""
        name, value = header[1].lower(), header[2].strip()
        if name == b"content-length":
            digits = value.lstrip(b"0") or b"0"
            if not value.isdigit() or len(digits) > _MOST_LENGTH_DIGITS:
                raise BadRequest(400, "Content-Length must be the body's size in bytes.")
            self._bytes_due = int(digits)
            return b"\ncontent-length: %b\r" % digits
        if name == b"transfer-encoding":
            if value.lower() != b"chunked":
                raise BadRequest(400, "The only Transfer-Encoding that is served is chunked.")
            self._is_chunked = True
            return header[0]
        if name == b"connection":
            # Older versions of uvicorn close the connection only for this very spelling.
            is_missed = value != b"close" and b"close" in map(bytes.strip, value.lower().split(b","))
            return header[0] + b"\nconnection: close\r" if is_missed else header[0]
        # An upgrade is declined by ignoring it. Java offers h2c by default, and the parser would then skip the body.
        return b""

    def _read_body(self, data: bytes, start: int) -> int:
        end = start
        while end < len(data) and self.is_in_body:
            if self._bytes_due:
                step = min(self._bytes_due, len(data) - end)
                self._bytes_due -= step
                end += step
            elif line_end := data.find(b"\n", end, end + limits.HEAD_BYTES) + 1:
                self._read_chunk_line(data[end:line_end])
                end = line_end
            elif len(data) - end >= limits.HEAD_BYTES:
                raise BadRequest(400, "The body's chunks are malformed.", is_in_body=True)
            else:
                self._unread += data[end:]
                break
        if end > start:
            self._on_more(data[start:end])
        return end + len(self._unread)

    def _read_chunk_line(self, line: bytes) -> None:
        if self._trailer_bytes is None:
            if not (size := _CHUNK_SIZE.match(line)):
                raise BadRequest(400, "The body's chunks are malformed.", is_in_body=True)
            if length := int(size[0], 16):
                self._bytes_due = length + len(b"\r\n")
            else:
                self._trailer_bytes = 0
        elif line.strip():
            self._trailer_bytes += len(line)
            if self._trailer_bytes > limits.HEAD_BYTES:
                raise BadRequest(431, f"Keep trailers within {limits.HEAD_BYTES // 1024} KiB.", is_in_body=True)
        else:
            self._is_chunked, self._trailer_bytes = False, None
