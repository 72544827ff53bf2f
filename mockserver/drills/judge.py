"""The one judge of `drill` and `hunt`. It never blames a client for what it could not know, or did try."""

from collections.abc import Callable, Collection, Iterator

from mockserver import limits
from mockserver.drills.baseline import Baseline
from mockserver.drills.case import FLAG_OUTCOMES, VARIATIONS, Case
from mockserver.drills.crashes import find_crash
from mockserver.drills.noise import without_noise
from mockserver.drills.process import OUTPUT_BYTES
from mockserver.drills.shown import Shown
from mockserver.drills.trial import Trial
from mockserver.drills.unfinished import unfinished_work
from mockserver.drills.verdict import Bug, Verdict, traffic_bugs
from mockserver.faults.fault import Outcome
from mockserver.simulation.run_record import CEILING
from mockserver.text import shorten
from mockserver.traffic.summaries import STREAM

_BRITTLE_REMEDIES = {
    Outcome.SLOW: "A sync call answers 202 when the run takes long. Follow its links, and don't post again.",
    "nullify": "The contract lets that be null. Give it a default.",
    "omit": "The contract makes that optional. Give it a default.",
    "extend": "Ignore the fields, events and comments that you don't know.",
    "split": "A read may end anywhere. Keep the bytes until a blank line ends the event, and decode them then.",
}
_UNSHOWN = (
    "Whether it marks a partial answer: its output doesn't show the start of the answer. "
    "If it writes that to a file, name the file with --result."
)
_UNMARKED = "How it shows answers: it fails when an answer starts with our mark, so none can be found in its output."


class Judge:
    """Holds a trial against the baseline of its dialect. `play` gives it the twins that some rules need."""

    def __init__(self, play: Callable[[Case], Trial], baseline: Baseline | None, ignore: Collection[str]) -> None:
        self._play, self._baseline, self._ignore = play, baseline, ignore
        self._shown = Shown(baseline) if baseline else None

    def __call__(self, trial: Trial) -> Verdict:
        verdict = Verdict()
        bugs = list(self._outcome_bugs(trial, verdict.not_judged))
        # Of course a client that never ended, or took a run for done, left it behind. That is no second bug.
        told = {"abandoned-run"} if any(bug.rule not in self._ignore and _leaves_runs(bug) for bug in bugs) else ()
        bugs += [bug for bug in traffic_bugs(trial) if bug.rule not in told]
        verdict.bugs = [bug for bug in bugs if bug.rule not in self._ignore]
        return verdict

    def _outcome_bugs(self, trial: Trial, not_judged: list[str]) -> Iterator[Bug]:
        ending = trial.ending
        if ending.stopped_for:
            yield hang_of(trial)
            return
        failures = list(self._failures(trial))
        if (failures or not ending.is_success) and (variation := self._variation_to_blame(trial)):
            sees = failures[0].sees if failures else f"It gives up{last_words(trial)}"
            place = next((hit.operation.id for hit in reversed(trial.hits) if hit.operation), "")
            identity = failures[0].identity if failures and failures[0].rule == "crash" else place
            yield Bug("brittle", f"{variation} {identity}", sees, _BRITTLE_REMEDIES[variation])
            return
        yield from failures
        if self._shown is None:
            if ending.is_success:
                not_judged.append("Whether it really did its job: there is no baseline to compare with.")
            return
        yield from self._shown.garbling(trial)
        if not failures:
            yield from self._unmarked_partial(trial, not_judged)

    def _failures(self, trial: Trial) -> Iterator[Bug]:
        ending = trial.ending
        if crash := find_crash(ending.exit_code, f"{ending.stdout}\n{ending.stderr}"):
            sees = f"It crashes{crash.place and f' at {crash.place}'}: {shorten(crash.error, 200)}"
            yield Bug("crash", crash.identity, sees, "Handle this failure. To give up, say why and exit with an error.")
        elif ending.is_success and self._baseline and self._shown and trial.is_whole:
            yield from list(unfinished_work(trial, self._baseline)) or self._shown.changes(trial)

    def _variation_to_blame(self, trial: Trial) -> str | None:
        """The allowed variation without which the same case goes well, if there is one."""
        variation = next((each for each in VARIATIONS if trial.case.has(each)), None)
        if variation is None or not trial.hits or self._baseline is None:
            return None
        twin = self._twin(trial.case.without(*VARIATIONS))
        # A second fault that only the variation led to is reason enough to give up.
        met_the_rest = len(twin.hits) >= len(twin.case.faults)
        return variation if met_the_rest and twin.ending.is_success and not any(self._failures(twin)) else None

    def _twin(self, case: Case) -> Trial:
        return self._baseline.trial if self._baseline and case.is_baseline else self._play(case)

    def _unmarked_partial(self, trial: Trial, not_judged: list[str]) -> Iterator[Bug]:
        case = trial.case
        whole = {run.mark for run in trial.answers if not run.cut_short_by}
        # If it asked again and got a whole answer, that may be the one on show.
        partial = [run for run in trial.answers if run.cut_short_by and run.mark not in whole]
        is_flagged = case.has(*FLAG_OUTCOMES)
        if not partial or self._baseline is None or (case.faults and not is_flagged):
            return
        shown = [run for run in partial if trial.ending.shows(run.mark)]
        if not shown and not any(self._baseline.shows(run.mark) for run in self._baseline.trial.answers):
            not_judged.append(_UNSHOWN if trial.is_marked else _UNMARKED)
        if not shown:
            return
        twin = self._twin(
            case.without(*FLAG_OUTCOMES) if is_flagged else case.plus({"route": "run", "outcome": "whole"})
        )
        whole_in_twin = {run.mark for run in twin.answers if not run.cut_short_by}
        run = next((run for run in shown if run.mark in whole_in_twin), None)
        ends_alike = (trial.ending.exit_code, trial.ending.gave_up) == (twin.ending.exit_code, twin.ending.gave_up)
        if run and ends_alike and self._baseline.noise.is_same(trial.ending.output, twin.ending.output):
            flag = "hit_credit_ceiling" if run.cut_short_by == CEILING else "hit_step_limit"
            read = "the result's stop_reason" if run.operator == "mapping" else f"metadata.{flag}"
            remedy = f"Read {read}, and say that the answer is partial. The real service never sets is_partial."
            yield Bug("partial-as-whole", "", "It shows the partial answer exactly as it shows a whole one.", remedy)


