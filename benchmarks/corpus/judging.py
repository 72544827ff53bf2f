"""Runs `mockserver drill` or `mockserver hunt` on one subject, and reads the verdict."""

import json
import subprocess
from dataclasses import dataclass
from enum import Enum
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from benchmarks.calls import Unmeasurable
from benchmarks.corpus.subjects import Subject
from benchmarks.servers import MOCKSERVER, environment

# The slowest correct client gives up on a stuck run within about 4 s.
_HANG_SECONDS = "10"
# Importing the SDK, or starting curl and jq for each poll, takes several times that on a busy machine.
_HEAVY_CLIENTS = {"with_sdk.py": "30", "ask.sh": "30"}


class Outcome(Enum):
    """What an exit code says."""

    CLEAN = 0
    BLAMED = 1
    NOT_JUDGED = 2


@dataclass(frozen=True)
class Verdict:
    """What one command said of one subject. `report` is a hunt's JSON, and is empty for a drill."""

    outcome: Outcome
    output: str
    report: dict[str, Any]

    @property
    def rules(self) -> list[str]:
        return sorted({bug["rule"] for bug in self.report.get("bugs", [])})


def judge(tool: str, subject: Subject, *options: str, parent: Path | None = None) -> Verdict:
    """`tool` is `drill` or `hunt`. The search ends at the first finding if the subject has a seeded bug."""
    with TemporaryDirectory(dir=parent) as folder:
        report = Path(folder, "report.json")
        timeout = _HEAVY_CLIENTS.get(subject.client, _HANG_SECONDS)
        command = [MOCKSERVER, tool, "--dialect", "both", "--timeout", timeout, *options]
        if tool == "hunt":
            command += ["--format", "json", "--timings", "--output", str(report)]
        if subject.mistake:
            command.append("--fail-fast")
        if subject.result_file:
            command += ["--result", subject.result_file]
        command += ["--", *subject.install(Path(folder))]
        done = subprocess.run(command, cwd=folder, env=environment(), capture_output=True, text=True)
        output = done.stdout + done.stderr
        # A traceback also exits with 1, and a usage error with 2. Neither is a verdict.
        crashed = done.returncode not in (0, 1, 2) or done.stderr.startswith(("Traceback", "Usage:"))
        if crashed or (tool == "hunt" and done.returncode != 2 and not report.exists()):
            raise Unmeasurable(f"`{tool}` on {subject.name} ended with {done.returncode}: {output[-2000:]}")
        return Verdict(Outcome(done.returncode), output, json.loads(report.read_bytes()) if report.exists() else {})
