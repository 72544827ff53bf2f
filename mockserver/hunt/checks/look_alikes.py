"""Rules that two worlds which a user must tell apart don't look alike."""

import re
from collections.abc import Iterable, Iterator

from mockserver.faults.fault import Outcome
from mockserver.hunt.case import FLAG_OUTCOMES, Case
from mockserver.hunt.checks.rule import Flaw, Harm, Hearing, OutcomeRule
from mockserver.hunt.facts import OTHER_NAMES, cells_of
from mockserver.hunt.measures import RUNS
from mockserver.hunt.observation import Run
from mockserver.hunt.survey import Survey
from mockserver.hunt.trial import Trial, texts_in
from mockserver.hunt.worlds import PENDING
from mockserver.simulation.run_record import CEILING
from mockserver.simulation.states import State


def _look_alike(survey: Survey, one: Trial, other: Trial) -> bool:
    endings = {(each.exit_code, each.gave_up, each.stopped_for, each.crash) for each in (one.ending, other.ending)}
    return len(endings) == 1 and survey.noise.look_alike(one.lines, other.lines)


class PartialAsWhole(OutcomeRule):
    """Two runs differ only in the flags that say "cut short", and the client shows them alike."""

    name, harm = "partial-as-whole", Harm.WRONG_RESULT
    meaning = "it shows an answer that was cut short as a whole one"

    def related(self, trial: Trial) -> Iterable[Case]:
        """The same run flagged as whole, and then as stopped by the other limit."""
        case = trial.case
        if not _partial(trial) or trial.ending.crash:
            return ()
        if not case.has(*FLAG_OUTCOMES):
            return () if case.faults else [case.plus({"route": "run", "outcome": Outcome.WHOLE.value})]
        index = next(index for index, fault in enumerate(case.faults) if Case("", (fault,)).has(*FLAG_OUTCOMES))
        other = Outcome.STEP_LIMIT if case.has(Outcome.CEILING) else Outcome.CEILING
        whole = case.without(*FLAG_OUTCOMES)
        is_shown = all(run.mark in trial.text for run in _partial(trial))
        return [whole, *([] if is_shown else [whole.plus({**case.faults[index], "outcome": other.value})])]

    def check(self, hearing: Hearing) -> Iterator[Flaw]:
        trial, twins = hearing.trial, list(map(hearing.played, self.related(hearing.trial)))
        if not twins or hearing.calm is None or hearing.flaws:
            return
        whole = {run.mark for run in twins[0].answers if not run.cut_short_by}
        run = next((run for run in _partial(trial) if run.mark in whole), None)
        if run is None or not _look_alike(self.survey, trial, twins[0]):
            return
        knows_other_limit = any(not _look_alike(self.survey, twins[0], other) for other in twins[1:])
        if run.mark in trial.text or knows_other_limit or self._reports_on(run, trial):
            flag = "hit_credit_ceiling" if run.cut_short_by == CEILING else "hit_step_limit"
            read = "the result's stop_reason" if run.operator == "mapping" else f"metadata.{flag}"
            remedy = f"Read {read}, and say that the answer is partial. The real service never sets is_partial."
            yield self.flaw("", "It shows the partial answer exactly as it shows a whole one.", remedy)
        elif not trial.observation.is_marked:
            hearing.not_judged.append("How it shows answers: it fails when one starts with our mark, so none has it.")
        elif not any(each.mark in hearing.calm.text for each in hearing.calm.answers):
            reason = "its output doesn't show the start of the answer"
            hearing.not_judged.append(f"Whether it marks a partial answer: {reason}. {self.terms.name_output}")

    def _reports_on(self, run: Run, trial: Trial) -> bool:
        """Whether it vouches for a run without showing the answer: by its changes, or by what it cost."""
        facts = (self.survey.facts.get(place) for place in cells_of(trial, self.survey.noise))
        shows_cost = any(fact and fact.source == RUNS for fact in facts)
        return trial.ending.is_success and not trial.ending.has_unread_files and (run.may_write or shows_cost)


def _partial(trial: Trial) -> list[Run]:
    """If it asked again and got a whole answer, that may be the one on show."""
    whole = {run.mark for run in trial.answers if not run.cut_short_by}
    return [run for run in trial.answers if run.cut_short_by and run.mark not in whole]


