"""Tells the API's hosts from the others in a recording, which may hold all that a browser fetched."""

import re
from collections.abc import Collection

from mockserver.contract.exchange import Exchange

_LOOPBACK = re.compile(r"^(localhost|127\.0\.0\.1|\[::1\])(?=:|$)")
_DEFAULT_PORT = re.compile(r":(80|443)$")


def host_of(exchange: Exchange) -> str:
    return exchange.origin.partition("://")[2]


def is_sign_of_api(exchange: Exchange) -> bool:
    """Whether only the API would get this request: the mock recorded it, or it names a graph, a run or an API key."""
    has_key = exchange.credential is not None and exchange.credential.value.startswith("rfs")
    return bool(exchange.sandbox or has_key or (exchange.operation and exchange.path_parameters))


def api_hosts(seen: Collection[str], with_signs: Collection[str], named: Collection[str]) -> set[str]:
    """Those that the user named; or else those that showed a sign of being the API; or else all."""
    wanted = {_plain(host.split("://")[-1].partition("/")[0].lower()) for host in named or with_signs}
    return {
        host
        for host in seen
        if not wanted or _plain(host) in wanted or (named and _plain(host).rpartition(":")[0] in wanted)
    }


def _plain(host: str) -> str:
    return _DEFAULT_PORT.sub("", _LOOPBACK.sub("localhost", host))
