"""What `drill` and `hunt` share: their options, and the engine at work on a command."""

import gc
import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

import click

from mockserver.cli import options
from mockserver.cli.output import write_file

if TYPE_CHECKING:
    from mockserver.drivers.command import CommandDriver
    from mockserver.hunt.engine import Plan
    from mockserver.hunt.result import HuntResult
    from mockserver.hunt.settings import Settings
    from mockserver.reports.report import HuntReport
    from mockserver.scenario.loader import ScenarioSpec
    from mockserver.scenario.merge import Overrides

Given = Mapping[str, Any]  # a command's parsed arguments and options


def seconds(context: click.Context, parameter: click.Parameter, text: str | None) -> float | None:
    from mockserver.scenario.durations import parse_duration

    if text is None:
        return None
    try:
        duration = parse_duration(text if text[-1:].isalpha() else float(text)) / 1e6
    except (ValueError, OverflowError):
        duration = 0
    if duration <= 0:
        raise click.BadParameter(f"{text!r} is not a duration such as 30s or 2m.")
    return duration


def _pattern(context: click.Context, parameter: click.Parameter, text: str | None) -> re.Pattern[str] | None:
    try:
        return None if text is None else re.compile(text, re.MULTILINE)
    except (re.error, OverflowError, RecursionError) as error:
        raise click.BadParameter(f"{text!r} is not a regular expression: {error}.") from None


def _jobs(context: click.Context, parameter: click.Parameter, text: str) -> int | str:
    from mockserver.drivers.jobs import MOST_JOBS

    if text != "auto" and not (re.fullmatch("[0-9]{1,9}", text) and 1 <= int(text) <= MOST_JOBS):
        raise click.BadParameter(f"{text!r} is not auto, or a number from 1 to {MOST_JOBS}.")
    return text if text == "auto" else int(text)


def _any_rules(context: click.Context, parameter: click.Parameter, values: tuple[str, ...]) -> list[str]:
    from mockserver.hunt.checks import OUTCOME_RULES
    from mockserver.text import did_you_mean, show
    from mockserver.traffic.rules import rules

    names, known = options.split_names(context, parameter, values), [*OUTCOME_RULES, *rules()]
    for name in names:
        if name not in known:
            remedy = did_you_mean(name, known, f"The rules are: {', '.join(known)}.")
            raise click.BadParameter(f"There is no rule {show(name)}. {remedy}")
    return names


# It reads no variable: MOCKSERVER_PORT is the port of a mock that may be serving already.
port_option = click.option(
    "--port", type=click.IntRange(0, 65535), default=0, help="Serve on this port, for a client whose URL is fixed."
)
judging_options = options.together(
    options.option(
        "--timeout", default="60s", show_default=True, callback=seconds, help="Past this, COMMAND has hung."
    ),
    options.option(
        "--result", "results", multiple=True, metavar="GLOB", help="Files in which COMMAND puts its result."
    ),
    options.option(
        "--gave-up", callback=_pattern, metavar="REGEX", help="Output that means failure, even with exit 0."
    ),
    options.option(
        "--jobs",
        default="1",
        show_default=True,
        callback=_jobs,
        metavar="N|auto",
        help="Cases at a time; auto fills the machine.",
    ),
    options.option(
        "--no-shortcuts", is_flag=True, help="Start COMMAND anew for each case, and skip none of its waits."
    ),
    options.option("--fail-fast", is_flag=True, help="Stop at the first failure."),
    options.option("--scenario", default="default", help="Your own world, which each failure is layered over."),
    options.simulation_options,
    options.enable_option,
    options.option("--ignore", multiple=True, callback=_any_rules, metavar="RULE", help="Switch a rule off."),
    options.output_option("--junit", "Also write the report as JUnit XML."),
    options.output_option("--html", "Also write the report as a web page."),
)


@contextmanager
def signals_noted() -> Iterator[list[int]]:
    """A signal goes into the list, so that the block can stop and still report. Then the command exits by it."""
    from mockserver.signals import stop_signals_handled

    signals: list[int] = []
    with options.starting(), stop_signals_handled(signals.append):
        yield signals
    if signals:
        raise click.exceptions.Exit(128 + signals[0])


def driver_for(given: Given, world: "ScenarioSpec", overrides: "Overrides") -> "CommandDriver":
    from mockserver.drivers.command import Command, CommandDriver
    from mockserver.drivers.leases import Setup

    command = Command(given["command"], given["timeout"], given["results"], given["gave_up"])
    shared = {name: given[name] for name in ("lenient", "folder", "enable", "ignore")}
    return CommandDriver(command, Setup(world, overrides, port=given.get("port", 0), **shared))


def carry_out(
    plan: "Plan",
    settings: "Settings",
    driver: "CommandDriver",
    given: Given,
    signals: list[int],
    on_progress: Callable[[int, int], None] | None = None,
) -> "HuntResult":
    """Until the plan ends, its time is up or a signal comes."""
    from msgspec.structs import replace

    from mockserver.drivers.jobs import drive
    from mockserver.hunt.engine import Engine

    has_shortcuts = driver.has_shortcuts and not given["no_shortcuts"]
    overlaps = given["jobs"] != 1 and not driver.must_take_turns
    engine = Engine(plan, replace(settings, has_shortcuts=has_shortcuts, overlaps=overlaps))

    def on_tick() -> None:
        if signals:
            engine.stop("a signal", at_once=True)
        if on_progress:
            on_progress(*plan.progress())

    gc.freeze()  # or each full collection walks the contract and every imported module again
    return drive(engine, driver, given["jobs"], on_tick)


def write_reports(report: "HuntReport", given: Given) -> None:
    """Those that go to files."""
    from mockserver.reports.formats import render

    for name, form in (("output", given.get("form", "")), ("junit", "junit"), ("html", "html")):
        if given.get(name):
            write_file(given[name], f"{render(report, form)}\n".encode())
