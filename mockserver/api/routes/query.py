"""Cypher queries. The mock runs none: their rows are scripted, or made up."""

from collections.abc import Mapping, Sequence
from typing import Any

import orjson

from mockserver.api.auth import GRAPH
from mockserver.api.context import RequestContext
from mockserver.api.route import route
from mockserver.api.waiting import pass_time
from mockserver.contract.moments import SECOND, format_moment
from mockserver.contract.reply import Reply, json_reply
from mockserver.faults.fault import Group
from mockserver.scenario.matching import Text
from mockserver.scenario.model import QueryRule
from mockserver.scenario.rules import one_line
from mockserver.simulation.ids import noise
from mockserver.simulation.rate_limits import GRAPH_QUERY
from mockserver.simulation.refusal import Refusal
from mockserver.simulation.world import write_access_denied

_USUAL_TIMEOUT = 60
_MADE_UP = "These rows are made up by the mock server. Script them under queries in the scenario."
_READ_ONLY = "Write operations (CREATE, MERGE, SET, DELETE) are not allowed on main graphs."
_REFUSALS = {503: lambda request: Refusal(503, "Query queue is full. Please retry later.", {"Retry-After": "60"})}


@route("executeCypher", auth=GRAPH, group=Group.QUERY, bucket=GRAPH_QUERY, refusals=_REFUSALS)
async def run_query(request: RequestContext) -> Reply:
    from mockserver.simulation.cypher import Statement

    simulation, graph, query = request.simulation, request.graph.spec, request.body["query"]
    statement, parameters, text = Statement(query), request.body.get("parameters") or {}, one_line(query)
    if statement.writes and (graph.is_repository or not graph.is_subgraph):
        raise Refusal(403, _READ_ONLY)
    if statement.writes and graph.roles[request.user.id] == "viewer":
        raise write_access_denied(graph.id)

    asked = {"query": Text(text), "parameters": parameters, "graph": graph.id, "user": request.user.id}
    rule = simulation.queries.match(asked)
    request.note_match(rule)
    if not isinstance(rule, QueryRule):
        inputs = orjson.dumps((simulation.scenario.seed, graph.id, text, parameters), option=orjson.OPT_SORT_KEYS)
        bits = noise(inputs.decode())
        return _rows(
            request, statement.made_up_rows(f"{bits:x}", parameters), 2 + bits % 4000 / 100, mock_notice=_MADE_UP
        )

    simulation.queries.use(rule)
    timeout = int(request.body.get("timeout") or _USUAL_TIMEOUT)
    await pass_time(request, min(rule.takes, timeout * SECOND))
    if rule.takes > timeout * SECOND:
        advice = {"suggestion": "Raise the timeout, or ask for less.", "options": {}, "examples": {}}
        times = {"timeout_seconds": timeout, "elapsed_seconds": float(timeout)}
        return json_reply({"error": "Query execution timeout", **times, **advice}, 408)
    if rule.error:
        raise Refusal(*rule.error)
    return _rows(request, rule.rows, rule.takes / 1000)


def _rows(request: RequestContext, rows: Sequence[Mapping[str, Any]], milliseconds: float, **more: str) -> Reply:
    return json_reply(
        {
            "success": True,
            "data": rows,
            "columns": list(rows[0]) if rows else [],
            "row_count": len(rows),
            "execution_time_ms": round(milliseconds, 2),
            "graph_id": request.graph.spec.id,
            "timestamp": format_moment(request.simulation.clock.now),
            **more,
        }
    )
