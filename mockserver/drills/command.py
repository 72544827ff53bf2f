"""Runs a user's command against a fresh server, and checks the traffic."""

import os
import signal
import subprocess
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Any

from mockserver.sandboxes.archive import Archive
from mockserver.sandboxes.registry import Sandboxes
from mockserver.sandboxes.sandbox import DEFAULT
from mockserver.server.background import Background
from mockserver.server.sockets import StartError
from mockserver.text import printable
from mockserver.traffic.report import Report

_KEPT_OUTPUT = 4000
_SIGNALS = [getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP", "SIGQUIT") if hasattr(signal, name)]


@dataclass(frozen=True, slots=True)
class CommandResult:
    exit_code: int | None  # None: it hung; below 0: a signal ended it
    output: str
    report: Report
    runs: int
    credits: float
    signalled: int | None  # the signal that we were sent meanwhile


def try_command(command: Sequence[str], sandboxes: Sandboxes, time_limit: float | None = None) -> CommandResult:
    """With a time limit the command's output is kept; without, the command has the terminal."""
    sandboxes.archive = Archive()
    served = sandboxes.by_name[DEFAULT]
    server = Background(sandboxes, "127.0.0.1", 0)
    try:
        access = served.access()
        environment = {
            **os.environ,
            "ROBOSYSTEMS_API_URL": server.url,
            # Set even if the scenario has none, so that a real key in the environment is not used.
            "ROBOSYSTEMS_API_KEY": access.api_key or "",
            "MOCKSERVER_GRAPH_ID": access.graph_id or "",
            "MOCKSERVER_TOKEN": access.token or "",
            "MOCKSERVER_SCENARIO": served.scenario.name,
            "MOCKSERVER_DIALECT": served.scenario.dialect.name,
        }
        signals: list[int] = []
        if time_limit is None:
            exit_code, output = _run_attached(command, environment, signals), ""
        else:
            exit_code, output = _run_limited(command, environment, signals, time_limit)
        summaries = server.commands.list_sandboxes()
    finally:
        server.stop()
    # After the stop, so that a stream which the command left open counts as left.
    report = server.commands.report_on_all()
    runs, credits = (sum(summary[key] for summary in summaries) for key in ("runs", "credits_spent"))
    return CommandResult(exit_code, output, report, runs, credits, signals[0] if signals else None)


def _spawn(command: Sequence[str], environment: dict[str, str], **settings: Any) -> subprocess.Popen[bytes]:
    try:
        return subprocess.Popen(command, env=environment, **settings)
    except OSError as error:
        raise StartError(printable(f"Can't run {command[0]}: {error.strerror}.")) from None


@contextmanager
def _on_signals(handle: Callable[[int], None], seen: list[int]) -> Iterator[None]:
    def handler(number: int, frame: object) -> None:
        seen.append(number)
        handle(number)

    earlier = {
        number: signal.signal(number, handler) for number in _SIGNALS if signal.getsignal(number) != signal.SIG_IGN
    }
    try:
        yield
    finally:
        for number, previous in earlier.items():
            signal.signal(number, previous)


def _run_attached(command: Sequence[str], environment: dict[str, str], signals: list[int]) -> int | None:
    children: list[subprocess.Popen[bytes]] = []

    def forward(number: int) -> None:
        # The terminal sends Ctrl-C to the command itself, and many programs take a second one as "quit now".
        if children and not (number == signal.SIGINT and _has_terminal()):
            children[0].send_signal(number)

    with _on_signals(forward, signals):
        children.append(_spawn(command, environment))
        for number in list(signals):
            children[0].send_signal(number)
        return children[0].wait()


def _has_terminal() -> bool:
    for descriptor in (0, 1, 2):
        with suppress(OSError):
            return os.name == "nt" or os.tcgetpgrp(descriptor) == os.getpgrp()
    return False


def _run_limited(
    command: Sequence[str], environment: dict[str, str], signals: list[int], seconds: float
) -> tuple[int | None, str]:
    with tempfile.TemporaryFile() as log:
        # In a session of its own, so that what it starts can be ended with it.
        child = _spawn(command, environment, stdin=subprocess.DEVNULL, stdout=log, stderr=log, start_new_session=True)
        exit_code = None
        with _on_signals(lambda _: _kill_all(child), signals), suppress(subprocess.TimeoutExpired):
            exit_code = child.wait(seconds)
        _kill_all(child)
        child.wait()
        log.seek(max(0, log.seek(0, os.SEEK_END) - _KEPT_OUTPUT))
        return exit_code, log.read().decode(errors="replace")


def _kill_all(child: subprocess.Popen[bytes]) -> None:
    with suppress(ProcessLookupError, PermissionError):
        if os.name == "nt":
            child.kill()
        else:
            os.killpg(child.pid, signal.SIGKILL)
