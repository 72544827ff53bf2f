"""The settings of a run and the servers that it measures, which every section is given."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from statistics import median
from typing import Any

from benchmarks.compare import peers
from benchmarks.compare.installs import RELEASED_COMMIT, Install, install, install_released
from benchmarks.servers import OURS, ROOT, Program, ours, start_ms, world

RELEASED = f"mockserver at {RELEASED_COMMIT}"
# How much worse than the released commit's a figure may be.
ALLOWANCE = 0.15


@dataclass
class Bench:
    """One run's scratch folder and settings. Each install is made when a section first needs it."""

    folder: Path
    rounds: int
    seconds: int
    starts: int
    warm_up_share: float
    requests: int
    exchanges: int
    suite_rounds: int
    released_max_time: int

    @cached_property
    def _our_install(self) -> Install:
        return install(self.folder / "ours", str(ROOT))

    @cached_property
    def _released_install(self) -> Install:
        return install_released(self.folder / "released")

    def command(self, name: str) -> str:
        """The `mockserver` command of OURS or RELEASED."""
        return (self._our_install if name == OURS else self._released_install).command("mockserver")

    def program(self, scenario: dict[str, Any], name: str = OURS) -> Program:
        return ours(self.folder, scenario, name=name, command=self.command(name))

    @cached_property
    def ours(self) -> Program:
        return self.program(world())

    @cached_property
    def released(self) -> Program:
        return self.program(world(), RELEASED)

    @cached_property
    def others(self) -> dict[str, Program]:
        return peers.prepare(self.ours)

    @property
    def everyone(self) -> list[Program]:
        return [self.ours, self.released, *self.others.values()]

    def our_start_ms(self) -> float:
        return median(start_ms(self.ours) for _ in range(self.starts))


def spread(values: list[float], form: str = "{:,.0f}") -> str:
    """The median, with the lowest and highest."""
    middle, low, high = map(form.format, (median(values), min(values), max(values)))
    return f"{middle} ({low}-{high})" if len(values) > 1 else middle
