"""What a route's handler is given."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from mockserver.api.writer import Reply, ResponseWriter
from mockserver.contract.json_text import compact_json
from mockserver.scenario.model import Fault, User
from mockserver.simulation.run import Run
from mockserver.simulation.simulation import Simulation
from mockserver.simulation.world import LiveGraph


@dataclass(slots=True)
class RequestContext:
    """A request that has passed auth and validation."""

    simulation: Simulation
    writer: ResponseWriter
    user: User
    graph: LiveGraph  # on the routes whose auth opens one
    path: Mapping[str, str]
    query: dict[str, Any]
    body: Any
    fault: Fault | None
    delivers: Run | None = None  # the run whose outcome the reply holds

    def find_run(self) -> Run:
        run = self.simulation.find(self.path["operation_id"], self.user.id)
        self.writer.exchange.run_id = run.id
        return run


def json_reply(body: Any, status: int = 200) -> Reply:
    return Reply(status, compact_json(body))
