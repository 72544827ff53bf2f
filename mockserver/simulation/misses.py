"""Why no rule or stub takes a request: the one that came nearest, and what it lost by."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

from mockserver.scenario.patterns import SlowPattern
from mockserver.simulation.refusal import mock_error
from mockserver.text import shorten

# One that wants another text or GraphQL operation is about something else, however well the rest fits.
_SUBJECTS = ("message", "query", "body.operationName")
_MOST_REASONS = 10


class Difference(NamedTuple):
    """One thing that a rule or stub wants, and the request lacks."""

    place: str  # such as "user" or "body.variables.page"
    reason: Callable[[], str]  # worded only for the nearest


class Miss(NamedTuple):
    """A rule or stub, by its name, and how a request differs from what it takes."""

    name: str
    differences: list[Difference]

    def for_journal(self) -> dict[str, Any]:
        return {"rule": self.name, "reasons": [each.reason() for each in self.differences[:_MOST_REASONS]]}


def nearest(misses: Iterable[Miss]) -> Miss | None:
    def distance(miss: Miss) -> tuple[bool, int]:
        return any(each.place in _SUBJECTS for each in miss.differences), len(miss.differences)

    return min(misses, key=distance, default=None)


@contextmanager
def trying(name: str) -> Iterator[None]:
    """Refuse the request if a regex of this rule or stub takes too long on it."""
    try:
        yield
    except SlowPattern as error:
        raise mock_error(f"{shorten(name)}: {error}") from None
