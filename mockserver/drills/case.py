"""A case: the dialect, scenario and faults of one run of a command."""

import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any

from mockserver.faults.fault import Outcome

FaultData = Mapping[str, Any]  # a fault as a scenario file has it

# These leave a run's answer as it is, and change only the flags that say "cut short".
FLAG_OUTCOMES = (Outcome.CEILING, Outcome.STEP_LIMIT, Outcome.WHOLE)
# With these the reply is still one that the contract allows, and the job can still be done.
VARIATIONS = (Outcome.SLOW, "nullify", "omit", "extend", "split")


@dataclass(frozen=True, slots=True)
class Case:
    """With no faults and no scenario, it is the baseline."""

    dialect: str
    faults: tuple[FaultData, ...] = ()
    scenario: str | Mapping[str, Any] | None = None  # layered over the user's own world

    @property
    def key(self) -> str:
        return json.dumps([self.dialect, self.faults, self.scenario], sort_keys=True)

    @property
    def is_baseline(self) -> bool:
        return not self.faults and self.scenario is None

    def has(self, *effects: str) -> bool:
        """Whether a fault has one of these as its `do` or among its outcomes."""
        return any(effect in effects for fault in self.faults for effect in effects_of(fault))

    def plus(self, fault: FaultData) -> "Case":
        """The first fault that fits a request takes it, so two outcomes of one run become one fault."""
        for index, earlier in enumerate(self.faults):
            if "outcome" in earlier and "outcome" in fault and _place(earlier) == _place(fault):
                both = {**earlier, "outcome": [*outcomes_of(earlier), *outcomes_of(fault)]}
                return replace(self, faults=(*self.faults[:index], both, *self.faults[index + 1 :]))
        return replace(self, faults=(*self.faults, fault))

    def without(self, *effects: str) -> "Case":
        """The same case, but for these kinds and outcomes."""
        kept: list[FaultData] = []
        for fault in self.faults:
            outcomes = [outcome for outcome in outcomes_of(fault) if outcome not in effects]
            if outcomes:
                kept.append({**fault, "outcome": outcomes[0] if len(outcomes) == 1 else outcomes})
            elif "outcome" not in fault and fault.get("do") not in effects:
                kept.append(fault)
        return replace(self, faults=tuple(kept))

    def with_fault(self, index: int, change: Callable[[FaultData], FaultData | None]) -> "Case":
        """A copy with one fault changed, or taken out if `change` gives None."""
        changed = change(self.faults[index])
        return replace(self, faults=(*self.faults[:index], *([changed] if changed else []), *self.faults[index + 1 :]))

    def as_scenario(self) -> dict[str, Any]:
        """The keys of a scenario file that makes this case happen."""
        return {"dialect": self.dialect, **({"faults": [dict(fault) for fault in self.faults]} if self.faults else {})}


def outcomes_of(fault: FaultData) -> list[str]:
    outcome = fault.get("outcome", [])
    return [outcome] if isinstance(outcome, str) else list(outcome)


def effects_of(fault: FaultData) -> list[str]:
    return [*([fault["do"]] if "do" in fault else []), *outcomes_of(fault)]


def _place(fault: FaultData) -> tuple[Any, ...]:
    return fault.get("route"), fault.get("nth"), fault.get("for_good")
