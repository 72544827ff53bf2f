"""Records the users and graphs that the traffic showed, so that the same people can sign in to the same graphs."""

from collections import defaultdict
from typing import Any

from mockserver.proxy.parts import Observed, Room, Shape, list_of
from mockserver.scenario.schema import fits_schema

_ROLES = ("admin", "member", "viewer")
_DEMO_ADMIN = "user_admin"  # whom the demo's key stands for, and any credential that a scenario doesn't list

_USER = Shape({"id": "string", "email": "string"}, name="string", email_verified="boolean")
_SIGN_IN = Shape({"user": _USER})
_MEMBER = Shape({"user_id": "string", "role": {"enum": _ROLES}}, email="string", name="string")
_MEMBERS = Shape({"members": list_of(_MEMBER)})
_GRAPHS = Shape(
    {"graphs": list_of(Shape({"graphId": "string"}, graphName="string", schemaExtensions=list_of("string")))}
)
_LIMITS = Shape({}, graph_tier="string")


class RecordedWorld:
    """The `users` and `graphs` of a recording. Of a fact that changes, the first value seen is kept."""

    def __init__(self, room: Room) -> None:
        self.users: dict[str, dict[str, Any]] = {}
        self.fallback_user: str | None = None
        self._room = room
        self._graphs: dict[str, dict[str, Any]] = {}
        self._roles: dict[str, dict[str, str | None]] = defaultdict(dict)  # by graph, then user
        self._signed_in: dict[str, None] = {}

    def take(self, seen: Observed) -> None:
        """Take a successful exchange on any emulated route."""
        graph_id, reply = seen.graph_id, seen.reply
        if graph_id:
            self.note_graph(graph_id)
        match seen.operation:
            case "loginUser" | "refreshAuthSession":
                self._note_caller(_SIGN_IN.check(reply)["user"])
            case "getCurrentAuthUser":
                # A token from before the recording is unknown to the replay, which takes it for the fallback user's.
                if _USER.check(reply)["id"] not in self._signed_in:
                    self._note_caller(reply)
                    self.fallback_user = self.fallback_user or reply["id"]
            case "getGraphs":
                for graph in _GRAPHS.check(reply)["graphs"]:
                    self.note_graph(
                        graph["graphId"], name=graph.get("graphName"), extensions=graph.get("schemaExtensions")
                    )
            case "getGraphLimits":
                self.note_graph(graph_id, tier=_LIMITS.check(reply).get("graph_tier"))
            case "listGraphMembers":
                for member in _MEMBERS.check(reply)["members"]:
                    self._note_member(graph_id, member, member["role"])
            case "addGraphMember":
                self._note_member(graph_id, _MEMBER.check(reply), None)
            case "updateGraphMemberRole":
                self._note_member(graph_id, _MEMBER.check(reply), "member")
            case "removeGraphMember":
                self._note_member(graph_id, seen.exchange.path_parameters, "member")

    def note_graph(self, graph_id: str, **facts: Any) -> None:
        self._note(self._graphs, "graphs", graph_id, facts)

    def _note_caller(self, user: dict[str, Any]) -> None:
        facts = {name: user.get(name) for name in ("name", "email", "email_verified")}
        self._note(self.users, "users", user["id"], facts)
        self._signed_in[user["id"]] = None

    def _note_member(self, graph_id: str, member: Any, role_before: str | None) -> None:
        self._note(self.users, "users", member["user_id"], {name: member.get(name) for name in ("name", "email")})
        if member["user_id"] not in self._roles[graph_id]:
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

    def graphs(self) -> list[dict[str, Any]]:
        """Whoever signed in is an admin of every graph, unless its list of members said otherwise."""
        admins = dict.fromkeys((_DEMO_ADMIN, *self._signed_in), "admin")
        return [
            {
                **graph,
                "extensions": graph.get("extensions", ["roboledger"]),
                "roles": {
                    user: role
                    for user, role in {**admins, **self._roles.get(graph_id, {})}.items()
                    if user in self.users or user == _DEMO_ADMIN
                },
            }
            for graph_id, graph in self._graphs.items()
        ]
