"""Writes a stream's frames, as they are or as a fault changes them."""

from mockserver.api.writer import ResponseWriter
from mockserver.faults.fault import Fault
from mockserver.faults.kind import EndingKind, Frame, FrameKind, ReplyKind
from mockserver.faults.kinds import KINDS
from mockserver.faults.labels import applied_fault


def acts_on_frames(fault: Fault) -> bool:
    """Whether a fault on the stream acts inside it, and not on the reply as a whole."""
    kind = KINDS.get(fault.do or "")
    ends_midway = isinstance(kind, EndingKind) and (fault.after_events is not None or not isinstance(kind, ReplyKind))
    return isinstance(kind, FrameKind) or ends_midway


class FrameWriter:
    """Writes the frames of one stream. With a fault, it hands those after `after_events` to the fault's kind."""

    def __init__(self, writer: ResponseWriter, fault: Fault | None) -> None:
        self._writer = writer
        self._fault = fault if fault and acts_on_frames(fault) else None
        self._whole_frames_left = (fault.after_events or 0) if fault else 0
        self._has_ended = False
        self.has_lost_frames = False

    @property
    def is_over(self) -> bool:
        return self._has_ended or self._writer.connection.gone

    async def send(self, frames: list[Frame]) -> None:
        fault = self._fault
        whole = frames if fault is None else frames[: self._whole_frames_left]
        broken = frames[len(whole) :]
        self._whole_frames_left -= len(whole)
        if whole:
            await self._writer.write(b"".join([frame.encode() for frame in whole]))
        if fault is None or self._whole_frames_left:
            return
        kind = KINDS[fault.do or ""]
        if isinstance(kind, EndingKind):
            self._writer.exchange.fault = applied_fault(kind.name)
            self.has_lost_frames |= bool(broken)
            self._has_ended = True
            await kind.end_stream(fault, self._writer)
        elif isinstance(kind, FrameKind) and broken:
            self._writer.exchange.fault = applied_fault(kind.name)
            self.has_lost_frames |= kind.loses_frames
            for frame in broken:
                await kind.write_frame(fault, self._writer, frame)

    async def comment(self, text: str) -> None:
        await self._writer.write(f": {text}\r\n\r\n".encode())

    async def close(self) -> None:
        if not self.is_over:
            self._has_ended = True
            await self._writer.end()
