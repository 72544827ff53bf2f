"""The data of a run's stored events."""

from typing import Any

import orjson

from mockserver.api.results import error_details, error_text, result
from mockserver.contract.dialects import Dialect
from mockserver.contract.moments import format_moment
from mockserver.simulation.run import Event, Run


def event_data(run: Run, index: int, dialect: Dialect) -> dict[str, Any]:
    event = run.events[index]
    head = {"operation_id": run.id, "timestamp": format_moment(event.at), "sequence_number": index + 1}
    return {**head, **_fields(run, event, dialect)}


def input_request(event: Event) -> dict[str, Any]:
    return {"prompt": event.detail, "details": {}, "requested_at": format_moment(event.at)}


def _fields(run: Run, event: Event, dialect: Dialect) -> dict[str, Any]:
    match event.name:
        case "operation_started":
            return {"message": "Starting...", "progress_percent": 0}
        case "operation_progress" if event.detail is None:
            return {"message": "Done", "progress_percent": 100}
        case "operation_progress":
            steps_done = event.detail
            return {
                "message": f"Working (step {steps_done + 1})..." if steps_done else "Thinking...",
                "progress_percent": min(20 + steps_done * (60 // run.step_limit), 85),
            }
        case "operation_completed":
            return {"message": "Operation completed successfully", "result": result(run, dialect)}
        case "operation_error":
            return {"error": error_text(run), "error_details": error_details(run)}
        case "operation_awaiting_input":
            task = {"task_id": run.id, "task_type": "operator", "graph_id": run.spec.graph.spec.id}
            request = {**input_request(event), "checkpoint": {}, "task": task}
            return {"message": event.detail, "details": {}, "input_request": request}
        case "operation_resumed":
            return {"message": "Resumed with input", "input": orjson.loads(event.detail)}
        case _:
            return {"reason": "Cancelled by user request"}
