"""The graphs of a sandbox, with their members, pools of credits and audit logs."""

from collections import deque

from msgspec import Struct, field
from msgspec.structs import replace

from mockserver import limits
from mockserver.contract.moments import next_month_start
from mockserver.contract.operations import operations
from mockserver.scenario.model import Graph, Scenario
from mockserver.simulation.audit import AuditLog
from mockserver.simulation.audit_entries import Entry, EntryIndex
from mockserver.simulation.clock import Clock
from mockserver.simulation.credits import Account, Ledger
from mockserver.simulation.refusal import Refusal, mock_error

_TRANSACTION_BYTES, _DROPPED_CHARGE_BYTES, _ENTRY_BYTES = 200, 24, 700


class Pools(Struct, eq=False):
    """The credits that a graph and its subgraphs share: one account, or on a repository one for each user."""

    spec: Graph  # the graph whose `credits` they open with
    audit: AuditLog
    accounts: dict[str | None, Account] = field(default_factory=dict)


class LiveGraph(Struct, eq=False):
    """A graph as it is now. `declared` is what the scenario says of it, and `spec` has the roles as they stand."""

    declared: Graph
    spec: Graph
    pools: Pools
    audit: AuditLog
    granted: dict[str, int] = field(default_factory=dict)  # when each member who came later was added


def is_graph_id(text: str) -> bool:
    return operations()["listOperators"].path_parameters["graph_id"].validator.is_valid(text)


