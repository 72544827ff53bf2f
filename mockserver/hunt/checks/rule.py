"""What a rule about a client's outcome is."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from enum import StrEnum
from typing import ClassVar, NamedTuple

from mockserver.hunt.case import Case
from mockserver.hunt.settings import Terms
from mockserver.hunt.survey import Survey
from mockserver.hunt.trial import Trial


class Harm(StrEnum):
    """What a bug does to a user, the worst first."""

    PAID_TWICE = "paid or written twice"
    WRONG_RESULT = "a wrong result"
    HANG = "a hang"
    CRASH = "a crash"
    WASTE = "misuse of the service"


class Flaw(NamedTuple):
    """One way in which a client failed in one trial. Once it is confirmed, it is a bug."""

    rule: str
    harm: Harm
    cause: str  # with the rule, the same for failures that one mend would cure
    sees: str  # what a user would see
    remedy: str


@dataclass
class Hearing:
    """A trial before the judge, with the trials that its rules asked for, and what has been found so far."""

    trial: Trial
    played: Callable[[Case], Trial]
    calm: Trial | None  # the same truth with no fault, if the client succeeded there
    flaws: list[Flaw] = field(default_factory=list)
    not_judged: list[str] = field(default_factory=list)


class OutcomeRule(ABC):
    """A rule never plays a case. It names those that it needs, and the engine plays each once."""

    name: ClassVar[str]
    harm: ClassVar[Harm]
    meaning: ClassVar[str]  # completes "It is broken when"
    explains: ClassVar[tuple[str, ...]] = ()  # the rules whose flaws are no further bugs beside one of this rule's
    hears_stopped: ClassVar[bool] = False  # it hears the trials whose client had to be ended, in place of the others

    def __init__(self, survey: Survey, terms: Terms) -> None:
        self.survey, self.terms = survey, terms

    def related(self, trial: Trial) -> Iterable[Case]:
        """The cases to compare with, besides the calm one."""
        return ()

    @abstractmethod
    def check(self, hearing: Hearing) -> Iterator[Flaw]: ...

    def flaw(self, cause: str, sees: str, remedy: str) -> Flaw:
        return Flaw(self.name, self.harm, cause, sees, remedy)
