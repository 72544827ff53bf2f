"""Seeded audit history that costs nothing to load, however long it is.

Entries are numbered from the newest. A seeded deck of about a thousand slots says who did what, and how long before
the slot ahead; the history deals that deck again and again. An entry's ids depend on its number, so none repeats.
Any entry, and the first one that fits a time, cursor or filter, is thus found by arithmetic.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from functools import lru_cache
from itertools import islice, product
from random import Random
from typing import Any, NamedTuple

from mockserver.contract.moments import SECOND
from mockserver.simulation.audit_entries import Entry, Key, Query, passes
from mockserver.simulation.audit_filler import Writer, fill
from mockserver.simulation.ids import noise, ulid, ulid_moment
from mockserver.simulation.operators import MAPPING_TOOL, WRITE_TOOLS

_DECK_SIZE = 1000
_MOST_WRITES = 5
_USUAL_GAP = 55 * 60 * SECOND
_LONGEST_SPAN = 365 * 86400 * SECOND
# An operation's id is this much older than its first entry, and entries are further apart, so the id finds the entry.
_ID_LEAD = SECOND // 2
_LEDGER_OPERATIONS = {
    "create-event-block": 30,
    "update-journal-entry": 18,
    "create-agent": 10,
    "update-agent": 8,
    "create-information-block": 8,
    "compute-metrics": 6,
    "create-report": 6,
    "remember": 6,
    "delete-journal-entry": 4,
    "close-period": 3,
    "reopen-period": 1,
}
_ERROR_CODES = ("VALIDATION_ERROR", "NOT_FOUND", "CONFLICT", "PERIOD_CLOSED")


class _Slot(NamedTuple):
    fields: dict[str, Any]
    writer: Writer
    to_first: int  # how many slots on is its operation's first write


class History:
    def __init__(self, key: str, count: int, end: int, writers: tuple[Writer, ...], has_pending: bool) -> None:
        self._key, self._count, self._end = key, count, end
        self._slots: list[_Slot] = []
        self._ages: list[int] = []
        random, gap, age = Random(key), min(_USUAL_GAP, _LONGEST_SPAN // count), 0
        while len(self._slots) < min(count, _DECK_SIZE):
            age += int(gap * random.uniform(0.05, 1.95))
            for slot in _deal_operation(random, writers, has_pending):
                age += int(SECOND * random.uniform(1, 4))
                self._slots.append(slot)
                self._ages.append(age)
        self._span = age
        self._positions: dict[tuple[str | None, ...], list[int]] = {}
        for position, slot in enumerate(self._slots):
            values = (slot.fields["surface"], slot.fields["operation_name"], slot.writer.user_id)
            for filters in set(product(*((value, None) for value in values))):
                self._positions.setdefault(filters, []).append(position)

    def newest(self, query: Query) -> list[Entry]:
        first = 0 if query.before is None else self._first_before(query.before)
        stop = self._count if query.since is None else min(self._count, self._first_older(query.since))
        filters = query.filters
        if not filters:
            return [_entry(self, number) for number in range(first, min(stop, first + query.most))]
        if "operation_id" in filters:
            nearby = (
                _entry(self, number) for number in self._around(filters["operation_id"]) if first <= number < stop
            )
            return [entry for entry in nearby if passes(entry, filters)][: query.most]
        positions = self._positions.get((filters.get("surface"), filters.get("operation_name"), filters.get("user_id")))
        return [_entry(self, number) for number in islice(self._numbers(positions or [], first, stop), query.most)]

    def _numbers(self, positions: list[int], first: int, stop: int) -> Iterator[int]:
        size = len(self._slots)
        for base in range(first - first % size, stop if positions else 0, size):
            for index in range(bisect_left(positions, first - base), bisect_left(positions, stop - base)):
                yield base + positions[index]

    def _around(self, operation_id: str) -> range:
        """The numbers of the entries that can belong to an operation."""
        moment = ulid_moment(operation_id.removeprefix("op_"))
        stop = 0 if moment is None else self._first_older(moment)
        return range(max(0, stop - _MOST_WRITES), stop)

    def _moment(self, number: int) -> int:
        deal, position = divmod(number, len(self._slots))
        return self._end - deal * self._span - self._ages[position]

    def _first_older(self, moment: int) -> int:
        deal, age = divmod(max(0, self._end - moment), self._span)
        return deal * len(self._slots) + bisect_right(self._ages, age)

    def _first_before(self, key: Key) -> int:
        number = self._first_older(key[0] + 1)
        return number + 1 if number < self._count and _entry(self, number)[:2] >= key else number

    def build(self, number: int) -> Entry:
        slot = self._slots[number % len(self._slots)]
        fields = slot.fields
        if fields["surface"] != "mcp":
            first = number + slot.to_first
            operation = ulid(self._moment(first) - _ID_LEAD, noise(f"{self._key}/operation/{first}"))
            fields = {**fields, "operation_id": "op_" + operation}
        return fill(f"{self._key}/{number}", self._moment(number), slot.writer, fields)


_entry = lru_cache(maxsize=4096)(History.build)
shared_history = lru_cache(maxsize=32)(History)


def _deal_operation(random: Random, writers: tuple[Writer, ...], has_pending: bool) -> Iterator[_Slot]:
    """One call, or the writes of one operator run, newest first."""
    writer = random.choice(writers)
    surface = random.choices(("api", "mcp", "operator"), (60, 28, 12))[0]
    is_mapping = random.random() < 0.3
    for to_first in reversed(range(random.randint(2, _MOST_WRITES) if surface == "operator" else 1)):
        if surface != "operator":
            name = random.choices(list(_LEDGER_OPERATIONS), list(_LEDGER_OPERATIONS.values()))[0]
        else:
            name = MAPPING_TOOL if is_mapping else random.choice(list(WRITE_TOOLS))
        fields = {"surface": surface, "operation_name": name}
        luck, code = random.random(), random.choice(_ERROR_CODES)
        if luck < 0.08:
            fields["error_code"] = code
        elif luck < 0.14 and has_pending and surface == "api":
            fields["status"] = "pending"
        yield _Slot(fields, writer, to_first)
