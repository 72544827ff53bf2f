"""Rules that only a page can break. They read its views: at the test's end, and after a reload or another sign-in."""

from collections.abc import Iterable, Iterator

from mockserver.hunt.case import FLAG_OUTCOMES, Case
from mockserver.hunt.checks.rule import Flaw, Harm, Hearing, OutcomeRule
from mockserver.hunt.observation import Request, View
from mockserver.hunt.outputs import read_output
from mockserver.hunt.trial import Trial
from mockserver.text import shorten

_WHEN = {"end": "In the end", "reload": "After a reload", "other-user": "After another user has signed in"}
# What Chromium, Firefox and WebKit say of a request that got no usable reply.
_BROWSERS_WORDS = Trial.words_in(
    "Error TypeError TimeoutError AbortError: Failed to fetch. NetworkError when attempting to fetch resource. Load"
    " failed. Network error. signal timed out. The operation was aborted. The user aborted a request."
)


def _view(trial: Trial | None, moment: str) -> View | None:
    return next((view for view in trial.ending.views if view.moment == moment), None) if trial else None


def _shows(view: View | None, words: str) -> bool:
    return view is not None and " ".join(words.lower().split()) in " ".join(view.text.lower().split())


def _question(request: Request) -> str:
    return str(request.body.get("message") or "") if isinstance(request.body, dict) else ""


class RequestStorm(OutcomeRule):
    """The page sent one request again as soon as it was answered, until it was stopped."""

    name, harm, meaning = "request-storm", Harm.WASTE, "a page sends one request again and again, with no pause"
    explains = ("brittle", "abandoned-run", "retry-storm", "hopeless-retry")

    def check(self, hearing: Hearing) -> Iterator[Flaw]:
        trial = hearing.trial
        requests = [*trial.requests, *trial.observation.later_requests]
        for path in [view.storm for view in trial.ending.views if view.storm][:1]:
            if label := next((each.label for each in requests if path.endswith(each.path)), None):
                remedy = "Put a lower bound on each wait that is worked out from a reply, and pause between tries."
                yield self.flaw(label, f"It sends {label} again and again, with no pause.", remedy)


class DeadEnd(OutcomeRule):
    """The page usually leaves its user something to do, and here it doesn't."""

    name, harm, meaning = "dead-end", Harm.HANG, "a page is left with no control that a user can use"

    def check(self, hearing: Hearing) -> Iterator[Flaw]:
        baseline = self.survey.baseline(hearing.trial.case.dialect)
        for view in hearing.trial.ending.views:
            usual = _view(baseline, view.moment)
            if usual and usual.controls and not (view.controls or view.storm):
                sees = f"{_WHEN[view.moment]}, the page has no control that a user can use."
                yield self.flaw(view.moment, sees, "Whatever fails, leave a way to try again or to sign out.")
                return


class ChangedByReload(OutcomeRule):
    """A page that usually keeps its answers over a reload tells another truth after it than before."""

    name, harm, meaning = "changed-by-reload", Harm.WRONG_RESULT, "a page tells another truth after a reload"

    def related(self, trial: Trial) -> Iterable[Case]:
        """The same run, flagged as whole."""
        is_flagged = _view(trial, "reload") and trial.case.has(*FLAG_OUTCOMES)
        return [trial.case.without(*FLAG_OUTCOMES)] if is_flagged else ()

    def check(self, hearing: Hearing) -> Iterator[Flaw]:
        trial, usual = hearing.trial, self.survey.baseline(hearing.trial.case.dialect)
        before, after = _view(trial, "end"), _view(trial, "reload")
        if not (usual and before and after and after.is_settled) or after.asks_for_password:
            return
        if any(each.fault for each in trial.observation.later_requests):
            return  # the reload had troubles of its own
        kept = {run.mark for run in usual.answers if all(_shows(view, run.mark) for view in usual.ending.views)}
        for run in (run for run in trial.runs if run.mark in kept):
            start = next((each for each in trial.requests if each.starts_run and each.run_id == run.id), None)
            match _shows(before, run.mark), _shows(after, run.mark):
                case True, False if all(each.is_success for each in trial.observation.later_requests):
                    remedy = "Keep an answer in the same way however it came."
                    yield self.flaw("answer lost", "After a reload, an answer that it had shown is gone.", remedy)
                case True, True if run.cut_short_by and self._forgets_difference(hearing):
                    sees = "After a reload, it shows a partial answer exactly as it shows a whole one."
                    remedy = "Keep the flags with the answer, or read them from the run's own record: lists lack them."
                    yield self.flaw("partial as whole", sees, remedy)
                case False, True if start and start.is_success and _loses(_question(start), before, usual):
                    sees = "The question and its paid answer vanish from the page, though a reload brings them back."
                    remedy = "Keep the question on the page until its run's end is known, and look again."
                    yield self.flaw("question vanished", sees, remedy)

    def _forgets_difference(self, hearing: Hearing) -> bool:
        def look_alike(twin: Trial, moment: str) -> bool:
            one, other = _view(hearing.trial, moment), _view(twin, moment)
            lines = (read_output("page", view.text) for view in (one, other) if view)
            return bool(one and other) and self.survey.noise.look_alike(*lines)

        twins = map(hearing.played, self.related(hearing.trial))
        return any(look_alike(twin, "reload") and not look_alike(twin, "end") for twin in twins)


