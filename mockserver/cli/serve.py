"""`serve` and `demo`."""

import gc
import shlex
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from mockserver.cli import options, variables
from mockserver.cli.output import Console, write_file
from mockserver.signals import signals_held
from mockserver.text import plural, printable

if TYPE_CHECKING:
    from mockserver.sandboxes.registry import Sandboxes
    from mockserver.sandboxes.sandbox import Sandbox
    from mockserver.scenario.model import Speed
    from mockserver.server.sockets import Address

_serve_options = options.together(
    click.argument("scenario", default="default", cls=variables.Argument, envvar="MOCKSERVER_SCENARIO"),
    options.address_options,
    options.tls_options,
    options.simulation_options,
    options.dialect_option("Follow the published reference (the default), or the service's source."),
    options.quiet_option,
    options.option("--watch", is_flag=True, help="Reload when a scenario file changes."),
    options.output_option("--har", "On stopping, write the traffic to this HAR file."),
    options.option("--control-token", help="The bearer token of the control API, which needs one beyond loopback."),
)


@click.command()
@_serve_options
def serve(**settings: Any) -> None:
    """Serve a scenario: a built-in name or a file."""
    _serve(**settings)


@click.command()
@_serve_options
@options.option("--no-browser", is_flag=True, help="Only print the inspector's URL.")
def demo(speed: "Speed | None", no_browser: bool, **settings: Any) -> None:
    """Serve at real speed, unless the scenario sets one, and open the inspector."""
    from mockserver.scenario.loader import Loader

    with options.starting():
        layers = Loader(settings["folder"]).load(settings["scenario"]).layers
    has_own_speed = any("speed" in layer.source.data.get("clock", ()) for layer in layers)
    _serve(speed=speed or (None if has_own_speed else 1), opens_browser=not no_browser, **settings)


def _serve(
    scenario: str,
    host: str,
    port: int,
    tls_cert: Path | None,
    tls_key: Path | None,
    lenient: bool,
    folder: Path | None,
    dialect: str | None,
    quiet: bool,
    watch: bool,
    har: Path | None,
    control_token: str | None,
    opens_browser: bool = False,
    **given: Any,
) -> None:
    # Starting makes many objects and no garbage, so collecting would only slow it, now and in every later pass.
    gc.disable()
    click.get_current_context().call_on_close(gc.enable)
    from mockserver.app import build_app
    from mockserver.control.guard import Guard
    from mockserver.sandboxes.archive import Archive
    from mockserver.sandboxes.registry import Sandboxes
    from mockserver.sandboxes.sandbox import DEFAULT
    from mockserver.server.listener import Listener
    from mockserver.server.sockets import listen

    with options.starting():
        sandboxes = Sandboxes(scenario, options.overrides_from(given, dialect), lenient=lenient, folder=folder)
        address = listen(host, port, tls_cert, tls_key)
    sandboxes.archive = Archive() if har else None
    console = Console()
    observer = None
    if not quiet:
        from mockserver.traffic.records import log_line

        observer = lambda exchange: console.print(log_line(exchange))  # noqa: E731
    listener = Listener(build_app(sandboxes, Guard(control_token, address.is_exposed), observer), address)
    if watch:
        from mockserver.server.watch import follow_files

        listener.companion = partial(follow_files, sandboxes, console.print)

    def announce() -> None:
        console.print(f"mockserver listening on {address.url}")
        if not quiet:
            console.print(_welcome(address, sandboxes.by_name[DEFAULT], tls_cert, has_token=bool(control_token)))
        if opens_browser:
            _open_browser(f"{_friendly_url(address)}/_mock/")
        gc.freeze()
        # Requests free what they make, so passes find little and pause clients. Refilling a journal stays below this.
        gc.set_threshold(100_000)
        gc.enable()

    listener.on_start = announce
    # The first signal stops the listener. Any more are dropped, so that they can't cost the file.
    with signals_held() as held:
        listener.run_until_stopped()
        console.close()
        try:
            if har:
                _save_traffic(sandboxes, har)
        finally:
            held.clear()


def _save_traffic(sandboxes: "Sandboxes", file: Path) -> None:
    import orjson

    from mockserver.control.commands import Commands

    har = Commands(sandboxes).har_of_all()
    kept, dropped = len(har["log"]["entries"]), har["log"].get("_dropped", 0)
    if not (kept or dropped) and file.is_file() and file.stat().st_size:
        _warn(f"No request came, so the earlier {file} was left as it is.")
        return
    write_file(file, orjson.dumps(har))
    if dropped:
        _warn(f"{file} is incomplete: the journals kept {kept:,} of {plural(kept + dropped, 'request')}.")


def _warn(text: str) -> None:
    with suppress(OSError):  # after SIGHUP there may be no terminal
        click.echo(printable(text), err=True)


def _open_browser(url: str) -> None:
    import threading
    import webbrowser

    # A browser that runs in the terminal returns only when it is closed.
    threading.Thread(target=webbrowser.open, args=(url,), daemon=True).start()


def _friendly_url(address: "Address") -> str:
    # The real console's development policy allows localhost and not 127.0.0.1.
    return address.url.replace("//127.0.0.1:", "//localhost:")


def _welcome(address: "Address", sandbox: "Sandbox", tls_cert: Path | None, has_token: bool) -> str:
    url, scenario, access = _friendly_url(address), sandbox.scenario, sandbox.access()
    speed = scenario.speed if isinstance(scenario.speed, str) else f"{scenario.speed:g}"
    is_off = address.is_exposed and not has_token
    rows = {
        "Scenario": f"{scenario.name} (dialect {scenario.dialect.name}, seed {scenario.seed}, speed {speed})",
        "URL": url,
        "API key": access.api_key or "none; add users to the scenario",
        "Graph": access.graph_id or "none; add graphs to the scenario",
        "Inspector": "off beyond loopback; turn it on with --control-token" if is_off else f"{url}/_mock/",
    }
    lines = ["", *(f"  {label:11}{printable(value)}" for label, value in rows.items()), ""]
    if access.api_key and access.graph_id:
        curl = ["curl", f"{url}/v1/graphs/{access.graph_id}/operator?mode=sync", "-H", f"X-API-Key: {access.api_key}"]
        curl += [
            "-H",
            "Content-Type: application/json",
            "-d",
            '{"message": "What was the revenue of Apple in Q4 2023?"}',
        ]
        curl += ["--cacert", str(tls_cert.resolve())] if tls_cert else []
        lines += [f"  {printable(shlex.join(curl))}", ""]
    return "\n".join(lines)
