"""Rules about paid runs: starting one twice, and leaving one behind."""

from collections.abc import Iterator
from typing import NamedTuple

from mockserver.simulation.operators import find_operator
from mockserver.traffic.rule import ROUNDING_SECONDS, Blame, Memory, SequenceRule
from mockserver.traffic.summaries import AUTO_MAP, CANCEL, FOREVER, STATUS, STREAM, RequestSummary

# The routes on which a client can see whether a run took place.
_LOOKUPS = ("listOperatorRuns", "listOperatorThreads", "listCreditTransactions", "listGraphMutations")


class DuplicateRun(SequenceRule):
    """A caller posts the same run again before it has seen the first end, or after the first got no clear reply."""

    name = "duplicate-run"
    message = "A paid run was posted again while the first was unfinished or its reply was lost"
    remedy = (
        "Follow or cancel the first run. After a timeout, a cut connection or a 504 the run may have started, "
        "so let a person decide whether to pay again."
    )
    _BROWSERS = (
        " A browser does this by itself when a connection that it had used before is cut, and an app can't prevent it. "
        "The service takes the same request within 30 s for the first run, so keep nonces out of the body."
    )

    def __init__(self) -> None:
        self._cut: RequestSummary | None = None  # the latest start, if it got no reply
        # By request: the id of the run that the client has yet to see end, or else when it may ask again.
        self._latest: Memory[int, str | float] = Memory()
        self._request_of: Memory[str, int] = Memory()
        # Lost requests that may have started nothing, which a client can find out.
        self._never_started: Memory[int, None] = Memory()

    def take(self, request: RequestSummary) -> Blame | None:
        if request.starts_run:
            was_cut, self._cut = self._cut, request if request.status == 0 else None
            if not self._is_repeat(request):
                return None
            is_instant = was_cut and was_cut.request == request.request and request.started - was_cut.closed < 0.05
            return self.finding(remedy=self.remedy + (self._BROWSERS if is_instant else "")), request
        is_over = request.run_id and (request.ends_run or request.operation.id == CANCEL)
        for run_id in [request.run_id or ""] if is_over else request.finished_runs:
            asked = self._request_of.pop(run_id, None)
            if asked is not None and self._latest.get(asked) == run_id:
                self._latest[asked] = request.told_at
        if self._never_started and request.operation.id in _LOOKUPS and request.is_success:
            while self._never_started:
                self._latest.pop(self._never_started.popitem()[0], None)
        return None

    def _is_repeat(self, request: RequestSummary) -> bool:
        if not (request.is_success or request.reply_lost):
            return False
        earlier = self._latest.get(request.request, 0.0)
        self._never_started.pop(request.request, None)
        if request.run_id and request.queues_run:
            self._latest.put(request.request, request.run_id)
            self._request_of.put(request.run_id, request.request)
        else:
            self._latest.put(request.request, FOREVER if request.reply_lost else request.told_at)
            if request.reply_lost and request.may_not_have_landed:
                self._never_started.put(request.request, None)
        return isinstance(earlier, str) or request.started + ROUNDING_SECONDS < earlier


class _OpenRun(NamedTuple):
    """A run that its client has not seen end."""

    start: RequestSummary
    was_polled: bool = False
    is_excused: bool = False  # the client's last try at it failed through no fault of its own


class AbandonedRun(SequenceRule):
    """A 202 is never followed to its end or cancelled, though nothing kept the client from it."""

    name = "abandoned-run"
    message = "A 202 was never followed to its end or cancelled"
    remedy = (
        "Follow _links.stream or poll _links.status to a final state, or DELETE _links.cancel; the run costs credits."
    )

    def __init__(self) -> None:
        self._open: Memory[str, _OpenRun] = Memory()
        self._mapping_runs: Memory[str, None] = Memory()  # those that a write has started
        self._latest: RequestSummary | None = None

    def take(self, request: RequestSummary) -> Blame | None:
        self._latest, run_id = request, request.run_id
        for finished in request.finished_runs:
            self._open.pop(finished, None)
        if run_id is None:
            return None
        if request.operation.id == AUTO_MAP:
            if request.is_replay and run_id in self._mapping_runs:
                return None
            self._mapping_runs.put(run_id, None)
        run = self._open.get(run_id)
        if run is None:
            oldest = self._open.put(run_id, _OpenRun(request)) if request.queues_run else None
            return (self.finding(), oldest.start) if oldest and not oldest.is_excused else None
        if request.ends_run or request.operation.id == CANCEL:
            # A cancel that was refused or lost was still tried.
            del self._open[run_id]
        else:
            was_polled = run.was_polled or request.operation.id == STATUS
            # A broken stream is no reason to give up while the status route is untried.
            is_blocked = request.is_broken and (was_polled or request.operation.id != STREAM)
            is_refused = request.status in (401, 403) or (request.status == 404 and request.fault is not None)
            self._open[run_id] = _OpenRun(run.start, was_polled, is_blocked or is_refused)
        return None

    def finish(self) -> Iterator[Blame]:
        latest = self._latest
        for run in self._open.values():
            is_locked_out = latest is not None and latest.status == 401 and latest.caller == run.start.caller
            if not run.is_excused and not is_locked_out:
                yield self.finding(), run.start


class RerunAfterWrites(SequenceRule):
    """A run that failed after it had changed the graph is posted again within moments."""

    name = "rerun-after-writes"
    message = "A run that failed after some writes was posted again, which repeats them"
    remedy = "Read the failed run's `writes` on its status route, and let a person decide what is left to do."
    _MOMENTS_SECONDS = 10.0

    def __init__(self) -> None:
        self._request_of: Memory[str, int] = Memory()
        self._failed_at: Memory[int, float] = Memory()

    def take(self, request: RequestSummary) -> Blame | None:
        failed_at = None
        if request.starts_run:
            failed_at = self._failed_at.pop(request.request, None)
            if request.run_id and (request.queues_run or request.has_writes) and _may_write(request):
                self._request_of.put(request.run_id, request.request)
        if request.has_writes and (asked := self._request_of.pop(request.run_id or "", None)) is not None:
            self._failed_at.put(asked, request.told_at)
        if failed_at is not None and request.started - failed_at <= self._MOMENTS_SECONDS:
            return self.finding(), request
        return None


def _may_write(request: RequestSummary) -> bool:
    """False for a run of an operator that only reads, which a client may always repeat."""
    named = find_operator(request.target.partition("?")[0].rpartition("/")[2])
    return named is None or bool(named.writes)


class PollAfterEnd(SequenceRule):
    """Status is polled three more times after it showed a final state."""

    name, message = "poll-after-end", "Status is polled on after a final state"
    remedy = "Stop polling at completed, failed or cancelled."
    _TOO_OFTEN = 3

    def __init__(self) -> None:
        self._late_polls: Memory[str, int] = Memory()

    def take(self, request: RequestSummary) -> Blame | None:
        if request.run_id and request.starts_run:
            # A mock that was reset gives the same ids again.
            self._late_polls.pop(request.run_id, None)
        if not (request.run_id and request.reads_final_status):
            return None
        late = self._late_polls.get(request.run_id, -1) + 1
        self._late_polls.put(request.run_id, late)
        return (self.finding(), request) if late == self._TOO_OFTEN else None
