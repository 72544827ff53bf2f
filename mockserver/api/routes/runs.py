"""Starting a run."""

from typing import Any

from mockserver.api.auth import GRAPH
from mockserver.api.context import RequestContext
from mockserver.api.results import sync_response
from mockserver.api.route import route
from mockserver.api.routes.operations import links_of
from mockserver.api.waiting import wait_until
from mockserver.contract.json_text import json_object
from mockserver.contract.moments import format_moment
from mockserver.contract.reply import Reply, json_reply
from mockserver.faults.fault import Group
from mockserver.simulation.admission import asked_mode, insufficient_credits
from mockserver.simulation.operators import ANALYST, MODES, find_operator
from mockserver.simulation.outcomes import SYNC_WAIT
from mockserver.simulation.rate_limits import GRAPH_OPERATOR
from mockserver.simulation.refusal import Refusal
from mockserver.simulation.run import Run
from mockserver.simulation.states import FINAL, SETTLED


def _too_few_credits(request: RequestContext) -> Refusal:
    operator = find_operator(request.path.get("operator_type", "")) or ANALYST
    mode = str(asked_mode(json_object(request.exchange.body)))
    return insufficient_credits(operator.estimate(mode if mode in MODES else "standard"), 0)


def _no_operator(request: RequestContext) -> Refusal:
    named = request.path.get("operator_type")
    return Refusal(404, f"Operator type '{named}' not found" if named else "No suitable operator found for query")


@route(
    "autoSelectOperator",
    "executeSpecificOperator",
    auth=GRAPH,
    group=Group.RUN,
    bucket=GRAPH_OPERATOR,
    refusals={402: _too_few_credits, 404: _no_operator},
)
async def start_run(request: RequestContext) -> Reply:
    simulation, exchange = request.simulation, request.exchange
    outcomes = request.fault.outcome if request.fault else ()
    run, is_duplicate, match = simulation.start(
        request.user.id, request.graph, request.path.get("operator_type"), request.body, outcomes
    )
    exchange.run_id, exchange.rule = run.id, run.spec.rule
    request.note_match(match)
    if request.query["mode"] == "sync" and await _ends_in_time(request, run):
        exchange.run_wrote = bool(run.writes)
        return json_reply(sync_response(run, simulation.scenario.dialect), on_delivery=run.mark_delivered)
    queued: dict[str, Any] = {
        "operation_id": run.id,
        "status": "pending",
        "operation_type": "operator",
        "created_at": format_moment(run.created),
        "graph_id": run.spec.graph.spec.id,
        "_links": links_of(request, run, "stream", "status", "cancel"),
        "message": "Operation operator queued. Connect to stream endpoint for real-time updates.",
    }
    if is_duplicate:
        del queued["created_at"], queued["message"]
        queued["deduplicated"] = True
    return json_reply(queued, 202)


async def _ends_in_time(request: RequestContext, run: Run) -> bool:
    deadline = request.simulation.clock.elapsed + SYNC_WAIT
    await wait_until(request, lambda: run.state in SETTLED, run.watchers, deadline)
    run.take_steps(SYNC_WAIT)
    # One long advance passes both the deadline and the run's end; which came first decides.
    return run.state in FINAL and run.ended_elapsed <= deadline
