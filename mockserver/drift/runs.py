"""The probes that cost credits: short runs of the analyst, which writes nothing."""

from itertools import groupby
from typing import Any

from mockserver.contract.json_text import compact_json
from mockserver.drift.side import Answer, Probe, Side
from mockserver.simulation.operators import ANALYST

# What must be left of the budget for a run to start: twice the service's estimate for a quick run.
RESERVE_CREDITS = 20

# It takes a tool, so the ceiling ends the run after that call and its wrap-up.
_QUESTION = "Query the graph for its number of nodes, and then for its number of relationships."
_CEILING = 0.01
_EVENTS = ("connected", "operation_started", "operation_progress", "operation_completed", "stream_end")
_ENDINGS = ("operation_error", "operation_cancelled", "operation_awaiting_input")
_STEADY_KEYS = ("operator_used", "mode_used", "status")


class Budget:
    """The credits that runs may spend. A run whose cost was not seen counts as the reserve."""

    def __init__(self, credits: float) -> None:
        self.credits, self.spent = credits, 0.0
        self._reserve: float = RESERVE_CREDITS

    @property
    def allows_run(self) -> bool:
        return self.spent + self._reserve <= self.credits

    def charge(self, cost: object) -> None:
        known = cost if isinstance(cost, int | float) and cost > 0 else None
        self.spent += known or self._reserve
        self._reserve = max(self._reserve, 1.5 * (known or 0))


async def probe_runs(side: Side, budget: Budget) -> None:
    await _run(side, budget, "a run that is waited for", "sync")
    await _run(side, budget, "a run that is streamed", "async")
    await _run(side, budget, "a run with null for a boolean", "sync", enable_rag=None)


async def _run(side: Side, budget: Budget, name: str, mode: str, **more: Any) -> None:
    # Each has a question of its own, or the service would take it for a repeat.
    body = compact_json({"message": f"{_QUESTION} This is {name}.", "mode": "quick", "max_credits": _CEILING, **more})
    path = {"operator_type": ANALYST.type}
    probe = Probe("executeSpecificOperator", name, path, {"mode": mode}, body, starts_run=True)
    if probe.operation_id in side.skipped:
        return
    if not budget.allows_run:
        side.gaps[f"{probe.label}: not sent, as too little of --spend is left for it."] = False
        return
    result: dict[str, Any] = {}
    started = None
    try:
        started = await side.ask(probe)
        if started and started.status == 202:
            result = await _follow(side, started)
        elif started and started.status == 200:
            started.facts["Whether operation_id names the run"] = bool(started.fields.get("operation_id"))
            result = _note_result(side, started, started.fields)
    finally:
        if not (started and 400 <= started.status < 500):
            budget.charge(_metadata(result).get("credits_consumed"))
    if started and (started.status == 402 or (started.status, mode) == (202, "sync")):
        _give_up(side, started, "the graph has too few credits" if started.status == 402 else "the run took too long")


async def _follow(side: Side, started: Answer) -> dict[str, Any]:
    """Streams a run to its end, and returns its result."""
    if not isinstance(run_id := started.fields.get("operation_id"), str):
        return {}
    if isinstance(links := started.fields.get("_links"), dict):
        for name, end in (("stream", "/stream"), ("status", "/status"), ("cancel", "")):
            leads_there = str(links.get(name)).partition("?")[0].endswith(f"/v1/operations/{run_id}{end}")
            started.facts[f"Whether _links.{name} leads to the run"] = leads_there
    path, name = {"operation_id": run_id}, f"for {started.probe.name}"
    stream = await side.ask(Probe("streamOperationEvents", name, path, {"from_sequence": 1}))
    status = await side.ask(Probe("getOperationStatus", name, path))
    # This also ends a run that is still going.
    cancel = await side.ask(Probe("cancelOperation", f"{name}, once it has ended", path))
    events = stream.events if stream else []
    if any(event in _ENDINGS for event, _ in events) or (stream is None and cancel and cancel.status == 200):
        for answer in filter(None, (stream, status, cancel)):
            _give_up(side, answer, "the run did not complete")
        return {}
    result = {}
    if stream and stream.status == 200:
        numbers = [number for _, data in events if isinstance(number := data.get("sequence_number"), int)]
        order = [event for event, _ in groupby(event for event, _ in events if event in _EVENTS)]
        stream.facts["The order of the events"] = ", ".join(order)
        stream.facts["Whether sequence_number counts up from 1"] = numbers == list(range(1, len(numbers) + 1))
        result = _note_result(side, stream, dict(events).get("operation_completed", {}).get("result"))
    if status and status.status == 200:
        _note_result(side, status, status.fields)
        result = _note_result(side, status, status.fields.get("result")) or result
    return result


def _note_result(side: Side, answer: Answer, result: Any) -> dict[str, Any]:
    if not isinstance(result, dict):
        return {}
    if result.get("error_details"):
        _give_up(side, answer, "the run failed")
        return result
    answer.facts |= {f"The value of {key}": result[key] for key in _STEADY_KEYS if key in result}
    if _metadata(result).get("call_count") == 1:
        side.gaps[f"{answer.probe.label}: the run answered at once, so it never met its ceiling."] = False
    elif "content" in result:
        answer.facts["metadata.hit_credit_ceiling at the ceiling"] = _metadata(result).get("hit_credit_ceiling")
        answer.facts["is_partial at the ceiling"] = result.get("is_partial")
    return result


def _metadata(result: dict[str, Any]) -> dict[str, Any]:
    metadata = result.get("metadata")
    return metadata if isinstance(metadata, dict) else {}


def _give_up(side: Side, answer: Answer, reason: str) -> None:
    """Leave an answer out of the comparison, as it shows the upstream's state and not its behaviour."""
    del side.answers[answer.probe.label]
    side.gaps[f"{answer.probe.label}: {reason}."] = True
