"""Finds and ends the processes of a command, also those that have left its group or lost their parent."""

import os
import signal
from contextlib import suppress

import psutil

from mockserver import real_time
from mockserver.drivers.environment import CASE_DIR

# On a machine that starts processes without a pause, there is always another to look at.
_SEARCH_SECONDS = 1
_BUSY = {psutil.STATUS_RUNNING, psutil.STATUS_DISK_SLEEP}


class Offspring:
    """The processes of a command that is about to start. Its value of CASE_DIR, which no other has, marks them."""

    def __init__(self, case_dir: str) -> None:
        self._case_dir = case_dir
        self._strangers = set(psutil.pids())

    def kill(self, leader: int, has_leader_ended: bool) -> None:
        """Looks until no new process turns up, as one may start another and end before it is looked at."""
        seen = set(self._strangers)
        deadline = real_time.monotonic() + _SEARCH_SECONDS
        while new := set(psutil.pids()) - seen:
            seen |= new
            found = []
            for pid in new:
                with suppress(psutil.Error, OSError):
                    process = psutil.Process(pid)
                    is_in_session = hasattr(os, "getsid") and os.getsid(pid) == leader
                    is_known = is_in_session or (pid == leader and not has_leader_ended)
                    if is_known or (is_marked := self._is_marked(process)):
                        found += [process, *process.children(recursive=True)]
                    elif is_marked is None:
                        seen.remove(pid)
            for process in found:
                with suppress(psutil.Error):
                    process.kill()
            if real_time.monotonic() > deadline:
                break
        if hasattr(os, "killpg"):
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(leader, signal.SIGKILL)

    def _is_marked(self, process: psutil.Process) -> bool | None:
        """None if it can't be told yet: Linux shows no variables while a process changes its program."""
        status = process.status()
        if variables := process.environ():
            return variables.get(CASE_DIR) == self._case_dir
        return None if {status, process.status()} & _BUSY else False
