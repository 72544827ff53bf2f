"""Audit entries, and a sorted, indexed shelf of them."""

from bisect import bisect_left, insort
from collections.abc import Iterable, Mapping
from itertools import islice
from typing import Any, NamedTuple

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
_BLANK: dict[str, Any] = {**dict.fromkeys(FIELDS), "object_ids": ()}


class Entry(NamedTuple):
    """Sorts by time and id. An entry never changes, so it is kept as the JSON that pages are made of."""

    at: int
    id: str
    surface: str
    operation_name: str
    user_id: str
    operation_id: str
    json: bytes


class Query(NamedTuple):
    filters: Mapping[str, str]  # by the names in FILTERS
    since: int | None
    before: Key | None
    most: int


def make_entry(at: int, fields: Mapping[str, Any]) -> Entry:
    whole = {**_BLANK, **fields, "occurred_at": format_moment(at, "Z")}
    user_id, operation_id = whole["user_id"] or "", whole["operation_id"] or ""
    return Entry(at, whole["id"], whole["surface"], whole["operation_name"], user_id, operation_id, compact_json(whole))


def passes(entry: Entry, filters: Mapping[str, str]) -> bool:
    return all(getattr(entry, name) == value for name, value in filters.items())


class EntryIndex:
    """Entries oldest first, in one list for each filter that a query can bring."""

    def __init__(self, entries: Iterable[Entry] = ()) -> None:
        self._lists: dict[tuple[str, ...], list[Entry]] = {}
        for entry in sorted(entries):
            for key in _index_keys(entry):
                self._lists.setdefault(key, []).append(entry)

    def add(self, entry: Entry) -> None:
        for key in _index_keys(entry):
            insort(self._lists.setdefault(key, []), entry)

    def remove(self, entry: Entry) -> None:
        for key in _index_keys(entry):
            entries = self._lists[key]
            del entries[bisect_left(entries, entry)]
            if not entries:
                del self._lists[key]

    def newest(self, query: Query) -> list[Entry]:
        if not self._lists:
            return []
        entries = min((self._lists.get(key, []) for key in query.filters.items() or [()]), key=len)
        low = 0 if query.since is None else bisect_left(entries, (query.since,))
        high = len(entries) if query.before is None else bisect_left(entries, query.before)
        if len(query.filters) < 2:
            return entries[max(low, high - query.most) : high][::-1]
        candidates = (entries[index] for index in range(high - 1, low - 1, -1))
        return list(islice((entry for entry in candidates if passes(entry, query.filters)), query.most))


def _index_keys(entry: Entry) -> list[tuple[str, ...]]:
    return [(), *((name, value) for name in FILTERS if (value := getattr(entry, name)))]
