"""Runs a command out of sight, with a limit on its output, and leaves no process of it behind."""

import os
import shutil
import subprocess
import threading
from collections.abc import Callable, Mapping, Sequence
from typing import IO, Any, Protocol

from mockserver import limits
from mockserver.drivers.offspring import Offspring
from mockserver.hunt.observation import StopReason
from mockserver.server.sockets import StartError
from mockserver.text import printable

# What is kept of output past the limit. A report shows only its end, and holds many runs.
_FLOOD_TAIL_BYTES = 64 * 1024


class Child(Protocol):
    """A started process, the leader of a session of its own."""

    pid: int
    stdout: IO[bytes] | None
    stderr: IO[bytes] | None

    def wait(self) -> int: ...


def spawn(command: Sequence[str], variables: Mapping[str, str], **settings: Any) -> subprocess.Popen[bytes]:
    # Looked up here, as Windows would not find npm.cmd by the name npm.
    program = shutil.which(command[0]) or command[0]
    try:
        return subprocess.Popen([program, *command[1:]], env={**os.environ, **variables}, **settings)
    except OSError as error:
        raise StartError(printable(f"Can't run {command[0]}: {error.strerror}.")) from None


def spawn_unseen(command: Sequence[str], variables: Mapping[str, str]) -> Child:
    pipe = subprocess.PIPE
    return spawn(
        command, variables, stdin=subprocess.DEVNULL, stdout=pipe, stderr=pipe, bufsize=0, start_new_session=True
    )


class Process:
    """A running command."""

    def __init__(self, start: Callable[[], Child], case_dir: str) -> None:
        self.stopped_for: StopReason | None = None
        self._offspring = Offspring(case_dir)
        self._has_ended = False
        self._child = start()

    def wait(self) -> tuple[int, bytes, bytes]:
        """Its exit code, which is below 0 if a signal ended it, its stdout and its stderr."""
        outputs = bytearray(), bytearray()
        pipes = zip((self._child.stdout, self._child.stderr), outputs, strict=True)
        readers = [threading.Thread(target=self._read, args=pair, daemon=True) for pair in pipes]
        for reader in readers:
            reader.start()
        try:
            exit_code = self._child.wait()
            self._has_ended = True
        finally:
            self._kill_all()
        for reader in readers:
            reader.join(5)  # a process that we could not find may hold the pipe open
        return exit_code, bytes(outputs[0]), bytes(outputs[1])

    def stop(self, reason: StopReason) -> None:
        """End the command and all that it started. Any thread may call this."""
        if not self._has_ended or reason == "flood":
            self.stopped_for = self.stopped_for or reason
        if not self._has_ended:
            self._kill_all()

    def _read(self, pipe: IO[bytes], output: bytearray) -> None:
        with pipe:
            while chunk := pipe.read(65536):
                output += chunk
                if len(output) > limits.OUTPUT_BYTES:
                    self.stop("flood")
                    del output[:-_FLOOD_TAIL_BYTES]
                    return

    def _kill_all(self) -> None:
        self._offspring.kill(self._child.pid, has_leader_ended=self._has_ended)
