"""MockServer: the mock inside a Python program or test."""

import os
from pathlib import Path
from typing import Self

from mockserver.control.commands import Commands
from mockserver.control.handle import SandboxHandle
from mockserver.sandboxes.registry import Sandboxes
from mockserver.sandboxes.sandbox import DEFAULT
from mockserver.scenario.loader import ScenarioSpec
from mockserver.scenario.merge import Overrides
from mockserver.scenario.model import Speed
from mockserver.server.background import Background


class MockServer(SandboxHandle):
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
        self._settings = (scenario, Overrides(seed, speed, dialect), lenient, folder)
        sandboxes = self._load()
        super().__init__(Commands(sandboxes))
        self._sandboxes: Sandboxes | None = sandboxes
        self._address = (host, port, control_token)
        self._running: Background | None = None
        self._url: str | None = None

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
