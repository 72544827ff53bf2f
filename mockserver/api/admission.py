"""The checks that a request passes before its handler runs."""

from mockserver.api.auth import bearer_token
from mockserver.api.context import RequestContext
from mockserver.api.errors import Invalid
from mockserver.api.route import Route
from mockserver.contract.operations import Operation
from mockserver.contract.reply import raw_headers
from mockserver.contract.validation import validate_request
from mockserver.contract.violations import BROKEN_JSON, UNDECODABLE
from mockserver.simulation.rate_limits import Bucket
from mockserver.simulation.refusal import Refusal


def admit(request: RequestContext, route: Route, operation: Operation) -> None:
    """Run the checks in the service's order: broken JSON, auth, the rate limit, the schema, then the caller's role."""
    exchange, scenario = request.exchange, request.simulation.scenario
    content_type, lenient = exchange.headers.get("content-type"), request.service.lenient
    checked = validate_request(operation, request.path, exchange.query, content_type, exchange.body, lenient=lenient)
    exchange.is_valid = not checked.violations
    violations = [] if exchange.is_valid else checked.refusals
    if violations and violations[-1].type == BROKEN_JSON:
        raise Invalid(violations[-1:], scenario.dialect)
    if violations and violations[-1].type == UNDECODABLE:
        raise Refusal(400, violations[-1].message)
    route.auth.identify(request)
    if scenario.rate_limits and route.bucket:
        _count_against(route.bucket, request)
    route.auth.screen(request)
    if violations:
        raise (route.on_invalid and route.on_invalid(request, violations)) or Invalid(violations, scenario.dialect)
    request.query, request.body = checked.query, checked.body
    route.auth.authorize(request)


def _count_against(bucket: Bucket, request: RequestContext) -> None:
    credential, graph, caller = request.exchange.credential, getattr(request, "graph", None), _caller(request)
    limit = bucket.limit(graph and graph.spec, by_key=credential is not None and credential.is_key)
    request.writer.headers += raw_headers(request.service.limiter.admit(limit, caller))


def _caller(request: RequestContext) -> object:
    """Whom a rate limit counts for: a key, a user, or None for a caller with no credential that names one."""
    credential, token = request.exchange.credential, bearer_token(request)
    if credential and credential.is_key:
        return hash(credential.secret)
    simulation = request.simulation
    user = simulation.scenario.anonymous if token is None else simulation.sessions.holder_of(token)
    return user and user.id
