"""How the pytest plugin's traffic reaches the report of a `run` around it: a file for each pytest process."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from mockserver.files import write_file
from mockserver.traffic.report import Report


@contextmanager
def report_for_run(folder: str | None) -> Iterator[Report | None]:
    """A report that is written into `run`'s folder when the block ends; None if there is no `run`."""
    if not folder or not Path(folder).is_dir():
        yield None
        return
    path, report = Path(folder, f"{os.urandom(8).hex()}.json"), Report()
    path.touch()  # so that `run` can tell if this process dies
    try:
        yield report
    finally:
        write_file(path, json.dumps(report.as_data()).encode())


def plugin_reports(folder: Path) -> Iterator[Report]:
    for path in sorted(folder.glob("*.json")):
        try:
            report = Report.from_data(json.loads(path.read_bytes()))
        except (OSError, ValueError):
            report = Report()
            report.add_gap("A pytest process ended before it had reported its traffic.")
        yield report