def _loses(question: str, view: View, usual: Trial) -> bool:
    return _shows(_view(usual, "end"), question) and not _shows(view, question)


class HiddenRun(OutcomeRule):
    """A run started and its reply was lost, and the page says no more than it does when a mere read is lost."""

    name, harm = "hidden-run", Harm.PAID_TWICE
    meaning = "a page doesn't say that a run whose reply was lost may have started"

    def related(self, trial: Trial) -> Iterable[Case]:
        """The same fault on each read that isn't about a run."""
        case, usual = trial.case, self.survey.baseline(trial.case.dialect)
        if not (usual and self._is_unseen(trial) and len(case.faults) == 1 and "do" in case.faults[0]):
            return ()
        reads = dict.fromkeys(each.route for each in usual.requests if each.method == "GET" and not each.run_id)
        return [case.changed(0, route=route, nth=1, for_good=True) for route in reads]

    def check(self, hearing: Hearing) -> Iterator[Flaw]:
        trial, calm = hearing.trial, hearing.calm
        if calm and self._is_unseen(trial) and len(trial.case.faults) == 1 and not hearing.flaws:
            of_reads = (hearing.played(case).own_words() for case in self.related(trial))
            said = trial.own_words() - calm.own_words()
            if said and not said.difference(_BROWSERS_WORDS, *of_reads):
                sees = "It shows a plain failure, though the run has started and is paid for. A user would ask again."
                yield self.flaw("", sees, "Say that the run may have started, or look for it in the graph's history.")

    @staticmethod
    def _is_unseen(trial: Trial) -> bool:
        lost = {each.run_id for each in trial.setbacks if each.starts_run and each.fault and each.was_carried_out}
        view = _view(trial, "end")
        return bool(view) and any(run.id in lost and not _shows(view, run.mark) for run in trial.runs)


class LeftBehind(OutcomeRule):
    """The page shows its second user something that only its first was sent."""

    name, harm, meaning = "left-behind", Harm.WRONG_RESULT, "a page shows one user what it got for the one before"

    def check(self, hearing: Hearing) -> Iterator[Flaw]:
        trial, later = hearing.trial, hearing.trial.observation.later_requests
        view = _view(trial, "other-user")
        if view is None or view.asks_for_password or not any(each.issued is not None for each in later):
            return
        sent = repr([each.reply for each in later]).lower()
        names = {name for operation in trial.items for name in trial.names_in(operation)}
        shown = {token for line in read_output("page", view.text) for token in line.tokens}
        for name in sorted(each for each in shown & {*names, *(run.mark for run in trial.answers)} if each not in sent):
            sees = f'{_WHEN[view.moment]}, it still shows what only the first was sent, such as "{shorten(name, 60)}".'
            yield self.flaw("", sees, "When a session ends, clear all that the page shows and keeps of it.")
            return
