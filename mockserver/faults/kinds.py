"""The kinds of fault, a class for each. A hunt tries them in this order."""

import json
import re
from abc import abstractmethod
from collections.abc import Awaitable, Callable, Iterable
from copy import deepcopy
from http.client import responses
from typing import Any
from zlib import crc32

import orjson
from msgspec.structs import replace

from mockserver.contract.document import event_schema
from mockserver.contract.json_text import compact_json
from mockserver.contract.reply import Reply
from mockserver.faults import variations
from mockserver.faults.fault import Fault
from mockserver.faults.kind import KINDS as KINDS
from mockserver.faults.kind import (
    CarryOut,
    EndingKind,
    Frame,
    FrameKind,
    ReplyKind,
    Site,
    Wire,
    World,
    WorldKind,
    declare,
)

Tries = Iterable[dict[str, Any]]


def _once_if(fits: object) -> Tries:
    return [{}] if fits else []


def _midway(site: Site) -> Tries:
    """In a stream: after some progress, and just before the outcome, which only `stream_end` follows."""
    before_outcome = max(site.events - 2, 1)
    return [{"after_events": count} for count in sorted({min(3, before_outcome), before_outcome}) if site.events]


@declare
class Drop(ReplyKind, EndingKind):
    """Cuts the connection before anything has happened, or in mid-stream."""

    name, title, carries_out = "drop", "Cut the connection", False

    def tries(self, site: Site) -> Tries:
        return [*_midway(site), {}]

    async def answer(self, fault: Fault, wire: Wire, carry_out: CarryOut) -> None:
        wire.cut()

    async def end_stream(self, fault: Fault, wire: Wire) -> None:
        wire.cut()


@declare
class Hang(ReplyKind, EndingKind):
    """Never answers, or goes silent in mid-stream."""

    name, title, carries_out, stalls = "hang", "Never answer", False, True

    def tries(self, site: Site) -> Tries:
        return [*list(_midway(site))[:1], *_once_if(site.is_write or not site.changes)]

    async def answer(self, fault: Fault, wire: Wire, carry_out: CarryOut) -> None:
        await wire.hang()

    async def end_stream(self, fault: Fault, wire: Wire) -> None:
        await wire.hang()


@declare
class LoseReply(ReplyKind):
    """Carries the request out, then cuts the connection."""

    name, title = "lose_reply", "Carry it out, then cut the connection"

    def tries(self, site: Site) -> Tries:
        return _once_if(site.changes)

    async def answer(self, fault: Fault, wire: Wire, carry_out: CarryOut) -> None:
        await carry_out()
        wire.cut()


@declare
class HoldReply(ReplyKind):
    """Carries the request out, and never answers."""

    name, title, stalls = "hold_reply", "Carry it out, and never answer", True

    def tries(self, site: Site) -> Tries:
        return _once_if(site.changes)

    async def answer(self, fault: Fault, wire: Wire, carry_out: CarryOut) -> None:
        await carry_out()
        await wire.hang()


@declare
class GatewayTimeout(ReplyKind):
    """Carries the request out, and answers with a gateway's 504 page."""

    name, title = "gateway_timeout", "Carry it out, then send a gateway's 504 page"

    def tries(self, site: Site) -> Tries:
        return _once_if(site.changes)

    async def answer(self, fault: Fault, wire: Wire, carry_out: CarryOut) -> None:
        await carry_out()
        await wire.send(_gateway_page(504, None))