class World:
    """What a sandbox's requests can change, apart from runs and sessions."""

    def __init__(self, scenario: Scenario, clock: Clock) -> None:
        self.start = clock.now
        self.ledger = Ledger()
        self.writes: deque[tuple[EntryIndex, Entry]] = deque()
        self.writes_made = 0
        self.graphs: dict[str, LiveGraph] = {}
        self.selected: dict[str, str] = {}  # the graph that each user has chosen
        self._clock = clock
        self._pools: dict[str, Pools] = {}
        self._entry_bytes = 0
        self.load(scenario)

    def load(self, scenario: Scenario, *, keep: bool = False) -> None:
        """Set up a scenario's graphs. With `keep`, an unchanged graph keeps its balance, members and writes."""
        earlier, earlier_pools = (self.graphs, self._pools) if keep else ({}, {})
        self._scenario = scenario
        self.graphs, self._pools = {}, {}
        unlisted = [graph_id for graph_id in earlier if graph_id not in scenario.graphs and scenario.fallback_graph]
        # Parents first, as a subgraph takes its credits and members from one; listed graphs before their copies.
        for graph_id in (*sorted(scenario.graphs, key=lambda each: "_" in each), *unlisted):
            graph, declared = earlier.get(graph_id), self._declared(graph_id)
            if graph is None or not _same(graph.declared, declared):
                if graph_id in scenario.graphs:
                    self._add(declared)
                continue
            # What the two descriptions may differ in takes effect; the roles stay as they stand.
            graph.declared, graph.spec = declared, replace(declared, roles=graph.spec.roles)
            pools = earlier_pools[declared.root_id]
            is_stale = not _same(pools.spec, self._declared(pools.spec.id)) if self._knows(pools.spec.id) else True
            graph.pools = self._pools.setdefault(declared.root_id, Pools(declared, graph.audit) if is_stale else pools)
            self.graphs[graph_id] = graph
        self.graphs = {graph_id: self.graphs[graph_id] for graph_id in scenario.graphs} | self.graphs

    @property
    def usual_graph(self) -> LiveGraph | None:
        """The graph that a command means if it names none."""
        spec = self._scenario.fallback_graph or next(iter(self._scenario.graphs.values()), None)
        return self.graphs[spec.id] if spec else None

    def find(self, graph_id: str) -> LiveGraph | None:
        """A listed graph, or a copy of the fallback graph under any other valid id."""
        graph = self.graphs.get(graph_id)
        if graph is not None or not self._knows(graph_id) or not is_graph_id(graph_id):
            return graph
        if len(self.graphs) - len(self._scenario.graphs) >= limits.UNLISTED_GRAPHS:
            raise mock_error(
                f"This sandbox has {limits.UNLISTED_GRAPHS:,} unlisted graphs. Reuse an id, or reset the sandbox."
            )
        return self._add(self._declared(graph_id))

    def _knows(self, graph_id: str) -> bool:
        return graph_id in self._scenario.graphs or self._scenario.fallback_graph is not None

    def _declared(self, graph_id: str) -> Graph:
        scenario = self._scenario
        listed, parent = scenario.graphs.get(graph_id), scenario.graphs.get(graph_id.partition("_")[0])
        if listed is not None:
            return replace(listed, roles=parent.roles) if parent and listed.is_subgraph and not listed.roles else listed
        assert scenario.fallback_graph is not None
        return replace(
            scenario.fallback_graph, id=graph_id, name=graph_id, roles=(parent or scenario.fallback_graph).roles
        )

    def _add(self, declared: Graph) -> LiveGraph:
        scenario, parent = self._scenario, self.graphs.get(declared.root_id)
        listed = scenario.graphs.get(declared.id) or scenario.fallback_graph
        assert listed is not None
        audit = AuditLog(listed, scenario, self.start, self._clock)
        pools = self._pools.setdefault(declared.root_id, Pools(declared, audit))
        inherits = parent is not None and parent.declared.roles == declared.roles
        spec = replace(declared, roles=parent.spec.roles) if parent and inherits else declared
        graph = self.graphs[declared.id] = LiveGraph(declared, spec, pools, audit)
        return graph

    def account(self, graph: LiveGraph, user_id: str | None) -> Account:
        """The pool from which a user's runs on a graph are paid, brought up to this month."""
        pools = graph.pools
        owner = user_id if pools.spec.is_repository else None
        account = pools.accounts.get(owner)
        if account is None:
            spec = pools.spec
            past = pools.audit.past_charges(spec.id) if spec.is_history_billed and owner is None else None
            account = Account(spec.root_id, spec.centicredits, spec.monthly_centicredits, self.start, past)
            pools.accounts[owner] = account
        if self._clock.now >= account.next_allocation:
            self.ledger.renew(account, self._clock.now)
        return account

    def balance(self, graph: LiveGraph, user_id: str | None) -> int:
        """The balance of `account`, without the work of opening a pool that nobody has used this month."""
        is_new = not graph.pools.accounts and self._clock.now < next_month_start(self.start)
        return graph.pools.spec.centicredits if is_new else self.account(graph, user_id).balance

    def accounts(self) -> list[Account]:
        """The accounts that have been used."""
        return [account for pools in self._pools.values() for account in pools.accounts.values()]

    def set_balance(self, graph: LiveGraph, user_id: str | None, centicredits: int) -> None:
        """Set the balance that a user spends on a graph. On a repository, no user means every member."""
        for each in graph.spec.roles if graph.spec.is_repository and user_id is None else [user_id]:
            self.ledger.set_balance(self.account(graph, each), self._clock.now, centicredits)

    def set_role(self, graph: LiveGraph, user_id: str, role: str | None) -> None:
        """Grant, change or take away a role, on a graph and its subgraphs."""
        if user_id not in graph.spec.roles:
            graph.granted[user_id] = self._clock.now
        for each in self.graphs.values():
            if each.spec.root_id == graph.spec.id:
                roles = {**each.spec.roles, user_id: role}
                each.spec = replace(each.spec, roles={user: kept for user, kept in roles.items() if kept})

    def record_write(self, index: EntryIndex, entry: Entry) -> None:
        """Add an entry to a part of a graph's audit log."""
        if len(self.writes) >= limits.WRITTEN_AUDIT_ENTRIES:
            self.drop_oldest_write()
        index.add(entry)
        self.writes.append((index, entry))
        self.writes_made += 1
        self._entry_bytes += _ENTRY_BYTES + len(entry.json)

    def drop_oldest_write(self) -> None:
        index, entry = self.writes.popleft()
        index.remove(entry)
        self._entry_bytes -= _ENTRY_BYTES + len(entry.json)

    @property
    def estimated_bytes(self) -> int:
        dropped = sum(max(0, len(each.dropped) - 2) for each in self.accounts()) if self._has_dropped_rows else 0
        return len(self.ledger) * _TRANSACTION_BYTES + dropped * _DROPPED_CHARGE_BYTES + self._entry_bytes

    @property
    def _has_dropped_rows(self) -> bool:
        return self.ledger.recorded > len(self.ledger)

    def evict_oldest(self) -> None:
        """Drop the oldest tenth of the transactions and of the written entries."""
        if not self.ledger:
            for account in self.accounts():
                account.dropped.thin()
        for _ in range((len(self.ledger) + 9) // 10):
            self.ledger.drop_oldest()
        for _ in range((len(self.writes) + 9) // 10):
            self.drop_oldest_write()


def write_access_denied(graph_id: str) -> Refusal:
    return Refusal(403, f"Write access denied to graph {graph_id}; your role is read-only.")


def _same(first: Graph, second: Graph) -> bool:
    """Whether two descriptions of a graph give it the same past. Its name and tier don't matter to that."""
    alike = replace(first, entries=second.entries, name=second.name, tier=second.tier, extensions=second.extensions)
    return first.entries.fields == second.entries.fields and alike == second
