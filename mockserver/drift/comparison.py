"""Plays the probes on the upstream, and then on a mock that has the same graph and role."""

import math
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import httpx

from mockserver.contract.dialects import DIALECTS
from mockserver.contract.json_text import compact_json
from mockserver.drift.differences import Difference, differences
from mockserver.drift.probes import open_with, probe_freely
from mockserver.drift.runs import RESERVE_CREDITS, Budget, probe_runs
from mockserver.drift.side import Answer, CantCompare, Probe, Side
from mockserver.proxy.recorded_world import listed_role
from mockserver.proxy.upstream import Upstream
from mockserver.server.embedded import MockServer


@dataclass
class Comparison:
    """The outcome of `drift`."""

    dialect: str
    operations: list[str]  # of each probe that was compared
    differences: list[Difference]
    gaps: dict[str, bool]  # a sentence on each thing that was not compared, and whether it should have been
    spent: float

    def failing(self, strict: bool) -> list[Difference]:
        return [each for each in self.differences if strict or each.severity == "error"]

    def exit_code(self, strict: bool) -> int:
        return 1 if self.failing(strict) else 2 if any(self.gaps.values()) or not self.operations else 0


async def compare(
    upstream: Upstream, key: str, graph_id: str, dialect: str | None, spend: float, skipped: Collection[str]
) -> Comparison:
    """With no `dialect`, the upstream is held to the one that it is nearer to, as a whole."""
    theirs, budget = Side(upstream, key, graph_id, skipped, is_paced=True), Budget(spend)
    graph: dict[str, Any] | None = None
    try:
        graph = _graph_in(await open_with(theirs), graph_id)
        await probe_freely(theirs)
        if spend:
            await probe_runs(theirs, budget)
        else:
            theirs.gaps["Runs, their streams and their results: give --spend to compare them."] = False
    except CantCompare as error:
        theirs.gaps = {str(error): True, **theirs.gaps}
    finally:
        await upstream.close()
    if budget.spent > spend:
        theirs.gaps[f"A run cost more than was set aside for it, so --spend {spend:g} was passed. Raise it."] = True
    if graph is None:
        return Comparison(dialect or "", [], [], theirs.gaps, budget.spent)
    outcomes = []
    for name in [dialect] if dialect else DIALECTS:
        ours = await _play_mock(name, key, graph_id, graph, skipped, with_runs=True)
        compared = [answer.probe.operation.label for label, answer in theirs.answers.items() if label in ours]
        outcomes.append(Comparison(name, compared, differences(theirs.answers, ours, name), theirs.gaps, budget.spent))
    return min(outcomes, key=lambda outcome: sum(each.count for each in outcome.failing(strict=False)))


async def planned_probes(graph_id: str, spend: float, skipped: Collection[str]) -> list[str]:
    """The labels of the probes that a comparison may send."""
    return list(await _play_mock("service", "", graph_id, {}, skipped, with_runs=spend >= RESERVE_CREDITS))


def _graph_in(opening: list[Answer], graph_id: str) -> dict[str, Any]:
    """What the list of graphs says of the graph. Raises CantCompare if the URL, the key or the graph is wrong."""
    for answer in opening:
        with suppress(LookupError, TypeError):
            return {each["graphId"]: dict(each) for each in answer.fields["graphs"]}[graph_id]
    of_graph = [answer for answer in opening if "graph_id" in answer.probe.operation.path_parameters]
    if any(answer.fields for answer in of_graph):
        return {}
    if any(answer.status in (401, 403) for answer in of_graph):
        raise CantCompare("The upstream refuses this key for this graph. Check ROBOSYSTEMS_API_KEY and --graph.")
    statuses = ", ".join(sorted({str(answer.status) for answer in opening})) or "nothing"
    raise CantCompare(
        f"The upstream doesn't answer as the API does: its first replies were {statuses}. Check --upstream."
    )


async def _play_mock(
    dialect: str, key: str, graph_id: str, graph: dict[str, Any], skipped: Collection[str], *, with_runs: bool
) -> dict[str, Answer]:
    """The mock gets a key of its own, which is scoped to one graph if the user's is."""
    own_key = ("rfsc" if key.startswith("rfsc") and len(key) == 68 else "rfs") + "1" * 64
    listed = graph.get("schemaExtensions", ["roboledger"])
    described = {
        "extensions": ["roboledger"] if isinstance(listed, list) and "roboledger" in listed else [],
        "roles": {"user_drift": listed_role(graph)},
        "audit": {"generate": 20},
    }
    scenario = {
        "use": [],
        "users": [{"id": "user_drift", "name": "Drift", "api_keys": [own_key]}],
        "graphs": [{"id": each, **described} for each in dict.fromkeys((graph_id.partition("_")[0], graph_id))],
    }
    with MockServer(scenario, dialect=dialect) as mock:
        upstream = Upstream(httpx.URL(mock.url))
        side = Side(upstream, own_key, graph_id, (), is_paced=False)
        try:
            # So that it has threads to page through, and the records of runs.
            for operator in ("analyst", "mapping"):
                for thread_id in "ab":
                    body = compact_json({"message": "Hello", "thread_id": thread_id, "context": {"mapping_id": "m"}})
                    await side.ask(
                        Probe("executeSpecificOperator", "", {"operator_type": operator}, {"mode": "sync"}, body)
                    )
            side.answers.clear()
            side.skipped = skipped
            await open_with(side)
            await probe_freely(side)
            if with_runs:
                await probe_runs(side, Budget(math.inf))
        finally:
            await upstream.close()
    return side.answers
