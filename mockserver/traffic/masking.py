"""Keeps credentials out of logs, exports and reports."""

import hashlib
import json
import os
import re
from collections.abc import Collection, Iterable, Iterator
from functools import cache, lru_cache
from itertools import islice
from urllib.parse import quote, quote_plus, unquote_plus

import orjson

from mockserver.contract.document import components, paths
from mockserver.contract.exchange import Exchange
from mockserver.contract.json_text import json_object
from mockserver.contract.reply import header_value
from mockserver.contract.secret_names import is_secret_name
from mockserver.scenario.catalogue import built_in_scenarios
from mockserver.text import nearest, show

_PARAMETER = re.compile(r"(?<=[?&])([^=&#]{1,100})=([^&#]+)")
_USER_IN_URL = re.compile(r"(?<=://)[^/?#@\s]{1,1000}(?=@)")
_SCHEME = re.compile(r"(bearer|basic|apikey|token) +", re.IGNORECASE)
# The service's keys, and JSON web tokens, wherever they turn up.
_SECRET_SHAPES = re.compile(r"rfsc?[0-9a-f]{64}|(?<![\w-])eyJ[\w-]{8,}+\.[\w-]++\.[\w-]*+")
_FIELD_NAME = re.compile(r"""(?<![\w-])[\w-]++(?=["'=\\])""")
# What follows a field's name. The group that matches is its value.
_FIELD_VALUE = re.compile(
    r"""
      "\s*+:\s*+"((?:[^"\\]++|\\.)++)                             # JSON
    | "\s*+:\s*+(?P<number>[0-9]++)(?=\s*+[,}])
    | \\"\s*+:\s*+\\"((?:[^"\\]++|\\\\(?:\\.|[^"\\])|\\[^"\\])++) # JSON that was encoded twice
    | '\s*+:\s*+'([^'"\\]++)                                      # a Python dict, sent by mistake
    | =(?P<form>[^&\s"\\]++)
    | "\r\n\r\n([^\r\n]++)                                        # a multipart form
    """,
    re.VERBOSE | re.DOTALL,
)
# In a body these name ordinary data more often than a credential.
_COMMON_WORDS = ("key", "auth", "pass")
_NUMERIC_SECRET = re.compile(r"pass|pin|otp|code", re.IGNORECASE)
_SIGN_IN_PATH = re.compile(r"auth|login|sso|callback", re.IGNORECASE)
_MASK = re.compile(r"(rfs)?\*\*\*[0-9a-f]{8}")
_PASSWORD = re.compile(r"(?i:pass(?:word|wd)?|pwd)")
_PASSWORD_FIELD = re.compile(f'"{_PASSWORD.pattern}"'.encode())
_SHORTEST_SECRET, _LONGEST_LOGIN, _MOST_PASSWORDS = 8, 64 * 1024, 20
# Masks tell callers apart within one export, and being keyed afresh they say nothing of the secret.
_MASK_KEY = os.urandom(16)


def mask(secret: str) -> str:
    """What stands in for a secret. It keeps the `rfs` prefix, which rules look for."""
    tag = hashlib.blake2b(secret.encode(errors="replace"), key=_MASK_KEY, digest_size=4).hexdigest()
    return f"{'rfs' if secret.startswith('rfs') else ''}***{tag}"


def secrets_of(exchange: Exchange) -> set[str]:
    """The texts to keep out of whatever is shown of an exchange: its credentials, in each spelling."""
    sent = [_SCHEME.sub("", exchange.headers.get(name, ""), 1) for name in ("authorization", "x-api-key")]
    sent += [value for name, value in exchange.query.pairs if is_secret_name(name)]
    if exchange.body and _PASSWORD_FIELD.search(exchange.body, 0, _LONGEST_LOGIN):
        # A reply may quote it, or what follows its ~.
        sent += islice(_passwords_in(json_object(exchange.body[:_LONGEST_LOGIN])), _MOST_PASSWORDS)
    return secrets_in(sent, exchange.sandbox)


def _passwords_in(body: object) -> Iterator[str]:
    """The texts under a password's name at any depth, as when a client sends a form's field instead of its value."""
    pending = [(body, False)]
    for value, is_password in pending:
        if isinstance(value, dict):
            pending += [(each, is_password or bool(_PASSWORD.fullmatch(name))) for name, each in value.items()]
        elif isinstance(value, list):
            pending += [(each, is_password) for each in value]
        elif is_password and isinstance(value, str):
            yield value


