"""Records who made each request, and what role their replies showed them to have."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field

from mockserver.contract.exchange import Exchange
from mockserver.contract.json_text import json_object
from mockserver.contract.operations import RUN_OPERATIONS
from mockserver.contract.secret_names import stand_in_for
from mockserver.proxy.parts import WRITE_OPERATIONS, Fields, Observed, Room
from mockserver.traffic.callers import session_user
from mockserver.traffic.masking import mask

ROLES = (None, "viewer", "member", "admin")  # each may do what those before it may
_NONE, _VIEWER, _MEMBER, _ADMIN = range(4)

_ADMIN_OPERATIONS = (
    *("listGraphMutations", "listGraphMembers", "addGraphMember", "updateGraphMemberRole", "removeGraphMember"),
)
# The highest role that the words of a 403 leave.
_REFUSALS = {
    "write access denied": _VIEWER,
    "admin access": _MEMBER,
    "access denied to graph": _NONE,
    "access to the graph is required": _NONE,
}
_BAD_CREDENTIAL = ("Invalid API key", "Invalid or expired token")
_OWNED_RUN = Fields({"operation_id": "string", "user_id": "string"})


@dataclass
class View:
    """What one caller or user saw of the graphs. Roles are positions in ROLES, by graph."""

    listed: dict[str, int] | None = None  # once they have asked for the list
    selected: str | None = None
    least: dict[str, int] = field(default_factory=dict)  # by what they did
    most: dict[str, int] = field(default_factory=dict)  # by what they were refused

    def is_member_of(self, graph_id: str) -> bool:
        return graph_id in self.least or graph_id in (self.listed or ())

    def roles_in(self, graph_id: str) -> tuple[str | None, ...]:
        """The roles that they may have had, the highest last. What they did wins, so that it works again."""
        least = self.least.get(graph_id, _NONE)
        if self.listed is not None and (graph_id in self.listed or not least):
            return (ROLES[self.listed.get(graph_id, _NONE)],)
        return ROLES[least : max(least, self.most.get(graph_id, _ADMIN)) + 1]

    def add(self, other: "View") -> None:
        if other.listed is not None:
            self.listed = other.listed | (self.listed or {})
        self.selected = self.selected or other.selected
        self.least |= {graph: max(role, self.least.get(graph, role)) for graph, role in other.least.items()}
        self.most |= {graph: min(role, self.most.get(graph, role)) for graph, role in other.most.items()}


class RecordedCallers:
    """A caller is a user who signed in, known by their id, or else a key or token, known by its stand-in."""

    def __init__(self, room: Room) -> None:
        self.views: dict[str, View] = defaultdict(View)
        self.user_ids: dict[str, str] = {}  # of the callers whom a reply has named
        self._room = room
        self._is_key: dict[str, bool] = {}  # by stand-in
        self._accepted: dict[str, None] = {}
        self._refused: dict[str, None] = {}
        self._signed_in: dict[str, str] = {}  # by the token's mask
        self._starters: dict[str, str] = {}  # by the run's id
        self._same_user: dict[str, str] = {}  # for a caller who followed a run, the one who started it

    def caller_of(self, exchange: Exchange) -> str | None:
        """Also notes whether the service knew the credential."""
        if (credential := exchange.credential) is None or not exchange.status:
            return None
        secret = credential.secret
        if user_id := self._signed_in.get(mask(secret)):
            return user_id
        caller = stand_in_for(secret)
        if caller not in self._is_key:
            self._room.take(caller, 2000)  # for a user of its own, with their roles
            self._is_key[caller] = credential.is_key
        if exchange.status == 401 and json_object(exchange.reply_body).get("detail") in _BAD_CREDENTIAL:
            self._refused[caller] = None
        elif exchange.status < 300 and not (exchange.operation and exchange.operation.is_public):
            self._accepted[caller] = None
        if user_id := session_user(exchange):
            self.user_ids.setdefault(caller, user_id)
        return caller

    def sign_in(self, user_id: str, token_mask: str) -> None:
        self._room.take(token_mask)
        self._signed_in[token_mask] = self.user_ids[user_id] = user_id

    def take_success(self, seen: Observed, caller: str) -> None:
        reply = seen.reply if isinstance(seen.reply, dict) else {}
        if seen.graph_id:
            self.views[caller].add(View(least={seen.graph_id: _role_needed(seen)}))
        named = reply.get("id" if seen.operation == "getCurrentAuthUser" else "createdBy")
        if isinstance(named, str):
            self.user_ids.setdefault(caller, named)
        if seen.operation in (*RUN_OPERATIONS, "autoMapElements"):
            self._starters[str(reply.get("operation_id") or reply.get("operationId"))] = caller
        elif seen.path.startswith("/v1/operations/"):  # only the user who started a run may follow it
            self._same_user.setdefault(
                caller, self._starters.get(seen.exchange.path_parameters["operation_id"], caller)
            )
        listed = reply.get("entries") or reply.get("runs")
        for item in filter(_OWNED_RUN.fits, listed if isinstance(listed, list) else [reply]):
            if starter := self._starters.get(item["operation_id"]):
                self.user_ids.setdefault(starter, item["user_id"])

    def take_refusal(self, seen: Observed, caller: str) -> bool:
        """Takes a 403. Returns whether it was about the caller's role."""
        detail = str(seen.reply.get("detail") if isinstance(seen.reply, dict) else "").lower()
        otherwise = _MEMBER if seen.operation in _ADMIN_OPERATIONS else None
        most = next((role for words, role in _REFUSALS.items() if words in detail), otherwise)
        if most is not None:
            self.views[caller].add(View(most={seen.graph_id: most}))
        return most is not None

    def note_no_admin(self, caller: str, graph_id: str) -> None:
        self.views[caller].add(View(most={graph_id: _MEMBER}))

    def revoked(self) -> list[str]:
        return [caller for caller in self._refused if caller not in self._accepted]

    def credentials(self) -> dict[str, bool]:
        """Whether each stand-in that is not revoked is a key's. Those that were accepted come first."""
        unproven = (caller for caller in self._is_key if caller not in self._refused)
        return {caller: self._is_key[caller] for caller in (*self._accepted, *unproven)}

    def by_user(self) -> Iterable[list[str]]:
        """The callers who are known to be one user, together."""
        callers = [*self.credentials(), *self._signed_in.values()]
        groups = {caller: [caller] for caller in callers}
        first_named: dict[str, str] = {}
        named = [
            (caller, first_named.setdefault(self.user_ids[caller], caller))
            for caller in groups
            if caller in self.user_ids
        ]
        for one, other in (*named, *self._same_user.items()):
            if one in groups and other in groups and groups[one] is not groups[other]:
                groups[other] += groups[one]
                groups.update(dict.fromkeys(groups[one], groups[other]))
        return {id(group): group for group in groups.values()}.values()


def _role_needed(seen: Observed) -> int:
    if seen.operation in _ADMIN_OPERATIONS:
        return _ADMIN
    runs_a_writer = seen.operation in RUN_OPERATIONS and seen.path.endswith(("/author", "/mapping"))
    return _MEMBER if runs_a_writer or seen.operation in (*WRITE_OPERATIONS, "autoMapElements") else _VIEWER
