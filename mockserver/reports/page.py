"""A report as one HTML page, which needs no other file and runs no script."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import groupby
from typing import NamedTuple

from jinja2 import Environment, PackageLoader, StrictUndefined

from mockserver.hunt.case import FaultData
from mockserver.hunt.observation import Observation, Request
from mockserver.hunt.result import Attempt
from mockserver.hunt.story import place_of
from mockserver.reports.report import HuntReport
from mockserver.reports.text import CHANGED, drill_cells, one_line
from mockserver.text import printable, shorten

_LINES, _LINE_WIDTH, _REQUESTS = 400, 500, 40  # how much of an output and of the traffic is on the page
_OPEN_NEW_LINES, _OPEN_LAST_LINES = 8, 6  # how much of that is not folded away
_STATES = ("bug", "untried", "unjudged", "ok")  # the worst first


class Cell(NamedTuple):
    """All the cases of one fault at one request: in both dialects, once and for good."""

    state: str
    title: str
    bugs: dict[str, str]  # by id: what a user would see in this cell


class Stretch(NamedTuple):
    """Lines of an output that follow each other, each with whether the other output lacks it."""

    is_open: bool
    lines: list[tuple[str, bool]]


def as_html(report: HuntReport) -> str:
    environment = Environment(
        loader=PackageLoader("mockserver.reports"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=lambda value: printable(value) if type(value) is str else value,  # not a macro's Markup
    )
    environment.globals |= {"stretches": _stretches, "requests_of": _requests, "drill_cells": drill_cells}
    environment.filters["one_line"] = one_line
    result = report.result
    bugs = [*report.new_bugs, *report.accepted_bugs]
    columns, rows = _grid(result.attempts)
    return environment.get_template("drill.html" if result.kind == "drill" else "hunt.html").render(
        report=report,
        result=result,
        bugs=bugs,
        numbers={bug.id: number for number, bug in enumerate(bugs, 1)},
        sees={(name, each.title): text for each in result.attempts for name, text in each.sees.items()},
        columns=columns,
        rows=rows,
        changed=CHANGED,
    )


def _grid(attempts: Sequence[Attempt]) -> tuple[list[str], dict[str, dict[str, Cell]]]:
    """A row for each request, and a column for each fault."""
    routes = list(dict.fromkeys(each.route for each in attempts))
    rows: dict[str, dict[str, list[Attempt]]] = defaultdict(lambda: defaultdict(list))
    for each in sorted(attempts, key=lambda one: (_is_pair(one), routes.index(one.route), _nth(one))):
        place = place_of({"route": each.route, **({"nth": _nth(each)} if _nth(each) else {})})
        row = place + ", with another fault" * _is_pair(each) if each.fault else "the world"
        rows[row][_column(each.fault)].append(each)
    columns = sorted({name for row in rows.values() for name in row}, key=lambda name: (name[0].isalpha(), name))
    return columns, {place: {name: _cell(cases) for name, cases in row.items()} for place, row in rows.items()}


def _is_pair(attempt: Attempt) -> bool:
    return len(attempt.case.effects) > 1


def _nth(attempt: Attempt) -> int:
    return int((attempt.fault or {}).get("nth", 0))


def _column(fault: FaultData | None) -> str:
    if fault is None:
        return "another world"
    if "outcome" in fault and "do" not in fault:
        return f"run: {fault['outcome']}"
    return "in stream: " * ("after_events" in fault) + str(fault.get("do") or fault.get("status", "delay"))


def _cell(attempts: list[Attempt]) -> Cell:
    worst = min(attempts, key=lambda each: _STATES.index(_state(each)))
    bugs = {name: each.sees.get(name, name) for each in attempts for name in each.bug_ids or ()}
    return Cell(_state(worst), worst.title, bugs)


def _state(attempt: Attempt) -> str:
    if attempt.bug_ids is None:
        return "untried"
    return "bug" if attempt.bug_ids else "unjudged" if attempt.not_judged else "ok"


def _requests(observation: Observation) -> list[Request]:
    """Those round the first that a fault hit."""
    first = next((index for index, each in enumerate(observation.requests) if each.fault), 0)
    return observation.requests[max(first - _REQUESTS // 4, 0) :][:_REQUESTS]


def _stretches(text: str, other: str | None) -> list[Stretch]:
    """The first differences and the end, where a crash is, are in sight. A long output loses its middle."""
    lines, others, half = text.splitlines(), set((text if other is None else other).splitlines()), _LINES // 2
    marked = [(shorten(line.expandtabs(), _LINE_WIDTH), line not in others) for line in lines]
    if len(marked) > _LINES:
        marked = [*marked[:half], (f"... {len(marked) - _LINES:,} more lines ...", False), *marked[-half:]]
    new = [index for index, (_, is_new) in enumerate(marked) if is_new][:_OPEN_NEW_LINES]
    in_sight = {0, *new, *range(len(marked) - _OPEN_LAST_LINES, len(marked))}
    parts = ((is_open, list(part)) for is_open, part in groupby(range(len(marked)), in_sight.__contains__))
    return [Stretch(is_open or len(part) < 4, [marked[index] for index in part]) for is_open, part in parts]
