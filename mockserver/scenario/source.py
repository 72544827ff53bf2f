"""One scenario document as plain values, and where each came from."""

import logging
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from msgspec import Struct, field

from mockserver.scenario.problems import KeyPath, Problem, ScenarioError, key_name, refused

Stamp = tuple[int, int, int] | None


class Source(Struct, eq=False):
    """A document's values, the line of each, and what was found wrong with it."""

    name: str
    data: Any = None
    path: Path | None = None  # resolved; None if the document came as an object
    # By the id of each mapping and list in `data`: the line of each key or item.
    lines: dict[int, Any] = field(default_factory=dict)
    problems: list[Problem] = field(default_factory=list)
    estimated_bytes: int = 0  # of the document and all that is built from it

    def report(self, path: KeyPath, message: str, remedy: str) -> None:
        self.problems.append(Problem(self.name, self.line_of(path), key_name(path), message, remedy))

    def notify(self, path: KeyPath, message: str, remedy: str) -> None:
        """Log something that the author should know, and that doesn't stop the document from loading."""
        notice = Problem(self.name, self.line_of(path), key_name(path), message, remedy)
        logging.getLogger("mockserver").warning("Notice: %s", notice)

    def line_of(self, path: KeyPath) -> int | None:
        if self.path is None and not self.lines:
            return None
        line, value = 1, self.data
        for key in path:
            line, value = self.lines[id(value)][key], value[key]
        return line


def mappings(parent: Any, key: str) -> list[tuple[int, dict[str, Any]]]:
    """The mappings in the list `parent[key]`, with their indexes, of data that may not be valid."""
    items = parent.get(key) if isinstance(parent, dict) else None
    return [pair for pair in enumerate(items) if isinstance(pair[1], dict)] if isinstance(items, list) else []


def nodes(value: Any) -> Iterator[Any]:
    """A value and every value inside it, in no set order."""
    waiting = [value]
    while waiting:
        yield (node := waiting.pop())
        if isinstance(node, (Mapping, list, tuple)):
            waiting += node.values() if isinstance(node, Mapping) else node


def stamp_of(path: Path) -> Stamp:
    """What changes when a file is saved. None if there is no such file."""
    try:
        status = path.stat()
    except (OSError, ValueError):
        return None
    return status.st_ino, status.st_mtime_ns, status.st_size


def unreadable(path: Path | str, error: Exception) -> ScenarioError:
    return refused(str(path), f"can't be read: {getattr(error, 'strerror', None) or error}", "Check the path.")
