"""Writes a stream's frames, as they are or as a fault breaks them."""

import json
import re
from typing import Any

from mockserver.api.writer import ResponseWriter
from mockserver.scenario.model import Fault

Frame = tuple[str, dict[str, Any]]

_HEADERS = [
    (b"content-type", b"text/event-stream; charset=utf-8"),
    (b"cache-control", b"no-cache"),
    (b"connection", b"keep-alive"),
    (b"x-accel-buffering", b"no"),
]
_ENDINGS = ("drop", "close", "hang")
_CONTINUATION_BYTE = re.compile(rb"[\x80-\xbf]")
# Long enough for each piece of a split frame to reach the client in a read of its own.
_SPLIT_PAUSE = 0.005


class FrameWriter:
    def __init__(self, writer: ResponseWriter, fault: Fault | None) -> None:
        self._outlet = writer
        self._do = fault.do if fault else None
        self._whole_frames_left = (fault.after_events or 0) if fault else 0
        self._is_over = False
        self.has_lost_frames = False

    @property
    def is_over(self) -> bool:
        return self._is_over or self._outlet.connection.gone

    async def open(self) -> None:
        await self._outlet.start(200, _HEADERS)

    async def send(self, frames: list[Frame]) -> None:
        whole = frames if self._do is None else frames[: self._whole_frames_left]
        broken = frames[len(whole) :]
        self._whole_frames_left -= len(whole)
        if whole:
            await self._outlet.write(b"".join(_frame(name, json.dumps(data)) for name, data in whole))
        if self._do is None or not (broken or (self._do in _ENDINGS and self._whole_frames_left == 0)):
            return
        self._outlet.exchange.fault = self._do
        self.has_lost_frames |= bool(broken) and self._do not in ("duplicate", "split")
        if self._do in _ENDINGS:
            await self._end_early()
        else:
            for frame in broken:
                await self._send_broken(*frame)

    async def comment(self, text: str) -> None:
        await self._outlet.write(f": {text}\r\n\r\n".encode())

    async def close(self) -> None:
        if not self.is_over:
            self._is_over = True
            await self._outlet.write(b"", more=False)

    async def _end_early(self) -> None:
        if self._do == "close":
            await self.close()
        else:
            await (self._outlet.connection.cut() if self._do == "drop" else self._outlet.connection.hang())

    async def _send_broken(self, name: str, data: dict[str, Any]) -> None:
        # Unescaped for `split`, so that there are characters to cut in two.
        text = json.dumps(data, ensure_ascii=self._do != "split")
        if self._do == "garble":
            await self._outlet.write(_frame(name, text[: len(text) // 2]))
        elif self._do == "duplicate":
            await self._outlet.write(_frame(name, text) * 2)
        else:
            frame = _frame(name, text)
            inside = _CONTINUATION_BYTE.search(frame)
            cut = inside.start() if inside else len(frame) // 2
            for piece in (frame[:cut], frame[cut:-1], frame[-1:]):
                await self._outlet.write(piece)
                await self._outlet.connection.sleep(_SPLIT_PAUSE)


def _frame(name: str, text: str) -> bytes:
    return f"event: {name}\r\ndata: {text}\r\n\r\n".encode()
