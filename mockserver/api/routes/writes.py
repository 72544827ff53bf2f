"""Ordinary writes: three that are built in, and those that a scenario declares."""

from functools import partial
from typing import Any

from mockserver.api.auth import GraphAuth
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
from mockserver.simulation.rate_limits import EXTENSION_WRITES, GRAPH_MANAGEMENT
from mockserver.simulation.refusal import Refusal, mock_error
from mockserver.simulation.run_record import RunRecord
from mockserver.simulation.world import write_access_denied
from mockserver.simulation.writes import Dispatch, WriteRequest, key_in_use
from mockserver.text import shorten


def _name(request: RequestContext) -> str:
    return request.exchange.path.rpartition("/")[2]


def _family(request: RequestContext) -> str:
    """The extension whose operation it is, or "graph"."""
    root, name = request.exchange.path.split("/")[1:3]
    return name if root == "extensions" else "graph"


_REFUSALS: Refusals = {
    403: lambda request: write_access_denied(request.path["graph_id"]),
    409: lambda request: Refusal(409, key_in_use(_name(request))),
}


class _Writer(GraphAuth):
    """A user who may write, on a graph that takes the operation's family of writes."""

    def screen(self, request: RequestContext) -> None:
        if not hasattr(request, "graph") or (family := _family(request)) == "graph":
            return
        graph = request.graph.spec
        if graph.is_subgraph:
            detail = f"Subgraph '{graph.id}' is not addressable via {family} operations; target the parent graph."
            raise Refusal(403, detail)
        if graph.is_repository:
            raise Refusal(403, f"{family} commands are not available on repository graphs")
        if family not in graph.extensions:
            raise Refusal(403, f"{family} is not provisioned for this graph")
        # The service checks the role of this one before the body, and of the others after it.
        if _name(request) == "auto-map-elements":
            self.authorize(request)

    def authorize(self, request: RequestContext) -> None:
        super().authorize(request)
        graph = request.graph.spec
        if graph.is_repository:
            raise Refusal(403, "Content operations are not available on shared repositories")
        if graph.roles[request.user.id] == "viewer":
            raise write_access_denied(graph.id)


_write_route = partial(route, auth=_Writer(), group=Group.WRITE, refusals=_REFUSALS)


@_write_route("createAgent", "executeExtensionOperation", bucket=EXTENSION_WRITES)
@_write_route("remember", "executeGraphOperation", bucket=GRAPH_MANAGEMENT)
async def write(request: RequestContext) -> Reply:
    return await _carry_out(request, None)


@_write_route("autoMapElements", bucket=EXTENSION_WRITES)
async def map_elements(request: RequestContext) -> Reply:
    def dispatch() -> tuple[RunRecord, dict[str, Any]]:
        # The service queues the task as it is: with no question, and leaving the credits for the worker to check.
        asked = {"message": "", "context": {"mapping_id": request.body["mapping_id"]}}
        run, is_duplicate, match = request.simulation.start(
            request.user.id,
            request.graph,
            "mapping",
            asked,
            request.fault.outcome if request.fault else (),
            has_gates=False,
        )
        request.note_match(match)
        links = links_of(request, run, "stream", "status", "cancel")
        return run, {"operation_type": "operator", "links": links, "deduplicated": is_duplicate}

    return await _carry_out(request, dispatch)


async def _carry_out(request: RequestContext, dispatch: Dispatch | None) -> Reply:
    writes, clock, asked = request.simulation.writes, request.simulation.clock, _write_request(request)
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
        family=_family(request),
        graph=request.graph,
        user_id=request.user.id,
        body=body,
        idempotency_key=exchange.headers.get("idempotency-key"),
        key_prefix=credential.secret[:8] if credential and credential.is_key else None,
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
