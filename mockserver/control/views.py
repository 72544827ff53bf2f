"""Sandboxes and runs as the control API shows them."""

from typing import Any

from msgspec.structs import asdict

from mockserver.api.events import event_data
from mockserver.api.results import error_text, result
from mockserver.contract.moments import SECOND, format_moment
from mockserver.faults.fault import Fault
from mockserver.faults.table import ActiveFault
from mockserver.sandboxes.sandbox import Sandbox
from mockserver.scenario.model import Write
from mockserver.simulation.run import Run
from mockserver.simulation.simulation import Simulation


def sandbox_summary(sandbox: Sandbox) -> dict[str, Any]:
    scenario, simulation = sandbox.scenario, sandbox.service.simulation
    return {
        "name": sandbox.name,
        "life": sandbox.instance_id,
        "scenario": scenario.name,
        "seed": scenario.seed,
        "dialect": scenario.dialect.name,
        "speed": simulation.clock.speed,
        "now": format_moment(simulation.clock.now, "Z"),
        "requests": sandbox.journal.total,
        "open_requests": len(sandbox.connections),
        "runs": simulation.runs_started,
        "credits_spent": sum(account.spent for account in simulation.world.accounts()) / 100,
    }


def sandbox_state(sandbox: Sandbox) -> dict[str, Any]:
    simulation = sandbox.service.simulation
    world, caller, access = simulation.world, sandbox.usual_user(), sandbox.access()
    return {
        **sandbox_summary(sandbox),
        "description": sandbox.scenario.description,
        **{key: getattr(access, key) for key in ("graph_id", "api_key", "token", "email", "password")},
        "graphs": [
            {
                "id": graph.spec.id,
                "name": graph.spec.name,
                "balance": world.balance(graph, caller.id if caller else None) / 100,
            }
            for graph in world.graphs.values()
        ],
        "faults": [_fault_state(active) for active in sandbox.service.faults.active],
        "dropped": {
            "requests": sandbox.journal.dropped,
            "runs": simulation.runs_started - len(simulation.runs),
            "transactions": world.ledger.recorded - len(world.ledger),
            "audit_entries": world.writes_made - len(world.writes),
        },
    }


def _fault_state(active: ActiveFault) -> dict[str, Any]:
    fault, plain = active.fault, asdict(Fault())
    keys = {key: value for key, value in asdict(fault).items() if value != plain[key] or key == "route"}
    if keys.pop("counts_all", False):
        keys |= {"nth": keys.pop("skip", 0) + 1, **({"for_good": True} if fault.lasts else {})}
        if fault.times == 1:
            del keys["times"]
    durations: dict[str, float] = {key: keys[key] / SECOND for key in ("delay", "every") if key in keys}
    return {"id": active.id, **keys, **durations, "hits": active.hits}


def run_summary(run: Run, simulation: Simulation) -> dict[str, Any]:
    spec = run.spec
    return {
        "operation_id": run.id,
        "status": run.state.value,
        "message": spec.excerpt,
        "operator": spec.operator.type,
        "mode": spec.mode,
        "graph_id": spec.graph.spec.id,
        "user_id": spec.user_id,
        "rule": spec.rule,
        "created_at": format_moment(run.created, "Z"),
        "credits": run.centicredits / 100,
        "max_credits": None if spec.ceiling is None else spec.ceiling / 100,
        "stopped_by": run.reported_stop,
        "hold": run.hold,
        "thread_id": spec.thread_id,
        "is_expired": simulation.has_expired(run),
        "writes": len(run.writes),
        "failed_writes": sum(isinstance(call, Write) for call in run.calls) - len(run.writes),
    }


def run_state(run: Run, simulation: Simulation) -> dict[str, Any]:
    """A run with its events and model calls. The last call may be in flight, and the answer's has no tool."""
    dialect = simulation.scenario.dialect
    calls = [*run.calls, run.in_flight] if run.in_flight else run.calls
    return {
        **run_summary(run, simulation),
        "calls": [
            {
                "tool": call.tool,
                "is_write": isinstance(call, Write),
                "error": call.error if isinstance(call, Write) else None,
                "credits": 0.0 if run.unbilled and index == len(run.calls) - 1 else call.centicredits / 100,
                "seconds": call.takes / SECOND,
                "is_done": index < len(run.calls),
            }
            for index, call in enumerate(calls)
        ],
        "events": [
            {"event": event.name, "data": event_data(run, index, dialect)} for index, event in enumerate(run.events)
        ],
        "result": None if run.returned is None else result(run, dialect),
        "error": error_text(run) if run.failure else None,
    }
