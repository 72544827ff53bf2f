"""Reads what a command wrote to the files that --result names."""

import glob
import re
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from mockserver import limits
from mockserver.drivers.environment import CASE_DIR

_CASE_DIR = re.compile(rf"\${CASE_DIR}|\$\{{{CASE_DIR}\}}|%{CASE_DIR}%")

Contents = dict[Path, tuple[int, bytes]]  # when each file was last written, and what it holds


class ResultFiles:
    """The files of some glob patterns. They are the user's, so they are only ever read."""

    def __init__(self, patterns: Sequence[str]) -> None:
        self.patterns = patterns
        self.are_shared = False  # one lies outside the case's own folder
        self._appended: set[Path] = set()

    def read(self, case_dir: Path) -> Contents:
        """A relative pattern counts from the current folder and from the case's."""
        contents, room = {}, limits.OUTPUT_BYTES
        for pattern in self.patterns:
            spelled = _CASE_DIR.sub(lambda _: glob.escape(str(case_dir)), pattern)
            for root in (Path.cwd(), case_dir):
                for path in sorted(root / name for name in glob.glob(spelled, root_dir=root, recursive=True)):  # noqa: PTH207
                    with suppress(OSError):
                        if path.is_file() and path not in contents:
                            with path.open("rb") as file:
                                contents[path] = path.stat().st_mtime_ns, file.read(room)
                            room -= len(contents[path][1])
        return contents

    def written_since(self, before: Contents, case_dir: Path, *, learns: bool) -> dict[str, bytes]:
        """What one run wrote, by name. A baseline `learns` which files the command adds to, and doesn't replace."""
        written = {}
        for path, (time, content) in self.read(case_dir).items():
            earlier_time, earlier = before.get(path, (None, b""))
            if (time, content) == (earlier_time, earlier):
                continue  # an earlier case left it
            self.are_shared |= not path.is_relative_to(case_dir)
            if learns:
                has_grown = len(content) > len(earlier) > 0 and content.startswith(earlier)
                (self._appended.add if has_grown else self._appended.discard)(path)
            root = next((each for each in (case_dir, Path.cwd()) if path.is_relative_to(each)), path.parent)
            name = f"./{path.relative_to(root).as_posix()}"
            written[name] = content.removeprefix(earlier) if path in self._appended else content
        return written
