"""The mock's bearer tokens: JWTs with the service's claims, signed with a key that is no secret."""

import hmac
from base64 import urlsafe_b64decode, urlsafe_b64encode
from functools import lru_cache
from typing import NamedTuple

import orjson

SIGNING_KEY = b"mockserver-signing-key-not-a-secret"
ISSUER = "mockserver"

NEVER = 253_402_300_799  # the last second of 9999, which the clock doesn't reach


def _base64(data: bytes) -> str:
    return urlsafe_b64encode(data).rstrip(b"=").decode()


_HEADER = _base64(b'{"alg":"HS256","typ":"JWT"}') + "."


class Claims(NamedTuple):
    """What a token that names the mock as its issuer says."""

    user_id: str
    expires: int  # in seconds
    sandbox: str | None
    stands_for: str | None  # the token of the scenario that this one is another form of
    is_genuine: bool  # it is an access token, and its signature holds


def issue_token(
    user_id: str, token_id: str, issued: int, expires: int, sandbox: str, *, kind: str = "access", **more: str
) -> str:
    claims = {"user_id": user_id, "jti": token_id, "type": kind, "session_version": 0, "exp": expires, "iat": issued}
    claims |= {"iss": ISSUER, "aud": ISSUER, "device_hash": "any", "sandbox": sandbox, **more}
    signed = _HEADER + _base64(orjson.dumps(claims))
    return f"{signed}.{_signature(signed)}"


def lasting_token(listed: str, user_id: str, sandbox: str) -> str:
    """A scenario's token as a JWT, for clients that decode theirs. It never expires."""
    return issue_token(user_id, "listed", 0, NEVER, sandbox, stands_for=listed)


def read_token(token: str) -> Claims | None:
    """A token's claims, or None for any text that the mock didn't issue, other services' JWTs among them."""
    return _read(token) if token.startswith(_HEADER) else None


@lru_cache(maxsize=256)
def _read(token: str) -> Claims | None:
    signed, _, signature = token.rpartition(".")
    try:
        claims = orjson.loads(urlsafe_b64decode(signed.removeprefix(_HEADER) + "=="))
    except ValueError:
        return None
    match claims:
        case {"iss": "mockserver", "user_id": str(user_id), "exp": int(expires)}:
            sandbox, listed = (
                value if isinstance(value := claims.get(key), str) else None for key in ("sandbox", "stands_for")
            )
            is_genuine = claims.get("type") == "access" and signature == _signature(signed)
            return Claims(user_id, expires, sandbox, listed, is_genuine)
    return None


def _signature(signed: str) -> str:
    return _base64(hmac.digest(SIGNING_KEY, signed.encode(), "sha256"))
