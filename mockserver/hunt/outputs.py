"""Reads a client's output as lines of words and numbers. JSON, CSV and Markdown tables are read as such."""

import csv
import io
import json
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from itertools import groupby
from typing import Any, Literal, NamedTuple

from mockserver.hunt.marks import MARK

Form = Literal["JSON", "JSON lines", "CSV", "a Markdown table", "HTML"]
NUMBER, NAME = "#", "@"  # stand in a line's words for a number, and for a time, an id or a mark

_TOKEN = re.compile(
    r"""
    (?P<time> \d{4}-\d\d-\d\d[t\ ]\d\d:[\d:.,]*\d(?:z|[+-]\d\d:?\d\d)? | \d?\d:\d\d(?::\d\d)?(?:[.,]\d+)?
        | \d+(?:[.,]\d+)?\ ?(?:[mµun]?s|secs?|seconds?)\b )
    | (?P<number> \d{1,30}(?:[,.'\u202f\xa0]\d{1,30}){0,9}(?!\w|-\w|[,.]\d) )
    | (?P<word> \w+(?:-\w+)* )
    | (?P<sign> \S )
    """,
    re.VERBOSE,
)
_COLOUR = re.compile(r"\x1b\[([0-9;]*)m")
_CSV_HEADER = re.compile(r'"?\w[\w ()/%-]{0,40}"?(,"?\w[\w ()/%-]{0,40}"?)+\r?\n')
_TABLE_RULE = re.compile(r"\s*\|?(\s*:?-+:?\s*\|)+(\s*:?-+:?\s*)?")
_BAR = re.compile(r"(?<!\\)\|")
_LONGEST_LINE, _MOST_LINES = 2000, 50_000
_LONGEST_LABEL = 10  # of a word with digits that names its line, such as Q4 or a date, and is no id


class Cell(NamedTuple):
    """A number in a line."""

    text: str
    label: str  # the words around it


@lru_cache(maxsize=1024)
def readings(number: str) -> list[tuple[float, int]]:
    """A number's value and its decimals, for each way in which people write one."""
    text, found = re.sub("['\u202f\xa0]", "", number), []
    for thousands, point in (",.", ".,"):
        whole, _, fraction = text.partition(point)
        if re.fullmatch(rf"\d+|[1-9]\d?\d?(\{thousands}\d{{3}})+", whole) and fraction.isdigit() == (whole != text):
            found.append((float(f"{whole.replace(thousands, '')}.{fraction}"), len(fraction)))
    return found


class Line(NamedTuple):
    """A line, a row of a table or an item of a JSON list."""

    output: str
    text: str  # in lower case
    words: tuple[str, ...]  # with its signs; NUMBER and NAME stand for what may vary
    tokens: tuple[str, ...]  # its words as they are
    cells: tuple[Cell, ...]

    @property
    def key(self) -> tuple[str, ...]:
        """The same for this line in another world, whatever its numbers, ids, padding and bars."""
        labels = (token for token in self.tokens if len(token) <= _LONGEST_LABEL or not _is_name(token))
        return self.output, str(len(self.cells)), *(token for token in labels if not MARK.fullmatch(token))


@lru_cache(maxsize=128)
def read_output(name: str, text: str) -> tuple[Line, ...]:
    lines = zip(range(_MOST_LINES), _plain_lines(text, form_of(name, text)), strict=False)
    return tuple(_line(name, line[:_LONGEST_LINE]) for _, line in lines if line.strip())


@lru_cache(maxsize=128)
def form_of(name: str, text: str) -> Form | None:
    """The format in which a program would read this output, if it keeps to one."""
    lines = text.strip().split("\n")
    if _json(text) is not None:
        return "JSON"
    if all(_json(line) is not None for line in lines):
        return "JSON lines"
    if (name.endswith(".csv") or _CSV_HEADER.match(text)) and len({len(row) for row in _rows(text)}) == 1:
        return "CSV" if len(lines) > 1 or name.endswith(".csv") else None
    if any(_TABLE_RULE.fullmatch(line) for line in lines):
        return "a Markdown table" if all(len(row) == len(head) for head, row, _ in _table_rows(lines) if head) else None
    return "HTML" if re.search(r"<(\w+)[ >].*</\1>", text[:5000], re.DOTALL) else None


