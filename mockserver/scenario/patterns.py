"""A scenario's own regular expressions, with a bound on their time and size.

They are written in the syntax of Python's `re`, which can't be interrupted, and run by `regex`, which can.
"""

import re
from functools import lru_cache
from typing import Any

from mockserver import real_time
from mockserver.text import shorten

# For all the searches of one request together.
REGEX_SECONDS = 1
# Characters, with counted repeats written out, as `regex` does when it compiles them.
REGEX_SIZE = 20_000

_TOKEN = re.compile(
    r"\\N\{[^}]*\}|\\.|\(\?\#[^)]*\)|(?P<set>\[\^?\]?(?:\\.|[^\]\\])*\])|\{(?=[0-9,])(?P<least>[0-9]*)(?:,[0-9]*)?\}|.",
    re.DOTALL,
)


class SlowPattern(Exception):
    """A search used up its request's time. The message says which, and what to do."""


class TimeBudget:
    """The real time that one request's searches have left."""

    def __init__(self) -> None:
        self.seconds = float(REGEX_SECONDS)


class Pattern:
    """A valid regular expression. A trusted one is of a built-in scenario, and spares the import of `regex`."""

    def __init__(self, source: str, is_trusted: bool = False) -> None:
        self.source = source
        self._trusted = re.compile(source) if is_trusted else None

    def is_found_in(self, text: str, budget: TimeBudget) -> bool:
        if self._trusted:
            return self._trusted.search(text) is not None
        compiled = _compile(self.source)
        began = real_time.monotonic_nanoseconds()
        try:
            if budget.seconds <= 0:
                raise TimeoutError
            return compiled.search(text, timeout=budget.seconds) is not None
        except (TimeoutError, MemoryError):
            raise SlowPattern(
                f"The scenario's regex /{shorten(self.source)}/ was given up after {REGEX_SECONDS} s on this request. "
                "Rewrite it without a repeat inside a repeat, or match on a plain text."
            ) from None
        finally:
            budget.seconds -= (real_time.monotonic_nanoseconds() - began) / 1e9


def check_pattern(source: str) -> None:
    """Raise ValueError, or an error of `re`, for a pattern that can't be used."""
    if len(source) > REGEX_SIZE or _expanded_size(source) > REGEX_SIZE:
        raise ValueError("too large")
    re.compile(_plain_syntax(source))


@lru_cache(maxsize=4096)
def _compile(source: str) -> Any:
    import regex

    return regex.compile(_plain_syntax(source), regex.VERSION0)


def _plain_syntax(source: str) -> str:
    """Escape what `re` takes literally and `regex` doesn't: a { that counts nothing, and a [ inside a set."""

    def escape(token: re.Match[str]) -> str:
        if token["set"]:
            return "[" + re.sub(r"\\.|\[", lambda sign: r"\[" if sign[0] == "[" else sign[0], token[0][1:])
        return r"\{" if token[0] == "{" else token[0]

    return _TOKEN.sub(escape, source)


def _expanded_size(source: str) -> int:
    groups, last = [0], 0  # the size of each open group so far, and of the item that a count would repeat
    for token in _TOKEN.finditer(source):
        if token[0] == "(":
            groups.append(0)
            continue
        if token["least"]:
            added = last * (max(int(token["least"][:12]), 1) - 1)
        elif token[0] == ")" and len(groups) > 1:
            added = last = groups.pop()
        else:
            added = last = 1
        groups[-1] = min(groups[-1] + added, REGEX_SIZE + 1)
    return sum(groups)
