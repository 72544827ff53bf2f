"""Parses a HAR file's JSON an entry at a time, so that a large file is never in memory as objects."""

import json
import re
from typing import Any

import msgspec

from mockserver.traffic.har.files import HarError
from mockserver.traffic.har.model import HarEntry

EXPORT_AGAIN = "Export the recording again, as HAR."

_BYTE = re.compile(r"(?:JSON is malformed: )?(.*?)(?: \(byte (\d+)\))?", re.DOTALL)
# JSON can spell half of a surrogate pair, and some recorders write a binary body so. The group is all that stays.
_LONE_SURROGATE = re.compile(rb"(\\\\|\\ud[89ab]..\\ud[c-f]..)|\\ud[89a-f]..", re.IGNORECASE)
_decode_entry = msgspec.json.Decoder(HarEntry).decode


class Log(msgspec.Struct):
    """A file's `log`, with its entries still as text."""

    entries: list[msgspec.Raw]
    # Our own export says how many entries it lacks, and carries a report on them and on what no entry shows.
    dropped: Any = msgspec.field(name="_dropped", default=0)
    carried: Any = msgspec.field(name="_carried", default=None)


class _File(msgspec.Struct):
    log: Log


def parse_log(name: str, content: bytes) -> Log:
    try:
        if (encoding := json.detect_encoding(content)) != "utf-8":
            content = content.decode(encoding).encode()
        if not content or content.isspace():
            raise HarError(f"{name}: the file is empty. {EXPORT_AGAIN}")
        try:
            return msgspec.json.decode(content, type=_File).log
        except msgspec.DecodeError:
            content = _LONE_SURROGATE.sub(lambda match: match[1] or rb"\ufffd", content)
        # The most basic fault is the one to report: the text, then the JSON, then its shape.
        content.decode()
        return msgspec.json.decode(msgspec.json.decode(content, type=msgspec.Raw), type=_File).log
    except msgspec.ValidationError:
        raise HarError(f"{name}: not a HAR file: it has no list at log.entries. {EXPORT_AGAIN}") from None
    except msgspec.DecodeError as error:
        raise HarError(f"{name}:{_syntax_error(content, str(error))}. {EXPORT_AGAIN}") from None
    except UnicodeError:
        raise _not_utf_8(name) from None
    except RecursionError:
        raise HarError(f"{name}: nested too deep. {EXPORT_AGAIN}") from None


def _syntax_error(content: bytes, message: str) -> str:
    parts = _BYTE.fullmatch(message)
    reason, position = (parts[1], int(parts[2] or len(content))) if parts else (message, 0)
    line, column = content.count(b"\n", 0, position) + 1, position - content.rfind(b"\n", 0, position)
    return f"{line}: not valid JSON: {reason} (column {column})"


def _not_utf_8(name: str) -> HarError:
    return HarError(f"{name}: not UTF-8 text. If it is an archive, unpack it; otherwise save it as UTF-8.")


def parse_entry(name: str, index: int, text: msgspec.Raw) -> HarEntry:
    try:
        return _decode_entry(text)
    except (msgspec.DecodeError, RecursionError) as error:
        problem, _, place = str(error).partition(" - at `$.")
        where = f"{place.rstrip('`').rpartition('.')[2]} is wrong: " if place else ""
        raise bad_entry(name, index, f"{where}{problem}") from None
    except UnicodeError:
        raise _not_utf_8(name) from None


def bad_entry(name: str, index: int, reason: object) -> HarError:
    return HarError(f"{name}: log.entries[{index}]: {reason}. {EXPORT_AGAIN}")
