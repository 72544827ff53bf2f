"""Records the users and graphs that the traffic showed, so that the same people can sign in to the same graphs."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from typing import Any

from mockserver.proxy.parts import Observed, Room, Shape, list_of
from mockserver.scenario.schema import fits_schema
from mockserver.traffic.masking import mask

_ROLES = ("admin", "member", "viewer")
_DEMO_ADMIN = "user_admin"  # whom the demo's key stands for, and any credential that a scenario doesn't list

_USER = Shape({"id": "string", "email": "string"}, name="string", email_verified="boolean")
_SIGN_IN = Shape({"user": _USER}, token="string")
_MEMBER = Shape({"user_id": "string", "role": {"enum": _ROLES}}, email="string", name="string")
_MEMBERS = Shape({"members": list_of(_MEMBER)})
_GRAPH = Shape({"graphId": "string"}, graphName="string", schemaExtensions=list_of("string"), role="string")
_GRAPHS = Shape({"graphs": list_of(_GRAPH)}, selectedGraphId="string")
_LIMITS = Shape({}, graph_tier="string")


@dataclass
class _View:
    """What one caller saw of the graphs."""

    listed: dict[str, str] | None = None  # their role in each graph, once they have asked for the list
    selected: str | None = None
    used: set[str] = field(default_factory=set)

    def role_in(self, graph_id: str) -> str | None:
        """Admin where nothing says otherwise, so that whatever they did works again."""
        if self.listed is not None and graph_id in self.listed:
            return self.listed[graph_id]
        return "admin" if self.listed is None or graph_id in self.used else None


class RecordedWorld:
    """The `users`, `graphs` and `fallback` of a recording. Of a fact that changes, the first value seen is kept.

    A stranger is a caller whose key or token didn't come from a recorded sign-in. The replay knows no such credential,
    and takes it for the fallback user's.
    """

    def __init__(self, room: Room) -> None:
        # Once the client has seen a list of graphs or members, the demo's would be wrong in it.
        self.stands_alone = False
        self._room = room
        self._users: dict[str, dict[str, Any]] = {}
        self._graphs: dict[str, dict[str, Any]] = {}
        self._listed_order: dict[str, None] = {}
        self._roles: dict[str, dict[str, str | None]] = defaultdict(dict)  # of members, by graph and then user
        self._signed_in: dict[str, None] = {}
        self._token_owners: dict[str, str] = {}  # by the token's mask
        self._views: dict[str | None, _View] = defaultdict(_View)  # by user. Strangers share None
        self._strangers: set[str] = set()  # the masks of their credentials. Two are enough to know of several
        self._named_stranger: str | None = None

    def take(self, seen: Observed) -> None:
        """Take a successful exchange on any emulated route."""
        graph_id, reply, caller = seen.graph_id, seen.reply, self._caller(seen)
        if graph_id:
            self._note_graph(graph_id)
            self._views[caller].used.add(graph_id)
        match seen.operation:
            case "loginUser" | "refreshAuthSession":
                self._take_sign_in(_SIGN_IN.check(reply))
            case "getCurrentAuthUser":
                self._note_caller(_USER.check(reply))
                if caller is None:
                    self._named_stranger = self._named_stranger or reply["id"]
            case "getGraphs":
                self._take_graphs(_GRAPHS.check(reply), self._views[caller])
            case "getGraphLimits":
                self._note_graph(graph_id, tier=_LIMITS.check(reply).get("graph_tier"))
            case "listGraphMembers":
                for member in _MEMBERS.check(reply)["members"]:
                    self._note_member(graph_id, member, member["role"])
                self.stands_alone = True
            case "addGraphMember":
                self._note_member(graph_id, _MEMBER.check(reply), None)
            case "updateGraphMemberRole" | "removeGraphMember":
                is_update = seen.operation == "updateGraphMemberRole"
                changed = _MEMBER.check(reply) if is_update else seen.exchange.path_parameters
                listed = self._views[changed["user_id"]].listed or {}
                self._note_member(graph_id, changed, listed.get(graph_id, "member"))

    def _caller(self, seen: Observed) -> str | None:
        """The user who signed in for this request's token, or None for a stranger."""
        if (credential := seen.exchange.credential) is None:
            return None
        masked = mask(credential.value.partition("~")[0])
        if masked not in self._token_owners and len(self._strangers) < 2:
            self._strangers.add(masked)
        return self._token_owners.get(masked)

    def _take_sign_in(self, reply: dict[str, Any]) -> None:
        user, needs_passkey = reply["user"], reply.get("status") == "mfa_required"
        self._note_caller(user, passkey=needs_passkey or None)
        if needs_passkey:
            # Their token will come from a route that is only stubbed.
            self._named_stranger = self._named_stranger or user["id"]
        elif reply.get("token"):
            self._room.take(reply["token"])
            self._token_owners[reply["token"]] = user["id"]

    def _take_graphs(self, reply: dict[str, Any], view: _View) -> None:
        roles = {}
        for graph in reply["graphs"]:
            self._note_graph(graph["graphId"], name=graph.get("graphName"), extensions=graph.get("schemaExtensions"))
            roles[graph["graphId"]] = graph["role"] if graph.get("role") in _ROLES else "admin"
        self._listed_order.update(dict.fromkeys(roles))
        view.listed, view.selected = roles | (view.listed or {}), view.selected or reply.get("selectedGraphId")
        self.stands_alone = True

    def _note_graph(self, graph_id: str, **facts: Any) -> None:
        self._note(self._graphs, "graphs", graph_id, facts)

    def _note_caller(self, user: dict[str, Any], **more: Any) -> None:
        facts = {name: user.get(name) for name in ("name", "email", "email_verified")}
        self._note(self._users, "users", user["id"], facts | more)
        if user["id"] in self._users:
            self._signed_in[user["id"]] = None

    def _note_member(self, graph_id: str, member: Any, role_before: str | None) -> None:
        self._note(self._users, "users", member["user_id"], {name: member.get(name) for name in ("name", "email")})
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

    @property
    def _fallback_user(self) -> str:
        if self._named_stranger in self._users:
            return self._named_stranger
        # With no stranger to stand in for, another user would only be one too many in the lists of members.
        return next(iter(self._signed_in), _DEMO_ADMIN) if self.stands_alone and not self._strangers else _DEMO_ADMIN

    def _view_of(self, user_id: str) -> _View:
        own, strangers = self._views[user_id], self._views[None]
        if user_id != self._fallback_user or not self._strangers:
            return own
        listings = [view.listed for view in (strangers, own) if view.listed is not None]
        # Several strangers may have had different roles, and the one user must be able to do what each of them did.
        is_known = listings and len(self._strangers) == 1 and (strangers.listed is not None or not strangers.used)
        listed = {graph: role for each in listings for graph, role in each.items()} if is_known else None
        return _View(listed, own.selected or strangers.selected, own.used | strangers.used)

    def fallback(self) -> dict[str, str]:
        """What the recording's `fallback` must say, beyond what the demo's does."""
        user = self._fallback_user
        if not self.stands_alone:
            return {} if user == _DEMO_ADMIN else {"user": user}
        view = self._view_of(user)
        ids = (view.selected or "", *self._listed_order, *self._graphs)
        own = (each for each in ids if each in self._graphs and each.startswith("kg") and view.role_in(each))
        return {"user": user, **({"graph": graph} if (graph := next(own, None)) else {})}

    def users(self, graph_ids: Collection[str]) -> Iterator[dict[str, Any]]:
        """`graph_ids` are those that the recording has."""
        spare = {self._fallback_user: {"id": self._fallback_user}} if self.stands_alone else {}
        for user_id, user in (spare | self._users).items():
            selected = self._view_of(user_id).selected
            yield {**user, "selected_graph": selected} if selected in graph_ids else user

    def graphs(self) -> Iterator[dict[str, Any]]:
        """In the order that the service listed them. A list of members knows a role best, and then a list of graphs."""
        callers = (*([] if self.stands_alone else [_DEMO_ADMIN]), self._fallback_user, *self._signed_in)
        views = {user: self._view_of(user) for user in callers}
        for graph_id in self._listed_order | dict.fromkeys(self._graphs):
            if graph := self._graphs.get(graph_id):
                roles = {user: view.role_in(graph_id) for user, view in views.items()} | self._roles.get(graph_id, {})
                yield {**graph, "extensions": graph.get("extensions", ["roboledger"]), "roles": roles}
