"""One sandbox's service: its clock, graphs, sessions, runs and writes."""

import hashlib
import sys
from collections import OrderedDict
from collections.abc import Callable, Mapping, Sequence
from functools import cache, partial
from typing import Any, NamedTuple

import orjson

from mockserver import limits, real_time
from mockserver.contract.json_text import compact_json
from mockserver.contract.moments import SECOND
from mockserver.faults.fault import Outcome
from mockserver.scenario.model import RunRule, Scenario, TimedChange
from mockserver.scenario.pricing import to_centicredits
from mockserver.simulation.admission import admit, pass_gates
from mockserver.simulation.clock import Clock
from mockserver.simulation.ids import Ids
from mockserver.simulation.misses import Miss
from mockserver.simulation.outcomes import impose
from mockserver.simulation.refusal import Refusal
from mockserver.simulation.rulebook import Rulebook
from mockserver.simulation.run import Run
from mockserver.simulation.run_history import RunHistory
from mockserver.simulation.run_record import RunSpec
from mockserver.simulation.sessions import Sessions
from mockserver.simulation.states import FINAL
from mockserver.simulation.world import LiveGraph, World
from mockserver.simulation.writes import Writes

_RETENTION = 3600 * SECOND
_DUPLICATE_WINDOW = 30 * SECOND
_RUN_BYTES = 3000  # without its message, history and inputs


class StartedRun(NamedTuple):
    """A run that was asked for, and the rule that scripts it or came nearest."""

    run: Run
    is_duplicate: bool
    match: RunRule | Miss | None


