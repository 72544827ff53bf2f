"""MockServer: the mock inside a Python program or test."""

import os
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Self

from mockserver.control.commands import Commands
from mockserver.control.handle import SandboxHandle
from mockserver.sandboxes.registry import Sandboxes
from mockserver.sandboxes.sandbox import DEFAULT
from mockserver.scenario.loader import ScenarioSpec
from mockserver.scenario.merge import Overrides
from mockserver.scenario.model import Speed
from mockserver.server.background import Background
from mockserver.server.sockets import FilePath


@dataclass
class _Shared:
    """What a MockServer shares with the objects that its `sandbox()` returns."""

    commands: Commands
    server: Background | None = None  # the latest, which may have stopped
    is_listening: bool = False
    has_ended: bool = False  # stopped by its owner, so that its state is of no more use
    on_show: Callable[[object, str], None] | None = None  # set while a hunt plays a test
    process: int = field(default_factory=os.getpid)


class MockServer(SandboxHandle):
    """A mock on a real port, served from a background thread, and one of its sandboxes.

    `scenario` is a name, a path or a dict; `scenarios` is a folder of more names. A bad scenario raises ScenarioError.
    With `tls_cert`, a PEM file, it serves HTTPS; `tls_key` names the key, if that is in another file.
    `openapi` and `graphql` are files of the service's schemas, from which the other routes are made up.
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
        scenarios: FilePath | None = None,
        control_token: str | None = None,
        tls_cert: FilePath | None = None,
        tls_key: FilePath | None = None,
        openapi: FilePath | None = None,
        graphql: FilePath | None = None,
    ) -> None:
        overrides = Overrides(seed, speed, dialect, openapi, graphql)
        self._load = partial(Sandboxes, scenario, overrides, lenient=lenient, folder=scenarios)
        self._serve: Callable[..., Background] = partial(
            Background, host=host, port=port, token=control_token, tls_cert=tls_cert, tls_key=tls_key
        )
        self._shared = _Shared(Commands(self._load()))
        super().__init__(self._shared.commands)

    def start(self) -> Self:
        """Start serving, unless it serves already. See `stop` for what a second start keeps."""
        shared = self._shared
        if shared.is_listening:
            return self
        if shared.has_ended:
            shared.commands, shared.server, shared.has_ended = Commands(self._load()), None, False
        same_port = {"port": shared.server.port} if shared.server else {}
        shared.server = self._serve(shared.commands.sandboxes, **same_port)
        shared.is_listening, shared.process = True, os.getpid()
        return self

    def stop(self) -> None:
        """Stop serving, and cut every connection. The next `start` begins afresh.

        Called on a sandbox, such as the pytest fixture, it is an outage instead: `start` then goes on at the same URL
        with the same state.
        """
        shared = self._shared
        if shared.server and shared.process == os.getpid():
            shared.server.stop()
            shared.is_listening = False
            shared.has_ended |= self.name == DEFAULT

    def __enter__(self) -> Self:
        return self.start()

    def __exit__(self, *_: object) -> None:
        """Stop the server; for a sandbox made with `sandbox()`, delete that."""
        if self.name == DEFAULT:
            self.stop()
        elif self._shared.process == os.getpid():
            self.delete()

    @property
    def url(self) -> str:
        """The base URL to give a client."""
        return (self._shared.server or self._server).url

    def show(self, value: object, name: str = "result") -> None:
        """Hand a hunt what a user would see: a text, a file's Path, or data. Outside a hunted test it does nothing."""
        if self._shared.on_show:
            self._shared.on_show(value, name)

    @property
    def _server(self) -> Background:
        if self._shared.server is None or self._shared.has_ended:
            raise RuntimeError("The mock server is not running. Use `with MockServer() as mock:`, or call start().")
        return self._shared.server

    @property
    def _commands(self) -> Commands:
        # A forked child has only a copy of the state, on which a check would pass whatever the clients have done.
        if self._shared.process != os.getpid():
            raise RuntimeError(f"This mock runs in the parent process. Steer it from there, or by {self.url}/_mock.")
        return self._server.commands

    def _access(self, key: str) -> str:
        """Credentials are the same in a forked child's copy of the state, so they can be read there too."""
        return SandboxHandle(self._server.commands)._view(self.name)._access(key)

    def _for_test(self, scenario: ScenarioSpec, overrides: Overrides) -> Self:
        self.start()  # an earlier test may have stopped it
        return super()._for_test(scenario, overrides)
