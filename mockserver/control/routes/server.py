"""The routes that describe the server: its health, its documents and its scenarios."""

from typing import Any

from mockserver import __version__
from mockserver.control.document import control_document
from mockserver.control.routes import Call, route
from mockserver.faults.choices import menus
from mockserver.scenario.schema import scenario_schema


@route("getHealth")
def health(call: Call) -> Any:
    return {"status": "ok", "version": __version__}


@route("getOpenApi")
def document(call: Call) -> Any:
    return {**control_document(), "servers": [{"url": call.root_path}]}


@route("getScenarioSchema")
def schema(call: Call) -> Any:
    return scenario_schema()


@route("getFaultChoices")
def fault_choices(call: Call) -> Any:
    return menus()


@route("listScenarios")
def list_scenarios(call: Call) -> Any:
    return {"scenarios": call.commands.sandboxes.catalogue()}


@route("getScenario")
def read_scenario(call: Call) -> Any:
    return {"name": call.name, "yaml": call.commands.scenario_text(call.name)}
