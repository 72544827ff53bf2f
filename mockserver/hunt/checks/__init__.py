"""The rules about a client's outcome, in the order in which they hear a trial. docs/hunt.md lists each."""

from mockserver.hunt.checks.delivery import ChangedResult
from mockserver.hunt.checks.effects import ChangedEffects, WrongToken
from mockserver.hunt.checks.endings import Assertion, Brittle, Crashes, Hang
from mockserver.hunt.checks.figures import WrongFigure
from mockserver.hunt.checks.look_alikes import HiddenState, PartialAsWhole
from mockserver.hunt.checks.reload import ChangedByReload, DeadEnd, HiddenRun, LeftBehind, RequestStorm
from mockserver.hunt.checks.rule import OutcomeRule
from mockserver.hunt.checks.success import FalseSuccess
from mockserver.hunt.checks.text import BrokenFormat, GarbledText, LeakedSecret
from mockserver.hunt.checks.waits import WrongWait

OUTCOME_RULES: dict[str, type[OutcomeRule]] = {
    rule.name: rule
    for rule in (
        *(Hang, Crashes, Assertion, FalseSuccess, ChangedResult, BrokenFormat, WrongFigure),
        *(GarbledText, PartialAsWhole, HiddenState, ChangedEffects, WrongToken, WrongWait, LeakedSecret, Brittle),
        *(RequestStorm, DeadEnd, ChangedByReload, HiddenRun, LeftBehind),
    )
}
