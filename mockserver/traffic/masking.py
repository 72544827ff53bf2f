"""Keeps credentials out of logs, exports, reports and recordings.

A credential is known by its shape, or by where it stands: under a name such as `password` or `X-API-Key`. Once found
there, its text is masked wherever else it turns up.
"""

import hashlib
import json
import os
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from functools import cache, lru_cache
from typing import Any
from urllib.parse import quote, quote_plus, unquote_plus

import orjson

from mockserver.contract.document import components, paths
from mockserver.contract.exchange import Exchange
from mockserver.contract.reply import header_value
from mockserver.contract.request_json import request_object
from mockserver.contract.secret_names import holds_secret, is_secret_name, looks_random, may_hold_secret
from mockserver.scenario.catalogue import built_in_scenarios
from mockserver.text import nearest, show

MASK = re.compile(r"(?:rfs)?\*\*\*[0-9a-f]{8}")

# The service's keys, and JSON web tokens.
_SECRET_SHAPES = re.compile(r"rfsc?[0-9a-f]{64}|(?<![\w-])eyJ[\w-]{8,}+\.[\w-]++\.[\w-]*+")
_PARAMETER = re.compile(r"(?<=[?&])([^=&#]{1,100})=([^&#]+)")
_USER_IN_URL = re.compile(r"(?<=://)[^/?#@\s]{1,1000}(?=@)")
_PASSWORD_IN_URL = re.compile(r"""(://[^/?#@:\s"\\]{0,200}+:)([^/?#@\s"\\]{1,1000}+)(?=@)""")
_SCHEME = re.compile(r"\A(?:(?:bearer|basic|apikey|token) +|[a-z]+ +(?=\S+\Z))", re.IGNORECASE)
_FIELD_NAME = re.compile(r"""(?<![\w-])[\w-]++(?=["'\\>]| ?[:=])""")
# What follows a field's name. The group that matches is its value. None takes a quote that ends a string of JSON.
_FIELD_VALUE = re.compile(
    r"""
      (?:"\s*+:\s*+"|\s*+[:=]\s*+"(?!\s*+[,:\]}]))((?:[^"\\]++|\\.)++)   # JSON, GraphQL or code
    | "\s*+:\s*+(?P<number>[0-9]{1,30}+)(?=\s*+[,}])
    | (?:\\")?\s*+[:=]\s*+\\"((?:[^"\\]++|\\\\(?:\\.|[^"\\])|\\[^"\\])++) # the same, inside a string of JSON
    | '?\s*+[:=]\s*+'([^'"\\\n]++)
    | =(?P<form>[^&\s"'\\<>\#;]++)                                       # a URL or a form
    | "\r\n\r\n([^\r\n]++)                                               # a multipart form
    | >([^<>"\\]++)(?=</)                                                # XML
    | [ ]?[:=][ ](?:Bearer[ ])?([^\s"\\]++)(?=\r?$)                      # a line of its own
    """,
    re.VERBOSE | re.DOTALL | re.MULTILINE,
)
# Everything inside an object of such a name is secret, whatever its own keys are.
_SECRET_OBJECTS = ("credential", "credentials", "secret", "secrets", "password")
_SHORTEST_SECRET = 8  # a shorter one is masked only where it stands
_LONGEST_NESTING = 1000  # a longer value is not searched again for names, which would take quadratic time
_SEARCHED_BYTES, _MOST_IN_BODY = 64 * 1024, 20
# Masks tell callers apart within one export, and being keyed afresh they say nothing of the secret.
_MASK_KEY = os.urandom(16)


def mask(secret: str) -> str:
    """What stands in for a secret. It keeps the `rfs` prefix, which rules look for."""
    tag = hashlib.blake2b(secret.encode(errors="replace"), key=_MASK_KEY, digest_size=4).hexdigest()
    return f"{'rfs' if secret.startswith('rfs') else ''}***{tag}"


def is_masked(value: Any) -> bool:
    return isinstance(value, str) and MASK.search(value) is not None


def secrets_of(exchange: Exchange) -> set[str]:
    """The texts to keep out of whatever is shown of an exchange: its credentials, in each spelling."""
    replied = ((name.decode("latin-1"), value.decode("latin-1")) for name, value in exchange.reply_headers)
    sent = [each for name, value in (*exchange.headers.items(), *replied) for each in _secrets_in_header(name, value)]
    sent += [value for name, value in exchange.query.pairs if holds_secret(name, value, exchange.path)]
    in_body: list[str] = []
    body = (exchange.body or b"")[:_SEARCHED_BYTES]
    text = body.decode(encoding := json.detect_encoding(body), "replace")
    if any(map(may_hold_secret, _FIELD_NAME.findall(text))):
        masked_fields(request_object(body) or text, in_body, exchange.path)
    secrets = secrets_in([*sent, *in_body[:_MOST_IN_BODY]], exchange.sandbox)
    # A body in UTF-16 or UTF-32 is shown byte by byte.
    padding = "\0" if "16" in encoding else "\0\0\0" if "32" in encoding else None
    return secrets | {padding.join(each) for each in (*secrets, *in_body[:_MOST_IN_BODY])} if padding else secrets


