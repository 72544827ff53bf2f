"""The corpus's command line: `python -m benchmarks.corpus`."""

from shutil import which

import click

from benchmarks.calls import Unmeasurable
from benchmarks.compare.targets import print_targets
from benchmarks.corpus.report import COMMANDS, measure_bugs, measure_clients, measure_speed
from benchmarks.corpus.subjects import BUGS, CLIENTS, TOOLS
from benchmarks.script import scratch

_PARTS = ("clients", "bugs", "speed")


@click.command(context_settings={"show_default": True})
@click.option("--only", multiple=True, type=click.Choice(_PARTS), help="Measure this part.")
@click.option("--client", "clients", multiple=True, type=click.Choice(list(CLIENTS)), help="This client and its bugs.")
@click.option("--bug", "bugs", multiple=True, type=click.Choice(list(BUGS)), metavar="NAME", help="One of bugs.toml.")
@click.option("--command", "commands", multiple=True, type=click.Choice(COMMANDS), default=COMMANDS, help="The judge.")
@click.option("--jobs", type=click.IntRange(1), default=2, help="Cases at a time.")
def main(
    only: tuple[str, ...], clients: tuple[str, ...], bugs: tuple[str, ...], commands: tuple[str, ...], jobs: int
) -> None:
    """Run `drill` and `hunt` on correct clients and on seeded bugs, and print Markdown tables.

    Every option but --jobs can be repeated. A missed target is reported, and is no failure. The exit code is 1 if
    something could not be measured.
    """
    if missing := [tool for tool in TOOLS if not which(tool)]:
        raise click.ClickException(f"Install {' and '.join(missing)}, which the clients need.")
    everything = not clients and not bugs
    chosen_clients = [each for each in CLIENTS.values() if everything or each.name in clients]
    chosen_bugs = [each for each in BUGS.values() if everything or each.name in bugs or each.client in clients]
    parts = only or (_PARTS if everything and "hunt" in commands else ("clients", "bugs"))
    targets = []
    try:
        with scratch() as folder:
            if "clients" in parts and chosen_clients:
                targets += measure_clients(folder, chosen_clients, commands, jobs)
            if "bugs" in parts:
                targets += measure_bugs(folder, chosen_bugs, commands, jobs)
            if "speed" in parts:
                targets += measure_speed(folder)
    except Unmeasurable as error:
        raise click.ClickException(str(error)) from None
    finally:
        if targets:
            print_targets(targets)


if __name__ == "__main__":
    main()
