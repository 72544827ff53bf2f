"""A graph's members and their roles."""

from typing import Any

from mockserver.api.auth import ACCOUNT, Auth, BearerAuth, session_required
from mockserver.api.context import RequestContext
from mockserver.api.route import route
from mockserver.contract.moments import format_moment
from mockserver.contract.reply import Reply, json_reply
from mockserver.faults.fault import Group
from mockserver.simulation.rate_limits import GENERAL
from mockserver.simulation.refusal import Refusal


class _MemberManager(Auth):
    """An admin of a customer's own main graph, who is identified in one of the usual ways."""

    needs_credential = guards_graph = True

    def __init__(self, caller: Auth) -> None:
        self._caller = caller

    def identify(self, request: RequestContext) -> None:
        self._caller.identify(request)

    def authorize(self, request: RequestContext) -> None:
        graph = request.simulation.world.find(request.path["graph_id"])
        if graph is None:
            raise Refusal(404, f"Graph {request.path['graph_id']} not found")
        if graph.spec.is_repository:
            raise Refusal(403, "Shared repositories are subscription-based and have no member management")
        if graph.spec.is_subgraph:
            raise Refusal(400, "Subgraphs inherit the parent graph's permissions. Manage members on the parent graph.")
        if graph.spec.roles.get(request.user.id) != "admin":
            raise self.denial(request)
        request.graph = graph

    def denial(self, request: RequestContext) -> Refusal:
        return Refusal(403, "Admin access to the graph is required to manage members")


_ADMIN, _SIGNED_IN_ADMIN = _MemberManager(ACCOUNT), _MemberManager(BearerAuth(session_required))


@route("listGraphMembers", auth=_ADMIN, group=Group.MEMBERS, bucket=GENERAL)
async def list_members(request: RequestContext) -> Reply:
    graph, users = request.graph.spec, request.simulation.scenario.users
    members = [_member(request, user_id) for user_id in graph.roles if user_id in users]
    return json_reply({"members": members, "total": len(members), "graph_id": graph.id})


@route("addGraphMember", auth=_SIGNED_IN_ADMIN, group=Group.MEMBERS, bucket=GENERAL)
async def add_member(request: RequestContext) -> Reply:
    user_id = _someone_else(request, request.body["user_id"])
    if user_id not in request.simulation.scenario.users:
        raise Refusal(404, "User not found")
    if user_id in request.graph.spec.roles:
        raise Refusal(409, "User already has access to this graph")
    request.simulation.world.set_role(request.graph, user_id, request.body.get("role", "member"))
    return json_reply(_member(request, user_id), 201)


@route("updateGraphMemberRole", auth=_SIGNED_IN_ADMIN, group=Group.MEMBERS, bucket=GENERAL)
async def change_role(request: RequestContext) -> Reply:
    user_id = _someone_else(request, request.path["user_id"])
    if user_id not in request.graph.spec.roles or user_id not in request.simulation.scenario.users:
        detail = (
            "User has no explicit grant on this graph. Org owner/admin access is managed through organization roles."
        )
        raise Refusal(404, detail)
    request.simulation.world.set_role(request.graph, user_id, request.body["role"])
    return json_reply(_member(request, user_id))


@route("removeGraphMember", auth=_ADMIN, group=Group.MEMBERS, bucket=GENERAL)
async def remove_member(request: RequestContext) -> Reply:
    if request.path["user_id"] not in request.graph.spec.roles:
        raise Refusal(404, "User has no explicit grant on this graph")
    request.simulation.world.set_role(request.graph, request.path["user_id"], None)
    return Reply(204)


def _someone_else(request: RequestContext, user_id: str) -> str:
    if user_id == request.user.id:
        raise Refusal(403, "You cannot grant or change your own graph access")
    return user_id


def _member(request: RequestContext, user_id: str) -> dict[str, Any]:
    user, graph = request.simulation.scenario.users[user_id], request.graph
    return {
        "user_id": user.id,
        "name": user.name or user.id,
        "email": user.email,
        "role": graph.spec.roles[user_id],
        "source": "explicit",
        "granted_at": format_moment(graph.granted.get(user_id, request.simulation.world.start), "Z"),
    }
