"""One scenario's live state."""

import os
import threading
from collections.abc import Callable
from dataclasses import dataclass

from mockserver.api.connection import Connection
from mockserver.api.service import Service
from mockserver.scenario.loader import ScenarioSpec
from mockserver.scenario.merge import Overrides
from mockserver.scenario.model import Graph, Scenario, User
from mockserver.traffic.journal import Journal

DEFAULT = "default"
_RANKS = {"admin": 0, "member": 1, "viewer": 2}


@dataclass(frozen=True, slots=True)
class SandboxSpec:
    """What a sandbox was made from, so that a reload can make it again."""

    scenario: ScenarioSpec
    overrides: Overrides
    reads_paths: bool


@dataclass(frozen=True, slots=True)
class Access:
    """What a client needs to use a sandbox as its most privileged user."""

    graph_id: str | None
    api_key: str | None
    token: str | None


class Sandbox:
    """A scenario being served, with its own clock, runs, faults and journal."""

    def __init__(
        self, name: str, spec: SandboxSpec, scenario: Scenario, lenient: bool, lock: "threading.RLock"
    ) -> None:
        self.name = name
        self.life = os.urandom(6).hex()  # tells it from an earlier sandbox of the same name, even on another server
        self.spec = spec
        self.service = Service(scenario, lenient, lock)
        self.journal = Journal()
        self.connections: set[Connection] = set()  # of the requests being answered
        self.listeners: set[Callable[[], None]] = set()  # called at each new request

    @property
    def scenario(self) -> Scenario:
        return self.service.simulation.scenario

    def close(self) -> None:
        for connection in list(self.connections):
            connection.cut()

    def access(self) -> Access:
        scenario = self.scenario
        graph = scenario.fallback_graph or next(iter(scenario.graphs.values()), None)
        users = sorted(scenario.users.values(), key=lambda user: _rank(user, graph))
        keys = [key for user in users for key in user.api_keys]
        tokens = [token for user in users for token in user.tokens]
        return Access(graph.id if graph else None, self._offer(keys, "rfs_mock_any"), self._offer(tokens, "mock-any"))

    def _offer(self, credentials: list[str], unlisted: str) -> str | None:
        usable = [each for each in credentials if each not in self.scenario.revoked]
        if not usable and (self.scenario.fallback_user is None):
            return None
        return with_suffix(usable[0] if usable else unlisted, self.name)


def _rank(user: User, graph: Graph | None) -> int:
    return _RANKS.get(graph.roles.get(user.id, ""), len(_RANKS)) if graph else 0


def with_suffix(credential: str, sandbox: str) -> str:
    return credential if sandbox == DEFAULT else f"{credential}~{sandbox}"
