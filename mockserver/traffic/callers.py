"""Tells whose request it is, so that a retry is known as one even after its session was refreshed."""

from base64 import urlsafe_b64decode
from functools import lru_cache

from mockserver.contract.exchange import Exchange
from mockserver.contract.json_text import json_object


def session_user(exchange: Exchange) -> str | None:
    """The user that the request's login token names. The token is not verified."""
    credential = exchange.credential
    if exchange.session_user or credential is None or not credential.value.startswith("eyJ"):
        return exchange.session_user
    return _user_in(credential.value[:8192])


@lru_cache(maxsize=64)
def _user_in(token: str) -> str | None:
    try:
        user = json_object(urlsafe_b64decode(token.partition(".")[2].partition(".")[0] + "==")).get("user_id")
    except ValueError:
        return None
    return user if isinstance(user, str) and user else None
