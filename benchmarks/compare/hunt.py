"""How long a whole hunt takes, beside the released commit's in the same run."""

import subprocess
from math import ceil
from statistics import median
from time import monotonic
from typing import Any

from benchmarks.calls import Unmeasurable
from benchmarks.compare.bench import RELEASED, Bench
from benchmarks.compare.targets import Target
from benchmarks.corpus.judging import hunt
from benchmarks.corpus.subjects import Subject, clients_of
from benchmarks.script import note, print_table
from benchmarks.servers import OURS, ROOT, environment

_SDK = Subject("examples/tutorial/with_sdk.py", ROOT / "examples/tutorial/with_sdk.py")
_RELEASED_JOBS = "2"
_AIM = 10  # times sooner


def measure(bench: Bench) -> list[Target]:
    rows, targets = [], []
    for client in (_SDK, *clients_of("first").values()):
        note(f"hunting {client.name}")
        ours = _hunt(client, bench.command(OURS), "auto", 3600)
        note(f"{ours['seconds']:.1f} s: {', '.join(bug['id'] for bug in ours['bugs']) or 'no bug'}")
        # Past the aim there is nothing to learn. A hunt that is stopped gives a ratio that is too low.
        max_time = min(bench.released_max_time, ceil(_AIM * ours["seconds"]))
        released = _hunt(client, bench.command(RELEASED), _RELEASED_JOBS, max_time)
        rows.append((client.name, *_cells(ours), *_cells(released)))
        if client is _SDK:
            ratio = ours["seconds"] / median(_one_run(bench) for _ in range(5))
            targets.append(Target(f"A hunt of {client.name}, over one `run`", ratio, "at most", 70, 30))
        else:
            ratio = released["seconds"] / ours["seconds"]
            targets.append(Target(f"A hunt of {client.name}: how much sooner", ratio, "at least", 5, _AIM))
    head = ("Client", "Cases", "Bugs", "Seconds", f"{RELEASED}: cases", "Bugs", "Seconds")
    print_table(f"A whole hunt, with `--jobs auto` and `--jobs {_RELEASED_JOBS}`", head, rows)
    return targets


def _hunt(client: Subject, mockserver: str, jobs: str, max_time: int) -> dict[str, Any]:
    report = hunt(client, "--jobs", jobs, "--max-time", str(max_time), mockserver=mockserver)
    if report is None:
        raise Unmeasurable(f"{client.name} can't be hunted by {mockserver}.")
    return report


def _cells(report: dict[str, Any]) -> tuple[str, str, str]:
    untried = f", and {report['untried']} untried" if report["untried"] else ""
    return f"{report['cases']}{untried}", str(len(report["bugs"])), f"{report['seconds']:.1f}"


def _one_run(bench: Bench) -> float:
    began, command = monotonic(), [bench.command(OURS), "run", "--", *_SDK.install(bench.folder)]
    subprocess.run(command, env=environment(), capture_output=True, check=True)
    return monotonic() - began
