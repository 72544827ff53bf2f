"""Keeps a mock within its memory limits. The largest sandbox drops data first, so a quiet one keeps what it has."""

from mockserver import limits
from mockserver.sandboxes.registry import Sandboxes
from mockserver.traffic.journal import Journal


def all_journals(sandboxes: Sandboxes) -> list[Journal]:
    archived = sandboxes.archive.journals if sandboxes.archive else ()
    return [*archived, *(sandbox.journal for sandbox in sandboxes.by_name.values())]


class MemoryLimiter:
    """Drops the oldest traffic and state of the largest sandboxes when all together pass their limit."""

    def __init__(self, sandboxes: Sandboxes) -> None:
        self._sandboxes = sandboxes
        self._bytes_since_check = 0

    def spend(self, size: int) -> None:
        """Note new data. Adding up every sandbox is slow, so it is done once for each hundredth of the limit."""
        self._bytes_since_check += size
        if self._bytes_since_check > limits.JOURNAL_BYTES // 100:
            self._bytes_since_check = 0
            self._trim_journals()
            self._trim_state()

    def _trim_journals(self) -> None:
        journals = all_journals(self._sandboxes)
        excess = sum(journal.estimated_bytes for journal in journals) - limits.JOURNAL_BYTES
        while excess > 0:
            largest = max(journals, key=lambda journal: journal.estimated_bytes)
            before = largest.estimated_bytes
            while largest.estimated_bytes > max(before - excess, before * 0.9):
                largest.drop_oldest()
            excess -= before - largest.estimated_bytes

    def _trim_state(self) -> None:
        simulations = [sandbox.service.simulation for sandbox in self._sandboxes.by_name.values()]
        while sum(simulation.estimated_bytes for simulation in simulations) > limits.STATE_BYTES:
            max(simulations, key=lambda simulation: simulation.estimated_bytes).evict_oldest()
