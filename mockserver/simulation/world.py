"""The graphs of a sandbox, with their members, pools of credits and audit logs."""

from collections import deque
from collections.abc import Mapping
from itertools import count

from msgspec import Struct, field
from msgspec.structs import replace

from mockserver import limits
from mockserver.contract.moments import next_month_start
from mockserver.contract.operations import operations
from mockserver.scenario.model import Call, Graph, Scenario
from mockserver.simulation.audit import AuditLog
from mockserver.simulation.audit_entries import Entry, EntryIndex
from mockserver.simulation.clock import Clock
from mockserver.simulation.credits import Account, Ledger
from mockserver.simulation.refusal import Refusal, mock_error

_TRANSACTION_BYTES, _DROPPED_CHARGE_BYTES, _ENTRY_BYTES = 200, 24, 700


class Family(Struct, eq=False):
    """What a graph and its subgraphs share: their credits, and the changes to their members."""

    spec: Graph  # the graph whose `credits` they open with
    audit: AuditLog
    accounts: dict[str | None, Account] = field(default_factory=dict)  # one, or on a repository one for each user
    role_changes: dict[str, str | None] = field(default_factory=dict)  # by user; None: taken away


class LiveGraph(Struct, eq=False):
    """A graph as it is now. Its `spec` has the roles as they stand."""

    serial: int  # another once a reload has started the graph afresh; what is remembered of it goes by this
    spec: Graph
    family: Family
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
        self._scenario, self._clock = scenario, clock
        self._families: dict[str, Family] = {}
        self._serials = count()
        self._entry_bytes = 0
        self.load(scenario)

    def load(self, scenario: Scenario, *, keep: bool = False) -> None:
        """Set up a scenario's graphs. With `keep`, a graph goes on as it is unless it or its parent has changed."""
        earlier, self._scenario = self._scenario, scenario

        def is_kept(*graph_ids: str) -> bool:
            return keep and all(_same(_declared(earlier, each), _declared(scenario, each)) for each in graph_ids)

        self._families = {root: each for root, each in self._families.items() if is_kept(root, each.spec.id)}
        for family in self._families.values():
            family.role_changes = {user: role for user, role in family.role_changes.items() if user in scenario.users}
        graphs, self.graphs = self.graphs, {}
        for graph_id, graph in graphs.items():
            declared = _declared(scenario, graph_id)
            if declared and declared.root_id in self._families and is_kept(graph_id):
                roles = {user: role for user, role in graph.spec.roles.items() if user in scenario.users}
                graph.spec, self.graphs[graph_id] = replace(declared, roles=roles), graph
        # Parents first, as a family opens with the credits of its first graph.
        for graph_id in sorted(scenario.graphs, key=lambda each: "_" in each):
            self._open(graph_id)
        self.selected = {user: graph_id for user, graph_id in self.selected.items() if self._open(graph_id)}
        self.graphs = {graph_id: self.graphs[graph_id] for graph_id in scenario.graphs} | self.graphs

    def is_current(self, graph: LiveGraph) -> bool:
        """False once a reload has removed it, or started it afresh."""
        return self.graphs.get(graph.spec.id) is graph

    def move_run(self, graph: LiveGraph, run_id: str, user_id: str, billed: list[Call]) -> LiveGraph:
        """The graph that a reload put in this one's place, given what a run has spent and written so far."""
        successor = self._open(graph.spec.id)
        if successor is None:
            return graph
        for call in billed if successor.family is not graph.family else ():
            self.ledger.charge(self.account(successor, user_id), self._clock.now, graph.spec.id, user_id, call)
        for entry in graph.audit.written.operator_runs().get(run_id, ()):
            self.record_write(successor.audit.written, entry)
        return successor

    @property
    def usual_graph(self) -> LiveGraph | None:
        """The graph that a command means if it names none."""
        spec = self._scenario.fallback_graph or next(iter(self._scenario.graphs.values()), None)
        return self.graphs[spec.id] if spec else None

    def find(self, graph_id: str) -> LiveGraph | None:
        """A listed graph, or a copy of the fallback graph under any other valid id."""
        graph = self.graphs.get(graph_id)
        if graph is not None or self._scenario.fallback_graph is None or not is_graph_id(graph_id):
            return graph
        if len(self.graphs) - len(self._scenario.graphs) >= limits.UNLISTED_GRAPHS:
            raise mock_error(
                f"This sandbox has {limits.UNLISTED_GRAPHS:,} unlisted graphs. Reuse an id, or reset the sandbox."
            )
        return self._open(graph_id)

    def _open(self, graph_id: str) -> LiveGraph | None:
        scenario = self._scenario
        if graph_id not in self.graphs and (declared := _declared(scenario, graph_id)):
            listed = scenario.graphs.get(graph_id) or scenario.fallback_graph or declared
            audit = AuditLog(listed, scenario, self.start, self._clock)
            family = self._families.setdefault(declared.root_id, Family(declared, audit))
            spec = _with_roles(declared, family.role_changes)
            self.graphs[graph_id] = LiveGraph(next(self._serials), spec, family, audit)
        return self.graphs.get(graph_id)

    def account(self, graph: LiveGraph, user_id: str | None) -> Account:
        """The pool from which a user's runs on a graph are paid, brought up to this month."""
        family = graph.family
        owner = user_id if family.spec.is_repository else None
        account = family.accounts.get(owner)
        if account is None:
            spec = family.spec
            past = family.audit.past_charges(spec.id) if spec.is_history_billed and owner is None else None
            account = Account(spec.root_id, spec.centicredits, spec.monthly_centicredits, self.start, past)
            family.accounts[owner] = account
        if self._clock.now >= account.next_allocation:
            self.ledger.renew(account, self._clock.now)
        return account

    def balance(self, graph: LiveGraph, user_id: str | None) -> int:
        """The balance of `account`, without the work of opening a pool that nobody has used this month."""
        is_new = not graph.family.accounts and self._clock.now < next_month_start(self.start)
        return graph.family.spec.centicredits if is_new else self.account(graph, user_id).balance

    def accounts(self) -> list[Account]:
        """The accounts that have been used."""
        return [account for family in self._families.values() for account in family.accounts.values()]

    def set_balance(self, graph: LiveGraph, user_id: str | None, centicredits: int) -> None:
        """Set the balance that a user spends on a graph. On a repository, no user means every member."""
        for each in graph.spec.roles if graph.spec.is_repository and user_id is None else [user_id]:
            self.ledger.set_balance(self.account(graph, each), self._clock.now, centicredits)

    def set_role(self, graph: LiveGraph, user_id: str, role: str | None) -> None:
        """Grant, change or take away a role, on a graph and its subgraphs."""
        if user_id not in graph.spec.roles:
            graph.granted[user_id] = self._clock.now
        graph.family.role_changes[user_id] = role
        for each in self.graphs.values():
            if each.family is graph.family:
                each.spec = _with_roles(each.spec, {user_id: role})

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


def _declared(scenario: Scenario, graph_id: str) -> Graph | None:
    """What a scenario says of a graph. A subgraph with no roles of its own has its parent's."""
    listed, parent = scenario.graphs.get(graph_id), scenario.graphs.get(graph_id.partition("_")[0])
    if listed is not None:
        return replace(listed, roles=parent.roles) if parent and not listed.roles else listed
    fallback = scenario.fallback_graph
    return fallback and replace(fallback, id=graph_id, name=graph_id, roles=(parent or fallback).roles)


def _with_roles(graph: Graph, changes: Mapping[str, str | None]) -> Graph:
    return replace(graph, roles={user: role for user, role in {**graph.roles, **changes}.items() if role})


def _same(first: Graph | None, second: Graph | None) -> bool:
    """Whether two descriptions of a graph give it the same past. Its name and tier don't matter to that."""
    if first is None or second is None:
        return first is second
    alike = replace(first, entries=second.entries, name=second.name, tier=second.tier, extensions=second.extensions)
    return first.entries.fields == second.entries.fields and alike == second
