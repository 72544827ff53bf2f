"""Measures: the figures that a client could work out from the truth, such as a count, a sum or a balance."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import cached_property
from typing import Any, NamedTuple

from mockserver.hunt.observation import Run
from mockserver.hunt.trial import Item, Trial

RUNS = "runs"
Condition = tuple[str, Any, bool]  # a field, a value, and whether the field has it or lacks it

_KINDS = ("status", "type")  # fields by which people split every other count
_MOST_VALUES = 40  # of a field that groups items
_MOMENT = re.compile(r"\d{4}-\d\d-\d\dT")


class Measure(NamedTuple):
    """One figure. Its source is RUNS, or the operation whose replies hold it."""

    source: str
    statistic: str  # count, distinct, sum, mean, max, or value
    field: str = ""
    where: tuple[Condition, ...] = ()

    @property
    def is_exact(self) -> bool:
        return self.statistic in ("count", "distinct")


class Measures:
    """The true values of the measures in one trial. A measure has several where clients may rightly differ."""

    def __init__(self, trial: Trial) -> None:
        self._trial = trial
        self._values: dict[Measure, list[float]] = {}
        self._chosen: dict[tuple[str, tuple[Condition, ...]], list[Item]] = {}

    def __iter__(self) -> Iterator[Measure]:
        for run in self._trial.runs:
            for field in run.figures:
                yield from (Measure(RUNS, statistic, field) for statistic in ("sum", "mean", "max", "value"))
                yield Measure(RUNS, "value", field, (("mark", run.mark, True),))
        yield from (Measure(source, "value", field) for source, field in self._scalars)
        for source, items in self._items.items():
            yield from _list_measures(source, items)

    def values(self, measure: Measure) -> list[float]:
        if measure not in self._values:
            self._values[measure] = self._work_out(measure)
        return self._values[measure]

    def _work_out(self, measure: Measure) -> list[float]:
        if measure.source == RUNS:
            return self._of_runs(measure)
        if measure.statistic == "value":
            # A client may work the balance out when it can't read it.
            balances = self._trial.observation.balances if measure.field == "current_balance" else []
            return [*self._scalars.get((measure.source, measure.field), ()), *balances]
        items = self._where(measure.source, measure.where)
        if measure.statistic == "count":
            return [len(items)]
        fields = [item.get(measure.field) for item in items]
        if measure.statistic == "distinct":
            return [len(set(fields)), len(set(fields) - {None})]
        numbers = [field for field in fields if isinstance(field, int | float)]
        return _statistic(measure.statistic, numbers, len(fields))

    def _of_runs(self, measure: Measure) -> list[float]:
        runs = [run for run in self._trial.runs if not measure.where or run.mark == measure.where[0][1]]
        answers = [run for run in self._trial.answers if run in runs]
        # A client knows less of a run that gave no answer, and may count a question once though it asked twice.
        choices: list[list[Run]] = [runs, answers, list({run.mark: run for run in answers}.values())]
        values: list[float] = [] if runs else [0]  # a question that was never asked cost nothing
        for chosen in choices:
            for dialect in (0, -1):
                numbers = [run.figures[measure.field][dialect] for run in chosen]
                if measure.statistic != "value":
                    values += _statistic(measure.statistic, numbers, len(numbers))
                else:
                    values += [*numbers, sum(numbers)] if measure.where and numbers else numbers
        balances = [each for (_, field), seen in self._scalars.items() if field == "current_balance" for each in seen]
        return values + [first - later for first in balances[:1] for later in balances[1:] if measure.field == "cost"]

    @cached_property
    def _scalars(self) -> dict[tuple[str, str], list[float]]:
        """The numbers in replies, other than those of runs and of lists' items."""
        scalars = defaultdict(list)
        for request in self._trial.requests:
            if request.is_success and request.operation and not request.run_id and isinstance(request.reply, dict):
                for field, value in _flat(request.reply).items():
                    if isinstance(value, int | float) and not field.endswith(" count of"):
                        scalars[request.operation, field].append(value)
        return scalars

    @cached_property
    def _items(self) -> dict[str, list[Item]]:
        return {source: list(map(_flat, items.values())) for source, items in self._trial.items.items()}

    def _where(self, source: str, where: tuple[Condition, ...]) -> list[Item]:
        if not where:
            return self._items.get(source, [])
        if (source, where) not in self._chosen:
            name, value, has = where[-1]
            wider = self._where(source, where[:-1])
            self._chosen[source, where] = [item for item in wider if (item.get(name) == value) == has]
        return self._chosen[source, where]


def _statistic(name: str, numbers: list[float], count: int) -> list[float]:
    if name == "max":
        return [max(map(abs, numbers), default=0)]
    return [sum(numbers)] if name == "sum" else [sum(numbers) / max(each, 1) for each in (len(numbers), count)]


def _flat(item: Item, prefix: str = "") -> Item:
    """Nested fields by their paths, lists by their lengths, and times by their days."""
    flat: Item = {}
    for name, value in item.items():
        if isinstance(value, dict):
            flat |= _flat(value, f"{prefix}{name}.")
        elif isinstance(value, list):
            flat[f"{prefix}{name} count of"] = len(value)
        elif isinstance(value, str):
            flat[prefix + name] = value[:10] if _MOMENT.match(value) else value
        else:
            flat[prefix + name] = str(value) if isinstance(value, bool) else value
    return flat


def _list_measures(source: str, items: list[Item]) -> Iterator[Measure]:
    texts: dict[str, Counter[Any]] = defaultdict(Counter)
    numeric = {name for item in items for name, value in item.items() if isinstance(value, int | float)}
    for item in items:
        for name in item.keys() - numeric:
            texts[name][item[name]] += 1
    groups = {name: seen for name, seen in texts.items() if len(seen) <= min(_MOST_VALUES, len(items) / 2)}
    kinds = [((name, value, has),) for name in _KINDS for value in groups.get(name, ()) for has in (True, False)]
    others = [((name, value, True),) for name in groups.keys() - set(_KINDS) for value in groups[name]]
    for kind in [(), *kinds]:
        yield from (Measure(source, "distinct", name, kind) for name in texts)
        for where in (kind, *(kind + other for other in others)):
            yield Measure(source, "count", "", where)
            for statistic in ("sum", "mean", "max") if len(where) < 2 else ("sum",):
                yield from (Measure(source, statistic, name, where) for name in numeric)
