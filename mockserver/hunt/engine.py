"""The engine: plays out, observations in. It holds no thread, lock, socket or sandbox, and is told the time."""

import heapq
from collections.abc import Iterable
from itertools import count
from typing import Protocol

from mockserver.hunt.case import Case, Play
from mockserver.hunt.observation import Observation
from mockserver.hunt.result import HuntResult
from mockserver.hunt.settings import Settings
from mockserver.hunt.tasks import Promise, Tasks
from mockserver.hunt.trial import Trial

Urgency = tuple[int, ...]  # lower is handed out first
# A failure is confirmed even when the time is up, and a judged case waits for those that it is compared with.
CONFIRMING, COMPARING, SEARCHING = 0, 1, 2


class Plan(Protocol):
    """What an engine carries out: a search, a drill or a replay."""

    async def run(self, engine: "Engine") -> None: ...

    def result(self) -> HuntResult:
        """What has been found so far."""

    def progress(self) -> tuple[int, int]:
        """How many cases are done, and how many are planned so far."""


class Engine:
    """A driver calls `next` for plays and `take` with their observations, in any order and any number at a time."""

    def __init__(self, plan: Plan, settings: Settings) -> None:
        self.plan, self.settings = plan, settings
        self.tasks = Tasks()
        self.takes_shortcuts = False  # a plan allows them once they have proved to suit the client
        self.marks_answers = True
        self._trials: dict[str, Promise[Trial]] = {}
        self._queue: list[tuple[Urgency, int, Play]] = []
        self._order = count()
        self._handed_out: set[str] = set()
        self._confirming: set[str] = set()  # the plays that the end waits for
        self._stopped_by: str | None = None
        self._is_abandoned = False
        self._done = self.tasks.start(plan.run(self))
        self.tasks.run()

    def next(self, seconds: float) -> Play | None:
        """The most urgent play, if there is one for now. `seconds` have passed since the hunt began."""
        while self._queue and not self.is_over(seconds):
            urgency, _, play = self._queue[0]
            if self._stopped_by and urgency[0] != CONFIRMING:
                break
            heapq.heappop(self._queue)
            if play.key not in self._handed_out:
                self._handed_out.add(play.key)
                return Play(play.case, play.repeat, play.is_plain or not self.takes_shortcuts, play.is_marked)
        return None

    def take(self, play: Play, observation: Observation) -> None:
        self._confirming.discard(play.key)
        self.tasks.keep(self._trials[play.key], Trial(play.case, observation))
        self.tasks.run()

    def is_over(self, seconds: float) -> bool:
        """Once it is, a driver ends the plays that are still going, and takes the result."""
        if seconds >= self.settings.max_seconds and not self._done.is_kept:
            self.stop(self.settings.terms.max_time)
        return self._done.is_kept or self._is_abandoned or bool(self._stopped_by and not self._confirming)

    def stop(self, reason: str, *, at_once: bool = False) -> None:
        """Hand out no more but the plays that confirm a failure, or with `at_once` none."""
        self._stopped_by = reason if at_once else self._stopped_by or reason
        self._is_abandoned |= at_once

    def result(self) -> HuntResult:
        result = self.plan.result()
        result.stopped_by = None if self._done.is_kept else self._stopped_by or "its driver"
        result.plays = sum(each.is_kept for each in self._trials.values())
        return result

    def close(self) -> None:
        """Drop what is unfinished. Call it once the result has been taken."""
        self.tasks.close()

    def play(self, case: Case, urgency: Urgency, *, repeat: int = 0, is_plain: bool = False) -> Promise[Trial]:
        """For a plan: a case's trial. It is played once, however often it is asked for."""
        play = Play(case, repeat, is_plain, self.marks_answers)
        trial = self._trials.setdefault(play.key, Promise())
        if not trial.is_kept:
            heapq.heappush(self._queue, (urgency, next(self._order), play))
            if urgency[0] == CONFIRMING:
                self._confirming.add(play.key)
        return trial

    async def play_all(self, cases: Iterable[Case], urgency: Urgency, repeat: int = 0) -> dict[str, Trial]:
        """The trials by their cases' keys. A repeat is played plainly."""
        trials = {case.key: self.play(case, urgency, repeat=repeat, is_plain=repeat > 0) for case in cases}
        return {key: await trial for key, trial in trials.items()}
