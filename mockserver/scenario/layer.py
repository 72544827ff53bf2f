"""One valid document, ready to be stacked on others."""

from dataclasses import dataclass
from typing import Any

from mockserver.faults.fault import Fault
from mockserver.scenario.model import AuditEntries, RunRule, Stub
from mockserver.scenario.rules import build_fault, build_run
from mockserver.scenario.source import Source
from mockserver.scenario.stubs import build_stub


@dataclass(frozen=True, slots=True, eq=False)
class Layer:
    """What is costly to build is built here once, however many sandboxes use the layer."""

    source: Source
    runs: tuple[RunRule, ...]
    faults: tuple[Fault, ...]
    stubs: tuple[Stub, ...]
    graphs: tuple[dict[str, Any], ...]


def build_layer(source: Source) -> Layer:
    data = source.data
    return Layer(
        source,
        tuple(build_run(run, f"{source.name} runs[{index}]") for index, run in enumerate(data.get("runs", ()))),
        tuple(map(build_fault, data.get("faults", ()))),
        tuple(map(build_stub, data.get("stubs", ()))),
        tuple(map(_with_frozen_entries, data.get("graphs", ()))),
    )


def _with_frozen_entries(graph: dict[str, Any]) -> dict[str, Any]:
    if "entries" not in graph.get("audit", ()):
        return graph
    return {**graph, "audit": {**graph["audit"], "entries": AuditEntries(tuple(graph["audit"]["entries"]))}}
