"""Which sandbox a request belongs to."""

from mockserver.contract.exchange import Exchange
from mockserver.contract.request_json import request_object
from mockserver.sandboxes.registry import Sandboxes
from mockserver.sandboxes.sandbox import DEFAULT
from mockserver.simulation.tokens import read_token


def sandbox_name(exchange: Exchange, sandboxes: Sandboxes) -> str:
    """The one that its password or credential names, or else its X-Mock-Sandbox header, or else the default."""
    headers, credential = exchange.headers, exchange.credential
    if exchange.operation and exchange.operation.id == "loginUser":
        password = request_object(exchange.body).get("password")
        if isinstance(password, str) and "~" in password:
            return password.partition("~")[2]
    if credential and (name := _named_by(credential.value)) is not None:
        return name
    # A misplaced or outranked credential counts too, so that the finding lands in its sandbox.
    for other in (headers.get("authorization"), exchange.query.get("token"), headers.get("x-api-key")):
        if other and ("~" in other or "." in other):
            name = _named_by(other.rpartition(" ")[2])
            if name is not None and sandboxes.knows(name):
                return name
    return headers.get("x-mock-sandbox") or sandboxes.unsuffixed


def _named_by(credential: str) -> str | None:
    """The sandbox that a credential names: by its ~suffix, or as the one that issued the token."""
    if "~" in credential:
        return credential.partition("~")[2]
    claims = read_token(credential) if "." in credential else None
    return claims.sandbox if claims and claims.sandbox != DEFAULT else None
