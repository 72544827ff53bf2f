"""Finds the rule that scripts a request, or says why none does."""

from collections import Counter
from collections.abc import Iterator, Mapping
from itertools import chain
from typing import Any, Generic, TypeVar

from msgspec import Struct

from mockserver.scenario.matching import Text
from mockserver.scenario.model import Rule
from mockserver.scenario.patterns import SlowPattern
from mockserver.simulation.refusal import mock_error
from mockserver.text import plural, shorten, show

AnyRule = TypeVar("AnyRule", bound=Rule)
# A rule for another text is about something else, however well the rest fits.
_SUBJECTS = ("message", "query")


class Miss(Struct, frozen=True):
    """The rule that came nearest, and what it lost by."""

    rule: Rule
    failed: tuple[str, ...]  # keys of the rule's `when`, and "times"
    request: Mapping[str, Any]
    noun: str

    def reasons(self) -> list[str]:
        return [self._reason(key) for key in self.failed]

    def _reason(self, key: str) -> str:
        if key == "times":
            return f"used up after {plural(self.rule.times or 0, self.noun)}"
        return f"wants {key} {dict(self.rule.conditions)[key].wording}, got {_shown(self.request[key])}"


def _shown(value: Any) -> str:
    if isinstance(value, (Text, str)):
        return f'"{shorten(value.plain if isinstance(value, Text) else value, 1000)}"'
    if isinstance(value, list):
        return plural(len(value), "turn")
    return "none" if value is None else show(value, 200)


class Rulebook(Generic[AnyRule]):
    """The rules of one kind in a sandbox: those added to it, newest first, then the scenario's."""

    def __init__(self, rules: tuple[AnyRule, ...], noun: str) -> None:
        self.added: list[AnyRule] = []
        self._uses: Counter[AnyRule] = Counter()
        self._rules = rules
        self._noun = noun

    def replace(self, rules: tuple[AnyRule, ...]) -> None:
        self._rules = rules
        self._uses = Counter({rule: self._uses[rule] for rule in self.added})

    def __iter__(self) -> Iterator[AnyRule]:
        return chain(reversed(self.added), self._rules)

    def match(self, request: Mapping[str, Any], among: list[AnyRule] | None = None) -> AnyRule | Miss | None:
        """The first rule that takes a request, or the nearest miss. `request` has a value for each key of `when`."""
        nearest: tuple[tuple[bool, int], AnyRule, list[str]] | None = None
        for rule in self if among is None else among:
            try:
                failed = [key for key, test in rule.conditions if not test.passes(request[key])]
            except SlowPattern as error:
                raise mock_error(f"{shorten(rule.name)}: {error}") from None
            if rule.times is not None and self._uses[rule] >= rule.times:
                failed.append("times")
            if not failed:
                return rule
            distance = (_SUBJECTS[0] in failed or _SUBJECTS[1] in failed, len(failed))
            if nearest is None or distance < nearest[0]:
                nearest = (distance, rule, failed)
        return nearest and Miss(nearest[1], tuple(nearest[2]), request, self._noun)

    def use(self, rule: AnyRule) -> None:
        self._uses[rule] += 1

    def unused(self) -> list[AnyRule]:
        return [rule for rule in self if not self._uses[rule]]
