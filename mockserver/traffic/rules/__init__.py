"""The traffic rules. Each is a class in a module of this package, and is found there: no list names them."""

import pkgutil
from collections.abc import Iterable
from functools import cache
from importlib import import_module
from typing import ClassVar, Literal

from mockserver.text import did_you_mean, show


class RuleInfo:
    """What a report needs to know of a rule. `traffic/rule.py` builds the kinds of rule on it."""

    name: ClassVar[str]
    severity: ClassVar[Literal["error", "warning"]] = "warning"
    side: ClassVar[Literal["client", "service"]] = "client"  # whose mistake it is
    is_opt_in: ClassVar[bool] = False  # only some clients must keep it


DECLARED: dict[str, type[RuleInfo]] = {}


@cache
def rules() -> dict[str, type[RuleInfo]]:
    """Every rule by its name: errors, then warnings, then those that are off until enabled."""
    for module in pkgutil.iter_modules(__path__):
        import_module(f"{__name__}.{module.name}")
    return {rule.name: rule for rule in sorted(DECLARED.values(), key=lambda rule: (rule.is_opt_in, rule.severity))}


def opt_in_rules() -> list[str]:
    """The names of the rules that a report leaves out unless they are enabled."""
    return [name for name, rule in rules().items() if rule.is_opt_in]


def check_rule_names(names: Iterable[str]) -> None:
    """Raise ValueError, with the likeliest spelling, for a name that no rule has."""
    for name in names:
        if name not in rules():
            remedy = did_you_mean(name, rules(), f"The rules are: {', '.join(rules())}.")
            raise ValueError(f"There is no rule {show(name)}. {remedy}")
