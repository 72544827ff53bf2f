"""What "Copy as curl" sends: a request's own bytes, with a stand-in for a credential that may be a real one.

Texts here are byte strings, with one character from 0 to 255 for each byte, as headers and targets already are.
"""

import re
from typing import Any
from urllib.parse import quote, unquote

from mockserver.api.auth import authenticate
from mockserver.contract.exchange import Credential, Exchange
from mockserver.contract.json_text import json_object
from mockserver.simulation.refusal import Refusal
from mockserver.simulation.sessions import Sessions
from mockserver.simulation.tokens import read_token
from mockserver.traffic.masking import mask, masked_header, masked_url, scrub, secrets_of

LONGEST_BODY = 20_000  # bytes of a request or a reply that the page shows

_SCHEME = re.compile(r"(?:[A-Za-z]+ +)?")
_QUERY_TOKEN = re.compile(r"(?<=[?&]token=)([^&]+)")
_PASSWORD = re.compile(r'"password"\s*+:\s*+"((?:[^"\\]++|\\.)++)"')
_SHORTEST_PASSWORD = 8  # that the service takes
# One of each shape that the service tells apart: an account's key, a graph's key and a token.
_UNLISTED = ("rfs_stand_in", "rfsc" + "0" * 64, "stand-in")


class Replay:
    """The target, headers and body with which to send a request again."""

    def __init__(self, exchange: Exchange, sessions: Sessions) -> None:
        self._exchange, self._sessions, scenario = exchange, sessions, sessions.scenario
        self._listed = [*scenario.api_keys, *scenario.tokens, *sorted(scenario.revoked)]
        self._passwords = {user.password for user in scenario.users.values() if user.password}
        self._secrets = secrets_of(exchange).difference(self._listed, self._passwords)
        self._has_stand_in = False

    def as_json(self) -> dict[str, Any]:
        exchange = self._exchange
        sent = (exchange.body or b"").decode("latin-1")
        target, body = self._target(), self._body(sent)
        headers = {name: self._header(name, value) for name, value in exchange.headers.items()}
        if body != sent and exchange.credential is None:
            # A password's suffix is masked with it, and in another sandbox any password might do.
            headers["x-mock-sandbox"] = exchange.sandbox if exchange.unknown_sandbox is None else "?"
        return {
            "target": target,
            "headers": headers,
            "body": body[:LONGEST_BODY],
            "body_size": len(sent),
            "is_whole": len(body) <= LONGEST_BODY and exchange.body is not None,
            "is_body_masked": body != sent,
            "has_stand_in": self._has_stand_in,
        }

    def _body(self, sent: str) -> str:
        found = _PASSWORD.search(sent)
        if found is None:
            return scrub(sent, self._secrets)
        before, after = sent[: found.start(1)], sent[found.end(1) :]
        return scrub(before, self._secrets) + self._password(found[1]) + scrub(after, self._secrets)

    def _password(self, sent: str) -> str:
        """A password as it stands in JSON: itself if the scenario lists it, or else a mask that fares alike."""
        password = json_object(f'{{"is": "{sent}"}}'.encode("latin-1")).get("is", sent)
        own, _, sandbox = password.partition("~")
        if own in self._passwords and sandbox in ("", self._exchange.sandbox):
            return sent
        return mask(password) if len(password) >= _SHORTEST_PASSWORD else "*" * len(password)

    def _target(self) -> str:
        # The odd pieces are the tokens. The pieces between may end in "token=", which masks nothing.
        pieces = _QUERY_TOKEN.split(self._exchange.target)
        return "".join(
            quote(self._credential(unquote(piece), is_key=False)) if index % 2 else masked_url(piece, self._secrets)
            for index, piece in enumerate(pieces)
        )

    def _header(self, name: str, value: str) -> str:
        if name == "x-api-key":
            return self._credential(value, is_key=True)
        if name == "authorization":
            secret = _SCHEME.sub("", value, 1)
            return value.removesuffix(secret) + self._credential(secret, is_key=False)
        return masked_header(name, value, self._secrets)

    def _credential(self, sent: str, *, is_key: bool) -> str:
        """The credential itself if the scenario lists it or the mock issued it, or else one that is treated alike."""
        secret, tilde, sandbox = sent.partition("~")
        if not secret or secret in self._listed or read_token(secret):
            return sent
        self._has_stand_in = True
        sandbox = scrub(sandbox, self._secrets)  # the ~ may be the credential's own
        callers = self._callers(secret, is_key)
        # A key that was sent as a token stays a key, so that the command repeats the mistake.
        alike = (each for each in (*self._listed, *_UNLISTED) if each.startswith("rfs") == secret.startswith("rfs"))
        stand_in = next((each for each in alike if self._callers(each, is_key) == callers), None)
        # An empty secret before a suffix is always refused.
        return f"~{sandbox or self._exchange.sandbox}" if stand_in is None else stand_in + tilde + sandbox

    def _callers(self, secret: str, is_key: bool) -> list[str | None]:
        """Whom a credential stands for on a graph's routes and on the others. None where it is refused."""
        callers: list[str | None] = []
        for graph_auth in (True, False):
            try:
                callers.append(authenticate(self._sessions, Credential(is_key, secret), graph_auth=graph_auth).id)
            except Refusal:
                callers.append(None)
        return callers
