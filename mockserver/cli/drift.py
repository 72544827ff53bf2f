"""The `drift` command: compare a running service with the mock."""

import math
import os
from pathlib import Path
from typing import TYPE_CHECKING

import click

from mockserver.cli import options
from mockserver.cli.output import write_file
from mockserver.cli.proxy import reach, upstream_option
from mockserver.text import did_you_mean, show, trimmed

if TYPE_CHECKING:
    import httpx


def _graph_id(context: click.Context, parameter: click.Parameter, text: str) -> str:
    from mockserver.simulation.world import is_graph_id

    if not is_graph_id(text):
        raise click.BadParameter("Give the id of a graph that the key may read, such as kg1a2b3c4d5e6f7a8b.")
    return text


def _credits(context: click.Context, parameter: click.Parameter, credits: float) -> float:
    if not 0 <= credits < math.inf:
        raise click.BadParameter("Give a number of credits, such as 100.")
    return credits


def _operation_ids(context: click.Context, parameter: click.Parameter, values: tuple[str, ...]) -> list[str]:
    from mockserver.contract.operations import operations

    ids = {each.lower(): each for each in operations()}
    names = options.split_names(context, parameter, values)
    for name in names:
        if name.lower() not in ids:
            remedy = did_you_mean(name, operations(), "Give one such as listOperatorThreads.")
            raise click.BadParameter(f"{show(name)} is not an operation's id. {remedy}")
    return [ids[name.lower()] for name in names]


@click.command()
@upstream_option
@options.option("--graph", required=True, metavar="ID", callback=_graph_id, help="A graph that the key may read.")
@options.option("--spend", default=0.0, metavar="CREDITS", callback=_credits, help="Allow runs, up to this budget.")
@options.dialect_option("Compare with this dialect. Default: the one that the upstream is nearer to.")
@options.option("--skip", multiple=True, metavar="OPERATION", callback=_operation_ids, help="Don't probe this one.")
@options.option("--dry-run", is_flag=True, help="List the probes, and send none.")
@options.format_options()
@options.option("--strict", is_flag=True, help="Fail on notes too.")
def drift(
    upstream: "httpx.URL",
    graph: str,
    spend: float,
    dialect: str | None,
    skip: list[str],
    dry_run: bool,
    form: str,
    output: Path | None,
    strict: bool,
) -> None:
    """Compare a running service with the mock, with the key in ROBOSYSTEMS_API_KEY.

    It changes nothing, and without --spend it spends nothing. The exit code is 1 for a difference that would break a
    client, and 2 if it could not compare.
    """
    import asyncio

    from mockserver.drift.comparison import compare, planned_probes
    from mockserver.drift.report import render

    if dry_run:
        click.echo("\n".join(asyncio.run(planned_probes(graph, spend, skip))))
        return
    key = trimmed(os.environ.get("ROBOSYSTEMS_API_KEY", ""))
    if not (key and key.isascii() and key.isprintable()):
        raise options.CantStart("Set ROBOSYSTEMS_API_KEY to an API key for the upstream, on one line.")
    comparison = asyncio.run(compare(reach(upstream), key, graph, dialect, spend, skip))
    if output:
        write_file(output, f"{render(comparison, form, strict)}\n".encode())
    click.echo(render(comparison, "text" if output else form, strict))
    raise click.exceptions.Exit(comparison.exit_code(strict))
