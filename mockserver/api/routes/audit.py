"""A graph's mutation audit."""

from operator import attrgetter

import orjson

from mockserver.api.auth import GraphRole
from mockserver.api.context import RequestContext
from mockserver.api.route import route
from mockserver.contract.reply import Reply
from mockserver.faults.fault import Group
from mockserver.simulation.audit_entries import FILTERS
from mockserver.simulation.rate_limits import GENERAL

_JSON_OF = attrgetter("json")
_ADMIN = GraphRole("admin", detail="Admin access to the graph is required to read its mutation audit")


@route("listGraphMutations", auth=_ADMIN, group=Group.AUDIT, bucket=GENERAL)
async def list_mutations(request: RequestContext) -> Reply:
    graph, query = request.graph, request.query
    filters = {name: query[name] for name in FILTERS if query[name]}
    entries, cursor = graph.audit.page(filters, query["since"], query["until"], query["cursor"], query["limit"])
    graph.audit.pages_read += 1
    request.simulation.after_graph_read(graph)
    parts = (orjson.dumps(graph.spec.id), b",".join(map(_JSON_OF, entries)), orjson.dumps(cursor))
    return Reply(200, b'{"graph_id":%b,"entries":[%b],"next_cursor":%b}' % parts)