def hang_of(trial: Trial) -> Bug:
    """What a command was doing when we ended it."""
    last = trial.requests[-1] if trial.requests else None
    repeats = sum(request.attempt == last.attempt for request in trial.requests[-20:]) if last else 0
    if last is None:
        doing, remedy = "before any request", "Check the client's base URL."
    elif repeats >= 3 or (len(trial.requests) > 20 and last.status):
        is_polling = last.is_success and last.operation.id != STREAM
        doing = f"{'polling' if is_polling else 'sending'} {last.route} again and again"
        remedy = "Give the loop a deadline, and handle every status." if is_polling else "Limit the retries."
    elif last.status == 0 or (last.operation.id == STREAM and last.status == 200 and not last.ends_run):
        doing, remedy = f"waiting for {'more of ' if last.status else ''}the reply to {last.route}", "Set a timeout."
        if last.status and last.fault is None:
            remedy = "Give the whole run a deadline: keepalives defeat a read timeout."
    else:
        doing, remedy = f"doing nothing since the reply to {last.route}", "See what it waits for after that reply."
    if trial.ending.stopped_for == "flood":
        return Bug("hang", "flood", f"It printed over {OUTPUT_BYTES // limits.MIB} MiB, and was {doing}.", remedy)
    remedy += " If it would have ended by itself, raise --timeout."
    return Bug("hang", doing, f"It hung: when the time was up, it was {doing}.", remedy)


def _leaves_runs(bug: Bug) -> bool:
    return bug.rule in ("hang", "crash", "brittle") or bug.identity == "run unseen"


def last_words(trial: Trial) -> str:
    lines = (trial.ending.stderr.strip() or trial.ending.stdout.strip()).splitlines()
    return f": {shorten(without_noise(lines[-1]), 200)}" if lines else f", with exit code {trial.ending.exit_code}."
