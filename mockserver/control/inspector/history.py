"""Runs, threads and audit entries as the page shows them, whoever they belong to."""

from collections.abc import Mapping
from typing import Any

import orjson

from mockserver.contract.operations import operations
from mockserver.contract.validation import Query, validate_request
from mockserver.control import views
from mockserver.sandboxes.errors import ControlError
from mockserver.sandboxes.sandbox import Sandbox
from mockserver.simulation.audit_entries import FILTERS
from mockserver.simulation.refusal import Refusal
from mockserver.text import show


def find_run(sandbox: Sandbox, operation_id: str, graph_id: str | None) -> dict[str, Any]:
    """`run` if the sandbox still holds it, or else `record` if a graph's history has it. Both may be null."""
    simulation = sandbox.service.simulation
    if run := simulation.runs.get(operation_id):
        return {"run": {**views.run_state(run, simulation), "thread": []}, "record": None}
    return {"run": None, "record": None}


def audit_page(sandbox: Sandbox, graph_id: str, parameters: Mapping[str, str]) -> dict[str, Any]:
    """The page that the API gives for the same query, and which of its operation ids are runs that open."""
    simulation = sandbox.service.simulation
    graph = simulation.world.graphs.get(graph_id)
    if graph is None:
        raise ControlError(404, f"This sandbox has no graph {show(graph_id)}.")
    operation = operations()["listGraphMutations"]
    checked = validate_request(operation, {"graph_id": graph_id}, Query(list(parameters.items())), None, None)
    if checked.refusals:
        raise ControlError(422, f"{checked.refusals[0].location[-1]}: {checked.refusals[0].message}")
    query = checked.query
    filters = {name: query[name] for name in FILTERS if query[name]}
    try:
        found, cursor = graph.audit.page(filters, query["since"], query["until"], query["cursor"], query["limit"])
    except Refusal as refusal:
        raise ControlError(refusal.status, str(refusal.detail)) from None
    entries = [orjson.loads(entry.json) for entry in found]
    known = [id_ for entry in entries if (id_ := entry["operation_id"]) in simulation.runs]
    return {"graph_id": graph_id, "entries": entries, "next_cursor": cursor, "known_runs": known}
