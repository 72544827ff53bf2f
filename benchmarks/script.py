"""What the two commands share: a scratch folder, progress notes and Markdown tables."""

import signal
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.servers import WORK


@contextmanager
def scratch() -> Iterator[Path]:
    # As an exception, a request to end also ends the servers that were started.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit("Stopped."))
    WORK.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=WORK) as folder:
        yield Path(folder)


def note(text: str) -> None:
    """On stderr, so that stdout is the report alone."""
    print(f"... {text}", file=sys.stderr, flush=True)


def print_table(title: str, head: Sequence[str], rows: Iterable[Sequence[str]], *, words: int = 1) -> None:
    """The first `words` columns are aligned left, and the rest right."""
    rule = ["---" if column < words else "--:" for column in range(len(head))]
    lines = [f"| {' | '.join(cells)} |" for cells in (head, rule, *rows)]
    print(f"### {title}", "", *lines, "", sep="\n", flush=True)
