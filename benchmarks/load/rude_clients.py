"""Clients that never read, that send half a request, or that vanish."""

import socket
import struct
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from itertools import cycle, islice
from pathlib import Path
from time import sleep

from benchmarks.calls import FIRST_PAGE, HOST, SCRIPTED_RUN, Client, control, page, run, stream
from benchmarks.load.bystander import Bystander
from benchmarks.load.checks import Check, at_most, exactly, quiet_log, wait_until
from benchmarks.servers import Server, ours, serving, world
from mockserver import limits

_WAVES = 3
_ARRIVAL_SECONDS = 2
_SETTLE_SECONDS = 1
_GRACE_SECONDS = 10
_SLACK_MIB = 16  # what the allocator and the bystander's traffic may add


@dataclass(frozen=True)
class Habit:
    """One way for many clients to misbehave."""

    clients: int
    sends: Callable[[Client], list[bytes]]  # what the clients send, by turns
    mib_each: float  # the most that one may cost
    vanishes: bool = False


def _many_pages(_: Client) -> list[bytes]:
    """About 20 MiB of replies, far more than the kernel's buffers take."""
    return [page(200).on_the_wire() * 200]


def _halves(_: Client) -> list[bytes]:
    """Cut in the headers, and in a body of 128 KiB."""
    request = run("x" * 2**17).on_the_wire()
    return [request[:80], request[: len(request) // 2]]


def _anything(client: Client) -> list[bytes]:
    held = client.json(run("Held run", "async"), 202)["operation_id"]
    whole = [call.on_the_wire() for call in (stream(held), SCRIPTED_RUN, FIRST_PAGE)]
    return [*whole, *_halves(client)]


NEVER_READS = Habit(100, _many_pages, mib_each=1)
SENDS_HALF = Habit(1000, _halves, mib_each=0.125)
VANISHES = Habit(1000, _anything, mib_each=0.125, vanishes=True)


def rude_clients(habit: Habit, folder: Path) -> Iterator[Check]:
    """They come in waves, so that a leak shows as growth. Those of the last wave stay, unless they vanish."""
    scenario = world(runs=[{"when": {"message": "held"}, "steps": [{"hold": "forever"}]}])
    with serving(ours(folder, scenario)) as server, Client(server.port) as client:
        _fill_to_the_limits(client)
        bystander = Bystander(server.port)
        before, files, peaks = server.mib(), server.process.num_fds(), []
        for wave in range(1, _WAVES + 1):
            with ExitStack() as connections:
                with bystander.watching():
                    _arrive(server, habit, habit.sends(client), connections)
                    sleep(_SETTLE_SECONDS)
                    peaks.append(server.mib())
                    held = server.process.num_fds() - files - 1  # one is the bystander's
                    if habit.vanishes:
                        connections.close()
                        sleep(_SETTLE_SECONDS)
                if wave == _WAVES:
                    yield exactly(f"clients connected in the last of {_WAVES} waves", held, habit.clients)
                    patience = _GRACE_SECONDS + (0 if habit.vanishes else limits.STALL_SECONDS)
                    took = wait_until(lambda: server.process.num_fds() <= files, patience)
                    yield at_most("until the server had closed them all", took, patience, " s")
            wait_until(lambda: server.process.num_fds() <= files, _GRACE_SECONDS)
        yield exactly("requests left open", client.json(control("GET", "default"))["open_requests"], 0)
        allowed = _SLACK_MIB + habit.clients * habit.mib_each
        yield at_most(f"memory above the {before:.0f} MiB before them", max(peaks) - before, allowed, " MiB")
        yield at_most("memory in the last wave above the one before", peaks[-1] - peaks[-2], _SLACK_MIB, " MiB")
        yield from bystander.checks()
    yield quiet_log(server)


def _fill_to_the_limits(client: Client) -> None:
    """With the runs and the journal at their limits, what memory grows by is the clients' doing."""
    for _ in range(limits.RUNS):
        client.read(SCRIPTED_RUN)
    weight = 0
    while weight < limits.JOURNAL_BYTES:
        weight += len(client.read(page(200)))


def _arrive(server: Server, habit: Habit, sends: list[bytes], connections: ExitStack) -> None:
    for data in islice(cycle(sends), habit.clients):
        connection = connections.enter_context(socket.socket())
        connection.settimeout(_GRACE_SECONDS)
        connection.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
        # Closing then resets the connection, with no goodbye.
        connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
        connection.connect((HOST, server.port))
        connection.sendall(data)
        sleep(_ARRIVAL_SECONDS / habit.clients)
