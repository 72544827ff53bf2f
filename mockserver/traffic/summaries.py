"""As much of an exchange as the conduct rules and the report need. Small, as a long recording keeps them all."""

from dataclasses import dataclass
from typing import Any

import orjson

from mockserver.contract.exchange import Credential, Exchange
from mockserver.contract.json_text import json_object
from mockserver.contract.operations import RUN_OPERATIONS, Operation
from mockserver.simulation.states import FINAL
from mockserver.text import shorten
from mockserver.traffic.masking import masked_url, secrets_in
from mockserver.traffic.sse import read_events

FOREVER = float("inf")
_FINAL_EVENTS = ("operation_completed", "operation_error", "operation_cancelled")


@dataclass(slots=True)
class RequestSummary:
    operation: Operation
    number: int
    sandbox: str
    method: str
    target: str
    credential: Credential | None
    status: int
    started: float
    ended: float
    run_id: str | None
    request: int = 0  # the same for requests in which one caller asks the same
    cursor: str | None = None
    ends_run: bool = False  # the client learnt that the run is over, or may yet
    reads_final_status: bool = False
    reply_lost: bool = False

    @property
    def label(self) -> str:
        secrets = secrets_in([self.credential.value] if self.credential else [])
        return f"{self.method} {shorten(masked_url(self.target, secrets), 300)}"


def summary_of(exchange: Exchange, operation: Operation, body: Any = None) -> RequestSummary:
    """`body` is the request's, parsed."""
    status = exchange.status
    summary = RequestSummary(
        operation,
        exchange.number,
        exchange.sandbox,
        exchange.method,
        exchange.target[:2000],
        exchange.credential,
        status,
        exchange.started,
        FOREVER if exchange.is_open else exchange.ended,
        exchange.path_parameters.get("operation_id"),
    )
    asked: object = exchange.target
    if operation.id in RUN_OPERATIONS:
        # Requests whose bodies are unknown are never the same.
        content = exchange.number if body is None else orjson.dumps(body, option=orjson.OPT_SORT_KEYS)
        asked = (exchange.path, content)
        _read_run_reply(exchange, summary)
    elif operation.id == "listGraphMutations":
        summary.cursor = exchange.query.get("cursor")
        # `since` may summary with each page, as it does in the real console.
        asked = (
            exchange.path,
            frozenset(item for item in exchange.query.items() if item[0] not in ("cursor", "since")),
        )
    elif summary.run_id:
        summary.ends_run = status == 404 or _shows_end(exchange, operation)
        summary.reads_final_status = summary.ends_run and status == 200 and bool(exchange.chunks)
        summary.reads_final_status &= operation.id == "getOperationStatus"
    summary.request = hash((exchange.sandbox, exchange.credential, exchange.method, asked))
    return summary


def _read_run_reply(exchange: Exchange, summary: RequestSummary) -> None:
    if exchange.status == 0:
        summary.reply_lost = exchange.fault is None or (exchange.fault.carries_out and exchange.fault.label != "delay")
    elif exchange.run_id and not exchange.fault:
        # Our own server's note of what it answered.
        summary.run_id, summary.ends_run = exchange.run_id, exchange.status == 200
    elif exchange.status in (200, 202) and exchange.chunks is not None:
        reply = json_object(exchange.reply_body)
        summary.reply_lost = not reply
        summary.run_id = reply["operation_id"] if isinstance(reply.get("operation_id"), str) else None
        summary.ends_run = exchange.status == 200


def _shows_end(exchange: Exchange, operation: Operation) -> bool:
    if operation.id == "cancelOperation":
        return exchange.status in (200, 409)
    if exchange.status != 200:
        return False
    body = exchange.reply_body
    # Where the reply is unknown or still coming, the client has the benefit of the doubt.
    if body is None or (exchange.is_open and not (exchange.fault and exchange.fault.label == "hang")):
        return True
    if operation.id == "getOperationStatus":
        return str(json_object(body).get("status")) in FINAL
    return any(event.name in _FINAL_EVENTS and event.fields for event in read_events(body))
