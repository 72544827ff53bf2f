"""Runs a command out of sight, with limits on its time and output, and leaves no process of it behind."""

import os
import shutil
import signal
import subprocess
import threading
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import IO, Any, Literal

import psutil

from mockserver import limits
from mockserver.server.sockets import StartError
from mockserver.text import printable

OUTPUT_BYTES = 32 * limits.MIB
# What is kept of output past that limit. A report shows only its end, and holds many runs.
_FLOOD_TAIL_BYTES = 64 * 1024
# Each run has its own value, so this also tells which processes came from it.
CASE_DIR = "MOCKSERVER_CASE_DIR"

StopReason = Literal["timeout", "flood", "interrupt"]


@dataclass(frozen=True, slots=True)
class CommandResult:
    """How a command ended, and what it printed."""

    exit_code: int  # below 0: a signal ended it
    stdout: bytes
    stderr: bytes
    stopped_for: StopReason | None  # if we ended it


def spawn(command: Sequence[str], variables: Mapping[str, str], **settings: Any) -> subprocess.Popen[bytes]:
    # Looked up here, as Windows would not find npm.cmd by the name npm.
    program = shutil.which(command[0]) or command[0]
    try:
        return subprocess.Popen([program, *command[1:]], env={**os.environ, **variables}, **settings)
    except OSError as error:
        raise StartError(printable(f"Can't run {command[0]}: {error.strerror}.")) from None


class Process:
    """A running command. `variables` must hold CASE_DIR."""

    def __init__(self, command: Sequence[str], variables: Mapping[str, str]) -> None:
        self._case_dir = variables[CASE_DIR]
        self._strangers = set(psutil.pids())
        self._stopped_for: StopReason | None = None
        pipe = subprocess.PIPE
        self._child = spawn(
            command, variables, stdin=subprocess.DEVNULL, stdout=pipe, stderr=pipe, bufsize=0, start_new_session=True
        )

    def wait(self, seconds: float) -> CommandResult:
        outputs = bytearray(), bytearray()
        readers = [
            threading.Thread(target=self._read, args=pair, daemon=True)
            for pair in zip((self._child.stdout, self._child.stderr), outputs, strict=True)
        ]
        # Not wait(timeout), which polls, and so would add up to 50 ms to each case.
        timer = threading.Timer(min(seconds, threading.TIMEOUT_MAX), self.stop, ("timeout",))
        for thread in (*readers, timer):
            thread.start()
        try:
            exit_code = self._child.wait()
        finally:
            timer.cancel()
            self._kill_all()
        for reader in readers:
            reader.join(1)  # a process that we could not find may hold the pipe open
        return CommandResult(exit_code, bytes(outputs[0]), bytes(outputs[1]), self._stopped_for)

    def stop(self, reason: StopReason) -> None:
        """End the command and all that it started. Any thread may call this."""
        if self._child.returncode is None or reason == "flood":
            self._stopped_for = self._stopped_for or reason
        if self._child.returncode is None:
            self._kill_all()

    def _read(self, pipe: IO[bytes], output: bytearray) -> None:
        with pipe:
            while chunk := pipe.read(65536):
                output += chunk
                if len(output) > OUTPUT_BYTES:
                    self.stop("flood")
                    del output[:-_FLOOD_TAIL_BYTES]
                    return

    def _kill_all(self) -> None:
        # Again and again, as one of them may start another meanwhile.
        killed: set[int] = set()
        while offspring := [each for each in self._offspring() if each.pid not in killed]:
            for process in offspring:
                killed.add(process.pid)
                with suppress(psutil.Error):
                    process.kill()
        if hasattr(os, "killpg"):
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(self._child.pid, signal.SIGKILL)

    def _offspring(self) -> list[psutil.Process]:
        """The command's processes, also those that have left its group or lost their parent."""
        found = []
        for pid in set(psutil.pids()) - self._strangers:
            with suppress(psutil.Error, OSError):
                process = psutil.Process(pid)
                is_in_session = hasattr(os, "getsid") and os.getsid(pid) == self._child.pid
                if is_in_session or process.environ().get(CASE_DIR) == self._case_dir:
                    found += [process, *process.children(recursive=True)]
        if self._child.returncode is None:
            with suppress(psutil.Error):
                found.append(psutil.Process(self._child.pid))
        return found
