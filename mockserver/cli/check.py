"""`check`."""

import sys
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
def check(
    files: tuple[Path, ...],
    dialect: str | None,
    hosts: tuple[str, ...],
    form: str,
    output: Path | None,
    strict: bool,
    ignore: list[str],
) -> None:
    """Check recorded traffic (HAR files) against the contract."""
    from mockserver.traffic.har.check import HarError, check_har, count_entries, read_har
    from mockserver.traffic.report import merged

    reports = []
    for file in files:
        try:
            content = read_har(file)
            total = count_entries(content)
            label, hidden = printable(str(file)), total < _LARGE_ENTRIES or not sys.stderr.isatty()
            with click.progressbar(
                length=total, label=label, file=sys.stderr, hidden=hidden, update_min_steps=100
            ) as bar:
                reports.append(check_har(str(file), content, dialect, hosts, lambda: bar.update(1)))
        except HarError as error:
            click.echo(printable(str(error)), err=True)
    # A report on the other files alone would read as a pass.
    if len(reports) < len(files):
        raise click.exceptions.Exit(1)
    report = merged(reports).without(ignore)
    emit_report(report, form, output, strict)
    raise click.exceptions.Exit(0 if report.passes(strict) else 1)
