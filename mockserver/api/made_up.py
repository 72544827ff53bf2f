"""Serves the routes that aren't simulated, from the OpenAPI document and the GraphQL schema that the user gave."""

import re
from collections.abc import Callable
from contextlib import suppress
from hashlib import blake2b
from typing import Any

import orjson
from msgspec.structs import replace

from mockserver.api.auth import ACCOUNT, GRAPH, PUBLIC, Auth, GraphAuth, authenticate
from mockserver.api.context import RequestContext
from mockserver.api.errors import Redirect
from mockserver.api.links import start_of_links
from mockserver.api.route import Route, routes
from mockserver.contract.json_text import compact_json
from mockserver.contract.moments import DAY
from mockserver.contract.operations import GRAPHQL_ID, GRAPHQL_TEMPLATE, Operation, json_content, match_template
from mockserver.contract.reply import Reply
from mockserver.contract.request_json import request_object
from mockserver.contract.violations import Violation
from mockserver.schemas.errors import CantMakeUp
from mockserver.schemas.json_values import add_required_fields, make_json
from mockserver.schemas.spots import UNSET, Setting, Spot, echoable, snake
from mockserver.simulation.rate_limits import GENERAL
from mockserver.simulation.refusal import Refusal, mock_error
from mockserver.simulation.world import write_access_denied
from mockserver.text import shorten

# A document doesn't say which POSTs only read, so their names have to.
_READING_WORDS = re.compile(
    r"(get|list|read|search|describe|preview|query|validate|check|recommend|recall)(_|$)"
    r"|(disclosures|information_block|build_fact_grid|(live_)?financial_statement(_analysis)?)$"
)
_NAMED_OPERATION = re.compile(r"/(extensions/\w+|v1/graphs)/\{graph_id\}/operations/[^/]+")


def made_up_route(request: RequestContext) -> Route | None:
    """The route that the schemas have for a request, whose exchange gets the operation. Another method is a 405."""
    exchange, schemas = request.exchange, request.simulation.scenario.schemas
    methods: dict[str, Operation] = {}
    if (parameters := match_template(GRAPHQL_TEMPLATE, exchange.path)) is not None:
        if schemas.graphql:
            methods = {"POST": schemas.graphql.query(request_object(exchange.body)).operation}
    elif schemas.openapi:
        methods, parameters = schemas.openapi.router.match(exchange.path, exchange.method)
        if not methods and exchange.path.endswith("/") and schemas.openapi.router.match(exchange.path.rstrip("/"))[0]:
            raise Redirect(exchange)
    if not methods:
        return None
    if exchange.method not in methods:
        raise Refusal(405, "Method Not Allowed", {"Allow": next(iter(methods))})
    exchange.operation = operation = methods[exchange.method]
    exchange.path_parameters = request.path = parameters or {}
    if operation.id == GRAPHQL_ID:
        return Route(operation.id, _answer_query, _GraphQLAuth(), None, None, {}, _not_a_query)
    return Route(operation.id, _answer, _auth_of(operation), GENERAL, None, {}, None)


def with_required_fields(request: RequestContext, reply: Reply) -> Reply:
    """A simulated reply, with the fields that only the user's release of the service has."""
    exchange, openapi = request.exchange, request.simulation.scenario.schemas.openapi
    operation = openapi and openapi.router.match(exchange.path, exchange.method)[0].get(exchange.method)
    schema = operation and reply.status == 200 and operation.reply_schema(200)
    with suppress(orjson.JSONDecodeError, CantMakeUp):
        if schema and add_required_fields(schema, value := orjson.loads(reply.body), _top(request, exchange.path, {})):
            exchange.note = note = "Some fields are made up from the OpenAPI document."
            return replace(reply, body=compact_json(value), headers={**(reply.headers or {}), "X-Mock-Made-Up": note})
    return reply


def _auth_of(operation: Operation) -> Auth:
    if operation.is_public:
        return PUBLIC
    if "{graph_id}" not in operation.template:
        return ACCOUNT
    if not _is_write(operation):
        return GRAPH
    return routes()["executeExtensionOperation"].auth if _NAMED_OPERATION.fullmatch(operation.template) else _NoViewer()


class _NoViewer(GraphAuth):
    """An admin or a member. Everyone is a viewer of a shared repository, and may still subscribe to it."""

    def authorize(self, request: RequestContext) -> None:
        super().authorize(request)
        graph = request.graph.spec
        if graph.roles[request.user.id] == "viewer" and not graph.is_repository:
            raise write_access_denied(graph.id)


