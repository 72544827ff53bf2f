"""Rules about event streams."""

from collections.abc import Iterator

from mockserver.simulation.states import SETTLED
from mockserver.traffic.rule import Blame, Memory, SequenceRule
from mockserver.traffic.summaries import STREAM, RequestSummary


class LeakedStream(SequenceRule):
    """Streams of finished or abandoned runs pile up unclosed.

    The service ends a stream after its final event, so the wire shows a leak in two ways only: streams that never got
    that event stay open side by side, or an EventSource that nobody closed connects again and again.
    """

    name, message = "leaked-stream", "Streams of finished or abandoned runs are left open"
    remedy = "Close a stream when its run ends or you stop waiting for it. A user may have only 5 open at a time."
    _TOO_MANY = 3
    _MOST_WATCHED = 50

    def __init__(self) -> None:
        # By request number: the open streams that bring no end, and whether the client is done with each.
        self._open: dict[int, tuple[RequestSummary, bool]] = {}
        # By run: streams that were open together when the client started another run, and that it never came back to.
        self._left_behind: Memory[str, RequestSummary] = Memory()
        self._replays: Memory[str, tuple[int, int]] = Memory()  # by run: the latest request, and its repeats

    def take(self, request: RequestSummary) -> Blame | None:
        is_leak = bool(self._open) and self._piles_up(request)
        if request.run_id:
            self._left_behind.pop(request.run_id, None)
            if request.starts_run:
                self._replays.pop(request.run_id, None)
        if request.run_id and request.operation.id == STREAM and request.status == 200:
            is_leak |= self._reconnects(request.run_id, request)
            if request.run_state not in SETTLED and len(self._open) < self._MOST_WATCHED:
                self._open[request.number] = (request, False)
        return (self.finding(), request) if is_leak else None

    def _piles_up(self, request: RequestSummary) -> bool:
        self._open = {
            number: (stream, is_done or _is_done_with(stream, request))
            for number, (stream, is_done) in self._open.items()
            if stream.closed > request.started
        }
        if request.starts_run and len(self._open) >= self._TOO_MANY:
            for stream, _ in self._open.values():
                if stream.run_id and not stream.is_open:
                    self._left_behind.put(stream.run_id, stream)
        if sum(is_done for _, is_done in self._open.values()) < self._TOO_MANY:
            return False
        self._open.clear()
        self._left_behind.clear()
        return True

    def _reconnects(self, run_id: str, stream: RequestSummary) -> bool:
        """Whether the very request that brought the client a run's end is now repeated for the third time."""
        if not stream.ends_run or stream.run_state not in SETTLED:
            return False
        latest, again = self._replays.get(run_id, (0, 0))
        again = again + 1 if latest == stream.request else 0
        self._replays.put(run_id, (stream.request, again))
        return again == self._TOO_MANY

    def finish(self) -> Iterator[Blame]:
        if len(self._left_behind) >= self._TOO_MANY:
            yield self.finding(), next(iter(self._left_behind.values()))


def _is_done_with(stream: RequestSummary, later: RequestSummary) -> bool:
    """Whether a later request shows that the client has no more use for a stream."""
    if later.run_id != stream.run_id:
        return False
    return stream.is_broken if later.operation.id == STREAM else later.ends_run
