"""The one judge. It never blames a client for what it could not know, did try, or never claimed to show."""

import hashlib
import re
from collections.abc import Callable
from typing import NamedTuple

from mockserver.hunt.case import Case
from mockserver.hunt.checks import OUTCOME_RULES
from mockserver.hunt.checks.rule import Flaw, Harm, Hearing
from mockserver.hunt.outputs import Line
from mockserver.hunt.settings import Settings
from mockserver.hunt.survey import Survey
from mockserver.hunt.trial import Trial

_PAYS_TWICE = ("duplicate-run", "unsafe-write-retry", "rerun-after-writes")
_WRONG_RESULT = ("changed-query", "reused-idempotency-key", "unknown-field")
_NO_BASELINE = "Whether it really did its job: there is no baseline to compare with."


class Verdict(NamedTuple):
    """What the judge says of a trial."""

    flaws: dict[str, Flaw]  # by the bug's id
    not_judged: list[str]
    change: tuple[list[Line], list[Line]] | None  # the lines lost and gained, where nothing explains them


class Judge:
    """Holds a trial against the survey, and against the trials that its rules name."""

    def __init__(self, survey: Survey, settings: Settings) -> None:
        self._survey, self._ignore = survey, settings.ignore
        self._rules = [rule(survey, settings.terms) for name, rule in OUTCOME_RULES.items() if name not in self._ignore]

    def related(self, trial: Trial) -> list[Case]:
        """The cases that must have been played before this trial can be judged."""
        if trial.case.dialect not in self._survey.baselines or trial.ending.stopped_for:
            return []
        return [trial.case.calm, *(case for rule in self._rules for case in rule.related(trial))]

    def __call__(self, trial: Trial, played: Callable[[Case], Trial]) -> Verdict:
        usual = self._survey.baseline(trial.case.dialect)
        calm = played(trial.case.calm) if self.related(trial) else usual
        hearing = Hearing(trial, played, calm if calm and calm.ending.is_success else None)
        for rule in self._rules:
            if rule.hears_stopped == bool(trial.ending.stopped_for) and (usual or not list(rule.related(trial))):
                hearing.flaws += list(rule.check(hearing))
        if usual is None and trial.ending.is_success:
            hearing.not_judged.append(_NO_BASELINE)
        flaws = [*hearing.flaws, *(flaw for flaw in traffic_flaws(trial) if flaw.rule not in self._ignore)]
        explained = {name for flaw in hearing.flaws for name in OUTCOME_RULES[flaw.rule].explains}
        # Of course a client that took a run for done left it behind.
        explained |= {"abandoned-run" for flaw in flaws if flaw.cause == "run unseen"}
        # A client can't know that an answer is too long to pass on until the service refuses it.
        explained |= {"request-schema"} if trial.case.has("long_text") and not trial.ending.is_success else set()
        kept = {bug_id(flaw): flaw for flaw in reversed(flaws) if flaw.rule not in explained}
        return Verdict(dict(reversed(kept.items())), hearing.not_judged, None if kept else self._change(hearing))

    def without_baseline(self, trial: Trial) -> list[Flaw]:
        """For a client that has no baseline, as it fails with no fault: what it is plainly to blame for."""
        has_errors = any(each.is_error for each in trial.observation.mistakes)
        if trial.ending.stopped_for or not (has_errors or not trial.ending.is_success):
            return []
        # Before its first good reply, it more likely lacks a setting.
        has_begun = any(each.is_success for each in trial.requests)
        flaws = self(trial, lambda _: trial).flaws.values()
        return [flaw for flaw in flaws if flaw.rule != "assertion" and (has_begun or flaw.rule not in OUTCOME_RULES)]

    def _change(self, hearing: Hearing) -> tuple[list[Line], list[Line]] | None:
        trial, calm = hearing.trial, hearing.calm
        is_same_truth = calm and trial.items == calm.items and not trial.is_withheld and not trial.case.has("odd_text")
        if not (calm and is_same_truth and trial.ending.is_success and not trial.case.has("long_text")):
            return None
        if [(run.state, run.cut_short_by) for run in trial.runs] != [
            (run.state, run.cut_short_by) for run in calm.runs
        ]:
            return None
        lost, new = self._survey.noise.differences(calm.results, trial.results)
        return (lost, new) if lost else None


def traffic_flaws(trial: Trial) -> list[Flaw]:
    return [
        Flaw(each.rule, _harm_of(each.rule), each.cause, each.message, each.remedy)
        for each in trial.observation.mistakes
    ]


def _harm_of(rule: str) -> Harm:
    return Harm.PAID_TWICE if rule in _PAYS_TWICE else Harm.WRONG_RESULT if rule in _WRONG_RESULT else Harm.WASTE


def bug_id(flaw: Flaw) -> str:
    """The rule and the cause in a few words, with a digest if those are not the whole cause."""
    words = re.findall(r"[a-z0-9]+", re.sub(r"\{\w+\}|/v1/(graphs|operations)?|\.\.\.", " ", flaw.cause.lower()))
    digest = hashlib.blake2b(flaw.cause.encode(errors="replace"), digest_size=3).hexdigest()
    is_plain = len(words) <= 5 and re.fullmatch(r"[\w /{}.'-]*", flaw.cause, re.ASCII)
    return "-".join([flaw.rule, *words] if is_plain else [flaw.rule, *(word[:20] for word in words[:4]), digest])
