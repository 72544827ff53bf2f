"""Makes a recorded request into conditions that a later one can meet, with other credentials, nonces and times."""

import re
from typing import Any
from unicodedata import normalize
from urllib.parse import quote

import orjson

from mockserver.contract.moments import SECOND, parse_moment
from mockserver.contract.secret_names import UUID, looks_random
from mockserver.traffic.masking import MASK, is_masked

# Stands where any value will do. It has a mask's shape, as a replay asks for no masked value either.
_ANY = "***00000000"
_NONCE_NAME = re.compile(r"(?i)_+|.*nonce|rand(om)?|rnd|cb|(no|bust)[-_]?cache|cache[-_]?bust(er)?|salt")
_CHANGING_NAME = re.compile(
    r"(?i)_?(t|ts|now|time)|.*timestamp|.*(request|trace|span|correlation|mutation|idempotency)[-_]?(id|key)"
)
_TIME = r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d(?::\d\d(?:\.\d+)?)?(?:Z|[+-]\d\d:?\d\d)?"
_EPOCH = r"(?<![\w.])[12]\d{9}(?:\d{3}){0,3}(?:\.\d+)?(?!\w)"
# Anywhere in a text: a time, a UUID, a long hexadecimal number, or a random fraction.
_CHANGING = re.compile(rf"{_TIME}|{_EPOCH}|{UUID.pattern}|\b[0-9a-f]{{16,}}\b|\b0\.\d{{12,}}")
_NOW_SECONDS = 600
# The conditions that name something of the service's own.
_FIXED = ("graph", "operator", "mode", "user")


class Nonces:
    """Finds the values that a client makes anew each time. One that it has from a recorded answer is none."""

    def __init__(self) -> None:
        self._given: set[str] = set()

    def note_answer(self, answer: Any) -> None:
        text = orjson.dumps(answer).decode()
        self._given.update(_CHANGING.findall(text), filter(looks_random, text.split('"')))

    def exact(self, when: dict[str, Any], now: float) -> dict[str, Any]:
        """The conditions without what surely changes: nonces, and the time of the request."""
        return {key: value if key in _FIXED else self._exact(value, "", now) for key, value in when.items()}

    def loose(self, when: dict[str, Any]) -> dict[str, Any]:
        """The conditions without what may change, such as a UUID or another time."""
        return {key: value if key in _FIXED else self._loose(value, "") for key, value in when.items()}

    def _exact(self, value: Any, name: str, now: float) -> Any:
        if isinstance(value, dict):
            return {key: self._exact(item, key, now) for key, item in value.items()}
        if isinstance(value, list):
            return [self._exact(item, name, now) for item in value]
        is_nonce = value is not None and (_NONCE_NAME.fullmatch(name) or abs(_seconds(str(value)) - now) < _NOW_SECONDS)
        return _ANY if is_nonce and str(value) not in self._given and name != "equals" else value

    def _loose(self, value: Any, name: str) -> Any:
        if isinstance(value, dict):
            return {key: self._loose(item, key) for key, item in value.items()}
        if isinstance(value, list):
            return [self._loose(item, name) for item in value]
        if value is None or (text := str(value)) in self._given:
            return value
        if _CHANGING_NAME.fullmatch(name) or (name != "equals" and looks_random(text)):
            return _ANY
        loose = _CHANGING.sub(lambda match: match[0] if match[0] in self._given else _ANY, text)
        return value if loose == text or (name == "equals" and loose == _ANY) else loose


def _seconds(text: str) -> float:
    """The time since 1970 that a text gives, or infinity."""
    if re.fullmatch(_EPOCH, text):
        return float(text[:10])
    moment = parse_moment(text) if re.fullmatch(_TIME, text) else None
    return float("inf") if moment is None else moment / SECOND


def stub_path(path: str) -> str:
    """A decoded path as a stub writes it."""
    return re.sub(r"[?#{}\x00-\x1f]", lambda match: quote(match[0]), path)


def without_masks(request: dict[str, Any]) -> dict[str, Any]:
    """A rule's or a stub's conditions, asking for no masked value."""
    when = dict(request.get("when", {}))
    if "path" in request:
        segments = ("{secret}" if is_masked(each) else each for each in request["path"].split("/"))
        request = {**request, "path": "/".join(segments)}
    else:
        when |= {key: _text_test(when[key]["equals"]) for key in ("message", "query") if key in when}
    when = {key: value for key, value in _unmasked_fields(when).items() if value != {}}
    return {key: value for key, value in {**request, "when": when}.items() if value}


def _text_test(text: str) -> dict[str, str]:
    """The test for a question or a query. Any text may stand where a mask does."""
    if not is_masked(text):
        return {"equals": text}
    parts = MASK.split(normalize("NFC", text.strip()))
    pattern = ".+".join(r"\s+".join(map(re.escape, re.split(r"\s+", part))) for part in parts)
    return {"regex": rf"(?s)^\s*{pattern}\s*$"}


def _unmasked_fields(value: Any) -> Any:
    if isinstance(value, dict):
        kept = ((key, item) for key, item in value.items() if not is_masked(key) and not has_bare_mask(item))
        return {key: _unmasked_fields(item) for key, item in kept}
    return [_unmasked_fields(item) for item in value] if isinstance(value, list) else value


def has_bare_mask(value: Any) -> bool:
    """Whether a value is a masked text or a list with one, from which no field can be dropped."""
    return any(map(has_bare_mask, value)) if isinstance(value, list) else is_masked(value)
