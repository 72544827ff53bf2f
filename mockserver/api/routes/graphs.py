"""The caller's graphs."""

from typing import Any

from mockserver.api.auth import ACCOUNT
from mockserver.api.context import RequestContext
from mockserver.api.route import route
from mockserver.contract.moments import format_moment
from mockserver.contract.reply import Reply, json_reply
from mockserver.scenario.model import Graph
from mockserver.simulation.rate_limits import GENERAL


@route("getGraphs", auth=ACCOUNT, bucket=GENERAL)
async def list_graphs(request: RequestContext) -> Reply:
    graphs = [graph for graph in request.simulation.scenario.graphs.values() if request.user.id in graph.roles]
    selected = graphs[0].id if graphs else None
    created = format_moment(request.simulation.world.start)
    listed = [
        {
            **_identify(graph),
            "role": graph.roles[request.user.id],
            "isSelected": graph.id == selected,
            "createdAt": created,
        }
        for graph in graphs
    ]
    return json_reply({"graphs": listed, "selectedGraphId": selected})


def _identify(graph: Graph) -> dict[str, Any]:
    parent, _, subgraph = graph.id.partition("_")
    is_repository = not parent.startswith("kg")
    return {
        "graphId": graph.id,
        "graphName": graph.name,
        "description": "",
        "tags": [],
        "isRepository": is_repository,
        "repositoryType": parent if is_repository else None,
        "schemaExtensions": graph.extensions,
        "isSubgraph": bool(subgraph),
        "parentGraphId": parent if subgraph else None,
        "graphType": "repository" if is_repository else "entity",
        "status": "active",
    }
