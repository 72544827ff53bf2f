"""The mock's bearer tokens: JWTs with the service's claims, signed with a key that is no secret.

PyJWT is slow to load, so it is imported with the first token.
"""

from functools import lru_cache
from typing import NamedTuple

import orjson

SIGNING_KEY = b"mockserver-signing-key-not-a-secret"
ISSUER = "mockserver"

NEVER = 253_402_300_799  # the last second of 9999, which the clock doesn't reach

_JWT_START = "eyJ"  # of any JSON object with a key, in base64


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
    return _sign(orjson.dumps(claims))


def lasting_token(listed: str, user_id: str, sandbox: str) -> str:
    """A scenario's token as a JWT, for clients that decode theirs. It never expires."""
    return issue_token(user_id, "listed", 0, NEVER, sandbox, stands_for=listed)


def read_token(token: str) -> Claims | None:
    """A token's claims, or None for any text that the mock didn't issue, other services' JWTs among them."""
    return _read(token) if token.startswith(_JWT_START) else None


@lru_cache(maxsize=256)
def _read(token: str) -> Claims | None:
    import jwt

    try:
        # Without its signature, so that one that is mangled doesn't make it another service's token.
        payload = jwt.PyJWS().decode(token.rpartition(".")[0] + ".", options={"verify_signature": False})
        claims = orjson.loads(payload)
    except (jwt.InvalidTokenError, ValueError, RecursionError):
        return None
    match claims:
        case {"iss": "mockserver", "user_id": str(user_id), "exp": int(expires)}:
            sandbox, listed = (
                value if isinstance(value := claims.get(key), str) else None for key in ("sandbox", "stands_for")
            )
            is_genuine = claims.get("type") == "access" and token == _sign(payload)
            return Claims(user_id, expires, sandbox, listed, is_genuine)
    return None


def _sign(payload: bytes) -> str:
    """It takes the claims as bytes: `jwt.encode` would escape what isn't ASCII, and so change a seed's tokens."""
    import jwt

    return jwt.PyJWS().encode(payload, SIGNING_KEY, "HS256")
