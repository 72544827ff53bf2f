"""Which sandbox a request belongs to."""

from mockserver.contract.exchange import Exchange
from mockserver.sandboxes.registry import Sandboxes


def sandbox_name(exchange: Exchange, sandboxes: Sandboxes) -> str:
    """The suffix of its credential, or else its X-Mock-Sandbox header, or else the default."""
    headers, credential = exchange.headers, exchange.credential
    if credential and "~" in credential.value:
        return credential.value.partition("~")[2]
    # A suffix counts on a misplaced or outranked credential too, so that the finding lands in its sandbox.
    for other in (headers.get("authorization"), exchange.query.get("token"), headers.get("x-api-key")):
        if other and "~" in other and sandboxes.knows(name := other.partition("~")[2]):
            return name
    return headers.get("x-mock-sandbox") or sandboxes.unsuffixed
