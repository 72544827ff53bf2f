"""What a traffic rule is. To add one, derive a class from one of these in a module of `rules/`."""

from abc import ABC, abstractmethod
from collections import OrderedDict
from collections.abc import Iterable
from copy import copy
from functools import cache
from typing import Any, ClassVar, Self, TypeVar

from mockserver import limits
from mockserver.contract.exchange import Exchange
from mockserver.contract.near_misses import NearMiss
from mockserver.traffic.evidence import Evidence
from mockserver.traffic.findings import Finding
from mockserver.traffic.rules import DECLARED, RuleInfo, rules
from mockserver.traffic.summaries import RequestSummary

Blame = tuple[Finding, RequestSummary]  # a finding, and the request that it is filed under
# HAR files round times to the millisecond.
ROUNDING_SECONDS = 0.002

_Key = TypeVar("_Key")
_Value = TypeVar("_Value")


class Rule(RuleInfo, ABC):
    """A mistake that traffic can show. A class that sets `name` is declared by being defined."""

    message: ClassVar[str] = ""
    remedy: ClassVar[str] = ""

    def __init_subclass__(cls) -> None:
        if cls.__module__ == __name__:
            return
        if "name" not in vars(cls) or cls.name in DECLARED:
            raise TypeError(f"The rule {cls.__name__} needs a name that no other rule has.")
        if Rule in cls.__bases__:
            raise TypeError(f"The rule {cls.__name__} must derive from one of the kinds of rule, such as RequestRule.")
        DECLARED[cls.name] = cls

    def finding(self, message: str = "", remedy: str = "", **details: Any) -> Finding:
        """A finding of this rule, by default with the class's message and remedy."""
        return Finding(self.name, message or self.message, remedy or self.remedy, **details)


class RequestRule(Rule):
    """A rule that one request to an emulated route, or its reply, can break."""

    @abstractmethod
    def check(self, evidence: Evidence) -> Iterable[Finding]: ...


class RoutingRule(Rule):
    """A rule about a request that reached no emulated route, or no sandbox."""

    @abstractmethod
    def check(self, exchange: Exchange, miss: NearMiss | None) -> Iterable[Finding]:
        """`miss` names the route that was probably meant."""


class ScenarioRule(Rule):
    """A rule about the parts of a scenario that no request met."""

    @abstractmethod
    def check(self, unused: Iterable[str]) -> Iterable[Finding]: ...


class SequenceRule(Rule):
    """A rule that only a series of requests can break. An instance follows the traffic of one sandbox or file.

    Its attributes are tables of values that never change, so that a copy is cheap.
    """

    @abstractmethod
    def take(self, request: RequestSummary) -> Blame | None:
        """Look at the next request, in the order in which they began."""

    def finish(self) -> Iterable[Blame]:
        """What is left undone if the traffic ends here. It changes nothing, as more may come."""
        return ()

    def copy(self) -> Self:
        twin = copy(self)
        vars(twin).update({name: copy(table) for name, table in vars(self).items()})
        return twin


class Memory(OrderedDict[_Key, _Value]):
    """A table that forgets its oldest row when it is full, so that endless traffic takes bounded memory."""

    def put(self, key: _Key, value: _Value) -> _Value | None:
        """Returns the row that had to make room, if one did."""
        self[key] = value
        self.move_to_end(key)
        return self.popitem(last=False)[1] if len(self) > limits.RUNS else None


def rules_of_kind(kind: type[Rule]) -> list[Any]:
    """A new instance of each rule of this kind."""
    return [rule() for rule in _classes_of_kind(kind)]


@cache
def _classes_of_kind(kind: type[Rule]) -> list[type[Rule]]:
    return [rule for rule in rules().values() if issubclass(rule, kind)]
