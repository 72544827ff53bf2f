"""Refusals as the service words them."""

import re
from typing import Any
from urllib.parse import quote

import orjson

from mockserver.contract.dialects import Dialect
from mockserver.contract.exchange import Exchange
from mockserver.contract.json_text import compact_json, json_object
from mockserver.contract.near_misses import near_miss
from mockserver.contract.operations import emulated_at, match_path
from mockserver.contract.reply import Reply
from mockserver.contract.violations import Violation
from mockserver.simulation.refusal import Refusal
from mockserver.text import shorten, show

_GRAPHQL_NAME = re.compile(r"\w{1,100}", re.ASCII)


class UnhandledError(Refusal):
    """The 500 of an error that the service didn't handle. It has none of the usual headers."""


class Redirect(Refusal):
    """The 307 of a path that ends in a slash. It has no body."""

    def __init__(self, exchange: Exchange) -> None:
        query = exchange.target.partition("?")[2]
        target = exchange.path.rstrip("/") + (f"?{query}" if query else "")
        location = exchange.base_url + quote(target, safe=":/%#?=@[]!$&'()*+,;")
        super().__init__(307, "The path ends in a slash. Remove it.", {"Location": location})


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
    exchange.note = shorten(_reason(refusal), 1000)
    if isinstance(refusal, Redirect):
        return Reply(refusal.status, headers=refusal.headers, content_type=b"")
    body: dict[str, Any] = {"detail": refusal.detail}
    if refusal.status == 422:
        body["code"] = "VALIDATION_ERROR"
    if request_id and refusal.status != 413:
        body["request_id"] = request_id
    return Reply(refusal.status, compact_json(body), refusal.headers, is_bare=isinstance(refusal, UnhandledError))


def _reason(refusal: Refusal) -> str:
    if isinstance(refusal, Invalid):
        return refusal.summary
    detail = refusal.headers.get("X-Mock-Error", refusal.detail)
    return detail if isinstance(detail, str) else orjson.dumps(detail).decode()


def no_route(exchange: Exchange) -> Refusal:
    """The reply to a request that no route or stub takes. For a mistyped route, the body is the service's own."""
    if exchange.path.endswith("/") and match_path(exchange.path.rstrip("/"))[0]:
        return Redirect(exchange)
    methods = emulated_at(exchange.path)
    status, detail = (405, "Method Not Allowed") if methods else (404, "Not Found")
    # Starlette names the method of the path's first route alone, and the service declares them in this order.
    headers = {"Allow": min(methods, key=("GET", "POST", "PUT", "PATCH", "DELETE").index)} if methods else {}
    if typo := near_miss(exchange.method, exchange.path):
        hint = "" if methods else f"No such route. {typo.remedy} "
        hint += _nearest_stub(exchange)
        return Refusal(status, detail, {**headers, "X-Mock-Error": hint.strip()} if hint else headers)
    # All GraphQL calls share a path, so a stub without the name would answer every one of them.
    name = json_object(exchange.body).get("operationName")
    is_named = isinstance(name, str) and _GRAPHQL_NAME.fullmatch(name)
    when = f'when: {{body: {{operationName: "{name}"}}}}, ' if is_named else ""
    stub = f"{{method: {exchange.method}, path: {show(exchange.path, 1000)}, {when}json: {{}}}}"
    advice = (
        f"The mock doesn't emulate this route. {_nearest_stub(exchange)}"
        "To have its reply made up, give the service's schemas with --openapi FILE or --graphql sdk. "
        f"To stub it, add this to the scenario: `stubs: [{stub}]`. /openapi.json lists the emulated routes."
    )
    return Refusal(status, f"{detail}. {advice}", {**headers, "X-Mock-Error": shorten(advice, 2000)})


def _nearest_stub(exchange: Exchange) -> str:
    if not (miss := exchange.miss):
        return ""
    # A stub's name ends with its position, after a file's path that may be long.
    name = miss["rule"] if len(miss["rule"]) <= 200 else f"...{miss['rule'][-200:]}"
    return shorten(f"The nearest stub, {name}, {'; '.join(miss['reasons'])}", 700) + ". "
