"""The checks that a request passes before its handler runs."""

from mockserver.api.context import RequestContext
from mockserver.api.errors import Invalid
from mockserver.api.route import Route
from mockserver.contract.operations import Operation
from mockserver.contract.reply import raw_headers
from mockserver.contract.validation import validate_request
from mockserver.simulation.rate_limits import Bucket


def admit(request: RequestContext, route: Route, operation: Operation) -> None:
    """Run the checks in the service's order: broken JSON, auth, the rate limit, the schema, then the caller's role."""
    exchange, scenario = request.exchange, request.simulation.scenario
    content_type, lenient = exchange.headers.get("content-type"), request.service.lenient
    checked = validate_request(operation, request.path, exchange.query, content_type, exchange.body, lenient=lenient)
    exchange.is_valid = not checked.violations
    violations = [] if exchange.is_valid else checked.refusals
    if violations and violations[-1].type == "json_invalid":
        raise Invalid(violations[-1:], scenario.dialect)
    route.auth.identify(request)
    if scenario.rate_limits and route.bucket:
        _count_against(route.bucket, request)
    if violations:
        raise (route.on_invalid and route.on_invalid(request, violations)) or Invalid(violations, scenario.dialect)
    request.query, request.body = checked.query, checked.body
    route.auth.authorize(request)


def _count_against(bucket: Bucket, request: RequestContext) -> None:
    credential, user, graph = (
        request.exchange.credential,
        getattr(request, "user", None),
        getattr(request, "graph", None),
    )
    by_key = credential is not None and credential.is_key
    caller = hash(credential.value.partition("~")[0]) if credential and by_key else user and user.id
    limit = bucket.limit(graph and graph.spec, by_key)
    request.writer.headers += raw_headers(request.service.limiter.admit(limit, caller))
