"""SandboxHandle: one sandbox, as Python code steers and checks it."""

from collections.abc import Mapping
from copy import copy
from datetime import datetime, timedelta
from itertools import count
from typing import Any, Self

from msgspec.structs import replace

from mockserver.contract.operations import operations
from mockserver.control.commands import Commands
from mockserver.control.expectations import Expectations
from mockserver.sandboxes.errors import ControlError
from mockserver.sandboxes.sandbox import DEFAULT, SandboxSpec, with_suffix
from mockserver.scenario.loader import ScenarioSpec
from mockserver.scenario.merge import Overrides
from mockserver.scenario.model import Speed
from mockserver.text import did_you_mean, show
from mockserver.traffic.findings import Finding
from mockserver.traffic.records import RecordedRequest


class SandboxHandle:
    """One sandbox of a mock: its credentials, clock, runs, faults, journal and findings.

    `create_app()` puts one in `app.state.mock`. A MockServer is one too, with a server around it.
    """

    def __init__(self, commands: Commands) -> None:
        self.name = DEFAULT
        self._given_commands = commands
        self._numbers = count(1)
        self._expectations = Expectations()

    @property
    def _commands(self) -> Commands:
        return self._given_commands

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        """Delete a sandbox that was made with `sandbox()`."""
        if self.name != DEFAULT:
            self.delete()

    @property
    def api_key(self) -> str:
        """An admin's key for this sandbox."""
        return self._access("api_key")

    @property
    def token(self) -> str:
        """An admin's bearer token for this sandbox: a JWT that never expires."""
        return self._access("token")

    @property
    def email(self) -> str:
        """An admin's address, to sign in with."""
        return self._access("email")

    @property
    def password(self) -> str:
        """That admin's password for this sandbox."""
        return self._access("password")

    @property
    def graph_id(self) -> str:
        return self._access("graph_id")

    @property
    def headers(self) -> dict[str, str]:
        return {"X-API-Key": self.api_key}

    def _access(self, key: str) -> str:
        # Without the lock, which a forked child may have inherited in another thread's hands.
        sandboxes = self._commands.sandboxes
        value: str | None = getattr((sandboxes.by_name.get(self.name) or sandboxes.open(self.name)).access(), key)
        if value is None:
            raise ControlError(404, f"The scenario offers no {key}. Add users and graphs to it, or `use: [demo]`.")
        return value

    def credential(self, key_or_token: str) -> str:
        """Another user's key, token or password, for this sandbox."""
        return with_suffix(key_or_token, self.name)

    def sandbox(
        self,
        scenario: ScenarioSpec = DEFAULT,
        *,
        name: str | None = None,
        seed: int | None = None,
        speed: Speed | None = None,
        dialect: str | None = None,
    ) -> Self:
        """Make a sandbox on the same server, with the scenario layered over the served one."""
        name = name or f"sandbox-{next(self._numbers)}"
        self._commands.put(name, _sandbox_spec(scenario, Overrides(seed, speed, dialect)))
        return self._view(name)

    def _view(self, name: str) -> Self:
        view = copy(self)
        view.name = name
        return view

    def _for_test(self, scenario: ScenarioSpec, overrides: Overrides) -> Self:
        name = f"test-{next(self._numbers)}"
        spec, sandboxes = _sandbox_spec(scenario, overrides), self._commands.sandboxes
        # For the sandboxes that the test makes too.
        sandboxes.overrides = replace(sandboxes.overrides, dialect=overrides.dialect)
        sandboxes.restart(spec, name)
        view = self._view(name)
        view._expectations = Expectations()
        return view

    def scenarios(self) -> list[dict[str, Any]]:
        return self._commands.sandboxes.catalogue()

    def sandboxes(self) -> list[dict[str, Any]]:
        return self._commands.list_sandboxes()

    def state(self) -> dict[str, Any]:
        """The clock, counts, balances and faults, as `GET /_mock/sandboxes/{name}` gives them."""
        return self._commands.state(self.name)

    def reset(self) -> None:
        self._commands.reset(self.name)

    def delete(self) -> None:
        self._commands.delete(self.name)

    def advance(self, duration: str | float | timedelta) -> datetime:
        """Move the simulated clock, and every run with it. Returns the new time."""
        return datetime.fromisoformat(self._commands.advance(self.name, {"advance": _seconds(duration)})["now"])

    def release(self, hold: str | None = None, *, operation_id: str | None = None) -> list[str]:
        """Let the unfinished runs, or just one, past a hold or past any. Returns their ids."""
        return self._commands.release(self.name, {"hold": hold, "operation_id": operation_id})

    def add_run(self, rule: Mapping[str, Any] | None = None, /, **keys: Any) -> None:
        """Put a run rule in front of the others."""
        self._commands.add_rule(self.name, "run", {**(rule or {}), **keys})

    def add_write(self, rule: Mapping[str, Any] | None = None, /, **keys: Any) -> None:
        """Declare a write operation, or put a rule for one in front of the others."""
        self._commands.add_rule(self.name, "write", {**(rule or {}), **keys})

    def add_query(self, rule: Mapping[str, Any] | None = None, /, **keys: Any) -> None:
        """Put a rule for Cypher queries in front of the others."""
        self._commands.add_rule(self.name, "query", {**(rule or {}), **keys})

    def add_audit_entry(self, entry: Mapping[str, Any] | None = None, /, **keys: Any) -> dict[str, Any]:
        """Add an entry to an audit log, which `graph` may name. Returns it, or the first of a `repeat`."""
        given = {key: _seconds(value) for key, value in {**(entry or {}), **keys}.items()}
        return self._commands.add_audit_entry(self.name, given)[0]

    def set_balance(self, credits: float, *, graph: str | None = None, user: str | None = None) -> None:
        """Set a graph's balance. On a shared repository it is that of one user, or of all."""
        named = {key: value for key, value in (("graph", graph), ("user", user)) if value is not None}
        self._commands.set_balance(self.name, {"credits": credits, **named})

    def revoke(self, key_or_token: str) -> None:
        """Refuse a credential from now on."""
        self._commands.revoke(self.name, {"credential": key_or_token})

    def add_fault(self, fault: Mapping[str, Any] | None = None, /, **keys: Any) -> str:
        """Put a fault in front of the others. Returns its id."""
        return str(self._commands.add_fault(self.name, {**(fault or {}), **keys})["faults"][0]["id"])

    def remove_fault(self, fault_id: str) -> None:
        """Take a fault away, by the id that `add_fault()` returned or that `state()` lists."""
        self._commands.remove_fault(self.name, fault_id)

    def runs(self) -> list[dict[str, Any]]:
        """A summary of each run, newest first. Reading them here moves none."""
        return self._commands.runs(self.name, None)

    def run(self, operation_id: str) -> dict[str, Any]:
        """One run, with its calls, events and result."""
        return self._commands.run(self.name, operation_id)

    def requests(self, operation: str | None = None) -> list[RecordedRequest]:
        """The journal, oldest first; with an operationId, such as `autoSelectOperator`, only its requests."""
        known = [*operations(), *self._commands.sandboxes.open(self.name).scenario.schemas.operation_ids]
        if operation is not None and operation not in known:
            remedy = did_you_mean(operation, known, f"They are: {', '.join(known)}.")
            raise ValueError(f"There is no operation {show(operation)}. {remedy}")
        requests, _ = self._commands.requests(self.name)
        return [request for request in requests if operation in (None, request.operation)]

    def wait_for_requests(self, count: int, timeout: float = 10) -> None:
        """Block until the sandbox has had this many requests, answered or not."""
        self._commands.wait_for_requests(self.name, count, timeout)

    def findings(self) -> list[Finding]:
        return self._expectations.shown(self._commands.report(self.name)).findings

    def har(self) -> dict[str, Any]:
        return self._commands.har(self.name)

    def expect_finding(self, *rules: str) -> None:
        """The check fails unless the traffic breaks these rules."""
        self._expectations.expect(rules)

    def ignore_finding(self, *rules: str) -> None:
        self._expectations.ignore(rules)

    def enable_rule(self, *rules: str) -> None:
        """Switch on rules that only some clients must keep. They are warnings, so they fail a strict check."""
        self._expectations.enable(rules)

    def check(self, *, strict: bool = False) -> None:
        """Raise AssertionError on an error finding, or with `strict` on any. The pytest fixture does this by itself."""
        if complaint := self._expectations.complaint(self._commands.report(self.name), strict):
            raise AssertionError(complaint)


def _seconds(value: Any) -> Any:
    return value.total_seconds() if isinstance(value, timedelta) else value


def _sandbox_spec(scenario: ScenarioSpec, overrides: Overrides) -> SandboxSpec:
    overrides.check()
    return SandboxSpec(scenario, overrides, reads_paths=True)
