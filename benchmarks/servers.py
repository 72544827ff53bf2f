"""Starts a server on a free loopback port, watches it and ends it."""

import json
import os
import socket
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from http.client import HTTPException
from pathlib import Path
from typing import Any
from uuid import uuid4

import psutil

from benchmarks.calls import GRAPH, HOST, SCRIPTED_RUN, Call, Client, Unmeasurable

ROOT = Path(__file__).resolve().parent.parent
# Keeps the peers between runs. Several checkouts can share one.
WORK = Path(os.environ.get("BENCH_WORK") or ROOT / "benchmarks" / ".work").resolve()
MOCKSERVER = str(Path(sys.executable).with_name("mockserver"))
OURS = "mockserver"
PORT = "{port}"
_START_SECONDS = 60


@dataclass(frozen=True)
class Program:
    """How to start a server."""

    name: str
    command: Sequence[str]  # with PORT in the port's place
    folder: Path
    warm_up: int = 2  # the seconds of load that its runtime needs at least to get up to speed


@dataclass(frozen=True)
class Server:
    """A running server, and how long it took to start."""

    process: psutil.Process
    port: int
    start_ms: float
    log: Path

    def mib(self) -> float:
        """Resident memory, with that of any child."""
        return sum(each.memory_info().rss for each in (self.process, *self.process.children(recursive=True))) / 2**20

    def cpu_seconds(self) -> float:
        times = self.process.cpu_times()
        return times.user + times.system


def world(history: int | None = None, **keys: Any) -> dict[str, Any]:
    """The demo fixture, with credits that no measurement can use up."""
    audit = {} if history is None else {"audit": {"generate": history}}
    return {"graphs": [{"id": GRAPH, "credits": 10**12, **audit}], **keys}


def ours(folder: Path, scenario: dict[str, Any], *options: str, name: str = OURS, command: str = MOCKSERVER) -> Program:
    """`mockserver serve` on a scenario."""
    file = folder / f"{uuid4().hex}.yaml"
    file.write_text(json.dumps(scenario))
    return Program(name, [command, "serve", str(file), "--quiet", "--port", PORT, *options], folder)


def environment() -> dict[str, str]:
    """Without the caller's own settings for the mock and for pytest, and with analytics off."""
    own = ("MOCKSERVER_", "PYTEST_")
    kept = {name: value for name, value in os.environ.items() if not name.startswith(own)}
    return {**kept, "DO_NOT_TRACK": "1", "SCARF_ANALYTICS": "false"}


@contextmanager
def serving(program: Program, first: Call = SCRIPTED_RUN) -> Iterator[Server]:
    """Yields once `first` has had its 200."""
    with socket.create_server((HOST, 0)) as placeholder:
        port = placeholder.getsockname()[1]
    log = program.folder / f"{port}.log"
    with log.open("wb") as errors:
        began = time.perf_counter()
        process = subprocess.Popen(
            [str(port) if word == PORT else word for word in program.command],
            cwd=program.folder,
            env={**environment(), "HOME": str(program.folder)},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=errors,
        )
    try:
        while not _answers(port, first):
            if process.poll() is not None or time.perf_counter() - began > _START_SECONDS:
                raise Unmeasurable(f"{program.name} did not start. {log.read_text()[-2000:]}")
            time.sleep(0.003)
        start_ms = (time.perf_counter() - began) * 1000
        yield Server(psutil.Process(process.pid), port, start_ms, log)
    finally:
        process.terminate()
        with suppress(subprocess.TimeoutExpired):
            process.wait(5)
        process.kill()
        process.wait()


def _answers(port: int, call: Call) -> bool:
    with suppress(OSError, HTTPException), Client(port) as client:
        reply = client.begin(call)
        reply.read()
        return reply.status == 200
    return False


def start_ms(program: Program, first: Call = SCRIPTED_RUN) -> float:
    with serving(program, first) as server:
        return server.start_ms
