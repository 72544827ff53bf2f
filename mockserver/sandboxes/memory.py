"""Holds the server to its byte budgets. The heaviest sandbox gives way, so a quiet one keeps what it has."""

from mockserver import limits
from mockserver.sandboxes.registry import Sandboxes
from mockserver.traffic.journal import Journal


def all_journals(sandboxes: Sandboxes) -> list[Journal]:
    archived = sandboxes.archive.journals if sandboxes.archive else ()
    return [*archived, *(sandbox.journal for sandbox in sandboxes.by_name.values())]


class MemoryLimiter:
    def __init__(self, sandboxes: Sandboxes) -> None:
        self._sandboxes = sandboxes
        self._unweighed = 0

    def spend(self, size: int) -> None:
        """Weighing every sandbox is too much for each request, so it is done once in a hundredth of the budget."""
        self._unweighed += size
        if self._unweighed > limits.JOURNAL_BYTES // 100:
            self._unweighed = 0
            self._trim_journals()
            self._trim_state()

    def _trim_journals(self) -> None:
        journals = all_journals(self._sandboxes)
        excess = sum(journal.estimated_bytes for journal in journals) - limits.JOURNAL_BYTES
        while excess > 0:
            heaviest = max(journals, key=lambda journal: journal.estimated_bytes)
            before = heaviest.estimated_bytes
            while heaviest.estimated_bytes > max(before - excess, before * 0.9):
                heaviest.drop_oldest()
            excess -= before - heaviest.estimated_bytes

    def _trim_state(self) -> None:
        simulations = [sandbox.service.simulation for sandbox in self._sandboxes.by_name.values()]
        while sum(simulation.estimated_bytes for simulation in simulations) > limits.STATE_BYTES:
            max(simulations, key=lambda simulation: simulation.estimated_bytes).evict_oldest()
