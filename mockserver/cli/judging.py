"""The options and the handling of signals that `drill` and `hunt` share."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

import click

from mockserver.cli import options
from mockserver.text import printable, shorten

if TYPE_CHECKING:
    from mockserver.drills.stage import Stage
    from mockserver.drills.trial import Trial

_SHOWN_LINES = 15
_MOST_JOBS = 64


def seconds(context: click.Context, parameter: click.Parameter, text: str) -> float:
    from mockserver.scenario.durations import parse_duration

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


def _any_rules(context: click.Context, parameter: click.Parameter, values: tuple[str, ...]) -> list[str]:
    from mockserver.drills.verdict import OUTCOME_RULES
    from mockserver.text import did_you_mean, show
    from mockserver.traffic.rules import rules

    names, known = options.split_names(context, parameter, values), [*OUTCOME_RULES, *rules()]
    for name in names:
        if name not in known:
            remedy = did_you_mean(name, known, f"The rules are: {', '.join(known)}.")
            raise click.BadParameter(f"There is no rule {show(name)}. {remedy}")
    return names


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
    options.option("--jobs", type=click.IntRange(1, _MOST_JOBS), default=1, show_default=True, help="Cases at a time."),
    options.option("--fail-fast", is_flag=True, help="Stop at the first failure."),
    options.option("--scenario", default="default", help="Your own world, which each failure is layered over."),
    options.simulation_options,
    options.enable_option,
    options.option("--ignore", multiple=True, callback=_any_rules, metavar="RULE", help="Switch a rule off."),
    options.output_option("--junit", "Also write the report as JUnit XML."),
    options.output_option("--html", "Also write the report as a web page."),
)


@contextmanager
def staged(command: tuple[str, ...], given: dict[str, Any], signals: list[int]) -> Iterator["Stage"]:
    """A stage for the command. Until the block ends, a signal ends the running cases and goes into `signals`."""
    from mockserver.drills.stage import Settings, Stage
    from mockserver.files import stop_signals_handled

    settings = Settings(
        command=command,
        world=given["scenario"],
        overrides=options.overrides_from(given),
        **{name: given[name] for name in ("lenient", "folder", "timeout", "results", "gave_up", "enable", "ignore")},
    )

    def interrupt(number: int) -> None:
        signals.append(number)
        stage.interrupt()

    with options.starting(), Stage(settings) as stage, stop_signals_handled(interrupt):
        yield stage


def quoted_output(trial: "Trial") -> str:
    """The last lines that a command printed, as text that can't drive the terminal."""
    tail = f"{trial.ending.stdout[-20_000:].rstrip()}\n{trial.ending.stderr[-20_000:]}".strip().splitlines()
    return "".join(f"  | {printable(shorten(line, 500))}\n" for line in tail[-_SHOWN_LINES:])
