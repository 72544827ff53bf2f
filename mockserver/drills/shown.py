"""`changed-result` and `garbled-text`: compares what a command shows with what its baseline showed."""

import re
from collections import Counter
from collections.abc import Collection, Iterator
from functools import cached_property

from mockserver.drills.baseline import Baseline
from mockserver.drills.case import FLAG_OUTCOMES, outcomes_of
from mockserver.drills.marks import is_mojibake, probe_forms, sightings
from mockserver.drills.trial import Trial
from mockserver.drills.verdict import Bug
from mockserver.traffic.summaries import STREAM

_RULE = "changed-result"
# A smaller count of entries is too likely to be in the output by chance.
_TELLING_COUNT = 20


class Habit:
    """Where, on which lines and how often a baseline shows the marks of one kind."""

    def __init__(self, baseline: Baseline, marks: Collection[str]) -> None:
        # Logs may well repeat what a retry or a replay brought, so they count only if nothing else shows the marks.
        self._channel = 0 if any(sightings(baseline.trial.ending.channels[0], marks)) else 1
        seen = [list(sightings(trial.ending.channels[self._channel], marks)) for trial in baseline.trials]
        self._openings = {opening for each in seen for _, opening in each} - {"raw event"}
        first, second = (Counter(mark for mark, opening in each if opening in self._openings) for each in seen)
        self.counts = Counter({mark: count for mark, count in first.items() if second[mark] == count})

    def count_in(self, trial: Trial, marks: Collection[str]) -> Counter[str]:
        """How often a trial shows each mark on a line like the baseline's."""
        seen = sightings(trial.ending.channels[self._channel], marks)
        return Counter(mark for mark, opening in seen if opening in self._openings)