class Simulation:
    """The service as one sandbox has it. It knows nothing of HTTP, and does no I/O."""

    def __init__(self, scenario: Scenario) -> None:
        self.scenario = scenario
        self.clock = Clock(_start_of(scenario), scenario.speed)
        self._ids_of_seed = cache(Ids)  # a seed that a reload brings back must not give its ids again
        self.ids = self._ids_of_seed(scenario.seed)
        self.world = World(scenario, self.clock)
        self.sessions = Sessions(scenario, self.clock)
        self.writes = Writes(scenario, self.clock, self.ids, self.world)
        self.history = RunHistory()
        self.rulebook = Rulebook(scenario.runs, "run")
        self.queries = Rulebook(scenario.queries, "request")
        self.runs: OrderedDict[str, Run] = OrderedDict()
        self.unfinished: dict[str, Run] = {}
        self.runs_started = 0
        # If set, gives the text that a run's answer starts with, so that a hunt can find it in a command's output.
        self.answer_prefix: Callable[[RunSpec], str] | None = None
        self._pending: dict[str, None] = {}
        # No bound method: runs would point back here, and a deleted sandbox would wait for the garbage collector.
        self._track = partial(_track, self._pending, self.unfinished, self.history)
        self._recent: OrderedDict[bytes, str] = OrderedDict()
        self._text_bytes: dict[str, int] = {}  # of each run's message, history and inputs
        self._all_text_bytes = 0
        self._is_new_world = True

    def start_timeline(self, remove_fault: Callable[[str], object]) -> None:
        """Put the scenario's timed changes on the clock. After a reload, those that are past don't happen again."""
        due = [(self.world.start + change.after, change) for change in self.scenario.timeline]
        self.clock.set_alarms(
            (moment, partial(self._apply, change, remove_fault))
            for moment, change in due
            # A reload brings the file's faults back, so their removal is due again.
            if moment > self.clock.now or change.kind == "remove_fault" or self._is_new_world
        )
        self.clock.skip(0)

    def _apply(self, change: TimedChange, remove_fault: Callable[[str], object]) -> None:
        value = change.value
        match change.kind:
            case "set_balance":
                if graph := self.world.graphs.get(value["graph"]) if "graph" in value else self.world.usual_graph:
                    self.world.set_balance(graph, value.get("user"), to_centicredits(value["credits"]))
            case "revoke":
                self.sessions.revoke(value)
            case "remove_fault":
                remove_fault(value)
            case "release":
                self.release(value.get("hold"), value.get("operation_id"))
            case unknown:
                raise LookupError(f"The timeline has no change {unknown!r}.")

    def adopt(self, scenario: Scenario) -> None:
        """Go on with a changed scenario. Runs keep their scripts."""
        self.clock.catch_up()
        earlier, self.scenario = self.scenario, scenario
        self.clock.set_speed(scenario.speed)
        if scenario.start != earlier.start:
            self.world.start = _start_of(scenario)
            self.clock.restart_at(self.world.start)
        self.ids = self.writes.ids = self._ids_of_seed(scenario.seed)
        same_past = all(getattr(scenario, key) == getattr(earlier, key) for key in ("start", "seed", "dialect"))
        self.world.load(scenario, keep=same_past)
        self._is_new_world = not same_past
        for run in self.runs.values():
            if not self.world.is_current(run.spec.graph):
                self._carry_over(run)
        self.sessions.scenario, self.writes.dialect = scenario, scenario.dialect
        self.rulebook.replace(scenario.runs)
        self.writes.rulebook.replace(scenario.writes)
        self.queries.replace(scenario.queries)
        for run in self.unfinished.values():
            for wake in run.watchers:
                wake()

    def _carry_over(self, run: Run) -> None:
        """A run under way goes on in the graph that has started afresh. One that has ended goes with the old past."""
        spec = run.spec
        if run.id in self.unfinished:
            billed = run.calls[:-1] if run.unbilled else run.calls
            spec.graph = self.world.move_run(spec.graph, run.id, spec.user_id, billed)
        else:
            spec.is_expired = True
            self.history.remove(run)

    def plan(
        self, user_id: str, graph: LiveGraph, named: str | None, body: Mapping[str, Any]
    ) -> tuple[RunSpec, RunRule | Miss | None]:
        """The run that a valid request would start. It changes nothing."""
        if body.get("thread_id") and not body.get("history"):
            body = {**body, "history": self.history.conversation(graph, body["thread_id"], user_id)}
        return admit(self.scenario, self.rulebook, user_id, graph, named, body)

    def start(
        self,
        user_id: str,
        graph: LiveGraph,
        named: str | None,
        body: Mapping[str, Any],
        outcomes: Sequence[str] = (),
        *,
        has_gates: bool = True,
    ) -> StartedRun:
        """Queue a run for a valid request. Without `has_gates`, only the worker checks the role and the balance."""
        spec, match = self.plan(user_id, graph, named, body)
        if has_gates:
            pass_gates(spec, self.world.account(graph, user_id).balance)
        identity = _identity(spec, body) if self.scenario.dialect.deduplicates else None
        first = self.runs.get(self._recent.get(identity, "")) if identity else None
        if first and first.age < _DUPLICATE_WINDOW and not (first.delivered and self.clock.is_instant):
            return StartedRun(first, True, None)
        if self.answer_prefix:
            spec.answer_prefix = self.answer_prefix(spec)
        for outcome in outcomes:
            impose(Outcome(outcome), spec)
        if isinstance(match, RunRule):
            self.rulebook.use(match)
        if len(self.runs) >= limits.RUNS:
            self._drop_oldest_run()
        if spec.recorded_id in self.runs:
            spec.recorded_id = None
        run = Run(spec, self.clock, self.ids, self.world, self._track)
        self.runs[run.id] = self.unfinished[run.id] = run
        self._pending[run.id] = None
        self.runs_started += 1
        self._count_text(run, sys.getsizeof(spec.message) + len(spec.history))
        if identity:
            self._recent[identity] = run.id
            self._recent.move_to_end(identity)
            if len(self._recent) > limits.RUNS:
                self._recent.popitem(last=False)
        return StartedRun(run, False, match)

    def find(self, operation_id: str, user_id: str) -> Run:
        run = self.runs.get(operation_id)
        if run is None:
            raise operation_not_found(self.dropped_runs_notice())
        if self.has_expired(run):
            raise operation_not_found()
        if run.spec.user_id != user_id:
            raise Refusal(403, "Access denied to operation.")
        return run

    def dropped_runs_notice(self) -> dict[str, str] | None:
        """The header for a 404 that may be the mock's doing."""
        dropped = self.runs_started - len(self.runs)
        return {"X-Mock-Error": f"The mock has dropped its {dropped:,} oldest runs. Use a newer."} if dropped else None

    def has_expired(self, run: Run) -> bool:
        """Whether the operation routes have forgotten it. Its record stays."""
        return run.spec.is_expired or self.clock.elapsed - run.created_elapsed >= _RETENTION

    def resume(self, run: Run, answer: Mapping[str, Any]) -> None:
        # Kept as JSON: its size is known, and parsed it can be many times larger.
        json = compact_json(answer)
        run.resume(json)
        self._count_text(run, len(json))

    def _count_text(self, run: Run, size: int) -> None:
        self._text_bytes[run.id] = self._text_bytes.get(run.id, 0) + size
        self._all_text_bytes += size

    def queue_place(self, run: Run) -> tuple[int, int]:
        """A pending run's position, from 1, and the queue's depth."""
        return list(self._pending).index(run.id) + 1, len(self._pending)

    def after_poll(self, run: Run) -> None:
        run.polled = True
        run.take_step()

    def after_graph_read(self, graph: LiveGraph) -> None:
        """Step the graph's runs that have no stream open and were not polled since the last such read."""
        if not self.unfinished:
            return
        for run in [run for run in self.unfinished.values() if run.spec.graph is graph]:
            if not run.polled and not run.watchers:
                run.take_step()
            run.polled = False

    def release(self, hold: str | None, operation_id: str | None = None) -> list[str]:
        """Let the unfinished runs, or just one, past a hold or past any. Returns the ids of those that had one."""
        runs = [run for run in self.unfinished.values() if operation_id in (None, run.id)]
        return [run.id for run in runs if run.release(hold)]

    @property
    def estimated_bytes(self) -> int:
        runs = len(self.runs) * _RUN_BYTES + self._all_text_bytes
        return runs + self.world.estimated_bytes + self.writes.estimated_bytes

    def evict_oldest(self) -> None:
        """Drop the oldest tenth of all that piles up."""
        for _ in range((len(self.runs) + 9) // 10):
            self._drop_oldest_run()
        self.world.evict_oldest()
        self.writes.evict_oldest()

    def _drop_oldest_run(self) -> None:
        _, run = self.runs.popitem(last=False)
        self._all_text_bytes -= self._text_bytes.pop(run.id)
        run.abandon()
        self.history.remove(run)


def _track(pending: dict[str, None], unfinished: dict[str, Run], history: RunHistory, run: Run) -> None:
    pending.pop(run.id, None)
    if run.state in FINAL:
        unfinished.pop(run.id, None)
        if run.finished is not None:
            history.add(run)


def operation_not_found(headers: dict[str, str] | None = None) -> Refusal:
    return Refusal(404, "Operation not found. It may have expired or been cancelled.", headers)


def _start_of(scenario: Scenario) -> int:
    return int(real_time.wall_clock() * SECOND) if scenario.start is None else scenario.start


def _identity(spec: RunSpec, body: Mapping[str, Any]) -> bytes:
    """What makes two requests the same, for the service's 30 seconds of de-duplication."""
    context = body.get("context") or {}
    if body.get("max_credits") is not None:
        context = {**context, "max_credits": float(body["max_credits"])}
    asked = (spec.user_id, spec.graph.serial, spec.operator.type, spec.mode, spec.uses_rag)
    parts = orjson.dumps((asked, spec.message, spec.thread_id, context), option=orjson.OPT_SORT_KEYS)
    return hashlib.blake2b(parts + spec.history, digest_size=16).digest()
