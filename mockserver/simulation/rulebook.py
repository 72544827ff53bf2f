"""Finds the rule that scripts a request, or says why none does."""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterator, Mapping
from itertools import chain
from typing import Any, Generic, TypeVar

from mockserver.scenario.matching import Text
from mockserver.scenario.model import ScriptedRule
from mockserver.scenario.patterns import SlowPattern
from mockserver.simulation.misses import Miss, nearest, too_slow
from mockserver.simulation.shortlist import Place, Shortlist, exact_values
from mockserver.text import plural, shorten, show

AnyRule = TypeVar("AnyRule", bound=ScriptedRule)


class Rulebook(Generic[AnyRule]):
    """The rules of one kind in a sandbox: those added to it, newest first, then the scenario's.

    A request is tried only on the rules of its group, such as those of one write operation.
    """

    def __init__(
        self, rules: tuple[AnyRule, ...], noun: str, group_of: Callable[[AnyRule], Hashable] = lambda _: None
    ) -> None:
        self.added: list[AnyRule] = []
        self._uses: Counter[AnyRule] = Counter()
        self._noun, self._group_of = noun, group_of
        self.replace(rules)

    def replace(self, rules: tuple[AnyRule, ...]) -> None:
        self._rules = rules
        self._uses = Counter({rule: self._uses[rule] for rule in self.added})
        self._groups: dict[Hashable, list[AnyRule]] = defaultdict(list)
        for rule in rules:
            self._groups[self._group_of(rule)].append(rule)
        self._shortlists: dict[Hashable, Shortlist[AnyRule]] = {}

    def __iter__(self) -> Iterator[AnyRule]:
        return chain(reversed(self.added), self._rules)

    def rules_in(self, group: Hashable) -> list[AnyRule]:
        added, own = self._added_to(group), self._groups.get(group, [])
        return added + own if added else own

    def match(self, request: Mapping[str, Any], group: Hashable = None) -> AnyRule | Miss | None:
        """The first rule that takes a request, or the nearest miss. `request` has a value for each key of `when`."""
        if group not in self._shortlists:
            self._shortlists[group] = Shortlist(self._groups.get(group, ()), _exact_values)
        misses: dict[AnyRule, Miss] = {}
        for rule in chain(self._added_to(group), self._shortlists[group].candidates(request.get, self._is_used_up)):
            misses[rule] = self._miss(rule, request)
            if not misses[rule].places:
                return rule
        return nearest(misses.get(rule) or self._miss(rule, request) for rule in self.rules_in(group))

    def _added_to(self, group: Hashable) -> list[AnyRule]:
        return [rule for rule in reversed(self.added) if self._group_of(rule) == group]

    def _miss(self, rule: AnyRule, request: Mapping[str, Any]) -> Miss:
        try:
            places = [key for key, test in rule.conditions if not test.passes(request[key])]
        except SlowPattern as error:
            raise too_slow(rule.name, error) from None
        if self._is_used_up(rule):
            places.append("times")
        return Miss(rule.name, places, (self._reason(rule, place, request) for place in places))

    def _reason(self, rule: AnyRule, place: str, request: Mapping[str, Any]) -> str:
        if place == "times":
            return f"used up after {plural(rule.times or 0, self._noun)}"
        return f"wants {place} {dict(rule.conditions)[place].wording}, got {_shown(request[place])}"

    def _is_used_up(self, rule: AnyRule) -> bool:
        return rule.times is not None and self._uses[rule] >= rule.times

    def use(self, rule: AnyRule) -> None:
        self._uses[rule] += 1

    def unused(self) -> list[AnyRule]:
        return [rule for rule in self if not self._uses[rule]]


def _exact_values(rule: ScriptedRule) -> Iterator[tuple[Place, Any]]:
    return (pair for key, test in rule.conditions for pair in exact_values((key,), test))


def _shown(value: Any) -> str:
    if isinstance(value, (Text, str)):
        return f'"{shorten(value.plain if isinstance(value, Text) else value, 1000)}"'
    if isinstance(value, list):
        return plural(len(value), "turn")
    return "none" if value is None else show(value, 200)
