"""The one model of a result, behind every report."""

from typing import Literal

from msgspec import Struct

from mockserver.hunt.case import Case, FaultData
from mockserver.hunt.observation import Observation


class Bug(Struct, frozen=True):
    """One confirmed cause of failure, with the smallest case that shows it."""

    id: str  # stays the same when unrelated code or faults change
    rule: str
    harm: str
    service: str  # what the service did
    client: str  # what the client did
    user: str  # what a user would see
    remedy: str
    case: Case
    observation: Observation
    usual: Observation | None  # the same world with no fault
    also: list[str] = []  # the other cases that show it, a sentence each


class Change(Struct, frozen=True):
    """A difference in the output that no known fact explains. It is no bug."""

    service: str
    case: Case
    usual: list[str]  # the lines that only the output without the faults has
    now: list[str]


class Attempt(Struct, frozen=True):
    """A case of the search, and what came of it."""

    case: Case
    title: str  # the case in words
    fault: FaultData | None  # the newest, which it is about; None for a changed world
    bug_ids: list[str] | None  # None: it was not tried
    not_judged: list[str] = []
    sees: dict[str, str] = {}  # what a user would see in this very case, by the bug's id

    @property
    def route(self) -> str:
        return str(self.fault.get("route", "any")) if self.fault else "any"


class Round(Struct, frozen=True):
    """One scenario of a drill, and how the client coped."""

    label: str
    should_recover: bool
    outcome: Literal["ok", "FAIL", "not exercised", "not judged"]
    observation: Observation
    usual: Observation | None
    bugs: list[Bug]
    other_failures: list[str]  # such as giving up where a good client recovers
    not_judged: list[str]

    @property
    def failure(self) -> str | None:
        """A line for each reason why it failed."""
        found = (f"{bug.rule}: {bug.user.rstrip('.')}. {bug.remedy}" for bug in self.bugs)
        return "\n".join([*self.other_failures, *found]) or None


class Obstacle(Struct, frozen=True):
    """Why a client has no baseline in a dialect, and what to do."""

    dialect: str
    message: str
    observation: Observation


class HuntResult(Struct):
    """What a hunt, a replay or a drill has found so far."""

    kind: Literal["hunt", "replay", "drill"]
    bugs: list[Bug] = []  # the most harmful first
    changes: list[Change] = []
    attempts: list[Attempt] = []
    rounds: list[Round] = []
    unplayed: list[str] = []  # the labels of a drill's rounds that it didn't come to
    followed: list[str] = []  # the facts that the judge found in the output
    not_judged: list[str] = []
    baselines: dict[str, Observation] = {}  # by dialect
    obstacles: list[Obstacle] = []  # a drill goes on without a baseline; any other kind has no verdict then
    stopped_by: str | None = None  # such as "--max-time", if it did not come to its end
    plays: int = 0

    @property
    def is_complete(self) -> bool:
        return self.stopped_by is None

    @property
    def tried(self) -> list[Attempt]:
        return [each for each in self.attempts if each.bug_ids is not None]

    @property
    def untried(self) -> list[Attempt]:
        return [each for each in self.attempts if each.bug_ids is None]
