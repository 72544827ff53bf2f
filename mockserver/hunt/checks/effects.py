"""Rules that recovery leaves the service as it would have been. They need no output."""

from collections import Counter, defaultdict
from collections.abc import Iterator

from mockserver.faults.fault import Outcome
from mockserver.hunt.checks.rule import Flaw, Harm, Hearing, OutcomeRule
from mockserver.hunt.observation import Request
from mockserver.hunt.trial import Trial

_REFRESH, _LOGOUT = "refreshAuthSession", "logoutUser"


class ChangedEffects(OutcomeRule):
    """After a fault that passed, the service holds other runs, threads or writes than without it."""

    name, harm = "changed-effects", Harm.PAID_TWICE
    meaning = "its recovery pays or writes twice, or asks something else"

    def check(self, hearing: Hearing) -> Iterator[Flaw]:
        trial, calm = hearing.trial, hearing.calm
        # A client may answer a run's outcome, or another world, with other runs and writes.
        outcomes = set(Outcome) - {Outcome.SLOW}
        if calm is None or trial.was_hit_by(*outcomes) or trial.is_withheld or trial.case.world != calm.case.world:
            return
        told = {mistake.rule for mistake in trial.observation.mistakes}
        usual, now = (Counter(name for name, _ in each.observation.writes) for each in (calm, trial))
        is_repeat = Counter(trial.observation.writes) - Counter(set(trial.observation.writes))
        if now - usual and (is_repeat or trial.ending.is_success) and "unsafe-write-retry" not in told:
            remedy = "Send a retry with the same body and Idempotency-Key, and don't start the job over."
            yield self.flaw("written twice", f"It carries out {min(now - usual)} once too often.", remedy)
        first_keys = {each.attempt: each.idempotency_key for each in reversed(trial.hits) if each.was_carried_out}
        for retry in [each for each in trial.setbacks if each.status == 409 and not each.fault]:
            if first_keys.get(retry.attempt) not in (None, retry.idempotency_key):
                sees = "It retries a write under a new Idempotency-Key, and takes its own write for a conflict."
                yield self.flaw("new key", sees, "Send every try of a write with the same key, to get its reply again.")
        usual, now = (Counter(run.mark for run in each.answers) for each in (calm, trial))
        if any(count > usual[mark] > 0 for mark, count in now.items()) and "duplicate-run" not in told:
            remedy = "Keep the answers that have come, and retry only the request that failed."
            yield self.flaw("paid twice", "It pays again for an answer that it already had.", remedy)
        elif trial.ending.is_success and now == usual:
            plays = self.survey.baselines.get(calm.case.dialect, ())
            for topic, view in (("threads", _threads), ("settings", _settings)):
                if view(trial) != view(calm) and all(view(each) == view(plays[0]) for each in plays):
                    sees = f"After the fault, it asks its questions with other {topic} than without it."
                    yield self.flaw(topic, sees, "Send a retry exactly as the first try.")._replace(
                        harm=Harm.WRONG_RESULT
                    )
                    break


def _threads(trial: Trial) -> list[list[str]]:
    """The questions of each thread, whatever its id."""
    threads = defaultdict(set)
    for run in trial.answers:
        threads[run.thread or run.mark].add(run.mark)
    return sorted(map(sorted, threads.values()))


def _settings(trial: Trial) -> dict[str, tuple[object, ...]]:
    """For each question, its operator and which settings came with it. Their values may follow the balance or clock."""
    bodies = {each.run_id: each.body for each in trial.requests if each.starts_run and isinstance(each.body, dict)}
    asked = ((run, bodies.get(run.id, {})) for run in trial.answers)
    return {
        run.mark: (run.operator, sorted(name for name in body if body[name]), len(body.get("history") or ()))
        for run, body in asked
    }


class WrongToken(OutcomeRule):
    """The client sent a token that it had replaced, and never made that good; or it sent none as if it were one."""

    name, harm, meaning = "wrong-token", Harm.CRASH, "it goes on with a token that it has replaced, or never got"

    def check(self, hearing: Hearing) -> Iterator[Flaw]:
        requests = hearing.trial.requests
        if any(each.token == -1 for each in requests) and any(each.operation == "loginUser" for each in requests):
            remedy = "A sign-in may answer 200 with status mfa_required and no token. Say so, and stop."
            yield self.flaw("no token", "It sends requests with a token that it never got.", remedy)
        for index, request in enumerate(requests):
            if (request.status == 401 or request.operation == _LOGOUT) and _is_replaced(request, requests[:index]):
                later = (each for each in requests if each.operation == request.operation and each.is_success)
                if not any(each.token != request.token and each.closed >= request.started - 1 for each in later):
                    sees = f"It sends {request.label} with a token that it had already replaced."
                    yield self.flaw(request.label, sees, "Read the session's token anew for each request and stream.")


def _is_replaced(request: Request, earlier: list[Request]) -> bool:
    refreshes = (each for each in earlier if each.operation == _REFRESH and each.issued is not None)
    return any(each.token == request.token != each.issued and each.ended <= request.started for each in refreshes)
