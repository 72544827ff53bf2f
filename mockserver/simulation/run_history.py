"""The run history of a sandbox's graphs: the records of finished runs, and the threads that they form."""

from bisect import bisect_left, insort
from collections.abc import Iterator, Mapping
from heapq import merge, nlargest
from itertools import islice
from typing import NamedTuple

from mockserver.simulation.answers import answer_of
from mockserver.simulation.audit_entries import Key, PageQuery
from mockserver.simulation.cursors import encode_cursor, upper_bound
from mockserver.simulation.past_runs import record_of
from mockserver.simulation.run_record import RunRecord
from mockserver.simulation.world import LiveGraph

RUN_FILTERS = ("thread_id", "user_id", "operator_type", "status")
_REMEMBERED_RUNS, _REMEMBERED_CHARACTERS = 3, 2000


class Thread(NamedTuple):
    """One user's finished runs under one `thread_id`, oldest first."""

    id: str
    user_id: str
    runs: list[RunRecord]


class _GraphRuns:
    def __init__(self) -> None:
        self.runs: list[RunRecord] = []  # oldest first
        self.threads: dict[tuple[str, str], Thread] = {}


class RunHistory:
    """The records of the runs that a sandbox keeps, together with those behind each graph's earlier audit entries."""

    def __init__(self) -> None:
        self._graphs: dict[LiveGraph, _GraphRuns] = {}
        self._by_id: dict[str, RunRecord] = {}

    def add(self, run: RunRecord) -> None:
        spec = run.spec
        kept = self._graphs.get(spec.graph) or self._graphs.setdefault(spec.graph, _GraphRuns())
        self._by_id[run.id] = run
        _insert(kept.runs, run)
        if spec.thread_id:
            key = (spec.thread_id, spec.user_id)
            _insert(kept.threads.setdefault(key, Thread(*key, [])).runs, run)

    def remove(self, run: RunRecord) -> None:
        if self._by_id.pop(run.id, None) is None:
            return
        spec, kept = run.spec, self._graphs[run.spec.graph]
        _remove(kept.runs, run)
        if spec.thread_id:
            thread = kept.threads[spec.thread_id, spec.user_id]
            _remove(thread.runs, run)
            if not thread.runs:
                del kept.threads[spec.thread_id, spec.user_id]
        if not kept.runs:
            del self._graphs[spec.graph]

    def find(self, graph: LiveGraph, operation_id: str) -> RunRecord | None:
        run = self._by_id.get(operation_id)
        if run is not None and run.spec.graph is graph:
            return run
        past = graph.audit.past_run(operation_id)
        return past and record_of(past, graph)

    def page(
        self,
        graph: LiveGraph,
        filters: Mapping[str, str],
        since: int | None,
        until: int | None,
        cursor: str | None,
        limit: int,
    ) -> tuple[list[RunRecord], str | None]:
        """Records newest first, and the cursor of the next page. `filters` go by the names in RUN_FILTERS."""
        query = PageQuery(filters, since, upper_bound(cursor, until), limit + 1)
        sources = [self._own_runs(graph, query)]
        if "thread_id" not in filters and filters.get("status", "completed") == "completed":
            for runs in graph.audit.past_runs(query):
                sources.append(
                    record_of(past, graph) for past in runs if past.entries[0].operation_id not in self._by_id
                )
        found = list(islice(merge(*sources, key=_order, reverse=True), limit + 1))
        return found[:limit], encode_cursor(_order(found[limit - 1])) if len(found) > limit else None

    def _own_runs(self, graph: LiveGraph, query: PageQuery) -> Iterator[RunRecord]:
        runs = self._graphs[graph].runs if graph in self._graphs else []
        low = 0 if query.since is None else bisect_left(runs, (query.since, ""), key=_order)
        high = len(runs) if query.before is None else bisect_left(runs, query.before, key=_order)
        for index in range(high - 1, low - 1, -1):
            run, spec = runs[index], runs[index].spec
            values = (spec.thread_id, spec.user_id, spec.operator.type, run.recorded_status)
            if all(query.filters.get(name, value) == value for name, value in zip(RUN_FILTERS, values, strict=True)):
                yield run

    def thread(self, graph: LiveGraph, thread_id: str, user_id: str) -> list[RunRecord]:
        """The records of one user's thread, oldest first."""
        thread = self._graphs[graph].threads.get((thread_id, user_id)) if graph in self._graphs else None
        return thread.runs if thread else []

    def threads(
        self, graph: LiveGraph, user_id: str | None, cursor: str | None, limit: int
    ) -> tuple[list[Thread], str | None]:
        """The thread with the newest run first, and the cursor of the next page."""
        before = upper_bound(cursor, None)
        threads = self._graphs[graph].threads.values() if graph in self._graphs else ()
        fitting = (
            thread
            for thread in threads
            if user_id in (None, thread.user_id) and (before is None or _thread_order(thread) < before)
        )
        found = nlargest(limit + 1, fitting, key=_thread_order)
        return found[:limit], _cursor_between(*found[-2:]) if len(found) > limit else None

    def conversation(self, graph: LiveGraph, thread_id: str, user_id: str) -> list[dict[str, str]]:
        """The `history` that the service fills in for a request in a thread."""
        completed = (
            run for run in reversed(self.thread(graph, thread_id, user_id)) if run.recorded_status == "completed"
        )
        answered = ((run, answer) for run in completed if (answer := answer_of(run)[0]))
        return [
            {"role": role, "content": without_nul(content)}
            for run, answer in reversed(list(islice(answered, _REMEMBERED_RUNS)))
            for role, content in (("user", run.spec.message), ("assistant", answer[:_REMEMBERED_CHARACTERS]))
        ]


def without_nul(text: str) -> str:
    """Text as a record holds it: the service's database can't store NUL."""
    return text.replace("\0", "")


def _order(run: RunRecord) -> Key:
    return run.started, run.id


def _thread_order(thread: Thread) -> Key:
    return thread.runs[-1].started, f"{thread.id}\0{thread.user_id}"


def _cursor_between(last: Thread, following: Thread) -> str:
    """The service's cursor is a time and a thread's id. It also names the user where those two would skip a thread."""
    usual = last.runs[-1].started, last.id
    return encode_cursor(usual if _thread_order(following) < usual else _thread_order(last))


def _insert(runs: list[RunRecord], run: RunRecord) -> None:
    if runs and run.started <= runs[-1].started:
        insort(runs, run, key=_order)
    else:
        runs.append(run)


def _remove(runs: list[RunRecord], run: RunRecord) -> None:
    del runs[0 if runs[0] is run else bisect_left(runs, _order(run), key=_order)]
