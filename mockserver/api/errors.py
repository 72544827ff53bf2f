"""Refusals as the service words them."""

from typing import Any

import orjson

from mockserver.contract.dialects import Dialect
from mockserver.contract.exchange import Exchange
from mockserver.contract.json_text import compact_json
from mockserver.contract.near_misses import near_miss
from mockserver.contract.operations import emulated_at
from mockserver.contract.reply import Reply
from mockserver.contract.violations import Violation
from mockserver.simulation.refusal import Refusal
from mockserver.text import shorten


class Crash(Refusal):
    """The 500 of an error that the service didn't handle. It has none of the usual headers."""


class Invalid(Refusal):
    """The 422 of a request that breaks the schema."""

    def __init__(self, violations: list[Violation], dialect: Dialect) -> None:
        self.summary = "; ".join(map(_in_one_line, violations)) or "Request validation failed"
        listed = [{"loc": each.location, "msg": each.message, "type": each.type} for each in violations]
        super().__init__(422, listed if dialect.lists_violations else self.summary)
        if violations and all(violation.optional_null for violation in violations):
            self.summary += " (--lenient reads such a null as left out)"
        elif violations:
            self.summary += f". {violations[0].remedy}"


def _in_one_line(violation: Violation) -> str:
    place = ".".join(str(part) for part in violation.location if part != "body")
    return f"{place}: {violation.message}" if place else violation.message


def refusal_reply(refusal: Refusal, exchange: Exchange, request_id: str | None) -> Reply:
    """The reply for a refusal. The reason is also noted in the exchange, for the log."""
    body: dict[str, Any] = {"detail": refusal.detail}
    if refusal.status == 422:
        body["code"] = "VALIDATION_ERROR"
    if request_id and refusal.status != 413:
        body["request_id"] = request_id
    exchange.note = shorten(_reason(refusal), 1000)
    return Reply(refusal.status, compact_json(body), refusal.headers, is_bare=isinstance(refusal, Crash))


def _reason(refusal: Refusal) -> str:
    if isinstance(refusal, Invalid):
        return refusal.summary
    detail = refusal.headers.get("X-Mock-Error", refusal.detail)
    return detail if isinstance(detail, str) else orjson.dumps(detail).decode()


def no_route(exchange: Exchange) -> Refusal:
    miss = near_miss(exchange.method, exchange.path)
    unknown = "The mock doesn't emulate this route. Add a stub to the scenario; /openapi.json lists the routes."
    if methods := emulated_at(exchange.path):
        return Refusal(
            405, "Method Not Allowed", {"Allow": ", ".join(methods), **({} if miss else {"X-Mock-Error": unknown})}
        )
    return Refusal(404, "Not Found", {"X-Mock-Error": f"No such route. {miss.remedy}" if miss else unknown})
