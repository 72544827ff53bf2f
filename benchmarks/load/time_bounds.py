"""Things that would go on for ever, or pile up, if nothing ended them."""

import os
import resource
import socket
import subprocess
import sys
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from pathlib import Path
from time import monotonic
from urllib.parse import urlsplit

import trustme

from benchmarks.calls import FIRST_PAGE, HOST, SCRIPTED_RUN, Call, Client, run
from benchmarks.load.checks import Check, at_most, exactly, quiet_log
from benchmarks.servers import MOCKSERVER, environment, ours, serving, world
from mockserver import MockServer, limits
from mockserver.scenario.patterns import REGEX_SECONDS

_EXTRA_CONNECTIONS = 50
_SILENT_CLIENTS = 500
_GRACE_SECONDS = 10
_STATUS = Call("GET", "/v1/status")


def slow_regex(folder: Path) -> Iterator[Check]:
    """Twenty rules whose regex would take years on one message."""
    rules = [{"when": {"message": {"regex": f"^(a|aa)+{number}$"}}} for number in range(20)]
    with serving(ours(folder, world(runs=rules))) as server, Client(server.port) as client:
        before = server.cpu_seconds()
        reply = client.begin(run("a" * 200))
        reply.read()
        yield at_most("processor time until the refusal", server.cpu_seconds() - before, 2 * REGEX_SECONDS, " s")
        yield exactly("its status", reply.status, 400)
        client.read(SCRIPTED_RUN)
    yield quiet_log(server)


def endless_output(folder: Path) -> Iterator[Check]:
    """`drill -- yes`, which may write no file of over a mebibyte."""

    def cap() -> None:
        resource.setrlimit(resource.RLIMIT_FSIZE, (limits.MIB, limits.MIB))
        resource.setrlimit(resource.RLIMIT_CPU, (60, 60))

    pipe, command = subprocess.PIPE, [MOCKSERVER, "drill", "--", "yes"]
    with subprocess.Popen(
        command, cwd=folder, env=environment(), stdout=pipe, stderr=subprocess.STDOUT, text=True, preexec_fn=cap
    ) as drill:
        assert drill.stdout is not None
        said, mib = drill.stdout.read(), limits.OUTPUT_BYTES // limits.MIB
        usage = os.wait4(drill.pid, 0)[2]
    peak = usage.ru_maxrss / (limits.MIB if sys.platform == "darwin" else 1024)
    yield at_most("processor time until it ended", usage.ru_utime + usage.ru_stime, 20, " s")
    yield Check(
        f"it names the limit of {mib} MiB", "yes" if f"{mib} MiB" in said else said[-200:], "yes", f"{mib} MiB" in said
    )
    yield at_most("its memory at the most", peak, 100 + 3 * mib, " MiB")


def too_many_connections(folder: Path) -> Iterator[Check]:
    """More connections than the limit. Each sends a request, and stays open."""
    with serving(ours(folder, world())) as server, Client(server.port) as first, ExitStack() as stack:
        before = server.mib()
        first.read(FIRST_PAGE)
        for _ in range(limits.CONNECTIONS - 1):
            stack.enter_context(Client(server.port)).read(_STATUS)
        statuses = []
        for _ in range(_EXTRA_CONNECTIONS):
            with Client(server.port) as extra:
                statuses.append(extra.begin(FIRST_PAGE).status)
        yield exactly(f"refused with a 503, after {limits.CONNECTIONS:,}", statuses.count(503), _EXTRA_CONNECTIONS)
        first.read(FIRST_PAGE)
        yield at_most("memory for a connection", (server.mib() - before) * 1024 / limits.CONNECTIONS, 32, " KiB")
    yield quiet_log(server)


def silent_tls_clients(folder: Path) -> Iterator[Check]:
    """Clients that connect to an HTTPS port and never begin the handshake."""
    certificate = folder / "certificate.pem"
    trustme.CA().issue_cert(HOST).private_key_and_cert_chain_pem.write_to_path(str(certificate))
    with MockServer(tls_cert=certificate) as mock, ExitStack() as stack:
        address, patience = (HOST, urlsplit(mock.url).port), limits.STALL_SECONDS + _GRACE_SECONDS
        clients = [stack.enter_context(socket.create_connection(address)) for _ in range(_SILENT_CLIENTS)]
        began, closed = monotonic(), 0
        for client in clients:
            client.settimeout(max(0.01, began + patience - monotonic()))
            with suppress(TimeoutError):
                with suppress(ConnectionError):
                    client.recv(1)
                closed += 1
        yield exactly(f"closed by the server within {patience} s", closed, _SILENT_CLIENTS)
        yield Check("until the last was closed", f"{monotonic() - began:.1f} s")
