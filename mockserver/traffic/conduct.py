"""Rules that only a sequence of requests can break."""

from collections import OrderedDict
from collections.abc import Iterator
from typing import TypeVar

from mockserver import limits
from mockserver.contract.operations import RUN_OPERATIONS
from mockserver.traffic.findings import Finding
from mockserver.traffic.moves import FOREVER, Move

_TOO_OFTEN = 3
_HASTY_SECONDS = 0.05
# HAR files round to the millisecond.
_ROUNDING_SECONDS = 0.002
_Key = TypeVar("_Key")
_Value = TypeVar("_Value")


class Conduct:
    """Takes moves in the order they began. Its memory is bounded, and its values never change, so it copies cheaply."""

    def __init__(self) -> None:
        # By request: when the client saw its last run end, or the id of the run that it has yet to see end.
        self._paid: OrderedDict[int, float | str] = OrderedDict()
        self._open_runs: OrderedDict[tuple[str, str], Move] = OrderedDict()
        self._late_polls: OrderedDict[tuple[str, str], int] = OrderedDict()
        self._cursors: OrderedDict[tuple[int, int, int], int] = OrderedDict()
        self._walks: OrderedDict[int, int] = OrderedDict()
        self._retries: OrderedDict[tuple[int, str | None], tuple[float, int]] = OrderedDict()

    def copy(self) -> "Conduct":
        twin = Conduct()
        vars(twin).update({name: table.copy() for name, table in vars(self).items()})
        return twin

    def take(self, move: Move) -> Iterator[tuple[Finding, Move]]:
        if self._is_storm(move):
            message = f"A 429 was retried {_TOO_OFTEN} times in a row without a pause"
            yield Finding("retry-storm", message, "Wait for Retry-After, or back off."), move
        if move.operation.id in RUN_OPERATIONS:
            if self._is_duplicate(move):
                message = "A paid run was posted again while the first was unfinished or its reply was lost"
                remedy = "Follow or cancel the first run. After a lost reply, let a person decide whether to pay again."
                yield Finding("duplicate-run", message, remedy), move
            if len(self._open_runs) > limits.RUNS:
                yield _abandoned(self._open_runs.popitem(last=False)[1])
        elif move.operation.id == "listGraphMutations" and self._is_circling(move):
            remedy = "Send each page's next_cursor with the next request, and stop when it is null."
            finding = Finding("repeated-cursor", "Paging goes round in a circle", remedy, "query", "/cursor")
            yield finding, move
        if move.run_id and move.ends_run and self._is_late_poll(move, (move.sandbox, move.run_id)):
            remedy = "Stop polling at completed, failed or cancelled."
            yield Finding("poll-after-end", "Status is polled on after a final state", remedy), move

    def finish(self) -> Iterator[tuple[Finding, Move]]:
        return (_abandoned(move) for move in self._open_runs.values())

    def _is_storm(self, move: Move) -> bool:
        if not self._retries and move.status != 429:
            return False
        refused_at, hasty = self._retries.pop((move.request, move.cursor), (-FOREVER, 0))
        hasty = hasty + 1 if -_ROUNDING_SECONDS <= move.started - refused_at <= _HASTY_SECONDS else 0
        if move.status == 429:
            _remember(self._retries, (move.request, move.cursor), (move.ended, hasty))
        return hasty == _TOO_OFTEN

    def _is_duplicate(self, move: Move) -> bool:
        if move.status not in (200, 202) and not move.reply_lost:
            return False
        earlier = self._paid.get(move.request, 0.0)
        if move.status == 202 and move.run_id:
            self._open_runs.setdefault((move.sandbox, move.run_id), move)
            _remember(self._paid, move.request, move.run_id)
        else:
            _remember(self._paid, move.request, FOREVER if move.reply_lost else move.ended)
        return isinstance(earlier, str) or move.started + _ROUNDING_SECONDS < earlier

    def _is_late_poll(self, move: Move, run: tuple[str, str]) -> bool:
        """Also marks the run as followed to its end."""
        opened = self._open_runs.pop(run, None)
        if opened and self._paid.get(opened.request) == move.run_id:
            self._paid[opened.request] = move.ended
        if not move.reads_final_status:
            return False
        late = self._late_polls.get(run, -1) + 1
        _remember(self._late_polls, run, late)
        return late == _TOO_OFTEN

    def _is_circling(self, move: Move) -> bool:
        if move.status != 200:
            return False
        walk = self._walks.get(move.request, 0)
        if not move.cursor:
            _remember(self._walks, move.request, walk + 1)
            return False
        page = (move.request, walk, hash(move.cursor))
        _remember(self._cursors, page, self._cursors.get(page, 0) + 1)
        return self._cursors[page] == _TOO_OFTEN


def _abandoned(move: Move) -> tuple[Finding, Move]:
    remedy = (
        "Follow _links.stream or poll _links.status to a final state, or DELETE _links.cancel; the run costs credits."
    )
    return Finding("abandoned-run", "A 202 was never followed to its end or cancelled", remedy), move


def _remember(table: OrderedDict[_Key, _Value], key: _Key, value: _Value) -> None:
    table[key] = value
    table.move_to_end(key)
    if len(table) > limits.RUNS:
        table.popitem(last=False)
