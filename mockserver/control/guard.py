"""Who may use the control API: not another site's page, and beyond loopback not without the token."""

import hmac
import ipaddress
import re

from msgspec import Struct
from starlette.datastructures import Headers
from starlette.types import Scope

from mockserver.sandboxes.errors import ControlError

_LOOPBACK_HOST = re.compile(r"(([a-z0-9-]+\.)*localhost|127(\.[0-9]{1,3}){3}|\[::1\])(:[0-9]+)?", re.IGNORECASE)


class Guard(Struct, frozen=True):
    """The check of each request to /_mock."""

    token: str | None = None
    # Whether the server listens beyond loopback. Under somebody else's server, each request's addresses tell.
    is_exposed: bool | None = None

    def check(self, scope: Scope, *, is_public: bool) -> None:
        """Raise ControlError for a request that may not pass. `is_public`: it asks for something that holds no data."""
        headers = Headers(scope=scope)
        is_exposed = _came_from_outside(scope) if self.is_exposed is None else self.is_exposed
        host, origin = headers.get("host", ""), headers.get("origin")
        # A page on a name that was rebound to this machine would count as same-origin.
        if not is_exposed and not _LOOPBACK_HOST.fullmatch(host) and not _is_in_process(scope):
            raise ControlError(403, "The control API answers to localhost and 127.0.0.1 only. Use one in the URL.")
        is_foreign = headers.get("sec-fetch-site", "none") not in ("none", "same-origin")
        is_foreign |= origin is not None and origin.partition("://")[2] != host
        if is_foreign and not (is_public and headers.get("sec-fetch-mode") == "navigate"):
            raise ControlError(403, "The control API takes no request from another origin.")
        if is_public:
            return
        if self.token:
            sent = headers.get("authorization", "").encode("latin-1")
            if not hmac.compare_digest(sent, f"Bearer {self.token}".encode(errors="surrogateescape")):
                raise ControlError(401, "Send the server's --control-token as Authorization: Bearer TOKEN.")
        elif is_exposed:
            raise ControlError(403, "Beyond loopback the control API is off. Start the server with --control-token.")


def _address(end: tuple[str, int | None] | None) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    try:
        address = ipaddress.ip_address(end[0] if end else "")
    except ValueError:
        return None
    return getattr(address, "ipv4_mapped", None) or address


def _came_from_outside(scope: Scope) -> bool:
    return any(
        address and not address.is_loopback for address in map(_address, (scope.get("server"), scope.get("client")))
    )


def _is_in_process(scope: Scope) -> bool:
    """A test client gives its URL's host name as the server's address. A real server gives a number or a path."""
    server = scope.get("server")
    return bool(
        server and _address(server) is None and server[0] == Headers(scope=scope).get("host", "").partition(":")[0]
    )
