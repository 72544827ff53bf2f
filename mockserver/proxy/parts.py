"""What the parts of the recorder share: the exchange that they are shown, its shape, and their room."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import jsonschema_rs
import orjson

from mockserver import limits
from mockserver.contract.exchange import Exchange

WRITE_OPERATIONS = ("createAgent", "remember", "executeExtensionOperation", "executeGraphOperation")

# Why something is left out, worded to follow a count.
ODD_SHAPE = "of a shape that a scenario can't hold"
TOO_LARGE = "past the size of a scenario file"
NOT_CAPTURED = "with a body that was binary, compressed, cut short or too large"

# A value stands up to ten levels down in the file, whose nesting is limited.
_TOO_DEEP = b"\n" + b"  " * (limits.NESTING - 10)


class LeftOut(Exception):
    """Something can't be recorded. The message is one of the reasons above."""


@dataclass(frozen=True, slots=True)
class Observed:
    """A finished exchange with its bodies parsed, and its named credentials masked."""

    exchange: Exchange
    operation: str  # its id in the contract, or ""
    caller: str | None  # see RecordedCallers
    path: str
    query: Mapping[str, list[str]]
    request: Any  # None if the body is not JSON
    reply: Any  # likewise
    reply_text: str | None  # of a reply that is not JSON
    events: list[tuple[str, Any]]  # of an event stream, by name; or the lines of NDJSON
    reply_headers: Mapping[str, list[str]]

    @property
    def status(self) -> int:
        return self.exchange.status

    @property
    def graph_id(self) -> str:
        return self.exchange.path_parameters.get("graph_id", "")


class Fields:
    """The fields that the recorder reads of a JSON object. A service may drift from the contract in any others."""

    def __init__(self, required: Mapping[str, Any], **optional: Any) -> None:
        """Each field is given as a JSON Schema, a Fields or a type's name. An optional field may be null too."""
        properties = {name: _schema(kind) for name, kind in required.items()}
        properties |= {name: {"anyOf": [_schema(kind), {"type": "null"}]} for name, kind in optional.items()}
        self.schema = {"type": "object", "required": list(required), "properties": properties}
        self._validator = jsonschema_rs.Draft202012Validator(self.schema)

    def fits(self, value: Any) -> bool:
        return self._validator.is_valid(value)

    def check(self, value: Any) -> dict[str, Any]:
        """The value, or else raises LeftOut."""
        if not (isinstance(value, dict) and self.fits(value)):
            raise LeftOut(ODD_SHAPE)
        return value


def list_of(kind: Any) -> dict[str, Any]:
    return {"type": "array", "items": _schema(kind)}


def _schema(kind: Any) -> Any:
    return kind.schema if isinstance(kind, Fields) else {"type": kind} if isinstance(kind, str) else kind


class Room:
    """The space left in a scenario file, so that a recording always opens again."""

    def __init__(self) -> None:
        self.bytes_left = limits.SCENARIO_BYTES

    def take(self, value: Any, spare_bytes: int = 0) -> None:
        """Make room for a JSON value, or raise LeftOut."""
        text = orjson.dumps(value, option=orjson.OPT_INDENT_2)
        if _TOO_DEEP in text:
            raise LeftOut(ODD_SHAPE)
        # As YAML it is indented further, and some characters take longer escapes.
        size = 200 + spare_bytes + 16 * text.count(b"\n") + (2 if text.isascii() else 3) * len(text)
        if size > self.bytes_left:
            raise LeftOut(TOO_LARGE)
        self.bytes_left -= size
