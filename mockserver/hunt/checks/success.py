"""The rule that a client which reports success has done its job."""

from collections.abc import Iterable, Iterator

from mockserver.hunt.case import Case
from mockserver.hunt.checks.rule import Flaw, Harm, Hearing, OutcomeRule
from mockserver.hunt.facts import cells_of
from mockserver.hunt.observation import Request
from mockserver.hunt.story import short_label
from mockserver.hunt.trial import Trial, is_last_page, items_of
from mockserver.simulation.states import State
from mockserver.traffic.summaries import CANCEL

# By what became of the run: what a user would see, and the remedy.
_RUN_ENDS = {
    "refused": ("the run never started", "Treat a refused or lost request as a failure."),
    "failed": ("the run failed", "Look at the run's status, and in a sync 200 at error_details."),
    "cancelled": ("someone else cancelled the run", "Only `completed` is a success; a sync 200 has error_details."),
    "given up": ("it cancelled the run itself", "Giving up on a run is a failure."),
    "unseen": ("it never saw the run end", "When a stream ends early, or a call gives 202, poll the status."),
}
_MEMBER_CHANGES = ("addGraphMember", "updateGraphMemberRole", "removeGraphMember")
# Who asks for pages this large wants the whole list, unless the output says otherwise.
_WANTS_ALL = 100
_SAYS_PART = {"recent", "latest", "newest", "last", "first", "top", "more", "sample"}


class FalseSuccess(OutcomeRule):
    """The client reported success, and left undone what it does without the fault. Choosing to do less is no bug."""

    name, harm, meaning = "false-success", Harm.WRONG_RESULT, "it reports success though the job was not done"
    explains = ("changed-result", "wrong-figure", "changed-effects")

    def related(self, trial: Trial) -> Iterable[Case]:
        """The same faults, passing: the words with which a client logs a retry don't say that it failed."""
        case = trial.case
        if trial.ending.is_success and trial.setbacks and case.faults and case.faults[0].get("for_good"):
            return [case.changed(0, for_good=None)]
        return ()

    def check(self, hearing: Hearing) -> Iterator[Flaw]:
        trial, calm = hearing.trial, hearing.calm
        if not (trial.ending.is_success and trial.observation.is_whole and calm):
            return
        if trial.ending.exit_code is None and self.survey.says_more(trial):
            return  # a page keeps no log: its user has seen these words
        passed = [each for each in map(hearing.played, self.related(trial)) if not each.setbacks]
        undone = _lost_run(trial, calm) or _lost_write(trial, calm) or self._short_list(trial, calm, passed)
        if undone is None and not any(each.is_success for each in trial.requests) and trial.hits:
            undone = "every request", "every request failed", "Look at each reply's status."
        is_partial = trial.was_hit_by("partial_data") and any(
            self.survey.noise.differences(calm.results, trial.results)
        )
        if undone is None and is_partial and not self.survey.says_more(trial):
            undone = "partial data", "a part of its GraphQL query failed", "Look at `errors`, even in a 200."
        for walk in trial.walks.values() if trial.case.is_baseline and not undone else ():
            if not any(map(is_last_page, walk)):
                what = f"Whether it needs the pages of {short_label(walk[0].label)} that it leaves unread"
                hearing.not_judged.append(f"{what}. If it does, enable the rule unfinished-walk.")
        if undone:
            cause, happened, remedy = undone
            yield self.flaw(cause, f"{self.terms.succeeds}, though {happened}.", f"{remedy} {self.terms.give_up}")

    def _short_list(self, trial: Trial, calm: Trial, passed: list[Trial]) -> tuple[str, str, str] | None:
        for walk in trial.walks.values():
            page, operation = walk[-1], walk[-1].operation
            if any(map(is_last_page, walk)) or self.survey.says_more(trial, *passed, with_log=False):
                continue
            if page in trial.setbacks and _got_less(trial, calm, operation):
                if not self.survey.says_more(trial, *passed) or self._shows_list(trial, operation):
                    remedy = "Retry the page, or fail: an error is not the end of the list."
                    return f"page failed {page.route}", "it could not read all of a list", remedy
            elif page.is_success and self._wants_all(trial, calm, walk):
                remedy = "Go on until the list says that it has ended, however short or many its pages are."
                return f"pages unread {page.route}", "it left pages unread", remedy
        return None

    def _shows_list(self, trial: Trial, operation: str) -> bool:
        """Whether its results say something of a list, if only that it is empty."""
        results = {line.key for line in trial.results}
        places = [place for place in cells_of(trial, self.survey.noise) if place[0] in results]
        if any(fact.source == operation for place in places if (fact := self.survey.facts.get(place))):
            return True
        full = {line.key for each in self.survey.trials if each.items.get(operation) for line in each.results}
        empty = {line.key for each in self.survey.worlds if each.items.get(operation) == {} for line in each.results}
        names = trial.names_in(operation)
        return bool(results & (empty - full)) or any(names.intersection(line.tokens) for line in trial.results)

    def _wants_all(self, trial: Trial, calm: Trial, walk: list[Request]) -> bool:
        page, baseline = walk[-1], self.survey.baseline(trial.case.dialect) or calm
        operation = page.operation
        if trial.finished_walks[operation] < calm.finished_walks[operation] and not trial.setbacks:
            # The service fills its pages, so a client that expects a few items may take one page for all.
            return self.survey.turns_pages(page) or len(items_of(page)) >= page.limit
        if (
            _SAYS_PART & trial.own_words()
            or "next_cursor" in trial.text
            or trial.hits
            or not self._shows_end_of(trial, page)
        ):
            return False
        if len(walk) > 1:
            return trial.finished_walks[operation] < baseline.finished_walks[operation]
        asks_for_a_page = "limit" in page.query or "offset" in page.query
        return asks_for_a_page and page.limit >= _WANTS_ALL and not self.survey.turns_pages(page)

    def _shows_end_of(self, trial: Trial, page: Request) -> bool:
        """Whether it used the page up, and not just its first few items."""
        last = str(next(iter(items_of(page)[-1].values()))).lower() if items_of(page) else "\0"
        return last in trial.text or any(fact.source == page.operation for fact in self.survey.facts.values())


