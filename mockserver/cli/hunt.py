"""`hunt`."""

import json
import shlex
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from mockserver import real_time
from mockserver.cli import options
from mockserver.cli.judging import judging_options, quoted_output, seconds, staged
from mockserver.cli.output import write_file
from mockserver.text import printable

if TYPE_CHECKING:
    from mockserver.drills.case import Case
    from mockserver.drills.hunt import HuntResult
    from mockserver.drills.hunt_report import Story
    from mockserver.drills.stage import Stage

# The options that a replay needs as well. A saved file holds the first three itself.
_REPLAYED = ("scenario", "seed", "speed", "folder", "lenient", "timeout", "results", "gave_up", "enable", "ignore")


@click.command(context_settings={"allow_interspersed_args": False})
@click.argument("command", nargs=-1, required=True)
@options.dialect_option("Hunt in one dialect only. Default: both.", "both")
@options.option("--max-time", default="5m", show_default=True, callback=seconds, help="Stop the search after this.")
@options.option("--no-pairs", is_flag=True, help="Try single faults only.")
@options.option(
    "--save", type=click.Path(file_okay=False, path_type=Path), metavar="DIR", help="Write each bug here as a scenario."
)
@options.option("--replay", metavar="FILE", help="Play one saved scenario, or one given as JSON, and don't search.")
@judging_options
@options.option(
    "--format", "form", type=click.Choice(["text", "json", "junit"]), default="text", help="The report's format."
)
@options.output_option("--output", "Write the report to this file, and print it as text.")
@options.option("--timings", is_flag=True, help="Add to the JSON report how long the hunt took.")
def hunt(command: tuple[str, ...], **given: Any) -> None:
    """Search for the faults that break a command.

    COMMAND runs once for each fault at each of its requests, with the variables of `run` and an empty folder in
    MOCKSERVER_CASE_DIR. The exit code is 1 if a bug is found, and 2 if COMMAND can't be hunted.
    """
    from mockserver.drills import hunt as hunting
    from mockserver.drills.baseline import NoBaseline
    from mockserver.drills.search import Limits
    from mockserver.drills.stage import Interrupted

    case = _replayed_case(given) if given["replay"] else None
    _check_folder(given["save"])
    signals: list[int] = []
    with staged(command, given, signals) as stage:
        started = real_time.monotonic(), time.process_time()
        try:
            if case:
                result = hunting.replay(stage, case)
            else:
                dialects = [str(each) for each in options.dialects_of(given["dialect"] or "both")]
                limits = Limits(given["max_time"], given["jobs"], not given["no_pairs"], given["fail_fast"])
                with _progress_bar() as on_progress:
                    result = hunting.hunt(stage, dialects, limits, on_progress)
        except NoBaseline as error:
            message = "\n".join(map(printable, str(error).splitlines()))
            raise options.CantStart(
                f"Can't hunt this command. {message}\n{quoted_output(error.trial)}".strip()
            ) from None
        except Interrupted:
            click.echo("Interrupted before any case was tried.", err=True)
            raise click.exceptions.Exit(128 + signals[0]) from None
        result.stopped_by = "a signal" if signals else result.stopped_by
        timings = {
            "seconds": real_time.monotonic() - started[0],
            "command_seconds": stage.command_seconds,
            "own_seconds_per_case": (time.process_time() - started[1]) / max(stage.plays, 1),
        }
        stories = _stories(result, stage, given)
        _report(shlex.join(command), result, stories, given, timings if given["timings"] else {})
    if signals:
        raise click.exceptions.Exit(128 + signals[0])
    if not (stories or result.tried or case):
        raise options.CantStart("No case was tried within --max-time. Raise it.")
    raise click.exceptions.Exit(1 if stories else 0)


