"""`hunt`."""

import json
import math
import os
import shlex
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click
from click.core import ParameterSource

from mockserver import real_time
from mockserver.cli import options
from mockserver.cli.judging import (
    Given,
    carry_out,
    driver_for,
    judging_options,
    port_option,
    seconds,
    signals_noted,
    write_reports,
)
from mockserver.cli.output import write_file, writing
from mockserver.files import check_writable
from mockserver.text import printable

if TYPE_CHECKING:
    from mockserver.drivers.command import CommandDriver
    from mockserver.hunt.engine import Plan
    from mockserver.hunt.result import Bug
    from mockserver.hunt.settings import Settings
    from mockserver.reports.report import Gate, HuntReport
    from mockserver.scenario.loader import ScenarioSpec
    from mockserver.scenario.merge import Overrides

# The options that a replay needs as well: those that a saved file holds itself, and the others.
_SAVED = ("scenario", "seed", "speed", "openapi", "graphql")
_REPLAYED = ("dialect", "folder", "lenient", "timeout", "results", "gave_up", "enable", "ignore", "port")
_SLOW_SECONDS = 30
_USE_JOBS = "With --jobs auto this hunt would be much quicker, if runs of the command can overlap: they share no file."


class _Unsplit(click.types.StringParamType):
    """The variable of an option that can be repeated is one value, as a file's name or JSON may hold spaces."""

    def split_envvar_value(self, rv: str) -> Sequence[str]:
        return [rv]


def _shard(context: click.Context, parameter: click.Parameter, text: str) -> tuple[int, int]:
    from mockserver.reports.selection import parse_shard

    try:
        return parse_shard(text)
    except ValueError as error:
        raise click.BadParameter(str(error)) from None


_gate_options = options.together(
    options.option(
        "--accepted", type=click.Path(dir_okay=False, path_type=Path), help="Known bugs, which don't fail the hunt."
    ),
    options.option("--update-accepted", is_flag=True, help="Write the bugs that are found to --accepted, and exit 0."),
    options.option("--require-complete", is_flag=True, help="Exit 3 if cases were left untried and no bug was found."),
    options.option("--shard", default="1/1", callback=_shard, metavar="I/N", help="Hunt the Ith of N parts."),
    options.option("--only-route", multiple=True, metavar="ROUTE", help="Try faults only here."),
    options.option("--skip-route", multiple=True, metavar="ROUTE", help="Try no faults here."),
)


@click.command(context_settings={"allow_interspersed_args": False})
@click.argument("command", nargs=-1, required=True)
@options.dialect_option("Hunt in one dialect only. Default: both.", "both")
@options.option("--max-time", default="5m", show_default=True, callback=seconds, help="Stop the search after this.")
@options.option("--no-pairs", is_flag=True, help="Try single faults only.")
@options.option(
    "--save", type=click.Path(file_okay=False, path_type=Path), metavar="DIR", help="Write each bug here as a scenario."
)
@options.option(
    "--replay",
    type=_Unsplit(),
    multiple=True,
    metavar="FILE",
    help="Don't search: play a scenario, a folder of them, or JSON.",
)
@port_option
@judging_options
@_gate_options
@options.format_options("github")
@options.option("--timings", is_flag=True, help="Add to the JSON report how long the hunt took.")
def hunt(**given: Any) -> None:
    """Search for the faults that break a command.

    COMMAND runs once for each fault at each of its requests, with the variables of `run` and an empty folder in
    MOCKSERVER_CASE_DIR. The exit code is 1 if a new bug is found, and 2 if COMMAND can't be hunted.
    """
    with signals_noted() as signals:
        gate, plans = _gate(given), _plans(given)
        if given["save"]:
            with writing(given["save"]):  # tried now, so that a long hunt doesn't end with nowhere to save
                given["save"].mkdir(parents=True, exist_ok=True)
                check_writable(given["save"] / ".mockserver-probe")
        report = _hunt(plans, gate, given, signals)
        _print(report, given)
        write_reports(report, given)
        if given["update_accepted"] and not report.no_verdict:
            write_file(given["accepted"], report.updated_accepted().encode())
    raise click.exceptions.Exit(report.exit_code)


def _gate(given: Given) -> "Gate":
    from mockserver.reports.accepted import read_accepted
    from mockserver.reports.report import Gate

    path, updates = given["accepted"], given["update_accepted"]
    if updates and path is None:
        raise click.UsageError("--update-accepted needs --accepted FILE, the file to write.")
    if updates:
        with writing(path):
            check_writable(path)
    accepted = read_accepted(path, may_be_missing=updates) if path else ()
    return Gate(accepted, accepts_all=updates, require_complete=given["require_complete"])


def _settings(given: Given, gate: "Gate") -> "Settings":
    from mockserver.hunt.settings import Settings

    is_unlimited = given["replay"] and not _is_given("max_time")
    return Settings(
        dialects=tuple(map(str, options.dialects_of(given["dialect"] or "both"))),
        max_seconds=math.inf if is_unlimited else given["max_time"],
        pairs=not given["no_pairs"],
        fail_fast=given["fail_fast"],
        accepted=tuple(gate.known),
        ignore=tuple(given["ignore"]),
        only_routes=_routes(given, "only_route"),
        skip_routes=_routes(given, "skip_route"),
        shard=given["shard"],
    )


def _routes(given: Given, name: str) -> tuple[str, ...]:
    """The scenario's schemas may add to the known names."""
    from mockserver.reports.selection import parse_routes
    from mockserver.scenario.loader import Loader
    from mockserver.scenario.merge import build_scenario

    if not given[name]:
        return ()
    world = Loader(given["folder"]).load(given["scenario"])
    schemas = build_scenario(world.name, world.layers, options.overrides_from(given)).schemas
    try:
        return parse_routes(given[name], schemas.operation_ids)
    except ValueError as error:
        raise click.BadParameter(str(error), param_hint=f"--{name.replace('_', '-')}") from None


