"""What every plan does with a client: takes its survey, judges a case, and confirms and shrinks what that shows."""

from collections import Counter
from collections.abc import Iterable, Sequence

from mockserver import limits
from mockserver.hunt import worlds
from mockserver.hunt.case import Case
from mockserver.hunt.checks.rule import Flaw, Harm
from mockserver.hunt.engine import COMPARING, CONFIRMING, Engine, Urgency
from mockserver.hunt.judge import Judge, Verdict
from mockserver.hunt.result import Bug, HuntResult, Obstacle
from mockserver.hunt.story import client_did, service_did
from mockserver.hunt.survey import Survey
from mockserver.hunt.trial import Trial
from mockserver.traffic.summaries import STATUS

_FIRST: Urgency = (COMPARING,)
# The repeats of a case. The first play has none, and may take shortcuts.
_AGAIN, _SHORTCUT, _CONFIRMATION = 1, 2, 3
_MOST_REFUTED = 2


class Examiner:
    """One client under one engine."""

    judge: Judge

    def __init__(self, engine: Engine) -> None:
        self._engine, self._terms = engine, engine.settings.terms
        self.survey = Survey({})
        self.obstacles: list[Obstacle] = []
        self._refuted = 0

    async def take_baselines(self, dialects: Sequence[str]) -> None:
        """Each dialect gets a baseline or an obstacle."""
        engine = self._engine
        baselines: dict[str, list[Trial]] = {}
        for dialect in dialects:
            plays = await self._baseline(Case(dialect), is_first=not baselines)
            if problem := self._problem_with(plays):
                self.obstacles.append(Obstacle(dialect, f"With no fault, {problem}", plays[-1].observation))
                continue
            if not baselines and engine.settings.has_shortcuts:
                engine.takes_shortcuts = True
                quick = await engine.play(Case(dialect), _FIRST, repeat=_SHORTCUT)
                engine.takes_shortcuts = _behaves_alike(plays, quick)
                plays += [quick] if engine.takes_shortcuts else []
            baselines[dialect] = plays
        self.survey = Survey(baselines)
        self.judge = Judge(self.survey, engine.settings)

    async def _baseline(self, case: Case, is_first: bool) -> list[Trial]:
        engine = self._engine
        first = await engine.play(case, _FIRST)
        if is_first and first.answers and first.ending.exit_code and engine.marks_answers:
            engine.marks_answers = False
            unmarked = await engine.play(case, _FIRST)
            engine.marks_answers = not unmarked.ending.is_success
            first = first if engine.marks_answers else unmarked
        if self._problem_with([first]):
            return [await engine.play(case, _FIRST, repeat=_AGAIN, is_plain=True) if engine.takes_shortcuts else first]
        return [first, await engine.play(case, _FIRST, repeat=_AGAIN)]

    def _problem_with(self, plays: list[Trial]) -> str | None:
        trial, terms = plays[-1], self._terms
        ending, observation = trial.ending, trial.observation
        if ending.stopped_for == "flood":
            return f"it printed more than {limits.OUTPUT_BYTES // limits.MIB} MiB, and was ended. Make it print less."
        if ending.stopped_for:
            return f"it did not end in time. If it needs longer, or the machine is busy, raise {terms.timeout}."
        if errors := [each.details for each in observation.mistakes if each.is_error]:
            return "\n\n".join(["its traffic breaks the contract. Mend that first.", *errors])
        if ending.exit_code or ending.crash:
            how = (
                f"exit code {ending.exit_code}" if terms.client == "command" or not ending.crash else ending.crash.error
            )
            return f"it fails ({how}). It must succeed when nothing goes wrong."
        if observation.unchecked:
            return f"there is nothing to try faults on. {observation.unchecked}"
        if ending.gave_up:
            return "it says that it gave up. It must succeed when nothing goes wrong."
        if not observation.is_whole:
            return f"it makes more requests than the journal keeps ({limits.JOURNAL_ENTRIES:,}). Give it a smaller job."
        one, two = _asked(plays[0]), _asked(trial)
        if label := next(iter((one - two) + (two - one)), None):
            counts = f"{label} came {one[label]} times in the first and {two[label]} in the second"
            rule = "Faults go by position, so each must ask the same."
            return f"two runs made different requests: {counts}. {rule} {terms.keep_state}"
        return None

    async def take_survey(self) -> None:
        baselines = self.survey.baselines
        cases = [case for at, plays in enumerate(baselines.values()) for case in worlds.for_survey(plays[0], at == 0)]
        self.survey = Survey(baselines, list((await self._engine.play_all(cases, _FIRST)).values()))
        self.judge = Judge(self.survey, self._engine.settings)

    async def examine(self, case: Case, urgency: Urgency, repeat: int = 0) -> tuple[Trial, Verdict]:
        """A repeat is played plainly, and so are the cases that it is compared with."""
        trial = (await self._engine.play_all([case], urgency, repeat=repeat))[case.key]
        related = await self._engine.play_all(self.judge.related(trial), min(urgency, _FIRST), repeat=repeat)
        return trial, self.judge(trial, lambda other: related[other.key])

    async def confirm(self, bug_id: str, trial: Trial) -> Bug | None:
        """The bug, in its smallest case, if the client shows it again when it runs as its user starts it."""
        case = await self._fewest_fields(bug_id, trial)
        again, verdict = await self.examine(case, (CONFIRMING,), _CONFIRMATION)
        if bug_id in verdict.flaws:
            return self.bug(bug_id, verdict.flaws[bug_id], again)
        self._refuted += 1
        self._engine.takes_shortcuts &= self._refuted < _MOST_REFUTED
        return None

    async def _fewest_fields(self, bug_id: str, trial: Trial) -> Case:
        case, names = trial.case, trial.observation.withheld
        index = next((at for at, fault in enumerate(case.faults) if fault.get("do") in ("nullify", "omit")), None)
        while index is not None and names and case.faults[index].get("fields") != names[:1]:
            for half in filter(None, (names[: len(names) // 2], names[len(names) // 2 :])):
                if bug_id in (await self.examine(smaller := case.changed(index, fields=half), (CONFIRMING,)))[1].flaws:
                    case, names = smaller, half
                    break
            else:
                break
        return case

    def bug(self, bug_id: str, flaw: Flaw, trial: Trial) -> Bug:
        usual = self.survey.baseline(trial.case.dialect)
        return Bug(
            id=bug_id,
            rule=flaw.rule,
            harm=flaw.harm.value,
            service=service_did(trial.case, trial.observation.description),
            client=client_did(trial, self._terms),
            user=flaw.sees,
            remedy=flaw.remedy,
            case=trial.case,
            observation=trial.observation,
            usual=usual.observation if usual else None,
        )

    def fill_in(self, result: HuntResult) -> HuntResult:
        result.baselines = {dialect: plays[0].observation for dialect, plays in self.survey.baselines.items()}
        result.followed = self.survey.followed
        result.not_judged = list(dict.fromkeys(result.not_judged))
        return result


def by_harm(bugs: Iterable[Bug]) -> list[Bug]:
    return sorted(bugs, key=lambda bug: list(Harm).index(Harm(bug.harm)))


def _asked(trial: Trial) -> Counter[str]:
    """How often a client polls depends on its timing."""
    polls = {each.label for each in trial.requests if each.operation == STATUS}
    return Counter(each.label for each in trial.requests if each.operation != STATUS) + Counter(polls)


def _behaves_alike(plays: list[Trial], quick: Trial) -> bool:
    noise = Survey({"": plays}).noise
    words = [Counter(noise.words(line) for line in each.lines if noise.signature(line)) for each in (plays[0], quick)]
    return quick.ending.is_success and _asked(quick) == _asked(plays[0]) and words[0] == words[1]
