"""Inputs that would fill the memory if nothing bounded them. Each server runs under a cap that would end it."""

import socket
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from time import monotonic

import psutil

from benchmarks.calls import FIRST_PAGE, GRAPH, HOST, SCRIPTED_RUN, Call, Client, control
from benchmarks.load.checks import Check, at_most, exactly, quiet_log, wait_until
from benchmarks.servers import MOCKSERVER, PORT, Program, Server, ours, serving, world
from mockserver import limits
from mockserver.proxy.forwarding import CAPTURE_BYTES
from mockserver.sandboxes.registry import ALL_SCENARIOS_MEMORY
from mockserver.scenario.size import SCENARIO_MEMORY

_CAP_BYTES = 1024 * limits.MIB
_SLACK_MIB = 100  # a body that is being read and parsed, and what the allocator keeps
_LARGE_POSTS = 70
_LONG_TEXT = replace(SCRIPTED_RUN, body=b'{"message": "x"}'.ljust(10_000_000))
# Parsed, it takes 25 times its length.
_MANY_OBJECTS = replace(SCRIPTED_RUN, body=b'{"message": "x", "context": {"a": [%b{}]}}' % (b"{}," * 3_200_000))


@contextmanager
def _capped(program: Program, first: Call = FIRST_PAGE) -> Iterator[Server]:
    with serving(program, first) as server:
        if psutil.LINUX:
            server.process.rlimit(psutil.RLIMIT_DATA, (_CAP_BYTES, _CAP_BYTES))
        yield server


def _post_and_stay(server: Server, call: Call, connections: ExitStack) -> None:
    connection = connections.enter_context(socket.create_connection((HOST, server.port), timeout=60))
    with suppress(ConnectionError):  # the server may refuse it before it is all sent
        connection.sendall(call.on_the_wire())


def waiting_requests(folder: Path) -> Iterator[Check]:
    """Large posts that get no reply: held by a fault, or by a clock that stands still."""
    allowed = (limits.WAITING_BYTES + limits.JOURNAL_BYTES) / limits.MIB + _SLACK_MIB
    for what, scenario, call, count, parsed_mib in (
        ("posts of 10 MB, never answered", world(faults=[{"route": "run", "do": "hang"}]), _LONG_TEXT, _LARGE_POSTS, 0),
        # One large request is always served, however much it takes.
        ("posts of 3.2 million objects, at `manual`", world(clock={"speed": "manual"}), _MANY_OBJECTS, 4, 250),
    ):
        with _capped(ours(folder, scenario)) as server, Client(server.port) as client, ExitStack() as connections:
            before, peak = server.mib(), 0.0
            for _ in range(count):
                _post_and_stay(server, call, connections)
                client.read(FIRST_PAGE)
                peak = max(peak, server.mib())
            wait_until(lambda: _state(client)["requests"] > 2 * count, 30)  # noqa: B023
            waiting = _state(client)["open_requests"]
            yield Check(f"{count} {what}: left waiting", f"{waiting}", f"1 to {count - 1}", 0 < waiting < count)
            yield at_most("memory that they added", max(peak, server.mib()) - before, allowed + parsed_mib, " MiB")
        yield quiet_log(server)


def _state(client: Client) -> dict[str, int]:
    state: dict[str, int] = client.json(control("GET", "default"))
    return state


def scenario_memory(folder: Path) -> Iterator[Check]:
    """Short scenarios that stand for many audit entries: one that is too large, then more than fit together."""

    def put(name: str, ten_thousands: int) -> int:
        entries = [{"operation_name": name, "repeat": 10_000}] * ten_thousands
        reply = client.begin(
            control("PUT", name, {"scenario": {"graphs": [{"id": GRAPH, "audit": {"entries": entries}}]}})
        )
        reply.read()
        return reply.status

    with _capped(ours(folder, world())) as server, Client(server.port) as client:
        before, began = server.mib(), monotonic()
        status = put("huge", 1000)
        yield exactly(f"status of a scenario far past {SCENARIO_MEMORY // limits.MIB} MiB", status, 422)
        yield at_most("until that refusal", monotonic() - began, 2, " s")
        made = 0
        while (status := put(f"large-{made}", 5)) == 200 and made < 20:
            made += 1
        yield exactly(f"status after {made} sandboxes of 50,000 entries each", status, 507)
        yield at_most(
            "memory that they added", server.mib() - before, ALL_SCENARIOS_MEMORY / limits.MIB + _SLACK_MIB, " MiB"
        )
        client.read(SCRIPTED_RUN)
    yield quiet_log(server)


def proxy_uploads(folder: Path) -> Iterator[Check]:
    """Large posts through the proxy, to an upstream that reads them and never answers."""
    with _silent_upstream() as (port, received), ExitStack() as connections:
        command = [MOCKSERVER, "proxy", "--upstream", f"http://{HOST}:{port}", "--quiet", "--port", PORT]
        with _capped(Program("the proxy", command, folder), Call("GET", "/ready")) as server:
            before = server.mib()
            for _ in range(_LARGE_POSTS):
                _post_and_stay(server, _LONG_TEXT, connections)

            def forwarded() -> int:
                return sum(size >= len(_LONG_TEXT.body) for size in list(received.values()))

            wait_until(lambda: forwarded() == _LARGE_POSTS, 30)
            yield exactly("posts of 10 MB that were forwarded whole", forwarded(), _LARGE_POSTS)
            yield at_most(
                "memory that they added", server.mib() - before, CAPTURE_BYTES / limits.MIB + _SLACK_MIB, " MiB"
            )


@contextmanager
def _silent_upstream() -> Iterator[tuple[int, dict[socket.socket, int]]]:
    """Its port, and the bytes that each connection has sent. It answers only GET /ready."""
    received: dict[socket.socket, int] = {}

    def read(connection: socket.socket) -> None:
        with connection, suppress(OSError):
            while data := connection.recv(limits.MIB):
                received[connection] = received.get(connection, 0) + len(data)
                if data.startswith(b"GET /ready"):
                    connection.sendall(b"HTTP/1.1 200 OK\r\nContent-Length: 0\r\n\r\n")

    def accept() -> None:
        with suppress(OSError):
            while True:
                threading.Thread(target=read, args=(listening.accept()[0],), daemon=True).start()

    with socket.create_server((HOST, 0)) as listening:
        threading.Thread(target=accept, daemon=True).start()
        yield listening.getsockname()[1], received
