"""Writing to the terminal and to files."""

import os
import queue
import sys
import threading
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

import click

from mockserver.cli.options import CantStart

if TYPE_CHECKING:
    from mockserver.traffic.report import Report

_BACKLOG = 10_000


class Console:
    """Prints from a thread, so that a pipe that no one reads can't block the server. Lines are then dropped."""

    def __init__(self) -> None:
        self._lines: queue.Queue[str | None] = queue.Queue(_BACKLOG)
        self._thread = threading.Thread(target=self._print_all, daemon=True)
        self._thread.start()

    def print(self, text: str | None) -> None:
        with suppress(queue.Full):
            self._lines.put_nowait(text)

    def close(self) -> None:
        self.print(None)
        self._thread.join(0.5)

    def _print_all(self) -> None:
        # Not through sys.stdout: a thread stuck in it would hold its lock while Python exits.
        with suppress(OSError):
            while (text := self._lines.get()) is not None:
                data = f"{text}\n".encode(sys.stdout.encoding, "backslashreplace")
                while data:
                    data = data[os.write(1, data) :]


def write_file(path: Path, content: bytes) -> None:
    """Whole or not at all, so that a failure leaves the earlier file."""
    try:
        if path.exists() and not path.is_file():
            path.write_bytes(content)
        else:
            with click.open_file(path, "wb", atomic=True) as file:
                file.write(content)
    except OSError as error:
        raise CantStart(f"{path} can't be written: {error.strerror}.") from None


def emit_report(report: "Report", form: str, output: Path | None, strict: bool, *, to_stderr: bool = False) -> None:
    from mockserver.traffic.formats import render

    if output is not None:
        write_file(output, f"{render(report, form, strict)}\n".encode())
    click.echo(render(report, "text" if output else form, strict), err=to_stderr)