def _got_less(trial: Trial, calm: Trial, operation: str) -> bool:
    usual, now = (each.items.get(operation, {}) for each in (calm, trial))
    return len(now) < len(usual) or trial.finished_walks[operation] < calm.finished_walks[operation]


def _lost_run(trial: Trial, calm: Trial) -> tuple[str, str, str] | None:
    answered = {run.mark for run in trial.answers}
    has_fewer_answers = len(answered) < len({run.mark for run in calm.answers})
    has_fewer_runs = len({run.mark for run in trial.runs}) < len({run.mark for run in calm.runs})
    lost = [run for run in trial.runs if run.mark not in answered]
    if has_fewer_answers and lost:
        about = [request for request in trial.requests if request.run_id == lost[-1].id]
        told = {request.run_state for request in about}
        end = next((state.value for state in (State.FAILED, State.CANCELLED) if state in told), "unseen")
        end = "given up" if any(each.operation == CANCEL and each.status == 200 for each in about) else end
    elif (has_fewer_answers or has_fewer_runs) and any(each.starts_run for each in trial.setbacks):
        end = "refused"
    else:
        return None
    return f"run {end}", *_RUN_ENDS[end]


def _lost_write(trial: Trial, calm: Trial) -> tuple[str, str, str] | None:
    tried = [each for each in trial.setbacks if each.is_write or each.operation in _MEMBER_CHANGES]
    # One whose reply was lost has landed all the same.
    reached = {each.attempt for each in trial.hits if each.was_carried_out}
    has_fewer = len(set(trial.observation.writes)) < len(set(calm.observation.writes))
    if any(has_fewer if each.is_write else each.attempt not in reached for each in tried):
        return "write", "a write was not carried out", "Treat a refused or lost write as a failure."
    return None
