"""The emulated API of one sandbox. A request passes faults, auth, the rate limit, validation and its handler."""

from collections import Counter
from collections.abc import Awaitable, Callable
from typing import cast

from mockserver.api import credit_routes, graph_routes, run_routes
from mockserver.api.auth import GRAPH_AUTH_ROUTES, authenticate, open_graph
from mockserver.api.clock_driver import ClockDriver
from mockserver.api.context import RequestContext
from mockserver.api.cors import cors_headers
from mockserver.api.errors import Invalid, no_route, refusal_reply, transactions_failure
from mockserver.api.faults import Crash, FaultTable, gateway_page, injected_refusal
from mockserver.api.stream import Stream
from mockserver.api.writer import SECURITY_HEADERS, Reply, ResponseWriter, raw_headers
from mockserver.contract.exchange import Exchange
from mockserver.contract.operations import Operation
from mockserver.contract.validation import validate_request
from mockserver.scenario.model import Fault, Scenario, Stub
from mockserver.simulation.rate_limits import RateLimiter, limit_for
from mockserver.simulation.refusal import Refusal
from mockserver.simulation.simulation import Simulation
from mockserver.simulation.world import LiveGraph

# By operation: its name in faults and rate limits, and its handler.
_ROUTES: dict[str, tuple[str | None, Callable[[RequestContext], Awaitable[Reply]] | None]] = {
    "autoSelectOperator": ("run", run_routes.start_run),
    "executeSpecificOperator": ("run", run_routes.start_run),
    "listOperators": ("operators", graph_routes.list_operators),
    "getOperatorMetadata": ("operators", graph_routes.describe_operator),
    "streamOperationEvents": ("stream", None),
    "getOperationStatus": ("status", run_routes.read_status),
    "cancelOperation": ("cancel", run_routes.cancel_run),
    "resumeOperation": ("resume", run_routes.resume_run),
    "listGraphMutations": ("audit", graph_routes.list_mutations),
    "getCreditSummary": ("credits", credit_routes.summarise_credits),
    "listCreditTransactions": ("credits", credit_routes.list_transactions),
    "getGraphs": (None, graph_routes.list_graphs),
    "getCurrentAuthUser": (None, graph_routes.describe_caller),
    "getServiceStatus": (None, None),
}


