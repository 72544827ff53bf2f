"""One scenario's live state."""

import os
import threading
from collections.abc import Callable
from functools import partial

from msgspec import Struct

from mockserver.api.connection import Connection
from mockserver.api.service import Service
from mockserver.real_time import Skips
from mockserver.sandboxes.unused import unused_rules
from mockserver.scenario.loader import ScenarioSpec
from mockserver.scenario.merge import Overrides
from mockserver.scenario.model import Graph, Scenario, User
from mockserver.simulation.tokens import lasting_token
from mockserver.traffic.journal import Journal

DEFAULT = "default"
_ANY_PASSWORD = "mock-password"
_RANKS = {"admin": 0, "member": 1, "viewer": 2}


class SandboxSpec(Struct, frozen=True):
    """What a sandbox was made from, so that a reload can make it again."""

    scenario: ScenarioSpec
    overrides: Overrides
    reads_paths: bool
    on_top: ScenarioSpec | None = None  # layered over the scenario, as a case's world is over a hunt's own


class Access(Struct, frozen=True):
    """What a client needs to use a sandbox as its most privileged user."""

    graph_id: str | None
    api_key: str | None
    email: str | None
    password: str | None
    sign_token: Callable[[], str] | None

    @property
    def token(self) -> str | None:
        """Signed only when it is read, as loading what signs it would slow every start."""
        return self.sign_token() if self.sign_token else None


class Sandbox:
    """A scenario being served, with its own clock, runs, faults and journal."""

    def __init__(
        self, name: str, spec: SandboxSpec, scenario: Scenario, lenient: bool, lock: "threading.RLock"
    ) -> None:
        self.name = name
        # Tells it from an earlier sandbox of the same name, even on another server.
        self.instance_id = os.urandom(6).hex()
        self.spec = spec
        self.service = Service(scenario, lenient, lock)
        self.journal = Journal()
        self.journal.find_unused = partial(unused_rules, self.service)
        self.skips: Skips | None = None  # set by a hunt that skips its client's waits
        self.added_bytes = 0  # of the rules that were added to it
        self.connections: set[Connection] = set()  # of the requests being answered
        self.watchers: set[Callable[[], None]] = set()  # called at each new request

    @property
    def scenario(self) -> Scenario:
        return self.service.simulation.scenario

    def close(self) -> None:
        for connection in list(self.connections):
            connection.cut()

    def usual_user(self) -> User | None:
        """The most privileged user of the usual graph."""
        return next(iter(self._users_by_rank()), None)

    def _users_by_rank(self) -> list[User]:
        graph = self._usual_graph()
        return sorted(self.scenario.users.values(), key=lambda user: _rank(user, graph))

    def _usual_graph(self) -> Graph | None:
        return self.scenario.fallback_graph or next(iter(self.scenario.graphs.values()), None)

    def access(self) -> Access:
        """The credentials to offer a client. They go by the scenario alone, so a test's `revoke` changes none."""
        graph, users = self._usual_graph(), self._users_by_rank()
        key = self._offer([(key, user) for user in users for key in user.api_keys], "rfs_mock_any")
        token = self._offer([(token, user) for user in users for token in user.tokens], "mock-any")
        signer = next((user for user in users if not user.has_passkey), None)
        return Access(
            graph_id=graph.id if graph else None,
            api_key=key and with_suffix(key[0], self.name),
            email=signer.email if signer else None,
            password=with_suffix(signer.password or _ANY_PASSWORD, self.name) if signer else None,
            sign_token=token and partial(lasting_token, token[0], token[1].id, self.name),
        )

    def _offer(self, credentials: list[tuple[str, User]], unlisted: str) -> tuple[str, User] | None:
        scenario = self.scenario
        spare = [(unlisted, scenario.fallback_user)] if scenario.fallback_user else []
        return next((each for each in (*credentials, *spare) if each[0] not in scenario.revoked), None)


def _rank(user: User, graph: Graph | None) -> int:
    return _RANKS.get(graph.roles.get(user.id, ""), len(_RANKS)) if graph else 0


def with_suffix(credential: str, sandbox: str) -> str:
    return credential if sandbox == DEFAULT else f"{credential}~{sandbox}"
