"""The run history: finished runs, their transcripts, and threads."""

from mockserver.api.auth import GraphRole
from mockserver.api.context import RequestContext
from mockserver.api.records import record_detail, record_summary, thread_summary
from mockserver.api.route import refusal, route
from mockserver.contract.reply import Reply, json_reply
from mockserver.faults.fault import Group
from mockserver.simulation.rate_limits import GENERAL
from mockserver.simulation.refusal import Refusal
from mockserver.simulation.run_history import RUN_FILTERS

_MEMBER = GraphRole("admin", "member", "viewer", detail="Access to the graph is required to read its operator runs")
_NOT_FOUND = refusal(404, "Run not found")


@route("listOperatorRuns", auth=_MEMBER, group=Group.HISTORY, bucket=GENERAL)
async def list_runs(request: RequestContext) -> Reply:
    graph, query = request.graph, {**request.query, "user_id": _whose_runs(request)}
    filters = {name: query[name] for name in RUN_FILTERS if query[name]}
    page = request.simulation.history.page
    runs, cursor = page(graph, filters, query["since"], query["until"], query["cursor"], query["limit"])
    reply = json_reply({"graph_id": graph.spec.id, "runs": list(map(record_summary, runs)), "next_cursor": cursor})
    request.simulation.after_graph_read(graph)
    return reply


@route("getOperatorRun", auth=_MEMBER, group=Group.HISTORY, bucket=GENERAL, refusals={404: _NOT_FOUND})
async def read_run(request: RequestContext) -> Reply:
    simulation, operation_id = request.simulation, request.path["operation_id"]
    run = simulation.history.find(request.graph, operation_id)
    simulation.after_graph_read(request.graph)
    if run is None and operation_id not in simulation.runs and (dropped := simulation.dropped_runs_notice()):
        raise Refusal(404, "Run not found", dropped)
    if run is None or not (_is_admin(request) or run.spec.user_id == request.user.id):
        raise _NOT_FOUND(request)
    request.exchange.run_id = run.id
    return json_reply(record_detail(run))


@route("listOperatorThreads", auth=_MEMBER, group=Group.HISTORY, bucket=GENERAL)
async def list_threads(request: RequestContext) -> Reply:
    graph, query = request.graph, request.query
    threads, cursor = request.simulation.history.threads(graph, _whose_runs(request), query["cursor"], query["limit"])
    reply = json_reply(
        {"graph_id": graph.spec.id, "threads": list(map(thread_summary, threads)), "next_cursor": cursor}
    )
    request.simulation.after_graph_read(graph)
    return reply


def _is_admin(request: RequestContext) -> bool:
    return request.graph.spec.roles[request.user.id] == "admin"


def _whose_runs(request: RequestContext) -> str | None:
    """The user whose runs a listing may show, or None for everyone's."""
    asked: str | None = request.query["user_id"] or None
    if _is_admin(request):
        return asked
    if asked not in (None, request.user.id):
        raise Refusal(403, "Admin access to the graph is required to read other users' runs")
    return request.user.id
