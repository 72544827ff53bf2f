"""The rule that the same truth, delivered another way, gives the same result."""

from collections import Counter
from collections.abc import Collection, Iterator

from mockserver.hunt.checks.rule import Flaw, Harm, Hearing, OutcomeRule
from mockserver.hunt.observation import LOG
from mockserver.hunt.outputs import Line
from mockserver.hunt.trial import Trial
from mockserver.text import plural

_ONCE = "Drop events whose sequence_number has been seen, and reconnect with from_sequence just after the last."
_PAGES = "Keep each page once, the last one too. After a failed page, ask again with the same cursor."


class ChangedResult(OutcomeRule):
    """Something that the service sent is lost, repeated or misplaced in the output, and isn't without the fault."""

    name, harm, meaning = "changed-result", Harm.WRONG_RESULT, "it loses, repeats or mixes up part of its result"
    explains = ("wrong-figure",)

    def check(self, hearing: Hearing) -> Iterator[Flaw]:
        trial, calm = hearing.trial, hearing.calm
        if calm is None or not trial.observation.is_whole or trial.ending.crash:
            return
        if trial.observation.skipped_entries and trial.ending.is_success:
            sees = (
                f"It skips {trial.observation.skipped_entries:,} entries that share the instant at which a page ends."
            )
            yield self.flaw("paged by time", sees, "Page with next_cursor, and not by time.")
        has_changed = trial.ending.outputs != calm.ending.outputs
        if _is_beside_another_question(trial) or (has_changed and self._is_under_another_heading(trial, calm)):
            remedy = "Keep each answer with its question, whichever ends first and whichever fails."
            yield self.flaw("answer misplaced", "It shows an answer under another question.", remedy)
        if has_changed and trial.ending.is_success:
            yield from self._answers(trial, calm)
            yield from self._items(trial, calm)
            yield from self._progress(trial, calm)

    def _answers(self, trial: Trial, calm: Trial) -> Iterator[Flaw]:
        """Holding back an answer that was cut short, or may have been, is no loss."""
        marks = {run.mark for run in calm.answers if run.mark in calm.text}
        whole = {run.mark for run in trial.answers if not run.cut_short_by}
        if any(mark not in trial.text for mark in whole & marks):
            # A page has no other way to give up than in words.
            if not ((trial.was_told_less or trial.ending.exit_code is None) and self.survey.says_more(trial)):
                remedy = "Show the result however it comes: in a sync reply, in the stream or from the status."
                yield self.flaw("answer missing", f"{self.terms.succeeds} without the answer that it got.", remedy)
            return
        usual, now = _counts(calm, trial, marks)
        runs = [Counter(run.mark for run in each.answers) for each in (calm, trial)]
        if any(now[mark] * runs[0][mark] > count * max(runs[0][mark], runs[1][mark]) for mark, count in usual.items()):
            yield self.flaw("answer repeated", "It shows the answer more often than it should.", _ONCE)

    def _is_under_another_heading(self, trial: Trial, calm: Trial) -> bool:
        """Where each answer usually stands under words of its own, it must not get another's."""
        marks = {run.mark for run in calm.answers}
        plays = [calm, *self.survey.baselines.get(calm.case.dialect, ())]
        for distance in range(3):
            usual, *others = (_headings(each, marks, distance) for each in plays)
            owners = {heading: mark for mark, heading in usual.items()}
            is_steady = all(other.get(mark, heading) == heading for other in others for mark, heading in usual.items())
            if len(owners) == len(usual) > 1 and all(owners) and is_steady:
                now = _headings(trial, marks, distance)
                return any(owners.get(heading, mark) != mark for mark, heading in now.items())
        return False

    def _items(self, trial: Trial, calm: Trial) -> Iterator[Flaw]:
        for operation, items in calm.items.items():
            # A client that starts its job over, with another run, may well list the items again.
            if trial.items.get(operation) != items or len(trial.runs) != len(calm.runs) or trial.is_withheld:
                continue
            pages = [each for each in calm.requests if each.operation == operation]
            names = calm.names_in(operation) & trial.names_in(operation)
            usual, now = _counts(calm, trial, names)
            # A log may name an item of each page.
            if sum(usual.values()) <= len(pages):
                continue
            anywhere = Counter(token for line in trial.lines for token in line.tokens if token in names)
            if repeated := now - usual:
                sees = f"It shows {plural(len(repeated), 'value')} of a list too often, such as {min(repeated)}."
                yield self.flaw(f"items repeated {pages[0].route}", sees, _PAGES)
            elif missing := usual - anywhere:
                has_reason = trial.setbacks or any(view.asks_for_password for view in trial.ending.views[:1])
                if trial.ending.exit_code is None and has_reason and self.survey.says_more(trial):
                    continue  # a page may put a failure, or its sign-in form, in the list's place
                sees = f"It leaves out {plural(len(missing), 'value')} of a list, such as {min(missing)}."
                yield self.flaw(f"items missing {pages[0].route}", sees, _PAGES)
            elif len(recounted := self._recounted(trial, calm, names)) > 1:
                sees = f'For the same list, it shows "{recounted[0][1].text}" in place of "{recounted[0][0].text}".'
                yield self.flaw(f"items miscounted {pages[0].route}", sees, _PAGES)

    def _recounted(self, trial: Trial, calm: Trial, names: set[str]) -> list[tuple[Line, Line]]:
        """The lines that name something of a list, as an operation or a user, and now have other numbers."""
        lost, new = self.survey.noise.differences(calm.results, trial.results)
        now = {line.key: line for line in new}
        return [(line, now[line.key]) for line in lost if line.key in now and names.intersection(line.tokens)]

    def _progress(self, trial: Trial, calm: Trial) -> Iterator[Flaw]:
        streams = [each for each in trial.requests if each.events]
        if not any(each.fault for each in streams):
            return
        usual, now = _counts(calm, trial, trial.progress)
        if usual:
            times = max(-(-count // calm.progress[message]) for message, count in usual.items())
        else:
            # Only a fault led it to the stream, so there is nothing to go by but the same line twice.
            same = Counter((message, line.words) for message, line in _mentions(trial.lines, trial.progress))
            is_new = not any(each.events for each in calm.requests)
            times, now = 1, Counter({message: count for (message, _), count in same.most_common()[::-1] if is_new})
        if any(count > times * trial.progress[message] for message, count in now.items()):
            yield self.flaw("progress repeated", "It shows a progress message more often than it occurred.", _ONCE)
        elif usual.keys() == calm.progress.keys() == trial.progress.keys() and _streamed_to_the_end(trial):
            for _ in [message for message in usual if message not in trial.text][:1]:
                yield self.flaw("progress missing", "It loses events of a stream that it could have read.", _ONCE)


def _is_beside_another_question(trial: Trial) -> bool:
    """Whether a result shows each question and each answer once, by turns, and not in their pairs."""
    runs = list({run.mark: run for run in trial.answers if run.question}.values())
    for text in (text.lower() for name, text in trial.ending.outputs.items() if name != LOG):
        if len(runs) > 1 and all(text.count(run.question) == text.count(run.mark) == 1 for run in runs):
            found = sorted(
                (text.index(each), each == run.mark, run.mark) for run in runs for each in (run.question, run.mark)
            )
            firsts, seconds = ([each[1:] for each in found[start::2]] for start in (0, 1))
            is_by_turns = len({is_answer for is_answer, _ in firsts}) == 1
            if is_by_turns and [mark for _, mark in firsts] != [mark for _, mark in seconds]:
                return True
    return False


def _streamed_to_the_end(trial: Trial) -> bool:
    """Whether it had no call to poll, which costs some progress, and no event was beyond reading."""
    streams = [each for each in trial.requests if each.events]
    ended = {each.run_id for each in streams if "operation_completed" in dict(each.events)}
    faults = {hit.fault for hit in trial.hits}
    return faults == {"split"} or (ended == {run.id for run in trial.runs} and faults <= {"close", "drop"})


def _mentions(lines: list[Line], names: Collection[str]) -> Iterator[tuple[str, Line]]:
    """Each name or phrase that a line shows. A dump of raw events repeats what the wire repeats, so it is none."""
    phrases = [name for name in names if " " in name]
    for line in lines:
        if "sequence_number" not in line.text:
            yield from ((token, line) for token in line.tokens if token in names)
            yield from ((phrase, line) for phrase in phrases if phrase in line.text)


def _counts(calm: Trial, trial: Trial, names: Collection[str]) -> tuple[Counter[str], Counter[str]]:
    """How often each shows the names, on lines like the calm one's: a log may well repeat what a retry brought."""
    seen = list(_mentions(calm.lines, names))
    seen = [each for each in seen if each[1].output != LOG] or seen
    usual = {_opening(line, name) for name, line in seen}
    now = (name for name, line in _mentions(trial.lines, names) if _opening(line, name) in usual)
    return Counter(name for name, _ in seen), Counter(now)


def _opening(line: Line, name: str) -> tuple[str, ...]:
    return line.output, *(word for word in line.text.partition(name)[0].split() if word.isalpha())


def _headings(trial: Trial, marks: Collection[str], distance: int) -> dict[str, tuple[str, ...]]:
    """The words before each answer on its own line, or those of a line above."""
    lines, headings = trial.results, {}
    for index, line in enumerate(lines):
        for mark in (token for token in line.tokens if token in marks and index >= distance):
            above = lines[index - distance]
            if distance and not set(above.tokens).isdisjoint(marks):
                return {}
            tokens = above.tokens if distance else line.tokens[: line.tokens.index(mark)]
            headings[mark] = tuple(token for token in tokens if token.isalpha() and token not in marks)
    return headings
