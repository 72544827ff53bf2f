"""What is wrong with a scenario, written for its author."""

from collections.abc import Iterable
from dataclasses import dataclass

from mockserver.text import printable, shorten

KeyPath = tuple[str | int, ...]


@dataclass(frozen=True, slots=True)
class Problem:
    """One mistake in a scenario: where it is, what it is, and how to mend it."""

    file: str
    line: int | None
    key: str
    message: str
    remedy: str

    def __str__(self) -> str:
        place = self.file if self.line is None else f"{self.file}:{self.line}"
        return printable(": ".join(filter(None, (place, self.key, f"{self.message}. {self.remedy}"))))


class ScenarioError(ValueError):
    """A scenario can't be used. `problems` has every reason."""

    def __init__(self, problems: Iterable[Problem]) -> None:
        self.problems = tuple(dict.fromkeys(problems))
        super().__init__(self.problems)

    def __str__(self) -> str:
        return "\n".join(map(str, self.problems))


def refused(file: str, message: str, remedy: str, line: int | None = None, key: str = "") -> ScenarioError:
    """The error of a file that has one problem, after which no more of it can be read."""
    return ScenarioError([Problem(file, line, key, message, remedy)])


def key_name(path: KeyPath) -> str:
    return "".join(f"[{key}]" if isinstance(key, int) else f".{shorten(key)}" for key in path).removeprefix(".")
