"""The plan of a hunt: single faults and other worlds, then whatever follows from how the client met them."""

from collections import Counter
from dataclasses import dataclass
from zlib import crc32

from msgspec.structs import replace

from mockserver.hunt.case import Case
from mockserver.hunt.checks.rule import Flaw, Harm
from mockserver.hunt.engine import COMPARING, SEARCHING, Engine, Urgency
from mockserver.hunt.examiner import Examiner, by_harm
from mockserver.hunt.judge import Verdict, bug_id
from mockserver.hunt.plan import Planner, Step
from mockserver.hunt.result import Attempt, Bug, Change, HuntResult, Obstacle
from mockserver.hunt.story import last_words, service_did
from mockserver.hunt.tasks import Promise
from mockserver.hunt.trial import Trial

_OTHER_DIALECT = "docs/api.md lists where the dialects differ. Handle both, as either may be what you get."
_MOST_CONFIRMATIONS, _MOST_CHANGES, _MOST_LINES = 3, 10, 20


@dataclass
class _Planned:
    step: Step
    examined: Promise[tuple[Trial, Verdict]]


class Search:
    """Its result is the same however plays overlap, as it reads them in the order in which it planned them.

    It does so in two lines: cases that wait for a timeout have their own, so that they hold up no other.
    """

    def __init__(self) -> None:
        self._lines: tuple[list[_Planned], list[_Planned]] = [], []
        self._planned: set[str] = set()
        self._bugs: dict[tuple[int, str], Bug] = {}  # by line and id
        self._confirmations: dict[tuple[int, str], list[Promise[None]]] = {}
        self._usual_bugs: set[str] = set()  # these show with no fault, and so in every case
        self._not_judged: list[str] = []
        self._obstacles: list[Obstacle] = []

    async def run(self, engine: Engine) -> None:
        self._engine, self._examiner = engine, (examiner := Examiner(engine))
        await examiner.take_baselines(engine.settings.dialects)
        self._take_obstacles()
        if self._obstacles or not examiner.survey.baselines:
            return
        await examiner.take_survey()
        for dialect in examiner.survey.baselines:
            trial, verdict = await examiner.examine(Case(dialect), (COMPARING,))
            self._usual_bugs |= verdict.flaws.keys()
            self._not_judged += verdict.not_judged
            self._pursue(0, trial, verdict)
        which, shards = engine.settings.shard
        planners = [Planner(examiner.survey, engine.settings) for _ in self._lines]
        for step in planners[0].first_steps():
            if crc32(step.case.key.encode()) % shards == which - 1:
                self._plan(step, step.stalls)
        for reading in [engine.tasks.start(self._read(line, planner)) for line, planner in enumerate(planners)]:
            await reading
        for confirmation in [each for chain in self._confirmations.values() for each in chain]:
            await confirmation

    def _take_obstacles(self) -> None:
        """What keeps a client from a baseline is a bug if it is plainly at fault. Otherwise there is no verdict."""
        examiner = self._examiner
        for obstacle in examiner.obstacles:
            trial = Trial(Case(obstacle.dialect), obstacle.observation)
            ending, flaws = trial.ending, examiner.judge.without_baseline(trial)
            if not flaws and examiner.survey.baselines and not (ending.is_success or ending.stopped_for):
                sees = f"It works in one dialect, and fails in {obstacle.dialect}{last_words(trial)}"
                flaws = [Flaw("brittle", Harm.CRASH, f"dialect {obstacle.dialect}", sees, _OTHER_DIALECT)]
            for flaw in flaws:
                self._bugs.setdefault((0, bug_id(flaw)), examiner.bug(bug_id(flaw), flaw, trial))
            self._obstacles += [] if flaws else [obstacle]
            self._not_judged.append(f"Any fault in the {obstacle.dialect} dialect, as it fails there with none.")

    def _plan(self, step: Step, line: int) -> None:
        if step.case.key not in self._planned:
            self._planned.add(step.case.key)
            # Side by side, the long waits should overlap the rest. In turn, they should not keep it waiting.
            settings = self._engine.settings
            overlaps = settings.overlaps and not (settings.fail_fast and self._engine.takes_shortcuts)
            urgency: Urgency = (SEARCHING, not step.stalls) if overlaps else (SEARCHING, step.depth, step.stalls)
            urgency = (COMPARING,) if step.is_suspect else urgency
            examined = self._engine.tasks.start(self._examiner.examine(step.case, urgency))
            self._lines[line].append(_Planned(step, examined))

    async def _read(self, line: int, planner: Planner) -> None:
        for planned in self._lines[line]:  # which grows meanwhile
            trial, verdict = await planned.examined
            if not planned.step.is_probe:
                self._pursue(line, trial, verdict)
            for step in planner.next_steps(planned.step, trial, bool(verdict.flaws.keys() - self._usual_bugs)):
                self._plan(step, line)

    def _pursue(self, line: int, trial: Trial, verdict: Verdict) -> None:
        for name in verdict.flaws:
            chain = self._confirmations.setdefault((0 if name in self._usual_bugs else line, name), [])
            if len(chain) < _MOST_CONFIRMATIONS:
                key = 0 if name in self._usual_bugs else line, name
                chain.append(self._engine.tasks.start(self._confirm(key, trial, chain[-1] if chain else None)))

    async def _confirm(self, key: tuple[int, str], trial: Trial, earlier: Promise[None] | None) -> None:
        if earlier:
            await earlier
        if key not in self._bugs and (bug := await self._examiner.confirm(key[1], trial)):
            self._bugs[key] = bug
            if self._engine.settings.fail_fast and bug.id not in self._engine.settings.accepted:
                self._engine.stop("--fail-fast", at_once=True)

    def progress(self) -> tuple[int, int]:
        planned = [each for line in self._lines for each in line]
        return sum(each.examined.is_kept for each in planned), len(planned)

    def result(self) -> HuntResult:
        result = HuntResult("hunt", not_judged=list(self._not_judged), obstacles=self._obstacles)
        bugs = {name: bug for (_, name), bug in sorted(self._bugs.items(), key=self._first_seen, reverse=True)}
        unconfirmed: Counter[str] = Counter()
        changes: dict[object, Change] = {}
        for planned in (each for line in self._lines for each in line):
            case, verdict = planned.step.case, planned.examined.value[1] if planned.examined.is_kept else None
            flaws = (
                {name: flaw for name, flaw in verdict.flaws.items() if name not in self._usual_bugs} if verdict else {}
            )
            ids = [name for name in flaws if name in bugs] if verdict else None
            notes = verdict.not_judged if verdict else []
            result.attempts.append(
                Attempt(
                    case,
                    service_did(case),
                    planned.step.fault,
                    ids,
                    notes,
                    sees={name: flaw.sees for name, flaw in flaws.items()},
                )
            )
            result.not_judged += notes
            unconfirmed.update(
                flaw.rule for name, flaw in flaws.items() if name not in bugs and not planned.step.is_probe
            )
            if verdict and verdict.change:
                lost, new = ([line.text for line in lines[:_MOST_LINES]] for lines in verdict.change)
                changes.setdefault(verdict.change[0][0].words, Change(service_did(case), case, lost, new))
        for rule in unconfirmed:
            result.not_judged.append(f"A case gave {rule}, which a second play didn't confirm. The client may race.")
        result.changes = list(changes.values())[:_MOST_CHANGES]
        result.bugs = by_harm(_with_others(bugs[name], result.attempts) for name in sorted(bugs))
        return self._examiner.fill_in(result)

    @staticmethod
    def _first_seen(item: tuple[tuple[int, str], Bug]) -> int:
        return item[0][0]


def _with_others(bug: Bug, attempts: list[Attempt]) -> Bug:
    titles = (each.title for each in attempts if bug.id in (each.bug_ids or ()))
    return replace(bug, also=[title for title in dict.fromkeys(titles) if title != bug.service])
