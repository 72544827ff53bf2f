"""`drill`."""

import math
import shlex
from typing import TYPE_CHECKING, Any

import click

from mockserver.cli import options
from mockserver.cli.judging import Given, carry_out, driver_for, judging_options, signals_noted, write_reports
from mockserver.text import did_you_mean, printable, show

if TYPE_CHECKING:
    from mockserver.hunt.fixed import Exercise
    from mockserver.hunt.result import Round
    from mockserver.scenario.loader import Loader

_ROW = "{:{width}}  {:9}  {:>5}  {:>8}  {:>4}  {:>8}  {:13}  {}"


@click.command(context_settings={"allow_interspersed_args": False})
@click.argument("command", nargs=-1, required=True)
@options.option("--only", multiple=True, callback=options.split_names, metavar="NAME", help="Run just these scenarios.")
@options.option("--skip", multiple=True, callback=options.split_names, metavar="NAME", help="Leave these out.")
@options.dialect_option("With both, each scenario runs once in each.", "both")
@judging_options
def drill(**given: Any) -> None:
    """Run a command against each failure scenario, and show how it coped.

    The drill fails on a bug or a finding, if COMMAND fails where a good client recovers, or if it met no failure.
    """
    from mockserver.hunt.fixed import Drill
    from mockserver.hunt.settings import Settings
    from mockserver.reports import text
    from mockserver.reports.report import HuntReport

    def print_row(played: "Round") -> None:
        click.echo(_ROW.format(*text.drill_cells(played).values(), width=width))

    settings = Settings(max_seconds=math.inf, fail_fast=given["fail_fast"], ignore=tuple(given["ignore"]))
    with signals_noted() as signals:
        exercises = _exercises(given)
        width = max(len(label) for label in ("scenario", *(each.label for each in exercises)))
        with driver_for(given, given["scenario"], options.overrides_from(given)) as driver:
            click.echo(_ROW.format(*text.DRILL_TITLES, width=width))
            result = carry_out(Drill(exercises, print_row), settings, driver, given, signals)
        for each in result.obstacles:
            reason = printable(each.message.partition("\n")[0])
            click.echo(
                f"No baseline in the {each.dialect} dialect, so what needs one is not judged. {reason}", err=True
            )
            click.echo(text.quoted_output(each.observation), err=True)
        report = HuntReport(result, settings, subject=shlex.join(given["command"]))
        click.echo(f"\n{text.as_text(report)}")
        write_reports(report, given)
    raise click.exceptions.Exit(report.exit_code)


def _exercises(given: Given) -> list["Exercise"]:
    """A scenario that doesn't say how a good client ends is drilled only by name, and must be recovered from."""
    from mockserver.hunt.case import Case
    from mockserver.hunt.fixed import Exercise
    from mockserver.scenario.loader import Loader
    from mockserver.scenario.merge import build_scenario

    loader, exercises = Loader(given["folder"]), []
    world = loader.load(given["scenario"])
    for name in _chosen(loader, given["only"], given["skip"]):
        layers = loader.load(name, world).layers
        keys, ceilings = layers[-1].source.data, {rule.name: bool(rule.max_credits) for rule in layers[-1].runs}
        for each in options.dialects_of(given["dialect"]):
            dialect = each or build_scenario(name, layers, options.overrides_from(given)).dialect.name
            label = printable(f"{name} ({each})" if given["dialect"] == "both" else name)
            exercises.append(
                Exercise(label, Case(dialect, world=name), keys.get("drill") != "gives-up", keys, ceilings)
            )
    return exercises


def _chosen(loader: "Loader", only: list[str], skip: list[str]) -> list[str]:
    for name in (*only, *skip):
        if name not in loader.names:
            remedy = did_you_mean(name, loader.names, "`mockserver list` shows the names.")
            raise click.UsageError(f"There is no scenario named {show(name)}. {remedy}")
    names = [name for name in dict.fromkeys(only or loader.names) if name not in skip]
    if chosen := [name for name in names if only or "drill" in loader.load(name).layers[-1].source.data]:
        return chosen
    raise click.UsageError("--only and --skip leave no scenario to run.")
