"""A case: a world and its faults."""

import json
from collections.abc import Mapping
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from mockserver.faults.fault import ODD_TEXT, Outcome

FaultData = Mapping[str, Any]  # a fault as a scenario file has it

# These leave a run's answer as it is, and change only the flags that say "cut short".
FLAG_OUTCOMES = (Outcome.CEILING, Outcome.STEP_LIMIT, Outcome.WHOLE)
# These change what is true. Every other fault changes how the truth arrives, or whether it does.
_CHANGES_TRUTH = (Outcome.CHEAPER, "vary_items")


class Case(Struct, frozen=True):
    """With no faults and no world of its own, it is the baseline."""

    dialect: str
    faults: tuple[FaultData, ...] = ()
    world: str | Mapping[str, Any] | None = None  # a scenario's name or keys, layered over the user's own

    @property
    def key(self) -> str:
        return json.dumps([self.dialect, self.faults, self.world], sort_keys=True)

    @property
    def is_baseline(self) -> bool:
        return not self.faults and self.world is None

    @property
    def oddly_named(self) -> list[str]:
        """The ids of the users and graphs to which its world gives an awkward name."""
        world = self.world if isinstance(self.world, Mapping) else {}
        named = (*world.get("users", ()), *world.get("graphs", ()))
        return [each["id"] for each in named if each.get("name") == ODD_TEXT]

    @property
    def effects(self) -> list[str]:
        return [effect for fault in self.faults for effect in effects_of(fault)]

    @property
    def calm(self) -> "Case":
        """The same truth, with nothing in its way. A named scenario holds its own faults, so it goes whole."""
        kept = tuple(fault for fault in self.faults if set(effects_of(fault)) <= set(_CHANGES_TRUTH))
        return Case(self.dialect, kept, None if isinstance(self.world, str) else self.world)

    def has(self, *effects: str) -> bool:
        return not set(effects).isdisjoint(self.effects)

    def plus(self, fault: FaultData) -> "Case":
        """The first fault that fits a request takes it, so those with a position go first, and outcomes are joined."""
        for index, earlier in enumerate(self.faults):
            if "outcome" in earlier and "outcome" in fault and _position(earlier) == _position(fault):
                return self.changed(index, outcome=[*effects_of(earlier), *effects_of(fault)])
        return replace(self, faults=tuple(sorted((*self.faults, fault), key=lambda each: "nth" not in each)))

    def without(self, *effects: str) -> "Case":
        kept: list[FaultData] = []
        for fault in self.faults:
            others = [effect for effect in effects_of(fault) if effect not in effects]
            if others and "outcome" in fault and "do" not in fault:
                kept.append({**fault, "outcome": others[0] if len(others) == 1 else others})
            elif others:
                kept.append(fault)
        return replace(self, faults=tuple(kept))

    def changed(self, index: int, **keys: Any) -> "Case":
        """A copy in which one fault has other keys. None takes a key out."""
        fault = {key: value for key, value in {**self.faults[index], **keys}.items() if value is not None}
        return replace(self, faults=(*self.faults[:index], fault, *self.faults[index + 1 :]))

    def as_scenario(self) -> dict[str, Any]:
        """The keys of a scenario file that makes this case happen."""
        world = {"use": [self.world]} if isinstance(self.world, str) else self.world or {}
        return {"dialect": self.dialect, **world, **({"faults": list(map(dict, self.faults))} if self.faults else {})}


class Play(Struct, frozen=True):
    """One run of the client that the engine asks a driver for."""

    case: Case
    repeat: int = 0  # tells a case's plays apart
    is_plain: bool = False  # the client must run as the user starts it, with no shortcut
    is_marked: bool = True  # answers start with a mark

    @property
    def key(self) -> str:
        return f"{self.case.key} {self.repeat} {self.is_marked}"


def effects_of(fault: FaultData) -> list[str]:
    """Its kind and its outcomes, or else its status."""
    outcome = fault.get("outcome", [])
    named = [*([fault["do"]] if "do" in fault else []), *([outcome] if isinstance(outcome, str) else outcome)]
    return named or [str(fault.get("status", "delay"))]


def _position(fault: FaultData) -> tuple[Any, ...]:
    return fault.get("route"), fault.get("nth"), fault.get("for_good")
