"""Leases: a server for each case that is being played, so that a request finds its case by the port."""

import asyncio
import queue
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from msgspec.structs import replace

from mockserver.hunt.case import Play
from mockserver.hunt.observation import Ending, Observation
from mockserver.hunt.observe import observe, prepare
from mockserver.sandboxes.registry import Sandboxes
from mockserver.sandboxes.sandbox import DEFAULT, Sandbox, SandboxSpec
from mockserver.sandboxes.selection import sandbox_name
from mockserver.sandboxes.skipping import settle
from mockserver.scenario.loader import ScenarioSpec
from mockserver.scenario.merge import Overrides
from mockserver.server.background import Background


@dataclass
class Setup:
    """The mock under every case of a hunt."""

    world: ScenarioSpec = DEFAULT  # the user's own scenario
    overrides: Overrides = field(default_factory=Overrides)
    lenient: bool = False
    folder: Path | None = None
    enable: Sequence[str] = ()
    ignore: Sequence[str] = ()
    port: int = 0  # with a fixed one, cases are played in turn


@dataclass
class Lease:
    """A fresh sandbox with a case's world and faults, and the server on which it takes every request."""

    server: Background
    sandbox: Sandbox
    setup: Setup

    def observe(self, ending: Ending) -> Observation:
        """Call once the client has ended."""
        asyncio.run_coroutine_threadsafe(settle(self.sandbox, self.sandboxes.lock), self.server.listener.loop).result()
        report = self.sandbox.journal.snapshot().report().select(enable=self.setup.enable, ignore=self.setup.ignore)
        return observe(self.sandbox, ending, report)

    @property
    def sandboxes(self) -> Sandboxes:
        return self.server.commands.sandboxes

    def named_scenario(self) -> str | None:
        """The scenario that the client's own credential names with a ~suffix, if it does."""
        names = (sandbox_name(each, self.sandboxes).partition("~")[0] for each in self.sandbox.journal.exchanges())
        return next((name for name in names if name != DEFAULT and name in self.sandboxes.loader.names), None)


class Leases:
    """Any thread may take one. Raises ScenarioError or StartError if the setup is bad."""

    def __init__(self, setup: Setup) -> None:
        self.setup = setup
        self._servers: list[Background] = []
        self._idle: queue.SimpleQueue[Background] = queue.SimpleQueue()
        self._idle.put(self._new_server())

    @property
    def sandboxes(self) -> Sandboxes:
        """Those of the first server, for their loader."""
        return self._servers[0].commands.sandboxes

    def close(self) -> None:
        while self._servers:
            self._servers.pop().stop()

    def change_world(self, world: ScenarioSpec) -> None:
        """Call while no lease is out."""
        self.close()
        self.setup.world, self._idle = world, queue.SimpleQueue()
        self._idle.put(self._new_server())

    @contextmanager
    def take(self, play: Play) -> Iterator[Lease]:
        try:
            server = self._idle.get_nowait()
        except queue.Empty:
            server = self._new_server()
        try:
            sandboxes = server.commands.sandboxes
            sandboxes.overrides = replace(self.setup.overrides, dialect=play.case.dialect)
            sandbox = sandboxes.restart(SandboxSpec(play.case.world or DEFAULT, Overrides(), reads_paths=True))
            prepare(sandbox, play)
            yield Lease(server, sandbox, self.setup)
        finally:
            self._idle.put(server)

    def _new_server(self) -> Background:
        setup = self.setup
        sandboxes = Sandboxes(
            setup.world, setup.overrides, lenient=setup.lenient, folder=setup.folder, hides_built_in=False
        )
        sandboxes.leased = DEFAULT
        self._servers.append(server := Background(sandboxes, "127.0.0.1", setup.port))
        return server
