"""What the control API and MockServer can do. Input is checked as scenario files are."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import islice
from typing import TYPE_CHECKING, Any

from mockserver import real_time
from mockserver.contract.json_text import json_object
from mockserver.control import steering, views
from mockserver.control.steering import check_room, checked, checked_as
from mockserver.sandboxes.errors import ControlError
from mockserver.sandboxes.memory import MemoryLimiter, all_journals
from mockserver.sandboxes.registry import Sandboxes
from mockserver.sandboxes.sandbox import DEFAULT, Sandbox, SandboxSpec
from mockserver.scenario.durations import parse_duration
from mockserver.scenario.merge import OVERRIDE_KEYS, Overrides
from mockserver.scenario.model import Hold
from mockserver.scenario.rules import build_fault
from mockserver.scenario.service_schemas import check_added_fault
from mockserver.scenario.size import entry_bytes
from mockserver.simulation.run import Run
from mockserver.text import did_you_mean, show
from mockserver.traffic.journal import Snapshot
from mockserver.traffic.records import RecordedRequest, record_of
from mockserver.traffic.report import Report, merged

if TYPE_CHECKING:
    from mockserver.control.remote_hunt import RemoteHunt


def spec_from(body: object) -> SandboxSpec:
    """The body of a PUT, which can name no file."""
    data = checked(body, {"scenario": {"type": ["string", "object"]}, **OVERRIDE_KEYS})
    return SandboxSpec(data.pop("scenario", DEFAULT), Overrides(**data), reads_paths=False)


class Commands:
    """The commands, by sandbox name. Any thread may call them; slow work is done without the lock."""

    def __init__(self, sandboxes: Sandboxes) -> None:
        self.sandboxes = sandboxes
        self._memory = MemoryLimiter(sandboxes)
        self.hunts: dict[str, RemoteHunt] = {}  # by id

    @contextmanager
    def using(self, name: str) -> Iterator[Sandbox]:
        """A sandbox with its clock up to date, which no request changes until the block ends."""
        sandbox = self.sandboxes.open(name)
        with self.sandboxes.lock:
            sandbox.service.catch_up()
            yield sandbox

    def _state_of(self, sandbox: Sandbox) -> dict[str, Any]:
        with self.sandboxes.lock:
            return views.sandbox_state(sandbox)

    def scenario_text(self, name: str) -> str:
        loader = self.sandboxes.loader
        if name not in loader.names:
            remedy = did_you_mean(name, loader.names, "GET /_mock/scenarios lists them.")
            raise ControlError(404, f"There is no scenario named {show(name)}. {remedy}")
        return loader.text_of(name)

    def list_sandboxes(self) -> list[dict[str, Any]]:
        with self.sandboxes.lock:
            for sandbox in self.sandboxes.by_name.values():
                sandbox.service.catch_up()
            return [views.sandbox_summary(sandbox) for _, sandbox in sorted(self.sandboxes.by_name.items())]

    def put(self, name: str, spec: SandboxSpec) -> dict[str, Any]:
        return self._state_of(self.sandboxes.put(name, spec))

    def state(self, name: str) -> dict[str, Any]:
        with self.using(name) as sandbox:
            return views.sandbox_state(sandbox)

    def reset(self, name: str) -> dict[str, Any]:
        return self._state_of(self.sandboxes.reset(name))

    def delete(self, name: str) -> None:
        self.sandboxes.delete(name)

    def advance(self, name: str, body: object) -> dict[str, Any]:
        duration = parse_duration(checked(body, {"advance": {"$ref": "#/$defs/duration"}}, "advance")["advance"])
        with self.using(name) as sandbox:
            sandbox.service.simulation.clock.advance(duration)
            return views.sandbox_summary(sandbox)

    def release(self, name: str, body: object) -> list[str]:
        data = checked(body, {key: {"type": ["string", "null"]} for key in ("hold", "operation_id")})
        hold, operation_id = data.get("hold"), data.get("operation_id")
        with self.using(name) as sandbox:
            simulation = sandbox.service.simulation
            if operation_id is not None:
                _find_run(sandbox, operation_id)
            released = simulation.release(hold, operation_id)
            if hold is not None and not released:
                steps = (step for rule in simulation.rulebook for step in rule.script.steps)
                if hold not in (holds := {step.name for step in steps if isinstance(step, Hold)}):
                    remedy = did_you_mean(hold, holds, f"Its holds are: {', '.join(sorted(holds)) or '(none)'}.")
                    raise ControlError(404, f"This sandbox has no hold named {show(hold)}. {remedy}")
            return released

    def add_rule(self, name: str, kind: str, rule: object) -> dict[str, Any]:
        """Put a rule in front of the others. `kind` is run, write or query."""
        data = checked_as(kind, rule)
        with self.using(name) as sandbox:
            steering.add_rule(sandbox, kind, data, self.sandboxes.check_room)
            return views.sandbox_state(sandbox)

    def set_balance(self, name: str, body: object) -> dict[str, Any]:
        data = checked_as("setBalance", body)
        with self.using(name) as sandbox:
            steering.set_balance(sandbox, data)
            return views.sandbox_state(sandbox)

    def revoke(self, name: str, body: object) -> dict[str, Any]:
        """The credential may have its sandbox suffix on it."""
        text = checked(body, {"credential": {"type": "string"}}, "credential")["credential"]
        data = checked({"credential": text.partition("~")[0]}, {"credential": {"$ref": "#/$defs/credential"}})
        with self.using(name) as sandbox:
            sandbox.service.simulation.sessions.revoke(data["credential"])
            return views.sandbox_state(sandbox)

    def add_audit_entry(self, name: str, body: object) -> list[dict[str, Any]]:
        """The body is an item of a graph's `entries`, which may also name its `graph`. Returns the entries made."""
        graph = None
        if isinstance(body, dict) and "graph" in body:
            graph = checked({"graph": body["graph"]}, {"graph": {"type": "string"}})["graph"]
            body = {key: value for key, value in body.items() if key != "graph"}
        data = checked_as("entry", body)
        with self.using(name) as sandbox:
            entries = steering.add_audit_entry(sandbox, graph, data)
            self._memory.spend(entry_bytes(data))
        return list(map(json_object, entries))

    def add_fault(self, name: str, fault: object) -> dict[str, Any]:
        """The new fault is the first in the state that this returns."""
        data = checked_as("fault", fault)
        with self.using(name) as sandbox:
            check_room(sandbox.service.faults.added)
            check_added_fault(data, sandbox.scenario.schemas)
            sandbox.service.faults.add(build_fault(data))
            return views.sandbox_state(sandbox)

    def remove_fault(self, name: str, fault_id: str) -> dict[str, Any]:
        with self.using(name) as sandbox:
            faults = sandbox.service.faults
            if not faults.remove(fault_id):
                ids = ", ".join(each.id for each in faults.active[:20]) or "(none)"
                raise ControlError(404, f"This sandbox has no fault {show(fault_id)}. Its faults are: {ids}.")
            return views.sandbox_state(sandbox)

    def runs(self, name: str, limit: int | None) -> list[dict[str, Any]]:
        """A summary of each run, newest first."""
        with self.using(name) as sandbox:
            simulation = sandbox.service.simulation
            return [views.run_summary(run, simulation) for run in islice(reversed(simulation.runs.values()), limit)]

    def run(self, name: str, operation_id: str) -> dict[str, Any]:
        with self.using(name) as sandbox:
            return views.run_state(_find_run(sandbox, operation_id), sandbox.service.simulation)

    @contextmanager
    def counting_requests(self, sandbox: Sandbox, wake: Callable[[], None]) -> Iterator[Callable[[], int]]:
        """Call `wake` at each new request, and give a function that counts them. A counted one's run has started."""
        lock = self.sandboxes.lock

        def total() -> int:
            with lock:
                return sandbox.journal.total

        with lock:
            sandbox.watchers.add(wake)
        try:
            yield total
        finally:
            with lock:
                sandbox.watchers.discard(wake)

    def wait_for_requests(self, name: str, count: int, seconds: float) -> None:
        arrivals, deadline = threading.Semaphore(0), real_time.monotonic() + seconds
        with self.counting_requests(self.sandboxes.open(name), arrivals.release) as total:
            while total() < count:
                if (left := deadline - real_time.monotonic()) <= 0:
                    raise too_few_requests(total(), count, seconds)
                arrivals.acquire(timeout=min(left, 60))

    def requests(
        self, name: str, last: int | None = None, longest_body: int | None = None
    ) -> tuple[list[RecordedRequest], int]:
        """The journal's requests, oldest first, and how many it has dropped."""
        with self.using(name) as sandbox:
            exchanges, dropped = sandbox.journal.exchanges()[-last if last else None :], sandbox.journal.dropped
        return [record_of(each, longest_body) for each in exchanges], dropped

    def report(self, name: str) -> Report:
        return self._snapshot(name).report()

    def report_on_all(self) -> Report:
        snapshots, evicted = self._all_traffic()
        return merged([evicted, *(snapshot.report() for snapshot in snapshots)])

    def har(self, name: str) -> dict[str, Any]:
        from mockserver.traffic.har.writer import har_of_journals

        return har_of_journals([self._snapshot(name)])

    def har_of_all(self) -> dict[str, Any]:
        from mockserver.traffic.har.writer import har_of_journals

        return har_of_journals(*self._all_traffic())

    def _snapshot(self, name: str) -> Snapshot:
        with self.using(name) as sandbox:
            return sandbox.journal.snapshot()

    def _all_traffic(self) -> tuple[list[Snapshot], Report]:
        """Every journal that is kept, and the report of those that are not."""
        with self.sandboxes.lock:
            archive = self.sandboxes.archive
            snapshots = [journal.snapshot() for journal in all_journals(self.sandboxes)]
            return snapshots, merged([archive.report] if archive else [])


def too_few_requests(total: int, count: int, seconds: float) -> ControlError:
    return ControlError(408, f"Only {total} of {count} requests came within {seconds:g} s.")


def _find_run(sandbox: Sandbox, operation_id: str) -> Run:
    run = sandbox.service.simulation.runs.get(operation_id)
    if run is None:
        raise ControlError(404, f"This sandbox has no run {show(operation_id)}. It may have been reset.")
    return run