@declare
class Html(ReplyKind):
    """Answers with a gateway's page; the request never reaches the service."""

    name, title, carries_out = "html", "Send a gateway's HTML page", False

    def tries(self, site: Site) -> Tries:
        return [{}]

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

    def tries(self, site: Site) -> Tries:
        return _midway(site) or [{}]

    async def answer(self, fault: Fault, wire: Wire, carry_out: CarryOut) -> None:
        reply = await carry_out()
        await wire.send(replace(reply, body=reply.body[: len(reply.body) // 2], on_delivery=None))

    async def write_frame(self, fault: Fault, wire: Wire, frame: Frame) -> None:
        text = json.dumps(frame.data)
        await wire.write(frame.encode(text[: len(text) // 2]))


def _written_by(reply: Reply, write: Callable[[], Awaitable[None]]) -> Reply:
    """A reply that announces its whole length, and whose body `write` sends."""
    return replace(reply, headers={**(reply.headers or {}), "Content-Length": str(len(reply.body))}, stream=write)


class HalfBody(ReplyKind):
    """A kind that carries the request out, and sends only the first half of the body that it announces."""

    @abstractmethod
    async def stop(self, wire: Wire) -> None: ...

    async def answer(self, fault: Fault, wire: Wire, carry_out: CarryOut) -> None:
        reply = await carry_out()

        async def write() -> None:
            await wire.write(reply.body[: len(reply.body) // 2])
            await self.stop(wire)

        await wire.send(_written_by(reply, write) if reply.body else reply)


@declare
class CutBody(HalfBody):
    """Cuts the connection inside the body."""

    name, title = "cut_body", "Carry it out, and cut the connection inside the body"

    def tries(self, site: Site) -> Tries:
        return _once_if(not site.events)

    async def stop(self, wire: Wire) -> None:
        wire.cut()


@declare
class StallBody(HalfBody):
    """Goes silent inside the body, where a timeout on the headers no longer counts."""

    name, title, stalls = "stall_body", "Carry it out, and go silent inside the body", True

    def tries(self, site: Site) -> Tries:
        return _once_if(not site.events)

    async def stop(self, wire: Wire) -> None:
        await wire.hang()


@declare
class Close(EndingKind):
    """Ends a stream properly, but early."""

    name, title = "close", "End the stream early"

    def tries(self, site: Site) -> Tries:
        return [*_midway(site), {"after_events": 1}] if site.events else []

    async def end_stream(self, fault: Fault, wire: Wire) -> None:
        await wire.end()


@declare
class StreamError(EndingKind):
    """Ends a stream with its own `error` event, which says nothing of the run."""

    name, title = "stream_error", "End the stream with an error event"

    def tries(self, site: Site) -> Tries:
        return [{"after_events": 1}] if site.events else []

    async def end_stream(self, fault: Fault, wire: Wire) -> None:
        await wire.write(Frame("error", {"error": "Too many concurrent SSE connections (limit: 5)"}).encode())
        await wire.end()


@declare
class KeepAlive(EndingKind):
    """Sends only keepalives from then on, which a read timeout takes for news."""

    name, title, stalls = "keep_alive", "Send nothing but keepalives", True
    _SHORTEST_SECONDS = 0.01

    async def end_stream(self, fault: Fault, wire: Wire) -> None:
        while not wire.is_gone:
            await wire.pause(max(fault.every / 1e6, self._SHORTEST_SECONDS))
            await wire.write(Frame("keepalive", {"timestamp": "0.0"}).encode())


@declare
class Duplicate(FrameKind):
    """Sends each event twice."""

    name, title = "duplicate", "Send each event twice"

    def tries(self, site: Site) -> Tries:
        return [{"after_events": 1}] if site.events else []

    async def write_frame(self, fault: Fault, wire: Wire, frame: Frame) -> None:
        await wire.write(frame.encode() * 2)


@declare
class Split(ReplyKind, FrameKind):
    """Sends a body or each frame in pieces, cut inside a UTF-8 character and before the last byte."""

    name, title, alters_reply = "split", "Send it in pieces", False
    remedy = "A read may end anywhere. Keep the bytes until the event or the body has ended, and decode them then."
    # Long enough for each piece to reach the client in a read of its own. A character is cut seldom, so there even a
    # client on a busy machine is waited for.
    _PAUSE_SECONDS, _IN_A_CHARACTER = 0.005, 0.15

    async def answer(self, fault: Fault, wire: Wire, carry_out: CarryOut) -> None:
        reply = await carry_out()

        async def write() -> None:
            await self._write_in_pieces(wire, reply.body)
            if reply.on_delivery:
                reply.on_delivery()
            await wire.end()

        await wire.send(_written_by(reply, write) if reply.body else reply)

    async def write_frame(self, fault: Fault, wire: Wire, frame: Frame) -> None:
        # Not escaped, so that there are characters to cut in two.
        await self._write_in_pieces(wire, frame.encode(json.dumps(frame.data, ensure_ascii=False)))

    async def _write_in_pieces(self, wire: Wire, data: bytes) -> None:
        inside = re.search(rb"[\x80-\xbf]", data)
        cut = inside.start() if inside else len(data) // 2
        for index, piece in enumerate((data[:cut], data[cut:-1], data[-1:])):
            await wire.pause(self._IN_A_CHARACTER if inside and index == 1 else self._PAUSE_SECONDS)
            await wire.write(piece)


class Variation(ReplyKind, FrameKind):
    """A kind that changes the fields of a successful reply, or of each event, as the service is free to."""

    @abstractmethod
    def vary(self, fault: Fault, schema: dict[str, Any], value: Any, withheld: set[str]) -> None:
        """Change the value, and add to `withheld` the names of the fields that it no longer gives."""

    async def answer(self, fault: Fault, wire: Wire, carry_out: CarryOut) -> None:
        reply, operation = await carry_out(), wire.exchange.operation
        if (
            operation
            and not wire.exchange.is_stub
            and reply.status < 300
            and (schema := operation.reply_schema(reply.status))
        ):
            value = orjson.loads(reply.body)
            self.vary(fault, schema, value, wire.exchange.withheld)
            reply = replace(reply, body=compact_json(value))
        await wire.send(reply)

    async def write_frame(self, fault: Fault, wire: Wire, frame: Frame) -> None:
        data = deepcopy(frame.data)
        self.vary(fault, event_schema(frame.name), data, wire.exchange.withheld)
        await wire.write(Frame(frame.name, data).encode())


@declare
class Nullify(Variation):
    """Sets the fields that may be null to null."""

    name, title, alters_reply, takes_fields = "nullify", "Send null where the contract allows it", False, True
    remedy = "The contract lets that be null. Give it a default, or show that it is unknown."

    def vary(self, fault: Fault, schema: dict[str, Any], value: Any, withheld: set[str]) -> None:
        for holder, name in variations.nullable_fields(schema, value, fault.fields):
            holder[name] = None
            withheld.add(name)


@declare
class Omit(Variation):
    """Leaves the optional fields out."""

    name, title, alters_reply, takes_fields = "omit", "Leave optional fields out", False, True
    remedy = "The contract makes that optional. Give it a default, or show that it is unknown."

    def vary(self, fault: Fault, schema: dict[str, Any], value: Any, withheld: set[str]) -> None:
        for holder, name in variations.optional_fields(schema, value, fault.fields):
            del holder[name]
            withheld.add(name)


@declare
class Extend(Variation):
    """Adds a field to each object, and to a stream an event and a comment, as a later version of the service may."""

    name, title = "extend", "Add unknown fields and events"
    remedy = "Ignore the fields, events and comments that you don't know."

    def vary(self, fault: Fault, schema: dict[str, Any], value: Any, withheld: set[str]) -> None:
        for holder in variations.records(schema, value):
            holder["added_later"] = "a field from a later version"

    async def write_frame(self, fault: Fault, wire: Wire, frame: Frame) -> None:
        if frame.name == "operation_progress":
            await wire.write(
                b": ping\r\n\r\n" + Frame("added_later", {"note": "an event from a later version"}).encode()
            )
        await super().write_frame(fault, wire, frame)


@declare
class ShortTimes(Variation):
    """Writes a time that falls on a whole second with no fraction, as the service's Python does."""

    name, title, alters_reply = "short_times", "Write whole seconds with no fraction", False
    remedy = "A time has a fraction only if it needs one. Read it with an ISO 8601 parser, and not by a fixed format."
    _NO_FRACTION = re.compile(r"^(\d{4}-\d\d-\d\dT[\d:]{8})\.0+(Z|\+00:00|)$")

    def vary(self, fault: Fault, schema: dict[str, Any], value: Any, withheld: set[str]) -> None:
        for holder in variations.records(schema, value):
            texts = [(name, field) for name, field in holder.items() if isinstance(field, str)]
            holder.update((name, self._NO_FRACTION.sub(r"\1\2", text)) for name, text in texts)


@declare
class VaryItems(Variation):
    """Gives about a third of a list's items other values. Their ids pick them, so every page and retry agrees."""

    name, title, alters_reply = "vary_items", "Give some of the list's items other values", False

    def vary(self, fault: Fault, schema: dict[str, Any], value: Any, withheld: set[str]) -> None:
        for holder in variations.records(schema, value):
            if holder.keys() >= fault.values.keys() and crc32(variations.identity(holder).encode()) % 3 == 0:
                holder.update(fault.values)


@declare
class Lag(Variation):
    """Leaves a list's first item out. The service stores audit entries and run records after it has answered."""

    name, title, alters_reply = "lag", "Leave out the newest item, which is not stored yet", False

    def tries(self, site: Site) -> Tries:
        return _once_if(site.lists_own_work)

    def vary(self, fault: Fault, schema: dict[str, Any], value: Any, withheld: set[str]) -> None:
        if isinstance(value, dict) and "next_cursor" in value:
            for items in (field for field in value.values() if isinstance(field, list)):
                del items[:1]


@declare
class ShortPages(WorldKind):
    """Puts fewer items on a page than were asked for. The cursor leads to the rest."""

    name, title = "short_pages", "Put fewer items on each page"

    def befall(self, fault: Fault, world: World) -> None:
        world.cap_page(fault.page_size)


@declare
class ExpireToken(WorldKind):
    """Lets the request's token expire, so that it gets a 401 until the client has a new one."""

    name, title, carries_out, alters_reply = "expire_token", "Let the token expire", False, True

    def tries(self, site: Site) -> Tries:
        return _once_if(site.has_session)

    def befall(self, fault: Fault, world: World) -> None:
        world.expire_token()


@declare
class OthersSpend(WorldKind):
    """Bills another run's call first, which moves every row of the credit transactions down by one."""

    name, title = "others_spend", "Let another run spend credits first"

    def tries(self, site: Site) -> Tries:
        return _once_if(site.is_paged_by_offset)

    def befall(self, fault: Fault, world: World) -> None:
        world.charge_someone()