class Service:
    def __init__(self, scenario: Scenario, lenient: bool) -> None:
        self.simulation = Simulation(scenario)
        self.faults = FaultTable(scenario.faults, scenario.seed)
        self.clock_driver = ClockDriver(self.simulation.clock)
        self._lenient = lenient
        self._limiter = RateLimiter(self.simulation.clock)
        self._open_streams: Counter[str] = Counter()

    def adopt(self, scenario: Scenario) -> None:
        self.simulation.adopt(scenario)
        self.faults.load(scenario.faults, scenario.seed)
        self.clock_driver.nudge()

    def catch_up(self) -> None:
        """Call before anything reads or changes the simulation."""
        self.simulation.clock.catch_up()
        self.clock_driver.nudge()

    def begin(self, writer: ResponseWriter) -> str:
        """Give the reply its common headers, and return the request's id."""
        request_id = self.simulation.ids.request()
        writer.headers = [(b"x-request-id", request_id.encode()), *SECURITY_HEADERS]
        self.allow_origin(writer)
        return request_id

    def allow_origin(self, writer: ResponseWriter) -> None:
        if origin := writer.exchange.headers.get("origin"):
            writer.headers += cors_headers(origin, self.simulation.scenario.dialect)

    async def answer(self, writer: ResponseWriter) -> None:
        exchange, connection, operation = writer.exchange, writer.connection, writer.exchange.operation
        request_id = self.begin(writer)
        stub = None if operation else self._find_stub(exchange)
        if operation is None and stub is None:
            await writer.reply(refusal_reply(no_route(exchange), exchange, request_id))
            return
        exchange.is_stub = stub is not None
        route = _ROUTES[operation.id][0] if operation else None
        fault = self.faults.pick(route, not (operation and operation.is_public))
        if fault and fault.delay:
            exchange.fault = "delay"
            await connection.sleep(fault.delay / 1e6)
            if connection.gone:
                return
        self.catch_up()
        # A fault that counts events belongs to the stream, and does nothing to a refusal.
        on_frames = fault is not None and route == "stream" and _counts_events(fault)
        do = None if fault is None or on_frames else fault.do
        exchange.fault = do or exchange.fault
        if do in ("drop", "hang"):
            await (connection.cut() if do == "drop" else connection.hang())
            return

        request = None
        try:
            if fault and do == "html":
                writer.headers, reply = [], gateway_page(fault)
            elif fault and fault.status:
                exchange.fault = str(fault.status)
                raise injected_refusal(fault, route, exchange, self.simulation)
            elif stub:
                reply = Reply(stub.status, stub.body)
            elif operation is None or operation.is_public:
                reply = graph_routes.service_status(self.simulation.clock.now)
            else:
                request = self._admit(writer, operation, route, fault if on_frames else None)
                if handler := _ROUTES[operation.id][1]:
                    reply = await handler(request)
                elif do == "lose_reply":
                    request.find_run().take_steps()
                else:
                    await Stream(request, request.find_run()).serve(self._open_streams, request_id)
                    return
        except Refusal as refusal:
            if isinstance(refusal, Crash):
                writer.headers = []
            reply = refusal_reply(refusal, exchange, request_id)

        if do == "lose_reply":
            await connection.cut()
        elif do == "garble":
            await writer.reply(reply._replace(body=reply.body[: len(reply.body) // 2]))
        else:
            if request and request.delivers and not connection.gone:
                request.delivers.delivered = True
            await writer.reply(reply)

    def _find_stub(self, exchange: Exchange) -> Stub | None:
        stubs = self.simulation.scenario.stubs
        return next(
            (stub for stub in stubs if stub.method == exchange.method and stub.path.fullmatch(exchange.path)), None
        )

    def _admit(
        self, writer: ResponseWriter, operation: Operation, route: str | None, fault: Fault | None
    ) -> RequestContext:
        """The service's order of checks: broken JSON, auth, rate limit, then the schema."""
        exchange, simulation, scenario = writer.exchange, self.simulation, self.simulation.scenario
        path, credential = exchange.path_parameters, exchange.credential
        content_type = exchange.headers.get("content-type")
        checked = validate_request(operation, path, exchange.query, content_type, exchange.body, lenient=self._lenient)
        exchange.is_valid = not checked.violations
        refusals = [] if exchange.is_valid else checked.refusals
        if refusals and refusals[-1].type == "json_invalid":
            raise Invalid(refusals[-1:], scenario.dialect)
        user = authenticate(scenario, credential, route)
        graph = None
        if route in GRAPH_AUTH_ROUTES:
            graph = open_graph(scenario, simulation.world, user, credential, path["graph_id"])
        if scenario.rate_limits:
            by_key = credential is not None and credential.is_key
            caller = hash(credential.value.partition("~")[0]) if credential and by_key else user.id
            limit = limit_for(route, graph.spec if graph else None, by_key)
            writer.headers += raw_headers(self._limiter.admit(limit, caller))
        if refusals:
            only_dates = route == "credits" and all(each.type.startswith("datetime") for each in refusals)
            if only_dates and scenario.dialect.fails_on_bad_credit_date:
                raise transactions_failure(simulation.clock.now)
            raise Invalid(refusals, scenario.dialect)
        return RequestContext(
            simulation, writer, user, cast(LiveGraph, graph), path, checked.query, checked.body, fault
        )


def _counts_events(fault: Fault) -> bool:
    return fault.after_events is not None or fault.do in ("garble", "close", "duplicate", "split")
