"""Noise: whatever varies in a client's output when the world doesn't."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

from mockserver.hunt.observation import LOG
from mockserver.hunt.outputs import NAME, Line

Words = tuple[str, ...]


class Noise:
    """The words and numbers that differed between plays of one case, and so mean nothing in any other."""

    def __init__(self, groups: Iterable[Sequence[Sequence[Line]]]) -> None:
        """Each group holds the lines of several plays of one case."""
        self._templates: dict[int, set[Words]] = defaultdict(set)  # by their length; NAME is any word
        self._cells: set[tuple[Words, int]] = set()
        self._unsteady: set[Words] = set()  # lines that come and go
        self.shuffles = False  # the order of lines varies
        for first, *others in groups:
            for other in others:
                self._learn_words(first, other)
                self._learn_numbers(first, other)

    def _learn_words(self, first: Sequence[Line], other: Sequence[Line]) -> None:
        counts = [Counter(map(self.words, lines)) for lines in (first, other)]
        spare = list((counts[1] - counts[0]).elements())
        for words in list((counts[0] - counts[1]).elements())[:200]:
            if twin := next((each for each in spare if len(each) == len(words)), None):
                spare.remove(twin)
                self._templates[len(words)].add(tuple(a if a == b else NAME for a, b in zip(words, twin, strict=True)))
        counts = [Counter(map(self.words, lines)) for lines in (first, other)]
        self._unsteady |= {*(counts[0] - counts[1]), *(counts[1] - counts[0])}

    def _learn_numbers(self, first: Sequence[Line], other: Sequence[Line]) -> None:
        one, two = (self._numbers(lines) for lines in (first, other))
        self._cells |= {place for place in one if one[place] != two.get(place, one[place])}
        self.shuffles |= self._steady(first) != self._steady(other)

    def _numbers(self, lines: Sequence[Line]) -> dict[tuple[Words, int], list[str]]:
        numbers = defaultdict(list)
        for line in lines:
            for index, cell in enumerate(line.cells):
                numbers[self.words(line), index].append(cell.text)
        return {place: sorted(texts) for place, texts in numbers.items()}

    def words(self, line: Line) -> Words:
        """The output's name and the line's words, with NAME for those that are noise."""
        words = (line.output, *line.words)
        for template in self._templates.get(len(words), ()):
            if all(wanted in (NAME, word) for wanted, word in zip(template, words, strict=True)):
                return template
        return words

    def is_steady(self, line: Line, index: int) -> bool:
        return (self.words(line), index) not in self._cells

    def signature(self, line: Line) -> Words | None:
        """All that the line says, or None if it comes and goes by itself."""
        words = self.words(line)
        numbers = (cell.text for index, cell in enumerate(line.cells) if (words, index) not in self._cells)
        return None if words in self._unsteady else (*words, *numbers)

    def _steady(self, lines: Sequence[Line]) -> list[Words]:
        return [each for line in lines if line.output != LOG and (each := self.signature(line))]

    def differences(self, one: Sequence[Line], other: Sequence[Line]) -> tuple[list[Line], list[Line]]:
        """The lines of each that the other lacks, in whatever order."""
        return self._lacking(one, other), self._lacking(other, one)

    def _lacking(self, lines: Sequence[Line], others: Sequence[Line]) -> list[Line]:
        left, lacking = Counter(map(self.signature, others)), []
        for line in lines:
            left[signature := self.signature(line)] -= 1
            if signature and left[signature] < 0:
                lacking.append(line)
        return lacking

    def look_alike(self, one: Sequence[Line], other: Sequence[Line]) -> bool:
        """Whether a reader could not tell two outputs apart. A line's place counts, as under which heading it is."""
        one, other = ([_without_clocks(line) for line in lines] for lines in (one, other))
        return self.differences(one, other) == ([], []) and (self.shuffles or self._steady(one) == self._steady(other))


def _without_clocks(line: Line) -> Line:
    """Two baselines may fall in one second, so the seconds since 1970 can seem steady."""
    cells = (cell._replace(text="") if len(cell.text.partition(".")[0]) in (10, 13) else cell for cell in line.cells)
    return line._replace(cells=tuple(cells))
