"""One sandbox's service: its clock, graphs and runs."""

import hashlib
from collections import OrderedDict
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

import orjson

from mockserver import limits, real_time
from mockserver.contract.json_text import compact_json
from mockserver.contract.moments import SECOND
from mockserver.faults.fault import Outcome
from mockserver.scenario.model import RunRule, Scenario
from mockserver.simulation.admission import admit
from mockserver.simulation.clock import Clock
from mockserver.simulation.ids import Ids
from mockserver.simulation.outcomes import impose
from mockserver.simulation.refusal import Refusal
from mockserver.simulation.rulebook import Miss, Rulebook
from mockserver.simulation.run import Run, RunSpec
from mockserver.simulation.states import FINAL
from mockserver.simulation.world import LiveGraph, World

_RETENTION = 3600 * SECOND
_DUPLICATE_WINDOW = 30 * SECOND
# Rough bytes held by a run, a transaction and a written audit entry.
_RUN_WEIGHT, _TRANSACTION_WEIGHT, _WRITE_WEIGHT = 3000, 200, 1200


class Started(NamedTuple):
    run: Run
    is_duplicate: bool
    match: RunRule | Miss | None


class Simulation:
    def __init__(self, scenario: Scenario) -> None:
        self.scenario = scenario
        self.clock = Clock(_start_of(scenario), scenario.speed)
        self.ids = Ids(scenario.seed)
        self.world = World(scenario, self.clock.now)
        self.rulebook = Rulebook(scenario.runs)
        self.runs: OrderedDict[str, Run] = OrderedDict()
        self.unfinished: dict[str, Run] = {}
        self.runs_started = 0
        # If set, gives the text that a run's answer starts with, so that a drill can find it in a command's output.
        self.answer_prefix: Callable[[RunSpec], str] | None = None
        self._pending: dict[str, None] = {}
        # No bound method: runs would point back here, and a deleted sandbox would wait for the garbage collector.
        self._track = partial(_track, self._pending, self.unfinished)
        self._recent: OrderedDict[bytes, str] = OrderedDict()
        self._input_bytes: dict[str, int] = {}

    def adopt(self, scenario: Scenario) -> None:
        """Go on with a changed scenario. Runs keep their scripts."""
        earlier, self.scenario = self.scenario, scenario
        self.clock.catch_up()
        self.clock.set_speed(scenario.speed)
        if scenario.start != earlier.start:
            self.world.start = _start_of(scenario)
            self.clock.restart_at(self.world.start)
        if scenario.seed != earlier.seed:
            self.ids = Ids(scenario.seed)
        same_past = all(
            getattr(scenario, key) == getattr(earlier, key) for key in ("start", "seed", "dialect", "users")
        )
        self.world.load(scenario, keep=same_past)
        self.rulebook.replace(scenario.runs)
        for run in self.unfinished.values():
            for wake in run.watchers:
                wake()

    def start(
        self, user_id: str, graph: LiveGraph, named: str | None, body: Mapping[str, Any], outcomes: Sequence[str] = ()
    ) -> Started:
        spec, match = admit(self.scenario, self.rulebook, user_id, graph, named, body)
        identity = _identity(spec, body) if self.scenario.dialect.deduplicates else None
        first = self.runs.get(self._recent.get(identity, "")) if identity else None
        if first and first.age < _DUPLICATE_WINDOW and not (first.delivered and self.clock.is_instant):
            return Started(first, True, None)
        for outcome in outcomes:
            impose(Outcome(outcome), spec)
        if self.answer_prefix:
            spec.answer_prefix = self.answer_prefix(spec)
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
        if identity:
            self._recent[identity] = run.id
            self._recent.move_to_end(identity)
            if len(self._recent) > limits.RUNS:
                self._recent.popitem(last=False)
        return Started(run, False, match)

    def find(self, operation_id: str, user_id: str) -> Run:
        run = self.runs.get(operation_id)
        if run is None and self.runs_started > len(self.runs):
            dropped = self.runs_started - len(self.runs)
            raise operation_not_found(
                {"X-Mock-Error": f"The mock has dropped its {dropped:,} oldest runs. Use a newer."}
            )
        if run is None or run.spec.is_expired or self.clock.elapsed - run.created_elapsed >= _RETENTION:
            raise operation_not_found()
        if run.spec.user_id != user_id:
            raise Refusal(403, "Access denied to operation.")
        return run

    def resume(self, run: Run, answer: Mapping[str, Any]) -> None:
        # Kept as JSON: its size is known, and parsed it can be many times larger.
        json = compact_json(answer)
        run.resume(json)
        self._input_bytes[run.id] = self._input_bytes.get(run.id, 0) + len(json)

    def queue_place(self, run: Run) -> tuple[int, int]:
        """A pending run's position, from 1, and the queue's depth."""
        return list(self._pending).index(run.id) + 1, len(self._pending)

    def after_poll(self, run: Run) -> None:
        run.polled = True
        run.take_step()

    def after_graph_read(self, graph: LiveGraph) -> None:
        """Step the graph's runs that have no stream open and were not polled since the last such read."""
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
        return (
            len(self.runs) * _RUN_WEIGHT
            + sum(self._input_bytes.values())
            + len(self.world.ledger.transactions) * _TRANSACTION_WEIGHT
            + len(self.world.writes) * _WRITE_WEIGHT
        )

    def evict_oldest(self) -> None:
        """Drop the oldest tenth of all that piles up."""
        transactions = self.world.ledger.transactions
        for pile, drop in (
            (self.runs, self._drop_oldest_run),
            (transactions, transactions.popleft),
            (self.world.writes, self.world.drop_oldest_write),
        ):
            for _ in range((len(pile) + 9) // 10):
                drop()

    def _drop_oldest_run(self) -> None:
        _, run = self.runs.popitem(last=False)
        self._input_bytes.pop(run.id, None)
        run.abandon()


def _track(pending: dict[str, None], unfinished: dict[str, Run], run: Run) -> None:
    pending.pop(run.id, None)
    if run.state in FINAL:
        unfinished.pop(run.id, None)


def operation_not_found(headers: dict[str, str] | None = None) -> Refusal:
    return Refusal(404, "Operation not found. It may have expired or been cancelled.", headers)


def _start_of(scenario: Scenario) -> int:
    return int(real_time.wall_clock() * SECOND) if scenario.start is None else scenario.start


def _identity(spec: RunSpec, body: Mapping[str, Any]) -> bytes:
    context = body.get("context") or {}
    if body.get("max_credits") is not None:
        context = {**context, "max_credits": float(body["max_credits"])}
    history = [(turn["role"], turn["content"]) for turn in body.get("history", ())]
    asked = (spec.user_id, spec.graph.spec.id, spec.operator.type, spec.mode, spec.uses_rag)
    parts = (asked, body["message"], history, body.get("thread_id"), context)
    return hashlib.blake2b(orjson.dumps(parts, option=orjson.OPT_SORT_KEYS), digest_size=16).digest()
