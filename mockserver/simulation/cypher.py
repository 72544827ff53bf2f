"""Reads just enough of a Cypher query to tell whether it writes, and to make up rows that fit its RETURN clause."""

import re
from collections.abc import Iterator, Mapping
from datetime import date, timedelta
from itertools import islice, pairwise
from typing import Any, NamedTuple

from mockserver.simulation.ids import noise

_MOST_ROWS, _MOST_COLUMNS = 5, 1000
_TOKEN = re.compile(
    r"""(?P<comment>//[^\n]*|/\*(?:[^*]|\*(?!/))*+(?:\*/)?)|'(?:\\.|[^'\\])*+'?|"(?:\\.|[^"\\])*+"?|`[^`]*+`?|\$?\w+|\S""",
    re.DOTALL,
)
_WRITES = {"CREATE", "MERGE", "SET", "DELETE", "REMOVE", "DROP"}
_ENDS_RETURN = {"ORDER", "SKIP", "LIMIT", "UNION", ";"}
_AGGREGATE = re.compile(r"\b(count|sum|avg|min|max|collect)\s*\(", re.IGNORECASE)
_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
_COUNTS = {"count", "size", "length", "number", "num", "rank", "quarter"}
_AMOUNTS = {"sum", "avg", "value", "amount", "total", "balance", "revenue", "price", "cost", "income", "cash"}
_DATES = {"date", "start", "end", "at", "day", "created", "updated"}


class _Token(NamedTuple):
    text: str
    keyword: str  # in capitals; empty where the text can only be a name
    depth: int
    start: int
    end: int


class Statement:
    """A Cypher query, split into tokens. Nothing checks that it is valid."""

    def __init__(self, query: str) -> None:
        self._query = query
        self._tokens = list(_tokens(query))

    @property
    def writes(self) -> bool:
        return any(token.keyword in _WRITES for token in self._tokens)

    def made_up_rows(self, key: str, parameters: Mapping[str, Any]) -> list[dict[str, Any]]:
        """Rows that fit the RETURN clause, seeded by `key`. There are none if the query returns nothing."""
        starts = [index for index, token in enumerate(self._tokens) if token.keyword == "RETURN" and not token.depth]
        if not starts:
            return []
        tail = self._tokens[starts[-1] + 1 :]
        stop = next((i for i, each in enumerate(tail) if each.keyword in _ENDS_RETURN and not each.depth), len(tail))
        columns = dict(islice(self._columns(tail[:stop]), _MOST_COLUMNS))
        has_source = any(token.keyword in ("MATCH", "UNWIND", "CALL") for token in self._tokens)
        is_one_row = not has_source or all(_AGGREGATE.search(expression) for expression in columns.values())
        count = min(1 if is_one_row else _MOST_ROWS, _limit(tail[stop:], parameters)) if columns else 0
        return [
            {
                name: _value(name, expression, row + 1, noise(f"{key}/{row}/{name}"), parameters)
                for name, expression in columns.items()
            }
            for row in range(count)
        ]

    def _columns(self, clause: list[_Token]) -> Iterator[tuple[str, str]]:
        """Each column's name and expression."""
        items: list[list[_Token]] = [[]]
        for token in clause[1:] if clause and clause[0].keyword == "DISTINCT" else clause:
            if token.text == "," and not token.depth:
                items.append([])
            else:
                items[-1].append(token)
        for item in filter(None, items):
            if [token.text for token in item] == ["*"]:
                yield from ((name, name) for name in self._variables())
                continue
            has_alias = len(item) > 2 and item[-2].keyword == "AS"
            expression = self._query[item[0].start : item[-3 if has_alias else -1].end]
            yield item[-1].text.strip("`") if has_alias else expression, expression

    def _variables(self) -> Iterator[str]:
        """The names that the patterns give to nodes and relationships."""
        for before, opening, name in zip(self._tokens, self._tokens[1:], self._tokens[2:], strict=False):
            is_pattern = before.keyword in ("MATCH", ",", "-", ">", "=") and opening.text in "(["
            if is_pattern and name.text.isidentifier():
                yield name.text


def _tokens(query: str) -> Iterator[_Token]:
    depth, previous = 0, ""
    for found in _TOKEN.finditer(query):
        if found["comment"]:
            continue
        text = found[0]
        depth = max(0, depth - (text in ")]}"))
        is_name = text.isidentifier() and (previous in (".", ":", "AS") or query.startswith(":", found.end()))
        yield _Token(text, "" if is_name else text.upper(), depth, *found.span())
        depth += text in "([{"
        previous = text.upper()


def _limit(tail: list[_Token], parameters: Mapping[str, Any]) -> int:
    for keyword, amount in pairwise(tail):
        if keyword.keyword == "LIMIT":
            limit = _constant(amount.text, parameters)
            return limit if isinstance(limit, int) else _MOST_ROWS
    return _MOST_ROWS


def _constant(expression: str, parameters: Mapping[str, Any]) -> Any:
    """The value of a literal or a parameter; None for any other expression."""
    if re.fullmatch(r"-?[0-9]{1,18}(\.[0-9]{1,18})?", expression):
        return float(expression) if "." in expression else int(expression)
    if re.fullmatch(r"'[^'\\]*'|\"[^\"\\]*\"", expression):
        return expression[1:-1]
    return (
        parameters.get(expression[1:])
        if expression[0] == "$"
        else {"true": True, "false": False}.get(expression.lower())
    )


def _value(name: str, expression: str, row: int, bits: int, parameters: Mapping[str, Any]) -> Any:
    """A value of the type that the column's function or name suggests."""
    if (constant := _constant(expression, parameters)) is not None or expression.lower() == "null":
        return constant
    function = expression.partition("(")[0].strip().lower() if "(" in expression else None
    words = [word.lower() for word in _WORD.findall(name[-100:])] or ["value"]
    own = [word.lower() for word in _WORD.findall(expression[-100:].rpartition(".")[2])] if "." in expression else []
    if function in ("collect", "labels", "keys"):
        return [f"Made-up {words[-1]} {row}"]
    if expression.isidentifier() and len(expression) <= 2:
        return {"identifier": f"made-up-{row}", "name": f"Made-up node {row}"}
    for hint in (function, words[-1], *own[-1:]):
        if hint in _COUNTS:
            return 1 + bits % 4 if hint == "quarter" else 1 + bits % 500
        if hint in _AMOUNTS:
            return (10_000 + bits % 900_000_000) / 100
        if hint in _DATES:
            return (date(2025, 12, 31) - timedelta(bits % 730)).isoformat()
        if hint == "year":
            return 2025 - bits % 5
    return bool(bits & 1) if (own or words)[0] in ("is", "has") else f"Made-up {words[-1]} {row}"
