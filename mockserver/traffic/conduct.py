"""Rules that only a sequence of requests can break."""

from collections import OrderedDict
from collections.abc import Iterator
from typing import TypeVar

from mockserver import limits
from mockserver.contract.operations import RUN_OPERATIONS
from mockserver.traffic.findings import Finding
from mockserver.traffic.summaries import FOREVER, RequestSummary

_TOO_OFTEN = 3
_FAST_RETRY_SECONDS = 0.05
# HAR files round to the millisecond.
_ROUNDING_SECONDS = 0.002
_Key = TypeVar("_Key")
_Value = TypeVar("_Value")


class Conduct:
    """Checks requests in the order they began. Its memory is bounded and its values never change, so it copies cheaply."""

    def __init__(self) -> None:
        # By request: when the client saw its last run end, or the id of the run that it has yet to see end.
        self._paid: OrderedDict[int, float | str] = OrderedDict()
        self._open_runs: OrderedDict[tuple[str, str], RequestSummary] = OrderedDict()
        self._late_polls: OrderedDict[tuple[str, str], int] = OrderedDict()
        self._cursors: OrderedDict[tuple[int, int, int], int] = OrderedDict()
        self._walks: OrderedDict[int, int] = OrderedDict()
        self._retries: OrderedDict[tuple[int, str | None], tuple[float, int]] = OrderedDict()

    def copy(self) -> "Conduct":
        twin = Conduct()
        vars(twin).update({name: table.copy() for name, table in vars(self).items()})
        return twin

    def take(self, summary: RequestSummary) -> Iterator[tuple[Finding, RequestSummary]]:
        if self._is_storm(summary):
            message = f"A 429 was retried {_TOO_OFTEN} times in a row without a pause"
            yield Finding("retry-storm", message, "Wait for Retry-After, or back off."), summary
        if summary.operation.id in RUN_OPERATIONS:
            if self._is_duplicate(summary):
                message = "A paid run was posted again while the first was unfinished or its reply was lost"
                remedy = "Follow or cancel the first run. After a lost reply, let a person decide whether to pay again."
                yield Finding("duplicate-run", message, remedy), summary
            if len(self._open_runs) > limits.RUNS:
                yield _abandoned(self._open_runs.popitem(last=False)[1])
        elif summary.operation.id == "listGraphMutations" and self._is_circling(summary):
            remedy = "Send each page's next_cursor with the next request, and stop when it is null."
            finding = Finding("repeated-cursor", "Paging goes round in a circle", remedy, "query", "/cursor")
            yield finding, summary
        if summary.run_id and summary.ends_run and self._is_late_poll(summary, (summary.sandbox, summary.run_id)):
            remedy = "Stop polling at completed, failed or cancelled."
            yield Finding("poll-after-end", "Status is polled on after a final state", remedy), summary

    def finish(self) -> Iterator[tuple[Finding, RequestSummary]]:
        return (_abandoned(summary) for summary in self._open_runs.values())

    def _is_storm(self, summary: RequestSummary) -> bool:
        if not self._retries and summary.status != 429:
            return False
        refused_at, fast_retries = self._retries.pop((summary.request, summary.cursor), (-FOREVER, 0))
        fast_retries = (
            fast_retries + 1 if -_ROUNDING_SECONDS <= summary.started - refused_at <= _FAST_RETRY_SECONDS else 0
        )
        if summary.status == 429:
            _remember(self._retries, (summary.request, summary.cursor), (summary.ended, fast_retries))
        return fast_retries == _TOO_OFTEN

    def _is_duplicate(self, summary: RequestSummary) -> bool:
        if summary.status not in (200, 202) and not summary.reply_lost:
            return False
        earlier = self._paid.get(summary.request, 0.0)
        if summary.status == 202 and summary.run_id:
            self._open_runs.setdefault((summary.sandbox, summary.run_id), summary)
            _remember(self._paid, summary.request, summary.run_id)
        else:
            _remember(self._paid, summary.request, FOREVER if summary.reply_lost else summary.ended)
        return isinstance(earlier, str) or summary.started + _ROUNDING_SECONDS < earlier

    def _is_late_poll(self, summary: RequestSummary, run: tuple[str, str]) -> bool:
        """Also marks the run as followed to its end."""
        opened = self._open_runs.pop(run, None)
        if opened and self._paid.get(opened.request) == summary.run_id:
            self._paid[opened.request] = summary.ended
        if not summary.reads_final_status:
            return False
        late = self._late_polls.get(run, -1) + 1
        _remember(self._late_polls, run, late)
        return late == _TOO_OFTEN

    def _is_circling(self, summary: RequestSummary) -> bool:
        if summary.status != 200:
            return False
        walk = self._walks.get(summary.request, 0)
        if not summary.cursor:
            _remember(self._walks, summary.request, walk + 1)
            return False
        page = (summary.request, walk, hash(summary.cursor))
        _remember(self._cursors, page, self._cursors.get(page, 0) + 1)
        return self._cursors[page] == _TOO_OFTEN


def _abandoned(summary: RequestSummary) -> tuple[Finding, RequestSummary]:
    remedy = (
        "Follow _links.stream or poll _links.status to a final state, or DELETE _links.cancel; the run costs credits."
    )
    return Finding("abandoned-run", "A 202 was never followed to its end or cancelled", remedy), summary


def _remember(table: OrderedDict[_Key, _Value], key: _Key, value: _Value) -> None:
    table[key] = value
    table.move_to_end(key)
    if len(table) > limits.RUNS:
        table.popitem(last=False)
