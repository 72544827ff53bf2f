"""Audit entries, and a sorted index of them."""

from bisect import bisect_left, insort
from collections.abc import Iterable, Iterator, Mapping
from itertools import islice
from typing import Any, NamedTuple

from msgspec import Struct

from mockserver.contract.json_text import compact_json
from mockserver.contract.moments import format_moment

Key = tuple[int, str]
FILTERS = ("surface", "operation_name", "user_id", "operation_id")
MOST_OBJECTS = 20
FIELDS = (
    *("id", "occurred_at", "surface", "operation_name", "status", "error_code", "duration_ms", "user_id"),
    *("auth_method", "api_key_prefix", "request_id", "operation_id", "operator_type", "arguments_fingerprint"),
    "object_ids",
)
BLANK: dict[str, Any] = {**dict.fromkeys(FIELDS), "object_ids": ()}


class Progress(Struct, frozen=True):
    """How far a graph's audit log has got: the date, and how many of its pages have been read."""

    now: int
    pages: int


class Entry(NamedTuple):
    """One audit entry. It sorts by time and id, and as it never changes it is kept as the JSON of its pages."""

    at: int
    id: str
    surface: str
    operation_name: str
    user_id: str
    operation_id: str
    json: bytes
    operator_type: str = ""
    arrival: tuple[int, ...] = ()  # the Progress before which it is not served, if any

    def has_arrived(self, progress: Progress) -> bool:
        return not self.arrival or (self.arrival[0] <= progress.now and self.arrival[1] <= progress.pages)


class PageQuery(Struct, frozen=True):
    """Which items a page wants, newest first."""

    filters: Mapping[str, str]  # for entries, by the names in FILTERS
    since: int | None
    before: Key | None
    most: int


def make_entry(at: int, fields: Mapping[str, Any], arrival: tuple[int, ...] = ()) -> Entry:
    return entry_of(at, {**BLANK, **fields}, arrival)


def entry_of(at: int, whole: dict[str, Any], arrival: tuple[int, ...]) -> Entry:
    """From a copy of BLANK in which all but the time is filled in."""
    whole["occurred_at"] = format_moment(at, "Z")
    return Entry(
        at,
        whole["id"],
        whole["surface"],
        whole["operation_name"],
        whole["user_id"] or "",
        whole["operation_id"] or "",
        compact_json(whole),
        whole["operator_type"] or "",
        arrival,
    )


def passes(entry: Entry, filters: Mapping[str, str]) -> bool:
    return all(getattr(entry, name) == value for name, value in filters.items())


class EntryIndex:
    """Entries oldest first, in one list for each filter that a query can bring."""

    def __init__(self, entries: Iterable[Entry] = ()) -> None:
        self._lists: dict[tuple[str, ...], list[Entry]] = {}
        self._runs: dict[str, list[Entry]] | None = None
        self._has_delays = False
        for entry in sorted(entries):
            self._has_delays |= bool(entry.arrival)
            for key in _index_keys(entry):
                self._lists.setdefault(key, []).append(entry)

    def __iter__(self) -> Iterator[Entry]:
        return iter(self._lists.get((), ()))

    def add(self, entry: Entry) -> None:
        self._runs = None
        self._has_delays |= bool(entry.arrival)
        for key in _index_keys(entry):
            insort(self._lists.setdefault(key, []), entry)

    def remove(self, entry: Entry) -> None:
        self._runs = None
        for key in _index_keys(entry):
            entries = self._lists[key]
            del entries[bisect_left(entries, entry)]
            if not entries:
                del self._lists[key]

    def newest(self, query: PageQuery, progress: Progress) -> list[Entry]:
        if not self._lists:
            return []
        entries = min((self._lists.get(key, []) for key in query.filters.items() or [()]), key=len)
        low = 0 if query.since is None else bisect_left(entries, (query.since,))
        high = len(entries) if query.before is None else bisect_left(entries, query.before)
        if len(query.filters) < 2 and not self._has_delays:
            return entries[max(low, high - query.most) : high][::-1]
        candidates = (entries[index] for index in range(high - 1, low - 1, -1))
        fitting = (entry for entry in candidates if entry.has_arrived(progress) and passes(entry, query.filters))
        return list(islice(fitting, query.most))

    def operator_runs(self) -> dict[str, list[Entry]]:
        """The entries of operators by their run's id. Both the runs and their entries are oldest first."""
        if self._runs is None:
            runs: dict[str, list[Entry]] = {}
            for entry in self._lists.get(("surface", "operator"), ()):
                if entry.operation_id:
                    runs.setdefault(entry.operation_id, []).append(entry)
            self._runs = dict(sorted(runs.items(), key=lambda item: (item[1][0].at, item[0])))
        return self._runs


def _index_keys(entry: Entry) -> list[tuple[str, ...]]:
    return [(), *((name, value) for name in FILTERS if (value := getattr(entry, name)))]