class Shown:
    """What a baseline shows of answers, audit entries and progress, to hold trials against."""

    def __init__(self, baseline: Baseline) -> None:
        self._baseline, self._trial = baseline, baseline.trial
        self._marks = {run.mark for run in baseline.trial.answers if baseline.shows(run.mark)}

    @cached_property
    def _answers(self) -> Habit:
        return Habit(self._baseline, self._marks)

    @cached_property
    def _entries(self) -> Habit:
        return Habit(self._baseline, self._trial.entries)

    @cached_property
    def _progress(self) -> Habit:
        return Habit(self._baseline, self._trial.progress)

    def lost_answers(self, trial: Trial) -> Iterator[Bug]:
        """Holding back an answer that was cut short is no loss."""
        whole = {run.mark for run in trial.answers if not run.cut_short_by}
        if any(not trial.ending.shows(mark) for mark in whole & self._marks):
            remedy = "Show the result however it comes: in a sync reply, in the stream's last event or from the status."
            yield Bug(_RULE, "answer missing", "It got the answer and exits 0, but doesn't show it.", remedy)

    def changes(self, trial: Trial) -> Iterator[Bug]:
        """For a trial that exited 0 with its job done."""
        if trial.ending.channels == self._trial.ending.channels:
            return
        yield from self.lost_answers(trial)
        usual, now = (Counter(run.mark for run in each.answers) for each in (self._trial, trial))
        counts, habit = self._answers.count_in(trial, self._marks), self._answers.counts
        if any(counts[mark] * usual[mark] > count * max(now[mark], usual[mark]) for mark, count in habit.items()):
            remedy = "Stop at the first completion, and drop events whose sequence_number has been seen."
            yield Bug(_RULE, "answer repeated", "It shows the answer more often than it should.", remedy)
        yield from self._changed_entries(trial)
        if self._repeats_progress(trial):
            remedy = "Drop events whose sequence_number has been seen, and reconnect with from_sequence after the last."
            yield Bug(_RULE, "progress repeated", "It shows a progress message more often than it occurred.", remedy)
        elif self._loses_split_events(trial):
            yield Bug(_RULE, "progress missing", "It loses events that arrive in pieces.", "Join the pieces.")

    def _changed_entries(self, trial: Trial) -> Iterator[Bug]:
        usual = self._entries.counts
        counts = self._entries.count_in(trial, usual)
        repeated = sum(counts[entry] > count for entry, count in usual.items())
        # A client that starts its job over, with another run, may well list the entries again.
        if repeated and len(trial.answers) <= len(self._trial.answers):
            remedy = "After a failed page, ask again with the same cursor, and keep each page once."
            yield Bug(_RULE, "entries repeated", f"It shows {repeated:,} of the audit entries twice or more.", remedy)
        elif self._has_same_history(trial) and not _is_hindered(trial):
            # An entry that a run wrote has another id if the run was later.
            expected = {entry for entry in usual if entry in trial.entries or not trial.writes}
            missing = len(
                expected - {entry for text in trial.ending.channels for entry, _ in sightings(text, expected)}
            )
            remedy = "After a failed page, ask again with the same cursor, and keep the pages read so far."
            if missing:
                yield Bug(
                    _RULE, "entries missing", f"It exits 0 with {missing:,} of the audit entries missing.", remedy
                )
            elif not usual and self._shows_total and not _shows_number(trial, len(self._trial.entries)):
                sees = f"It no longer reports the {len(self._trial.entries):,} audit entries that there are."
                yield Bug(_RULE, "entries miscounted", sees, remedy)

    def _has_same_history(self, trial: Trial) -> bool:
        outcomes = {outcome for fault in trial.case.faults for outcome in outcomes_of(fault)}
        # A client may pick entries by a field, or by a run's time, or skip the audit after a partial answer.
        is_changed = trial.case.has("nullify", "omit", *FLAG_OUTCOMES) or (
            outcomes and trial.entries != self._trial.entries
        )
        is_other_world = trial.case.scenario is not None and (trial.entries != self._trial.entries or not trial.hits)
        return trial.writes == self._trial.writes and not is_changed and not is_other_world

    @cached_property
    def _shows_total(self) -> bool:
        total = len(self._trial.entries)
        return total >= _TELLING_COUNT and all(_shows_number(trial, total) for trial in self._baseline.trials)

    def _repeats_progress(self, trial: Trial) -> bool:
        if not any(hit.operation and hit.operation.id == STREAM for hit in trial.hits):
            return False
        if usual := self._progress.counts:
            times = max(-(-count // self._trial.progress[message]) for message, count in usual.items())
            counts = self._progress.count_in(trial, trial.progress)
            return any(count > times * trial.progress[message] for message, count in counts.items())
        if any(request.operation.id == STREAM for request in self._trial.requests):
            return False
        # Only a fault led it to the stream, so there is no habit to go by: the same line twice must tell.
        lines = Counter(each for text in trial.ending.channels for each in sightings(text, trial.progress))
        return any(
            count > trial.progress[message] for (message, opening), count in lines.items() if opening != "raw event"
        )

    def _loses_split_events(self, trial: Trial) -> bool:
        """Any other fault may cost a client some progress, but this one delivers every byte."""
        if [fault.get("do") for fault in trial.case.faults] != ["split"] or trial.progress != self._trial.progress:
            return False
        return any(not trial.ending.shows(message) for message in self._progress.counts)

    def garbling(self, trial: Trial) -> Iterator[Bug]:
        for mark in sorted({run.mark for run in trial.answers}):
            forms, usual = (probe_forms("\n".join(each.ending.channels), mark) for each in (trial, self._trial))
            # A terminal that lacks the character may always show a ? for it, which is no fault of the client.
            dropped = {form for form in forms - usual if usual and not form.strip("?")}
            if damaged := sorted({form for form in forms if is_mojibake(form)} | dropped):
                remedy = "Decode as UTF-8, and decode a stream with one decoder: a character may span two reads."
                yield Bug("garbled-text", "", f'It shows "café" in an answer as "caf{damaged[0]}".', remedy)
                return


def _is_hindered(trial: Trial) -> bool:
    """Whether a fault did not pass, or was a refusal that no client should retry."""
    hits = (hit for hit in trial.hits if hit.is_altered and not (hit.operation and hit.operation.id == STREAM))
    return any(hit.fault_lasts or 400 <= hit.status < 429 for hit in hits)


def _shows_number(trial: Trial, number: int) -> bool:
    pattern = re.compile(rf"(?<![\w.:,-])({number}|{number:,})(?![\w:]|[.,]\d)")
    return any(pattern.search(text) for text in trial.ending.channels)
