"""The way of a request through one sandbox's API: fault, auth, rate limit, validation, handler, reply.

sandboxes/gateway.py picks the sandbox before this, and puts the exchange in the journal.
"""

from functools import partial

from mockserver.api.admission import admit
from mockserver.api.consequences import Consequences
from mockserver.api.context import RequestContext
from mockserver.api.cors import cors_headers
from mockserver.api.errors import no_route, refusal_reply
from mockserver.api.fault_choice import pick_fault
from mockserver.api.frames import acts_on_frames
from mockserver.api.headers import usual_headers
from mockserver.api.injected import injected_refusal
from mockserver.api.links import link_stub
from mockserver.api.route import Route, routes
from mockserver.api.service import Service
from mockserver.api.writer import ResponseWriter
from mockserver.contract.reply import Reply
from mockserver.faults.fault import Group
from mockserver.faults.kind import ReplyKind, WorldKind
from mockserver.faults.kinds import KINDS
from mockserver.faults.labels import DELAY, applied_fault, label_of
from mockserver.scenario.model import Stub
from mockserver.simulation.refusal import Refusal


def begin(service: Service, writer: ResponseWriter) -> RequestContext:
    """Give a request its id, and its reply the headers that all have."""
    request = RequestContext(service, writer, service.simulation.ids.request())
    writer.headers = usual_headers(writer.exchange.path, request.id)
    if origin := writer.exchange.headers.get("origin"):
        writer.headers += cors_headers(origin, service.simulation.scenario.dialect)
    return request


async def answer(request: RequestContext) -> None:
    writer, exchange = request.writer, request.exchange
    if exchange.operation and exchange.operation.is_open_ended and not _is_declared(request):
        exchange.operation = None
    if request.simulation.scenario.timeline:
        request.service.catch_up()  # it may remove a fault
    try:
        stub = request.service.stubs.find(exchange, request.simulation.sessions) or link_stub(exchange)
        route = None if stub else _find_route(request)
    except Refusal as refusal:
        await writer.send(refusal_reply(refusal, exchange, request.id))
        return
    exchange.is_stub = stub is not None

    fault = request.fault = pick_fault(request, route)
    exchange.fault_lasts = fault is not None and fault.lasts
    if fault and fault.delay:
        exchange.fault = applied_fault(DELAY)
        await writer.pause(fault.delay / 1e6)
        if writer.connection.gone:
            return
    request.service.catch_up()

    # A fault on a stream's frames waits for them, and does nothing to a refusal.
    if fault and not (route and route.group is Group.STREAM and acts_on_frames(fault)):
        exchange.fault = applied_fault(label_of(fault))
        if fault.do and isinstance(kind := KINDS[fault.do], ReplyKind):
            await kind.answer(fault, writer, partial(_carry_out, request, route, stub))
            return
    await writer.send(await _carry_out(request, route, stub))


def _find_route(request: RequestContext) -> Route:
    """The simulated route, or else one that is made up from the user's schemas."""
    exchange, schemas = request.exchange, request.simulation.scenario.schemas
    if exchange.operation:
        return routes()[exchange.operation.id]
    if schemas.openapi or schemas.graphql:
        from mockserver.api.made_up import made_up_route

        if route := made_up_route(request):
            return route
    raise no_route(exchange)


def _is_declared(request: RequestContext) -> bool:
    """Whether the scenario has the write operation that an open-ended route was asked for."""
    path = request.path
    return path.get("extension") != "graph" and bool(
        request.simulation.writes.rules_for(path.get("extension", "graph"), path["operation_name"])
    )


async def _carry_out(request: RequestContext, route: Route | None, stub: Stub | None) -> Reply:
    fault, operation = request.fault, request.exchange.operation
    try:
        if fault and fault.status:
            raise injected_refusal(fault.status, fault.retry_after, route, request)
        if stub:
            return request.service.stubs.next_reply(stub, request.writer)
        assert route is not None and operation is not None
        admit(request, route, operation)
        if fault and isinstance(kind := KINDS.get(fault.do or ""), WorldKind):
            kind.befall(fault, Consequences(request))
        reply = await route.handler(request)
        if request.simulation.scenario.schemas.openapi and not (operation.is_made_up or operation.is_open_ended):
            from mockserver.api.made_up import with_required_fields

            return with_required_fields(request, reply)
        return reply
    except Refusal as refusal:
        return refusal_reply(refusal, request.exchange, request.id)
