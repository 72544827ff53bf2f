"""The rule that a client which reads Retry-After waits for as long as that says."""

from collections.abc import Iterable, Iterator

from mockserver.hunt.case import Case
from mockserver.hunt.checks.rule import Flaw, Harm, Hearing, OutcomeRule
from mockserver.hunt.trial import Trial

# Of the wait that was asked for. A client that waits longer may follow the header with some jitter.
_EARLY_SHARE = 0.75
# No backoff is 2.7 s by chance, and it is short enough to be waited out.
_LONG_WAIT, _SLACK_SECONDS = 2700, 1


class WrongWait(OutcomeRule):
    """The client's pause follows Retry-After, in the wrong unit. One that keeps to its own backoff is not blamed."""

    name, harm, meaning = "wrong-wait", Harm.WASTE, "it reads Retry-After as milliseconds"

    def related(self, trial: Trial) -> Iterable[Case]:
        """If it came back early: the same refusal, with a far longer wait."""
        case = trial.case
        if len(case.faults) != 1 or case.faults[0].get("for_good") or not case.faults[0].get("retry_after"):
            return ()
        pause = _pause_in(trial)
        is_early = pause is not None and pause < _EARLY_SHARE * case.faults[0]["retry_after"]
        return [case.changed(0, retry_after=_LONG_WAIT)] if is_early else ()

    def check(self, hearing: Hearing) -> Iterator[Flaw]:
        for twin in map(hearing.played, self.related(hearing.trial)):
            if -0.05 < (_pause_in(twin) or 0) - _LONG_WAIT / 1000 < _SLACK_SECONDS:
                sees = f"It retries too soon: told to wait for {_LONG_WAIT:,} seconds, it waits as many milliseconds."
                yield self.flaw("", sees, "Retry-After counts seconds.")


def _pause_in(trial: Trial) -> float | None:
    """The seconds from the first refusal to its retry, if there was one."""
    for hit in trial.hits[:1]:
        for request in trial.requests:
            if request.attempt == hit.attempt and request.number > hit.number:
                return request.started - hit.ended
    return None