class HiddenState(OutcomeRule):
    """The client shows work that is pending as failed or done, or what was written as if it was not."""

    name, harm, meaning = "hidden-state", Harm.WRONG_RESULT, "it shows two states alike that a user must tell apart"
    # A client that warns of changes after every failure has told its user all the same.
    _WARNS = re.compile(
        r"\b(may|might|check|possibl|unknown|unconfirm|uncertain|unsure|(un)?verif|stay|remain|see|before|any)"
    )

    def related(self, trial: Trial) -> Iterable[Case]:
        case = trial.case
        if case.faults and case.faults[0].get("values") == PENDING:
            return [case.changed(0, values={"status": "failed"}), case.without("vary_items")]
        if case.effects in (["gateway_timeout"], ["lose_reply"]) and any(
            each.is_write and each.fault for each in trial.setbacks
        ):
            return [case.changed(0, do=None, status=429, retry_after=1, for_good=True)]
        return ()

    def check(self, hearing: Hearing) -> Iterator[Flaw]:
        trial, calm, twins = hearing.trial, hearing.calm, list(map(hearing.played, self.related(hearing.trial)))
        if len(twins) == 1 and calm and self._denies_write(trial, twins[0], calm):
            remedy = "After a 504 or a lost reply the write may have landed. Say that its outcome is unknown."
            yield self.flaw("unknown write", "It shows a write that landed as it shows one that was refused.", remedy)
        elif len(twins) == 2 and _look_alike(self.survey, trial, twins[0]):
            _, new = self.survey.noise.differences(twins[1].lines, trial.lines)
            if any("fail" in line.text for line in new):
                remedy = "`pending` means that the work goes on in the background. Show it apart from `failed`."
                yield self.flaw("pending as failed", "It shows pending entries exactly as failed ones.", remedy)
        elif len(twins) == 2 and self._shows_as_done(trial, twins[0]):
            remedy = "`pending` means that the work goes on in the background, and may yet fail. Show it as it is."
            yield self.flaw("pending as completed", "It shows pending entries as completed ones.", remedy)
        elif calm and not hearing.flaws and self._hides_writes(trial, calm):
            remedy = "A failed run's writes stay. Find them in its status or in the audit log, and show them."
            yield self.flaw("writes of a failed run", "It doesn't show the changes that a failed run made.", remedy)

    def _shows_as_done(self, pending: Trial, failed: Trial) -> bool:
        """Whether the rows that change with the entries' status call them done. A summary is fewer lines."""
        as_failed, as_pending = self.survey.noise.differences(failed.results, pending.results)
        own = {token for line in as_pending for token in line.tokens}.difference(*(line.tokens for line in as_failed))
        done = {token for token in own if token.startswith(OTHER_NAMES["completed"])}
        return sum(not done.isdisjoint(line.tokens) for line in as_pending) > 2 and "pend" not in " ".join(own)

    def _denies_write(self, trial: Trial, refused: Trial, calm: Trial) -> bool:
        """Whether its result gives a write whose reply was lost a state, and the same as if it had been refused."""
        lost = next(each for each in trial.setbacks if each.is_write and each.fault)
        names, usual = {*trial.words_in(lost.body), *map(str.lower, texts_in(lost.body))}, trial.words_in(calm.text)

        def row_of(one: Trial) -> list[str]:
            tokens = (token for line in one.results if names & set(line.tokens) for token in line.tokens)
            return [word for token in tokens for word in re.split("[-_]", token)]

        def state_in(one: Trial) -> list[str]:
            """The first new word of the write's row, or "not" and what it denies. Its reason follows them."""
            words, new = row_of(one), (one.own_words() | {"not"}) - usual
            start = next((index for index, word in enumerate(words) if word in new), len(words))
            return words[start : start + (2 if words[start : start + 1] == ["not"] else 1)]

        state = state_in(trial)
        said = trial.own_words().union(row_of(trial)).difference(usual, row_of(calm))
        is_hedged = self._WARNS.search(" ".join([*said, *(f"un{denied}" for denied in state[1:])]))
        return state == state_in(refused) and not is_hedged and not {"not", "failed", "refused"}.isdisjoint(state)

    def _hides_writes(self, trial: Trial, calm: Trial) -> bool:
        """Whether a client that lists a run's writes learnt that one had failed, and lists none of those."""
        told = {each.run_id for each in trial.requests if each.run_state == State.FAILED}
        landed = [name for run in trial.runs if run.may_write and run.id in told for name in run.writes]
        if not landed or trial.setbacks or any(name in trial.text for name in landed):
            return False
        lists_them = any(name in calm.text for run in calm.runs for name in run.writes)
        return lists_them and not self._WARNS.search(" ".join(trial.own_words() - calm.own_words()))
