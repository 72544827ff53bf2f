"""Plays cases: gives a command a fresh sandbox with the case's faults, runs it, and gathers the trial."""

import asyncio
import queue
import re
import tempfile
import threading
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from msgspec.structs import replace

from mockserver import real_time
from mockserver.drills.case import Case
from mockserver.drills.marks import answer_prefix
from mockserver.drills.process import CASE_DIR, CommandResult, Process
from mockserver.drills.result_files import ResultFiles
from mockserver.drills.trial import Ending, Trial
from mockserver.drivers.environment import mock_variables
from mockserver.sandboxes.registry import Sandboxes
from mockserver.sandboxes.sandbox import DEFAULT, Sandbox, SandboxSpec
from mockserver.scenario.loader import ScenarioSpec
from mockserver.scenario.merge import Overrides, build_scenario
from mockserver.scenario.rules import build_fault
from mockserver.server.background import Background


class Interrupted(Exception):
    """A case was not played to its end, as a signal came or the time was up."""


@dataclass(frozen=True)
class Settings:
    """What stays the same for every case of a drill or a hunt."""

    command: Sequence[str]
    world: ScenarioSpec  # the user's own scenario, under each case's
    overrides: Overrides
    lenient: bool
    folder: Path | None
    timeout: float
    results: Sequence[str]
    gave_up: re.Pattern[str] | None
    enable: Sequence[str]
    ignore: Sequence[str]


class Stage:
    """Plays cases, from any number of threads.

    Each thread takes a server for itself, so a request finds its case by the port, whatever credential it carries.
    """

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.result_files = ResultFiles(settings.results)
        self.marks_answers = True
        self.plays, self.command_seconds = 0, 0.0
        self._servers: list[Background] = []
        self._idle: queue.SimpleQueue[Background] = queue.SimpleQueue()
        self._running: set[Process] = set()
        self._is_interrupted = False
        self._lock = threading.Lock()
        self._idle.put(self._new_server())
        self.sandboxes = self._servers[0].commands.sandboxes
        self.served = self.sandboxes.by_name[DEFAULT].scenario

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.interrupt()
        for server in self._servers:
            server.stop()

    def dialect_of(self, name: str) -> str:
        """The dialect of a scenario that is layered over the user's own."""
        loader = self.sandboxes.loader
        loaded = loader.load(name, loader.load(self.settings.world))
        return build_scenario(name, loaded.layers, Overrides()).dialect.name

    def interrupt(self) -> None:
        """End the running commands, and start no more. A signal handler may call this."""
        self._is_interrupted = True
        for process in list(self._running):
            process.stop("interrupt")

    def play(self, case: Case) -> Trial:
        try:
            server = self._idle.get_nowait()
        except queue.Empty:
            server = self._new_server()
        try:
            with tempfile.TemporaryDirectory(prefix="mockserver-case-", ignore_cleanup_errors=True) as folder:
                return self._play(case, server, Path(folder))
        finally:
            self._idle.put(server)

    def _new_server(self) -> Background:
        settings = self.settings
        sandboxes = Sandboxes(
            settings.world, settings.overrides, lenient=settings.lenient, folder=settings.folder, hides_built_in=False
        )
        self._servers.append(server := Background(sandboxes, "127.0.0.1", 0))
        return server

    def _play(self, case: Case, server: Background, folder: Path) -> Trial:
        sandboxes = server.commands.sandboxes
        sandboxes.overrides = replace(self.settings.overrides, dialect=case.dialect)
        sandbox = sandboxes.restart(SandboxSpec(case.scenario or DEFAULT, Overrides(), reads_paths=True))
        add_faults(sandbox, case)
        sandbox.service.simulation.answer_prefix = answer_prefix if self.marks_answers else None
        name = case.scenario if isinstance(case.scenario, str) else self.served.name
        variables = mock_variables(server.url, {**server.commands.state(DEFAULT), "scenario": name})

        files_before = self.result_files.read(folder)
        result = self._run({**variables, CASE_DIR: str(folder)})
        files = self.result_files.written_since(files_before, folder, learns=case.is_baseline)
        asyncio.run_coroutine_threadsafe(settle(sandboxes), server.listener.loop).result()

        def text(output: bytes) -> str:
            # Bytes that aren't UTF-8 stay apart from U+FFFD, which only the command's own decoding can have made.
            decoded = output.decode(errors="surrogateescape").replace(str(folder), f"${CASE_DIR}")
            return decoded.replace(server.url, "$ROBOSYSTEMS_API_URL")

        stdout, stderr, gave_up = text(result.stdout), text(result.stderr), self.settings.gave_up
        says_so = bool(gave_up and (gave_up.search(stdout) or gave_up.search(stderr)))
        ending = Ending(result.exit_code, result.stopped_for, says_so, stdout, stderr, text(b"\n".join(files)))
        report = server.commands.report_on_all().select(enable=self.settings.enable, ignore=self.settings.ignore)
        return Trial(case, ending, sandboxes.by_name[DEFAULT], report)

    def _run(self, variables: dict[str, str]) -> CommandResult:
        if self._is_interrupted:
            raise Interrupted
        started = real_time.monotonic()
        process = Process(self.settings.command, variables)
        self._running.add(process)
        try:
            if self._is_interrupted:
                process.stop("interrupt")
            result = process.wait(self.settings.timeout)
        finally:
            self._running.discard(process)
        with self._lock:
            self.plays += 1
            self.command_seconds += real_time.monotonic() - started
        if result.stopped_for == "interrupt":
            raise Interrupted
        return result


def add_faults(sandbox: Sandbox, case: Case) -> None:
    for fault in reversed(case.faults):
        sandbox.service.faults.add(build_fault(dict(fault)))


async def settle(sandboxes: Sandboxes) -> None:
    """Let the server read what the command sent last, and end the requests that it left open."""
    while True:
        await asyncio.sleep(0.001)
        with sandboxes.lock:
            busy = [sandbox for sandbox in sandboxes.by_name.values() if sandbox.connections]
            for sandbox in busy:
                sandbox.close()
        if not busy:
            return
