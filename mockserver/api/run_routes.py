"""Starting a run, and the operation routes but the stream."""

from typing import Any

from mockserver.api.context import RequestContext, json_reply
from mockserver.api.events import input_request
from mockserver.api.results import error_text, result, sync_response
from mockserver.api.writer import Reply
from mockserver.contract.moments import format_moment
from mockserver.simulation.rulebook import Miss
from mockserver.simulation.run import Run
from mockserver.simulation.simulation import SYNC_WAIT
from mockserver.simulation.states import FINAL, SETTLED, State

_MESSAGES = {
    State.RUNNING: "Operation is currently executing",
    State.AWAITING_INPUT: "Operation is paused and waiting for input",
    State.COMPLETED: "Operation completed successfully",
    State.FAILED: "Operation execution failed",
    State.CANCELLED: "Operation was cancelled",
}


async def start_run(request: RequestContext) -> Reply:
    simulation, exchange = request.simulation, request.writer.exchange
    run, is_duplicate, match = simulation.start(
        request.user.id, request.graph, request.path.get("operator_type"), request.body
    )
    exchange.run_id, exchange.rule = run.id, run.spec.rule
    if isinstance(match, Miss):
        exchange.miss = {"rule": match.rule.name, "reasons": match.reasons()}
    if request.query["mode"] == "sync" and await _ends_in_time(request, run):
        request.delivers = run
        return json_reply(sync_response(run, simulation.scenario.dialect))
    queued: dict[str, Any] = {
        "operation_id": run.id,
        "status": "pending",
        "operation_type": "operator",
        "created_at": format_moment(run.created),
        "graph_id": run.spec.graph.spec.id,
        "_links": _links(run, "stream", "status", "cancel"),
        "message": "Operation operator queued. Connect to stream endpoint for real-time updates.",
    }
    if is_duplicate:
        del queued["created_at"], queued["message"]
        queued["deduplicated"] = True
    return json_reply(queued, 202)


async def _ends_in_time(request: RequestContext, run: Run) -> bool:
    clock, connection = request.simulation.clock, request.writer.connection
    deadline = clock.elapsed + SYNC_WAIT
    if not clock.is_instant:
        timer = clock.at(deadline, connection.wake)
        run.watchers.append(connection.wake)
        try:
            while run.state not in SETTLED and clock.elapsed < deadline and not (connection.gone or clock.is_instant):
                await connection.wait()
        finally:
            run.watchers.remove(connection.wake)
            clock.cancel(timer)
    run.take_steps(SYNC_WAIT)
    # One long advance passes both the deadline and the run's end; which came first decides.
    return run.state in FINAL and run.ended_elapsed <= deadline


async def read_status(request: RequestContext) -> Reply:
    run = request.find_run()
    links = ["stream"] if run.state in FINAL else ["stream", "cancel"]
    extra: dict[str, Any] = {"message": _MESSAGES.get(run.state)}
    if run.state is State.PENDING:
        position, depth = request.simulation.queue_place(run)
        behind = f"Operation is queued — {position - 1} ahead of it in the worker queue"
        message = "Operation is next in the worker queue" if position == 1 else behind
        extra.update(message=message, queue_position=position, queue_depth=depth)
    elif run.state is State.AWAITING_INPUT:
        links.append("resume")
        extra["input_request"] = input_request(run.events[-1])
    elif run.state is State.FAILED:
        extra.update({"error": error_text(run)}, **({"writes": run.writes} if run.writes else {}))
    elif run.returned is not None:
        extra["result"] = result(run, request.simulation.scenario.dialect)
    reply = json_reply(
        {
            "operation_id": run.id,
            "operation_type": "operator",
            "status": run.state,
            "created_at": format_moment(run.created),
            "updated_at": format_moment(run.updated),
            "graph_id": run.spec.graph.spec.id,
            "_links": _links(run, *links),
            **extra,
        }
    )
    request.delivers = run if run.state in FINAL else None
    request.simulation.after_poll(run)
    return reply


async def cancel_run(request: RequestContext) -> Reply:
    run = request.find_run()
    run.cancel()
    return json_reply({"operation_id": run.id, "status": run.state, "message": "Operation has been cancelled"})


async def resume_run(request: RequestContext) -> Reply:
    run = request.find_run()
    request.simulation.resume(run, request.body.get("input", {}))
    message = "Operation resumed and queued for the worker"
    links = _links(run, "stream", "status", "cancel")
    return json_reply({"operation_id": run.id, "status": run.state, "message": message, "_links": links}, 202)


def _links(run: Run, *names: str) -> dict[str, str]:
    return {name: f"/v1/operations/{run.id}" + ("" if name == "cancel" else f"/{name}") for name in names}
