"""A graph's audit log: its generated history, its file's entries and what was written since, paged by key."""

from bisect import bisect_left
from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import Any

from mockserver.scenario.model import Graph, Scenario
from mockserver.simulation.audit_entries import Entry, EntryIndex, PageQuery, Progress
from mockserver.simulation.audit_filler import Filler, Writer, scripted_entries
from mockserver.simulation.audit_history import RUN_LEAD, UNKNOWN_USER, History, PastRun, made_up_cost, shared_history
from mockserver.simulation.clock import Clock
from mockserver.simulation.credits import PastCharges
from mockserver.simulation.cursors import encode_cursor, upper_bound
from mockserver.simulation.operators import AUTHOR, find_operator

_NO_ENTRIES = EntryIndex()


class AuditLog:
    """Every change to one graph. Only `written` and `added` are its own; sandboxes share the rest."""

    def __init__(self, graph: Graph, scenario: Scenario, start: int, clock: Clock) -> None:
        self.written = EntryIndex()  # by this sandbox's runs and writes
        self.added = EntryIndex()  # by a test
        self.pages_read = 0
        self._graph, self._start, self._clock, self._additions = graph, start, clock, 0
        writers = tuple(
            Writer(user_id, next((key[:8] for key in scenario.users[user_id].api_keys), None))
            for user_id, role in graph.roles.items()
            if role != "viewer"
        ) or (Writer(None, None),)
        self._filler = Filler(f"{scenario.seed}/{graph.id}", writers, scenario.dialect.has_prose_error_codes)
        self._has_pending = scenario.dialect.has_pending_entries
        self._scripted()  # now, as a sandbox is made in a thread, and a page is served on the loop

    def _scripted(self) -> EntryIndex:
        entries = self._graph.entries
        return scripted_entries(self._filler, entries, self._start) if entries.fields else _NO_ENTRIES

    @cached_property
    def _history(self) -> History | None:
        count = self._graph.generate
        return shared_history(self._filler, count, self._start, self._has_pending) if count else None

    @property
    def _progress(self) -> Progress:
        return Progress(self._clock.now, self.pages_read)

    def page(
        self, filters: Mapping[str, str], since: int | None, until: int | None, cursor: str | None, limit: int
    ) -> tuple[list[Entry], str | None]:
        """Entries newest first, and the cursor of the next page."""
        query, progress = PageQuery(filters, since, upper_bound(cursor, until), limit + 1), self._progress
        entries = self._history.newest(query) if self._history else []
        others = self.written.newest(query, progress) + self.added.newest(query, progress)
        if self._graph.entries.fields:
            others += self._scripted().newest(query, progress)
        if others:
            entries = sorted(entries + others, reverse=True)
        return entries[:limit], encode_cursor(entries[limit - 1][:2]) if len(entries) > limit else None

    def has_listed(self, entry_id: str) -> bool:
        """Whether a file or a test has given an entry this id."""
        return any(entry.id == entry_id for part in (self.added, self._scripted()) for entry in part)

    def entries_from(self, given: Mapping[str, Any]) -> list[Entry]:
        """The entries for an item that a test adds. Its `after` and `after_pages` count from now."""
        self._additions += 1
        return self._filler.expand(f"added/{self._additions}", given, self._progress, self._clock.now)

    def past_charges(self, graph_id: str) -> PastCharges | None:
        return self._history.charges(graph_id) if self._history else None

    def past_run(self, operation_id: str) -> PastRun | None:
        """The run behind entries that no run of this sandbox made."""
        for part in (self.added, self._scripted()):
            if run := self._arrived(part.operator_runs().get(operation_id, [])):
                return run
        return self._history.run_of(operation_id) if self._history else None

    def past_runs(self, query: PageQuery) -> list[Iterator[PastRun]]:
        """The runs behind each part's entries, newest first. Only `user_id` and `operator_type` filter them."""
        listed = [self._listed_runs(part, query) for part in (self.added, self._scripted())]
        return [*listed, self._history.runs(query)] if self._history else listed

    def _listed_runs(self, part: EntryIndex, query: PageQuery) -> Iterator[PastRun]:
        runs = list(part.operator_runs().values())
        high = len(runs)
        if query.before is not None:
            high = bisect_left(runs, query.before, key=lambda run: (run[0].at - RUN_LEAD, run[0].operation_id))
        for index in range(high - 1, -1, -1):
            first = runs[index][0]
            if query.since is not None and first.at - RUN_LEAD < query.since:
                return
            user_id, operator = first.user_id or UNKNOWN_USER, (find_operator(first.operator_type) or AUTHOR).type
            wanted = query.filters.get("user_id", user_id), query.filters.get("operator_type", operator)
            if wanted == (user_id, operator) and (run := self._arrived(runs[index])):
                yield run

    def _arrived(self, entries: list[Entry]) -> PastRun | None:
        """A run has a record once all its entries are in."""
        progress = self._progress
        if not entries or not all(entry.has_arrived(progress) for entry in entries):
            return None
        keys = (*(entry.id for entry in entries), entries[0].operation_id)
        return PastRun(entries, [made_up_cost(key) for key in keys])
