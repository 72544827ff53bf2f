"""Runs `mockserver hunt` on one subject, and reads its report."""

import json
import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from benchmarks.calls import Unmeasurable
from benchmarks.corpus.subjects import Subject
from benchmarks.servers import MOCKSERVER, environment


def hunt(subject: Subject, *options: str, mockserver: str = MOCKSERVER) -> dict[str, Any] | None:
    """The JSON report, or None if the subject fails with no fault, so that there is no verdict."""
    with TemporaryDirectory() as folder:
        report = Path(folder, "report.json")
        command = [mockserver, "hunt", "--timeout", str(subject.timeout), "--format", "json", "--timings"]
        command += ["--output", str(report), *(f"--result={each}" for each in subject.results), *options]
        command += ["--", *subject.install(Path(folder))]
        done = subprocess.run(command, cwd=folder, env=environment(), capture_output=True, text=True)
        # A traceback also exits with 1, and a usage error with 2. Neither is a verdict.
        if done.stderr.startswith(("Traceback", "Usage:")) or not (report.exists() or done.returncode == 2):
            raise Unmeasurable(f"The hunt of {subject.name} ended with {done.returncode}: {done.stderr[-2000:]}")
        return json.loads(report.read_bytes()) if done.returncode != 2 else None
