"""Reads a recorded event stream."""

from typing import Any, NamedTuple

from mockserver.contract.json_text import json_object


class StreamEvent(NamedTuple):
    """One server-sent event."""

    name: str
    data: bytes

    @property
    def fields(self) -> dict[str, Any]:
        return json_object(self.data)

    def encode(self) -> bytes:
        return b"event: %b\ndata: %b\n\n" % (self.name.encode(), self.data.replace(b"\n", b"\ndata: "))


def read_events(body: bytes) -> list[StreamEvent]:
    """The whole events; a frame that the recording cuts short is none, as for a client."""
    events: list[StreamEvent] = []
    name, data = b"", []
    for line in body.removeprefix(b"\xef\xbb\xbf").splitlines():
        field, _, value = line.partition(b":")
        if field == b"event":
            name = value.removeprefix(b" ")
        elif field == b"data":
            data.append(value.removeprefix(b" "))
        elif not line:
            if data:
                events.append(StreamEvent(name.decode(errors="replace") or "message", b"\n".join(data)))
            name, data = b"", []
    return events


def is_event_stream(content_type: str | None) -> bool:
    return (content_type or "").lower().startswith("text/event-stream")
