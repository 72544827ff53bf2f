"""Marks: how the judge recognises an answer in whatever a client shows."""

import hashlib
import html
import re

from mockserver.simulation.run_record import RunSpec

# Letters only, so that a client which looks for the first number in an answer finds the same one.
_LETTERS = "bcdfghjklmnpqrstvwxz"
_LENGTH = 5
MARK = re.compile(f"ref[{_LETTERS}]{{{_LENGTH}}}")
# Every code page of the West has this character, so printing it breaks nothing by itself.
_PROBE = " café: "
_PROBE_SHOWN = r"\W{0,6}caf(.{0,24}?)(?::|%3a)"
_MOJIBAKE = re.compile("[ã\ufffd√├]")  # UTF-8 read as Latin-1, as broken UTF-8, as Mac Roman, as code page 437
_ESCAPE = re.compile(r"\\u([0-9a-f]{4})")


def mark_of(spec: RunSpec) -> str:
    """A short word that is the same whenever a client asks the same, whatever the run's id."""
    digest = hashlib.blake2b(spec.message.encode(errors="replace"), digest_size=_LENGTH).digest()
    return "ref" + "".join(_LETTERS[byte % len(_LETTERS)] for byte in digest)


def answer_prefix(spec: RunSpec) -> str:
    return mark_of(spec).capitalize() + _PROBE


def probe_forms(text: str, mark: str) -> set[str]:
    """What lower-case text has in place of the é that follows a mark, with JSON and HTML escapes undone."""
    forms = re.findall(re.escape(mark) + _PROBE_SHOWN, text)
    return {html.unescape(_ESCAPE.sub(lambda match: chr(int(match[1], 16)), form)).lower() for form in forms}


def is_mojibake(form: str) -> bool:
    return bool(_MOJIBAKE.search(form)) or form.startswith("&atilde")
