"""How long a user's test suite takes on mockserver, and on libraries that serve canned replies."""

import json
import shutil
import subprocess
from collections import defaultdict
from dataclasses import dataclass
from math import ceil
from pathlib import Path
from statistics import median
from time import perf_counter

from benchmarks.calls import GRAPH, Call, Client, Unmeasurable, stream
from benchmarks.compare.bench import Bench, spread
from benchmarks.compare.installs import Install, install
from benchmarks.compare.targets import Target
from benchmarks.script import note, print_table
from benchmarks.servers import ROOT, environment, serving

PINS = {"pytest-httpserver": "1.2.1", "respx": "0.23.1"}
_SIZES = (1, 200, 1000)
_PLUGIN, _APP = "mockserver's plugin", "`create_app()`, in process"
_HTTPSERVER, _RESPX = "pytest-httpserver", "respx, in process"
_EMPTY, _ALONE = "An empty test in our install", "mockserver's plugin, with other packages' plugins off"


@dataclass(frozen=True)
class _Suite:
    name: str
    install: Install
    arguments: tuple[str, ...]
    sizes: tuple[int, ...] = _SIZES


def measure(bench: Bench) -> list[Target]:
    folder = bench.folder / "suites"
    shutil.copytree(Path(__file__).with_name("suites"), folder, ignore=shutil.ignore_patterns("__pycache__"))
    (folder / "pytest.ini").write_text("[pytest]\n")  # or pytest would find this project's settings further up
    (folder / "canned.json").write_text(json.dumps(_record_replies(bench)))
    suites = _suites(bench.folder)
    cold = _time_all(suites, folder, bench.suite_rounds, is_cold=True)
    for suite in suites:
        _time(suite, 1, folder)  # leaves its bytecode
    warm = _time_all(suites, folder, bench.suite_rounds, is_cold=False)
    for title, times in (("with bytecode cached", warm), ("with no bytecode cached", cold)):
        print_table(
            f"A test suite {title}: seconds from pytest's spawn to its exit, median (range)",
            ("On", *(f"{size:,} test{'s' * (size > 1)}" for size in _SIZES)),
            [
                (suite.name, *(spread(times[suite.name, n], "{:.2f}") if n in suite.sizes else "" for n in _SIZES))
                for suite in suites
            ],
        )

    def against(other: str, size: int) -> tuple[str, float]:
        return f"A suite of {size:,} / {other}", median(warm[_PLUGIN, size]) / median(warm[other, size])

    return [
        Target(*against(_EMPTY, 1), "at most", 1.3, 1.1),
        Target(*against(_HTTPSERVER, 200), "at most", 1.5, 1),
        Target(*against(_HTTPSERVER, 1000), "at most", 1.5, 1),
    ]


def _suites(folder: Path) -> list[_Suite]:
    """Each library has an install of its own, as pytest loads the plugins of all that is installed."""
    ours = install(folder / "suite-on-mockserver", str(ROOT), "pytest", compiled=False)
    httpserver, respx = (
        install(folder / f"suite-on-{name}", f"{name}=={version}", "pytest", "httpx", compiled=False)
        for name, version in PINS.items()
    )
    return [
        _Suite(_PLUGIN, ours, ("on_plugin.py",)),
        _Suite(_HTTPSERVER, httpserver, ("on_httpserver.py",)),
        _Suite(_APP, ours, ("on_app.py",)),
        _Suite(_RESPX, respx, ("on_respx.py",)),
        _Suite(_EMPTY, ours, ("empty.py",), sizes=(1,)),
        _Suite(_ALONE, ours, ("on_plugin.py", "--disable-plugin-autoload", "-p", "mockserver"), sizes=(1,)),
    ]


def _record_replies(bench: Bench) -> list[dict[str, object]]:
    """Our server's replies to one visit, for the peers to serve."""
    replies: list[dict[str, object]] = []
    with serving(bench.ours) as server, Client(server.port) as client:

        def record(call: Call) -> str:
            reply = client.begin(call)
            body = reply.read().decode()
            head = {"status": reply.status, "content_type": reply.headers["content-type"]}
            replies.append({"method": call.method, "path": call.target, **head, "body": body})
            return body

        started = record(Call("POST", f"/v1/graphs/{GRAPH}/operator", b'{"message": "Who paid invoice 0?"}'))
        operation_id = json.loads(started)["operation_id"]
        record(stream(operation_id))
        record(Call("GET", f"/v1/operations/{operation_id}/status"))
        record(Call("GET", f"/v1/graphs/{GRAPH}/audit/mutations"))
    return replies


def _time_all(suites: list[_Suite], folder: Path, rounds: int, *, is_cold: bool) -> dict[tuple[str, int], list[float]]:
    times = defaultdict(list)
    for size in _SIZES:
        note(f"suites of {size:,}, {'cold' if is_cold else 'warm'}")
        # The suites take turns, so that a slow minute of the machine falls on all of them.
        for suite in suites * _rounds(rounds, size, is_cold):
            if size in suite.sizes:
                if is_cold:
                    suite.install.drop_bytecode()
                    shutil.rmtree(folder / "__pycache__", ignore_errors=True)
                times[suite.name, size].append(_time(suite, size, folder))
    return times


def _rounds(usual: int, size: int, is_cold: bool) -> int:
    """The shorter a run is, the more the machine's noise shows in it, and so the more often it is made."""
    if is_cold:
        return ceil(usual / 3)
    return 2 * usual - 1 if size == 1 else usual


def _time(suite: _Suite, size: int, folder: Path) -> float:
    command = [suite.install.command("pytest"), "-q", *suite.arguments]
    variables = {**environment(), "SUITE_TESTS": str(size)}
    began = perf_counter()
    done = subprocess.run(command, cwd=folder, env=variables, capture_output=True, text=True)
    took = perf_counter() - began
    if done.returncode or f"\n{size} passed" not in done.stdout:
        raise Unmeasurable(f"The suite on {suite.name} did not pass:\n{(done.stdout + done.stderr)[-2000:]}")
    return took
