"""Fills in the fields of an audit entry that nothing has decided."""

import threading
from collections import OrderedDict
from collections.abc import Mapping
from typing import Any, NamedTuple

from mockserver.contract.moments import SECOND, parse_moment
from mockserver.scenario.durations import parse_duration
from mockserver.scenario.model import AuditEntries
from mockserver.scenario.size import SCENARIO_MEMORY, entry_bytes
from mockserver.simulation.audit_entries import Entry, EntryIndex, Progress, make_entry
from mockserver.simulation.clock import END_OF_TIME
from mockserver.simulation.ids import noise, ulid, uuid4
from mockserver.simulation.operators import MAPPING_TOOL, object_prefix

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
        return [fill(key, at, writer, fields, self.has_prose_errors, arrival) for key in keys]


def fill(
    key: str, at: int, writer: Writer, given: Mapping[str, Any], has_prose_errors: bool, arrival: tuple[int, ...] = ()
) -> Entry:
    bits = noise(key)
    surface = given.get("surface", "operator" if given.get("operator_type") else "api")
    operation = given.get("operation_name", "create-agent")
    status = given.get("status", "failed" if given.get("error_code") else "completed")
    fields = {
        "id": "oma_" + ulid(at, bits),
        "surface": surface,
        "operation_name": operation,
        "status": status,
        "duration_ms": (1500 + (bits >> 80) % 60_000) / 100,
        "user_id": writer.user_id,
        "arguments_fingerprint": f"{bits >> 256:064x}",
    }
    if status == "failed" and surface == "api" and has_prose_errors:
        fields.update(error_code=ERROR_TEXTS["VALIDATION_ERROR"], arguments_fingerprint=None)
    elif status == "failed":
        fields["error_code"] = "VALIDATION_ERROR"
    elif status == "completed":
        fields["object_ids"] = [f"{object_prefix(operation)}_{ulid(at, bits >> 100)}"]
    if surface != "mcp" and "operation_id" not in given:
        fields["operation_id"] = "op_" + ulid(at, bits >> 176)
    if surface == "operator":
        # Operators run on the worker, where there is no request to take a credential from.
        fields["operator_type"] = "mapping" if operation == MAPPING_TOOL else "author"
    else:
        by_key = writer.key_prefix and bits >> 90 & 3
        fields["request_id"] = uuid4(bits >> 128)
        fields["auth_method"] = given.get(
            "auth_method", "api_key" if by_key else "oauth" if surface == "mcp" else "jwt_token"
        )
        fields["api_key_prefix"] = writer.key_prefix if fields["auth_method"] == "api_key" else None
    return make_entry(at, {**fields, **given}, arrival)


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
