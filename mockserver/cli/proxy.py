"""`proxy`."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from mockserver.cli import options
from mockserver.cli.output import Console, emit_report, write_file

if TYPE_CHECKING:
    from mockserver.contract.exchange import Exchange

_SAVE_SECONDS = 5


@click.command()
@options.option("--upstream", required=True, metavar="URL", help="The one service that requests are sent to.")
@options.address_options
@options.dialect_option("Hold replies to this dialect. Default: either will do.")
@options.output_option("--record", "Write a scenario that replays the runs and audit entries seen.")
@options.quiet_option
@options.report_options
def proxy(
    upstream: str,
    host: str,
    port: int,
    dialect: str | None,
    record: Path | None,
    quiet: bool,
    form: str,
    output: Path | None,
    strict: bool,
    ignore: list[str],
) -> None:
    """Forward to a service and check both directions. The report comes on Ctrl-C."""
    import asyncio
    from concurrent.futures import ThreadPoolExecutor

    from mockserver.proxy.forwarding import Proxy, upstream_url
    from mockserver.proxy.recording import Recorder
    from mockserver.server.listener import Listener
    from mockserver.server.sockets import listen
    from mockserver.traffic.records import log_line

    try:
        target = upstream_url(upstream)
    except ValueError as error:
        raise click.BadParameter(str(error), param_hint="--upstream") from None
    with options.starting():
        address = listen(host, port)
    console, recorder = Console(), Recorder()
    # One thread does all the recording, in order and off the requests' path.
    scribe = ThreadPoolExecutor(1)

    def observe(exchange: "Exchange") -> None:
        if record:
            scribe.submit(recorder.take, exchange)
        if not quiet:
            console.print(log_line(exchange))

    def save(path: Path) -> int:
        text, left_out = recorder.scenario()
        write_file(path, text.encode())
        return left_out

    async def keep_saving() -> None:
        """So that a kill loses a few seconds and not the session."""
        saved = 0
        try:
            while True:
                await asyncio.sleep(_SAVE_SECONDS)
                if record and saved != (saved := app.journal.total):
                    await asyncio.wrap_future(scribe.submit(save, record))
        finally:
            await app.close()

    app = Proxy(target, dialect, observe)
    listener = Listener(app, address, adds_date=False)
    listener.companion = keep_saving
    listener.on_start = lambda: console.print(f"mockserver proxy listening on {address.url}")
    listener.run_until_stopped()
    console.close()
    scribe.shutdown()
    if record and app.journal.total:
        left_out = save(record)
        omission = f" {left_out:,} items were left out: odd in shape, or past a scenario's size." if left_out else ""
        click.echo(f"Recorded {record}.{omission}", err=True)
    report = app.journal.checker()().without(ignore)
    emit_report(report, form, output, strict)
    raise click.exceptions.Exit(0 if report.passes(strict) else 1)
