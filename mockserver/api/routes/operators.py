"""The list of operators, and each one's description."""

from typing import Any

from mockserver.api.auth import GRAPH
from mockserver.api.context import RequestContext
from mockserver.api.route import route
from mockserver.contract.reply import Reply, json_reply
from mockserver.faults.fault import Group
from mockserver.simulation.operators import OPERATORS, Operator, find_operator
from mockserver.simulation.rate_limits import GRAPH_OPERATOR
from mockserver.simulation.refusal import Refusal


@route("listOperators", auth=GRAPH, group=Group.OPERATORS, bucket=GRAPH_OPERATOR)
async def list_operators(request: RequestContext) -> Reply:
    wanted = request.query["capability"]
    found = {
        name: {**_describe(each), "graph_scope": _scope(each)}
        for name, each in OPERATORS.items()
        if not wanted or wanted in each.capabilities
    }
    return json_reply({"operators": found, "total": len(found)})


@route("getOperatorMetadata", auth=GRAPH, group=Group.OPERATORS, bucket=GRAPH_OPERATOR)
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
    }


def _scope(operator: Operator) -> dict[str, str] | None:
    return {"schema_extension": operator.extension} if operator.extension else None
