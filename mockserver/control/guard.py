"""Who may use the control API: not another site's page, and beyond loopback not without the token."""

import hmac
import re
from collections.abc import Mapping
from dataclasses import dataclass

from mockserver.sandboxes.errors import ControlError

_LOOPBACK_HOST = re.compile(r"(([a-z0-9-]+\.)*localhost|127(\.[0-9]{1,3}){3}|\[::1\])(:[0-9]+)?", re.IGNORECASE)


@dataclass(frozen=True, slots=True)
class Guard:
    token: str | None = None
    is_exposed: bool = False  # listens beyond loopback

    def check(self, headers: Mapping[str, str], *, is_public: bool) -> None:
        """`is_public`: the readiness route and the inspector's files, which hold no data."""
        host, origin = headers.get("host", ""), headers.get("origin")
        # A page on a name that was rebound to this machine would count as same-origin.
        if not self.is_exposed and not _LOOPBACK_HOST.fullmatch(host):
            raise ControlError(403, "The control API answers to localhost and 127.0.0.1 only. Use one in the URL.")
        is_foreign = headers.get("sec-fetch-site", "none") not in ("none", "same-origin")
        is_foreign |= origin is not None and origin.partition("://")[2] != host
        if is_foreign and not (is_public and headers.get("sec-fetch-mode") == "navigate"):
            raise ControlError(403, "The control API takes no request from another origin.")
        if is_public:
            return
        if self.token:
            sent = headers.get("authorization", "").encode("latin-1")
            if not hmac.compare_digest(sent, f"Bearer {self.token}".encode()):
                raise ControlError(401, "Send the server's --control-token as Authorization: Bearer TOKEN.")
        elif self.is_exposed:
            raise ControlError(403, "Beyond loopback the control API is off. Start the server with --control-token.")
