"""The `check` command, which checks HAR files against the contract."""

import gc
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import click

from mockserver.cli import options
from mockserver.cli.output import emit_report
from mockserver.text import printable

_LARGE_ENTRIES = 2000


@click.command()
@click.argument("files", nargs=-1, required=True, type=click.Path(path_type=Path))
@options.dialect_option("Hold replies to this dialect. Default: either will do.")
@options.option("--api-host", "hosts", multiple=True, metavar="HOST", help="Check only requests to this host.")
@options.report_options
@options.enable_option
def check(
    files: tuple[Path, ...],
    dialect: str | None,
    hosts: tuple[str, ...],
    form: str,
    output: Path | None,
    strict: bool,
    ignore: list[str],
    enable: list[str],
) -> None:
    """Check recorded traffic (HAR files) against the contract."""
    from mockserver.traffic.har.check import check_file
    from mockserver.traffic.har.files import HarError
    from mockserver.traffic.report import merged

    reports = []
    for file in files:
        try:
            with _without_collector():
                reports.append(check_file(file, dialect, hosts, _progress))
        except HarError as error:
            click.echo(printable(str(error)), err=True)
    # A report on the other files alone would read as a pass.
    if len(reports) < len(files):
        raise click.exceptions.Exit(1)
    report = merged(reports).select(enable=enable, ignore=ignore)
    for file, each in zip(files, reports, strict=True):
        if report.counts["checked"] and not each.counts["checked"]:
            report.add_gap(f"{file} holds no request that could be checked.", fails=False)
    emit_report(report, form, output, strict)
    raise click.exceptions.Exit(0 if report.passes(strict) else 1)


@contextmanager
def _progress(file: Path, content: bytes) -> Iterator[Callable[[], None]]:
    """Gives a function to call for each entry, which moves a bar if the file is large and someone is watching."""
    total = content.count(b'"startedDateTime"') if sys.stderr.isatty() else 0
    if total < _LARGE_ENTRIES:
        yield lambda: None
        return
    with click.progressbar(length=total, label=printable(str(file)), file=sys.stderr, update_min_steps=100) as bar:
        yield lambda: bar.update(1)


@contextmanager
def _without_collector() -> Iterator[None]:
    """Checking makes millions of objects and no cycles, so looking for cycles only costs time."""
    gc.disable()
    try:
        yield
    finally:
        gc.enable()
