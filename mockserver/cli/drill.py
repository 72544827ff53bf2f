"""`drill`."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from mockserver.cli import options
from mockserver.cli.output import write_file
from mockserver.text import did_you_mean, printable, show

if TYPE_CHECKING:
    from mockserver.drills.command import CommandResult
    from mockserver.scenario.model import Speed
    from mockserver.traffic.formats import Case

_ROW = "{:{width}}  {:9}  {:>5}  {:>8}  {:>4}  {:>8}  {:6}  {}"


def _seconds(context: click.Context, parameter: click.Parameter, text: str) -> float:
    from mockserver.scenario.durations import parse_duration

    try:
        return parse_duration(text if text[-1:].isalpha() else float(text)) / 1e6
    except ValueError:
        raise click.BadParameter(f"{text!r} is not a duration such as 30s or 2m.") from None


@click.command(context_settings={"allow_interspersed_args": False})
@click.argument("command", nargs=-1, required=True)
@options.option("--only", multiple=True, callback=options.split_names, metavar="NAME", help="Run just these scenarios.")
@options.option("--skip", multiple=True, callback=options.split_names, metavar="NAME", help="Leave these out.")
@options.option("--timeout", default="60s", show_default=True, callback=_seconds, help="Past this, COMMAND has hung.")
@options.option("--scenario", default="default", help="Your own world, which each failure is layered over.")
@options.simulation_options
@options.dialect_option("With both, each scenario runs once in each.", "both")
@options.ignore_option
@options.output_option("--junit", "Also write the table as JUnit XML.")
def drill(
    command: tuple[str, ...],
    only: list[str],
    skip: list[str],
    timeout: float,
    scenario: str,
    seed: int | None,
    speed: "Speed | None",
    lenient: bool,
    folder: Path | None,
    dialect: str | None,
    ignore: list[str],
    junit: Path | None,
) -> None:
    """Run a command against each failure scenario, and show how it coped.

    The drill fails on a hang, on a finding, or if COMMAND fails where a good client recovers.
    """
    from mockserver.drills.command import try_command
    from mockserver.sandboxes.registry import Sandboxes
    from mockserver.scenario.merge import Overrides
    from mockserver.traffic import formats

    with options.starting():
        endings = _chosen(folder, only, skip)
    rounds = [(name, each) for name in endings for each in options.dialects_of(dialect)]
    labels = [printable(f"{name} ({each})" if dialect == "both" else name) for name, each in rounds]
    width = max(map(len, [*labels, "scenario"]))
    click.echo(
        _ROW.format("scenario", "should", "exit", "requests", "runs", "credits", "result", "findings", width=width)
    )
    cases = []
    for label, (name, each) in zip(labels, rounds, strict=True):
        with options.starting():
            sandboxes = Sandboxes(name, Overrides(seed, speed, each), lenient=lenient, folder=folder, base=scenario)
            trial = try_command(command, sandboxes, timeout)
        if trial.signalled:
            raise click.exceptions.Exit(128 + trial.signalled)
        cases.append(_judge(label, endings[name], trial, ignore, timeout))
        rules = ", ".join(dict.fromkeys(finding.rule for finding in trial.report.without(ignore).findings))
        requests = trial.report.counts["checked"] + trial.report.counts["skipped"]
        cells = ("hang" if trial.exit_code is None else trial.exit_code, requests, trial.runs, f"{trial.credits:.2f}")
        should, result = "recover" if endings[name] == "recovers" else "give up", "FAIL" if cases[-1].failure else "ok"
        click.echo(_ROW.format(label, should, *cells, result, rules or "-", width=width))

    failed = [case for case in cases if case.failure]
    for case in failed:
        click.echo(f"\n--- {case.name}: {case.failure}")
        click.echo("".join(f"  | {printable(line)}\n" for line in case.output.splitlines()[-15:]), nl=False)
    click.echo(f"\nThe command coped with {len(cases) - len(failed)} of {len(cases)}.")
    if junit:
        write_file(junit, formats.junit("drill", cases).encode())
    raise click.exceptions.Exit(1 if failed else 0)


def _chosen(folder: Path | None, only: list[str], skip: list[str]) -> dict[str, str]:
    """How a good client ends, by scenario. One that doesn't say is drilled only by name, and must be recovered from."""
    from mockserver.scenario.loader import Loader

    loader = Loader(folder)
    for name in (*only, *skip):
        if name not in loader.names:
            remedy = did_you_mean(name, loader.names, "`mockserver list` shows the names.")
            raise click.UsageError(f"There is no scenario named {show(name)}. {remedy}")
    names = [name for name in only or loader.names if name not in skip]
    endings = {name: loader.load(name).layers[-1].source.data.get("drill") for name in names}
    chosen = {name: ending or "recovers" for name, ending in endings.items() if ending or only}
    if not chosen:
        raise click.UsageError("--only and --skip leave no scenario to run.")
    return chosen


def _judge(label: str, ending: str, trial: "CommandResult", ignore: list[str], timeout: float) -> "Case":
    from mockserver.traffic.formats import NOTHING_CHECKED, Case, describe

    report, reasons = trial.report.without(ignore), []
    if trial.exit_code is None:
        reasons.append(f"It hung for {timeout:g} s. Give the client a deadline.")
    elif trial.exit_code < 0:
        reasons.append(f"It was ended by signal {-trial.exit_code}.")
    elif trial.exit_code and ending == "recovers":
        reasons.append(f"It exited with {trial.exit_code} where a good client recovers.")
    if not report.counts["checked"]:
        reasons.append(NOTHING_CHECKED)
    if report.findings:
        reasons.append(f"Its traffic has findings.\n{describe(report.findings)}")
    return Case(label, " ".join(reasons) or None, trial.output)
