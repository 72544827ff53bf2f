"""YAML 1.2 with line numbers, built from libyaml's events.

PyYAML's own loader reads `no` and `12:30` by the rules of 1.1, lets a repeated key win silently, and recurses in C.
"""

import json
import math
import re
from codecs import BOM_UTF8, BOM_UTF16_BE, BOM_UTF16_LE
from contextlib import suppress
from typing import Any, NoReturn

import yaml
from msgspec import Struct, field

from mockserver import limits
from mockserver.scenario.problems import Problem, ScenarioError, key_name
from mockserver.scenario.source import Source
from mockserver.text import show

_WORDS: dict[str, bool | None] = {
    **dict.fromkeys(("", "~", "null", "Null", "NULL")),
    **dict.fromkeys(("true", "True", "TRUE"), True),
    **dict.fromkeys(("false", "False", "FALSE"), False),
}
_NUMBER = re.compile(
    r"(?P<decimal>[-+]?[0-9]+)|(?P<prefixed>0o[0-7]+|0x[0-9a-fA-F]+)"
    r"|(?P<float>[-+]?(\.[0-9]+|[0-9]+(\.[0-9]*)?)([eE][-+]?[0-9]+)?)|[-+]?\.(inf|Inf|INF)|\.(nan|NaN|NAN)"
)
_TEXT_TAGS = ("!", "tag:yaml.org,2002:str")
_PLAIN_TAGS = tuple(f"tag:yaml.org,2002:{name}" for name in ("int", "float", "bool", "null", "map", "seq"))
# A pair of escapes for one character, as json.dumps writes an emoji; or U+007F-9F, U+2028-9 or U+FFFE-F in UTF-8.
_JSON_ONLY = re.compile(
    rb"\\u[dD][89abAB][0-9a-fA-F]{2}\\u[dD][c-fC-F][0-9a-fA-F]{2}|\x7f|\xc2[\x80-\x9f]|\xe2\x80[\xa8\xa9]|\xef\xbf[\xbe\xbf]"
)
_ESCAPE_OR_JSON_ONLY = re.compile(rb"\\\\|" + _JSON_ONLY.pattern)
_NOT_ASCII = re.compile(rb"[\x80-\xff]")
_MERGE = object()
_TOO_DEEP = (f"nested more than {limits.NESTING} deep", "Flatten the value.")
_SYNTAX_REMEDY = "Check the indentation, and put text that holds ': ' or starts with a sign in quotes."
# Causes that are hard to see, and that libyaml doesn't name.
_CULPRITS = {
    b"\t": "has a tab; indent with spaces",
    "\N{NO-BREAK SPACE}".encode(): "has a no-break space; type a plain one",
    b"// ": "has a // comment; start a comment with #",
    b"```": "has a Markdown fence; remove it",
}


class _Node(Struct):
    value: Any
    line: int
    size: int = 1  # nodes, with aliases expanded; a long text counts as many
    height: int = 0
    text: str | None = None  # a scalar as written


class _Open(Struct):
    node: _Node
    lines: Any
    anchor: str | None
    key: Any = None
    key_line: int = 0
    merged: list[Any] = field(default_factory=list)
    merge_line: int = 0


def read_yaml(source: Source, content: bytes) -> None:
    """Fill in `source`. Raises ScenarioError if the rest of the file can't be read."""
    reader = _Reader(source)
    try:
        for event in yaml.parse(_with_json_strings(content), yaml.CSafeLoader):
            reader.take(event)
    except yaml.MarkedYAMLError as error:
        line, began = error.problem_mark.line + 1 if error.problem_mark else 1, error.context_mark
        if "nesting depth" in str(error.problem):
            # libyaml looks ahead, and can meet its own limit before an event meets ours.
            reader.give_up(line, *_TOO_DEEP)
        if "Unicode character escape" in str(error.problem):
            reader.give_up(line, "an escape stands for half a character", "Write the whole character, or remove it.")
        context = f" ({error.context} that starts on line {began.line + 1})" if began else ""
        reader.give_up(line, f"not valid YAML: {error.problem}{context}", _syntax_remedy(content, line))
    except yaml.reader.ReaderError as error:
        line = content.count(b"\n", 0, error.position) + 1
        reader.give_up(line, f"not readable as text: {error.reason}", "Save the file as UTF-8.")


def _with_json_strings(content: bytes) -> bytes:
    """Rewrite what JSON and YAML 1.2 allow in double quotes, and libyaml refuses or takes for a line break."""
    if content.startswith((BOM_UTF16_BE, BOM_UTF16_LE)) or not _JSON_ONLY.search(content):
        return content
    # Elsewhere the same characters mean something else, so the quotes are found first, in a copy without them.
    # The copy is all ASCII, so that the scanner's indexes are offsets in `content`.
    masked = _NOT_ASCII.sub(b"x", _JSON_ONLY.sub(lambda found: b"x" * len(found[0]), content.removeprefix(BOM_UTF8)))
    content, done = content.removeprefix(BOM_UTF8), 0
    parts: list[bytes] = []
    with suppress(yaml.YAMLError):  # which the reader meets too, and reports
        for token in yaml.scan(masked, yaml.CSafeLoader):
            if isinstance(token, yaml.ScalarToken) and token.style == '"':
                start, end = token.start_mark.index, token.end_mark.index
                parts += content[done:start], _ESCAPE_OR_JSON_ONLY.sub(_yaml_escape, content[start:end])
                done = end
    return b"".join([*parts, content[done:]])


def _yaml_escape(found: re.Match[bytes]) -> bytes:
    return found[0] if found[0] == b"\\\\" else b"\\U%08x" % ord(json.loads(b'"%b"' % found[0]))


