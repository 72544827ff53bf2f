"""A measured ratio, and the bounds that it must reach and aims for."""

import operator
from dataclasses import dataclass
from typing import Literal

from benchmarks.script import print_table

Relation = Literal["at least", "above", "at most", "under"]
_HOLDS = {"at least": operator.ge, "above": operator.gt, "at most": operator.le, "under": operator.lt}


@dataclass(frozen=True)
class Target:
    """A ratio from this run, with the bound that it must reach and the one that it aims for."""

    measure: str
    ratio: float
    relation: Relation
    must: float | None = None
    aim: float | None = None
    form: str = "{:.2f}x"

    def verdict(self, bound: float | None) -> str:
        if bound is None:
            return ""
        outcome = "met" if _HOLDS[self.relation](self.ratio, bound) else "**missed**"
        return f"{self.relation} {self.form.format(bound)}: {outcome}"


def print_targets(targets: list[Target]) -> None:
    rows = [
        (each.measure, each.form.format(each.ratio), each.verdict(each.must), each.verdict(each.aim))
        for each in targets
    ]
    print_table("Targets", ("Measure", "Ratio", "Must reach", "Aim for"), rows)