def _plans(given: Given) -> list[tuple["Plan", "ScenarioSpec", "Overrides"]]:
    """A search, or a replay for each mock that the files ask for."""
    from msgspec.structs import replace

    from mockserver.hunt.fixed import Replay
    from mockserver.hunt.search import Search
    from mockserver.reports.saved import read_saved
    from mockserver.scenario.loader import Loader

    flags, loader = options.overrides_from(given), Loader(given["folder"])
    if not given["replay"]:
        return [(Search(), given["scenario"], flags)]
    saved = [read_saved(spec, loader, given["scenario"], flags) for text in given["replay"] for spec in _replayed(text)]
    plans: list[tuple[Plan, ScenarioSpec, Overrides]] = []
    for world, overrides in {repr(each[1:]): each[1:] for each in saved}.values():
        cases = [each.case for each in saved if each[1:] == (world, overrides)]
        if given["dialect"] not in (None, "both"):
            cases = [replace(case, dialect=given["dialect"]) for case in cases]
        plans.append((Replay(cases), world, overrides))
    return plans


def _replayed(text: str) -> Sequence["ScenarioSpec"]:
    if text.startswith("{"):
        try:
            return [json.loads(text)]
        except (ValueError, RecursionError) as error:
            raise click.BadParameter(f"it starts with {{ and is not JSON: {error}.", param_hint="--replay") from None
    if not os.path.isdir(text):  # noqa: PTH112 - Path's raises for a name that is too long
        return [text]
    if files := sorted(path for path in Path(text).glob("[!.]*") if path.suffix.lower() in (".yaml", ".yml", ".json")):
        return files
    raise click.BadParameter(printable(f"the folder {text} holds no scenario file."), param_hint="--replay")


def _hunt(
    plans: list[tuple["Plan", "ScenarioSpec", "Overrides"]], gate: "Gate", given: Given, signals: list[int]
) -> "HuntReport":
    from mockserver.hunt.fixed import joined
    from mockserver.reports.report import HuntReport

    settings, results, command_seconds = _settings(given, gate), [], 0.0
    files: dict[str, Path] = {}
    started, own_started = real_time.monotonic(), time.process_time()
    for plan, world, overrides in plans:
        with driver_for(given, world, overrides) as driver, _progress_bar() as on_progress:
            results.append(carry_out(plan, settings, driver, given, signals, on_progress))
            if given["save"]:
                files |= {bug.id: _save(bug, given["save"], driver) for bug in results[-1].bugs if bug.id not in files}
        command_seconds += driver.command_seconds
    result, took = joined(results), real_time.monotonic() - started
    timings = {
        "seconds": took,
        "command_seconds": command_seconds,
        "own_seconds_per_case": (time.process_time() - own_started) / max(result.plays, 1),
    }
    is_slow = result.kind == "hunt" and (took > _SLOW_SECONDS or result.stopped_by == settings.terms.max_time)
    return HuntReport(
        result,
        settings,
        gate,
        subject=shlex.join(given["command"]),
        replay=lambda bug: None if given["replay"] else _replay_line(bug, files.get(bug.id), given),
        files=files,
        advice=[_USE_JOBS] if is_slow and not (_is_given("jobs") or driver.must_take_turns) else [],
        extras=timings if given["timings"] else {},
    )


@contextmanager
def _progress_bar() -> Iterator[Callable[[int, int], None] | None]:
    if not sys.stderr.isatty():
        yield None
        return
    with click.progressbar(length=1, label="Hunting", show_pos=True, show_eta=False, file=sys.stderr) as bar:

        def show(done: int, planned: int) -> None:
            # The plan grows as faults bring out new requests.
            bar.length, bar.finished = max(planned, 1), False
            bar.update(done - bar.pos)

        yield show


def _save(bug: "Bug", folder: Path, driver: "CommandDriver") -> Path:
    from mockserver.reports.saved import save

    setup = driver.leases.setup
    with writing(folder):
        return save(bug, folder, setup.world, setup.overrides, driver.leases.sandboxes.loader)


def _replay_line(bug: "Bug", file: Path | None, given: Given) -> str:
    """With those of the options that the user gave and the replay needs, as they can be typed again."""
    words = ["--replay", str(file) if file else json.dumps(bug.case.as_scenario(), separators=(",", ":"))]
    names = _REPLAYED if file else (*_SAVED, *_REPLAYED)
    for option in click.get_current_context().command.params:
        if option.name in names and _is_given(option.name):
            value = given[option.name]
            for each in value if isinstance(value, list | tuple) else [value]:
                text = f"{each:.15g}" if isinstance(each, float) else str(getattr(each, "pattern", each))
                words += [] if each is False or each is None else [option.opts[0], *[text] * (each is not True)]
    return shlex.join(["mockserver", "hunt", *words, "--", *given["command"]])


def _is_given(name: str) -> bool:
    return click.get_current_context().get_parameter_source(name) is not ParameterSource.DEFAULT


def _print(report: "HuntReport", given: Given) -> None:
    from mockserver.reports.formats import render, step_summary

    form = "text" if given["output"] else given["form"]
    if report.no_verdict:
        click.echo(render(report, "text"), err=True)
    if form != "text" or not report.no_verdict:
        click.echo(render(report, form))
    if given["form"] == "github" and (name := os.environ.get("GITHUB_STEP_SUMMARY")):
        with writing(Path(name)), Path(name).open("a", encoding="utf-8") as summary:
            summary.write(step_summary(report))
