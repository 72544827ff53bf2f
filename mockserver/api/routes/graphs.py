"""The caller's graphs, and which of them is selected."""

from typing import Any

from mockserver.api.auth import ACCOUNT
from mockserver.api.context import RequestContext
from mockserver.api.route import route
from mockserver.contract.moments import format_moment
from mockserver.contract.reply import Reply, json_reply
from mockserver.scenario.model import Graph
from mockserver.simulation.rate_limits import USER_MANAGEMENT
from mockserver.simulation.refusal import Refusal

_REPOSITORY_ROLES = {"viewer": "read", "member": "write", "admin": "admin"}


@route("getGraphs", auth=ACCOUNT, bucket=USER_MANAGEMENT)
async def list_graphs(request: RequestContext) -> Reply:
    world, user_id = request.simulation.world, request.user.id
    chosen = world.selected.get(user_id, request.user.selected_graph)
    shown = (
        each.spec for name, each in world.graphs.items() if name in request.simulation.scenario.graphs or name == chosen
    )
    graphs = [graph for graph in shown if user_id in graph.roles]
    selected = next((graph.id for graph in graphs if graph.id == chosen), None)
    created = format_moment(request.simulation.world.start)
    listed = [
        {
            **_identify(graph),
            "role": _REPOSITORY_ROLES[graph.roles[user_id]] if graph.is_repository else graph.roles[user_id],
            "isSelected": graph.id == selected,
            "createdAt": created,
        }
        for graph in graphs
    ]
    return json_reply({"graphs": listed, "selectedGraphId": selected})


def _not_selectable(request: RequestContext) -> Refusal:
    timestamp = format_moment(request.simulation.clock.now)
    return Refusal(403, {"detail": "Access denied to this graph", "code": "FORBIDDEN", "timestamp": timestamp})


@route("setSelectedGraph", auth=ACCOUNT, bucket=USER_MANAGEMENT, refusals={403: _not_selectable})
async def select_graph(request: RequestContext) -> Reply:
    world, graph_id = request.simulation.world, request.body["graph_id"]
    graph = world.find(graph_id)
    if graph is None or graph.spec.is_repository or request.user.id not in graph.spec.roles:
        raise _not_selectable(request)
    world.selected[request.user.id] = graph_id
    return json_reply(
        {"success": True, "message": "Graph selected successfully", "data": {"selectedGraphId": graph_id}}
    )


def _identify(graph: Graph) -> dict[str, Any]:
    parent, is_repository = graph.root_id, graph.is_repository
    return {
        "graphId": graph.id,
        "graphName": graph.name,
        "description": "",
        "tags": [],
        "isRepository": is_repository,
        "repositoryType": parent if is_repository else None,
        "schemaExtensions": graph.extensions,
        "isSubgraph": graph.is_subgraph,
        "parentGraphId": parent if graph.is_subgraph else None,
        "graphType": "repository" if is_repository else "entity",
        "status": "active",
    }
