"""Finds the rule that scripts a run, or says why none does."""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import chain
from unicodedata import normalize

from mockserver.scenario.model import RunRule
from mockserver.text import plural


@dataclass(frozen=True, slots=True)
class Miss:
    """The rule that came nearest, and what it lost by."""

    rule: RunRule
    failed: tuple[str, ...]  # fields of the request, and "times"
    request: Mapping[str, str]

    def reasons(self) -> list[str]:
        return [self._reason(field) for field in self.failed]

    def _reason(self, field: str) -> str:
        if field == "times":
            return f"used up after {plural(self.rule.times or 0, 'run')}"
        if field == "message" and self.rule.message:
            return f'wants message {self.rule.message.wording}, got "{self.request[field]}"'
        return f'wants {field} "{dict(self.rule.conditions)[field]}", got "{self.request[field]}"'


class Rulebook:
    def __init__(self, rules: tuple[RunRule, ...]) -> None:
        self.added: list[RunRule] = []
        self._uses: Counter[RunRule] = Counter()
        self._rules = rules

    def replace(self, rules: tuple[RunRule, ...]) -> None:
        self._rules = rules
        self._uses = Counter({rule: self._uses[rule] for rule in self.added})

    def __iter__(self) -> Iterator[RunRule]:
        return chain(reversed(self.added), self._rules)

    def match(self, request: Mapping[str, str]) -> RunRule | Miss | None:
        nearest: tuple[tuple[bool, int], RunRule, list[str]] | None = None
        message = normalize("NFC", request["message"])
        for rule in self:
            failed = [field for field, wanted in rule.conditions if request[field] != wanted]
            if rule.message and not rule.message.pattern.search(message):
                failed.append("message")
            if rule.times is not None and self._uses[rule] >= rule.times:
                failed.append("times")
            if not failed:
                return rule
            # A rule for another message is about something else, however well the rest fits.
            distance = ("message" in failed, len(failed))
            if nearest is None or distance < nearest[0]:
                nearest = (distance, rule, failed)
        return nearest and Miss(nearest[1], tuple(nearest[2]), request)

    def use(self, rule: RunRule) -> None:
        self._uses[rule] += 1
