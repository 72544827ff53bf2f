"""Records the users and graphs that the traffic showed, so that each caller is the same user of the same graphs."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from graphlib import CycleError, TopologicalSorter
from itertools import pairwise
from typing import Any, NamedTuple

from mockserver.proxy.parts import Fields, Observed, Room, list_of
from mockserver.proxy.recorded_callers import ROLES, RecordedCallers, View
from mockserver.scenario.schema import fits_schema

_DEMO_ADMIN = "user_admin"  # whom the demo's key stands for, and any credential that a scenario doesn't list

_USER = Fields({"id": "string", "email": "string"}, name="string", email_verified="boolean")
_SIGN_IN = Fields({"user": _USER}, token="string")
_MEMBER = Fields({"user_id": "string", "role": {"enum": ROLES[1:]}}, email="string", name="string")
_MEMBERS = Fields({"members": list_of(_MEMBER)})
_GRAPH = Fields({"graphId": "string"}, graphName="string", schemaExtensions=list_of("string"), role="string")
_GRAPHS = Fields({"graphs": list_of(_GRAPH)}, selectedGraphId="string")
_LIMITS = Fields({}, graph_tier="string")
_LISTED_ROLES = {"read": "viewer", "viewer": "viewer", "write": "member", "member": "member"}


def listed_role(graph: dict[str, Any]) -> str:
    """The role that an item of /v1/graphs gives, in a scenario's words. A repository's is read, write or admin."""
    return _LISTED_ROLES.get(str(graph.get("role")), "admin")


class People(NamedTuple):
    """The callers as users."""

    user_of: dict[str | None, str]  # by caller
    views: dict[str, View]  # by user
    fallback: str  # whom a replay takes an unknown credential for
    stands_alone: bool  # the demo's users, keys and graphs would get in the way


class RecordedWorld:
    """The `users`, `graphs` and `fallback` of a recording. Of a fact that changes, the first value seen is kept."""

    def __init__(self, room: Room) -> None:
        self.callers = RecordedCallers(room)
        self._room = room
        self._users: dict[str, dict[str, Any]] = {}
        self._graphs: dict[str, dict[str, Any]] = {}
        self._listed_after: dict[str, dict[str, None]] = defaultdict(dict)  # for each graph, those just before it
        self._roles: dict[str, dict[str, str | None]] = defaultdict(dict)  # of members, by graph and then user
        self._with_members_listed: set[str] = set()
        self._asked_for_passkey = ""  # the first user who was

    def take(self, seen: Observed) -> None:
        """Take an exchange on any emulated route."""
        graph_id, reply, caller = seen.graph_id, seen.reply, seen.caller
        if seen.status == 403 and graph_id and caller and self.callers.take_refusal(seen, caller):
            self._note_graph(graph_id)
        if seen.status >= 300:
            return
        if graph_id:
            self._note_graph(graph_id)
        if caller:
            self.callers.take_success(seen, caller)
        match seen.operation:
            case "loginUser" | "refreshAuthSession":
                self._take_sign_in(_SIGN_IN.check(reply))
            case "getCurrentAuthUser":
                self._note_user(_USER.check(reply)["id"], reply)
            case "getGraphs":
                self._take_graphs(_GRAPHS.check(reply), caller)
            case "getGraphLimits":
                self._note_graph(graph_id, tier=_LIMITS.check(reply).get("graph_tier"))
            case "listGraphMembers":
                for member in _MEMBERS.check(reply)["members"]:
                    self._note_member(graph_id, member, member["role"])
                self._with_members_listed.add(graph_id)
            case "addGraphMember":
                self._note_member(graph_id, _MEMBER.check(reply), None)
            case "updateGraphMemberRole" | "removeGraphMember":
                is_update = seen.operation == "updateGraphMemberRole"
                changed = _MEMBER.check(reply) if is_update else seen.exchange.path_parameters
                before = self.callers.views[changed["user_id"]].roles_in(graph_id)
                self._note_member(graph_id, changed, "member" if "member" in before else before[-1] or "member")

    def _take_sign_in(self, reply: dict[str, Any]) -> None:
        user, needs_passkey = reply["user"], reply.get("status") == "mfa_required"
        self._note_user(user["id"], user, passkey=needs_passkey or None)
        if needs_passkey:
            self._asked_for_passkey = self._asked_for_passkey or user["id"]
        elif reply.get("token"):
            self.callers.sign_in(user["id"], reply["token"])

    def _take_graphs(self, reply: dict[str, Any], caller: str | None) -> None:
        roles = {}
        for graph in reply["graphs"]:
            self._note_graph(graph["graphId"], name=graph.get("graphName"), extensions=graph.get("schemaExtensions"))
            roles[graph["graphId"]] = ROLES.index(listed_role(graph))
        for earlier, later in pairwise(roles):
            self._listed_after[later][earlier] = None
        if caller:
            self.callers.views[caller].add(View(roles, reply.get("selectedGraphId")))

    def _note_graph(self, graph_id: str, **facts: Any) -> None:
        self._note(self._graphs, "graphs", graph_id, facts)

    def _note_user(self, user_id: str, user: Any, **more: Any) -> None:
        facts = {name: user.get(name) for name in ("name", "email", "email_verified")}
        self._note(self._users, "users", user_id, facts | more)

    def _note_member(self, graph_id: str, member: Any, role_before: str | None) -> None:
        self._note_user(member["user_id"], member)
        if member["user_id"] in self._users and member["user_id"] not in self._roles[graph_id]:
            self._room.take(member["user_id"])
            self._roles[graph_id][member["user_id"]] = role_before

    def _note(self, items: dict[str, dict[str, Any]], key: str, item_id: str, facts: dict[str, Any]) -> None:
        """Add the facts that are new and that a scenario can hold: a tier may be one that the mock doesn't know."""
        known = items.get(item_id, {})
        new = {
            name: value
            for name, value in {"id": item_id, **facts}.items()
            if value is not None and name not in known and fits_schema({key: [{"id": item_id, name: value}]})
        }
        if new and item_id != "*":
            self._room.take(new)
            items[item_id] = {**known, **new}

    def people(self) -> People:
        named = {
            caller: user
            for caller, user in self.callers.user_ids.items()
            if user != "*" and fits_schema({"users": [{"id": user}]})
        }
        taken = set(named.values())
        user_of: dict[str | None, str] = {}
        views: dict[str, View] = defaultdict(View)
        for number, callers in enumerate(self.callers.by_user(), 1):
            view = View()
            for caller in callers:
                view.add(self.callers.views[caller])
            is_admin_free = number == 1 and _DEMO_ADMIN not in taken and _DEMO_ADMIN not in self._users
            user_id = (
                next(filter(None, map(named.get, callers)), None)
                or self._member_like(view, taken)
                or (_DEMO_ADMIN if is_admin_free else f"user_recorded_{number}")
            )
            taken.add(user_id)
            views[user_id].add(view)
            user_of.update(dict.fromkeys(callers, user_id))
        has_lists = self._with_members_listed or any(view.listed is not None for view in views.values())
        stands_alone = bool(has_lists) or len(views) > 1
        # The token of a second factor comes from a stub, so it is unknown to the replay.
        first = next(iter(views)) if views and (stands_alone or self.callers.credentials()) else _DEMO_ADMIN
        fallback = self._asked_for_passkey if self._asked_for_passkey in self._users else first
        views.setdefault(fallback, View())
        if not stands_alone:
            views.setdefault(_DEMO_ADMIN, View())
        return People(user_of, views, fallback, stands_alone)

    def _member_like(self, view: View, taken: Collection[str]) -> str | None:
        """A listed member who may be a caller whom no reply named. A user of their own would be one too many."""
        graphs = self._with_members_listed
        if not any(map(view.is_member_of, graphs)):
            return None
        alike = (
            user for user in self._users if all(self._roles[each].get(user) in view.roles_in(each) for each in graphs)
        )
        return min(alike, key=lambda user: user in taken, default=None)

    def _graph_ids(self) -> Iterable[str]:
        """In an order that agrees with each user's list, if there is one."""
        try:
            return dict.fromkeys((*TopologicalSorter(self._listed_after).static_order(), *self._graphs))
        except CycleError:
            return self._graphs

    def fallback(self, people: People) -> dict[str, str]:
        """What the recording's `fallback` must say, beyond what the demo's does."""
        if not people.stands_alone:
            return {} if people.fallback == _DEMO_ADMIN else {"user": people.fallback}
        view = people.views[people.fallback]
        ids = (view.selected or "", *self._graph_ids())
        own = (each for each in ids if each in self._graphs and each.startswith("kg") and view.roles_in(each)[-1])
        return {"user": people.fallback, **({"graph": graph} if (graph := next(own, None)) else {})}

    def users(self, people: People, graph_ids: Collection[str]) -> Iterator[dict[str, Any]]:
        """`graph_ids` are those that the recording has."""
        users = {user: {"id": user} for user in people.views if people.stands_alone or user != _DEMO_ADMIN}
        users |= {user_id: dict(user) for user_id, user in self._users.items()}
        for user_id, view in people.views.items():
            if view.selected and view.selected in graph_ids:
                users[user_id]["selected_graph"] = view.selected
        for stand_in, is_key in self.callers.credentials().items() if people.stands_alone else ():
            user: dict[str, Any] = users[people.user_of[stand_in]]
            user.setdefault("api_keys" if is_key else "tokens", []).append(stand_in)
        return iter(users.values())

    def graphs(self, people: People) -> Iterator[dict[str, Any]]:
        """A list of members knows a role best."""
        for graph_id in self._graph_ids():
            if graph := self._graphs.get(graph_id):
                is_closed = graph_id in self._with_members_listed
                roles = {
                    user: None if is_closed and not view.is_member_of(graph_id) else view.roles_in(graph_id)[-1]
                    for user, view in people.views.items()
                }
                roles |= self._roles.get(graph_id, {})
                yield {**graph, "extensions": graph.get("extensions", ["roboledger"]), "roles": roles}
