"""The `mockserver` command. Exit codes: 0 fine, 1 findings or invalid files, 2 wrong usage or could not start."""

import click

from mockserver import __version__
from mockserver.cli.check import check
from mockserver.cli.drift import drift
from mockserver.cli.drill import drill
from mockserver.cli.files import init, list_scenarios, schema, show, validate
from mockserver.cli.hunt import hunt
from mockserver.cli.output import escape_what_cant_be_shown
from mockserver.cli.proxy import proxy
from mockserver.cli.run import run
from mockserver.cli.serve import demo, serve


@click.group(
    commands=[serve, demo, list_scenarios, show, init, validate, schema, check, run, drill, hunt, proxy, drift],
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
)
@click.version_option(__version__)
def main() -> None:
    """An unofficial simulation of the RoboSystems operator and audit API.

    Each option also reads a variable: --port reads MOCKSERVER_PORT, and so on.
    """
    escape_what_cant_be_shown()
