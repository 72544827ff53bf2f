"""python -m benchmarks.load"""

import resource
import signal
from collections.abc import Callable, Iterator
from functools import partial
from http.client import HTTPException
from pathlib import Path

import click
import psutil

from benchmarks.calls import Unmeasurable
from benchmarks.load import memory_bounds, time_bounds
from benchmarks.load.checks import Check
from benchmarks.load.huge_scenario import huge_scenario
from benchmarks.load.rude_clients import NEVER_READS, SENDS_HALF, VANISHES, rude_clients
from benchmarks.load.streams import many_streams
from benchmarks.script import note, print_table, scratch
from mockserver import limits

Case = Callable[[Path], Iterator[Check]]

_HABITS = {"never-read": NEVER_READS, "half-request": SENDS_HALF, "vanish": VANISHES}
_BOUNDS: dict[str, Case] = {
    "waiting-requests": memory_bounds.waiting_requests,
    "scenario-memory": memory_bounds.scenario_memory,
    "proxy-uploads": memory_bounds.proxy_uploads,
    "slow-regex": time_bounds.slow_regex,
    "endless-output": time_bounds.endless_output,
    "connections": time_bounds.too_many_connections,
    "silent-tls": time_bounds.silent_tls_clients,
}
_CASE_SECONDS = 180
_SPARE_FILES = 200


@click.command(context_settings={"show_default": True})
@click.option(
    "--only", multiple=True, type=click.Choice(["streams", *_HABITS, "huge-scenario", *_BOUNDS]), help="Can repeat."
)
@click.option("--streams", type=click.IntRange(1, limits.RUNS), default=5000, help="Streams open at once.")
@click.option("--rules", type=click.IntRange(100, 30_000), default=20_000, help="Rules in the huge scenario.")
def main(only: tuple[str, ...], streams: int, rules: int) -> None:
    """Put servers of our own under load and faults, on loopback. The exit code is 1 if a check fails."""
    cases: dict[str, Case] = {
        "streams": partial(many_streams, count=streams),
        **{name: partial(rude_clients, habit) for name, habit in _HABITS.items()},
        "huge-scenario": partial(huge_scenario, rules=rules),
        **_BOUNDS,
    }
    connections = limits.CONNECTIONS if "connections" in (only or cases) else 0
    _allow_files(max(streams, connections, *(habit.clients for habit in _HABITS.values())) + _SPARE_FILES)
    failed = []
    with scratch() as folder:
        for name in dict.fromkeys(only or cases):
            note(name)
            checks = _in_time(cases[name], folder)
            rows = [(check.what, check.measured, check.bound, check.verdict) for check in checks]
            print_table(name, ("What", "Measured", "Must be", "Result"), rows)
            failed += [f"{name}: {check.what}" for check in checks if check.passed is False]
    if failed:
        raise click.ClickException("\n  ".join(["These checks failed:", *failed]))
    print("Every check passed.")


def _in_time(case: Case, folder: Path) -> list[Check]:
    def give_up(*_: object) -> None:
        raise Unmeasurable(f"Not done after {_CASE_SECONDS} s.")

    signal.signal(signal.SIGALRM, give_up)
    signal.alarm(_CASE_SECONDS)
    checks: list[Check] = []
    try:
        checks.extend(case(folder))
    except (Unmeasurable, OSError, HTTPException, psutil.Error) as error:
        checks.append(Check("the case runs to its end", f"{type(error).__name__}: {error}", passed=False))
    finally:
        signal.alarm(0)
    return checks


def _allow_files(count: int) -> None:
    """The servers inherit the limit."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    if soft != resource.RLIM_INFINITY and soft < count:
        try:
            resource.setrlimit(resource.RLIMIT_NOFILE, (count, hard))
        except (ValueError, OSError):
            raise click.ClickException(f"This needs {count:,} open files; `ulimit -Hn` allows {hard:,}.") from None


if __name__ == "__main__":
    main()
