"""`list`, `show`, `init`, `validate` and `schema`."""

import json
from pathlib import Path

import click

from mockserver.cli import options
from mockserver.scenario.problems import ScenarioError
from mockserver.text import printable


@click.command("list")
@options.folder_option
def list_scenarios(folder: Path | None) -> None:
    """List the scenarios that have names."""
    from mockserver.scenario.loader import Loader

    formatter = click.HelpFormatter(max_width=120)
    rows = [
        (printable(each["name"]), printable(" ".join(each["description"].split())))
        for each in Loader(folder).catalogue()
    ]
    formatter.write_dl(rows)
    click.echo(formatter.getvalue(), nl=False)


@click.command()
@click.argument("name")
@options.folder_option
def show(name: str, folder: Path | None) -> None:
    """Print a scenario or fixture."""
    from mockserver.scenario.loader import Loader

    with options.starting():
        click.echo("\n".join(map(printable, Loader(folder).text_of(name).splitlines())))


@click.command()
@click.argument("file", type=click.Path(dir_okay=False, path_type=Path), default="scenario.yaml")
def init(file: Path) -> None:
    """Write a starter scenario (default: scenario.yaml)."""
    import shlex

    try:
        with file.open("xb") as target:
            target.write(Path(__file__).with_name("starter.yaml").read_bytes())
    except OSError as error:
        raise options.CantStart(printable(f"{file} was not written: {error.strerror}. Give another name.")) from None
    click.echo(printable(f"Wrote {file}. Serve it with: mockserver serve {shlex.quote(str(file))} --watch"))


@click.command()
@click.argument("files", nargs=-1, required=True)
@options.schema_options
def validate(files: tuple[str, ...], **given: str | None) -> None:
    """Report every error in each scenario file."""
    from mockserver.scenario.loader import Loader
    from mockserver.scenario.merge import build_scenario

    all_valid = True
    for file in files:
        try:
            build_scenario(file, Loader().load(file).layers, options.overrides_from(given))
        except ScenarioError as error:
            all_valid = False
            click.echo(error)
        else:
            click.echo(printable(f"{file}: valid"))
    raise click.exceptions.Exit(0 if all_valid else 1)


@click.command()
def schema() -> None:
    """Print the JSON Schema of scenario files, for editors."""
    from mockserver.scenario.schema import scenario_schema

    click.echo(json.dumps(scenario_schema(), indent=2))