def _syntax_remedy(content: bytes, line: int) -> str:
    nearby = list(enumerate(content.split(b"\n", line)[:line], 1))[-2:]
    causes = (f"Line {number} {cause}." for number, text in nearby for sign, cause in _CULPRITS.items() if sign in text)
    return next(causes, _SYNTAX_REMEDY)


class _Reader:
    def __init__(self, source: Source) -> None:
        self._source = source
        self._open: list[_Open] = []
        self._anchors: dict[str, _Node] = {}
        self._size = 0

    def take(self, event: Any) -> None:
        kind, line = type(event), event.start_mark.line + 1
        if kind is yaml.ScalarEvent:
            node = _Node(self._scalar(event, line), line, 1 + len(event.value) // 100, 0, event.value)
            self._count(node)
            self._place(node, event.anchor)
        elif kind is yaml.MappingStartEvent or kind is yaml.SequenceStartEvent:
            self._check_tag(event.tag, line)
            value: Any = {} if kind is yaml.MappingStartEvent else []
            lines = self._source.lines[id(value)] = type(value)()
            node = _Node(value, line, height=1)
            self._count(node)
            self._open.append(_Open(node, lines, event.anchor))
        elif kind is yaml.MappingEndEvent or kind is yaml.SequenceEndEvent:
            closed = self._open.pop()
            self._merge(closed)
            self._place(closed.node, closed.anchor)
        elif kind is yaml.AliasEvent:
            target = self._anchors.get(event.anchor)
            if target is None:
                remedy = f"Define &{event.anchor} above and outside this place, or put the text in quotes."
                self.give_up(line, f"the alias *{event.anchor} has no finished anchor", remedy)
            node = _Node(target.value, line, target.size, target.height, target.text)
            self._count(node)
            self._place(node, None)

    def give_up(self, line: int, message: str, remedy: str) -> NoReturn:
        raise ScenarioError([*self._source.problems, Problem(self._source.name, line, "", message, remedy)])

    def _report(self, line: int, message: str, remedy: str) -> None:
        keys = (len(each.lines) if isinstance(each.lines, list) else each.key for each in self._open)
        key = key_name(tuple(key for key in keys if isinstance(key, (str, int))))
        self._source.problems.append(Problem(self._source.name, line, key, message, remedy))

    def _count(self, node: _Node) -> None:
        self._size += node.size
        if self._size > limits.SCENARIO_NODES:
            message = f"more than {limits.SCENARIO_NODES:,} nodes with aliases expanded"
            self.give_up(node.line, message, "Use fewer aliases, or audit.generate for a long history.")
        if len(self._open) + node.height > limits.NESTING:
            self.give_up(node.line, *_TOO_DEEP)

    def _check_tag(self, tag: str | None, line: int) -> None:
        if tag is not None and tag not in _PLAIN_TAGS:
            self._report(line, f"the tag {show(tag)} is not supported", "Remove it, or put the text in quotes.")

    def _scalar(self, event: Any, line: int) -> Any:
        text = event.value
        if event.tag in _TEXT_TAGS or (event.style and event.tag is None):
            return text
        self._check_tag(event.tag, line)
        if self._expects_key():
            return _MERGE if text == "<<" else text
        if text in _WORDS:
            return _WORDS[text]
        number = _NUMBER.fullmatch(text)
        if number is None:
            return text
        if number["float"] and math.isfinite(float(text)):
            return float(text)
        if (number["decimal"] or number["prefixed"]) and len(text) < 25:
            integer = int(text, 10 if number["decimal"] else 0)
            if -(2**63) <= integer < 2**64:  # the range of orjson, so whatever was recorded opens
                return integer
        self._report(line, f"JSON can't hold the number {show(text)}", "Put it in quotes if it is text.")
        return text

    def _expects_key(self) -> bool:
        return bool(self._open) and self._open[-1].key is None and isinstance(self._open[-1].lines, dict)

    def _place(self, node: _Node, anchor: str | None) -> None:
        if anchor is not None:
            self._anchors[anchor] = node
        if not self._open:
            self._set_root(node)
            return
        parent = self._open[-1]
        parent.node.size += node.size
        parent.node.height = max(parent.node.height, node.height + 1)
        if isinstance(parent.lines, list):
            parent.node.value.append(node.value)
            parent.lines.append(node.line)
        elif parent.key is None:
            if node.text is None:
                self.give_up(node.line, "a key is a list or mapping", "Put text that starts with { or [ in quotes.")
            parent.key, parent.key_line = _MERGE if node.value is _MERGE else node.text, node.line
        else:
            self._set_value(parent, node)
            parent.key = None

    def _set_root(self, node: _Node) -> None:
        if self._source.data is None:
            self._source.data = node.value
        elif node.value is not None:
            self.give_up(node.line, "a second YAML document starts here", "Remove the --- line, or use two files.")

    def _set_value(self, parent: _Open, node: _Node) -> None:
        first_line = parent.merge_line if parent.key is _MERGE else parent.lines.get(parent.key)
        if first_line:
            name = "<<" if parent.key is _MERGE else parent.key
            message = f"the key {show(name)} is written twice, on lines {first_line} and {parent.key_line}"
            self._report(parent.key_line, message, "Keep one.")
        elif parent.key is _MERGE:
            parent.merged = node.value if isinstance(node.value, list) else [node.value]
            parent.merge_line = parent.key_line
        else:
            parent.node.value[parent.key] = node.value
            parent.lines[parent.key] = parent.key_line

    def _merge(self, closed: _Open) -> None:
        for base in closed.merged:
            if not isinstance(base, dict):
                self._report(closed.merge_line, f"<< merges mappings, not {show(base)}", "Write <<: *anchor.")
                continue
            for key in [key for key in base if key not in closed.lines]:
                closed.node.value[key] = base[key]
                closed.lines[key] = self._source.lines[id(base)][key]
