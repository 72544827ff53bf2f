"""The report of a hunt or a drill as one HTML page, which needs no other file and runs no script."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from html import escape
from pathlib import Path

from mockserver.drills.case import FaultData, effects_of
from mockserver.drills.drill import Round
from mockserver.drills.hunt import HuntResult
from mockserver.drills.hunt_report import Story, summary
from mockserver.drills.noise import without_noise
from mockserver.drills.search import Tried
from mockserver.drills.story import client_did, describe_fault, place_of
from mockserver.drills.trial import Trial
from mockserver.text import printable, shorten

_LINES, _LINE_WIDTH, _REQUESTS = 200, 500, 60  # how much of an output and of the traffic is shown
_POLICY = "default-src 'none'; style-src 'unsafe-inline'"
_STATES = {"bug": "✗", "untried": "·", "unjudged": "?", "ok": "✓"}  # the worst first
_LEGEND = "✓ coped, ✗ a bug (follow the link), ? not judged, · not tried. An empty cell is a fault that doesn't fit."


class Markup(str):
    """Text that is HTML already. Any other text is escaped on its way into the page."""


def _tag(name: str, *children: str, **attributes: str) -> Markup:
    written = "".join(f' {key.rstrip("_")}="{escape(printable(value))}"' for key, value in attributes.items())
    inner = "".join(child if isinstance(child, Markup) else escape(printable(child)) for child in children)
    return Markup(f"<{name}{written}>{inner}</{name}>")


def hunt_page(command: str, result: HuntResult, stories: list[Story]) -> str:
    numbers = {story.found.bug.key: number for number, story in enumerate(stories, 1)}
    sections = [
        _bug(
            number,
            story,
            result.baselines[name].trial if (name := story.found.trial.case.dialect) in result.baselines else None,
        )
        for number, story in enumerate(stories, 1)
    ]
    grid = [_tag("h2", "Requests and faults"), _grid(result.steps, numbers), _tag("p", _LEGEND)] if result.steps else []
    return _page("hunt", command, summary(result, stories), [*grid, *_notes(result.not_judged), *sections])


def drill_page(command: str, rounds: Sequence[Round], baselines: dict[str, Trial], last_line: str) -> str:
    rows: list[Markup] = []
    sections: list[Markup] = []
    for each in rounds:
        state = {"FAIL": "bug", "ok": "ok", "not judged": "unjudged"}.get(each.result, "untried")
        result = _tag("a", each.result, href=f"#bug-{len(sections) + 1}") if each.failure else each.result
        requests = _tag("td", *(_request_chip(trial_request) for trial_request in _chips(each.trial)), class_="chips")
        should = "recover" if each.should_recover else "give up"
        rows.append(
            _tag(
                "tr",
                _tag("th", each.label, scope="row"),
                _tag("td", should),
                requests,
                _tag("td", result, class_=state),
            )
        )
        if each.failure:
            lines = {"service": each.trial.scenario.description, "client": client_did(each.trial), "user": each.failure}
            sections.append(
                _section(len(sections) + 1, each.label, lines, each.trial, baselines.get(each.trial.case.dialect))
            )
    head = _tag("tr", *(_tag("th", name, scope="col") for name in ("Scenario", "Should", "Requests", "Result")))
    notes = _notes(dict.fromkeys(note for each in rounds for note in each.verdict.not_judged))
    return _page(
        "drill", command, last_line, [_tag("div", _tag("table", head, *rows), class_="scroll"), *notes, *sections]
    )


def _chips(trial: Trial) -> list[tuple[str, str, bool]]:
    return [(each.route, str(each.status or "none"), each.fault is not None) for each in trial.requests[:12]]


def _request_chip(request: tuple[str, str, bool]) -> Markup:
    route, status, was_hit = request
    return _tag("span", status, title=route, class_="hit" if was_hit else "")


def _page(name: str, command: str, last_line: str, body: Iterable[Markup]) -> str:
    head = Markup(
        f'<meta charset="utf-8"><meta http-equiv="Content-Security-Policy" content="{_POLICY}">'
        '<meta name="viewport" content="width=device-width, initial-scale=1">'
    )
    style = _tag("style", Markup(Path(__file__).with_name("page.css").read_text("utf-8")))
    top = [_tag("h1", f"mockserver {name}"), _tag("p", _tag("code", command)), _tag("p", last_line, class_="lead")]
    page = _tag(
        "html", _tag("head", head, _tag("title", f"{name}: {last_line}"), style), _tag("body", *top, *body), lang="en"
    )
    return f"<!doctype html>\n{page}\n"


def _notes(notes: Iterable[str]) -> list[Markup]:
    items = [_tag("li", note) for note in notes]
    return [_tag("h2", "Not judged"), _tag("ul", *items)] if items else []


def _grid(steps: list[Tried], numbers: dict[tuple[str, str], int]) -> Markup:
    """A row for each request and a column for each fault. A cell holds both dialects, once and for good."""
    cells: dict[tuple[bool, str, int], dict[str, list[Tried]]] = defaultdict(lambda: defaultdict(list))
    for each in steps:
        fault = each.step.fault
        is_pair = sum(max(len(effects_of(one)), 1) for one in each.step.case.faults) > 1
        cells[is_pair, fault["route"], fault["nth"]][_column(fault)].append(each)
    columns = sorted({name for row in cells.values() for name in row}, key=lambda name: (name[0].isalpha(), name))
    head = _tag("tr", _tag("td"), *(_tag("th", _tag("span", name), scope="col") for name in columns))
    routes = list(dict.fromkeys(route for _, route, _ in cells))
    rows = []
    for is_pair, route, nth in sorted(cells, key=lambda key: (key[0], routes.index(key[1]), key[2])):
        label = place_of({"route": route, "nth": nth}) + (", after another fault" if is_pair else "")
        row = cells[is_pair, route, nth]
        rows.append(
            _tag("tr", _tag("th", label, scope="row"), *(_cell(row.get(name, []), numbers) for name in columns))
        )
    return _tag("div", _tag("table", head, *rows, class_="grid"), class_="scroll")


def _column(fault: FaultData) -> str:
    if "outcome" in fault:
        return f"run: {fault['outcome']}"
    return f"in stream: {fault['do']}" if "after_events" in fault else str(fault.get("do") or fault["status"])


def _cell(tried: list[Tried], numbers: dict[tuple[str, str], int]) -> Markup:
    if not tried:
        return _tag("td")
    worst = min(tried, key=lambda each: list(_STATES).index(_state(each)))
    state, title = _state(worst), " ".join(map(describe_fault, worst.step.case.faults))
    number = next((numbers[bug.key] for bug in worst.bugs or () if bug.key in numbers), None)
    sign = _tag("a", _STATES[state], href=f"#bug-{number}") if number else _STATES[state]
    return _tag("td", sign, class_=state, title=title)


def _state(tried: Tried) -> str:
    return "untried" if tried.bugs is None else "bug" if tried.bugs else "unjudged" if tried.not_judged else "ok"


def _bug(number: int, story: Story, baseline: Trial | None) -> Markup:
    return _section(number, f"Bug {number}: {story.title}", story.lines, story.found.trial, baseline)


def _section(number: int, title: str, lines: dict[str, str], trial: Trial, baseline: Trial | None) -> Markup:
    told = [
        part
        for label, line in lines.items()
        for part in (_tag("dt", label), _tag("dd", *(_tag("div", each) for each in line.splitlines())))
    ]
    outputs = [_output("With no fault", baseline, trial)] if baseline else []
    outputs.append(_output("In this case", trial, baseline))
    return _tag(
        "section",
        _tag("h2", title),
        _tag("dl", *told),
        _traffic(trial),
        _tag("div", *outputs, class_="outputs"),
        id=f"bug-{number}",
    )


def _traffic(trial: Trial) -> Markup:
    first = trial.hits[0].number if trial.hits else 0
    shown = [each for each in trial.requests if each.number > first - _REQUESTS // 2][:_REQUESTS]
    head = _tag("tr", *(_tag("th", name, scope="col") for name in ("#", "Request", "Reply", "Fault")))
    rows = [
        _tag(
            "tr",
            *(
                _tag("td", cell)
                for cell in (
                    str(each.number),
                    shorten(each.label, 140),
                    str(each.status or "none"),
                    each.fault.label if each.fault else "",
                )
            ),
            class_="hit" if each.fault else "",
        )
        for each in shown
    ]
    more = (
        [_tag("caption", f"{len(shown)} of {len(trial.requests):,} requests")]
        if len(shown) < len(trial.requests)
        else []
    )
    return _tag("div", _tag("table", *more, head, *rows), class_="scroll")


def _output(title: str, trial: Trial, other: Trial | None) -> Markup:
    """What a trial showed, with the lines marked that the other lacks. A long one keeps its start and its end."""
    lines = trial.ending.output.splitlines()
    others = set(without_noise(other.ending.output).splitlines()) if other else None
    half = _LINES // 2
    kept = (
        [*lines[:half], f"... {len(lines) - _LINES:,} more lines ...", *lines[-half:]] if len(lines) > _LINES else lines
    )
    shown = [
        _tag(
            "div",
            shorten(line, _LINE_WIDTH) or " ",
            class_="hit" if others is not None and without_noise(line) not in others else "",
        )
        for line in kept
    ]
    ending = "ended by us" if trial.ending.stopped_for else f"exit code {trial.ending.exit_code}"
    return _tag(
        "figure",
        _tag("figcaption", f"{title} ({ending})"),
        _tag("div", *shown, "" if shown else "(no output)", class_="output"),
    )