async def _answer(request: RequestContext) -> Reply:
    operation = request.exchange.operation
    assert operation is not None
    status = next((each for each in range(200, 300) if operation.response(each) is not None), None)
    response = operation.response(status) if status else None
    content = json_content(response or {})

    def body() -> bytes:
        if response is None or (content is None and response.get("content")):
            raise CantMakeUp("the document describes no success in JSON for it")
        if content is None or status == 204:
            return b""
        return compact_json(make_json(content.get("schema", {}), _spot_of(request, operation), _example(content)))

    return _made_up(request, status or 200, body, "OpenAPI document", _is_write(operation))


def _is_write(operation: Operation) -> bool:
    names = (operation.id, operation.template.rpartition("/")[2])
    only_reads = operation.method == "POST" and any(_READING_WORDS.match(snake(name)) for name in names)
    return operation.method != "GET" and not only_reads


def _example(content: dict[str, Any]) -> Any:
    named = (
        each["value"] for each in content.get("examples", {}).values() if isinstance(each, dict) and "value" in each
    )
    return next(named, content.get("example", UNSET))


def _top(request: RequestContext, key: str, body: dict[str, Any]) -> Spot:
    """The spot of a whole reply, with what the path, the body and the caller say of it."""
    scenario, user, graph = request.simulation.scenario, getattr(request, "user", None), getattr(request, "graph", None)
    # Not the clock's exact time, which moves: the same request gets the same reply.
    now = request.simulation.clock.now // DAY * DAY if scenario.start is None else scenario.start
    seed = f"{scenario.seed}/{request.path.get('graph_id', '')}"
    known = {"user_id": user.id, "user_name": user.name, "user_email": user.email} if user else {}
    known |= {"graph_name": graph.spec.name} if graph else {}
    setting = Setting(
        seed, now, start_of_links(request.exchange), scenario.schemas.values_by_type, scenario.schemas.values_by_id
    )
    filters = echoable(request.path)
    details = {name: value for name, value in (echoable(known) | echoable(body)).items() if name not in filters}
    return Spot(setting, key, filters=filters, details=details)


def _spot_of(request: RequestContext, operation: Operation) -> Spot:
    body, sent = request.body if isinstance(request.body, dict) else {}, request.exchange.query
    arguments = {
        name: sent[name] if name in sent and parameter.shape.is_moment else request.query.get(name)
        for name, parameter in operation.query_parameters.items()
        if name in sent or name == "limit"
    }
    paging = {name: body.get(name) for name in ("limit", "offset", "cursor") if operation.takes_field(name)}
    rest = orjson.dumps({name: body[name] for name in body if name not in paging}, option=orjson.OPT_SORT_KEYS)
    top = _top(request, f"{operation.id}/{request.exchange.path}/{blake2b(rest).hexdigest()}", body)
    return top.asked(arguments | paging, [*operation.query_parameters, *paging])


class _GraphQLAuth(GraphAuth):
    """Lets in a request with no credential, which may introspect. A subgraph is refused, whoever asks."""

    def identify(self, request: RequestContext) -> None:
        simulation, credential, graph_id = request.simulation, request.exchange.credential, request.path["graph_id"]
        is_signed_in = credential is not None or simulation.scenario.anonymous is not None
        if is_signed_in:
            authenticate(simulation.sessions, credential, graph_auth=False)
        if "_" in graph_id:
            detail = f"Subgraph '{shorten(graph_id)}' is not addressable via the extensions GraphQL endpoint"
            raise Refusal(403, f"{detail}; target the parent graph.")
        if is_signed_in:
            super().identify(request)
            super().authorize(request)

    def authorize(self, request: RequestContext) -> None:
        """The service has checked all by the time it reads the body."""


def _not_a_query(request: RequestContext, violations: list[Violation]) -> Refusal | None:
    has_query = request_object(request.exchange.body).get("query")
    return None if has_query else Refusal(400, "No GraphQL query found in the request")


async def _answer_query(request: RequestContext) -> Reply:
    from mockserver.schemas.graphql_values import run_query

    graphql = request.simulation.scenario.schemas.graphql
    if graphql is None:
        raise mock_error("The scenario was reloaded without its GraphQL schema while this request waited.")
    query, is_signed_in = graphql.query(request.body), hasattr(request, "user")
    if query.is_write and is_signed_in:
        _NoViewer().authorize(request)

    def body() -> bytes:
        return compact_json(run_query(graphql, query, request.body, _top(request, "", {}), is_signed_in))

    return _made_up(request, 200, body, "GraphQL schema", query.is_write)


def _made_up(request: RequestContext, status: int, body: Callable[[], bytes], source: str, is_write: bool) -> Reply:
    request.exchange.note = note = f"Made up from the {source}.{' This write changed nothing.' * is_write}"
    try:
        return Reply(status, body(), {"X-Mock-Made-Up": note})
    except CantMakeUp as error:
        raise mock_error(f"The mock can't make up this reply: {error}. Ask for less, or add a stub for it.") from None