def _replayed_case(given: dict[str, Any]) -> "Case":
    """Read --replay. What the file says of the world and the seed goes into `given`."""
    from dataclasses import replace

    from mockserver.drills.saved import read_replay
    from mockserver.scenario.loader import Loader

    spec = given["replay"]
    if spec.startswith("{"):
        try:
            spec = json.loads(spec)
        except (ValueError, RecursionError) as error:
            raise click.BadParameter(f"it starts with {{ and is not JSON: {error}.", param_hint="--replay") from None
    with options.starting():
        world, seed, case = read_replay(spec, Loader(given["folder"]), given["scenario"])
    given["scenario"] = world or given["scenario"]
    given["seed"] = seed if given["seed"] is None else given["seed"]
    return case if given["dialect"] in (None, "both") else replace(case, dialect=given["dialect"])


def _check_folder(folder: Path | None) -> None:
    """Tried at the start, so that a long hunt doesn't end with nowhere to save."""
    from mockserver.files import check_writable

    try:
        if folder is not None:
            folder.mkdir(parents=True, exist_ok=True)
            check_writable(folder / ".mockserver-probe")
    except OSError as error:
        raise click.BadParameter(
            printable(f"{folder} can't be written: {error.strerror}."), param_hint="--save"
        ) from None


@contextmanager
def _progress_bar() -> Iterator[Callable[[int, int], None]]:
    if not sys.stderr.isatty():
        yield lambda done, planned: None
        return
    with click.progressbar(length=1, label="Hunting", show_pos=True, show_eta=False, file=sys.stderr) as bar:

        def show(done: int, planned: int) -> None:
            # The plan grows as faults bring out new requests.
            bar.length, bar.finished = planned, False
            bar.update(done - bar.pos)

        yield show


def _stories(result: "HuntResult", stage: "Stage", given: dict[str, Any]) -> list["Story"]:
    """Save each bug if that is asked for, and give it the command that replays it."""
    from mockserver.drills.hunt_report import Story, cases_showing
    from mockserver.drills.saved import file_name, scenario_text, world_of
    from mockserver.drills.story import service_did

    stories, settings, folder = [], stage.settings, given["save"]
    for found in result.found:
        case, file = found.trial.case, None
        if folder is not None:
            uses = world_of(settings.world, stage.sandboxes.loader, folder)
            description = f"{service_did(found.trial)} This showed the bug {found.bug.rule}."
            file = folder / file_name(found.bug.rule, case)
            write_file(file, scenario_text(case, description, uses, settings.overrides).encode())
        replayed = str(file) if file else json.dumps(case.as_scenario(), separators=(",", ":"))
        flags = _flags(_REPLAYED[3:] if file else _REPLAYED)
        line = shlex.join(["mockserver", "hunt", "--replay", replayed, *flags, "--", *settings.command])
        stories.append(Story(found, cases_showing(result, found), None if result.is_replay else line, file))
    return stories


def _flags(names: tuple[str, ...]) -> list[str]:
    """Those of these options that the user gave, as they can be typed again."""
    context, words = click.get_current_context(), []
    for option in context.command.params:
        if option.name in names and context.get_parameter_source(option.name) is not click.core.ParameterSource.DEFAULT:
            value = context.params[option.name]
            for each in value if isinstance(value, list | tuple) else [value]:
                text = f"{each:g}" if isinstance(each, float) else str(getattr(each, "pattern", each))
                words += [] if each is False else [option.opts[0]] if each is True else [option.opts[0], text]
    return words


def _report(
    command: str, result: "HuntResult", stories: list["Story"], given: dict[str, Any], timings: dict[str, float]
) -> None:
    from mockserver.drills import hunt_report

    def render(form: str) -> str:
        if form == "json":
            return json.dumps(hunt_report.as_json(result, stories) | timings, indent=2)
        return (hunt_report.as_junit if form == "junit" else hunt_report.as_text)(result, stories)

    click.echo(render("text" if given["output"] else given["form"]))
    for path, form in ((given["output"], given["form"]), (given["junit"], "junit")):
        if path:
            write_file(path, f"{render(form)}\n".encode())
    if given["html"]:
        from mockserver.drills.page import hunt_page

        write_file(given["html"], hunt_page(command, result, stories).encode())
