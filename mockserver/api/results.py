"""A run's outcome in the shapes of the wire."""

from typing import Any

from mockserver.contract.dialects import Dialect
from mockserver.contract.moments import SECOND, format_moment
from mockserver.scenario.model import Write
from mockserver.simulation.made_up import made_up_finding
from mockserver.simulation.operators import AUTHOR, MAPPING
from mockserver.simulation.run import CANCELLED, CEILING, STEP_LIMIT, TIMEOUT_SECONDS, Run
from mockserver.simulation.states import State
from mockserver.text import plural

_MADE_UP = "This answer is made up by the mock server."
_LIMITS = {CEILING: "credit ceiling", STEP_LIMIT: "step limit"}
_MAPPING_STOPS = {
    None: "complete",
    CEILING: "insufficient_credits",
    STEP_LIMIT: "pass_cap_reached",
    CANCELLED: "cancelled",
}


def sync_response(run: Run, dialect: Dialect) -> dict[str, Any]:
    """The 200 of `?mode=sync`, for a run in a final state."""
    if run.state is State.COMPLETED:
        body, error = _answer(run, dialect)[0], None
    else:
        cancelled = run.state is State.CANCELLED
        message = "Operator run was cancelled" if cancelled else error_text(run)
        error = {"code": "OPERATOR_CANCELLED" if cancelled else "OPERATOR_FAILED", "message": message}
        body = {
            "content": message,
            "operator_used": run.spec.operator.type,
            "mode_used": run.spec.mode,
            "metadata": {},
            **dict.fromkeys(("tokens_used", "confidence_score", "execution_time")),
        }
    body["operation_id"] = run.id
    body["is_partial"] = dialect.sets_is_partial and error is None and run.reported_stop in _LIMITS
    body["error_details"] = error
    body["timestamp"] = format_moment(run.updated, dialect.timestamp_suffix)
    return body


def result(run: Run, dialect: Dialect) -> dict[str, Any]:
    """The `result` of the completion event and the status route, for a run that has returned."""
    answer, own = _answer(run, dialect)
    return {
        **own,
        **answer,
        "tools_called": [call.tool for call in run.calls if call.tool],
        "total_credits_consumed": run.centicredits / 100,
        "total_tokens": answer["tokens_used"],
    }


def error_text(run: Run) -> str:
    return (run.failure and run.failure.message) or f"Operation failed — reference {run.id}"


def error_details(run: Run) -> dict[str, Any]:
    details: dict[str, Any] = {"error_type": run.failure and run.failure.error_type}
    if details["error_type"] == "TimeoutError":
        details.update(timeout_seconds=TIMEOUT_SECONDS, still_running=False)
    return {**details, "writes": run.writes} if run.writes else details


def _answer(run: Run, dialect: Dialect) -> tuple[dict[str, Any], dict[str, Any]]:
    """The fields that every shape shares, and the operator's own metadata."""
    spec, stop = run.spec, run.reported_stop
    content, own = _content_and_findings(run)
    own["hit_step_limit"] = stop == STEP_LIMIT
    own["hit_credit_ceiling"] = stop == CEILING
    own["cancelled"] = stop == CANCELLED
    tokens = _tokens(run, dialect)
    answer = {
        "content": content if stop == CANCELLED else spec.answer_prefix + content,
        "operator_used": spec.operator.title if dialect.names_operator_by_title else spec.operator.type,
        "mode_used": spec.mode,
        "metadata": {
            **(_routing_notes(run) if dialect.explains_routing else {}),
            **own,
            "credits_consumed": run.centicredits / 100,
            "has_credit_tracking": True,
            "tokens_used": tokens,
            "call_count": len(run.calls),
        },
        "tokens_used": tokens,
        "confidence_score": _confidence(run, bool(own["rows"])),
        "execution_time": ((run.returned or run.updated) - run.started) / SECOND,
    }
    return answer, own


def _content_and_findings(run: Run) -> tuple[str, dict[str, Any]]:
    spec, script, stop = run.spec, run.spec.script, run.stopped_by
    found: dict[str, Any] = {"cypher": None, "rows": [], "result_count": 0, "loop_iterations": len(run.calls)}
    if spec.operator is AUTHOR:
        found["writes"] = run.writes
    elif spec.operator is MAPPING:
        found.update(_mapping_tally(run))

    if stop == CANCELLED:
        return "Cancelled before an answer was reached.", found
    content = script.partial if stop else script.content
    if content is None and stop:
        # Without the scripted metadata too, whose rows would give the whole answer away.
        steps = plural(len(run.calls) - 1, "step")
        return f"I was stopped at the {_LIMITS[stop]} after {steps}, before I had a whole answer. {_MADE_UP}", found
    if content is None and spec.operator.writes:
        content = f"I made {plural(len(run.writes), 'change')} to the graph. {_MADE_UP}"
    elif content is None:
        sentence, found["cypher"], found["rows"] = made_up_finding(spec.key)
        content = f"{sentence} {_MADE_UP}"
    rows = script.metadata.get("rows", found["rows"])
    found["result_count"] = len(rows) if isinstance(rows, list) else 0
    return content, {**found, **script.metadata}


def _mapping_tally(run: Run) -> dict[str, Any]:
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


def _confidence(run: Run, has_rows: bool) -> float:
    if run.stopped_by:
        return 0.0 if run.stopped_by == CANCELLED else 0.5
    scripted = run.spec.script.confidence
    return scripted if scripted is not None else 0.9 if has_rows else 0.6


def _tokens(run: Run, dialect: Dialect) -> dict[str, int]:
    fresh = output = cache_read = cache_write = 0
    for call in run.calls:
        tokens = call.tokens
        fresh += tokens.input
        output += tokens.output
        cache_read += tokens.cache_read
        cache_write += tokens.cache_write
    if not dialect.counts_prompt_and_completion:
        return {"input": fresh, "output": output, "cache_read": cache_read, "cache_write": cache_write}
    prompt = fresh + cache_read + cache_write
    return {"prompt_tokens": prompt, "completion_tokens": output, "total_tokens": prompt + output}


def _routing_notes(run: Run) -> dict[str, Any]:
    chosen, scores = run.spec.operator.type, run.spec.scores
    routed = scores is not None and chosen in scores
    notes: dict[str, Any] = {
        "routing_info": {
            "candidates_evaluated": len(scores) if scores and routed else 1,
            "confidence_scores": scores if routed else {chosen: 1.0},
            "selection_reason": "Best match for the message" if routed else "Chosen by name",
        }
    }
    if run.spec.uses_rag:
        searches = sum(call.tool == "search-documents" for call in run.calls)
        sources = [f"Made-up document {number + 1}" for number in range(searches)]
        notes["rag_enrichment"] = {"documents_retrieved": searches, "sources": sources}
    return notes
