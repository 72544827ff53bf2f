"""Ordinary writes: three that are built in, and those that a scenario declares."""

from typing import Any

from mockserver.api.auth import GRAPH
from mockserver.api.context import RequestContext
from mockserver.api.errors import Invalid
from mockserver.api.route import Refusals, route
from mockserver.api.routes.operations import links_of
from mockserver.api.waiting import wait_until
from mockserver.contract.json_text import compact_json, json_object
from mockserver.contract.reply import Reply
from mockserver.contract.violations import Violation
from mockserver.faults.fault import Group
from mockserver.scenario.model import WriteRule
from mockserver.scenario.rules import BUILT_IN_WRITES
from mockserver.simulation.rate_limits import EXTENSION_WRITES, GRAPH_MANAGEMENT
from mockserver.simulation.refusal import Refusal, mock_error
from mockserver.simulation.run_record import RunRecord
from mockserver.simulation.world import write_access_denied
from mockserver.simulation.writes import Dispatch, WriteRequest, key_in_use, pass_write_gates
from mockserver.text import shorten


def _name(request: RequestContext) -> str:
    return request.exchange.path.rpartition("/")[2]


_REFUSALS: Refusals = {
    403: lambda request: write_access_denied(request.path["graph_id"]),
    409: lambda request: Refusal(409, key_in_use(_name(request))),
}


@route(
    "createAgent",
    "executeExtensionOperation",
    auth=GRAPH,
    group=Group.WRITE,
    bucket=EXTENSION_WRITES,
    refusals=_REFUSALS,
)
@route("remember", "executeGraphOperation", auth=GRAPH, group=Group.WRITE, bucket=GRAPH_MANAGEMENT, refusals=_REFUSALS)
async def write(request: RequestContext) -> Reply:
    return await _carry_out(request, None)


@route("autoMapElements", auth=GRAPH, group=Group.WRITE, bucket=EXTENSION_WRITES, refusals=_REFUSALS)
async def map_elements(request: RequestContext) -> Reply:
    def dispatch() -> tuple[RunRecord, dict[str, Any]]:
        # The service queues the task as it is: with no question, and leaving the credits for the worker to check.
        asked = {"message": "", "context": {"mapping_id": request.body["mapping_id"]}}
        run, is_duplicate, match = request.simulation.start(
            request.user.id, request.graph, "mapping", asked, has_gates=False
        )
        request.note_match(match)
        links = links_of(request, run, "stream", "status", "cancel")
        return run, {"operation_type": "operator", "links": links, "deduplicated": is_duplicate}

    return await _carry_out(request, dispatch)


async def _carry_out(request: RequestContext, dispatch: Dispatch | None) -> Reply:
    writes, clock, asked = request.simulation.writes, request.simulation.clock, _write_request(request)
    pass_write_gates(asked.family, request.graph.spec, request.user.id)
    rule = _rule_for(request, asked)
    outcome, is_replay = writes.begin(asked, rule, dispatch)
    if not outcome.is_done and rule:
        await wait_until(request, lambda: outcome.is_done, outcome.watchers, clock.elapsed + rule.takes + 1)
    if outcome.refusal:
        raise outcome.refusal
    if outcome.envelope is None:
        raise mock_error("The write is still in progress, and ends when the clock gets there.")
    if outcome.run:
        request.exchange.run_id = outcome.run.id
    body = compact_json({**json_object(outcome.envelope), "idempotentReplay": True}) if is_replay else outcome.envelope
    return Reply(202 if outcome.run else 200, body)


def _write_request(request: RequestContext) -> WriteRequest:
    exchange, credential, name = request.exchange, request.exchange.credential, _name(request)
    assert exchange.operation is not None and exchange.operation.body is not None
    body = request.body or {}
    if not exchange.operation.is_open_ended:
        fields = exchange.operation.body.shape.properties
        body = {key: body.get(key, _default(field)) for key, field in fields.items()}
    return WriteRequest(
        operation=name,
        family=request.path.get("extension", "graph") if exchange.operation.is_open_ended else BUILT_IN_WRITES[name],
        graph=request.graph,
        user_id=request.user.id,
        body=body,
        idempotency_key=exchange.headers.get("idempotency-key"),
        key_prefix=credential.value.partition("~")[0][:8] if credential and credential.is_key else None,
        request_id=request.id,
    )


def _default(field: dict[str, Any]) -> Any:
    return field.get("default", {} if field.get("type") == "object" else None)


def _rule_for(request: RequestContext, asked: WriteRequest) -> WriteRule | None:
    """The rule that scripts a write. Raises a 422 if the body lacks a key that any rule of the operation requires."""
    writes = request.simulation.writes
    required = dict.fromkeys(key for rule in writes.rules_for(asked.family, asked.operation) for key in rule.required)
    if missing := [key for key in required if key not in (request.body or {})]:
        violations = [
            Violation(("body", key), "missing", "Field required", None, f"Send {shorten(key)}.") for key in missing
        ]
        raise Invalid(violations, request.simulation.scenario.dialect)
    match = writes.match(asked)
    request.note_match(match)
    return match if isinstance(match, WriteRule) else None
