"""Writing to the terminal and to files."""

import io
import os
import queue
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING

import click

from mockserver import files, limits
from mockserver.cli.options import CantStart
from mockserver.text import printable

if TYPE_CHECKING:
    from mockserver.traffic.report import Report


def escape_what_cant_be_shown() -> None:
    """Make stdout write an escape for a character that its code page lacks, as stderr does, and not raise."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")


class Console:
    """Prints from a thread, so that a pipe that no one reads can't block the server. Lines are then dropped."""

    def __init__(self) -> None:
        self._lines: queue.Queue[str | None] = queue.Queue(limits.LOG_LINES)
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
            while (text := self._lines.get()) is not None and sys.stdout:
                data = f"{text}\n".encode(os.device_encoding(1) or sys.stdout.encoding, "backslashreplace")
                while data:
                    data = data[os.write(1, data) :]


def write_file(path: Path, content: bytes) -> None:
    """Write a file whole, or end the command with the reason and leave the earlier file as it was."""
    with writing(path):
        files.write_file(path, content)


@contextmanager
def writing(path: Path) -> Iterator[None]:
    """End the command with the reason if the block can't write this file or folder."""
    try:
        yield
    except OSError as error:
        raise CantStart(printable(f"{path} can't be written: {error.strerror}.")) from None


def emit_report(report: "Report", form: str, output: Path | None, strict: bool, *, to_stderr: bool = False) -> None:
    """Print a report in its format. With `output`, write that to the file and print the text."""
    from mockserver.traffic.formats import render

    if output is not None:
        write_file(output, f"{render(report, form, strict)}\n".encode())
    shown = "text" if output else form
    text = render(report, shown, strict)
    # JSON and XML are for programs, which expect UTF-8 whatever the terminal's code page.
    click.echo(text if shown == "text" else text.encode(), err=to_stderr)
