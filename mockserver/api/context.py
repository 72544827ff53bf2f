"""What a route's handler is given."""

from typing import Any

from mockserver.api.service import Service
from mockserver.api.writer import ResponseWriter
from mockserver.faults.fault import Fault
from mockserver.scenario.model import ScriptedRule, User
from mockserver.simulation.credits import Account
from mockserver.simulation.misses import Miss
from mockserver.simulation.run import Run
from mockserver.simulation.world import LiveGraph


class RequestContext:
    """One request on its way through the pipeline. By the time a handler has it, it has passed auth and validation."""

    __slots__ = ("body", "exchange", "fault", "graph", "id", "path", "query", "service", "simulation", "user", "writer")

    user: User  # set by any auth but PUBLIC
    graph: LiveGraph  # set by an auth that guards a graph
    query: dict[str, Any]  # typed, with defaults
    body: Any

    def __init__(self, service: Service, writer: ResponseWriter, request_id: str) -> None:
        self.service, self.simulation = service, service.simulation
        self.writer, self.exchange = writer, writer.exchange
        self.id = request_id
        self.path = writer.exchange.path_parameters
        self.fault: Fault | None = None

    @property
    def account(self) -> Account:
        """The pool of credits that the caller spends on the graph."""
        return self.simulation.world.account(self.graph, self.user.id)

    def note_match(self, match: ScriptedRule | Miss | None) -> None:
        """Put in the journal the rule that scripts the request, or the nearest and why it doesn't."""
        if isinstance(match, Miss):
            self.exchange.miss = match.for_journal()
        elif match is not None:
            self.exchange.rule = match.name

    def find_run(self) -> Run:
        """The caller's run that the path names."""
        run = self.simulation.find(self.path["operation_id"], self.user.id)
        self.exchange.run_id = run.id
        return run
