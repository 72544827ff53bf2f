"""A run's outcome in the shapes of the wire."""

from typing import Any

from mockserver.contract.dialects import Dialect
from mockserver.contract.moments import SECOND, format_moment
from mockserver.simulation.answers import LIMIT_NAMES, answer_of, confidence_of
from mockserver.simulation.run import TIMEOUT_SECONDS, Run
from mockserver.simulation.run_record import RunRecord
from mockserver.simulation.states import State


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
    body["is_partial"] = dialect.sets_is_partial and error is None and run.reported_stop in LIMIT_NAMES
    body["error_details"] = error
    body["timestamp"] = format_moment(run.updated, dialect.timestamp_suffix)
    return body


def result(run: Run, dialect: Dialect) -> dict[str, Any]:
    """The `result` of the completion event and the status route, for a run that has returned."""
    answer, own = _answer(run, dialect)
    return {
        **own,
        **answer,
        "tools_called": run.tools_called,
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
    spec = run.spec
    content, own = answer_of(run)
    tokens = tokens_used(run, dialect)
    answer = {
        "content": content,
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
        "confidence_score": confidence_of(run, own),
        "execution_time": max(0, (run.returned or run.updated) - run.started) / SECOND,
    }
    return answer, own


def tokens_used(run: RunRecord, dialect: Dialect) -> dict[str, int]:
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
        searches = [call.tool for call in run.calls].count("search-documents")
        sources = [f"Made-up document {number + 1}" for number in range(searches)]
        notes["rag_enrichment"] = {"documents_retrieved": searches, "sources": sources}
    return notes
