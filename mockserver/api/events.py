"""The data of a run's stored events."""

from typing import Any, assert_never

import orjson

from mockserver.api.results import error_details, error_text, result
from mockserver.contract.dialects import Dialect
from mockserver.contract.moments import format_moment
from mockserver.simulation.events import Asked, Cancelled, Completed, Event, Failed, Progressed, Resumed, Started
from mockserver.simulation.run import Run


def event_data(run: Run, index: int, dialect: Dialect) -> dict[str, Any]:
    event = run.events[index]
    head = {"operation_id": run.id, "timestamp": format_moment(event.at), "sequence_number": index + 1}
    return {**head, **_fields(run, event, dialect)}


def input_request(event: Asked) -> dict[str, Any]:
    return {"prompt": event.prompt, "details": {}, "requested_at": format_moment(event.at)}


def _fields(run: Run, event: Event, dialect: Dialect) -> dict[str, Any]:
    match event:
        case Started():
            return {"message": "Starting...", "progress_percent": 0}
        case Progressed(steps_done=int(steps_done)):
            message = f"Working (step {steps_done + 1})..." if steps_done else "Thinking..."
            return {"message": message, "progress_percent": min(20 + steps_done * (60 // run.step_limit), 85)}
        case Progressed():
            return {"message": "Done", "progress_percent": 100}
        case Completed():
            return {"message": "Operation completed successfully", "result": result(run, dialect)}
        case Failed():
            return {"error": error_text(run), "error_details": error_details(run)}
        case Asked():
            task = {"task_id": run.id, "task_type": "operator", "graph_id": run.spec.graph.spec.id}
            request = {**input_request(event), "checkpoint": {}, "task": task}
            return {"message": event.prompt, "details": {}, "input_request": request}
        case Resumed():
            return {"message": "Resumed with input", "input": orjson.loads(event.input)}
        case Cancelled():
            return {"reason": "Cancelled by user request"}
        case _:
            assert_never(event)