def secrets_in(credentials: Iterable[str], sandbox: str = "") -> set[str]:
    return {spelling for credential in credentials if credential for spelling in _spellings(credential, sandbox)}


@lru_cache(maxsize=64)
def _spellings(credential: str, sandbox: str) -> frozenset[str]:
    own, _, suffix = credential.partition("~")
    # A ~ may be the credential's own, so what follows it is a secret unless it is plainly a sandbox's name.
    is_name = not suffix or suffix == sandbox or own.startswith(("rfs_mock", "mock-")) or _is_like_a_scenario(suffix)
    spellings: set[str] = set()
    for secret in [own] if is_name else [credential, own, suffix]:
        if len(secret) >= _SHORTEST_SECRET and not _is_in_contract(secret):
            spellings.update(_escaped(secret))
    if not is_name:
        # The mock's refusal quotes the suffix. One so short that it may be a common word is masked only there.
        quoted = show(suffix)
        spellings.update(f"named {each}" for each in (quoted, json.dumps(quoted, ensure_ascii=False)[1:-1]))
        spellings.add(f"named {header_value(quoted)}")
    return frozenset(spellings)


def _escaped(secret: str) -> Iterator[str]:
    # A header's bytes were read as Latin-1, and the same bytes in a body as UTF-8.
    for text in {secret, secret.encode("latin-1", "replace").decode(errors="replace")}:
        yield from (text, json.dumps(text)[1:-1], json.dumps(text, ensure_ascii=False)[1:-1], header_value(text))
        yield from (quote(text), quote(text, safe=""), quote_plus(text))


def _is_like_a_scenario(suffix: str) -> bool:
    name, _, rest = suffix.partition("~")
    return len(rest) < _SHORTEST_SECRET and bool(nearest(name, built_in_scenarios(), cutoff=0.85))


def _is_in_contract(secret: str) -> bool:
    """A stand-in key such as "operator" is no secret, and masking it would break the routes and replies around it."""
    return secret in _contract_text()


@cache
def _contract_text() -> str:
    return orjson.dumps([paths(), components()], option=orjson.OPT_NON_STR_KEYS).decode()


def scrub(text: str, secrets: Collection[str]) -> str:
    """Any text with these secrets masked, and whatever else has a secret's shape or name."""
    for secret in sorted(secrets, key=len, reverse=True):
        if secret in text:
            text = text.replace(secret, f"named {mask(secret)}" if secret.startswith("named ") else mask(secret))
    if "rfs" in text or "eyJ" in text:
        text = _SECRET_SHAPES.sub(lambda match: mask(match[0]), text)
    names = {name for name in set(_FIELD_NAME.findall(text)) if is_secret_name(name) and name not in _COMMON_WORDS}
    return "".join(_with_fields_masked(text, names)) if names else text


def _with_fields_masked(text: str, names: Collection[str]) -> Iterator[str]:
    """The text in pieces, with a mask for the value of each field that has one of these names."""
    done = 0
    for name in _FIELD_NAME.finditer(text):
        field = _FIELD_VALUE.match(text, name.end()) if name[0] in names and name.start() >= done else None
        if field is None or (field["form"] and text[name.start() - 1 : name.start()] not in ("", "?", "&")):
            continue
        # A number is more often a count, as of tokens.
        if field["number"] and not _NUMERIC_SECRET.search(name[0]):
            continue
        start, end = field.span(field.lastindex or 0)
        value = text[start:end]
        hidden = value if _MASK.fullmatch(value) else mask(value)
        yield from (text[done:start], f'"{hidden}"' if field["number"] else hidden)
        done = end
    yield text[done:]


def masked_url(url: str, secrets: Collection[str]) -> str:
    def hide(match: re.Match[str]) -> str:
        name = unquote_plus(match[1])
        is_secret = is_secret_name(name) or (name == "code" and _SIGN_IN_PATH.search(url.partition("?")[0]))
        return f"{match[1]}={mask(unquote_plus(match[2]))}" if is_secret else match[0]

    return scrub(_USER_IN_URL.sub(lambda match: mask(match[0]), _PARAMETER.sub(hide, url)), secrets)


def masked_header(name: str, value: str, secrets: Collection[str]) -> str:
    if not is_secret_name(name):
        return masked_url(value, secrets)
    scheme = _SCHEME.match(value)
    return scheme[0] + mask(value[scheme.end() :]) if scheme else value and mask(value)
