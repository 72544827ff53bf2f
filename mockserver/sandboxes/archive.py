"""The traffic of sandboxes that were reset, deleted or evicted, for whoever checks or exports it at the end."""

from collections import deque

from mockserver import limits
from mockserver.traffic.journal import Journal
from mockserver.traffic.report import Report


class Archive:
    """The journals of sandboxes that are gone."""

    def __init__(self) -> None:
        self.journals: deque[Journal] = deque()
        # Of the journals that made room for newer ones.
        self.report = Report()

    def add(self, journal: Journal) -> None:
        journal.seal()
        if journal.total:
            self.journals.append(journal)
        if len(self.journals) > limits.SANDBOXES:
            oldest = self.journals.popleft()
            while oldest.entries:
                oldest.drop_oldest()
            self.report.merge(oldest.snapshot().report())
