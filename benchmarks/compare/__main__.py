"""python -m benchmarks.compare"""

import os
from collections.abc import Callable, Sequence
from time import monotonic
from typing import Any

import click

from benchmarks.calls import Unmeasurable
from benchmarks.compare import audit, check, hunt, machine, memory, sandbox, start, suite, throughput
from benchmarks.compare.bench import Bench
from benchmarks.compare.targets import Target, print_targets
from benchmarks.corpus.subjects import TOOLS as CORPUS_TOOLS
from benchmarks.script import note, scratch

_FOR_PEERS = ("java", "node", "npm")
_SECTIONS: dict[str, tuple[Callable[[Bench], list[Target]], Sequence[str]]] = {
    "start": (start.measure, (*_FOR_PEERS, "git")),
    "throughput": (throughput.measure, (*_FOR_PEERS, "git", "wrk")),
    "memory": (memory.measure, (*_FOR_PEERS, "wrk")),
    "sandbox": (sandbox.measure, ()),
    "audit": (audit.measure, ()),
    "check": (check.measure, ("git",)),
    "suite": (suite.measure, ()),
    "hunt": (hunt.measure, ("git", *CORPUS_TOOLS)),
}
_QUICK = {
    "rounds": 2,
    "seconds": 1,
    "starts": 2,
    "warm_up_share": 0.5,
    "requests": 40_000,
    "exchanges": 10_000,
    "suite_rounds": 1,
}
_POSITIVE = click.IntRange(1)


def _thousands(context: click.Context, option: click.Parameter, count: int) -> int:
    if count < 1000 or count % 1000:
        raise click.BadParameter("Give a multiple of 1000.")
    return count


def _quick_defaults(context: click.Context, option: click.Parameter, is_quick: bool) -> bool:
    if is_quick:
        context.default_map = dict(_QUICK)
    return is_quick


@click.command(context_settings={"show_default": True})
@click.option("--only", multiple=True, type=click.Choice(list(_SECTIONS)), help="Run this section; can be repeated.")
@click.option("--skip", multiple=True, type=click.Choice(list(_SECTIONS)), help="Leave it out; can be repeated.")
@click.option(
    "--quick",
    is_flag=True,
    is_eager=True,
    callback=_quick_defaults,
    help="Leave out the hunts, and default to fewer and shorter rounds.",
)
@click.option("--rounds", type=_POSITIVE, default=3, help="Rounds of each workload.")
@click.option("--seconds", type=_POSITIVE, default=2, help="The length of a round.")
@click.option("--starts", type=_POSITIVE, default=3, help="Start-ups to time for each peer.")
@click.option("--warm-up-share", type=click.FloatRange(0.01), default=1.0, help="Of what each runtime needs.")
@click.option("--requests", default=200_000, callback=_thousands, help="For the memory section.")
@click.option("--exchanges", default=100_000, callback=_thousands, help="In the check section's longer file.")
@click.option("--suite-rounds", type=_POSITIVE, default=3, help="Warm runs of each longer suite.")
@click.option("--released-max-time", type=_POSITIVE, default=600, help="The most seconds for a released hunt.")
def main(only: tuple[str, ...], skip: tuple[str, ...], quick: bool, **settings: Any) -> None:
    """Measure mockserver against its released commit and against other mocks, and print Markdown tables.

    The peers and the recorded traffic are kept in benchmarks/.work, or in the folder that BENCH_WORK names.

    A missed target is reported, and is no failure. The exit code is 1 if something could not be measured.
    """
    wanted = only or [name for name in _SECTIONS if not (quick and name == "hunt")]
    chosen = {name: section for name, section in _SECTIONS.items() if name in wanted and name not in skip}
    tools = sorted({tool for _, needs in chosen.values() for tool in needs})
    targets: list[Target] = []
    # Each install must run its own code, and keep its bytecode where Python does by default.
    for variable in ("PYTHONPATH", "PYTHONDONTWRITEBYTECODE", "PYTHONPYCACHEPREFIX"):
        os.environ.pop(variable, None)
    try:
        machine.require(tools)
        machine.describe(tools)
        with scratch() as folder:
            bench = Bench(folder, **settings)
            for name, (measure, _) in chosen.items():
                note(name)
                began = monotonic()
                targets += measure(bench)
                note(f"{name} took {monotonic() - began:.0f} s")
    except Unmeasurable as error:
        raise click.ClickException(str(error)) from None
    finally:
        if targets:
            print_targets(targets)


if __name__ == "__main__":
    main()
