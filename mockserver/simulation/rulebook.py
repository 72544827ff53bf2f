"""Finds the rule that scripts a request, or says why none does."""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterator, Mapping
from functools import partial
from itertools import chain
from typing import Any, Generic, TypeVar

from mockserver.scenario.matching import Test, Text
from mockserver.scenario.model import ScriptedRule
from mockserver.simulation.misses import Difference, Miss, nearest, trying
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
        for rule in chain(self._added_to(group), self._shortlists[group].candidates(request.get, self._is_used_up)):
            if not self._differences(rule, request):
                return rule
        return nearest(Miss(rule.name, self._differences(rule, request)) for rule in self.rules_in(group))

    def _added_to(self, group: Hashable) -> list[AnyRule]:
        return [rule for rule in reversed(self.added) if self._group_of(rule) == group]

    def _differences(self, rule: AnyRule, request: Mapping[str, Any]) -> list[Difference]:
        with trying(rule.name):
            failed = [(key, test) for key, test in rule.conditions if not test.passes(request[key])]
        differences = [Difference(key, partial(_reason, key, test, request[key])) for key, test in failed]
        if self._is_used_up(rule):
            differences.append(Difference("times", lambda: f"used up after {plural(rule.times or 0, self._noun)}"))
        return differences

    def _is_used_up(self, rule: AnyRule) -> bool:
        return rule.times is not None and self._uses[rule] >= rule.times

    def use(self, rule: AnyRule) -> None:
        self._uses[rule] += 1

    def unused(self) -> list[AnyRule]:
        return [rule for rule in self if not self._uses[rule]]


def _exact_values(rule: ScriptedRule) -> Iterator[tuple[Place, Any]]:
    return (pair for key, test in rule.conditions for pair in exact_values((key,), test))


def _reason(key: str, test: Test, value: Any) -> str:
    return f"wants {key} {test.wording}, got {_shown(value)}"


def _shown(value: Any) -> str:
    if isinstance(value, (Text, str)):
        return f'"{shorten(value.plain if isinstance(value, Text) else value, 1000)}"'
    if isinstance(value, list):
        return plural(len(value), "turn")
    return "none" if value is None else show(value, 200)