def _secrets_in_header(name: str, value: str) -> Iterator[str]:
    if name in ("cookie", "set-cookie"):
        pairs = (each.strip().partition("=") for each in value.split(";")[: 1 if name == "set-cookie" else None])
        yield from (text for key, _, text in pairs if is_secret_name(key) or looks_random(text))
    elif is_secret_name(name):
        yield _SCHEME.sub("", value)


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
    """Any text with these secrets masked, and whatever else has a secret's shape or name. JSON stays JSON."""
    for secret in sorted(secrets, key=len, reverse=True):
        if secret in text:
            text = text.replace(secret, f"named {mask(secret)}" if secret.startswith("named ") else mask(secret))
    return _masked_text(_SECRET_SHAPES.sub(lambda match: mask(match[0]), text), [], "")


def masked_url(url: str, secrets: Collection[str]) -> str:
    def hide(match: re.Match[str]) -> str:
        name, value = unquote_plus(match[1]), unquote_plus(match[2])
        is_secret = is_secret_name(name) or holds_secret(name, value, url.partition("?")[0])
        return f"{match[1]}={mask(value)}" if is_secret else match[0]

    return scrub(_USER_IN_URL.sub(lambda match: mask(match[0]), _PARAMETER.sub(hide, url)), secrets)


def masked_header(name: str, value: str, secrets: Collection[str]) -> str:
    if not is_secret_name(name):
        return masked_url(value, secrets)
    secret = _SCHEME.sub("", value)
    return value.removesuffix(secret) + (secret and mask(secret))


def masked_fields(value: Any, found: list[str], path: str = "", name: str = "") -> Any:
    """A copy of a JSON value or a text with its named credentials masked. Those are added to `found`."""
    if isinstance(value, dict):
        return {key: masked_fields(item, found, path, _name_of(key, value, name)) for key, item in value.items()}
    if isinstance(value, list):
        return [masked_fields(item, found, path, "" if isinstance(item, dict) else name) for item in value]
    if type(value) in (str, int) and holds_secret(name, value, path):
        found.append(str(value))
        return mask(str(value))
    return _masked_text(value, found, path) if isinstance(value, str) else value


def _name_of(key: str, fields: dict[str, Any], outer: str) -> str:
    """The name that tells what a field holds. In `{name: password, value: ...}` it is another field's value."""
    label = fields.get("name", fields.get("key"))
    if key == "value" and isinstance(label, str) and is_secret_name(label):
        return label
    return outer if outer.lower() in _SECRET_OBJECTS else key


def _masked_text(text: str, found: list[str], path: str) -> str:
    def hide(secret: str) -> str:
        if MASK.fullmatch(secret):
            return secret
        found.extend((secret, unquote_plus(secret)))
        return mask(secret)

    pieces: list[str] = []
    done = searched = 0
    for name in _FIELD_NAME.finditer(text):
        field = name.start() >= searched and may_hold_secret(name[0]) and _FIELD_VALUE.match(text, name.end())
        if not field:
            continue
        start, end = field.span(field.lastindex or 0)
        value, number = text[start:end], field["number"]
        is_prose = field["form"] and text[name.start() - 1 : name.start()] == " " and len(value) < _SHORTEST_SECRET
        if not is_prose and holds_secret(name[0], int(number) if number else value, path):
            pieces += text[done:start], f'"{hide(value)}"' if number else hide(value)
            done = searched = end
        elif len(value) > _LONGEST_NESTING:
            searched = end
    return _PASSWORD_IN_URL.sub(lambda match: match[1] + hide(match[2]), "".join([*pieces, text[done:]]))


class KnownSecrets:
    """The credentials of a whole session. Masking a text takes as long for a thousand of them as for one."""

    def __init__(self) -> None:
        self.size = 0  # characters held
        self._known: set[str] = set()
        self._lengths: dict[str, set[int]] = defaultdict(set)  # by how they start

    def add(self, secrets: Iterable[str]) -> None:
        for secret in secrets:
            # The service's own keys and tokens are known by their shape, and need no room.
            if secret not in self._known and not _SECRET_SHAPES.fullmatch(secret):
                self._known.add(secret)
                self._lengths[secret[:_SHORTEST_SECRET]].add(len(secret))
                self.size += len(secret)

    def learn(self, value: Any, path: str = "") -> Any:
        """As `masked_fields`, and the credentials are known from now on."""
        found: list[str] = []
        masked = masked_fields(value, found, path)
        self.add(secrets_in(found))
        return masked

    def scrub(self, value: Any) -> Any:
        """A copy of a JSON value with every known credential masked, in keys too."""
        if isinstance(value, dict):
            # A key's first eight characters are part of an audit entry, even where they are all of a test key.
            return {
                self.scrub(key): item if key == "api_key_prefix" and len(str(item)) <= 8 else self.scrub(item)
                for key, item in value.items()
            }
        if isinstance(value, list):
            return [self.scrub(item) for item in value]
        if not isinstance(value, str) or len(value) < _SHORTEST_SECRET:
            return value
        candidates = (
            value[at : at + length]
            for at in range(len(value))
            for length in self._lengths.get(value[at : at + _SHORTEST_SECRET], ())
        )
        return scrub(value, self._known.intersection(candidates))
