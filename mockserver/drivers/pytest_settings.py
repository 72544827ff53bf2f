"""The settings of a hunted test, from its markers and pytest's options."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pytest
from msgspec.structs import replace

from mockserver.hunt.case import Case
from mockserver.hunt.checks import OUTCOME_RULES
from mockserver.hunt.settings import Settings, Terms
from mockserver.reports.saved import read_saved
from mockserver.reports.selection import parse_routes, parse_shard
from mockserver.sandboxes.sandbox import DEFAULT
from mockserver.scenario.durations import parse_duration
from mockserver.scenario.loader import Loader
from mockserver.scenario.merge import Overrides
from mockserver.text import did_you_mean, shorten
from mockserver.traffic.rules import rules

TERMS = Terms(
    client="test",
    timeout="timeout=",
    max_time="max_time=",
    succeeds="The test passes",
    give_up="Raise an exception that gives_up= names.",
    on_crash="Mend the client. If this is how it gives up properly, name the exception in gives_up=.",
    name_output="Print what a user would see, or hand it to mockserver.show().",
    keep_state="Keep its state in function-scoped fixtures, such as tmp_path, which are new each time.",
    ends_well="the test passes",
    ends_badly="the test raises",
)
PAGE_TERMS = replace(
    TERMS,
    client="page",
    succeeds="It shows no failure",
    give_up="Say on the page what went wrong.",
    on_crash="Handle this failure, and say on the page what went wrong.",
    name_output="End the test where the page shows the answer.",
    keep_state="Give each case a page in a new browser context, and look for state in the page's own server.",
    ends_well="the page settles",
    ends_badly="the test can't go on",
)


@dataclass(frozen=True)
class HuntSettings:
    """Each field is a key of the marker."""

    gives_up: tuple[type[BaseException], ...] = ()
    timeout: float = 60
    max_time: float = 300
    pairs: bool = True
    fail_fast: bool = False
    ignore: tuple[str, ...] = ()
    only_route: tuple[str, ...] = ()
    skip_route: tuple[str, ...] = ()
    shard: tuple[int, int] = (1, 1)
    replay: list[Case] = field(default_factory=list)
    accepted: Path | None = None
    update_accepted: bool = False
    require_complete: bool = False
    reports: Path | None = None
    format: str = "text"

    def for_engine(self, dialects: tuple[str, ...], terms: Terms) -> Settings:
        return Settings(
            dialects=dialects,
            max_seconds=self.max_time,
            pairs=self.pairs,
            fail_fast=self.fail_fast,
            ignore=self.ignore,
            only_routes=self.only_route,
            skip_routes=self.skip_route,
            shard=self.shard,
            terms=terms,
        )


def read_settings(item: pytest.Item) -> HuntSettings:
    """The closest marker wins, key by key, and then the command line. Raises ValueError with a remedy."""
    config, keys = item.config, list(HuntSettings.__annotations__)
    options = {key: value for key in keys if (value := config.getoption(f"mockserver_{key}", None))}
    accepted = config.getini("mockserver_accepted")
    settings = _parsed({"accepted": accepted} if accepted else {}, config.rootpath)
    settings |= _parsed(options, config.invocation_params.dir)
    for marker in reversed(list(item.iter_markers("mockserver_hunt"))):
        if marker.args:
            raise ValueError("The mockserver_hunt marker takes only keys, such as gives_up=.")
        for key in marker.kwargs.keys() - keys:
            remedy = did_you_mean(key, keys, f"They are: {', '.join(keys)}.")
            raise ValueError(f"The mockserver_hunt marker has no key {key}. {remedy}")
        settings |= _parsed(marker.kwargs, item.path.parent)
    if settings.get("update_accepted") and "accepted" not in settings:
        raise ValueError("Name the file of accepted bugs to update, with --mockserver-accepted or accepted=.")
    return HuntSettings(**settings)


def _parsed(given: Mapping[str, Any], folder: Path) -> dict[str, Any]:
    parsers: dict[str, Callable[[Any], Any]] = {
        "gives_up": _exceptions,
        "timeout": _seconds,
        "max_time": _seconds,
        "ignore": _rules,
        "only_route": lambda value: parse_routes(map(str, _several(value))),
        "skip_route": lambda value: parse_routes(map(str, _several(value))),
        "shard": lambda value: parse_shard(str(value)),
        "replay": lambda value: [_case(each, folder) for each in _several(value)],
        "accepted": folder.joinpath,
        "reports": folder.joinpath,
        "format": _format,
    }
    parsed = {}
    for key, value in given.items():
        try:
            parsed[key] = parsers.get(key, bool)(value)
        except (TypeError, ValueError) as error:
            raise ValueError(f"A hunt's {key}= can't be {shorten(repr(value), 80)}. {error}") from None
    return parsed


def _several(value: Any) -> list[Any]:
    return list(value) if isinstance(value, list | tuple | set | frozenset) else [value]


def _exceptions(value: Any) -> tuple[type[BaseException], ...]:
    if not all(isinstance(each, type) and issubclass(each, BaseException) for each in _several(value)):
        raise ValueError("Name an exception class, or a tuple of them.")
    return tuple(_several(value))


def _seconds(value: Any) -> float:
    try:
        is_number = isinstance(value, str) and re.fullmatch(r"[0-9.]+", value)
        if seconds := parse_duration(float(value) if is_number else value) / 1e6:
            return seconds
    except (ArithmeticError, ValueError):
        pass
    raise ValueError('Write a number of seconds above 0, or such as "2m".')


def _rules(value: Any) -> tuple[str, ...]:
    names = tuple(map(str, _several(value)))
    known = [*OUTCOME_RULES, *rules()]
    for name in set(names).difference(known):
        raise ValueError(did_you_mean(name, known, f"The rules are: {', '.join(known)}."))
    return names


def _case(scenario: Any, folder: Path) -> Case:
    spec = scenario if isinstance(scenario, Mapping) else folder / scenario
    return read_saved(spec, Loader(), DEFAULT, Overrides()).case


def _format(value: Any) -> str:
    if value not in ("text", "github"):
        raise ValueError("Write text or github. reports= writes the other formats.")
    return str(value)
