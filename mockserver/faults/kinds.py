"""The kinds of fault, a class for each."""

import json
import re
from abc import abstractmethod
from copy import deepcopy
from http.client import responses
from typing import Any

import orjson
from msgspec.structs import replace

from mockserver.contract.document import event_schema
from mockserver.contract.json_text import compact_json
from mockserver.contract.reply import Reply
from mockserver.faults import variations
from mockserver.faults.fault import Fault
from mockserver.faults.kind import KINDS as KINDS
from mockserver.faults.kind import CarryOut, EndingKind, Frame, FrameKind, ReplyKind, Wire, declare


@declare
class Drop(ReplyKind, EndingKind):
    """Cuts the connection before anything has happened, or in mid-stream."""

    name, title, carries_out = "drop", "Cut the connection", False

    async def answer(self, fault: Fault, wire: Wire, carry_out: CarryOut) -> None:
        wire.cut()

    async def end_stream(self, wire: Wire) -> None:
        wire.cut()


@declare
class Hang(ReplyKind, EndingKind):
    """Never answers, or goes silent in mid-stream."""

    name, title, carries_out = "hang", "Never answer", False

    async def answer(self, fault: Fault, wire: Wire, carry_out: CarryOut) -> None:
        await wire.hang()

    async def end_stream(self, wire: Wire) -> None:
        await wire.hang()


@declare
class LoseReply(ReplyKind):
    """Carries the request out, then cuts the connection."""

    name, title = "lose_reply", "Carry it out, then cut the connection"

    async def answer(self, fault: Fault, wire: Wire, carry_out: CarryOut) -> None:
        await carry_out()
        wire.cut()


@declare
class HoldReply(ReplyKind):
    """Carries the request out, and never answers."""

    name, title = "hold_reply", "Carry it out, and never answer"

    async def answer(self, fault: Fault, wire: Wire, carry_out: CarryOut) -> None:
        await carry_out()
        await wire.hang()


@declare
class GatewayTimeout(ReplyKind):
    """Carries the request out, and answers with a gateway's 504 page."""

    name, title = "gateway_timeout", "Carry it out, then send a gateway's 504 page"

    async def answer(self, fault: Fault, wire: Wire, carry_out: CarryOut) -> None:
        await carry_out()
        await wire.send(_gateway_page(504, None))


@declare
class Html(ReplyKind):
    """Answers with a gateway's page; the request never reaches the service."""

    name, title, carries_out = "html", "Send a gateway's HTML page", False

    async def answer(self, fault: Fault, wire: Wire, carry_out: CarryOut) -> None:
        await wire.send(_gateway_page(fault.status or 502, fault.retry_after))


def _gateway_page(status: int, retry_after: int | None) -> Reply:
    title = f"{status} {responses.get(status, 'Error')}"
    page = f"<html>\r\n<head><title>{title}</title></head>\r\n<body><h1>{title}</h1></body>\r\n</html>\r\n"
    headers = None if retry_after is None else {"Retry-After": str(retry_after)}
    return Reply(status, page.encode(), headers, b"text/html", is_bare=True)


@declare
class Garble(ReplyKind, FrameKind):
    """Sends half of the JSON of a reply, or of each event."""

    name, title, loses_frames = "garble", "Send broken JSON", True

    async def answer(self, fault: Fault, wire: Wire, carry_out: CarryOut) -> None:
        reply = await carry_out()
        await wire.send(replace(reply, body=reply.body[: len(reply.body) // 2], on_delivery=None))

    async def write_frame(self, fault: Fault, wire: Wire, frame: Frame) -> None:
        text = json.dumps(frame.data)
        await wire.write(frame.encode(text[: len(text) // 2]))


@declare
class Close(EndingKind):
    """Ends a stream properly, but early."""

    name, title = "close", "End the stream early"

    async def end_stream(self, wire: Wire) -> None:
        await wire.end()


@declare
class Duplicate(FrameKind):
    """Sends each event twice."""

    name, title = "duplicate", "Send each event twice"

    async def write_frame(self, fault: Fault, wire: Wire, frame: Frame) -> None:
        await wire.write(frame.encode() * 2)


@declare
class Split(FrameKind):
    """Sends each frame in pieces, cut inside a UTF-8 character and between CR and LF."""

    name, title = "split", "Send each event in pieces"
    # Long enough for each piece to reach the client in a read of its own.
    _PAUSE_SECONDS = 0.005

    async def write_frame(self, fault: Fault, wire: Wire, frame: Frame) -> None:
        # Not escaped, so that there are characters to cut in two.
        data = frame.encode(json.dumps(frame.data, ensure_ascii=False))
        inside = re.search(rb"[\x80-\xbf]", data)
        cut = inside.start() if inside else len(data) // 2
        for piece in (data[:cut], data[cut:-1], data[-1:]):
            await wire.write(piece)
            await wire.pause(self._PAUSE_SECONDS)


class Variation(ReplyKind, FrameKind):
    """A kind that changes the fields of a successful reply, or of each event, as the service is free to."""

    @abstractmethod
    def vary(self, fault: Fault, schema: dict[str, Any], value: Any) -> None: ...

    async def answer(self, fault: Fault, wire: Wire, carry_out: CarryOut) -> None:
        reply, operation = await carry_out(), wire.exchange.operation
        if (
            operation
            and not wire.exchange.is_stub
            and reply.status < 300
            and (schema := operation.reply_schema(reply.status))
        ):
            value = orjson.loads(reply.body)
            self.vary(fault, schema, value)
            reply = replace(reply, body=compact_json(value))
        await wire.send(reply)

    async def write_frame(self, fault: Fault, wire: Wire, frame: Frame) -> None:
        data = deepcopy(frame.data)
        self.vary(fault, event_schema(frame.name), data)
        await wire.write(Frame(frame.name, data).encode())


@declare
class Nullify(Variation):
    """Sets the fields that may be null to null."""

    name, title, alters_reply, takes_fields = "nullify", "Send null where the contract allows it", False, True

    def vary(self, fault: Fault, schema: dict[str, Any], value: Any) -> None:
        for holder, name in variations.nullable_fields(schema, value, fault.fields):
            holder[name] = None


@declare
class Omit(Variation):
    """Leaves the optional fields out."""

    name, title, alters_reply, takes_fields = "omit", "Leave optional fields out", False, True

    def vary(self, fault: Fault, schema: dict[str, Any], value: Any) -> None:
        for holder, name in variations.optional_fields(schema, value, fault.fields):
            del holder[name]


@declare
class Extend(Variation):
    """Adds a field to each object, and to a stream an event and a comment, as a later version of the service may."""

    name, title = "extend", "Add unknown fields and events"

    def vary(self, fault: Fault, schema: dict[str, Any], value: Any) -> None:
        for holder in variations.records(schema, value):
            holder["added_later"] = "a field from a later version"

    async def write_frame(self, fault: Fault, wire: Wire, frame: Frame) -> None:
        if frame.name == "operation_progress":
            await wire.write(
                b": ping\r\n\r\n" + Frame("added_later", {"note": "an event from a later version"}).encode()
            )
        await super().write_frame(fault, wire, frame)