def spills_over(name: str, text: str) -> Form | None:
    """The format that an output's name or header announces, if a row has more cells than that or the JSON is broken."""
    header, lines = _CSV_HEADER.match(text), text.split("\n")
    if name.endswith(".json") and text.strip() and not (form_of(name, text) or "").startswith("JSON"):
        return "JSON"
    if header and (name.endswith(".csv") or (header[0].count(",") > 1 and " " not in header[0])):
        head, *rows = _rows(text) or [[], [""]]
        return "CSV" if any(len(row) > len(head) for row in rows) else None
    return "a Markdown table" if any(head and len(row) > len(head) for head, row, _ in _table_rows(lines)) else None


def _json(text: str) -> Any:
    with suppress(ValueError, RecursionError):
        return json.loads(text, parse_constant=_refuse) if text.lstrip()[:1] in ("{", "[") else None


def _refuse(constant: str) -> None:
    raise ValueError(constant)


def _rows(text: str) -> list[list[str]]:
    with suppress(csv.Error):
        return [row for row in csv.reader(io.StringIO(text, newline=""), strict=True) if row]
    return []


def _table_rows(lines: list[str]) -> Iterator[tuple[list[str], list[str], str]]:
    """Each line, after the header and its own cells if it is a row of a Markdown table."""
    head: list[str] = []
    for before, line in zip(["", *lines], lines, strict=False):
        if _TABLE_RULE.fullmatch(line):
            head = _BAR.split(before.strip())
        else:
            head = head if "|" in line else []
            yield head, _BAR.split(line.strip()), line


def _plain_lines(text: str, form: Form | None) -> Iterator[str]:
    if form == "JSON":
        yield from _json_lines(_json(text), "")
    elif form == "CSV":
        head, *rows = _rows(text)
        yield " ".join(head)
        yield from (_labelled(head, row) for row in rows)
    else:
        # A colour can be all that marks an answer, so it stays, as a word.
        text = _COLOUR.sub(lambda match: f" \x1b{'_' * (sum(match[1].encode()) % 17)} ", text)
        for head, row, line in _table_rows(text.splitlines()):
            if (value := _json(line)) is not None:
                yield from _json_lines([value], "")
            else:
                yield _labelled(head, row) if head else line


def _labelled(head: list[str], row: list[str]) -> str:
    return "; ".join(f"{name}: {value}" for name, value in zip(head, row, strict=False)) + "; ".join(row[len(head) :])


def _json_lines(value: Any, path: str) -> Iterator[str]:
    """A line for each field, but one for a whole item of a list, so that its numbers stay with its names."""
    if isinstance(value, dict) and value:
        for name, field in value.items():
            yield from _json_lines(field, f"{path} {name}")
    elif isinstance(value, list) and value:
        for item in value:
            fields = item if isinstance(item, dict) else {"": item}
            lists = {name: field for name, field in fields.items() if field and isinstance(field, list)}
            own = {name: field for name, field in fields.items() if name not in lists}
            yield f"{path} {'; '.join(_json_lines(own, ''))}"
            yield from _json_lines(lists, path) if lists else ()
    else:
        yield f"{path}: {value}"


def _is_name(token: str) -> bool:
    return any(map(str.isdigit, token)) or MARK.fullmatch(token) is not None


@lru_cache(maxsize=8192)
def _line(output: str, text: str) -> Line:
    text = text.lower()
    matches = [(match.lastgroup, match[0]) for match in _TOKEN.finditer(text)]
    words = [
        NUMBER if kind == "number" else NAME if kind == "time" or _is_name(token) else token for kind, token in matches
    ]
    cells = [
        Cell(token, " ".join(_nearby(words[:index][::-1]) + _nearby(words[index + 1 :])[:1]))
        for index, (kind, token) in enumerate(matches)
        if kind == "number"
    ]
    # A run of one sign is padding or a bar, whose length means nothing.
    steady = [each for word, same in groupby(words) for each in (same if word[0].isalnum() else [word])]
    return Line(output, text, tuple(steady), tuple(token for kind, token in matches if kind == "word"), tuple(cells))


def _nearby(words: list[str]) -> list[str]:
    """The words from a number up to the next one, or to the end of its field."""
    end = next((index for index, word in enumerate(words[:8]) if word in (NUMBER, ",", ";", "|")), 8)
    return [word for word in words[:end] if word[0].isalpha()]
