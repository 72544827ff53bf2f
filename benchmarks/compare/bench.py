"""What a section is given, and what it hands back."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from statistics import median

from benchmarks.compare import peers
from benchmarks.servers import Program, ours, start_ms, world


@dataclass
class Bench:
    folder: Path
    rounds: int
    seconds: int
    starts: int
    warm_up: int | None
    requests: int
    exchanges: int

    @cached_property
    def ours(self) -> Program:
        return ours(self.folder, world())

    @cached_property
    def others(self) -> dict[str, Program]:
        return peers.prepare(self.ours)

    @property
    def everyone(self) -> list[Program]:
        return [self.ours, *self.others.values()]

    def our_start_ms(self) -> float:
        return median(start_ms(self.ours) for _ in range(self.starts))


def spread(values: list[float]) -> str:
    """The median, with the lowest and highest."""
    return f"{median(values):,.0f} ({min(values):,.0f}-{max(values):,.0f})"
