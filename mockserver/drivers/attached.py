"""Runs a command that has the terminal, and passes our signals on to it."""

import os
import signal
import subprocess
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress

import psutil

from mockserver.drivers.process import spawn
from mockserver.signals import stop_signals_handled

_TIMED_OUT = 124  # as timeout(1) exits
_GRACE_SECONDS = 2


class Terminal:
    """Runs commands in turn. Within `passing_signals`, a signal goes to the command and doesn't stop us."""

    def __init__(self, timeout: float | None = None) -> None:
        self.timeout, self.has_timed_out = timeout, False
        self.signals: list[int] = []
        self._child: subprocess.Popen[bytes] | None = None

    @contextmanager
    def passing_signals(self) -> Iterator[None]:
        earlier = None
        if hasattr(signal, "SIGQUIT") and signal.getsignal(signal.SIGQUIT) != signal.SIG_IGN:
            earlier = signal.signal(signal.SIGQUIT, lambda number, _: self._pass_on(number))
        try:
            with stop_signals_handled(self._pass_on):
                yield
        finally:
            if earlier is not None:
                signal.signal(signal.SIGQUIT, earlier)

    def run(self, command: Sequence[str], variables: Mapping[str, str]) -> int:
        """Returns the exit code, which is below 0 if a signal ended the command."""
        self._child = child = spawn(command, variables)
        for number in list(self.signals):
            child.send_signal(number)
        try:
            return child.wait(self.timeout)
        except subprocess.TimeoutExpired:
            self.has_timed_out = True
            _end_with_offspring(child)
            return _TIMED_OUT

    def _pass_on(self, number: int) -> None:
        self.signals.append(number)
        # The terminal sends Ctrl-C to the command itself, and many programs take a second one as "quit now".
        if self._child and not (number == signal.SIGINT and _has_terminal()):
            self._child.send_signal(number)


def _end_with_offspring(child: subprocess.Popen[bytes]) -> None:
    """It shares our process group, to keep the terminal, so each of its processes is ended by itself."""
    command = psutil.Process(child.pid)
    processes = [command, *command.children(recursive=True)]
    for end in (psutil.Process.terminate, psutil.Process.kill):
        for process in processes:
            with suppress(psutil.Error):
                end(process)
        _, processes = psutil.wait_procs(processes, _GRACE_SECONDS)
    child.wait()


def _has_terminal() -> bool:
    for descriptor in (0, 1, 2):
        with suppress(OSError):
            return os.name == "nt" or os.tcgetpgrp(descriptor) == os.getpgrp()
    return False
