"""`run`."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from mockserver.cli import options
from mockserver.cli.output import emit_report

if TYPE_CHECKING:
    from mockserver.scenario.model import Speed


@click.command(context_settings={"allow_interspersed_args": False})
@click.argument("command", nargs=-1, required=True)
@options.option("--scenario", default="default", show_default=True, help="A name or a file.")
@options.simulation_options
@options.dialect_option("With both, COMMAND runs once in each.", "both")
@options.report_options
def run(
    command: tuple[str, ...],
    scenario: str,
    seed: int | None,
    speed: "Speed | None",
    lenient: bool,
    folder: Path | None,
    dialect: str | None,
    form: str,
    output: Path | None,
    strict: bool,
    ignore: list[str],
) -> None:
    """Run a command against the mock, then check its traffic.

    COMMAND gets ROBOSYSTEMS_API_URL, ROBOSYSTEMS_API_KEY and MOCKSERVER_SCENARIO. If it fails, its exit code is ours.
    """
    from mockserver.drills.command import try_command
    from mockserver.sandboxes.registry import Sandboxes
    from mockserver.scenario.merge import Overrides
    from mockserver.traffic.report import merged

    trials = []
    for each in options.dialects_of(dialect):
        with options.starting():
            sandboxes = Sandboxes(scenario, Overrides(seed, speed, each), lenient=lenient, folder=folder)
        if dialect == "both":
            click.echo(f"mockserver: dialect {each}", err=True)
        with options.starting():
            trials.append(try_command(command, sandboxes))
        if trials[-1].signalled:
            break
    report = merged(trial.report for trial in trials).without(ignore)
    # A text report keeps out of the command's own output.
    emit_report(report, form, output, strict, to_stderr=form == "text" or output is not None)
    failure = next((trial.exit_code for trial in trials if trial.exit_code), None)
    if failure:
        raise click.exceptions.Exit(failure if failure > 0 else 128 - failure)
    examined_each = all(trial.report.counts["checked"] for trial in trials)
    if report.counts["checked"] and not examined_each:
        click.echo("Failed: in one dialect the command made no request.", err=True)
    raise click.exceptions.Exit(0 if report.passes(strict) and examined_each else 1)
