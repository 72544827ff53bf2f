"""The search of a hunt: single faults, then lasting ones, then pairs, with each failure confirmed and shrunk."""

import threading
from collections.abc import Callable, Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from itertools import count
from typing import NamedTuple

from mockserver import real_time
from mockserver.drills import plan
from mockserver.drills.baseline import Baseline
from mockserver.drills.case import Case, effects_of
from mockserver.drills.places import Place, places_of
from mockserver.drills.plan import Cost, Step
from mockserver.drills.shrink import shrink
from mockserver.drills.stage import Interrupted
from mockserver.drills.trial import Trial
from mockserver.drills.verdict import Bug, Verdict

# After this share of the time, the cases that wait for a timeout have their turn, so that a slow client gets some.
_SHARE_FOR_QUICK_CASES = 0.6


@dataclass(frozen=True, slots=True)
class Found:
    """A confirmed bug, with the smallest trial that shows it."""

    bug: Bug
    trial: Trial
    rank: tuple[int, int]


@dataclass(slots=True)
class Tried:
    """A step of the search, and what came of it."""

    step: Step
    rank: tuple[int, int]  # the same in every hunt, however the jobs and the clock fall
    bugs: list[Bug] | None = None  # None until it has been played
    places: list[Place] = field(default_factory=list)
    not_judged: list[str] = field(default_factory=list)


class Limits(NamedTuple):
    """How far a search goes."""

    seconds: float
    jobs: int = 1
    pairs: bool = True
    fail_fast: bool = False


