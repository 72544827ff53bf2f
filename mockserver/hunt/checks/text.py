"""Rules about what a client does to text."""

import re
from collections.abc import Iterable, Iterator

from mockserver.hunt.case import Case
from mockserver.hunt.checks.rule import Flaw, Harm, Hearing, OutcomeRule
from mockserver.hunt.marks import is_mojibake, probe_forms
from mockserver.hunt.observation import LOG
from mockserver.hunt.outputs import form_of, spills_over
from mockserver.hunt.trial import Trial

_TAG = "<q-x>"  # in ODD_TEXT
_ESCAPE = "Escape the service's text for the format, and send messages for people to stderr."
_DEBRIS = ("undefined", "NaN", "[object Object]")


class GarbledText(OutcomeRule):
    """The client damaged an answer's é, or shows its language's word for a missing value."""

    name, harm, meaning = "garbled-text", Harm.WRONG_RESULT, "it damages text, or shows `undefined` or `NaN`"

    def check(self, hearing: Hearing) -> Iterator[Flaw]:
        trial, calm = hearing.trial, hearing.calm
        for mark in sorted({run.mark for run in trial.answers}):
            forms, usual = probe_forms(trial.text, mark), probe_forms(calm.text if calm else "", mark)
            # A terminal that lacks the character may always show a ? for it, which is no fault of the client.
            dropped = {form for form in forms - usual if usual and not form.strip("?")}
            if damaged := sorted({form for form in forms if is_mojibake(form)} | dropped):
                remedy = "Decode as UTF-8, and decode a body with one decoder: a character may span two reads."
                yield self.flaw("encoding", f'It shows "café" in an answer as "caf{damaged[0]}".', remedy)
                break
        if trial.ending.is_success and not hearing.flaws:
            # One that it shows in every world is a word of its own.
            for word in [word for word in _DEBRIS if _shows(trial, word)]:
                if not all(_shows(each, word) for each in self.survey.trials):
                    remedy = "Show that the value is unknown, or leave it out."
                    yield self.flaw(word, f'It shows "{word}" as a result.', remedy)


def _shows(trial: Trial, word: str) -> bool:
    results = (text for name, text in trial.ending.outputs.items() if name != LOG and word in text)
    return any(re.search(rf"(?<!\w){re.escape(word)}(?!\w)", text) for text in results)


class BrokenFormat(OutcomeRule):
    """An output that is usually JSON, CSV, a table or HTML no longer keeps to that."""

    name, harm, meaning = "broken-format", Harm.WRONG_RESULT, "its JSON, CSV, table or HTML no longer reads as such"
    explains = ("wrong-figure",)

    def related(self, trial: Trial) -> Iterable[Case]:
        """The same case without its awkward text, which is in some items or in a name."""
        case = trial.case
        if case.oddly_named:
            return [Case(case.dialect)]
        return [case.without("vary_items").calm] if case.has("vary_items") else ()

    def check(self, hearing: Hearing) -> Iterator[Flaw]:
        trial, calm = hearing.trial, next(map(hearing.played, self.related(hearing.trial)), hearing.calm)
        if calm is None or not trial.ending.is_success:
            return
        for name, text in trial.ending.outputs.items():
            usual = form_of(name, calm.ending.outputs.get(name, "")) if name != LOG else None
            if usual is None and name != LOG and (announced := spills_over(name, text)):
                yield self.flaw(f"{announced} {name}", f"Its {name} doesn't read as {announced}.", _ESCAPE)
            if usual is None or not text.strip():
                continue
            has_odd_text = "odd" in text.lower()
            if usual == "HTML":
                is_broken = _TAG in text and "<script" not in text
            else:
                # A table is for people, and may be missing when there is nothing in it.
                is_read = usual.startswith("JSON") or name.endswith(".csv")
                is_broken = not _keeps(usual, name, text) and (is_read or has_odd_text)
            if is_broken:
                yield self.flaw(f"{usual} {name}", f"Its {name} no longer reads as {usual}.", _ESCAPE)


def _keeps(form: str, name: str, text: str) -> bool:
    """One JSON line is also JSON, and a table may have left what it couldn't hold to the prose around it."""
    now = form_of(name, text) or ""
    return now.startswith("JSON") if form.startswith("JSON") else now == form or ("|" not in text and "table" in form)


class LeakedSecret(OutcomeRule):
    """The client printed a credential. One that is always in its result may be its job."""

    name, harm, meaning = "leaked-secret", Harm.WASTE, "it logs a key, a token or a password"

    def check(self, hearing: Hearing) -> Iterator[Flaw]:
        trial, calm = hearing.trial, hearing.calm
        usual = calm.observation.secrets_in if calm else trial.ending.outputs
        for name in [] if trial.ending.crash else trial.observation.secrets_in:
            if name == LOG or name not in usual or re.search(r"[?&]token=", trial.ending.outputs[name]):
                yield self.flaw("", "It prints a credential.", "Leave headers and ?token= out of logs and messages.")
