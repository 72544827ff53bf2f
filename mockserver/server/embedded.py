"""MockServer: the mock inside a Python program or test."""

import os
from collections.abc import Mapping
from copy import copy
from datetime import datetime, timedelta
from itertools import count
from pathlib import Path
from typing import Any, Self

from mockserver.api.connection import Connection
from mockserver.contract.operations import operations
from mockserver.control.commands import Commands
from mockserver.sandboxes.errors import ControlError
from mockserver.sandboxes.registry import Sandboxes
from mockserver.sandboxes.sandbox import DEFAULT, SandboxSpec, with_suffix
from mockserver.scenario.loader import ScenarioSpec
from mockserver.scenario.merge import Overrides
from mockserver.scenario.model import Speed
from mockserver.server.background import Background
from mockserver.server.expectations import Expectations
from mockserver.text import did_you_mean, show
from mockserver.traffic.findings import Finding
from mockserver.traffic.records import RecordedRequest


class MockServer:
    """A mock on a real port, served from a background thread, and one of its sandboxes.

    `scenario` is a name, a path or a dict; `scenarios` is a folder of more names. A bad scenario raises ScenarioError.
    """

    def __init__(
        self,
        scenario: ScenarioSpec = DEFAULT,
        *,
        seed: int | None = None,
        speed: Speed | None = None,
        dialect: str | None = None,
        lenient: bool = False,
        host: str = "127.0.0.1",
        port: int = 0,
        scenarios: str | os.PathLike[str] | None = None,
        control_token: str | None = None,
    ) -> None:
        folder = None if scenarios is None else Path(scenarios)
        self.name = DEFAULT
        self._settings = (scenario, Overrides(seed, speed, dialect), lenient, folder)
        self._sandboxes: Sandboxes | None = self._load()
        self._address = (host, port, control_token)
        self._running: Background | None = None
        self._url: str | None = None
        self._numbers = count(1)
        self._expectations = Expectations()

    def _load(self) -> Sandboxes:
        scenario, overrides, lenient, folder = self._settings
        return Sandboxes(scenario, overrides, lenient=lenient, folder=folder)

    def start(self) -> Self:
        if self._running is None:
            self._running = Background(self._sandboxes or self._load(), *self._address)
            self._sandboxes, self._url = None, self._running.url
        return self

    def stop(self) -> None:
        if self._running is not None:
            self._running.stop()
            self._running = None

    def __enter__(self) -> Self:
        return self.start()

    def __exit__(self, *_: object) -> None:
        """Stop the server; for a sandbox made with `sandbox()`, delete that."""
        if self.name == DEFAULT:
            self.stop()
        else:
            self.delete()

    @property
    def _server(self) -> Background:
        if self._running is None:
            raise RuntimeError("The mock server is not running. Use `with MockServer() as mock:`, or call start().")
        return self._running

    @property
    def _commands(self) -> Commands:
        return self._server.commands

    @property
    def url(self) -> str:
        return self._url or self._server.url

    @property
    def api_key(self) -> str:
        """An admin's key for this sandbox."""
        return self._access("api_key")

    @property
    def token(self) -> str:
        """An admin's bearer token for this sandbox."""
        return self._access("token")

    @property
    def graph_id(self) -> str:
        return self._access("graph_id")

    @property
    def headers(self) -> dict[str, str]:
        return {"X-API-Key": self.api_key}

    def _access(self, key: str) -> str:
        value: str | None = self.state()[key]
        if value is None:
            raise ControlError(404, f"The scenario offers no {key}. Add users and graphs to it, or `use: [demo]`.")
        return value

    def credential(self, key_or_token: str) -> str:
        """Another user's key or token, for this sandbox."""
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
        self._server.call(self._commands.put(name, _recipe(scenario, Overrides(seed, speed, dialect))))
        return self._view(name)

    def _view(self, name: str) -> Self:
        view = copy(self)
        view.name = name
        return view

    def _for_test(self, scenario: ScenarioSpec, overrides: Overrides) -> Self:
        name = f"test-{next(self._numbers)}"
        self._server.call(self._commands.start_over(name, _recipe(scenario, overrides)))
        view = self._view(name)
        view._expectations = Expectations()
        return view

    def _complaint_about_all(self, strict: bool) -> str | None:
        return self._expectations.complaint(self._server.call(self._commands.report_on_all()), strict)

    def scenarios(self) -> list[dict[str, Any]]:
        return self._server.call(self._commands.scenarios())

    def sandboxes(self) -> list[dict[str, Any]]:
        return self._server.call(self._commands.list_sandboxes())

    def state(self) -> dict[str, Any]:
        """The clock, counts, balances and faults, as `GET /_mock/sandboxes/{name}` gives them."""
        return self._server.call(self._commands.state(self.name))

    def reset(self) -> None:
        self._server.call(self._commands.reset(self.name))

    def delete(self) -> None:
        self._server.call(self._commands.delete(self.name))

    def advance(self, duration: str | float | timedelta) -> datetime:
        """RequestSummary the simulated clock, and every run with it. Returns the new time."""
        amount = duration.total_seconds() if isinstance(duration, timedelta) else duration
        return datetime.fromisoformat(self._server.call(self._commands.advance(self.name, {"advance": amount}))["now"])

    def release(self, hold: str | None = None) -> list[str]:
        """Let the unfinished runs past a hold, or past any. Returns their ids."""
        return self._server.call(self._commands.release(self.name, {"hold": hold}))

    def add_run(self, rule: Mapping[str, Any] | None = None, /, **keys: Any) -> None:
        """Put a run rule in front of the others."""
        self._server.call(self._commands.add_run(self.name, {**(rule or {}), **keys}))

    def add_fault(self, fault: Mapping[str, Any] | None = None, /, **keys: Any) -> None:
        """Put a fault in front of the others."""
        self._server.call(self._commands.add_fault(self.name, {**(fault or {}), **keys}))

    def runs(self) -> list[dict[str, Any]]:
        """Newest first. Reading them here moves none."""
        return self._server.call(self._commands.runs(self.name, None))

    def run(self, operation_id: str) -> dict[str, Any]:
        """One run, with its calls, events and result."""
        return self._server.call(self._commands.run(self.name, operation_id))

    def requests(self, operation: str | None = None) -> list[RecordedRequest]:
        """The journal, oldest first; with an operationId, such as `autoSelectOperator`, only its requests."""
        if operation is not None and operation not in operations():
            remedy = did_you_mean(operation, operations(), f"They are: {', '.join(operations())}.")
            raise ValueError(f"There is no operation {show(operation)}. {remedy}")
        requests, _ = self._server.call(self._commands.requests(self.name))
        return [request for request in requests if operation in (None, request.operation)]

    def wait_for_requests(self, count: int, timeout: float = 10) -> None:
        """Block until the sandbox has had this many requests, answered or not."""
        self._server.call(self._commands.wait_for_requests(self.name, count, timeout, Connection(lambda: None)))

    def findings(self) -> list[Finding]:
        return self._server.call(self._commands.report(self.name)).findings

    def har(self) -> dict[str, Any]:
        return self._server.call(self._commands.har(self.name))

    def expect_finding(self, *rules: str) -> None:
        """The check fails unless the traffic breaks these rules."""
        self._expectations.expect(rules)

    def ignore_finding(self, *rules: str) -> None:
        self._expectations.ignore(rules)

    def check(self, *, strict: bool = False) -> None:
        """Raise AssertionError on an error finding, or with `strict` on any. The pytest fixture does this by itself."""
        if complaint := self._expectations.complaint(self._server.call(self._commands.report(self.name)), strict):
            raise AssertionError(complaint)


def _recipe(scenario: ScenarioSpec, overrides: Overrides) -> SandboxSpec:
    overrides.check()
    return SandboxSpec(scenario, overrides, reads_paths=True)
