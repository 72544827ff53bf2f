"""Runs a command that has the terminal, and passes our signals on to it."""

import os
import signal
import subprocess
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress

from mockserver.drivers.process import spawn
from mockserver.files import stop_signals_handled


class Terminal:
    """Runs commands in turn. Within `passing_signals`, a signal goes to the command and doesn't stop us."""

    def __init__(self) -> None:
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
        return child.wait()

    def _pass_on(self, number: int) -> None:
        self.signals.append(number)
        # The terminal sends Ctrl-C to the command itself, and many programs take a second one as "quit now".
        if self._child and not (number == signal.SIGINT and _has_terminal()):
            self._child.send_signal(number)


def _has_terminal() -> bool:
    for descriptor in (0, 1, 2):
        with suppress(OSError):
            return os.name == "nt" or os.tcgetpgrp(descriptor) == os.getpgrp()
    return False
