"""A run's status, and cancelling or resuming it."""

from typing import Any

from mockserver.api.auth import ACCOUNT
from mockserver.api.context import RequestContext
from mockserver.api.events import input_request
from mockserver.api.results import error_text, result
from mockserver.api.route import Refusals, refusal, route
from mockserver.contract.moments import format_moment
from mockserver.contract.reply import Reply, json_reply
from mockserver.faults.fault import Group
from mockserver.simulation.events import Asked
from mockserver.simulation.rate_limits import OPERATIONS
from mockserver.simulation.run import Run
from mockserver.simulation.simulation import operation_not_found
from mockserver.simulation.states import FINAL, State

_MESSAGES = {
    State.RUNNING: "Operation is currently executing",
    State.AWAITING_INPUT: "Operation is paused and waiting for input",
    State.COMPLETED: "Operation completed successfully",
    State.FAILED: "Operation execution failed",
    State.CANCELLED: "Operation was cancelled",
}


def operation_refusals(failure: str | None) -> Refusals:
    """How a route of one operation words an injected 403, 404 and 500. Without a `failure`, the 500 is unhandled."""
    return {
        403: refusal(403, "Access denied to operation."),
        404: lambda request: operation_not_found(),
        **({500: refusal(500, failure)} if failure else {}),
    }


@route(
    "getOperationStatus",
    auth=ACCOUNT,
    group=Group.STATUS,
    bucket=OPERATIONS,
    refusals=operation_refusals("Failed to retrieve operation status"),
)
async def read_status(request: RequestContext) -> Reply:
    run = request.find_run()
    links = ["stream"] if run.state in FINAL else ["stream", "cancel"]
    extra: dict[str, Any] = {"message": _MESSAGES.get(run.state)}
    if run.state is State.PENDING:
        position, depth = request.simulation.queue_place(run)
        behind = f"Operation is queued — {position - 1} ahead of it in the worker queue"
        message = "Operation is next in the worker queue" if position == 1 else behind
        extra.update(message=message, queue_position=position, queue_depth=depth)
    elif run.state is State.AWAITING_INPUT and isinstance(asked := run.events[-1], Asked):
        links.append("resume")
        extra["input_request"] = input_request(asked)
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
            "_links": links_of(request, run, *links),
            **extra,
        },
        on_delivery=run.mark_delivered if run.state in FINAL else None,
    )
    request.simulation.after_poll(run)
    return reply


@route(
    "cancelOperation",
    auth=ACCOUNT,
    group=Group.CANCEL,
    bucket=OPERATIONS,
    refusals=operation_refusals("Failed to cancel operation"),
)
async def cancel_run(request: RequestContext) -> Reply:
    run = request.find_run()
    run.cancel()
    return json_reply({"operation_id": run.id, "status": run.state, "message": "Operation has been cancelled"})


@route("resumeOperation", auth=ACCOUNT, group=Group.RESUME, bucket=OPERATIONS, refusals=operation_refusals(None))
async def resume_run(request: RequestContext) -> Reply:
    run = request.find_run()
    request.simulation.resume(run, request.body.get("input", {}))
    message = "Operation resumed and queued for the worker"
    links = links_of(request, run, "stream", "status", "cancel")
    return json_reply({"operation_id": run.id, "status": run.state, "message": message, "_links": links}, 202)


def links_of(request: RequestContext, run: Run, *names: str) -> dict[str, str]:
    path = f"{request.exchange.root_path}/v1/operations/{run.id}"
    return {name: path if name == "cancel" else f"{path}/{name}" for name in names}
