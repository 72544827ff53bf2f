"""The answer of a run that has returned, and the operator's own metadata."""

from typing import Any

from mockserver.scenario.model import Write
from mockserver.simulation.made_up import made_up_finding
from mockserver.simulation.operators import AUTHOR, MAPPING
from mockserver.simulation.run_record import CANCELLED, CEILING, STEP_LIMIT, RunRecord
from mockserver.text import plural

LIMIT_NAMES = {CEILING: "credit ceiling", STEP_LIMIT: "step limit"}
CANCELLED_ANSWER = "Cancelled before an answer was reached."
_MADE_UP = "This answer is made up by the mock server."
_MAPPING_STOPS = {
    None: "complete",
    CEILING: "insufficient_credits",
    STEP_LIMIT: "pass_cap_reached",
    CANCELLED: "cancelled",
}


def answer_of(run: RunRecord) -> tuple[str, dict[str, Any]]:
    """The text, and the metadata that the run's operator gives with it."""
    is_mapping, stop = run.spec.operator is MAPPING, run.reported_stop
    own: dict[str, Any]
    if is_mapping:
        own = _mapping_tally(run)
    else:
        own = {"cypher": None, "rows": [], "result_count": 0, "loop_iterations": len(run.calls)}
    if run.spec.operator is AUTHOR:
        own["writes"] = run.writes
    content = CANCELLED_ANSWER
    if run.stopped_by != CANCELLED:
        content = run.spec.answer_prefix + _content(run, own) + run.spec.answer_suffix
    if not is_mapping:
        own["hit_step_limit"] = stop == STEP_LIMIT
        own["hit_credit_ceiling"] = stop == CEILING
        own["cancelled"] = stop == CANCELLED
    return content, own


def _content(run: RunRecord, own: dict[str, Any]) -> str:
    """The answer's text. It also adds the query and rows behind it to the metadata, `own`."""
    spec, script, stop = run.spec, run.spec.script, run.stopped_by
    content = script.partial if stop else script.content
    if content is None and stop:
        # Without the scripted metadata, whose rows would give the whole answer away.
        steps = plural(len(run.calls) - 1, "step")
        return f"I was stopped at the {LIMIT_NAMES[stop]} after {steps}, before I had a whole answer. {_MADE_UP}"
    if content is None and spec.operator.writes:
        content = f"I made {plural(len(run.writes), 'change')} to the graph. {_MADE_UP}"
    elif content is None:
        sentence, own["cypher"], own["rows"] = made_up_finding(spec.key)
        content = f"{sentence} {_MADE_UP}"
    if "rows" in own:
        rows = script.metadata.get("rows", own["rows"])
        own["result_count"] = len(rows) if isinstance(rows, list) else 0
    own.update(script.metadata)
    return content


def _mapping_tally(run: RunRecord) -> dict[str, Any]:
    planned = sum(isinstance(step, Write) for step in run.spec.script.steps)
    mapped = len(run.writes)
    return {
        "mapped": mapped,
        "flagged": 0,
        "skipped": sum(isinstance(call, Write) for call in run.calls) - mapped,
        "coverage_percent": round(100 * mapped / planned, 1) if planned else 100.0,
        "passes": 1,
        "stop_reason": _MAPPING_STOPS[run.reported_stop],
    }


def confidence_of(run: RunRecord, own: dict[str, Any]) -> float:
    if run.stopped_by:
        return 0.0 if run.stopped_by == CANCELLED else 0.5
    scripted = run.spec.script.confidence
    return scripted if scripted is not None else 0.9 if own.get("rows") else 0.6
