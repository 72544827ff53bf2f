"""python -m benchmarks.compare"""

from compileall import compile_dir
from pathlib import Path
from time import monotonic
from typing import Any

import click

import mockserver
from benchmarks.calls import Unmeasurable
from benchmarks.compare import audit, check, machine, memory, sandbox, start, throughput
from benchmarks.compare.bench import Bench
from benchmarks.compare.targets import print_targets
from benchmarks.script import note, scratch

_FOR_PEERS = ("java", "node", "npm")
_SECTIONS = {
    "start": (start.measure, _FOR_PEERS),
    "throughput": (throughput.measure, (*_FOR_PEERS, "wrk")),
    "memory": (memory.measure, (*_FOR_PEERS, "wrk")),
    "sandbox": (sandbox.measure, ()),
    "audit": (audit.measure, ()),
    "check": (check.measure, ()),
}
_POSITIVE = click.IntRange(1)


def _thousands(context: click.Context, option: click.Parameter, count: int) -> int:
    if count < 1000 or count % 1000:
        raise click.BadParameter("Give a multiple of 1000.")
    return count


@click.command(context_settings={"show_default": True})
@click.option("--only", multiple=True, type=click.Choice(list(_SECTIONS)), help="Run this section; can be repeated.")
@click.option("--rounds", type=_POSITIVE, default=3, help="Rounds of each workload.")
@click.option("--seconds", type=_POSITIVE, default=3, help="The length of a round.")
@click.option("--starts", type=_POSITIVE, default=5, help="Start-ups to time for each server.")
@click.option("--warm-up", type=_POSITIVE, help="Least seconds for each server. Default: what its runtime needs.")
@click.option("--requests", default=1_000_000, callback=_thousands, help="For the memory section.")
@click.option("--exchanges", default=100_000, callback=_thousands, help="In the check section's longer file.")
def main(only: tuple[str, ...], **settings: Any) -> None:
    """Measure mockserver against Prism, Mockoon, WireMock and bare Starlette, and print Markdown tables.

    A missed target is reported, and is no failure. The exit code is 1 if something could not be measured.
    """
    chosen = {name: section for name, section in _SECTIONS.items() if name in only or not only}
    tools = sorted({tool for _, needs in chosen.values() for tool in needs})
    targets = []
    # As pip does for a wheel. An editable install under PYTHONDONTWRITEBYTECODE would compile at every start.
    compile_dir(Path(mockserver.__file__).parent, quiet=1)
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
