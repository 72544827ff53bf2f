"""Rules about how a client ends: not at all, in a crash, or by giving up for no reason."""

import re
from collections.abc import Iterator

from mockserver.faults.fault import Outcome
from mockserver.faults.kinds import KINDS
from mockserver.hunt.checks.rule import Flaw, Harm, Hearing, OutcomeRule
from mockserver.hunt.observation import Request
from mockserver.hunt.story import last_words
from mockserver.hunt.trial import Trial
from mockserver.simulation.states import SETTLED, State
from mockserver.text import shorten

_PASSING = ("429", "500", "503", "drop", "hang", "cut_body")
_SLOW_REMEDY = "A sync call answers 202 when the run takes long. Follow its links, and don't post again."
_ALLOWED_REMEDY = "The service can send this. Handle it, or say in your own words why you can't."
# What a client prints when it catches its own mistake along with the service's failures.
_SLIP = re.compile(
    r"(key|attribute|index|zerodivision|unboundlocal|reference|range)error|typeerror(?!: (fetch failed|terminated))"
    r"|nonetype|cannot read propert|is not (a function|iterable)|division by zero|unsupported operand|: '\w+'$",
    re.MULTILINE,
)


class Hang(OutcomeRule):
    """The client was still running when its time was up, and nothing that it waited for would have come."""

    name, harm, meaning = "hang", Harm.HANG, "it doesn't end"
    explains, hears_stopped = ("abandoned-run",), True

    def check(self, hearing: Hearing) -> Iterator[Flaw]:
        trial, timeout = hearing.trial, self.terms.timeout
        cause, doing, remedy = _waiting_for(trial)
        if trial.ending.stopped_for == "flood":
            yield self.flaw("flood", f"It printed without end, and was {doing}.", remedy)
        elif cause is None or (hearing.calm and hearing.calm.ending.seconds * 2 > trial.ending.seconds):
            hearing.not_judged.append(f"A case ran out of time while the client was still at work. Raise {timeout}.")
        else:
            remedy += f" If it would have ended by itself, raise {timeout}."
            yield self.flaw(cause, f"It hung: when the time was up, it was {doing}.", remedy)


def _waiting_for(trial: Trial) -> tuple[str | None, str, str]:
    """The cause, or None if the client was getting on; what it was doing; and the remedy."""
    if not trial.requests:
        return None, "before any request", "Check the client's base URL."
    last = trial.requests[-1]
    held = [each for each in trial.requests if each.closed >= max(one.closed for one in trial.requests) - 0.5]
    if waiting := next((each for each in held if _is_held(each, trial)), None):
        doing = f"waiting for {'more of ' if waiting.status else ''}the reply to {waiting.label}"
        if waiting.events and waiting.fault in (None, "keep_alive"):
            return "keepalives", doing, "Give the whole run a deadline: keepalives defeat a read timeout."
        return f"waiting for {waiting.label}", doing, "Set a timeout that covers the body too."
    recent = trial.requests[-20:]
    if sum(each.attempt == last.attempt for each in recent) >= 3:
        run = next((run for run in trial.runs if run.id == last.run_id), None)
        if last.is_success and run and run.state not in SETTLED and not trial.was_hit_by(Outcome.HOLD):
            return None, "polling", ""  # at `instant` each poll moves a run on, so a slow poller is just slow
        doing = f"{'polling' if last.is_success else 'sending'} {last.label} again and again"
        if last.is_success:
            return f"polling {last.label}", doing, "Give the loop a deadline, and handle every status."
        return f"retrying {last.label}", doing, "Limit the retries."
    if len(trial.requests) > 20 and len({each.attempt for each in recent}) > 10:
        is_stuck = len({each.path for each in recent}) > 10 and trial.hits and trial.hits[-1].fault_lasts
        return "starting over" if is_stuck else None, "starting over again and again", "Limit the retries."
    is_idle = last.closed < trial.ending.seconds / 2 or any(not each.is_success for each in recent)
    doing = f"doing nothing since the reply to {last.label}"
    return f"idle after {last.label}" if is_idle else None, doing, "See what it waits for after that reply."


def _is_held(request: Request, trial: Trial) -> bool:
    """Whether the mock was keeping it waiting, and had been for most of the time."""
    return request.closed - request.started > trial.ending.seconds / 2


