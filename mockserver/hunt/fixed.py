"""The plans that search for nothing: a replay of saved cases, and a drill of the built-in scenarios."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

from mockserver.hunt.case import Case
from mockserver.hunt.engine import COMPARING, SEARCHING, Engine
from mockserver.hunt.examiner import Examiner, by_harm
from mockserver.hunt.judge import Verdict
from mockserver.hunt.observe import AUDIT
from mockserver.hunt.result import Attempt, Bug, HuntResult, Round
from mockserver.hunt.search import Search
from mockserver.hunt.story import service_did
from mockserver.hunt.trial import Trial

_ABOUT_THE_FILE = {"version", "description", "drill", "use", "dialect", "seed"}
_UNMET = "The case itself: no request met its faults. Has the client changed its requests?"


class Replay(Search):
    """Plays given cases, and judges each as a hunt would."""

    def __init__(self, cases: Sequence[Case]) -> None:
        super().__init__()
        self._cases = cases
        self._attempts = [Attempt(case, service_did(case), next(iter(case.faults), None), None) for case in cases]

    async def run(self, engine: Engine) -> None:
        self._engine, self._examiner = engine, (examiner := Examiner(engine))
        # A figure that is false in one dialect shows only beside the other.
        own = list(dict.fromkeys(case.dialect for case in self._cases))
        await examiner.take_baselines(list(dict.fromkeys([*engine.settings.dialects, *own])))
        examiner.obstacles = [each for each in examiner.obstacles if each.dialect in own]
        self._take_obstacles()
        if self._obstacles:
            return
        await examiner.take_survey()
        for index, case in enumerate(self._cases):
            verdict = Verdict({}, [], None)
            if case.dialect in examiner.survey.baselines:
                trial, verdict = await examiner.examine(case, (SEARCHING,), repeat=1)
                verdict.not_judged.extend([_UNMET] if case.faults and not trial.hits else [])
                for name, flaw in verdict.flaws.items():
                    self._bugs.setdefault((0, name), examiner.bug(name, flaw, trial))
            told = self._attempts[index]
            self._attempts[index] = Attempt(case, told.title, told.fault, list(verdict.flaws), verdict.not_judged)

    def progress(self) -> tuple[int, int]:
        return sum(each.bug_ids is not None for each in self._attempts), len(self._attempts)

    def result(self) -> HuntResult:
        notes = [*self._not_judged, *(note for each in self._attempts for note in each.not_judged)]
        bugs = by_harm(self._bugs.values())
        result = HuntResult("replay", bugs, attempts=self._attempts, not_judged=notes, obstacles=self._obstacles)
        return self._examiner.fill_in(result)


def joined(results: Sequence[HuntResult]) -> HuntResult:
    """One result for the replays of files that each ask for a mock of their own."""
    if len(results) == 1:
        return results[0]
    return HuntResult(
        "replay",
        bugs=by_harm({bug.id: bug for each in reversed(results) for bug in each.bugs}.values()),
        attempts=[attempt for each in results for attempt in each.attempts],
        followed=sorted({fact for each in results for fact in each.followed}),
        not_judged=list(dict.fromkeys(note for each in results for note in each.not_judged)),
        obstacles=[obstacle for each in results for obstacle in each.obstacles],
        stopped_by=next((each.stopped_by for each in results if each.stopped_by), None),
        plays=sum(each.plays for each in results),
    )


class Exercise(NamedTuple):
    """One scenario of a drill, in one dialect."""

    label: str
    case: Case  # whose world is the scenario's name
    should_recover: bool
    keys: Mapping[str, Any]  # of the scenario's own file
    ceilings: Mapping[str, bool]  # for each of its run rules by name, whether it brings a ceiling


class Drill:
    """Plays each exercise. It goes on without a baseline, as a client may go by MOCKSERVER_SCENARIO."""

    def __init__(self, exercises: Sequence[Exercise], on_round: Callable[[Round], None] = lambda _: None) -> None:
        self._exercises, self._on_round = exercises, on_round
        self._rounds: list[Round] = []

    async def run(self, engine: Engine) -> None:
        self._engine, self._examiner = engine, (examiner := Examiner(engine))
        await examiner.take_baselines(list(dict.fromkeys(each.case.dialect for each in self._exercises)))
        await examiner.take_survey()
        for examined in [engine.tasks.start(self._round(each)) for each in self._exercises]:
            self._rounds.append(done := await examined)
            self._on_round(done)
            if done.outcome == "FAIL" and engine.settings.fail_fast and len(self._rounds) < len(self._exercises):
                engine.stop("--fail-fast", at_once=True)

    async def _round(self, exercise: Exercise) -> Round:
        usual = self._examiner.survey.baseline(exercise.case.dialect)
        trial, verdict = await self._examiner.examine(exercise.case, (SEARCHING,))
        if (verdict.flaws or _failures(exercise, trial, usual)) and self._engine.takes_shortcuts:
            trial, verdict = await self._examiner.examine(exercise.case, (COMPARING,), repeat=1)
        bugs: list[Bug] = [self._examiner.bug(name, flaw, trial) for name, flaw in verdict.flaws.items()]
        failures = _failures(exercise, trial, usual)
        judged = "not judged" if verdict.not_judged else "ok"
        outcome: Any = (
            "FAIL" if bugs or failures else judged if _is_exercised(exercise, trial, usual) else "not exercised"
        )
        return Round(
            exercise.label,
            exercise.should_recover,
            outcome,
            trial.observation,
            usual.observation if usual else None,
            bugs,
            failures,
            verdict.not_judged,
        )

    def progress(self) -> tuple[int, int]:
        return len(self._rounds), len(self._exercises)

    def result(self) -> HuntResult:
        result = HuntResult("drill", rounds=self._rounds, obstacles=self._examiner.obstacles)
        result.bugs = by_harm({bug.id: bug for each in reversed(self._rounds) for bug in each.bugs}.values())
        result.unplayed = [each.label for each in self._exercises[len(self._rounds) :]]
        result.not_judged = [note for each in self._rounds for note in each.not_judged]
        return self._examiner.fill_in(result)


def _failures(exercise: Exercise, trial: Trial, usual: Trial | None) -> list[str]:
    ending, failures = trial.ending, []
    if (
        exercise.should_recover
        and _is_exercised(exercise, trial, usual)
        and not (ending.is_success or ending.stopped_for)
    ):
        how = f"exited with {ending.exit_code}" if ending.exit_code else "gave up"
        failures.append(f"It {how} where a good client recovers.")
    return [*failures, *filter(None, [trial.observation.unchecked])]


def _is_exercised(exercise: Exercise, trial: Trial, usual: Trial | None) -> bool:
    """Whether the client's requests came upon anything that the scenario changes."""
    keys, ceilings = exercise.keys, exercise.ceilings
    # A request's own ceiling may lift the scenario's.
    if (keys.get("faults") and trial.hits) or any(
        run.cut_short_by or not ceilings[run.rule or ""] for run in trial.runs if run.rule in ceilings
    ):
        return True
    asked = {request.operation: request.status for request in trial.requests}
    graph_keys = {key for graph in keys.get("graphs", ()) for key in graph} - {"id"}
    if "audit" in graph_keys and AUDIT in asked:
        return True
    if "credits" in graph_keys and ("getCreditSummary" in asked or 402 in asked.values()):
        return True
    if graph_keys <= {"audit", "credits"} and set(keys) <= {*_ABOUT_THE_FILE, "faults", "runs", "graphs"}:
        return not (keys.get("faults") or ceilings or graph_keys)
    return usual is None or _replies(trial) != _replies(usual)


def _replies(trial: Trial) -> list[tuple[int, Any]]:
    return [(request.status, request.reply) for request in trial.requests]
