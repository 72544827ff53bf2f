"""Finds the rule that scripts a request, or says why none does."""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterator, Mapping
from itertools import chain
from typing import Any, Generic, TypeVar

from msgspec import Struct

from mockserver.scenario.matching import Text
from mockserver.scenario.model import Rule
from mockserver.scenario.patterns import SlowPattern
from mockserver.simulation.refusal import mock_error
from mockserver.simulation.shortlist import Place, Shortlist, exact_values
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
            if not self._failed(rule, request):
                return rule
        misses = (Miss(rule, self._failed(rule, request), request, self._noun) for rule in self.rules_in(group))
        return min(misses, key=_distance, default=None)

    def _added_to(self, group: Hashable) -> list[AnyRule]:
        return [rule for rule in reversed(self.added) if self._group_of(rule) == group]

    def _failed(self, rule: AnyRule, request: Mapping[str, Any]) -> tuple[str, ...]:
        try:
            failed = tuple(key for key, test in rule.conditions if not test.passes(request[key]))
        except SlowPattern as error:
            raise mock_error(f"{shorten(rule.name)}: {error}") from None
        return (*failed, "times") if self._is_used_up(rule) else failed

    def _is_used_up(self, rule: AnyRule) -> bool:
        return rule.times is not None and self._uses[rule] >= rule.times

    def use(self, rule: AnyRule) -> None:
        self._uses[rule] += 1

    def unused(self) -> list[AnyRule]:
        return [rule for rule in self if not self._uses[rule]]


def _exact_values(rule: Rule) -> Iterator[tuple[Place, Any]]:
    return (pair for key, test in rule.conditions for pair in exact_values((key,), test))


def _distance(miss: Miss) -> tuple[bool, int]:
    return any(key in _SUBJECTS for key in miss.failed), len(miss.failed)
