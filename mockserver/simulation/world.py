"""The graphs of a sandbox, with their balances and audit logs."""

from collections import deque
from dataclasses import dataclass, replace

from mockserver import limits
from mockserver.contract.operations import operations
from mockserver.scenario.model import Graph, Scenario
from mockserver.simulation.audit import AuditLog
from mockserver.simulation.audit_entries import Entry
from mockserver.simulation.credits import Account, Ledger
from mockserver.simulation.refusal import Refusal


@dataclass(slots=True, eq=False)
class LiveGraph:
    spec: Graph
    account: Account
    audit: AuditLog


def is_graph_id(text: str) -> bool:
    return operations()["listOperators"].path_parameters["graph_id"].validator.is_valid(text)


class World:
    def __init__(self, scenario: Scenario, start: int) -> None:
        self.start = start
        self.ledger = Ledger()
        self.writes: deque[tuple[AuditLog, Entry]] = deque()
        self.writes_made = 0
        self.graphs: dict[str, LiveGraph] = {}
        self.load(scenario)

    def load(self, scenario: Scenario, *, keep: bool = False) -> None:
        """With `keep`, a graph that the scenario leaves as it was keeps its balance and writes."""
        earlier = self.graphs if keep else {}
        self._fallback = scenario.fallback_graph
        self._unlisted = 0
        self.graphs = {}
        for spec in scenario.graphs.values():
            graph = earlier.get(spec.id)
            if graph is None or not _same(graph.spec, spec):
                graph = LiveGraph(spec, Account(spec.centicredits), AuditLog(spec, scenario, self.start))
            self.graphs[spec.id] = graph

    def find(self, graph_id: str) -> LiveGraph | None:
        graph = self.graphs.get(graph_id)
        if graph is not None or self._fallback is None or not is_graph_id(graph_id):
            return graph
        if self._unlisted >= limits.UNLISTED_GRAPHS:
            advice = f"This sandbox has {limits.UNLISTED_GRAPHS:,} unlisted graphs. Reuse an id, or reset the sandbox."
            raise Refusal(400, advice, {"X-Mock-Error": advice})
        self._unlisted += 1
        spec = replace(self._fallback, id=graph_id, name=graph_id)
        self.graphs[graph_id] = LiveGraph(spec, Account(spec.centicredits), self.graphs[self._fallback.id].audit.copy())
        return self.graphs[graph_id]

    def record_write(self, graph: LiveGraph, entry: Entry) -> None:
        if len(self.writes) >= limits.WRITTEN_AUDIT_ENTRIES:
            self.drop_oldest_write()
        graph.audit.written.add(entry)
        self.writes.append((graph.audit, entry))
        self.writes_made += 1

    def drop_oldest_write(self) -> None:
        audit, entry = self.writes.popleft()
        audit.written.remove(entry)


def _same(first: Graph, second: Graph) -> bool:
    return first.entries.fields == second.entries.fields and replace(first, entries=second.entries) == second
