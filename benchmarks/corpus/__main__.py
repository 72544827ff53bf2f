"""The corpus's command line: `python -m benchmarks.corpus`."""

import json
from collections.abc import Sequence
from pathlib import Path
from shutil import which
from tempfile import TemporaryDirectory

import click

from benchmarks.calls import Unmeasurable
from benchmarks.compare.targets import Target, print_targets
from benchmarks.corpus.judging import hunt
from benchmarks.corpus.subjects import SETS, TOOLS, Subject, bugs_of, clients_of
from benchmarks.script import note, print_table


@click.command(context_settings={"show_default": True})
@click.option("--set", "sets", multiple=True, type=click.Choice(SETS), default=SETS, help="This set.")
@click.option("--name", "names", multiple=True, help="Only this client or bug.")
@click.option("--no-shortcuts", is_flag=True, help="Play every case plainly, to see that the findings are the same.")
def main(sets: tuple[str, ...], names: tuple[str, ...], no_shortcuts: bool) -> None:
    """Hunt correct clients and seeded bugs, and print Markdown tables. Each option with a value can be repeated.

    A bug counts as found if its hunt reports one that the hunt of its correct client doesn't.
    """
    if missing := [tool for tool in TOOLS if not which(tool)]:
        raise click.ClickException(f"Install {' and '.join(missing)}, which the clients need.")
    options = ["--jobs", "auto", "--max-time", "20m", *["--no-shortcuts"] * no_shortcuts]
    try:
        print_targets([target for name in sets for target in _measure(name, names, options)])
    except Unmeasurable as error:
        raise click.ClickException(str(error)) from None


def _measure(name: str, only: Sequence[str], options: list[str]) -> list[Target]:
    clients, bugs = (
        [each for each in of(name).values() if not only or each.name in only] for of in (clients_of, bugs_of)
    )
    blamed = {client.file: _bugs_in(client, options) for client in clients}
    found = {}
    for bug in bugs:
        with TemporaryDirectory() as folder:
            accepted = Path(folder, "accepted.yaml")
            accepted.write_text(json.dumps({"bugs": [{"id": each} for each in blamed.get(bug.file) or ()]}))
            found[bug.name] = _bugs_in(bug, [*options, "--fail-fast", "--accepted", str(accepted)])
    rows = [(client.name, "correct", _cell(blamed[client.file], "passed")) for client in clients]
    rows += [(bug.name, bug.file.name, _cell(found[bug.name], "**missed**")) for bug in bugs]
    print_table(f"Set {name}", ("Subject", "Client", "The hunt"), rows, words=3)
    not_passed = sum(ids != [] for ids in blamed.values())
    share = sum(map(bool, found.values())) / max(len(bugs), 1)
    return [
        Target(f"Set {name}: correct clients not passed, of {len(clients)}", not_passed, "at most", 0, form="{:.0f}"),
        *([Target(f"Set {name}: bugs found, of {len(bugs)}", share, "at least", 0.85, 0.9, "{:.1%}")] if bugs else []),
    ]


def _bugs_in(subject: Subject, options: list[str]) -> list[str] | None:
    report = hunt(subject, *options)
    ids = None if report is None else [bug["id"] for bug in report["bugs"] if not bug["accepted"]]
    note(f"{subject.name}: {_cell(ids, 'no bug')}" + (f", in {report['seconds']:.0f} s" if report else ""))
    return ids


def _cell(ids: list[str] | None, otherwise: str) -> str:
    return "no verdict: it fails with no fault" if ids is None else ", ".join(ids) or otherwise


if __name__ == "__main__":
    main()
