"""Makes a recorded request into conditions that a later one can meet, though its credentials were masked."""

import re
from typing import Any
from unicodedata import normalize
from urllib.parse import quote

from mockserver.proxy.secrets import MASK, is_masked


def without_masks(value: Any) -> Any:
    """A JSON value without the fields that were masked, which no request would match."""
    if isinstance(value, dict):
        kept = ((key, item) for key, item in value.items() if not is_masked(key) and not has_bare_mask(item))
        return {key: without_masks(item) for key, item in kept}
    return [without_masks(item) for item in value] if isinstance(value, list) else value


def has_bare_mask(value: Any) -> bool:
    """Whether a value is a masked text or a list with one, from which no field can be dropped."""
    return any(map(has_bare_mask, value)) if isinstance(value, list) else is_masked(value)


def _exact_text(text: str) -> dict[str, str]:
    """The test for a question or a query. Any text may stand where a credential did."""
    if not is_masked(text):
        return {"equals": text}
    parts = MASK.split(normalize("NFC", text.strip()))
    pattern = ".+".join(r"\s+".join(map(re.escape, re.split(r"\s+", part))) for part in parts)
    return {"regex": rf"(?s)^\s*{pattern}\s*$"}


def stub_path(path: str) -> str:
    """A decoded path as a stub writes it."""
    return _any_credential(re.sub(r"[?#{}\x00-\x1f]", lambda match: quote(match[0]), path))


def _any_credential(path: str) -> str:
    return "/".join("{secret}" if is_masked(segment) else segment for segment in path.split("/"))


def unmasked_conditions(item: dict[str, Any], text_key: str) -> dict[str, Any]:
    """A rule or stub that asks for no mask. `text_key` is the key of its `when` that tests a text, if it has one."""
    changes: dict[str, Any] = {"path": _any_credential(item["path"])} if "path" in item else {}
    if when := item.get("when"):
        texts = {text_key: _exact_text(when[text_key]["equals"])} if text_key in when else {}
        changes["when"] = without_masks({**when, **texts})
    return {**item, **changes}
