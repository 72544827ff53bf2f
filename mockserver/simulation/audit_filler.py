"""Fills in the fields of an audit entry that nothing has decided."""

import threading
from collections import OrderedDict
from collections.abc import Mapping
from typing import Any, NamedTuple

from mockserver.contract.moments import SECOND, parse_moment
from mockserver.scenario.durations import parse_duration
from mockserver.scenario.model import AuditEntries
from mockserver.scenario.size import SCENARIO_MEMORY, entry_bytes
from mockserver.simulation.audit_entries import BLANK, Entry, EntryIndex, Progress, entry_of
from mockserver.simulation.clock import END_OF_TIME
from mockserver.simulation.ids import noise, ulid_entropy, ulid_time, uuid4
from mockserver.simulation.operators import MAPPING_TOOL, object_id

# What the service stores for a failed REST call, in place of each code.
ERROR_TEXTS = {
    "VALIDATION_ERROR": "The entry's debits and credits differ.",
    "NOT_FOUND": "No such record was found.",
    "CONFLICT": "Another process is writing this record. Retry in a moment.",
    "PERIOD_CLOSED": "The period is closed.",
}
_TIMING_KEYS = ("after", "after_pages", "late_by", "repeat")
_EARLIEST = 0  # an id can't hold a time before 1970


class Writer(NamedTuple):
    """A user who may have made an entry, and the start of their API key."""

    user_id: str | None
    key_prefix: str | None


class Filler(NamedTuple):
    """What seeds the entries of one graph."""

    key: str
    writers: tuple[Writer, ...]
    has_prose_errors: bool

    def expand(self, name: str, given: Mapping[str, Any], origin: Progress, undated: int) -> list[Entry]:
        """The entries for one item of `entries`. Its delays count from `origin`; `undated` is its default time."""
        fields = {key: value for key, value in given.items() if key not in _TIMING_KEYS}
        arrives = origin.now + parse_duration(given.get("after", 0))
        is_delayed = "after" in given or "after_pages" in given
        at = parse_moment(given.get("occurred_at", ""))
        if at is None:
            at = arrives if is_delayed or "late_by" in given else undated
            at = min(max(_EARLIEST, at - parse_duration(given.get("late_by", 0))), END_OF_TIME)
        arrival = (arrives, origin.pages + int(given.get("after_pages", 0))) if is_delayed else ()
        user_id = given.get("user_id", self.writers[0].user_id)
        writer = next((each for each in self.writers if each.user_id == user_id), Writer(user_id, None))
        keys = [f"{self.key}/{name}" + (f"/{copy}" if copy else "") for copy in range(int(given.get("repeat", 1)))]
        template = Template(writer, fields, self.has_prose_errors)
        return [template.fill(key, at, arrival) for key in keys]


class Template:
    """What the given fields of an entry settle, worked out once for all the entries that have them."""

    __slots__ = ("_fields", "_given", "_has_fingerprint", "_key_prefix", "_made_by", "_other_auth", "_surface")

    def __init__(self, writer: Writer, given: Mapping[str, Any], has_prose_errors: bool) -> None:
        surface = self._surface = given.get("surface", "operator" if given.get("operator_type") else "api")
        operation = given.get("operation_name", "create-agent")
        status = given.get("status", "failed" if given.get("error_code") else "completed")
        is_in_prose = status == "failed" and surface == "api" and has_prose_errors
        fields = {"surface": surface, "operation_name": operation, "status": status, "user_id": writer.user_id}
        if status == "failed":
            fields["error_code"] = ERROR_TEXTS["VALIDATION_ERROR"] if is_in_prose else "VALIDATION_ERROR"
        if surface == "operator":
            fields["operator_type"] = "mapping" if operation == MAPPING_TOOL else "author"
        self._fields, self._given = {**BLANK, **fields}, given
        self._has_fingerprint = not is_in_prose
        self._made_by = operation if status == "completed" else None
        self._key_prefix, self._other_auth = writer.key_prefix, "oauth" if surface == "mcp" else "jwt_token"

    def fill(self, key: str, at: int, arrival: tuple[int, ...] = (), operation_id: str | None = None) -> Entry:
        """The entry whose other fields follow from `key`."""
        bits, time, fields = noise(key), ulid_time(at), self._fields.copy()
        fields["id"] = f"oma_{time}{ulid_entropy(bits)}"
        fields["duration_ms"] = (1500 + (bits >> 80) % 60_000) / 100
        if self._has_fingerprint:
            fields["arguments_fingerprint"] = (bits >> 256).to_bytes(32).hex()
        if self._made_by is not None:
            fields["object_ids"] = [object_id(self._made_by, at, bits >> 100)]
        if self._surface != "mcp":
            fields["operation_id"] = operation_id or f"op_{time}{ulid_entropy(bits >> 176)}"
        # Operators run on the worker, where there is no request to take a credential from.
        if self._surface != "operator":
            fields["request_id"] = uuid4(bits >> 128)
            usual = "api_key" if self._key_prefix and bits >> 90 & 3 else self._other_auth
            fields["auth_method"] = method = self._given.get("auth_method", usual)
            if method == "api_key":
                fields["api_key_prefix"] = self._key_prefix
        fields.update(self._given)
        return entry_of(at, fields, arrival)


# The filled-in entries of files, which sandboxes share, with the size of each. The longest unused first.
_indexes: OrderedDict[tuple[Filler, AuditEntries, int], tuple[EntryIndex, int]] = OrderedDict()
_indexes_lock = threading.Lock()
_MOST_INDEXES = 4096


def scripted_entries(filler: Filler, entries: AuditEntries, start: int) -> EntryIndex:
    """A file's own entries. Those without a time lie a minute apart, the last one just before the start."""
    key = (filler, entries, start)
    with _indexes_lock:
        if key in _indexes:
            _indexes.move_to_end(key)
            return _indexes[key][0]
    count, origin = len(entries.fields), Progress(start, 0)
    index = EntryIndex(
        entry
        for number, given in enumerate(entries.fields)
        for entry in filler.expand(f"scripted/{number}", given, origin, start - (count - number) * 60 * SECOND)
    )
    size = sum(map(entry_bytes, entries.fields))
    with _indexes_lock:
        held = size + sum(each for _, each in _indexes.values())
        while _indexes and (held > SCENARIO_MEMORY or len(_indexes) >= _MOST_INDEXES):
            held -= _indexes.popitem(last=False)[1][1]
        _indexes[key] = (index, size)
    return index
