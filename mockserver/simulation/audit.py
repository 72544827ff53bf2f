"""A graph's audit log: its generated history, its file's entries and its runs' writes, paged by key."""

import base64
from collections.abc import Mapping
from copy import copy
from functools import cached_property

from mockserver.contract.moments import format_moment, parse_moment
from mockserver.scenario.model import Graph, Scenario
from mockserver.simulation.audit_entries import Entry, EntryIndex, Key, Query
from mockserver.simulation.audit_filler import Writer, scripted_entries
from mockserver.simulation.audit_history import History, shared_history
from mockserver.simulation.refusal import Refusal


class AuditLog:
    def __init__(self, graph: Graph, scenario: Scenario, start: int) -> None:
        self.written = EntryIndex()
        key = f"{scenario.seed}/{graph.id}"
        writers = tuple(
            Writer(user_id, next((key[:8] for key in scenario.users[user_id].api_keys), None))
            for user_id, role in graph.roles.items()
            if role != "viewer"
        ) or (Writer(None, None),)
        self._history_plan = (key, graph.generate, start, writers, scenario.dialect.has_pending_history)
        self._scripted = scripted_entries(key, graph.entries, start, writers) if graph.entries.fields else EntryIndex()

    @cached_property
    def _history(self) -> History | EntryIndex:
        return shared_history(*self._history_plan) if self._history_plan[1] else EntryIndex()

    def copy(self) -> "AuditLog":
        """The same past, without the runs' writes."""
        twin = copy(self)
        twin.written = EntryIndex()
        return twin

    def page(
        self, filters: Mapping[str, str], since: int | None, until: int | None, cursor: str | None, limit: int
    ) -> tuple[list[Entry], str | None]:
        """Entries newest first, and the cursor of the next page."""
        bounds = [decode_cursor(cursor)] if cursor else []
        if until is not None:
            bounds.append((until, ""))
        query = Query(filters, since, min(bounds, default=None), limit + 1)
        entries = self._history.newest(query)
        if others := self.written.newest(query) + self._scripted.newest(query):
            entries = sorted(entries + others, reverse=True)
        return entries[:limit], encode_cursor(entries[limit - 1]) if len(entries) > limit else None


def encode_cursor(entry: Entry) -> str:
    return base64.urlsafe_b64encode(f"{format_moment(entry.at)}|{entry.id}".encode()).decode()


def decode_cursor(cursor: str) -> Key:
    try:
        time, separator, entry_id = base64.b64decode(cursor, b"-_", validate=True).decode().partition("|")
    except ValueError:
        raise Refusal(400, "Invalid cursor") from None
    moment = parse_moment(time)
    if moment is None or not separator:
        raise Refusal(400, "Invalid cursor")
    return moment, entry_id
