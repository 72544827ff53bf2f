"""The baseline: what a command does and shows when nothing goes wrong."""

from collections import Counter
from collections.abc import Callable
from functools import cached_property

from mockserver import limits
from mockserver.drills.case import Case
from mockserver.drills.noise import Noise
from mockserver.drills.process import CASE_DIR, OUTPUT_BYTES
from mockserver.drills.stage import Stage
from mockserver.drills.trial import Trial
from mockserver.traffic.formats import describe, summary
from mockserver.traffic.summaries import STATUS


class NoBaseline(Exception):
    """A command has no baseline to compare with. The message says why, and what to do."""

    def __init__(self, message: str, trial: Trial) -> None:
        super().__init__(message)
        self.trial = trial


class Baseline:
    """Two trials with no fault. What differs between them is noise."""

    def __init__(self, first: Trial, second: Trial) -> None:
        self.trials = first, second
        self.trial = second

    @cached_property
    def noise(self) -> Noise:
        return Noise(*(trial.ending.output for trial in self.trials))

    def least(self, measure: Callable[[Trial], int]) -> int:
        return min(map(measure, self.trials))

    def shows(self, mark: str) -> bool:
        return all(trial.ending.shows(mark) for trial in self.trials)


def take_baseline(play: Callable[[Case], Trial], dialect: str) -> Baseline:
    """Play the case with no fault twice. Raises NoBaseline."""
    first, second = (_checked(play(Case(dialect))) for _ in range(2))
    counts = _requests(first), _requests(second)
    if label := next(iter((counts[0] - counts[1]) + (counts[1] - counts[0])), None):
        message = (
            f"With no fault, two runs made different requests: {label} came {counts[0][label]} times in the first and "
            f"{counts[1][label]} in the second. Faults go by position, so each run must ask the same. "
            f"If the client keeps state in files, keep them in ${CASE_DIR}, which is empty each time."
        )
        raise NoBaseline(message, second)
    return Baseline(first, second)


def take_baselines(stage: Stage, dialects: list[str]) -> dict[str, Baseline | NoBaseline]:
    """A command's baseline in each dialect. If marked answers make it fail, the stage stops marking them."""
    taken: dict[str, Baseline | NoBaseline] = {}
    for dialect in dialects:
        try:
            taken[dialect] = take_baseline(stage.play, dialect)
        except NoBaseline as error:
            taken[dialect] = error
            ending = error.trial.ending
            if len(taken) == 1 and stage.marks_answers and error.trial.answers and ending.exit_code > 0:
                stage.marks_answers = False
                if stage.play(Case(dialect)).ending.is_success:
                    return take_baselines(stage, dialects)
                stage.marks_answers = True
    return taken


def _checked(trial: Trial) -> Trial:
    ending, report = trial.ending, trial.report
    if ending.stopped_for == "flood":
        problem = f"it printed more than {OUTPUT_BYTES // limits.MIB} MiB, and was ended. Make it print less."
    elif ending.stopped_for:
        problem = "it did not end in time. If it needs longer, raise --timeout."
    elif errors := [finding for finding in report.failing(strict=False) if finding.side == "client"]:
        problem = f"its traffic breaks the contract. Mend that first.\n\n{describe(errors)}"
    elif ending.exit_code:
        problem = f"it fails (exit code {ending.exit_code}). It must succeed when nothing goes wrong."
    elif not report.counts["checked"]:
        problem = f"there is nothing to try faults on. {summary(report, False).partition('. ')[2]}"
    elif ending.gave_up:
        problem = "its output matches --gave-up. Give a pattern that only giving up matches."
    elif not trial.is_whole:
        problem = f"it makes more requests than the journal keeps ({limits.JOURNAL_ENTRIES:,}). Give it a smaller job."
    else:
        return trial
    raise NoBaseline(f"With no fault, {problem}", trial)


def _requests(trial: Trial) -> Counter[str]:
    counts = Counter(request.route for request in trial.requests if request.operation.id != STATUS)
    # How often a client polls depends on its timing.
    return counts + Counter({request.route: 1 for request in trial.requests if request.operation.id == STATUS})
