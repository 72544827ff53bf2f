"""The refusal that a fault's `status` stands for, in the words of the route that it hits."""

from http.client import responses

from mockserver.api.auth import bad_credential, no_access
from mockserver.api.context import RequestContext
from mockserver.api.errors import Invalid, UnhandledError
from mockserver.api.route import Route
from mockserver.contract.violations import Violation
from mockserver.simulation.admission import insufficient_credits
from mockserver.simulation.operators import ANALYST
from mockserver.simulation.rate_limits import GENERAL, WINDOW_SECONDS
from mockserver.simulation.refusal import Refusal


def injected_refusal(status: int, retry_after: int | None, route: Route | None, request: RequestContext) -> Refusal:
    """Word a fault's status as the route would. `route` is None for a stub."""
    if status == 429:
        simulation, credential = request.simulation, request.exchange.credential
        graph = simulation.scenario.graphs.get(request.path.get("graph_id", ""))
        limit = ((route and route.bucket) or GENERAL).limit(graph, credential is None or credential.is_key)
        return limit.refusal(simulation.clock.now, WINDOW_SECONDS if retry_after is None else retry_after)
    refusal = route.refusals[status](request) if route and status in route.refusals else _usual(status, route, request)
    if retry_after is not None:
        refusal.headers["Retry-After"] = str(retry_after)
    return refusal


def _usual(status: int, route: Route | None, request: RequestContext) -> Refusal:
    match status:
        case 401:
            return bad_credential(request.exchange.credential)
        case 402:
            return insufficient_credits(ANALYST.estimate("standard"), 0)
        case 403:
            return route.auth.denial(request) if route else no_access(request.exchange.credential)
        case 422:
            violation = Violation(("body",), "value_error", "Request validation failed", None, "")
            return Invalid([violation], request.simulation.scenario.dialect)
        case 500:
            return UnhandledError(500, "Internal server error")
        case _:
            return Refusal(status, responses.get(status, "Error"))
