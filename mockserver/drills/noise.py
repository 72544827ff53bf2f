"""Tells what a command shows from the noise around it: times, ids and whatever else differs between two runs."""

import re
from collections import Counter, defaultdict

# No small whole number is noise by itself, as "1 partial" may be how a client marks an answer.
_NOISE = re.compile(
    r"""
    \d{4}-\d\d-\d\d[t\ ]\d\d:\d\d[\d:.,]*(?:z|[+-]\d\d:?\d\d)?  # a date with its time
    | \d?\d:\d\d(?::\d\d)?(?:[.,]\d+)?                          # a time
    | \d+(?:\.\d+)?\ ?(?:[mµun]?s|secs?|seconds?)\b             # a duration
    | \d+\.\d{3,} | \d{5,}                                      # a measurement, a process id, a port
    | \b[0-9a-f]{8}(?:-?[0-9a-f]{4}){0,}(?:-[0-9a-f]{12})?\b    # a UUID or a hash
    """,
    re.VERBOSE | re.IGNORECASE,
)
_WORDS = re.compile(r"([\w#]+)")  # with #, as a random id is one word whether or not part of it looks like a number

_Parts = tuple[str, ...]  # a line split so that its words have the odd places


def without_noise(text: str) -> str:
    return _NOISE.sub("#", text)


class Noise:
    """What differed between a command's two baselines, and so means nothing when it differs in a third run."""

    def __init__(self, first: str, second: str) -> None:
        self._templates: set[_Parts] = set()
        self._places: dict[_Parts, set[frozenset[int]]] = defaultdict(set)  # of noisy words, by a line's punctuation
        lines = [without_noise(text).splitlines() for text in (first, second)]
        by_shape: list[dict[_Parts, list[_Parts]]] = [defaultdict(list), defaultdict(list)]
        for own, other, shapes in zip(lines, map(set, reversed(lines)), by_shape, strict=True):
            for parts in (tuple(_WORDS.split(line)) for line in own if line not in other):
                shapes[parts[::2]].append(parts)
        for shape, firsts in by_shape[0].items():
            for one, two in zip(firsts, by_shape[1][shape], strict=False):
                places = frozenset(index for index, pair in enumerate(zip(one, two, strict=True)) if len(set(pair)) > 1)
                self._places[shape].add(places)
                self._templates.add(_blanked(one, places))
        counts = self._lines(first), self._lines(second)
        self._unsteady = set((counts[0] - counts[1]) + (counts[1] - counts[0]))

    def is_same(self, one: str, other: str) -> bool:
        """Whether two outputs differ in noise alone. The order of lines doesn't count, as threads may print them."""
        counts = self._lines(one), self._lines(other)
        return set((counts[0] - counts[1]) + (counts[1] - counts[0])) <= self._unsteady

    def steady(self, line: str) -> str:
        """A line with # for its noise."""
        return self._steady(without_noise(line))

    def _lines(self, text: str) -> Counter[str]:
        return Counter(map(self._steady, without_noise(text).splitlines()))

    def _steady(self, line: str) -> str:
        if self._templates:
            parts = tuple(_WORDS.split(line))
            for places in sorted(self._places.get(parts[::2], ()), key=sorted):
                if (blanked := _blanked(parts, places)) in self._templates:
                    return "".join(blanked)
        return line


def _blanked(parts: _Parts, places: frozenset[int]) -> _Parts:
    return tuple("#" if index in places else part for index, part in enumerate(parts))
