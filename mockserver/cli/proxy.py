"""The `proxy` command: forward to a service, check both directions, and perhaps record."""

import threading
from pathlib import Path
from typing import TYPE_CHECKING

import click
from click.core import ParameterSource

from mockserver.cli import options
from mockserver.cli.output import Console, emit_report
from mockserver.server.sockets import Address, listen
from mockserver.signals import signals_held
from mockserver.text import printable

if TYPE_CHECKING:
    import httpx

    from mockserver.contract.exchange import Exchange
    from mockserver.proxy.upstream import Upstream
    from mockserver.server.listener import Listener


def _upstream_url(context: click.Context, parameter: click.Parameter, text: str) -> "httpx.URL":
    from mockserver.proxy.upstream import BadUpstream, upstream_url

    try:
        return upstream_url(text)
    except BadUpstream as error:
        raise click.BadParameter(str(error)) from None


upstream_option = options.option(
    "--upstream", required=True, metavar="URL", callback=_upstream_url, help="The service that requests are sent to."
)


def reach(url: "httpx.URL") -> "Upstream":
    """The way to an upstream, or else the command ends with the setting that is wrong."""
    from mockserver.proxy.upstream import BadUpstream, Upstream

    try:
        return Upstream(url)
    except BadUpstream as error:
        raise options.CantStart(printable(str(error))) from None


@click.command(context_settings={"allow_interspersed_args": False})
@click.argument("command", nargs=-1)
@upstream_option
@options.address_options
@options.tls_options
@options.dialect_option("Hold replies to this dialect. Default: either will do.")
@options.output_option("--record", "Write a scenario that replays what the service answered.")
@options.quiet_option
@options.report_options
@options.enable_option
def proxy(
    command: tuple[str, ...],
    upstream: "httpx.URL",
    host: str,
    port: int,
    tls_cert: Path | None,
    tls_key: Path | None,
    dialect: str | None,
    record: Path | None,
    quiet: bool,
    form: str,
    output: Path | None,
    strict: bool,
    ignore: list[str],
    enable: list[str],
) -> None:
    """Forward to a service and check both directions. The report comes on Ctrl-C.

    With a COMMAND, the proxy runs it with ROBOSYSTEMS_API_URL set to itself, on a free port, and ends with it. If
    COMMAND fails, its exit code is ours.
    """
    from mockserver.proxy.forwarding import Proxy
    from mockserver.proxy.recording_file import RecordingFile
    from mockserver.server.listener import Listener
    from mockserver.traffic.records import log_line

    if record and output and record.resolve() == output.resolve() and (record.is_file() or not record.exists()):
        raise options.CantStart(printable(f"--record and --output both name {record}. Give each a file of its own."))
    service = reach(upstream)
    if command and click.get_current_context().get_parameter_source("port") is ParameterSource.DEFAULT:
        port = 0
    with options.starting():
        address = listen(host, port, tls_cert, tls_key)
    _refuse_own_address(upstream, address)
    console = Console()
    recording = RecordingFile(record, lambda text: click.echo(text, err=True)) if record else None

    def observe(exchange: "Exchange") -> None:
        if recording:
            recording.add(exchange)
        if not (quiet or command):
            console.print(log_line(exchange))

    app = Proxy(service, dialect, observe, captures_all=recording is not None)
    listener = Listener(app, address, adds_date=False)
    listener.companion = app.close_when_cancelled
    # A second Ctrl-C must not cost the recording or the report.
    with signals_held() as held:
        if command:
            failure = _serve_command(listener, command)
        else:
            listener.on_start = lambda: console.print(f"mockserver proxy listening on {address.url}")
            listener.run_until_stopped()
            failure = 0
        console.close()
        is_recorded = recording is None or recording.close()
        report = app.journal.snapshot().report().select(enable=enable, ignore=ignore)
        if failure:
            report.add_gap("The command failed, so some of its traffic may never have been sent.", fails=False)
        # A text report keeps out of the command's own output.
        emit_report(report, form, output, strict, to_stderr=bool(command) and (form == "text" or output is not None))
        held.clear()
    raise click.exceptions.Exit(failure or (2 if not is_recorded else 0 if report.passes(strict) else 1))


def _serve_command(listener: "Listener", command: tuple[str, ...]) -> int:
    """Serves for as long as the command runs. Returns its exit code, as a shell would give it."""
    from mockserver.drivers.attached import Terminal
    from mockserver.drivers.environment import without_proxy_for_loopback

    terminal, serving = Terminal(), threading.Thread(target=listener.run_until_stopped)
    serving.start()
    try:
        with terminal.passing_signals(), options.starting():
            code = terminal.run(command, {"ROBOSYSTEMS_API_URL": listener.address.url, **without_proxy_for_loopback()})
    finally:
        listener.stop()
        serving.join()
    code = code or -next(iter(terminal.signals), 0)
    return code if code >= 0 else 128 - code


def _refuse_own_address(upstream: "httpx.URL", address: Address) -> None:
    """A loop that only a name lookup or another proxy would show is stopped at its first request instead."""
    port = upstream.port or {"http": 80, "https": 443}[upstream.scheme]
    hosts = {"localhost": ("127.0.0.1", "::1")}.get(upstream.host, (upstream.host,))
    for listening in address.sockets:
        own_host, own_port = listening.getsockname()[:2]
        if own_port == port and {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(own_host, own_host) in hosts:
            for each in address.sockets:
                each.close()
            raise options.CantStart(
                f"--upstream {upstream} is the proxy's own address. Start the service first, "
                "and give the proxy another port with --port."
            )
