"""python -m benchmarks.compare.document FILE"""

from collections import defaultdict
from pathlib import Path
from statistics import median

import click

from benchmarks.calls import Call, Unmeasurable
from benchmarks.compare import machine, peers
from benchmarks.compare.bench import spread
from benchmarks.compare.installs import install
from benchmarks.compare.targets import Target, print_targets
from benchmarks.script import print_table, scratch
from benchmarks.servers import OURS, ROOT, ours, serving

_TOOLS = ["node", "npm"]


@click.command(context_settings={"show_default": True})
@click.argument("file", type=click.Path(exists=True, dir_okay=False, resolve_path=True, path_type=Path))
@click.option("--path", default="/v1/user", help="A GET route of the document that the mock doesn't simulate.")
@click.option("--starts", type=click.IntRange(1), default=7, help="Start-ups to time for each server.")
def main(file: Path, path: str, starts: int) -> None:
    """Time mockserver and Prism in turns, from their spawn with an OpenAPI document to the first 200 from it."""
    wall: dict[str, list[float]] = defaultdict(list)
    processor: dict[str, list[float]] = defaultdict(list)
    try:
        machine.require(_TOOLS)
        machine.describe(_TOOLS)
        peers.install()
        with scratch() as folder:
            command = install(folder / "ours", str(ROOT)).command("mockserver")
            programs = [ours(folder, {}, "--openapi", str(file), command=command), peers.prism(folder, str(file))]
            for program in programs * starts:
                with serving(program, Call("GET", path)) as server:
                    processor[program.name].append(server.cpu_seconds() * 1000)
                    wall[program.name].append(server.start_ms)
    except Unmeasurable as error:
        raise click.ClickException(str(error)) from None
    print_table(
        f"Ready with {file.name}: median (range) of {starts}",
        ("Server", "Wall time, ms", "Processor time, ms"),
        [(name, spread(wall[name]), spread(processor[name])) for name in wall],
    )
    print_targets(
        [
            Target(f"{what} / Prism's", median(times[OURS]) / median(times[peers.PRISM]), "at most", 1 / 3)
            for what, times in (("Wall time", wall), ("Processor time", processor))
        ]
    )


if __name__ == "__main__":
    main()
