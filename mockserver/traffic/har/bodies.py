"""Gets a body back from the way in which a recorder stored it, or finds that it can't be had.

A body that a recorder may have changed counts only if it is well-formed, so nobody is blamed for the recorder's doing.
"""

import base64
import zlib
from collections.abc import Callable, Iterator
from contextlib import suppress

from mockserver.contract.json_text import BadJSON, parse_json
from mockserver.limits import MIB
from mockserver.traffic.har.model import Body
from mockserver.traffic.sse import read_events

# The most that one body may unpack to, from a side file, an archive or compression.
UNPACKED_BODY_BYTES = 64 * MIB

SideFiles = Callable[[str], bytes | None]
_ZLIB_OR_GZIP, _RAW_DEFLATE = 32 + zlib.MAX_WBITS, -zlib.MAX_WBITS


def no_side_files(name: str) -> None:
    """For a recording that is not in a folder."""


def stored_body(body: Body, side_files: SideFiles) -> tuple[bytes | None, bool]:
    """The bytes in a `postData` or `content`, and whether they were stored in a way that is known to be exact."""
    if body.side_file:
        return side_files(body.side_file), True
    if body.text is None:
        return None, True
    text, encoding = body.text.encode(), body.encoding or body.own_encoding
    if not encoding:
        return text, True
    # Firefox has been known to mark plain text as base64.
    decoded = _from_base64(text) if str(encoding).lower() == "base64" else None
    return (text, False) if decoded is None else (decoded, True)


def well_formed(stored: bytes, *, is_stream: bool = False, may_be_compressed: bool = True) -> bytes | None:
    """The first reading of the stored bytes that is a JSON object, or a stream with an event."""
    for body in _readings(stored, may_be_compressed):
        with suppress(BadJSON):
            if read_events(body) if is_stream else isinstance(parse_json(body), dict):
                return body
    return None


def _readings(stored: bytes, may_be_compressed: bool) -> Iterator[bytes]:
    yield stored
    # Charles and schemathesis can write base64 without saying so, and several proxies leave a body compressed.
    decoded = _from_base64(stored)
    if decoded:
        yield decoded
    for window in (_ZLIB_OR_GZIP, _RAW_DEFLATE) if may_be_compressed else ():
        with suppress(zlib.error):
            unpacker = zlib.decompressobj(window)
            unpacked = unpacker.decompress(decoded or stored, UNPACKED_BODY_BYTES)
            if not unpacker.unconsumed_tail:
                yield unpacked


def _from_base64(text: bytes) -> bytes | None:
    try:
        return base64.b64decode(text.translate(None, b"\r\n"), validate=True)
    except ValueError:
        return None
