"""Decides which requests a fault hits."""

from collections.abc import Callable, Collection
from random import Random

from msgspec import Struct

from mockserver.faults.fault import Fault


class ActiveFault(Struct):
    """A fault in a sandbox, with its counts."""

    id: str
    fault: Fault
    random: Random
    seen: int = 0
    hits: int = 0

    def takes_request(self) -> bool:
        """Whether it hits a request on its route that no earlier fault took."""
        fault = self.fault
        self.seen += not fault.counts_all
        spent = self.seen - fault.skip - 1 if fault.counts_all else self.hits
        is_due = self.seen > fault.skip and (fault.times is None or spent < fault.times)
        return is_due and (fault.rate is None or self.random.random() < fault.rate)


class FaultTable:
    """A sandbox's faults: those added to it, newest first, then the scenario's. The first that hits wins."""

    def __init__(self, faults: tuple[Fault, ...], seed: int) -> None:
        self.added = 0
        self.active: list[ActiveFault] = []
        self.load(faults, seed)

    def load(self, faults: tuple[Fault, ...], seed: int) -> None:
        """Replace the scenario's faults, and keep the added ones."""
        self._seed = seed
        self.active = [each for each in self.active if each.id.startswith("added")] + [
            ActiveFault(f"scenario-{index + 1}", fault, Random(f"{seed}/fault/{index}"))
            for index, fault in enumerate(faults)
        ]

    def add(self, fault: Fault) -> None:
        self.added += 1
        self.active.insert(
            0, ActiveFault(f"added-{self.added}", fault, Random(f"{self._seed}/added fault/{self.added}"))
        )

    def remove(self, fault_id: str) -> bool:
        """False if there is no such fault."""
        before, self.active = len(self.active), [each for each in self.active if each.id != fault_id]
        return len(self.active) < before

    def pick(self, names: Collection[str], needs_credential: bool, operator: Callable[[], str | None]) -> Fault | None:
        """The fault that hits a request. `names` are its route's group and operation id."""
        fitting = [
            each
            for each in self.active
            if (each.fault.route == "any" or each.fault.route in names)
            and (each.fault.operator is None or each.fault.operator == operator())
        ]
        for each in fitting:
            each.seen += each.fault.counts_all
        for each in fitting:
            if (needs_credential or each.fault.status not in (401, 403)) and each.takes_request():
                each.hits += 1
                return each.fault
        return None
