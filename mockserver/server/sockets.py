"""Listening sockets."""

import errno
import ipaddress
import os
import socket
from contextlib import suppress
from dataclasses import dataclass

from mockserver.text import printable

BACKLOG = 4096


class StartError(OSError):
    """The server can't listen."""


@dataclass(frozen=True, slots=True)
class Address:
    sockets: list[socket.socket]
    url: str
    port: int
    is_exposed: bool  # beyond loopback


def listen(host: str, port: int) -> Address:
    try:
        first = _bind(host, port)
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
    address = ipaddress.ip_address(bound)
    shown = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(bound, bound)
    return Address(sockets, f"http://{f'[{shown}]' if ':' in shown else shown}:{port}", port, not address.is_loopback)


def _bind(host: str, port: int) -> socket.socket:
    return socket.create_server(
        (host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET, backlog=BACKLOG
    )
