"""Opens the sockets that a server listens on."""

import errno
import ipaddress
import os
import socket
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec import Struct

from mockserver.text import printable

if TYPE_CHECKING:
    from ssl import SSLContext

BACKLOG = 4096
FilePath = str | os.PathLike[str]


class StartError(OSError):
    """The server can't listen."""


class Address(Struct, frozen=True):
    """Listening sockets, and how a client reaches them."""

    sockets: list[socket.socket]
    url: str
    is_exposed: bool  # beyond loopback
    tls: "SSLContext | None" = None


def listen(host: str, port: int, tls_cert: FilePath | None = None, tls_key: FilePath | None = None) -> Address:
    """Bind to a host and port, for HTTPS if a certificate is given. Raises StartError with a remedy."""
    tls = None
    if tls_cert or tls_key:
        from mockserver.server.tls import server_context

        try:
            tls = server_context(Path(tls_cert) if tls_cert else None, Path(tls_key) if tls_key else None)
        except ValueError as error:
            raise StartError(printable(str(error))) from None
    try:
        first = _bind(host.removeprefix("[").removesuffix("]"), port)
    except (OSError, UnicodeError, TypeError, OverflowError) as error:
        code = getattr(error, "errno", None)
        reason = os.strerror(code) if code and code > 0 else getattr(error, "strerror", None) or "not an address"
        remedy = (
            "Choose another with --port; 0 picks a free one."
            if code == errno.EADDRINUSE
            else "Check --host and --port."
        )
        raise StartError(printable(f"Can't listen on {host}:{port}: {reason}. {remedy}")) from None
    bound, port = first.getsockname()[:2]
    sockets = [first]
    if bound == "127.0.0.1":
        # Some clients try only ::1 for `localhost`. A machine without IPv6 has no such client.
        with suppress(OSError):
            sockets.append(_bind("::1", port))
    shown = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(bound, bound)
    url = f"{'https' if tls else 'http'}://{f'[{shown}]' if ':' in shown else shown}:{port}"
    return Address(sockets, url, not ipaddress.ip_address(bound).is_loopback, tls)


def _bind(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    listening = socket.create_server((host, port), family=family, backlog=BACKLOG)
    # Connections inherit this. Without it a body would wait for the client to acknowledge the head.
    listening.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listening
