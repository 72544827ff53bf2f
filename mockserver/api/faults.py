"""Decides which requests a fault hits, and words the refusals that faults inject."""

from dataclasses import dataclass
from http import HTTPStatus
from random import Random

from mockserver.api.auth import bad_credential, no_access, not_admin
from mockserver.api.errors import Invalid, transactions_failure
from mockserver.api.writer import Reply
from mockserver.contract.exchange import Exchange
from mockserver.contract.json_text import json_object
from mockserver.contract.violations import Violation
from mockserver.scenario.model import Fault
from mockserver.simulation.admission import asked_mode, insufficient_credits
from mockserver.simulation.operators import ANALYST, MODES, find_operator
from mockserver.simulation.rate_limits import WINDOW_SECONDS, limit_for
from mockserver.simulation.refusal import Refusal
from mockserver.simulation.simulation import Simulation, operation_not_found

_OPERATION_ROUTES = ("stream", "status", "cancel", "resume")
_OWN_500 = {
    "status": "Failed to retrieve operation status",
    "cancel": "Failed to cancel operation",
    "stream": "Failed to create operation event stream",
}
_PHRASES = {status.value: status.phrase for status in HTTPStatus}


class Crash(Refusal):
    """An unhandled error in the service, whose reply passes none of the middleware that adds headers."""


@dataclass(slots=True)
class ActiveFault:
    fault: Fault
    random: Random
    seen: int = 0
    hits: int = 0


class FaultTable:
    def __init__(self, faults: tuple[Fault, ...], seed: int) -> None:
        self.added = 0
        self.armed: list[ActiveFault] = []
        self.load(faults, seed)

    def load(self, faults: tuple[Fault, ...], seed: int) -> None:
        self._seed = seed
        self.armed[self.added :] = [
            ActiveFault(fault, Random(f"{seed}/fault/{index}")) for index, fault in enumerate(faults)
        ]

    def add(self, fault: Fault) -> None:
        self.added += 1
        self.armed.insert(0, ActiveFault(fault, Random(f"{self._seed}/added fault/{self.added}")))

    def pick(self, route: str | None, needs_credential: bool) -> Fault | None:
        """Each fault counts the requests on its route that no earlier fault took."""
        for armed in self.armed:
            fault = armed.fault
            if fault.route not in ("any", route) or armed.hits == fault.times:
                continue
            if fault.status in (401, 403) and not needs_credential:
                continue
            armed.seen += 1
            if armed.seen > fault.skip and (fault.rate is None or armed.random.random() < fault.rate):
                armed.hits += 1
                return fault
        return None


def injected_refusal(fault: Fault, route: str | None, exchange: Exchange, simulation: Simulation) -> Refusal:
    credential, now = exchange.credential, simulation.clock.now
    if fault.status == 429:
        graph = simulation.scenario.graphs.get(exchange.path_parameters.get("graph_id", ""))
        limit = limit_for(route, graph, credential is None or credential.is_key)
        return limit.refusal(now, WINDOW_SECONDS if fault.retry_after is None else fault.retry_after)
    refusal = _refusal(fault.status or 500, route, exchange, simulation)
    if fault.retry_after is not None:
        refusal.headers["Retry-After"] = str(fault.retry_after)
    return refusal


def _refusal(status: int, route: str | None, exchange: Exchange, simulation: Simulation) -> Refusal:
    match status:
        case 401:
            return bad_credential(exchange.credential)
        case 402:
            operator = find_operator(exchange.path_parameters.get("operator_type", "")) or ANALYST
            mode = str(asked_mode(json_object(exchange.body)))
            return insufficient_credits(operator.estimate(mode if mode in MODES else "standard"), 0)
        case 403 if route == "audit":
            return not_admin()
        case 403 if route in _OPERATION_ROUTES:
            return Refusal(403, "Access denied to operation.")
        case 403:
            return no_access(exchange.credential)
        case 404 if route in _OPERATION_ROUTES:
            return operation_not_found()
        case 404 if route == "run":
            named = exchange.path_parameters.get("operator_type")
            return Refusal(
                404, f"Operator type '{named}' not found" if named else "No suitable operator found for query"
            )
        case 422:
            violation = Violation(("body",), "value_error", "Request validation failed", None, "")
            return Invalid([violation], simulation.scenario.dialect)
        case 500 if route in _OWN_500:
            return Refusal(500, _OWN_500[route])
        case 500 if exchange.operation and exchange.operation.id == "listCreditTransactions":
            return transactions_failure(simulation.clock.now)
        case 500:
            return Crash(500, "Internal server error")
        case _:
            return Refusal(status, _PHRASES.get(status, "Error"))


def gateway_page(fault: Fault) -> Reply:
    status = fault.status or 502
    title = f"{status} {_PHRASES.get(status, 'Error')}"
    page = f"<html>\r\n<head><title>{title}</title></head>\r\n<body><h1>{title}</h1></body>\r\n</html>\r\n"
    headers = None if fault.retry_after is None else {"Retry-After": str(fault.retry_after)}
    return Reply(status, page.encode(), headers, b"text/html")
