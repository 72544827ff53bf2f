"""The options that commands share. Command modules import what is slow inside their functions."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import click

from mockserver.cli import variables
from mockserver.contract.dialects import DIALECTS
from mockserver.files import check_writable
from mockserver.scenario.problems import ScenarioError
from mockserver.server.sockets import StartError
from mockserver.text import printable
from mockserver.traffic.rules import check_rule_names

if TYPE_CHECKING:
    from mockserver.scenario.merge import Overrides

_Command = TypeVar("_Command", bound=Callable[..., Any])


class CantStart(click.ClickException):
    """An error that ends a command with exit code 2. It names any variable whose value it quotes."""

    exit_code = 2

    def __init__(self, message: str) -> None:
        super().__init__(variables.with_origins(message))


@contextmanager
def starting() -> Iterator[None]:
    """Turn a bad scenario or address into its message and exit code 2."""
    try:
        yield
    except ScenarioError as error:
        click.echo(variables.with_origins(str(error)), err=True)
        raise click.exceptions.Exit(2) from None
    except StartError as error:
        raise CantStart(str(error)) from None


def option(flag: str, *names: str, **settings: Any) -> Callable[[_Command], _Command]:
    """An option that also reads the variable named after its flag."""
    variable = "MOCKSERVER_" + flag[2:].upper().replace("-", "_")
    return click.option(flag, *names, cls=variables.Option, envvar=variable, **settings)


def together(*decorators: Callable[[Any], Any]) -> Callable[[_Command], _Command]:
    def apply(command: _Command) -> _Command:
        for decorate in reversed(decorators):
            command = decorate(command)
        return command

    return apply


def _speed(context: click.Context, parameter: click.Parameter, text: str | None) -> str | float | None:
    try:
        speed = text if text in (None, "instant", "manual") else float(text or "")
    except ValueError:
        speed = 0.0
    if isinstance(speed, float) and not 0.001 <= speed <= 1e6:
        raise click.BadParameter(f"{text!r} is not instant, manual, or a number from 0.001 to 1000000.")
    return speed


def split_names(context: click.Context, parameter: click.Parameter, values: tuple[str, ...]) -> list[str]:
    return [name.strip() for value in values for name in value.split(",") if name.strip()]


def _rules(context: click.Context, parameter: click.Parameter, values: tuple[str, ...]) -> list[str]:
    names = split_names(context, parameter, values)
    try:
        check_rule_names(names)
    except ValueError as error:
        raise click.BadParameter(str(error)) from None
    return names


def _output_file(context: click.Context, parameter: click.Parameter, path: Path | None) -> Path | None:
    """Tried at the start, so that a long session doesn't end in a file that can't be written."""
    if path is not None:
        try:
            check_writable(path)
        except OSError as error:
            raise click.BadParameter(printable(f"{path} can't be written: {error.strerror}.")) from None
    return path


def output_option(flag: str, help: str) -> Callable[[_Command], _Command]:
    return option(flag, type=click.Path(dir_okay=False, path_type=Path), callback=_output_file, help=help)


def format_options(*more: str) -> Callable[[_Command], _Command]:
    forms = click.Choice(["text", "json", "junit", *more])
    return together(
        option("--format", "form", type=forms, default="text", help="The report's format."),
        output_option("--output", "Write the report to this file, and print it as text."),
    )


def dialect_option(help: str, *more: str) -> Callable[[_Command], _Command]:
    return option("--dialect", type=click.Choice([*DIALECTS, *more]), help=help)


folder_option = option(
    "--scenarios",
    "folder",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    help="A folder of more scenarios to know by name.",
)
quiet_option = option("--quiet", is_flag=True, help="Print the URL and no line for each request.")
address_options = together(
    option("--host", default="127.0.0.1", show_default=True, help="The address to listen on."),
    option("--port", type=click.IntRange(0, 65535), default=8000, show_default=True, help="0 picks a free one."),
)
tls_options = together(
    option(
        "--tls-cert", type=click.Path(path_type=Path), metavar="FILE", help="Serve HTTPS with this PEM certificate."
    ),
    option("--tls-key", type=click.Path(path_type=Path), metavar="FILE", help="Its key, if that is in another file."),
)
schema_options = together(
    option("--openapi", metavar="FILE", help="Make up the other routes from the service's OpenAPI document."),
    option("--graphql", metavar="FILE", help="Serve GraphQL from this schema; sdk takes the installed SDK's."),
)
simulation_options = together(
    option(
        "--seed", type=click.IntRange(-(2**63), 2**63 - 1), metavar="INTEGER", help="Overrides the scenario's seed."
    ),
    option("--speed", callback=_speed, help="instant, manual, or a multiple of real time."),
    option("--lenient", is_flag=True, help="Read null in an optional field as left out."),
    folder_option,
    schema_options,
)
enable_option = option(
    "--enable",
    multiple=True,
    callback=_rules,
    metavar="RULE",
    help="Switch on a rule that only some clients must keep.",
)
report_options = together(
    format_options(),
    option("--strict", is_flag=True, help="Fail on warnings too."),
    option("--ignore", multiple=True, callback=_rules, metavar="RULE", help="Switch a rule off."),
)


def overrides_from(given: Mapping[str, Any], dialect: str | None = None) -> "Overrides":
    """The overrides among a command's parsed options. Its dialect is given apart, as it may have run in both."""
    from mockserver.scenario.merge import Overrides

    return Overrides(given.get("seed"), given.get("speed"), dialect, given.get("openapi"), given.get("graphql"))


def dialects_of(choice: str | None) -> list[str | None]:
    return list(DIALECTS) if choice == "both" else [choice]
