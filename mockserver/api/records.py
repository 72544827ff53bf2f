"""A finished run and a thread, in the shapes of the run history."""

import hashlib
from collections.abc import Iterator
from typing import Any

import orjson

from mockserver.api.results import tokens_used
from mockserver.contract.dialects import SERVICE
from mockserver.contract.moments import format_moment
from mockserver.scenario.model import Call, Write
from mockserver.simulation.answers import CANCELLED_ANSWER, answer_of, confidence_of
from mockserver.simulation.operators import tools_of
from mockserver.simulation.run_history import Thread, without_nul
from mockserver.simulation.run_record import RunRecord

_LONGEST_ERROR, _LONGEST_TITLE = 2000, 120
_TURNS_SHOWN_TO_MODEL = 5
_SYSTEM_PROMPT = b"This prompt is made up by the mock server."


def record_summary(run: RunRecord) -> dict[str, Any]:
    return _summary(run, *_outcome(run))


def record_detail(run: RunRecord) -> dict[str, Any]:
    """The summary, with the run's history, result and transcript."""
    answer, result = _outcome(run)
    history = [{key: without_nul(text) for key, text in turn.items()} for turn in orjson.loads(run.spec.history)]
    transcript = list(_transcript(run, history, answer))
    return {**_summary(run, answer, result), "history": history, "result": result, "transcript": transcript}


def thread_summary(thread: Thread) -> dict[str, Any]:
    first, last = thread.runs[0], thread.runs[-1]
    return {
        "thread_id": thread.id,
        "user_id": thread.user_id,
        "title": without_nul(first.spec.message)[:_LONGEST_TITLE],
        "run_count": len(thread.runs),
        "first_run_at": format_moment(first.started, "Z"),
        "last_run_at": format_moment(last.started, "Z"),
        "last_operator_type": last.spec.operator.type,
        "last_status": last.recorded_status,
    }


def _outcome(run: RunRecord) -> tuple[str | None, dict[str, Any]]:
    """The answer and the `result`. A failed run's has only what it cost, even if writes landed."""
    # The published reference doesn't have these routes, so both dialects follow the service.
    costs = {
        "credits_consumed": run.centicredits / 100,
        "tokens_used": tokens_used(run, SERVICE),
        "call_count": len(run.calls),
    }
    if run.returned is None:
        return None if run.failure else CANCELLED_ANSWER, costs
    answer, own = answer_of(run)
    more = {"has_credit_tracking": True, "tools_called": run.tools_called, "confidence_score": confidence_of(run, own)}
    return without_nul(answer), {**{key: value for key, value in own.items() if key != "rows"}, **costs, **more}


def _summary(run: RunRecord, answer: str | None, result: dict[str, Any]) -> dict[str, Any]:
    spec, finished, writes = run.spec, run.finished or run.started, result.get("writes")
    error = run.failure and (run.failure.hidden_message or run.failure.message or run.failure.error_type)
    return {
        "operation_id": run.id,
        "user_id": spec.user_id,
        "thread_id": spec.thread_id,
        "operator_type": spec.operator.type,
        "mode": spec.mode,
        "status": run.recorded_status,
        "question": without_nul(spec.message),
        "answer": answer,
        "error": error and without_nul(error)[:_LONGEST_ERROR],
        "credits_consumed": run.centicredits / 100,
        "call_count": len(run.calls),
        "write_count": len(writes) if isinstance(writes, list) else 0,
        "tools_called": result.get("tools_called", []),
        "started_at": format_moment(run.started, "Z"),
        "finished_at": format_moment(finished, "Z"),
        "duration_ms": round(max(0, finished - run.started) / 1000, 2),
    }


def _transcript(run: RunRecord, history: list[dict[str, Any]], answer: str | None) -> Iterator[dict[str, Any]]:
    new_input = [*history[-_TURNS_SHOWN_TO_MODEL:], {"role": "user", "content": without_nul(run.spec.message)}]
    for number, call in enumerate(run.calls, 1):
        is_billed, tool_use_id = not (run.unbilled and number == len(run.calls)), f"tooluse_{number}"
        entry = {
            "call": number,
            "model": "mock",
            "continues": number > 1,
            "input": new_input,
            "output": [_tool_use(call, tool_use_id) if call.tool else {"text": answer or ""}],
            "stop_reason": "tool_use" if call.tool else "end_turn",
            "usage": call.tokens._asdict(),
            "credits": call.centicredits / 100 if is_billed else None,
            "billed": is_billed,
        }
        if number == 1:
            entry["system_sha256"] = hashlib.sha256(_SYSTEM_PROMPT).hexdigest()
            entry["system_chars"] = len(_SYSTEM_PROMPT)
            entry["tools"] = sorted({*tools_of(run.spec.operator), *run.tools_called})
        yield entry
        error = call.error if isinstance(call, Write) else None
        result = {"toolUseId": tool_use_id, "content": [{"text": error or "A result made up by the mock server."}]}
        new_input = [
            {"role": "user", "content": [{"toolResult": {**result, "status": "error" if error else "success"}}]}
        ]


def _tool_use(call: Call, tool_use_id: str) -> dict[str, Any]:
    arguments = call.arguments if isinstance(call, Write) else {}
    return {"toolUse": {"toolUseId": tool_use_id, "name": call.tool, "input": arguments}}
