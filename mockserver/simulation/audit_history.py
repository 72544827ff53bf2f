"""Seeded audit history that costs nothing to load, however long it is.

Entries are numbered from the newest. A seeded deck of about a thousand slots says who did what, and how long before
the slot ahead; the history deals that deck again and again. An entry's ids depend on its number, so none repeats.
Any entry, and the first one that fits a time, cursor or filter, is thus found by arithmetic. So are the runs behind
the operators' entries, and what their model calls cost.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from functools import cached_property, lru_cache
from itertools import accumulate, islice, product, repeat
from random import Random
from typing import Any, NamedTuple

from mockserver.contract.moments import SECOND
from mockserver.scenario.model import Call, Tokens
from mockserver.scenario.pricing import price
from mockserver.simulation.audit_entries import Entry, Key, PageQuery, passes
from mockserver.simulation.audit_filler import ERROR_TEXTS, Filler, Template, Writer
from mockserver.simulation.credits import CONSUMPTION, Totals, Transaction
from mockserver.simulation.ids import noise, ulid_entropy, ulid_moment, ulid_time
from mockserver.simulation.operators import MAPPING_TOOL, WRITE_TOOLS

_DECK_SIZE = 1000
_MOST_WRITES = 5
_USUAL_GAP = 55 * 60 * SECOND
_LONGEST_SPAN = 365 * 86400 * SECOND
# An operation's id is this much older than its first entry, and entries are further apart, so the id finds the entry.
RUN_LEAD = SECOND // 2
# A run answers this long after its last entry, which is before the next operation starts.
ANSWER_LAG = 2 * SECOND // 5
# The owner of a run whose entries name no user.
UNKNOWN_USER = "user_unknown"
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
_LEDGER_NAMES, _LEDGER_SUMS = list(_LEDGER_OPERATIONS), list(accumulate(_LEDGER_OPERATIONS.values()))
_ERROR_CODES = tuple(ERROR_TEXTS)


class _Slot(NamedTuple):
    fields: dict[str, Any]
    writer: Writer
    to_first: int  # how many slots on is its operation's first write


class PastRun(NamedTuple):
    """An operator run that is known by its audit entries, oldest first, and the cost of each and of the answer."""

    entries: list[Entry]
    costs: list[Call]


def made_up_cost(key: str) -> Call:
    bits = noise(key)
    tokens = Tokens(input=600 + bits % 2400, output=100 + (bits >> 64) % 250)
    return Call(0, tokens, price(tokens))


class History:
    """A graph's generated entries, of which the newest is just before `end`."""

    def __init__(self, filler: Filler, count: int, end: int, has_pending: bool) -> None:
        key = filler.key
        self._key, self._count, self._end, self._has_prose_errors = key, count, end, filler.has_prose_errors
        self._slots: list[_Slot] = []
        self._ages: list[int] = []
        self._templates: dict[int, Template] = {}  # by the slot's position, made when first needed
        random, gap, age = Random(key), min(_USUAL_GAP, _LONGEST_SPAN // count), 0
        while len(self._slots) < min(count, _DECK_SIZE):
            age += int(gap * random.uniform(0.05, 1.95))
            for slot in _deal_operation(random, filler, has_pending):
                age += int(SECOND * random.uniform(1, 4))
                self._slots.append(slot)
                self._ages.append(age)
        self._span = age

    @cached_property
    def _positions(self) -> dict[tuple[str | None, ...], list[int]]:
        """The slots that pass each choice of a surface, an operation and a user, or None for any."""
        positions: dict[tuple[str | None, ...], list[int]] = {}
        for position, slot in enumerate(self._slots):
            values = (slot.fields["surface"], slot.fields["operation_name"], slot.writer.user_id)
            for filters in set(product(*((value, None) for value in values))):
                positions.setdefault(filters, []).append(position)
        return positions

    def newest(self, query: PageQuery) -> list[Entry]:
        first = 0 if query.before is None else self._first_before(query.before)
        stop = self._count if query.since is None else min(self._count, self._first_older(query.since))
        filters = query.filters
        if not filters:
            return list(_stretch(self, first, min(stop, first + query.most)))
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
        position, at, operation_id = number % len(self._slots), self._moment(number), None
        fields, writer, to_first = self._slots[position]
        if fields["surface"] != "mcp":
            first = number + to_first
            began = (self._moment(first) if to_first else at) - RUN_LEAD
            operation_id = f"op_{ulid_time(began)}{ulid_entropy(noise(f'{self._key}/operation/{first}'))}"
        if position not in self._templates:
            self._templates[position] = _template(writer, tuple(fields.items()), self._has_prose_errors)
        return self._templates[position].fill(f"{self._key}/{number}", at, (), operation_id)

    def runs(self, query: PageQuery) -> Iterator[PastRun]:
        """The runs that fit the times, `user_id` and `operator_type` of a query, newest first."""
        # A run starts just before its first entry, so that entry's number places it in time.
        first = 0 if query.before is None else max(0, self._first_older(query.before[0] + RUN_LEAD + 1) - _MOST_WRITES)
        positions = self._run_positions.get((query.filters.get("user_id"), query.filters.get("operator_type")), [])
        for number in self._numbers(positions, first, self._count):
            run = self._run(number)
            started = run.entries[0].at - RUN_LEAD
            if query.since is not None and started < query.since:
                return
            if query.before is None or (started, run.entries[0].operation_id) < query.before:
                yield run

    def run_of(self, operation_id: str) -> PastRun | None:
        entries = self.newest(PageQuery({"operation_id": operation_id, "surface": "operator"}, None, None, 1))
        return self._run(self._first_older(entries[0].at + 1)) if entries else None

    def _run(self, newest: int) -> PastRun:
        """The run whose last entry has this number. The oldest run of the history may have lost its first entries."""
        size = len(self._slots)
        numbers = range(min(newest + self._slots[newest % size].to_first, self._count - 1), newest - 1, -1)
        costs = [self._cost(number % size, is_answer=False) for number in numbers]
        return PastRun(
            [_entry(self, number) for number in numbers], [*costs, self._cost(newest % size, is_answer=True)]
        )

    def _cost(self, position: int, is_answer: bool) -> Call:
        return made_up_cost(f"{self._key}/{'answer' if is_answer else 'step'}/{position}")

    def _ends_run(self, position: int) -> bool:
        is_operator = self._slots[position].fields["surface"] == "operator"
        return is_operator and (position == 0 or self._slots[position - 1].to_first == 0)

    @cached_property
    def _run_positions(self) -> dict[tuple[str | None, ...], list[int]]:
        """The slots of the runs' last entries, by each pair of a user and an operator, or None for any."""
        positions: dict[tuple[str | None, ...], list[int]] = {}
        for position in filter(self._ends_run, range(len(self._slots))):
            slot = self._slots[position]
            operator = "mapping" if slot.fields["operation_name"] == MAPPING_TOOL else "author"
            for filters in product((slot.writer.user_id or UNKNOWN_USER, None), (operator, None)):
                positions.setdefault(filters, []).append(position)
        return positions

    @cached_property
    def _deck_charges(self) -> list["_Charge"]:
        charges = []
        for position, slot in enumerate(self._slots):
            age, user_id = self._ages[position], slot.writer.user_id
            if self._ends_run(position):
                charges.append(_Charge(position, age - ANSWER_LAG, user_id, self._cost(position, is_answer=True)))
            if slot.fields["surface"] == "operator":
                charges.append(_Charge(position, age, user_id, self._cost(position, is_answer=False)))
        return charges

    def charges(self, graph_id: str) -> "HistoryCharges | None":
        deck, (deals, rest) = self._deck_charges, divmod(self._count, len(self._slots))
        count = deals * len(deck) + bisect_left(deck, rest, key=lambda charge: charge.position)
        return HistoryCharges(self._key, graph_id, deck, count, self._end, self._span) if count else None


class _Charge(NamedTuple):
    position: int  # of its slot
    age: int
    user_id: str | None
    call: Call


class HistoryCharges:
    """The model calls of a history's runs as credit transactions, numbered from the newest."""

    def __init__(self, key: str, graph_id: str, deck: list[_Charge], count: int, end: int, span: int) -> None:
        self._key, self._graph_id, self._deck = key, graph_id, deck
        self._count, self._end, self._span = count, end, span
        self._sums = [0, *accumulate(charge.call.centicredits for charge in deck)]

    def totals(self, start: int | None, end: int | None) -> Totals:
        numbers = self._between(start, end)
        if not numbers:
            return Totals()
        cost = self._cost_before(numbers.stop) - self._cost_before(numbers.start)
        return Totals(len(numbers), cost, self._row(numbers[-1]).at, self._row(numbers[0]).at)

    def rows(self, start: int | None, end: int | None, offset: int) -> Iterator[Transaction]:
        return map(self._row, self._between(start, end)[offset:])

    def by(self, user_id: str) -> "HistoryCharges":
        deck = [charge for charge in self._deck if charge.user_id == user_id]
        deals, rest = divmod(self._count, len(self._deck))
        count = deals * len(deck) + sum(charge.user_id == user_id for charge in self._deck[:rest])
        return HistoryCharges(self._key, self._graph_id, deck, count, self._end, self._span)

    def _between(self, start: int | None, end: int | None) -> range:
        first = 0 if end is None else self._first_older(end + 1)
        return range(first, self._count if start is None else min(self._count, self._first_older(start)))

    def _first_older(self, moment: int) -> int:
        deal, age = divmod(max(0, self._end - moment), self._span)
        return deal * len(self._deck) + bisect_right(self._deck, age, key=lambda charge: charge.age)

    def _cost_before(self, number: int) -> int:
        deal, position = divmod(number, len(self._deck))
        return deal * self._sums[-1] + self._sums[position]

    def _row(self, number: int) -> Transaction:
        deal, position = divmod(number, len(self._deck))
        _, age, user_id, call = self._deck[position]
        at = self._end - deal * self._span - age
        return Transaction(at, f"{self._key}/{number}", CONSUMPTION, -call.centicredits, self._graph_id, user_id, call)


_entry = lru_cache(maxsize=4096)(History.build)
shared_history = lru_cache(maxsize=32)(History)


@lru_cache(maxsize=1024)
def _template(writer: Writer, fields: tuple[tuple[str, Any], ...], has_prose_errors: bool) -> Template:
    """Slots are of a few hundred kinds, which all histories share."""
    return Template(writer, dict(fields), has_prose_errors)


@lru_cache(maxsize=16)
def _stretch(history: History, first: int, stop: int) -> tuple[Entry, ...]:
    """Consecutive entries. Nearly every client reads the same few pages."""
    return tuple(map(_entry, repeat(history), range(first, stop)))


def _deal_operation(random: Random, filler: Filler, has_pending: bool) -> Iterator[_Slot]:
    """One call, or the writes of one operator run, newest first."""
    writer = random.choice(filler.writers)
    surface = random.choices(("api", "mcp", "operator"), cum_weights=(60, 88, 100))[0]
    is_mapping = random.random() < 0.3
    for to_first in reversed(range(random.randint(2, _MOST_WRITES) if surface == "operator" else 1)):
        if surface != "operator":
            name = random.choices(_LEDGER_NAMES, cum_weights=_LEDGER_SUMS)[0]
        else:
            name = MAPPING_TOOL if is_mapping else random.choice(list(WRITE_TOOLS))
        fields = {"surface": surface, "operation_name": name}
        luck, code = random.random(), random.choice(_ERROR_CODES)
        if luck < 0.08:
            fields["error_code"] = ERROR_TEXTS[code] if surface == "api" and filler.has_prose_errors else code
        elif luck < 0.14 and has_pending and surface == "api":
            fields["status"] = "pending"
        yield _Slot(fields, writer, to_first)
