"""What a fresh sandbox costs a test, by each way of getting one."""

import io
from collections import defaultdict
from contextlib import redirect_stdout
from statistics import median
from time import perf_counter

import pytest

from benchmarks.calls import Client, Unmeasurable, control
from benchmarks.compare import fixture_probe
from benchmarks.compare.bench import Bench
from benchmarks.compare.fixture_probe import SAMPLES
from benchmarks.compare.targets import Target
from benchmarks.script import print_table
from benchmarks.servers import serving
from mockserver import MockServer


def measure(bench: Bench) -> list[Target]:
    start = bench.our_start_ms()
    costs = {
        "the pytest fixture, set-up and teardown": _by_fixture(),
        "`MockServer.sandbox()` and its deletion": _by_method(),
        "`PUT` and `DELETE` on the control API": _by_http(bench),
    }
    rows = [*((way, f"{cost:.2f}") for way, cost in costs.items()), ("a new server, for comparison", f"{start:.0f}")]
    print_table(f"A fresh sandbox: median of {SAMPLES}", ("By", "ms"), rows)
    return [
        Target(f"A sandbox by {way} / our start-up", cost / start, "under", 0.01, form="{:.2%}")
        for way, cost in costs.items()
    ]


class _Stopwatch:
    def __init__(self) -> None:
        self.seconds: dict[str, float] = defaultdict(float)

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        self.seconds[report.nodeid] += report.duration

    def median_ms(self, test: str) -> float:
        return 1000 * median(seconds for name, seconds in self.seconds.items() if f"::{test}[" in name)


def _by_fixture() -> float:
    stopwatch = _Stopwatch()
    with redirect_stdout(io.StringIO()) as output:
        # The warning is for plugins that this process imported before pytest could.
        options = ["-q", "-x", "-p", "no:cacheprovider", "-W", "ignore::pytest.PytestAssertRewriteWarning"]
        failed = pytest.main([fixture_probe.__file__, *options], [stopwatch])
    if failed:
        raise Unmeasurable(f"The fixture's tests failed:\n{output.getvalue()}")
    return stopwatch.median_ms("test_with") - stopwatch.median_ms("test_without")


def _by_method() -> float:
    times = []
    with MockServer() as mock:
        for _ in range(SAMPLES):
            began = perf_counter()
            mock.sandbox().delete()
            times.append((perf_counter() - began) * 1000)
    return median(times)


def _by_http(bench: Bench) -> float:
    with serving(bench.ours) as server, Client(server.port) as client:
        return median(
            client.timed(control("PUT", f"test-{number}", {}))[0] + client.timed(control("DELETE", f"test-{number}"))[0]
            for number in range(SAMPLES)
        )
