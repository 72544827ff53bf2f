"""Records the replies of routes that the mock doesn't emulate, as stubs."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from typing import Any

from mockserver.api.writer import SECURITY_HEADERS
from mockserver.proxy.conditions import has_bare_mask, stub_path
from mockserver.proxy.parts import Observed
from mockserver.proxy.turns import Scripter, Turn, Turns
from mockserver.scenario.stubs import SERVERS_HEADERS

# These say something of one moment, connection or caller, or the mock writes its own.
_UNWANTED_HEADERS = SERVERS_HEADERS | {name.decode() for name, _ in SECURITY_HEADERS}
_UNWANTED_HEADERS |= {"set-cookie", "server", "via", "vary", "age", "expires", "alt-svc", "strict-transport-security"}
_UNWANTED_FAMILIES = re.compile(r"access-control-|x-rate-?limit|x-request-id|x-amz|x-cache|cf-|.*-time(ing)?$")
_HEADER_VALUE = re.compile(r"[ -~]{0,8000}")
# A stub names this many of the parameters that only other requests on its route had, if their names are short.
_MOST_ABSENT, _LONGEST_NAME = 8, 32


def take_stub(seen: Observed, turns: Turns) -> None:
    """Requests are told apart by their query and JSON body."""
    method = seen.exchange.method
    route = {**({} if method == "GET" else {"method": method}), "path": stub_path(seen.path)}
    when = {"query": _query(seen), "body": _body(seen.request) or {}}
    turns.add(seen, route, when, _reply(seen), spare_bytes=_MOST_ABSENT * (_LONGEST_NAME + 16))


def stubs_of(turns: list[Turn], scripter: Scripter) -> Iterator[dict[str, Any]]:
    parameters: dict[str, dict[str, None]] = defaultdict(dict)  # by route
    for turn in turns:
        asked_for = (name for name, value in turn.exact["query"].items() if not has_bare_mask(value))
        parameters[str(turn.route)].update(
            (name, None) for name in asked_for if len(name) <= _LONGEST_NAME and name.isascii()
        )

    def with_absent(turn: Turn) -> Turn:
        """Or a page that was never recorded would get the first one again, and a walk would not end."""
        absent = dict.fromkeys(islice(parameters[str(turn.route)], _MOST_ABSENT))
        exact, loose = ({**when, "query": absent | when["query"]} for when in (turn.exact, turn.loose))
        return replace(turn, exact=exact, loose=loose)

    for request, replies in scripter.scripts(map(with_absent, turns)):
        yield {**request, **replies[0]} if len(replies) == 1 else {**request, "replies": replies}


def _query(seen: Observed) -> dict[str, Any]:
    # On an emulated route, a request with a filter that was never recorded goes on to the simulation.
    operation = seen.exchange.operation
    absent = dict.fromkeys(operation.query_parameters if operation else ())
    return absent | {name: values[0] if len(values) == 1 else values for name, values in seen.query.items()}


def _body(body: Any) -> Any:
    if isinstance(body, dict) and body.get("operationName") and "query" in body:
        # The name stands for GraphQL's text, which changes whenever a field is added to it.
        return {key: value for key, value in body.items() if key not in ("query", "extensions")}
    return body if isinstance(body, dict | list) else None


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
