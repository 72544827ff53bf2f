"""Answers a request from the scenario's stubs."""

from mockserver.api.context import RequestContext
from mockserver.contract.reply import Reply
from mockserver.scenario.model import Stub


def find_stub(request: RequestContext) -> Stub | None:
    """The first stub that takes the request. A stub for an emulated route overrides that route."""
    exchange = request.exchange
    for stub in request.simulation.scenario.stubs:
        may_take = exchange.operation is None or exchange.operation.id in stub.overrides
        if may_take and stub.method == exchange.method and stub.path.fullmatch(exchange.path):
            return stub
    return None


def stub_reply(stub: Stub, request: RequestContext) -> Reply:
    return Reply(stub.status, stub.body)
