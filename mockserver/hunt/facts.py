"""Facts: the numbers in a client's output that follow the truth, learnt by changing the truth and seeing what moves."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import takewhile
from typing import NamedTuple

from mockserver.contract.operations import operations
from mockserver.hunt.measures import RUNS, Measure, Measures
from mockserver.hunt.noise import Noise
from mockserver.hunt.outputs import Cell, readings
from mockserver.hunt.story import short_label
from mockserver.hunt.trial import Trial

Place = tuple[tuple[str, ...], int]  # a line's key, and which of its numbers

_MOST_PLACES = 300
# A sum of rounded figures is off by more than its own rounding.
_SLACK = 3
# How people name a value, where that isn't the value itself.
OTHER_NAMES = {"completed": ("complet", "succe", "ok", "done", "applied"), "failed": ("fail", "error")}


class Fact(NamedTuple):
    """A place in the output, and every measure that it was true to in each world."""

    place: Place
    measures: list[Measure]
    label: str = ""  # the words around it

    @property
    def source(self) -> str:
        return self.measures[0].source

    @property
    def is_of_one_run(self) -> bool:
        return self.source == RUNS and bool(self.measures[0].where)

    @property
    def is_repeated(self) -> bool:
        """Whether the place stands once for each run."""
        return self.measures[0][:2] == (RUNS, "value") and not self.measures[0].where

    @property
    def topic(self) -> str:
        measure = self.measures[0]
        if measure.source == RUNS:
            return f"the runs' {'cost' if measure.field == 'cost' else 'tokens'}"
        route = short_label(operations()[measure.source].label) if measure.source in operations() else measure.source
        kind = measure.field if measure.statistic == "value" else "counts" if measure.is_exact else "sums"
        return f"the {kind} of {route}"

    def false_cell(self, cells: Sequence[Cell], truth: Measures) -> Cell | None:
        """One of the cells at this place that no measure bears out. A place that is missing or doubled has none."""
        if len(cells) > 1 and not self.is_repeated:
            return None
        return next(
            (cell for cell in cells if not any(_fits(cell, each, truth, _SLACK) for each in self.measures)), None
        )


def cells_of(trial: Trial, noise: Noise) -> dict[Place, list[Cell]]:
    cells = defaultdict(list)
    for line in trial.lines:
        key = line.key if line.cells else ()
        for index, cell in enumerate(line.cells):
            if noise.is_steady(line, index):
                cells[key, index].append(cell)
    return cells


def moved_cells(fact: Fact, facts: Iterable[Fact], trial: Trial, truth: Measures) -> list[Cell]:
    """A run's own figure in a row whose other words have changed, as when its status is another.

    The row is known by the words that open it, if they tell it from the rows of all other runs.
    """
    key, index = fact.place
    others = [
        each.place[0] for each in facts if each.is_of_one_run and each.measures[0].where != fact.measures[0].where
    ]
    length = max((_shared(key[2:], other[2:]) for other in others), default=len(key)) + 1
    rows = [line for line in trial.lines if (line.output, line.key[2 : 2 + length]) == (key[0], key[2 : 2 + length])]
    if not fact.is_of_one_run or len(rows) != 1 or index >= len(rows[0].cells):
        return []
    cell, of_any_run = rows[0].cells[index], fact.measures[0]._replace(where=())
    # Under other words it may be any number, such as an HTTP status. A default or another run's figure is no chance.
    is_stand_in = not cell.text.strip("0.,") or _fits(cell, of_any_run, truth, 1)
    return [cell] if (is_stand_in and rows[0].key[1] == key[1]) or (cell.label and cell.label == fact.label) else []


def learn_facts(baseline: Trial, small_worlds: Sequence[Trial], noise: Noise) -> list[Fact]:
    """The lists of a small world fit on one page, so even a client that pages wrongly shows their truth."""
    worlds = [(cells_of(trial, noise), Measures(trial)) for trial in (*small_worlds, baseline)]
    known = list(dict.fromkeys(measure for _, truth in worlds for measure in truth))
    facts = []
    for place in [place for place in worlds[-2][0] | worlds[-1][0] if _moves(place, worlds)][:_MOST_PLACES]:
        fitting = _fitting(place, known, worlds) or _fitting(place, known, worlds[:-1])
        if fitting:
            cell = next(cells[place][0] for cells, _ in worlds if place in cells)
            facts.append(Fact(place, _narrowed(fitting, cell), cell.label))
    return facts


def _moves(place: Place, worlds: Sequence[tuple[dict[Place, list[Cell]], Measures]]) -> bool:
    """Whether the place takes values that no measure would match by chance."""
    shown = {cells[place][0].text for cells, _ in worlds if place in cells}
    return len(shown) >= 3 or sum(len(text.strip("0.,")) >= 3 for text in shown) >= 2


def _fitting(
    place: Place, measures: list[Measure], worlds: Sequence[tuple[dict[Place, list[Cell]], Measures]]
) -> list[Measure]:
    if not _moves(place, worlds):
        return []
    if any(len(cells.get(place, ())) > 1 for cells, _ in worlds):
        measures = [each for each in measures if Fact(place, [each]).is_repeated]
    for cells, truth in worlds:
        for cell in cells.get(place, ()):
            measures = [each for each in measures if _fits(cell, each, truth, 1)]
    return measures


def _narrowed(measures: list[Measure], cell: Cell) -> list[Measure]:
    """The most telling of the measures that fit, first."""
    own = [each for each in measures if each.source == RUNS and each.where]
    measures = [each for each in measures if not (own and each[:2] == (RUNS, "value") and not each.where)]
    # "Failed: 3" counts those that failed, and not those that didn't complete, though in most worlds they are one.
    named = [each for each in measures if any(has and _is_named(value, cell) for _, value, has in each.where)]
    if "not" not in cell.label.split():
        measures = [each for each in measures if all(has for *_, has in each.where)] if named else measures
    # Where every item has an id of its own, counting the ids is counting the items.
    counts = {each.where for each in measures if each.statistic == "count"}
    measures = [each for each in measures if each.statistic != "distinct" or each.where not in counts]
    return sorted(
        measures,
        key=lambda each: (each.source != RUNS, each.statistic not in ("count", "value"), len(each.where), str(each)),
    )


def _is_named(value: object, cell: Cell) -> bool:
    names: Iterable[str] = OTHER_NAMES.get(str(value), [str(value).lower()])
    return any(part.startswith(tuple(names)) for word in cell.label.split() for part in word.split("_"))


def _fits(cell: Cell, measure: Measure, truth: Measures, slack: float) -> bool:
    return any(
        value == shown if measure.is_exact else abs(abs(value) - shown) < slack * 10**-decimals
        for value in truth.values(measure)
        for shown, decimals in readings(cell.text)
    )


def _shared(one: Sequence[str], other: Sequence[str]) -> int:
    """How many words both start with."""
    return sum(1 for _ in takewhile(bool, map(str.__eq__, one, other)))
