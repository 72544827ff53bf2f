"""`false-success`: finds the part of its job that a command left undone, from the traffic alone."""

from collections.abc import Iterator

from mockserver.drills.baseline import Baseline
from mockserver.drills.trial import Trial, is_last_page
from mockserver.drills.verdict import Bug
from mockserver.simulation.states import State
from mockserver.traffic.summaries import RequestSummary

_RULE = "false-success"
_EXIT = "Exit with another code than 0, or name the words with which it gives up in --gave-up."
# By what became of the run: what a user would see, and the remedy.
_RUN_ENDS = {
    "refused": ("the run never started", f"Treat a refused or lost request as a failure. {_EXIT}"),
    "failed": ("the run failed", f"Look at the run's status, and in a sync 200 at error_details. {_EXIT}"),
    "cancelled": ("the run was cancelled", f"Only `completed` is a success; a sync 200 has error_details. {_EXIT}"),
    "unseen": ("it never saw the run end", f"When a stream ends early, or a call gives 202, poll the status. {_EXIT}"),
}


def unfinished_work(trial: Trial, baseline: Baseline) -> Iterator[Bug]:
    """What the baseline finished and the trial did not. A client that chose to do less is not blamed."""
    setback = _last_setback(trial)
    answered = {run.mark for run in trial.answers}
    has_fewer_answers = len(answered) < baseline.least(lambda each: len({run.mark for run in each.answers}))
    has_fewer_runs = _questions(trial) < baseline.least(_questions)
    lost = [run for run in trial.runs.values() if run.mark not in answered]
    if has_fewer_answers and lost:
        told = {request.run_state for request in trial.requests if request.run_id in (lost[-1].id, None)}
        yield _run_bug(next((state.value for state in (State.FAILED, State.CANCELLED) if state in told), "unseen"))
    elif (has_fewer_answers or has_fewer_runs) and setback:
        yield _run_bug("refused")
    elif _walks(trial) < baseline.least(_walks) and (setback or _walks(trial) < len(trial.walks)):
        short = [request for request in trial.walks.values() if not is_last_page(request)]
        if setback is None and short:
            remedy = "Follow next_cursor until it is null, however many pages that takes."
            yield Bug(_RULE, "pages unread", "It exits 0, though it left pages unread.", remedy)
        else:
            remedy = f"Retry the page, or fail: an error is not the end of the list. {_EXIT}"
            yield Bug(_RULE, "page failed", "It exits 0, though it did not get the last page of a list.", remedy)
    elif _changes(trial) < baseline.least(_changes) and setback:
        remedy = f"Treat a refused or lost write as a failure. {_EXIT}"
        yield Bug(_RULE, "write", "It exits 0, though a write was not carried out.", remedy)


def _run_bug(end: str) -> Bug:
    happened, remedy = _RUN_ENDS[end]
    return Bug(_RULE, f"run {end}", f"It exits 0, though {happened}.", remedy)


def _last_setback(trial: Trial) -> RequestSummary | None:
    """The last request that failed and was not made good by a later try."""
    latest = {request.attempt: request for request in trial.requests}
    return next((request for request in reversed(latest.values()) if not request.is_success), None)


def _questions(trial: Trial) -> int:
    return len({run.mark for run in trial.runs.values()})


def _walks(trial: Trial) -> int:
    return sum(map(is_last_page, trial.walks.values()))


def _changes(trial: Trial) -> int:
    return sum(trial.changes.values())
