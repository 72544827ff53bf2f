"""Keeps credentials out of logs, exports and reports."""

import hashlib
import os
import re
from urllib.parse import unquote_plus

from mockserver.contract.exchange import Exchange

_SECRET_HEADERS = frozenset({"authorization", "proxy-authorization", "x-api-key", "cookie", "set-cookie"})
_SECRET_NAME = re.compile(r"token|api[-_]?key|secret|password|authorization|^key$", re.IGNORECASE)
_PARAMETER = re.compile(r"(?<=[?&])([^=&#]{1,100})=([^&#]+)")
_SCHEME = re.compile(r"(bearer|basic|apikey|token) +", re.IGNORECASE)
# The service's keys, and JSON web tokens, wherever they turn up.
_SECRET_SHAPES = re.compile(r"rfsc?[0-9a-f]{64}|(?<![\w-])eyJ[\w-]{8,}\.[\w-]+\.[\w-]*")
_SHORTEST_SECRET = 8
# Masks tell callers apart within one export, and being keyed afresh they say nothing of the secret.
_MASK_KEY = os.urandom(16)


def mask(secret: str) -> str:
    """Keeps the `rfs` prefix, which rules look for."""
    tag = hashlib.blake2b(secret.encode(errors="replace"), key=_MASK_KEY, digest_size=3).hexdigest()
    return f"{'rfs' if secret.startswith('rfs') else ''}***{tag}"


def is_secret_name(name: str) -> bool:
    return _SECRET_NAME.search(name) is not None


def secrets_of(exchange: Exchange) -> set[str]:
    sent = [_SCHEME.sub("", exchange.headers.get(name, ""), 1) for name in ("authorization", "x-api-key")]
    sent += [value for name, value in exchange.query.items() if is_secret_name(name)]
    return secrets_in(sent)


def secrets_in(credentials: list[str]) -> set[str]:
    """Without their suffixes. One so short that it may be a common word is masked only where it was sent."""
    return {secret for value in credentials if len(secret := value.partition("~")[0]) >= _SHORTEST_SECRET}


def scrub(text: str, secrets: set[str]) -> str:
    for secret in sorted(secrets, key=len, reverse=True):
        text = text.replace(secret, mask(secret))
    return _SECRET_SHAPES.sub(lambda match: mask(match[0]), text)


def masked_url(url: str, secrets: set[str]) -> str:
    def hide(match: re.Match[str]) -> str:
        return f"{match[1]}={mask(unquote_plus(match[2]))}" if is_secret_name(unquote_plus(match[1])) else match[0]

    return scrub(_PARAMETER.sub(hide, url), secrets)


def masked_header(name: str, value: str, secrets: set[str]) -> str:
    if name not in _SECRET_HEADERS and not is_secret_name(name):
        return masked_url(value, secrets)
    scheme = _SCHEME.match(value)
    return scheme[0] + mask(value[scheme.end() :]) if scheme else value and mask(value)
