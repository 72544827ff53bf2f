"""The event stream of a run: replay, live events and keepalives."""

import time
from collections import Counter

from mockserver.api.context import RequestContext
from mockserver.api.events import event_data
from mockserver.api.frames import Frame, FrameWriter
from mockserver.contract.moments import SECOND, format_moment
from mockserver.simulation.ids import noise, uuid4
from mockserver.simulation.rate_limits import CONCURRENT_STREAMS
from mockserver.simulation.run import Run
from mockserver.simulation.states import FINAL, SETTLED

KEEPALIVE_SECONDS = 10.0
PING_SECONDS = 30.0
_LAST_EVENTS = ("operation_completed", "operation_error", "operation_cancelled", "operation_awaiting_input")


class Stream:
    def __init__(self, request: RequestContext, run: Run) -> None:
        self._visit, self._run = request, run
        self._connection = request.writer.connection
        self._clock = request.simulation.clock
        self._dialect = request.simulation.scenario.dialect
        self._writer = FrameWriter(request.writer, request.fault)
        # The service reports the status at connect time, not the outcome.
        self._end: Frame = (
            "stream_end",
            {"status": run.state, "operation_id": run.id, "message": "Stream ended normally"},
        )

    async def serve(self, open_streams: Counter[str], request_id: str) -> None:
        run, user_id = self._run, self._visit.user.id
        first = self._visit.query["from_sequence"]
        hello = {"operation_id": run.id, "connection_id": uuid4(noise(request_id)), "from_sequence": first}
        is_settled, stored = run.state in SETTLED, len(run.events)
        replayed = range(max(first - 1, 0) if first or is_settled else stored, stored)
        frames = [("connected", hello), *map(self._frame, replayed)]
        if is_settled:
            await self._replay(frames)
        elif self._visit.simulation.scenario.rate_limits and open_streams[user_id] >= CONCURRENT_STREAMS:
            error = f"Too many concurrent SSE connections (limit: {CONCURRENT_STREAMS})"
            self._visit.writer.exchange.note = error
            await self._writer.open()
            await self._writer.send([*frames, ("error", {"error": error})])
        else:
            open_streams[user_id] += 1
            run.watchers.append(self._connection.wake)
            try:
                await self._follow(frames, stored)
            finally:
                open_streams[user_id] -= 1
                run.watchers.remove(self._connection.wake)
        await self._writer.close()

    def _frame(self, index: int) -> Frame:
        return self._run.events[index].name, event_data(self._run, index, self._dialect)

    async def _replay(self, frames: list[Frame]) -> None:
        await self._writer.open()
        await self._send_outcome(frames)
        if self._clock.rate and not self._writer.is_over:
            await self._connection.sleep(1 / self._clock.rate)
        if not self._writer.is_over:
            await self._writer.send([self._end])

    async def _send_outcome(self, frames: list[Frame]) -> None:
        await self._writer.send(frames)
        self._run.delivered |= self._run.state in FINAL and not self._writer.has_lost_frames

    async def _follow(self, frames: list[Frame], position: int) -> None:
        run, writer = self._run, self._writer
        run.streamed = True
        run.take_steps()
        await writer.open()
        ping_at = time.monotonic() + PING_SECONDS
        while not writer.is_over:
            for index in range(position, position := len(run.events)):
                frames.append(self._frame(index))
                if frames[-1][0] in _LAST_EVENTS:
                    await self._send_outcome([*frames, self._end])
                    return
            await writer.send(frames)
            frames = []
            keepalive_at = time.monotonic() + KEEPALIVE_SECONDS
            while position == len(run.events) and not frames and not writer.is_over:
                now = time.monotonic()
                if now >= ping_at:
                    ping_at = now + PING_SECONDS
                    await writer.comment(f"ping - {format_moment(self._clock.now).replace('T', ' ')}")
                elif now >= keepalive_at:
                    frames.append(("keepalive", {"timestamp": str(self._clock.elapsed / SECOND)}))
                else:
                    await self._connection.wait(max(min(ping_at, keepalive_at) - now, 0.001))
                    # The speed may have become `instant` with a reload.
                    run.take_steps()
