"""The event stream of a run: replay, live events and keepalives."""

from collections.abc import Awaitable, Callable
from functools import partial

from mockserver import real_time
from mockserver.api.auth import ACCOUNT
from mockserver.api.context import RequestContext
from mockserver.api.events import event_data
from mockserver.api.frames import FrameWriter
from mockserver.api.route import route
from mockserver.api.routes.operations import operation_refusals
from mockserver.contract.moments import SECOND, format_moment
from mockserver.contract.reply import Reply
from mockserver.faults.fault import Group
from mockserver.faults.kind import Frame
from mockserver.simulation.ids import noise, uuid4
from mockserver.simulation.rate_limits import CONCURRENT_STREAMS, STREAMS
from mockserver.simulation.run import Run
from mockserver.simulation.states import FINAL, SETTLED

KEEPALIVE_SECONDS = 10.0
PING_SECONDS = 30.0
_LAST_EVENTS = ("operation_completed", "operation_error", "operation_cancelled", "operation_awaiting_input")
_HEADERS = {"Cache-Control": "no-cache", "Connection": "keep-alive", "X-Accel-Buffering": "no"}


@route(
    "streamOperationEvents",
    auth=ACCOUNT,
    group=Group.STREAM,
    bucket=STREAMS,
    refusals=operation_refusals("Failed to create operation event stream"),
)
async def open_stream(request: RequestContext) -> Reply:
    write = Stream(request, request.find_run()).begin()
    return Reply(200, headers=_HEADERS, content_type=b"text/event-stream; charset=utf-8", stream=write)


class Stream:
    """One client's stream of one run."""

    def __init__(self, request: RequestContext, run: Run) -> None:
        self._request, self._run = request, run
        self._connection = request.writer.connection
        self._clock = request.simulation.clock
        self._dialect = request.simulation.scenario.dialect
        self._writer = FrameWriter(request.writer, request.fault)
        # The service reports the status at connect time, not the outcome.
        self._end = Frame(
            "stream_end", {"status": run.state, "operation_id": run.id, "message": "Stream ended normally"}
        )

    def begin(self) -> Callable[[], Awaitable[None]]:
        """Do to the run what connecting does, and return the function that writes the stream."""
        request, run = self._request, self._run
        first = request.query["from_sequence"]
        hello = {"operation_id": run.id, "connection_id": uuid4(noise(request.id)), "from_sequence": first}
        is_settled, stored = run.state in SETTLED, len(run.events)
        replayed = range(max(first - 1, 0) if first or is_settled else stored, stored)
        frames = [Frame("connected", hello), *map(self._frame, replayed)]
        if is_settled:
            return partial(self._replay, frames)
        if (
            request.simulation.scenario.rate_limits
            and request.service.open_streams[request.user.id] >= CONCURRENT_STREAMS
        ):
            return partial(self._refuse, frames)
        run.streamed = True
        run.take_steps()
        return partial(self._stay_open, frames, stored)

    def _frame(self, index: int) -> Frame:
        return Frame(self._run.events[index].name, event_data(self._run, index, self._dialect))

    async def _refuse(self, frames: list[Frame]) -> None:
        error = self._request.exchange.note = f"Too many concurrent SSE connections (limit: {CONCURRENT_STREAMS})"
        await self._writer.send([*frames, Frame("error", {"error": error})])
        await self._writer.close()

    async def _replay(self, frames: list[Frame]) -> None:
        await self._send_outcome(frames)
        if self._clock.rate and not self._writer.is_over:
            await self._connection.sleep(1 / self._clock.rate)
        if not self._writer.is_over:
            await self._writer.send([self._end])
        await self._writer.close()

    async def _send_outcome(self, frames: list[Frame]) -> None:
        await self._writer.send(frames)
        if self._run.state in FINAL and not self._writer.has_lost_frames:
            self._run.mark_delivered()

    async def _stay_open(self, frames: list[Frame], position: int) -> None:
        service, user_id = self._request.service, self._request.user.id
        service.open_streams[user_id] += 1
        self._run.watchers.append(self._connection.wake)
        try:
            with service.clock_driver.running():
                await self._follow(frames, position)
        finally:
            service.open_streams[user_id] -= 1
            self._run.watchers.remove(self._connection.wake)
        await self._writer.close()

    async def _follow(self, frames: list[Frame], position: int) -> None:
        run, writer = self._run, self._writer
        ping_at = real_time.now() + PING_SECONDS
        while not writer.is_over:
            for index in range(position, position := len(run.events)):
                frames.append(self._frame(index))
                if frames[-1].name in _LAST_EVENTS:
                    await self._send_outcome([*frames, self._end])
                    return
            await writer.send(frames)
            frames = []
            keepalive_at = real_time.now() + KEEPALIVE_SECONDS
            while position == len(run.events) and not frames and not writer.is_over:
                now = real_time.now()
                if now >= ping_at:
                    ping_at = now + PING_SECONDS
                    await writer.comment(f"ping - {format_moment(self._clock.now).replace('T', ' ')}")
                elif now >= keepalive_at:
                    self._request.service.catch_up()
                    frames.append(Frame("keepalive", {"timestamp": str(self._clock.elapsed / SECOND)}))
                else:
                    await self._connection.wait(max(min(ping_at, keepalive_at) - now, 0.001))
                    # The speed may have become `instant` with a reload.
                    run.take_steps()
