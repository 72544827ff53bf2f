"""`run`."""

import tempfile
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from mockserver.cli import options
from mockserver.cli.judging import port_option, seconds
from mockserver.cli.output import emit_report
from mockserver.drivers.environment import PLUGIN_DIALECT, REPORT_DIR, VARIABLES, mock_variables

if TYPE_CHECKING:
    from mockserver.drivers.attached import Terminal
    from mockserver.sandboxes.registry import Sandboxes
    from mockserver.traffic.report import Report

_EPILOG = "\b\nCOMMAND gets these variables:\n" + "\n".join(f"  {name:26} {text}" for name, text in VARIABLES.items())


@click.command(context_settings={"allow_interspersed_args": False}, epilog=_EPILOG)
@click.argument("command", nargs=-1, required=True)
@options.option("--scenario", default="default", show_default=True, help="A name or a file.")
@options.simulation_options
@options.dialect_option("With both, COMMAND runs once in each.", "both")
@options.option("--tls", is_flag=True, help="Serve HTTPS, with a certificate that only COMMAND trusts.")
@port_option
# It reads no variable: MOCKSERVER_TIMEOUT is for one case of a hunt or a drill, and this may be a whole suite.
@click.option("--timeout", callback=seconds, help="End COMMAND after this long, and exit 124.")
@options.report_options
@options.enable_option
def run(
    command: tuple[str, ...],
    scenario: str,
    lenient: bool,
    folder: Path | None,
    dialect: str | None,
    tls: bool,
    port: int,
    timeout: float | None,
    form: str,
    output: Path | None,
    strict: bool,
    ignore: list[str],
    enable: list[str],
    **given: Any,
) -> None:
    """Run a command against the mock, then check its traffic.

    If COMMAND fails, its exit code is ours.
    """
    from mockserver.drivers.attached import Terminal
    from mockserver.sandboxes.registry import Sandboxes
    from mockserver.traffic.report import merged

    terminal, exit_codes, reports = Terminal(timeout), [], []
    with terminal.passing_signals(), options.starting():
        for each in options.dialects_of(dialect):
            if terminal.signals:
                break
            sandboxes = Sandboxes(scenario, options.overrides_from(given, each), lenient=lenient, folder=folder)
            if dialect == "both":
                click.echo(f"mockserver: dialect {each}", err=True)
            exit_code, report = _run_once(command, terminal, sandboxes, tls, port)
            exit_codes.append(exit_code)
            reports.append(report)
        report = merged(reports).select(enable=enable, ignore=ignore)
        if terminal.signals:
            report.add_gap("A signal interrupted the run, so some of the traffic may never have been sent.")
        elif report.counts["checked"] and not all(each.counts["checked"] for each in reports):
            report.add_gap("In one dialect the command made no request.")
        if terminal.has_timed_out:
            report.add_gap(f"The command was ended after {timeout:g} s. If it needs longer, raise --timeout.")
        elif any(exit_codes):
            report.add_gap("The command failed, so some of its traffic may never have been sent.", fails=False)
        # A text report keeps out of the command's own output.
        emit_report(report, form, output, strict, to_stderr=form == "text" or output is not None)
    if failure := next(filter(None, exit_codes), -terminal.signals[0] if terminal.signals else 0):
        raise click.exceptions.Exit(failure if failure > 0 else 128 - failure)
    raise click.exceptions.Exit(0 if report.passes(strict) else 1)


def _run_once(
    command: tuple[str, ...], terminal: "Terminal", sandboxes: "Sandboxes", tls: bool, port: int
) -> tuple[int, "Report"]:
    from mockserver.drivers.run_reports import plugin_reports
    from mockserver.sandboxes.archive import Archive
    from mockserver.sandboxes.sandbox import DEFAULT
    from mockserver.server.background import Background
    from mockserver.traffic.report import merged

    sandboxes.archive = Archive()
    with ExitStack() as stack:
        folder = stack.enter_context(tempfile.TemporaryDirectory(prefix="mockserver-run-"))
        variables = {REPORT_DIR: folder, PLUGIN_DIALECT: sandboxes.overrides.dialect or ""}
        certificate: dict[str, Any] = {}
        if tls:
            from mockserver.server.tls import throwaway_certificate

            made = stack.enter_context(throwaway_certificate())
            certificate = {"tls_cert": made.cert, "tls_key": made.key}
            variables |= made.variables
        server = Background(sandboxes, "127.0.0.1", port, **certificate)
        try:
            exit_code = terminal.run(command, variables | mock_variables(server.url, server.commands.state(DEFAULT)))
        finally:
            server.stop()
        # After the stop, so that a stream which the command left open counts as left.
        own, plugins = server.commands.report_on_all(), list(plugin_reports(Path(folder)))
    # With only the plugin's traffic, our own scenario went unused and that is no mistake.
    return exit_code, merged(plugins if plugins and not own.counts.total() else [own, *plugins])
