"""Helpers for putting other people's text into messages."""

import json
import unicodedata
from codecs import BOM_UTF16_BE, BOM_UTF16_LE
from collections.abc import Iterable


def printable(text: str) -> str:
    """Escape control characters, so that text can neither drive a terminal nor forge a line."""
    if text.isprintable():
        return text
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)


def shorten(text: str, width: int = 80) -> str:
    """The text, cut to `width` characters with "..." at the cut."""
    return text if len(text) <= width else text[: width - 3] + "..."


def show(value: object, width: int = 80) -> str:
    """A value as one short line of JSON."""
    if isinstance(value, str):
        value = value[: width + 1]  # the text may be huge
    # Not orjson, which refuses integers past 64 bits and lone surrogates.
    return printable(shorten(json.dumps(value, default=str, ensure_ascii=False, separators=(",", ":")), width))


def nearest(word: str, choices: Iterable[str], count: int = 1, cutoff: float = 0.6) -> list[str]:
    """The likeliest intended spellings, best first."""
    from difflib import get_close_matches

    return get_close_matches(word[:100].lower(), list(choices), count, cutoff)


def did_you_mean(word: str, choices: Iterable[str], otherwise: str) -> str:
    """A remedy that suggests the nearest of `choices`, or `otherwise` if none is near."""
    guesses = nearest(word, choices)
    return f"Did you mean {show(guesses[0])}?" if guesses else otherwise


def plural(count: int, noun: str) -> str:
    """A count with its noun, such as "1 run" or "2,000 runs"."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def trimmed(text: str) -> str:
    """The text without the spaces and invisible characters that pasting leaves at its ends."""
    return text.strip("".join(char for char in set(text) if char.isspace() or unicodedata.category(char) == "Cf"))


def decoded(content: bytes, errors: str = "strict") -> str:
    """A file's text, from UTF-8 or, if its byte order mark says so, from UTF-16."""
    return content.decode("utf-16" if content.startswith((BOM_UTF16_LE, BOM_UTF16_BE)) else "utf-8-sig", errors)