class Search:
    """Tries faults on whatever `play` runs, a command or a test, and keeps each distinct bug that `judges` see."""

    def __init__(
        self,
        play: Callable[[Case], Trial],
        baselines: Mapping[str, Baseline],
        judges: Mapping[str, Callable[[Trial], Verdict]],
        limits: Limits,
    ) -> None:
        self.baselines = baselines
        self.steps: list[Tried] = []
        self.not_judged: list[str] = []
        self.on_progress: Callable[[int, int], None] = lambda done, planned: None
        self._play, self._judges, self._limits = play, judges, limits
        self._found: dict[tuple[str, str], Found] = {}
        self._places = {dialect: places_of(baseline.trial) for dialect, baseline in baselines.items()}
        self._batches = count(1)
        self._lock = threading.Condition()
        self._confirming = 0
        self._is_over = False
        self._slow: list[Tried] = []  # the single faults that cost a timeout, until their turn has come
        start = real_time.monotonic()
        self._end, self._quick_end = start + limits.seconds, start + limits.seconds * _SHARE_FOR_QUICK_CASES

    @property
    def found(self) -> list[Found]:
        found = sorted(self._found.values(), key=lambda each: (each.rank, each.bug.key))
        return [each for each in found if not self._limits.fail_fast or each.rank == found[0].rank]

    def run(self) -> None:
        """Search until all is tried, the time is up, or `play` raises Interrupted."""
        first = next(iter(self.baselines))
        singles = [
            step for name, places in self._places.items() for step in plan.single_faults(name, places, name == first)
        ]
        quick = self._batch(step for step in singles if step.cost < Cost.TIMEOUT)
        self._slow = slow = self._batch(step for step in singles if step.cost is Cost.TIMEOUT)
        try:
            for baseline in self.baselines.values():
                self._examine(baseline.trial, (0, 0), self.not_judged)
        except Interrupted:
            return

        quick += self._try_with_lasting(quick)
        late_pairs = []
        if self._limits.pairs:
            pairs = plan.pairs(self._survived(quick), self._places)
            late_pairs = [step for step in pairs if step.cost is Cost.TIMEOUT]
            self._try_with_lasting(self._batch(step for step in pairs if step.cost < Cost.TIMEOUT))
        self._slow = []
        self._try_with_lasting(slow)
        if self._limits.pairs:
            self._try_all(self._batch(late_pairs + plan.pairs(self._survived(slow), self._places)))

    def on_time_up(self, interrupt: Callable[[], None]) -> None:
        """End the running cases with `interrupt`, as soon as no failure is being confirmed or shrunk."""
        with self._lock:
            self._is_over = True
            self._lock.wait_for(lambda: not self._confirming)
        interrupt()

    def _batch(self, steps: Iterable[Step]) -> list[Tried]:
        number = next(self._batches)
        ordered = sorted(steps, key=lambda step: (step.cost, step.order))
        batch = [Tried(step, (number, index)) for index, step in enumerate(ordered)]
        self.steps += batch
        return batch

    @staticmethod
    def _survived(batch: list[Tried]) -> list[tuple[Step, list[Place]]]:
        return [(each.step, each.places) for each in batch if each.places]

    def _try_with_lasting(self, batch: list[Tried]) -> list[Tried]:
        """Try a batch, and then its faults for good. Returns the second batch."""
        self._try_all(batch)
        first = next(iter(self.baselines))
        lasting = (plan.for_good(*each) for each in self._survived(batch) if each[0].case.dialect == first)
        self._try_all(second := self._batch(filter(None, lasting)))
        return second

    def _try_all(self, batch: list[Tried]) -> None:
        if self._slow:
            self._try_until(batch, self._quick_end)
            if any(each.bugs is None for each in batch):
                self._try_until(self._slow, self._end)
        self._try_until(batch, self._end)

    def _try_until(self, batch: list[Tried], deadline: float) -> None:
        def attempt(tried: Tried) -> None:
            if tried.bugs is None and not self._is_over and real_time.monotonic() < deadline:
                try:
                    self._try(tried, batch)
                except BaseException as error:
                    self._is_over = True
                    if not isinstance(error, Interrupted):
                        raise

        if self._limits.jobs == 1:
            for tried in batch:  # in this thread, which a test needs
                attempt(tried)
        else:
            with ThreadPoolExecutor(self._limits.jobs) as pool:
                list(pool.map(attempt, batch))
        # A job may have begun one before it could know. Dropping it anyway keeps the report the same.
        hung = [each for each in batch if _hangs(each.bugs)]
        dropped = {each.rank for each in batch if _would_hang_again(each, hung)}
        batch[:] = [each for each in batch if each.rank not in dropped]
        self.steps = [each for each in self.steps if each.rank not in dropped]
        self._found = {key: each for key, each in self._found.items() if each.rank not in dropped}

    def _try(self, tried: Tried, batch: list[Tried]) -> None:
        self._is_over |= self._limits.fail_fast and bool(self._found)
        if self._is_over or _would_hang_again(tried, batch):
            return
        trial = self._play(tried.step.case)
        bugs = self._examine(trial, tried.rank, tried.not_judged)
        # A bug of the baseline is in every case, and doesn't stop the search from going deeper.
        tried.bugs = [bug for bug in bugs if self._found[bug.key].rank != (0, 0)]
        tried.places = [] if tried.bugs else places_of(trial)
        with self._lock:
            self.on_progress(sum(each.bugs is not None for each in self.steps), len(self.steps))

    def _examine(self, trial: Trial, rank: tuple[int, int], not_judged: list[str]) -> list[Bug]:
        """Judge a trial, and keep each new bug that shows again when the case is played again."""
        verdict = self._judges[trial.case.dialect](trial)
        not_judged += verdict.not_judged
        known = [bug for bug in verdict.bugs if bug.key in self._found and self._found[bug.key].rank <= rank]
        if len(known) == len(verdict.bugs):
            return known
        with self._lock:
            self._confirming += 1
        try:
            return known + self._confirmed([bug for bug in verdict.bugs if bug not in known], trial, rank, not_judged)
        finally:
            with self._lock:
                self._confirming -= 1
                self._lock.notify_all()

    def _confirmed(self, bugs: list[Bug], trial: Trial, rank: tuple[int, int], not_judged: list[str]) -> list[Bug]:
        repeated = {bug.key for bug in self._judges[trial.case.dialect](self._play(trial.case)).bugs}
        confirmed = [bug for bug in bugs if bug.key in repeated]
        for bug in bugs:
            if bug in confirmed:
                self._keep(Found(bug, trial, rank))  # at once, in case a signal stops the shrinking
            else:
                not_judged.append(f"A case gave {bug.rule}, and didn't when it was played again. The client may race.")
        for bug in confirmed:
            self._keep(self._shrunk(Found(bug, trial, rank)))
        return confirmed

    def _shrunk(self, found: Found) -> Found:
        bugs = {found.trial.case.key: found.bug}
        passed = {each.step.case.key for each in self.steps if each.bugs == []}

        def fails(case: Case) -> Trial | None:
            if case.key in passed:
                return None
            trial = self._play(case)
            bug = next((bug for bug in self._judges[case.dialect](trial).bugs if bug.key == found.bug.key), None)
            if bug:
                bugs[case.key] = bug
            return trial if bug else None

        trial = shrink(found.trial, fails, self._play)
        return Found(bugs[trial.case.key], trial, found.rank)

    def _keep(self, found: Found) -> None:
        with self._lock:
            earlier = self._found.get(found.bug.key)
            if earlier is None or found.rank <= earlier.rank:
                self._found[found.bug.key] = found


def _hangs(bugs: list[Bug] | None) -> bool:
    return any(bug.rule == "hang" for bug in bugs or ())


def _would_hang_again(tried: Tried, batch: list[Tried]) -> bool:
    """Whether an earlier case of its kind has hung. Each hang costs the whole timeout, so one of a kind is enough."""
    return any(_hangs(each.bugs) and _kind(each.step) == _kind(tried.step) for each in batch if each.rank < tried.rank)


def _kind(step: Step) -> tuple[object, ...]:
    fault = step.fault
    effects = () if fault.get("for_good") and "outcome" not in fault else effects_of(fault)
    return fault["route"], "after_events" in fault, *effects
