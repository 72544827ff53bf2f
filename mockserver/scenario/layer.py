"""One valid document, ready to be stacked on others."""

from typing import Any

from msgspec import Struct, field

from mockserver.faults.fault import Fault
from mockserver.scenario.catalogue import built_in_fixtures
from mockserver.scenario.model import AuditEntries, QueryRule, RunRule, Stub, TimedChange, WriteRule
from mockserver.scenario.rules import build_change, build_fault, build_query, build_run, build_write
from mockserver.scenario.source import Source
from mockserver.scenario.stubs import build_stub


class Layer(Struct, frozen=True, eq=False):
    """A document's rules and graphs, built once however many sandboxes use them."""

    source: Source
    runs: tuple[RunRule, ...]
    writes: tuple[WriteRule, ...]
    queries: tuple[QueryRule, ...]
    timeline: tuple[TimedChange, ...]
    faults: tuple[Fault, ...]
    stubs: tuple[Stub, ...]
    graphs: tuple[dict[str, Any], ...]
    fits: set[object] = field(default_factory=set)  # the service's schemas that it was checked against


def build_layer(source: Source) -> Layer:
    data, is_demo = source.data, source.path in built_in_fixtures().values()

    def labelled(key: str) -> list[tuple[dict[str, Any], str]]:
        return [(rule, f"{source.name} {key}[{index}]") for index, rule in enumerate(data.get(key, ()))]

    return Layer(
        source,
        tuple(build_run(*each, is_demo=is_demo) for each in labelled("runs")),
        tuple(build_write(*each) for each in labelled("writes")),
        tuple(build_query(*each) for each in labelled("queries")),
        tuple(map(build_change, data.get("timeline", ()))),
        tuple(map(build_fault, data.get("faults", ()))),
        tuple(build_stub(*each) for each in labelled("stubs")),
        tuple(map(_with_frozen_entries, data.get("graphs", ()))),
    )


def _with_frozen_entries(graph: dict[str, Any]) -> dict[str, Any]:
    if "entries" not in graph.get("audit", ()):
        return graph
    return {**graph, "audit": {**graph["audit"], "entries": AuditEntries(tuple(graph["audit"]["entries"]))}}
