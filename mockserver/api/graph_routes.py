"""The routes that read: audit, operators, graphs and the caller."""

from typing import Any

import orjson

from mockserver.api.auth import not_admin
from mockserver.api.context import RequestContext, json_reply
from mockserver.api.writer import Reply
from mockserver.contract.moments import format_moment
from mockserver.scenario.model import Graph
from mockserver.simulation.audit_entries import FILTERS
from mockserver.simulation.operators import OPERATORS, Operator, find_operator
from mockserver.simulation.refusal import Refusal


async def list_mutations(request: RequestContext) -> Reply:
    graph, query = request.simulation.world.find(request.path["graph_id"]), request.query
    if graph is None or graph.spec.roles.get(request.user.id) != "admin":
        raise not_admin()
    filters = {name: query[name] for name in FILTERS if query[name]}
    entries, cursor = graph.audit.page(filters, query["since"], query["until"], query["cursor"], query["limit"])
    request.simulation.after_graph_read(graph)
    parts = (orjson.dumps(graph.spec.id), b",".join([entry.json for entry in entries]), orjson.dumps(cursor))
    return Reply(200, b'{"graph_id":%b,"entries":[%b],"next_cursor":%b}' % parts)


async def list_operators(request: RequestContext) -> Reply:
    wanted = request.query["capability"]
    found = {name: _describe(each) for name, each in OPERATORS.items() if not wanted or wanted in each.capabilities}
    return json_reply({"operators": found, "total": len(found)})


async def describe_operator(request: RequestContext) -> Reply:
    name = request.path["operator_type"]
    operator = find_operator(name)
    if operator is None:
        raise Refusal(404, f"Operator '{name}' not found")
    return json_reply({**_describe(operator), "author": None, "tags": []})


def _describe(operator: Operator) -> dict[str, Any]:
    return {
        "name": operator.title,
        "description": operator.description,
        "capabilities": operator.capabilities,
        "supported_modes": operator.modes,
        "requires_credits": True,
        "version": operator.version,
        "graph_scope": {"schema_extension": operator.extension} if operator.extension else None,
    }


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


async def describe_caller(request: RequestContext) -> Reply:
    return json_reply({"id": request.user.id, "email": request.user.email, "name": request.user.name})


def service_status(now: int) -> Reply:
    details = {"service": "robosystems-api", "version": "mock"}
    return json_reply({"status": "healthy", "timestamp": format_moment(now, "Z"), "details": details})
