"""Starts a Python command once, loads its libraries, and forks it for each case before its own code has run."""

from __future__ import annotations

import atexit
import gc
import importlib
import json
import os
import select
import signal
import socket
import sys
import threading
from contextlib import suppress
from typing import Any


def record_libraries(path: str) -> None:
    """At the exit, list the modules that came from the standard library or an installed package."""

    def write() -> None:
        roots = (os.path.dirname(os.__file__), *(each for each in sys.path if each.endswith("-packages")))  # noqa: PTH120
        files = {name: getattr(module, "__dict__", {}).get("__file__") for name, module in list(sys.modules.items())}
        with open(path, "w") as listing:  # noqa: PTH123
            json.dump([name for name, file in files.items() if str(file).startswith(roots)], listing)

    atexit.register(write)


def serve(settings: dict[str, Any]) -> dict[str, Any]:
    """Returns only in a forked process, with that case's settings."""
    if not _preload(settings["preload"], settings["names"]) or threading.active_count() > 1:
        os._exit(1)
    gc.freeze()  # or each fork's collector would copy every page
    door = socket.socket(fileno=settings["door"])
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    os.write(1, b"ready\n")
    while 0 not in select.select([door.fileno(), 0], [], [])[0]:  # stdin closes when the hunt is gone
        caller, _ = door.accept()
        with caller:
            if os.fork() == 0:
                door.close()
                return _fork_and_watch(caller)
    os._exit(0)


def _preload(path: str, names: list[str]) -> bool:
    """False if a library reads a variable of the case as it loads, as every fork would then have the first value."""
    read, mapping = set(), type(os.environ)
    get = mapping.__getitem__

    def note(environment: Any, name: str) -> Any:
        read.add(name)
        return get(environment, name)

    mapping.__getitem__ = note  # type: ignore[method-assign]
    with open(path) as listing:  # noqa: PTH123
        for name in json.load(listing):
            with suppress(Exception):
                importlib.import_module(name) if name != "__main__" else None
    mapping.__getitem__ = get  # type: ignore[method-assign]
    return read.isdisjoint(name for name in names if name.lower() != "no_proxy")


def _fork_and_watch(caller: socket.socket) -> dict[str, Any]:
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    message, outputs, _, _ = socket.recv_fds(caller, 1 << 20, 2)
    while not message.endswith(b"\n"):
        message += caller.recv(1 << 20) or b"\n"
    if (pid := os.fork()) != 0:
        for output in outputs:
            os.close(output)
        with suppress(OSError):
            caller.sendall(b"%d\n" % os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]))
        os._exit(0)
    os.setsid()
    caller.sendall(b"%d\n" % os.getpid())
    for target, source in enumerate([os.open(os.devnull, os.O_RDONLY), *outputs]):
        os.dup2(source, target)
        os.close(source)
    order: dict[str, Any] = json.loads(message)
    os.environ.update(order["variables"])
    return order
