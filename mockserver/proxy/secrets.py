"""Keeps credentials out of a recording.

A credential is known by where it stands: under a name such as `password` or `X-API-Key`. Once seen there, its text is
masked wherever else it turns up, in that exchange or any other.
"""

import re
from collections import defaultdict
from collections.abc import Iterable
from typing import Any
from urllib.parse import unquote_plus

from mockserver.contract.exchange import Exchange
from mockserver.contract.secret_names import is_secret_name
from mockserver.traffic.masking import mask, scrub, secrets_in, secrets_of

MASK = re.compile(r"(?:rfs)?\*\*\*[0-9a-f]{8}")

_PREFIX_LENGTH = 8  # secrets_in gives none that is shorter
_MOST_DEPTH = 3
# A name and its value inside a text: quoted (GraphQL, code), in a URL or form, in XML, or on a line of their own.
_NAMED_VALUE = re.compile(
    r"""(?<![\w-])(?P<name>[\w-]{2,60}+)(?:["']?\s{0,9}[:=]\s{0,9}(?:"((?:[^"\\\n]|\\.){1,4000}+)"|'([^'\n]{1,4000}+)')"""
    r"""|=([^&\s"'<>#?;]++)|>([^<>]++)(?=</(?P=name)>)|[ ]?[:=][ ](?:Bearer[ ])?([^\s:=]\S{0,4000}+)(?=\r?$))""",
    re.MULTILINE,
)
_LOGIN_IN_URL = re.compile(r"(?<=://)([^/?#@:\s]{0,200}+:)([^/?#@\s]{1,1000}+)(?=@)")
_SCHEME = re.compile(r"\A[A-Za-z]+ +(?=\S+\Z)")
_RANDOM = re.compile(r"(?=.*[0-9])(?=.*[A-Za-z])[\w+/=.~-]{12,}", re.ASCII)
# A recording can't do without these, whatever field they stand in.
_SERVICE_ID = re.compile(r"kg[0-9a-f]{16,}(_\w+)?|(op|oma)_[0-9A-Z]{26}")
_ANY_KEY = re.compile(r"(?i:(?:^|[-_])keys?)$|Keys?$")
_NUMERIC = re.compile(r"pass|pwd|pin|otp|code", re.IGNORECASE)
_SIGN_IN_PATH = re.compile(r"auth|login|mfa|callback|token", re.IGNORECASE)


def is_masked(value: Any) -> bool:
    return isinstance(value, str) and "***" in value and MASK.search(value) is not None


def holds_secret(name: str, value: str) -> bool:
    """Whether a field's text is a credential. A mere `key` is often a name, so there the text must look random."""
    if _SERVICE_ID.fullmatch(value):
        return False
    if _ANY_KEY.search(name) and (name.lower() == "key" or not is_secret_name(name)):
        return _RANDOM.fullmatch(value) is not None
    return bool(value) and is_secret_name(name)


class Secrets:
    """The credentials seen so far. Masking a text takes as long for a thousand of them as for one."""

    def __init__(self) -> None:
        self.size = 0  # characters held
        self._known: set[str] = set()
        self._lengths: dict[str, set[int]] = defaultdict(set)  # of the known secrets, by how they start

    def learn_from(self, exchange: Exchange) -> None:
        """Note the credentials in an exchange's headers and query."""
        self._add(secrets_of(exchange))
        replied = [(name.decode("latin-1"), value.decode("latin-1")) for name, value in exchange.reply_headers]
        for name, value in (*exchange.headers.items(), *replied):
            if name in ("cookie", "set-cookie"):
                cookies = value.split(";")[: 1 if name == "set-cookie" else None]
                pairs = (cookie.strip().partition("=") for cookie in cookies)
                self._learn(text for key, _, text in pairs if is_secret_name(key) or _RANDOM.fullmatch(text))
            elif is_secret_name(name):
                self._learn([_SCHEME.sub("", value)])

    def hide_fields(self, value: Any, path: str = "") -> Any:
        """A copy of a JSON value or text with its named credentials masked, and those noted.

        `path` is that of a request whose own values these are: on a route for signing in, `code` is a credential too.
        """
        return self._hide(value, "", _SIGN_IN_PATH.search(path) is not None)

    def _hide(self, value: Any, name: str, is_sign_in: bool) -> Any:
        if isinstance(value, dict):
            # The keys of `credentials: {...}` can be anything, and so can the name in `{name: password, value: ...}`.
            inherited = name if name.lower() in ("credential", "credentials", "secret", "secrets") else ""
            label = value.get("name", value.get("key"))
            return {
                key: self._hide(
                    item,
                    label if key == "value" and isinstance(label, str) and is_secret_name(label) else inherited or key,
                    is_sign_in,
                )
                for key, item in value.items()
            }
        if isinstance(value, list):
            return [self._hide(item, name if not isinstance(item, dict) else "", is_sign_in) for item in value]
        is_code = is_sign_in and name == "code"
        if isinstance(value, str):
            return self._mask(value) if is_code or holds_secret(name, value) else self._hide_in_text(value)
        is_secret_number = type(value) is int and (is_code or (is_secret_name(name) and _NUMERIC.search(name)))
        return self._mask(str(value)) if is_secret_number else value

    def _hide_in_text(self, text: str, depth: int = 0) -> str:
        def hide(match: re.Match[str]) -> str:
            group = match.lastindex or 0
            before, value = text[match.start() : match.start(group)], match[group]
            if holds_secret(match["name"], value) and not is_masked(value):
                self._learn([unquote_plus(value)])
                value = self._mask(value)
            elif depth < _MOST_DEPTH:  # a value, such as a quoted URL, may hold a name and a value in turn
                value = self._hide_in_text(value, depth + 1)
            return before + value + text[match.end(group) : match.end()]

        if "@" in text and not depth:
            text = _LOGIN_IN_URL.sub(lambda match: match[1] + self._mask(match[2]), text)
        return _NAMED_VALUE.sub(hide, text) if ":" in text or "=" in text or ">" in text else text

    def _mask(self, secret: str) -> str:
        self._learn([secret])
        return mask(secret)

    def _learn(self, credentials: Iterable[str]) -> None:
        self._add(secrets_in([each for each in credentials if each not in self._known]))

    def _add(self, spellings: Iterable[str]) -> None:
        for secret in spellings:
            # The service's own keys and tokens are known by their shape, and need no room.
            if secret not in self._known and len(secret) >= _PREFIX_LENGTH and scrub(secret, ()) != mask(secret):
                self._known.add(secret)
                self._lengths[secret[:_PREFIX_LENGTH]].add(len(secret))
                self.size += len(secret)

    def hide_known(self, value: Any) -> Any:
        """A copy of a JSON value with every credential seen so far masked, in keys too."""
        if isinstance(value, dict):
            # A key's first eight characters are part of an audit entry, even where they are all of a test key.
            return {
                self.hide_known(key): item if key == "api_key_prefix" and _is_prefix(item) else self.hide_known(item)
                for key, item in value.items()
            }
        if isinstance(value, list):
            return [self.hide_known(item) for item in value]
        if not isinstance(value, str) or len(value) < _PREFIX_LENGTH:
            return value
        lengths = self._lengths
        starts = [at for at in range(len(value) - _PREFIX_LENGTH + 1) if value[at : at + _PREFIX_LENGTH] in lengths]
        candidates = (value[at : at + length] for at in starts for length in lengths[value[at : at + _PREFIX_LENGTH]])
        return scrub(value, self._known.intersection(candidates))


def _is_prefix(value: Any) -> bool:
    return isinstance(value, str) and len(value) <= _PREFIX_LENGTH
