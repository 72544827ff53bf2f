"""An index of rules or stubs by the exact values that they ask for, so that a request is tried on only a few."""

from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Iterator
from heapq import merge
from typing import Any, Generic, TypeVar

from mockserver.scenario.matching import Equals, Includes, Is, Text

Item = TypeVar("Item")
# The name of a part of a request, and then the keys and positions that lead into it.
Place = tuple[Any, ...]


def exact_values(place: Place, wanted: Any) -> Iterator[tuple[Place, Any]]:
    """The single values that a test, or a JSON value to be included, asks for. A test of another kind has none."""
    if isinstance(wanted, Is | Equals | Includes):
        yield from exact_values(place, wanted.wanted)
    elif isinstance(wanted, dict | list):
        for key, item in wanted.items() if isinstance(wanted, dict) else enumerate(wanted):
            yield from exact_values((*place, key), item)
    elif isinstance(wanted, str | int | float):
        yield place, wanted


class Shortlist(Generic[Item]):
    """Items in order. `asks_for` gives the values without which an item takes no request."""

    def __init__(self, items: Iterable[Item], asks_for: Callable[[Item], Iterable[tuple[Place, Any]]]) -> None:
        # By the places that they look at, and then by the values that they want there.
        self._items: dict[tuple[Place, ...], dict[tuple[Any, ...], deque[tuple[int, Item]]]] = defaultdict(dict)
        for position, item in enumerate(items):
            wanted = dict(asks_for(item))
            self._items[tuple(wanted)].setdefault(tuple(wanted.values()), deque()).append((position, item))

    def candidates(self, part: Callable[[str], Any], is_used_up: Callable[[Item], bool]) -> Iterator[Item]:
        """In order, the items that may take a request. `part` gives a part of the request by its name."""
        found = []
        for places, by_values in self._items.items():
            if alike := by_values.get(tuple(_value_at(part(name), keys) for name, *keys in places)):
                while alike and is_used_up(alike[0][1]):
                    alike.popleft()
                found.append(alike)
        return (item for _, item in merge(*found))


def _value_at(value: Any, keys: Iterable[Any]) -> Any:
    """None unless there is a single value."""
    try:
        for key in keys:
            value = value[key]
    except (LookupError, TypeError):
        return None
    return value.plain if isinstance(value, Text) else value if isinstance(value, str | int | float) else None
