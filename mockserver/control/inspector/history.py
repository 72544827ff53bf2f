"""Runs, threads and audit entries as the page shows them, whoever they belong to."""

from collections.abc import Mapping
from typing import Any

import orjson

from mockserver.api.records import record_detail
from mockserver.contract.operations import operations
from mockserver.contract.validation import Query, validate_request
from mockserver.control import views
from mockserver.sandboxes.errors import ControlError
from mockserver.sandboxes.sandbox import Sandbox
from mockserver.simulation.answers import answer_of
from mockserver.simulation.audit_entries import FILTERS
from mockserver.simulation.refusal import Refusal
from mockserver.simulation.run_history import RunHistory
from mockserver.simulation.run_record import RunRecord
from mockserver.simulation.states import State
from mockserver.text import show

_TURNS_EACH_SIDE = 10


def find_run(sandbox: Sandbox, operation_id: str, graph_id: str | None) -> dict[str, Any]:
    """`run` if the sandbox still holds it, or else `record` if a graph's history has it. Both may be null."""
    simulation = sandbox.service.simulation
    if run := simulation.runs.get(operation_id):
        return {"run": {**views.run_state(run, simulation), **_thread_around(run, simulation.history)}, "record": None}
    for graph in simulation.world.graphs.values():
        if graph_id in (None, graph.spec.id) and (record := simulation.history.find(graph, operation_id)):
            return {"run": None, "record": {**record_detail(record), "graph_id": graph.spec.id}}
    return {"run": None, "record": None}


def _thread_around(run: RunRecord, history: RunHistory) -> dict[str, Any]:
    """The run among its thread's nearest finished runs, oldest first, and how many the thread has in all."""
    spec = run.spec
    if not spec.thread_id:
        return {"thread": [], "thread_length": 0}
    runs = history.thread(spec.graph, spec.thread_id, spec.user_id)
    if run not in runs:
        runs = [*runs, run]
    place = runs.index(run)
    nearest = runs[max(0, place - _TURNS_EACH_SIDE) : place + _TURNS_EACH_SIDE + 1]
    return {"thread": [_turn(each) for each in nearest], "thread_length": len(runs)}


def _turn(run: RunRecord) -> dict[str, Any]:
    return {
        "operation_id": run.id,
        "status": run.state.value,
        "question": run.spec.excerpt,
        "answer": answer_of(run)[0] if run.state is State.COMPLETED else None,
        "is_partial": run.state is State.COMPLETED and run.reported_stop is not None,
    }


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
    ids = {entry["operation_id"] for entry in entries if entry["operation_id"]}
    known = sorted(id_ for id_ in ids if id_ in simulation.runs or graph.audit.past_run(id_))
    return {"graph_id": graph_id, "entries": entries, "next_cursor": cursor, "known_runs": known}
