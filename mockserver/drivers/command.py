"""The driver of a command: runs it once for a play, and gathers the observation."""

import re
import tempfile
import threading
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Self

from mockserver import real_time
from mockserver.drivers import shortcuts
from mockserver.drivers.crashes import find_crash
from mockserver.drivers.environment import CASE_DIR, mock_variables
from mockserver.drivers.leases import Lease, Leases, Setup
from mockserver.drivers.process import Process, spawn_unseen
from mockserver.drivers.result_files import ResultFiles
from mockserver.hunt.case import Play
from mockserver.hunt.observation import LOG, Ending, Observation
from mockserver.sandboxes.sandbox import DEFAULT

# A command that has sent no request for this long is taken to be waiting.
_QUIET_SECONDS = 0.4


@dataclass(frozen=True)
class Command:
    """A user's command, and how to read its ending."""

    words: Sequence[str]
    timeout: float = 60
    results: Sequence[str] = ()  # globs
    gave_up: re.Pattern[str] | None = None


@dataclass(eq=False)
class _Running:
    lease: Lease
    started: float = field(default_factory=real_time.monotonic)
    process: Process | None = None
    requests: int = 0
    last_request: float = 0.0

    @property
    def seconds(self) -> float:
        """On the client's own clock."""
        skips = self.lease.sandbox.skips
        return real_time.monotonic() - self.started + (skips.seconds if skips else 0)


class CommandDriver:
    """Plays from any number of threads. Raises ScenarioError or StartError if the setup or the command is bad."""

    def __init__(self, command: Command, setup: Setup) -> None:
        self.command, self.leases = command, Leases(setup)
        self.command_seconds = 0.0
        self._files = ResultFiles(command.results)
        self._shortcuts = shortcuts.Shortcuts(command.words) if shortcuts.ARE_POSSIBLE and not setup.port else None
        self._running: set[_Running] = set()
        self._is_first = self._is_cold = True
        self._is_stopped = False
        self._lock = threading.Lock()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._shortcuts:
            self._shortcuts.close()
        self.leases.close()

    @property
    def has_shortcuts(self) -> bool:
        return self._shortcuts is not None

    @property
    def must_take_turns(self) -> bool:
        """Whether two plays at once would share a port, or overwrite each other's results."""
        return bool(self.leases.setup.port) or self._files.are_shared

    def play(self, play: Play) -> Observation:
        """The engine's first play, and its first with shortcuts, each come alone."""
        observation, named, variables = self._play(play)
        is_first, self._is_first = self._is_first, False
        if is_first and named and self.leases.setup.world == DEFAULT:
            self.leases.change_world(named)
            return self.play(play)
        if self._shortcuts and self._is_cold and not play.is_plain:
            self._is_cold = False
            if self._shortcuts.warm_up(variables):
                forked = self._play(play)[0]
                if forked.ending.is_success and len(forked.requests) == len(observation.requests):
                    return forked
                self._shortcuts.cool_down()
        return observation

    def watch(self) -> int:
        """End the commands whose time is up. Returns how many of the others only wait."""
        waiting, now = 0, real_time.monotonic()
        for each in list(self._running):
            if each.process and (self._is_stopped or each.seconds >= self.command.timeout):
                each.process.stop("timeout")
            if each.requests != (total := each.lease.sandbox.journal.total):
                each.requests, each.last_request = total, now
            is_long = now - each.started > 10 * _QUIET_SECONDS
            waiting += bool(each.requests) and (is_long or now - each.last_request > _QUIET_SECONDS)
        return waiting

    def stop(self) -> None:
        """From now on, `watch` ends every command."""
        self._is_stopped = True

    def _play(self, play: Play) -> tuple[Observation, str | None, dict[str, str]]:
        with ExitStack() as stack:
            lease = stack.enter_context(self.leases.take(play))
            folder = Path(
                stack.enter_context(tempfile.TemporaryDirectory(prefix="mockserver-case-", ignore_cleanup_errors=True))
            )
            world = play.case.world
            name = world if isinstance(world, str) else self.leases.sandboxes.served_name
            state = {**lease.server.commands.state(DEFAULT), "scenario": name}
            variables = {**mock_variables(lease.server.url, state), CASE_DIR: str(folder)}
            files_before, running = self._files.read(folder), _Running(lease)
            start = partial(spawn_unseen, self.command.words, variables)
            if self._shortcuts and not play.is_plain:
                clock = shortcuts.shared_clock(lease, lambda: self.command.timeout - running.seconds)
                start = partial(self._shortcuts.start, variables, stack.enter_context(clock))
            running.process = Process(start, str(folder))
            self._running.add(running)
            try:
                exit_code, stdout, stderr = running.process.wait()
            finally:
                self._running.discard(running)
            with self._lock:
                self.command_seconds += real_time.monotonic() - running.started
            files = self._files.written_since(files_before, folder, learns=play.case.is_baseline)
            ending = self._ending(running, exit_code, {"stdout": stdout, **files, LOG: stderr}, folder)
            return lease.observe(ending), lease.named_scenario() if self._is_first else None, variables

    def _ending(self, running: _Running, exit_code: int, written: dict[str, bytes], folder: Path) -> Ending:
        # Bytes that aren't UTF-8 stay apart from U+FFFD, which only the command's own decoding can have made.
        outputs = {
            name: content.decode(errors="backslashreplace")
            .replace(str(folder), f"${CASE_DIR}")
            .replace(running.lease.server.url, "$ROBOSYSTEMS_API_URL")
            for name, content in written.items()
        }
        stopped_for = running.process.stopped_for if running.process else None
        printed, pattern = f"{outputs['stdout']}\n{outputs[LOG]}", self.command.gave_up
        return Ending(
            exit_code=exit_code,
            outputs=outputs,
            stopped_for=stopped_for,
            gave_up=bool(pattern and (pattern.search(outputs["stdout"]) or pattern.search(outputs[LOG]))),
            crash=None if stopped_for else find_crash(exit_code, printed),
            has_unread_files=sum(path.is_file() for path in folder.rglob("*")) > len(outputs) - 2,
            seconds=running.seconds,
        )
