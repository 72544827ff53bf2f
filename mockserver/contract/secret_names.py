"""Tells whether a header, parameter or field holds a credential."""

import re
from functools import lru_cache
from hashlib import blake2b
from typing import NamedTuple

UUID = re.compile(r"[0-9a-fA-F]{8}(?:-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}")

_WORD = re.compile(r"\b[sS]3|[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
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
# A key is as often the name of a row as a credential, unless the word before it says which.
_KEY = re.compile(r"(?:^| )keys?$")
_CREDENTIAL_KEY = re.compile(r"(api|access|private|signing|encryption|license|subscription|auth|master) ?key|secret")
_DATA_KEY = re.compile(
    r"\b(row|column|field|table|record|item|entry|line|node|edge|primary|foreign|natural|surrogate|unique|composite"
    r"|business|sort|partition|shard|index|lookup|group|cache|dedup\w*|idempotency|object|storage|s3|file|document"
    r"|period|date|fact|element|concept|context|dimension|entity|report|statement|structure|mapping|transaction"
    r"|invoice|event|source|external|parent|public) keys?$"
)
# Digits in the midst of a word, other than a year, or a long run of letters and digits.
_RANDOM = re.compile(
    r"[a-z](?!20\d\d)\d+[A-Za-z]{3}|[a-z]\d{1,3}[A-Za-z]+\d|(?=[A-Za-z]*+\d)(?=\d*+[A-Za-z])[^\W_]{16}"
)
_CHANGE_OF_KIND = re.compile(r"[a-z](?=[A-Z0-9])|[A-Z](?=[0-9])|[0-9](?=[A-Za-z])")
_TOKEN = re.compile(r"[\w+/=.~-]{12,}", re.ASCII)
_SERVICE_ID = re.compile(r"kg[0-9a-f]{16,}(_\w+)?|(op|oma)_[0-9A-Z]{26}")
_NUMERIC = re.compile(r"pass|pwd|pin|otp|code", re.IGNORECASE)
_SIGN_IN_PATH = re.compile(r"auth(?!or\b)|login|sso|mfa|callback|token", re.IGNORECASE)


def is_secret_name(name: str) -> bool:
    """True for names such as password, X-API-Key and refreshToken, and false for ones such as token_type."""
    return _kind_of(name[-100:]).is_secret


def may_hold_secret(name: str) -> bool:
    """Whether `holds_secret` is true of this name with any value, on any path."""
    return name == "code" or any(_kind_of(name[-100:]))


def holds_secret(name: str, value: str | int, path: str = "") -> bool:
    """Whether a field's value is a credential. `path` is given for a request's fields: a sign-in's `code` is one."""
    if name == "code":
        return value != "" and _SIGN_IN_PATH.search(path) is not None
    kind = _kind_of(name[-100:])
    if isinstance(value, int):  # more often a count, as of tokens
        return kind.is_secret and _NUMERIC.search(name) is not None
    if kind.is_any_key:
        return looks_random(value) and (kind.is_secret or not UUID.fullmatch(value))
    return kind.is_secret and value != "" and not _SERVICE_ID.fullmatch(value)


def looks_random(text: str) -> bool:
    """True for a text such as sk_4eC39HqLyjWD, and false for FY2025-Q4-close and the service's own ids."""
    if not _TOKEN.fullmatch(text) or _SERVICE_ID.fullmatch(text):
        return False
    start = text[:200]
    is_mixed = not (start.isupper() or start.islower()) and len(_CHANGE_OF_KIND.findall(start)) > len(start) * 0.3
    return is_mixed or _RANDOM.search(start) is not None


class _Kind(NamedTuple):
    is_secret: bool
    is_any_key: bool  # only its value can tell


@lru_cache(maxsize=4096)
def _kind_of(name: str) -> _Kind:
    words = " ".join(_WORD.findall(name)).lower()
    is_secret = bool(_SECRET.search(words) and not _HARMLESS.search(words))
    return _Kind(is_secret, bool(_KEY.search(words) and not (_CREDENTIAL_KEY.search(words) or _DATA_KEY.search(words))))


@lru_cache(maxsize=64)
def stand_in_for(credential: str) -> str:
    """What a recording lists in place of a key or token. It is a digest, by which a replay knows the credential."""
    digest = blake2b(credential.encode(errors="replace"), digest_size=8, person=b"mockserver").hexdigest()
    return f"{'rfs_' if credential.startswith('rfs') else ''}recorded_{digest}"
