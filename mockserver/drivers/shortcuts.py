"""Shortcuts for a Python or Node command: its waits are skipped, and Python starts with its libraries loaded.

Both work through a shim from shims/, which the command's runtime loads as it starts. Any other command ignores it.
"""

import asyncio
import json
import os
import socket
import subprocess
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO

from mockserver.drivers.leases import Lease
from mockserver.drivers.process import Child, spawn, spawn_unseen
from mockserver.real_time import Skips
from mockserver.sandboxes.skipping import skip

ARE_POSSIBLE = hasattr(os, "fork")
_SHIMS = Path(__file__).with_name("shims")
# The shims read these, and take them out of the environment.
_SETTINGS = "MOCKSERVER_SHIM"
_START_SECONDS = 60


class Shortcuts:
    """Those of one command."""

    def __init__(self, command: Sequence[str]) -> None:
        self._command = command
        self._folder = TemporaryDirectory(prefix="mockserver-")
        self._modules, self._door = (Path(self._folder.name, name) for name in ("modules", "door"))
        self._template: subprocess.Popen[bytes] | None = None  # the process that Python's are forked from

    def start(self, variables: Mapping[str, str], clock_port: int) -> Child:
        if self._template:
            with suppress(OSError, ValueError):
                return _Forked(self._door, variables, clock_port)
        modules = None if self._modules.exists() else str(self._modules)
        return spawn_unseen(self._command, self._with_shim(variables, clock=clock_port, record=modules))

    def warm_up(self, variables: Mapping[str, str]) -> bool:
        """After one start: load the libraries that it loaded, once, and fork from there. False if that can't be."""
        if not self._modules.exists():
            return False
        with socket.socket(socket.AF_UNIX) as door:
            door.bind(str(self._door))
            door.listen(128)
            shim = self._with_shim(variables, preload=str(self._modules), door=door.fileno(), names=list(variables))
            unseen = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
            self._template = template = spawn(
                self._command, shim, pass_fds=[door.fileno()], start_new_session=True, **unseen
            )
        watchdog = threading.Timer(_START_SECONDS, template.kill)
        watchdog.start()
        is_ready = template.stdout is not None and template.stdout.readline() == b"ready\n"
        watchdog.cancel()
        if not is_ready:
            self.cool_down()
        return is_ready

    def cool_down(self) -> None:
        if template := self._template:
            self._template = None
            with template:
                template.kill()

    def close(self) -> None:
        self.cool_down()
        self._folder.cleanup()

    def _with_shim(self, variables: Mapping[str, str], **settings: object) -> dict[str, str]:
        before = {name: os.environ.get(name) for name in ("PYTHONPATH", "NODE_OPTIONS", "NODE_EXTRA_CA_CERTS")}
        node = f"--import {(_SHIMS / 'node.mjs').as_uri()}"
        return {
            **variables,
            "PYTHONPATH": os.pathsep.join(filter(None, [str(_SHIMS), before["PYTHONPATH"]])),
            "NODE_OPTIONS": " ".join(filter(None, [node, before["NODE_OPTIONS"]])),
            "NODE_EXTRA_CA_CERTS": "",  # reading them can take longer than a case, and the mock speaks plain HTTP
            _SETTINGS: json.dumps({"parent": os.getpid(), "before": before, **settings}),
        }


class _Forked:
    """A process forked from the template, which tells us its id and then its exit code."""

    def __init__(self, door: Path, variables: Mapping[str, str], clock_port: int) -> None:
        pipes = os.pipe(), os.pipe()
        self.stdout: IO[bytes] | None = os.fdopen(pipes[0][0], "rb", buffering=0)
        self.stderr: IO[bytes] | None = os.fdopen(pipes[1][0], "rb", buffering=0)
        try:
            with socket.socket(socket.AF_UNIX) as caller:
                caller.connect(str(door))
                order = json.dumps({"variables": variables, "clock": clock_port}).encode() + b"\n"
                socket.send_fds(caller, [order], [pipe[1] for pipe in pipes])
                self._news = caller.makefile("rb")
        finally:
            for pipe in pipes:
                os.close(pipe[1])
        self.pid = int(self._news.readline())

    def wait(self) -> int:
        with self._news:
            return int(self._news.readline() or -9)


@contextmanager
def shared_clock(lease: Lease, seconds_left: Callable[[], float]) -> Iterator[int]:
    """A port on which a shim says "SECONDS UNANSWERED" when its client only waits, and hears all that was skipped."""
    lease.sandbox.skips = Skips()

    async def answer(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with suppress(OSError, ValueError):
            async for line in reader:
                seconds, unanswered = line.split()
                skipped = await skip(lease.sandbox, min(float(seconds), seconds_left()), int(unanswered))
                writer.write(b"%f\n" % skipped)
        writer.close()

    loop = lease.server.listener.loop
    server = asyncio.run_coroutine_threadsafe(asyncio.start_server(answer, "127.0.0.1", 0), loop).result()
    try:
        yield server.sockets[0].getsockname()[1]
    finally:
        loop.call_soon_threadsafe(server.close)
