"""Tells from the name of a header, parameter or field whether its value is a credential."""

import re
from functools import lru_cache
from hashlib import blake2b

_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
_SECRET = re.compile(
    r"token|secret|passw(or)?d|pass ?(phrase|code)|authorization|credential|cookie|jwt|bearer"
    r"|(api|access|private|signing|encryption|license|subscription|session|client|auth|master|account|app) ?key"
    r"|(recovery|backup|auth|verification|mfa|reset|device) ?code|code verifier|connection string"
    r"|\b(pwd|pin|t?otp|sig|signature|csrf|xsrf)\b|^(key|auth|pass)$"
)
# Names of facts about a credential, such as token_type, and of a list's cursor, such as next_page_token.
_HARMLESS = re.compile(
    r" (type|ids?|prefix|at|in|url|uri|endpoint|count|name|status|method|scopes?|used|expiry|lifetime)$"
    r"|\b(page|next|continuation|pagination) token$|\b(max|total|input|output|prompt|completion) tokens$"
    r"|^access control|secretar"
)


def is_secret_name(name: str) -> bool:
    """True for names such as password, X-API-Key and refreshToken, and false for ones such as token_type."""
    return _is_secret(name[-100:])


@lru_cache(maxsize=4096)
def _is_secret(name: str) -> bool:
    words = " ".join(_WORD.findall(name)).lower()
    return _SECRET.search(words) is not None and _HARMLESS.search(words) is None


def stand_in_for(credential: str) -> str:
    """What a recording lists in place of a key or token. It is a digest, by which a replay knows the credential."""
    digest = blake2b(credential.encode(errors="replace"), digest_size=8, person=b"mockserver").hexdigest()
    return f"{'rfs_' if credential.startswith('rfs') else ''}recorded_{digest}"
