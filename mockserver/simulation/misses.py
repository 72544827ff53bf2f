"""Why no rule or stub takes a request: the one that came nearest, and what it lost by."""

from collections.abc import Iterable
from itertools import islice
from typing import Any

from msgspec import Struct

from mockserver.scenario.patterns import SlowPattern
from mockserver.simulation.refusal import Refusal, mock_error
from mockserver.text import shorten

# One that wants another text or GraphQL operation is about something else, however well the rest fits.
_SUBJECTS = {"message", "query", "body.operationName"}
_MOST_REASONS = 10


class Miss(Struct, frozen=True):
    """A rule or stub, by its name, and how a request differs from what it takes."""

    name: str
    places: list[str]  # such as "user" or "body.variables.page"
    reasons: Iterable[str]  # one for each place; a generator, as only the nearest is put into words

    def for_journal(self) -> dict[str, Any]:
        return {"rule": self.name, "reasons": list(islice(self.reasons, _MOST_REASONS))}


def nearest(misses: Iterable[Miss]) -> Miss | None:
    return min(misses, key=lambda miss: (not _SUBJECTS.isdisjoint(miss.places), len(miss.places)), default=None)


def too_slow(name: str, error: SlowPattern) -> Refusal:
    """The refusal of a request on which a regex of this rule or stub took too long."""
    return mock_error(f"{shorten(name)}: {error}")
