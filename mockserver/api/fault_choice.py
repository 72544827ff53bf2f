"""Finds the fault that hits a request."""

from contextlib import suppress
from functools import cache, partial

from mockserver.api.auth import GRAPH
from mockserver.api.context import RequestContext
from mockserver.api.route import Route
from mockserver.contract.operations import RUN_OPERATIONS
from mockserver.contract.validation import validate_request
from mockserver.faults.fault import Fault
from mockserver.simulation.refusal import Refusal


def pick_fault(request: RequestContext, route: Route | None) -> Fault | None:
    """The fault that hits a request. `route` is None for a stub, which only a fault on `any` route hits."""
    faults = request.service.faults
    if not faults.active:
        return None
    names = (route.operation_id, route.group or "") if route else ()
    return faults.pick(names, route is None or route.auth.needs_credential, cache(partial(_operator, request)))


def _operator(request: RequestContext) -> str | None:
    """The type of the operator that a request would start, or of the one whose run it asks about."""
    simulation, exchange, operation = request.simulation, request.exchange, request.exchange.operation
    if run := simulation.runs.get(request.path.get("operation_id", "")):
        return run.spec.operator.type
    named = request.path.get("operator_type")
    if operation and operation.id in RUN_OPERATIONS:
        content_type = exchange.headers.get("content-type")
        checked = validate_request(operation, request.path, exchange.query, content_type, exchange.body, lenient=True)
        with suppress(Refusal):
            GRAPH.identify(request)
            GRAPH.authorize(request)
            if not checked.refusals:
                return simulation.plan(request.user.id, request.graph, named, checked.body)[0].operator.type
    return "mapping" if operation and operation.id == "autoMapElements" else named
