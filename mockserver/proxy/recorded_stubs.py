"""Records the replies of routes that the mock doesn't emulate, as stubs."""

import re
from collections import defaultdict
from collections.abc import Iterator
from itertools import islice
from typing import Any

from mockserver.api.writer import SECURITY_HEADERS
from mockserver.proxy.conditions import has_bare_mask, stub_path, without_masks
from mockserver.proxy.parts import Observed, Room, Turns
from mockserver.scenario.stubs import SERVERS_HEADERS

# These say something of one moment, connection or caller, or the mock writes its own.
_UNWANTED_HEADERS = SERVERS_HEADERS | {name.decode() for name, _ in SECURITY_HEADERS}
_UNWANTED_HEADERS |= {"set-cookie", "server", "via", "vary", "age", "expires", "alt-svc", "strict-transport-security"}
_UNWANTED_FAMILIES = re.compile(r"access-control-|x-rate-?limit|x-request-id|x-amz|x-cache|cf-|.*-time(ing)?$")
_HEADER_VALUE = re.compile(r"[ -~]{0,8000}")
# A stub names this many of the parameters that only other requests on its route had, if their names are short.
_MOST_ABSENT, _LONGEST_NAME = 8, 32


class RecordedStubs:
    """The stubs of a recording. Requests are told apart by their query and JSON body, and never by a credential."""

    def __init__(self, room: Room) -> None:
        self._turns = Turns(room, spare_bytes=_MOST_ABSENT * (_LONGEST_NAME + 16))
        self._parameters: dict[tuple[str | None, str], dict[str, None]] = defaultdict(dict)  # by method and path
        self._masked: set[str] = set()

    def take(self, seen: Observed) -> None:
        method = seen.exchange.method
        request: dict[str, Any] = {} if method == "GET" else {"method": method}
        request["path"] = stub_path(seen.path)
        query = _query(seen)
        if when := {key: value for key, value in (("query", query), ("body", _body(seen.request))) if value}:
            request["when"] = when
        self._turns.add(request, _reply(seen))
        names = self._parameters[request.get("method"), request["path"]]
        names.update((name, None) for name in query if len(name) <= _LONGEST_NAME and name.isascii())
        # A parameter that was masked is no condition, yet its request had it.
        self._masked.update(name for name in seen.query if name not in query and len(name) <= _LONGEST_NAME)

    def stubs(self) -> Iterator[dict[str, Any]]:
        for request, replies in self._turns:
            # Or a page that was never recorded would get the first one again, and a walk would not end.
            when, route = request.get("when", {}), (request.get("method"), request["path"])
            absent = {name: None for name in islice(self._parameters[route], _MOST_ABSENT) if name not in self._masked}
            stub = {**request, "when": {**when, "query": absent | when.get("query", {})}} if absent else request
            yield {**stub, **replies[0]} if len(replies) == 1 else {**stub, "replies": replies}


def _query(seen: Observed) -> dict[str, Any]:
    # On an emulated route, a request with a filter that was never recorded goes on to the simulation.
    operation = seen.exchange.operation
    absent = dict.fromkeys(operation.query_parameters if operation else ())
    given = {name: values[0] if len(values) == 1 else values for name, values in without_masks(seen.query).items()}
    return {**given, **{name: None for name in absent if name not in seen.query}}


def _body(body: Any) -> Any:
    if not isinstance(body, (dict, list)) or has_bare_mask(body):
        return None
    if isinstance(body, dict) and body.get("operationName") and "query" in body:
        # The name stands for GraphQL's text, which changes whenever a field is added to it.
        body = {key: value for key, value in body.items() if key not in ("query", "extensions")}
    return without_masks(body)


def _reply(seen: Observed) -> dict[str, Any]:
    reply: dict[str, Any] = {} if seen.status == 200 else {"status": seen.status}
    headers = {
        name: values[0] if len(values) == 1 else values
        for name, values in seen.reply_headers.items()
        if name not in _UNWANTED_HEADERS and not _UNWANTED_FAMILIES.match(name)
        if all(map(_HEADER_VALUE.fullmatch, values))
    }
    media_type = str(headers.get("content-type", "")).partition(";")[0].strip()
    if seen.reply_text is None and media_type.lower() == "application/json":
        del headers["content-type"]
    elif media_type and "charset" in str(headers["content-type"]).lower():
        headers["content-type"] = f"{media_type}; charset=utf-8"  # whatever it was, a stub is served as UTF-8
    if headers:
        reply["headers"] = headers
    if seen.reply_text is None:
        reply["json"] = seen.reply
    elif seen.reply_text:
        reply["text"] = seen.reply_text
    return reply
