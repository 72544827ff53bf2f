"""A hunt on a command, from its baselines to the result that the reports show."""

import gc
import threading
from collections.abc import Callable
from dataclasses import dataclass, field

from mockserver.drills.baseline import Baseline, NoBaseline, take_baselines
from mockserver.drills.case import Case
from mockserver.drills.judge import Judge, last_words
from mockserver.drills.search import Found, Limits, Search, Tried
from mockserver.drills.stage import Stage
from mockserver.drills.verdict import Bug, traffic_bugs

_OTHER_DIALECT = "The two dialects differ in a few fields; docs/api.md lists them. Read a reply in either form."


@dataclass
class HuntResult:
    """What a hunt or a replay found, and how far it got."""

    found: list[Found] = field(default_factory=list)
    steps: list[Tried] = field(default_factory=list)
    baselines: dict[str, Baseline] = field(default_factory=dict)
    not_judged: list[str] = field(default_factory=list)
    stopped_by: str | None = None  # why cases were left untried
    is_replay: bool = False

    @property
    def tried(self) -> list[Tried]:
        return [each for each in self.steps if each.bugs is not None]

    @property
    def untried(self) -> list[Tried]:
        return [each for each in self.steps if each.bugs is None]

    def take(self, search: Search) -> None:
        self.found += search.found
        self.steps = search.steps
        notes = [*self.not_judged, *search.not_judged, *(note for each in self.tried for note in each.not_judged)]
        self.not_judged = list(dict.fromkeys(notes))


def hunt(stage: Stage, dialects: list[str], limits: Limits, on_progress: Callable[[int, int], None]) -> HuntResult:
    """Raises NoBaseline if there is nothing to search from, and Interrupted if a signal came before the search."""
    result = _start(stage, dialects)
    if not result.baselines:
        return result
    if limits.jobs > 1 and stage.result_files.are_shared:
        limits = limits._replace(jobs=1)  # cases would overwrite each other's results
    search = Search(stage.play, result.baselines, _judges(stage, result), limits)
    search.on_progress = on_progress
    timer = threading.Timer(min(limits.seconds, threading.TIMEOUT_MAX), search.on_time_up, (stage.interrupt,))
    gc.freeze()  # or each full collection walks the contract and every imported module again
    timer.start()
    try:
        search.run()
    finally:
        timer.cancel()
    result.take(search)
    result.stopped_by = "--fail-fast" if limits.fail_fast and result.found else "--max-time"
    return result


def replay(stage: Stage, case: Case) -> HuntResult:
    """Play one case, and judge it as a hunt would."""
    result = _start(stage, [case.dialect])
    result.is_replay = True
    if result.baselines:
        trial = stage.play(case)
        verdict = _judges(stage, result)[case.dialect](trial)
        result.found = [Found(bug, trial, (0, 0)) for bug in verdict.bugs]
        result.not_judged = verdict.not_judged
        if case.faults and not trial.hits:
            result.not_judged.append("The case itself: no request met its faults. Has the client changed its requests?")
    return result


def _judges(stage: Stage, result: HuntResult) -> dict[str, Judge]:
    return {name: Judge(stage.play, baseline, stage.settings.ignore) for name, baseline in result.baselines.items()}


def _start(stage: Stage, dialects: list[str]) -> HuntResult:
    """Take the baselines. What is wrong with one is a bug if the client is plainly at fault."""
    taken = take_baselines(stage, dialects)
    result = HuntResult(baselines={name: each for name, each in taken.items() if isinstance(each, Baseline)})
    found: dict[tuple[str, str], Found] = {}
    for name, error in taken.items():
        if not isinstance(error, NoBaseline):
            continue
        trial = error.trial
        bugs = traffic_bugs(trial) if trial.report.failing(strict=False) else []
        if not bugs and result.baselines and not trial.ending.is_success:
            sees = f"It works in one dialect, and fails in {name}{last_words(trial)}"
            bugs = [Bug("brittle", f"dialect {name}", sees, _OTHER_DIALECT)]
        if not bugs:
            raise error
        found = {bug.key: Found(bug, trial, (0, 0)) for bug in bugs} | found
        result.not_judged.append(f"Any fault in the {name} dialect: what is reported happens there with no fault.")
    result.found = list(found.values())
    return result
