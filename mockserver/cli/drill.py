"""`drill`."""

import shlex
from collections import Counter
from contextlib import closing, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from mockserver.cli import options
from mockserver.cli.judging import judging_options, quoted_output, staged
from mockserver.cli.output import write_file
from mockserver.text import did_you_mean, printable, show

if TYPE_CHECKING:
    from mockserver.drills.baseline import Baseline
    from mockserver.drills.drill import Round
    from mockserver.drills.stage import Stage

_ROW = "{:{width}}  {:9}  {:>5}  {:>8}  {:>4}  {:>8}  {:13}  {}"
_KEPT_OUTPUT = 4000


@click.command(context_settings={"allow_interspersed_args": False})
@click.argument("command", nargs=-1, required=True)
@options.option("--only", multiple=True, callback=options.split_names, metavar="NAME", help="Run just these scenarios.")
@options.option("--skip", multiple=True, callback=options.split_names, metavar="NAME", help="Leave these out.")
@options.dialect_option("With both, each scenario runs once in each.", "both")
@judging_options
def drill(command: tuple[str, ...], only: list[str], skip: list[str], dialect: str | None, **given: Any) -> None:
    """Run a command against each failure scenario, and show how it coped.

    The drill fails on a bug or a finding, if COMMAND fails where a good client recovers, or if it met no failure.
    """
    from mockserver.drills import drill as drilling
    from mockserver.drills.case import Case
    from mockserver.drills.stage import Interrupted

    with options.starting():
        endings = _chosen(given["folder"], only, skip)
    rounds: list[Round] = []
    baselines: dict[str, Baseline] = {}
    signals: list[int] = []
    with staged(command, given, signals) as stage:
        cases = {
            printable(f"{name} ({each})" if dialect == "both" else name): (
                Case(each or stage.dialect_of(name), scenario=name),
                ending == "recovers",
            )
            for name, ending in endings.items()
            for each in options.dialects_of(dialect)
        }
        width = max(map(len, [*cases, "scenario"]))
        with suppress(Interrupted):
            baselines = _baselines(stage, list(dict.fromkeys(case.dialect for case, _ in cases.values())))
            titles = ("scenario", "should", "exit", "requests", "runs", "credits", "result", "findings")
            click.echo(_ROW.format(*titles, width=width))
            with closing(drilling.drill(stage, cases, baselines, given["jobs"])) as played:
                for each in played:
                    rounds.append(each)
                    click.echo(_ROW.format(*_cells(each), width=width))
                    if each.failure and given["fail_fast"]:
                        break
        _report(shlex.join(command), rounds, list(cases)[len(rounds) :], baselines, given)
    if signals:
        raise click.exceptions.Exit(128 + signals[0])
    passes = any(each.is_exercised for each in rounds) and not any(each.failure for each in rounds)
    raise click.exceptions.Exit(0 if passes else 1)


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


def _baselines(stage: "Stage", dialects: list[str]) -> dict[str, "Baseline"]:
    """The drill goes on without one, as a command may depend on MOCKSERVER_SCENARIO."""
    from mockserver.drills.baseline import Baseline, take_baselines

    taken = take_baselines(stage, dialects)
    for name, error in taken.items():
        if not isinstance(error, Baseline):
            reason = printable(str(error).partition("\n")[0])
            click.echo(f"No baseline in the {name} dialect, so what needs one is not judged. {reason}", err=True)
            click.echo(quoted_output(error.trial), err=True)
    return {name: each for name, each in taken.items() if isinstance(each, Baseline)}


def _cells(each: "Round") -> tuple[object, ...]:
    trial, counts = each.trial, each.trial.report.counts
    should = "recover" if each.should_recover else "give up"
    exit_code = "hang" if trial.ending.stopped_for else trial.ending.exit_code
    rules = ", ".join(dict.fromkeys(bug.rule for bug in each.verdict.bugs)) or "-"
    requests = counts["checked"] + counts["skipped"]
    return each.label, should, exit_code, requests, len(trial.runs), f"{trial.credits:.2f}", each.result, rules


def _report(
    command: str, rounds: list["Round"], unplayed: list[str], baselines: dict[str, "Baseline"], given: dict[str, Any]
) -> None:
    from mockserver.traffic import formats

    for each in rounds:
        if each.failure:
            reasons = "\n".join(map(printable, each.failure.splitlines()))
            click.echo(f"\n--- {each.label}: {reasons}\n{quoted_output(each.trial)}", nl=False)
    if notes := dict.fromkeys(note for each in rounds for note in each.verdict.not_judged):
        click.echo("\n".join(["\nNot judged", *(f"  {note}" for note in notes)]))
    last_line = _summary(rounds, len(unplayed))
    click.echo(f"\n{last_line}")
    if given["junit"]:
        cases = [
            formats.JUnitCase(each.label, each.failure, each.trial.ending.output[-_KEPT_OUTPUT:], _why_skipped(each))
            for each in rounds
        ]
        cases += [formats.JUnitCase(label, skipped="The drill was stopped first.") for label in unplayed]
        if rounds and not any(each.is_exercised or each.failure for each in rounds):
            cases[0] = cases[0]._replace(failure=last_line, skipped=None)
        write_file(given["junit"], formats.junit("drill", cases).encode())
    if given["html"]:
        from mockserver.drills.page import drill_page

        trials = {name: baseline.trial for name, baseline in baselines.items()}
        write_file(given["html"], drill_page(command, rounds, trials, last_line).encode())


def _why_skipped(each: "Round") -> str | None:
    if each.result == "not judged":
        return " ".join(["Not judged.", *each.verdict.not_judged])
    return "Not exercised: the command never met this failure." if each.result == "not exercised" else None


def _summary(rounds: list["Round"], unplayed: int) -> str:
    results = Counter(each.result for each in rounds)
    counts = {"not judged": results["not judged"], "not exercised": results["not exercised"], "not run": unplayed}
    others = ", ".join(f"{count} {words}" for words, count in counts.items() if count)
    if rounds and results["not exercised"] == len(rounds):
        return f"The command met none of the failures, so the drill shows nothing ({others})."
    return f"The command coped with {results['ok']} of {results['ok'] + results['FAIL']}{others and f' ({others})'}."
