"""Makes text that a regular expression matches. It knows the common syntax, and its caller checks the result."""

import re
import string
from collections.abc import Iterator
from random import Random

_LONGEST = 10_000
_ALPHABETS = (string.ascii_letters + string.digits, string.punctuation + " ")
_TOKEN = re.compile(
    r"(?P<open>\((?:\?(?::|<?[=!]|P?<\w+>))?)|(?P<least>[?*+]|\{[0-9]+(?:,[0-9]*)?\})\??"
    r"|(?P<mark>[$^]|\\[AZzbB])|\[\^?\]?(?:\\.|[^\]\\])*\]|\\u[0-9a-fA-F]{4}|\\x[0-9a-fA-F]{2}|\\.|.",
    re.DOTALL,
)


def matching_text(pattern: str, random: Random, spare: int) -> str:
    """A repeat with no upper bound is taken `spare` times."""
    return _group(_TOKEN.finditer(pattern), random, spare)


def _group(tokens: Iterator[re.Match[str]], random: Random, spare: int) -> str:
    branches: list[list[str]] = [[""]]
    for token in tokens:
        parts = branches[-1]
        if token[0] == ")":
            break
        if token[0] == "|":
            branches.append([""])
        elif token["open"]:
            inner = _group(tokens, random, spare)
            parts.append("" if token[0][-1] in "=!" else inner)
        elif count := token["least"]:
            times = {"?": 0, "*": spare, "+": max(spare, 1)}.get(count)
            times = int(count[1:-1].partition(",")[0][:9]) if times is None else times
            parts[-1] *= min(times, _LONGEST // max(len(parts[-1]), 1))
        elif not token["mark"]:
            parts.append(_character(token[0], random))
    return "".join(random.choice(branches))[:_LONGEST]


def _character(token: str, random: Random) -> str:
    if len(token) == 1 and token != ".":
        return token
    try:
        fitting = [re.findall(token, alphabet) for alphabet in _ALPHABETS]
    except re.error:
        return "a"
    return str(random.choice(fitting[0] or fitting[1] or ["a"]))
