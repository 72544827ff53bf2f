"""Estimates the memory that a scenario takes once it is loaded, and refuses one that would take too much."""

from collections.abc import Iterable, Mapping
from typing import Any

from mockserver import limits
from mockserver.scenario.problems import Problem, ScenarioError
from mockserver.scenario.source import Source, mappings, nodes

# For one scenario with all that it uses. The scenarios of all sandboxes together may take twice this.
SCENARIO_MEMORY = 256 * limits.MIB

_NODE_BYTES, _ENTRY_BYTES = 110, 1200


def check_size(source: Source) -> None:
    """Fill in the estimate. It comes before the schema's check, so the data may be anything."""
    steps = [step for _, run in mappings(source.data, "runs") for _, step in mappings(run, "steps")]
    entries = [
        entry for _, graph in mappings(source.data, "graphs") for _, entry in mappings(graph.get("audit"), "entries")
    ]
    source.estimated_bytes = (
        value_bytes(source.data) + sum(8 * _repeats(step) for step in steps) + sum(map(entry_bytes, entries))
    )
    check_total_size(source, [source])


def check_total_size(top: Source, stack: Iterable[Source]) -> None:
    size = sum(source.estimated_bytes for source in stack)
    if size > SCENARIO_MEMORY:
        message = (
            f"would take about {size // limits.MIB:,} MiB of memory, and {SCENARIO_MEMORY // limits.MIB} are allowed"
        )
        remedy = "List fewer rules or entries; audit.generate gives a long history for nothing."
        raise ScenarioError([*top.problems, Problem(top.name, None, "", message, remedy)])


def entry_bytes(entry: Mapping[str, Any]) -> int:
    """Estimate the memory of the audit entries that one item of `entries` makes, once filled in and indexed."""
    return _repeats(entry) * (_ENTRY_BYTES + len(str(entry)))


def value_bytes(value: Any) -> int:
    return sum(_NODE_BYTES + (_text_bytes(node) if isinstance(node, str) else 0) for node in nodes(value))


def _text_bytes(text: str) -> int:
    return len(text) if text.isascii() else 4 * len(text)


def _repeats(item: Mapping[str, Any]) -> int:
    """An item's `repeat`, or 1 for a count that the schema will refuse in plainer words."""
    count = item.get("repeat", 1)
    return int(count) if isinstance(count, (int, float)) and 1 <= count <= 10_000 else 1
