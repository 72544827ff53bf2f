"""Marks: how the judge recognises an answer, an audit entry or a progress message in whatever a command prints."""

import hashlib
import html
import re
from collections.abc import Collection, Iterator

from mockserver.drills.noise import without_noise
from mockserver.simulation.run_record import RunSpec

# Letters only, so that a client which looks for the first number in an answer finds the same one.
_LETTERS = "bcdfghjklmnpqrstvwxz"
# Every code page of the West has this character, so printing it breaks nothing by itself.
_PROBE = " café: "
_PROBE_SHOWN = r"\W{0,6}caf(.{0,24}?)(?::|%3a)"
_MOJIBAKE = re.compile("[ã\ufffd√├]")  # UTF-8 read as Latin-1, as broken UTF-8, as Mac Roman, as code page 437
_ESCAPE = re.compile(r"\\u([0-9a-f]{4})")
_ENTRY_ID = re.compile("oma_[0-9a-z]+")
_WORD = re.compile(r"\b[a-z]+\b")


def mark_of(spec: RunSpec) -> str:
    """A short word that is the same whenever a client asks the same, whatever the run's id."""
    digest = hashlib.blake2b(without_noise(spec.excerpt).encode(errors="replace"), digest_size=4).digest()
    return "ref" + "".join(_LETTERS[byte % len(_LETTERS)] for byte in digest)


def answer_prefix(spec: RunSpec) -> str:
    return mark_of(spec).capitalize() + _PROBE


def sightings(text: str, marks: Collection[str]) -> Iterator[tuple[str, str]]:
    """Each place where lower-case text shows one of the marks, as the mark and the words that open its line.

    The words tell a line that shows something to the user from a log line that only mentions it.
    """
    others = sorted((mark for mark in marks if not _ENTRY_ID.fullmatch(mark)), key=len, reverse=True)
    patterns = [*([_ENTRY_ID.pattern] if len(others) < len(marks) else []), *map(re.escape, others)]
    line_end, opening = -1, ""
    for match in re.finditer("|".join(patterns), text) if patterns else ():
        if match[0] not in marks:
            continue
        if match.start() > line_end:
            line_start = text.rfind("\n", 0, match.start()) + 1
            line_end = end if (end := text.find("\n", match.end())) >= 0 else len(text)
            opening = " ".join(_WORD.findall(text, line_start, match.start()))
            # A dump of raw events repeats what the wire repeats, and shows which is which.
            if text.find("sequence_number", line_start, line_end) >= 0:
                opening = "raw event"
        yield match[0], opening


def probe_forms(text: str, mark: str) -> set[str]:
    """What lower-case text has in place of the é that follows a mark, with JSON and HTML escapes undone."""
    forms = re.findall(re.escape(mark) + _PROBE_SHOWN, text)
    return {html.unescape(_ESCAPE.sub(lambda match: chr(int(match[1], 16)), form)).lower() for form in forms}


def is_mojibake(form: str) -> bool:
    return bool(_MOJIBAKE.search(form)) or form.startswith("&atilde")