class Crashes(OutcomeRule):
    """The client ended with an uncaught exception."""

    name, harm, meaning = "crash", Harm.CRASH, "it ends with an uncaught exception"
    explains = ("abandoned-run",)

    def check(self, hearing: Hearing) -> Iterator[Flaw]:
        if (crash := hearing.trial.ending.crash) and not crash.is_assertion:
            cause = f"{crash.place.rpartition(':')[0]} {crash.code}" if crash.place else crash.error.partition(":")[0]
            sees = f"It crashes{crash.place and f' at {crash.place}'}: {shorten(crash.error, 200)}"
            yield self.flaw(cause, sees, self.terms.on_crash)


class Assertion(OutcomeRule):
    """A hunted test's own assertion failed."""

    name, harm, meaning = "assertion", Harm.WRONG_RESULT, "an assertion of a hunted test fails"
    explains = ("abandoned-run",)

    def check(self, hearing: Hearing) -> Iterator[Flaw]:
        case, crash = hearing.trial.case, hearing.trial.ending.crash
        if not (crash and crash.is_assertion):
            return
        if case.has("odd_text", "long_text") or not (hearing.calm or case.calm.is_baseline):
            hearing.not_judged.append("Its assertions in a world with other facts: they may expect the usual ones.")
        else:
            sees = f"The test fails at {crash.place}: {shorten(crash.error, 200)}"
            yield self.flaw(f"{crash.place.rpartition(':')[0]} {crash.code}", sees, self.terms.on_crash)


class Brittle(OutcomeRule):
    """The client failed, though all that it was sent was allowed, or every failure had passed."""

    name, harm, meaning = "brittle", Harm.CRASH, "it fails on a reply that the contract allows"
    explains = ("crash", "false-success", "changed-result", "abandoned-run")

    def check(self, hearing: Hearing) -> Iterator[Flaw]:
        trial, ending = hearing.trial, hearing.trial.ending
        failure = next((flaw for flaw in hearing.flaws if flaw.rule in self.explains[:3]), None)
        gave_up = not (ending.is_success or ending.crash)
        labels = [part for hit in trial.hits for part in (hit.fault or "").split("+")]
        remedies = [_remedy_for(label) for label in labels]
        place = trial.hits[-1].label if trial.hits else "another world"
        if remedies and all(remedies) and hearing.calm:
            # It may rightly refuse an answer of which it can't tell the cost, or whether it is whole.
            has_reason = trial.is_withheld and any(hit.run_id for hit in trial.hits) and not _slips(trial)
            if failure:
                yield self.flaw(failure.cause, failure.sees, remedies[-1] or "")._replace(harm=failure.harm)
            elif gave_up and not has_reason:
                yield self.flaw(f"{labels[-1]} {place}", f"It gives up{last_words(trial)}", remedies[-1] or "")
        elif gave_up and all(each.is_success for each in trial.requests) and _all_answered(trial) and _slips(trial):
            yield self.flaw(f"slips in {place}", f"It gives up{last_words(trial)}", _ALLOWED_REMEDY)
        elif gave_up and hearing.calm and _has_recovered(trial):
            remedy = "Use the reply of the try that succeeded, even if it was the last, or says idempotentReplay."
            yield self.flaw(f"recovered {place}", f"It gives up, though its retry succeeded{last_words(trial)}", remedy)
        elif gave_up and len(trial.case.effects) == 1 and trial.case.has(*_PASSING) and _missed_a_retry(trial):
            rule = "That is allowed, unless you enable the rule gave-up-early"
            hearing.not_judged.append(f"Whether it should give up at a read that one retry would pass. {rule}.")


def _missed_a_retry(trial: Trial) -> bool:
    return any(each.method == "GET" and each.fault and not each.fault_lasts for each in trial.setbacks)


def _remedy_for(label: str) -> str | None:
    """How to cope with a fault after which the job can still be done in the usual way, if it is one."""
    return _SLOW_REMEDY if label == Outcome.SLOW else KINDS[label].remedy if label in KINDS else None


def _slips(trial: Trial) -> bool:
    return bool(_SLIP.search(trial.text))


def _all_answered(trial: Trial) -> bool:
    return all(run.state == State.COMPLETED and not run.cut_short_by for run in trial.runs)


def _has_recovered(trial: Trial) -> bool:
    """Whether it met only failures that cost it no time, and its own retry of each then succeeded."""
    quick = {"429", "500", "503", "html", "drop", "lose_reply", "gateway_timeout"}
    latest = {request.attempt: request for request in trial.requests}
    is_made_good = all(each.is_success for each in latest.values()) and len(trial.answers) == len(trial.runs)
    return bool(trial.hits) and {hit.fault for hit in trial.hits} <= quick and is_made_good and _all_answered(trial)
