"""The tests that a rule's `when` can make of a request: on text, on JSON and on a conversation."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any, Protocol
from unicodedata import normalize

from msgspec import Struct

from mockserver.scenario.patterns import Pattern, TimeBudget
from mockserver.text import plural, show


def _fold(text: str) -> str:
    """Text in lower case, with the no-break spaces and curly apostrophes of pasted text made plain."""
    return text.casefold().replace("\N{NO-BREAK SPACE}", " ").replace("\N{RIGHT SINGLE QUOTATION MARK}", "'")


class Text:
    """A request's text, in the forms that tests compare. Many rules share one, so each form is made once."""

    def __init__(self, text: str, budget: TimeBudget | None = None) -> None:
        # An accent may be saved as a character of its own, so both sides are brought to one form.
        self.plain = normalize("NFC", text)
        self._budget = budget or TimeBudget()

    @cached_property
    def folded(self) -> str:
        return _fold(self.plain)

    def matches(self, pattern: Pattern) -> bool:
        return pattern.is_found_in(self.plain, self._budget)


class Test(Protocol):
    """A condition on one value of a request."""

    @property
    def wording(self) -> str:
        """Completes the sentence "The rule wants the value ..."."""

    def passes(self, value: Any) -> bool: ...


class Is(Struct, frozen=True):
    """The value is exactly this name or id, or is absent if that is None."""

    wanted: str | None

    @property
    def wording(self) -> str:
        return "to be absent" if self.wanted is None else f'"{self.wanted}"'

    def passes(self, value: str | None) -> bool:
        return value == self.wanted


class Contains(Struct, frozen=True):
    """The text holds these words, in any case."""

    written: str
    folded: str

    @property
    def wording(self) -> str:
        return f'to contain "{self.written}"'

    def passes(self, value: Text) -> bool:
        return self.folded in value.folded


class Equals(Struct, frozen=True):
    """The text is exactly this."""

    wanted: str

    @property
    def wording(self) -> str:
        return f'to equal "{self.wanted}"'

    def passes(self, value: Text) -> bool:
        return value.plain == self.wanted


class Matches(Struct, frozen=True):
    """A regular expression is found in the text. Raises SlowPattern if the search takes too long."""

    pattern: Pattern

    @property
    def wording(self) -> str:
        return f"to match /{self.pattern.source}/"

    def passes(self, value: Text) -> bool:
        return value.matches(self.pattern)


class Includes(Struct, frozen=True):
    """A JSON object has these keys and values, and perhaps more."""

    wanted: Mapping[str, Any]

    @property
    def wording(self) -> str:
        return f"to include {show(self.wanted)}"

    def passes(self, value: Any) -> bool:
        return is_subset(self.wanted, value)


class AnyTurn(Struct, frozen=True):
    """Some turn of the conversation passes a test of its text."""

    test: Test

    @property
    def wording(self) -> str:
        return f"with a turn {self.test.wording}"

    def passes(self, value: Sequence[Text]) -> bool:
        return any(map(self.test.passes, value))


class TurnCount(Struct, frozen=True):
    """The conversation has this many turns, or at least one if that is None."""

    wanted: int | None

    @property
    def wording(self) -> str:
        return "with a turn or more" if self.wanted is None else f"of {plural(self.wanted, 'turn')}"

    def passes(self, value: Sequence[Text]) -> bool:
        return bool(value) if self.wanted is None else len(value) == self.wanted


def text_test(spec: str | Mapping[str, str], *, is_trusted: bool = False) -> Test:
    """The test for a valid `textTest` of the schema. Its `passes` takes a Text."""
    if isinstance(spec, str):
        return Contains(spec, _fold(normalize("NFC", spec)))
    if "equals" in spec:
        return Equals(normalize("NFC", spec["equals"]))
    return Matches(Pattern(spec["regex"], is_trusted))


def history_test(spec: bool | float | str | Mapping[str, str]) -> Test:
    if isinstance(spec, (bool, int, float)):
        return TurnCount(None if spec is True else int(spec))
    return AnyTurn(text_test(spec))


def is_subset(wanted: Any, given: Any) -> bool:
    """Whether JSON values agree. An object may have more keys than wanted; a list must have the same length."""
    if isinstance(wanted, dict):
        return isinstance(given, dict) and all(key in given and is_subset(wanted[key], given[key]) for key in wanted)
    if isinstance(wanted, list):
        return isinstance(given, list) and len(wanted) == len(given) and all(map(is_subset, wanted, given))
    return bool(wanted == given) and isinstance(wanted, bool) == isinstance(given, bool)
