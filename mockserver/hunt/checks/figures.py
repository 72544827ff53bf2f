"""The rule that a figure which a client shows is true."""

from collections.abc import Iterable, Iterator

from mockserver.hunt.case import Case
from mockserver.hunt.checks.rule import Flaw, Harm, Hearing, OutcomeRule
from mockserver.hunt.facts import Fact, cells_of, moved_cells
from mockserver.hunt.measures import RUNS, Measures
from mockserver.hunt.trial import Trial
from mockserver.text import shorten

_REMEDY = "Show the true figure, or that it is unknown. Never show a default in its place."


class WrongFigure(OutcomeRule):
    """A place that holds a true figure in the nearest other case holds a false one here."""

    name, harm, meaning = "wrong-figure", Harm.WRONG_RESULT, "it shows a cost, a count or a balance that is false"

    def related(self, trial: Trial) -> Iterable[Case]:
        """The case that differs by just one thing: its faults, the state of some items, the world or the dialect."""
        case = trial.case
        if not self.survey.facts:
            return ()
        if case.calm != case:
            return [case.calm]
        if case.faults or case.world:
            return [Case(case.dialect, (), case.world if case.faults else None)]
        return [Case(dialect) for dialect in self.survey.baselines if dialect != case.dialect]

    def check(self, hearing: Hearing) -> Iterator[Flaw]:
        trial = hearing.trial
        if trial.ending.crash or not trial.observation.is_whole:
            return
        cells, truth = cells_of(trial, self.survey.noise), Measures(trial)
        facts = self.survey.facts
        for place, fact in facts.items():
            shown = cells.get(place) or (fact.is_of_one_run and moved_cells(fact, facts.values(), trial, truth))
            if shown and (cell := fact.false_cell(shown, truth)):
                twins = [twin for twin in map(hearing.played, self.related(trial)) if self._is_true_in(fact, twin)]
                if twins and self._could_know(fact, trial, twins[0], cell.text):
                    line = next(line for line in trial.lines if cell in line.cells)
                    true = next((f"{abs(each):,.10g}" for each in truth.values(fact.measures[0])), "unknown to it")
                    sees = f'It shows {cell.text} where the truth is {true}, in "{shorten(line.text.strip(), 120)}".'
                    yield self.flaw(fact.topic, sees, _REMEDY)

    def _is_true_in(self, fact: Fact, twin: Trial) -> bool:
        shown = cells_of(twin, self.survey.noise).get(fact.place, [])
        return (len(shown) == 1 or fact.is_repeated) and bool(shown) and not fact.false_cell(shown, Measures(twin))

    def _could_know(self, fact: Fact, trial: Trial, twin: Trial, shown: str) -> bool:
        """A client that lacked part of the truth may show what it has, if it says so or gives up."""
        says_so = self.survey.says_more(trial) or not trial.ending.is_success
        if trial.was_told_less and says_so:
            return False
        if fact.source == RUNS:
            # Where rows can't be told apart, a zero may be that of a question which was never asked.
            may_be_unasked = fact.is_repeated and len(trial.runs) < len(twin.runs) and not shown.strip("0.,")
            is_sum = fact.measures[0].statistic != "value"
            return not (may_be_unasked or (says_so and is_sum and trial.setbacks))
        if fact.source in trial.items:
            # A longer list may be past a cap of the client's own, such as the newest hundred.
            is_longer = trial.case.world != twin.case.world and len(trial.items[fact.source]) > max(
                len(each.items.get(fact.source, ())) for each in self.survey.trials if self._is_true_in(fact, each)
            )
            return not (is_longer or any(each.operation == fact.source for each in trial.setbacks))
        return trial.ending.is_success or fact.source in {each.operation for each in trial.requests}
