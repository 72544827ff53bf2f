"""One entry of a HAR file as an exchange, whichever tool wrote it."""

import re
from datetime import UTC, datetime
from functools import cache
from typing import Any
from uuid import uuid4

from mockserver.contract.document import resolve
from mockserver.contract.exchange import AppliedFault, Exchange
from mockserver.contract.json_text import compact_json
from mockserver.contract.operations import operations
from mockserver.contract.reply import RawHeaders
from mockserver.contract.request_json import request_object
from mockserver.faults.labels import applied_fault
from mockserver.text import show
from mockserver.traffic.assessments import UNKNOWN_SANDBOX
from mockserver.traffic.har.bodies import SideFiles, no_side_files, stored_body, well_formed
from mockserver.traffic.har.model import Body, HarEntry, Header, Request, Response
from mockserver.traffic.sse import StreamEvent, is_event_stream
from mockserver.traffic.summaries import UNSENT

_URL = re.compile(r"(?:([^:/?#]+://)(?:[^/?#]*@)?([^/?#]*))?([^#]*)")
# What sanitisers write in a credential's place.
_PLACEHOLDER = re.compile(
    r"(?i)(\[\w+ |[\W_]*+)(filtered|redacted|removed|masked|hidden|saniti[sz]ed|scrubbed|obfuscated).*|[*x•]+"
)
# The errors of browsers and proxies that mean that no connection was made.
_NEVER_SENT = re.compile(
    r"(?i)refused|not.resolved|unknown.host|unreachable|internet.disconnected|blocked|cert|connect call"
)
# A reply that the recorder made up, or kept too little of to compare.
_NOT_THE_SERVICES = AppliedFault("recorder", carries_out=True, alters_reply=True)
_NO_BODY, _NO_RESPONSE = Body(), Response()


class BadEntry(ValueError):
    """An entry of a HAR file can't be read."""


def exchange_of(entry: HarEntry, side_files: SideFiles = no_side_files, previous: float = 0) -> Exchange:
    """`previous` is when the entry before it began, for an entry that has no time."""
    request, response = entry.request, entry.response or _NO_RESPONSE
    url = _URL.match(request.url)
    assert url is not None  # every part of the pattern is optional
    origin = (url[1] + url[2]).lower() if url[1] else ""
    started = _start_of(entry.started) if entry.started else previous  # Safari leaves it empty if it has none
    exchange = Exchange(request.method.upper(), url[3], _by_name(request.headers), started, origin)
    # Playwright writes -1 for a time or a status that it lacks.
    exchange.ended += max(entry.time or 0, 0) / 1000
    exchange.status = max(int(response.status or 0), 0)
    if "." not in entry.started:
        # Whole seconds can't show a pause or an overlap, so the reply is taken to have come as early as it can have.
        exchange.ended -= 1
    if entry.sandbox:
        _read_own_entry(exchange, entry, response)
    elif exchange.operation is not None:
        _read_request(exchange, request, side_files)
        _read_reply(exchange, entry, response, side_files)
    if entry.fault:
        exchange.fault = applied_fault(entry.fault)
    return exchange


def _start_of(text: str) -> float:
    try:
        moment = datetime.fromisoformat(text.upper())
    except ValueError:
        raise BadEntry(f"startedDateTime is {show(text)}, which is no ISO 8601 time") from None
    return (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp()


def _by_name(headers: list[Header] | None) -> dict[str, str]:
    """The first value of each header, by its lower-case name."""
    return {header.name.lower(): header.value or "" for header in reversed(headers or ())}


def _those_that_count(headers: dict[str, str]) -> RawHeaders:
    # Recordings of earlier releases have only these words to mark the refusal of an unknown sandbox.
    if headers.get("x-mock-error", "").startswith(("There is no sandbox or scenario named", "A sandbox's name has")):
        headers = {**headers, UNKNOWN_SANDBOX: "true"}
    return [(raw, headers[name].encode()) for name, raw in _reply_headers_that_count() if name in headers]


@cache
def _reply_headers_that_count() -> list[tuple[str, bytes]]:
    """Those that a rule reads, and those that the contract describes."""
    replies = (resolve(reply) for operation in operations().values() for reply in operation.responses.values())
    described = {name.lower() for reply in replies for name in reply.get("headers", ())}
    names = dict.fromkeys(("content-type", "retry-after", "x-mock-error", UNKNOWN_SANDBOX, *described))
    return [(name, name.encode()) for name in names]


def _read_own_entry(exchange: Exchange, entry: HarEntry, response: Response) -> None:
    """Our own files hold each body exactly, and say what the mock knew."""
    exchange.sandbox, exchange.is_stub, exchange.is_open = entry.sandbox, entry.is_stub, entry.is_open
    exchange.rule, exchange.run_id, exchange.run_wrote = entry.rule, entry.run_id, entry.run_wrote
    exchange.fault_lasts, exchange.closed = entry.fault_lasts, exchange.started + entry.closed / 1000
    exchange.session_user = entry.session_user
    if entry.unknown_sandbox is not None:
        exchange.unknown_sandbox, exchange.note = "", entry.unknown_sandbox
    if entry.miss:
        exchange.miss = {"rule": entry.miss, "reasons": []}
    if entry.request.body is not None:
        exchange.body = stored_body(entry.request.body, no_side_files)[0]
    elif entry.request.body_size == 0:
        exchange.body = b""
    exchange.reply_headers = _those_that_count(_by_name(response.headers))
    body = stored_body(response.content or _NO_BODY, no_side_files)[0]
    exchange.chunks = None if body is None else [body]


def _read_request(exchange: Exchange, request: Request, side_files: SideFiles) -> None:
    if exchange.credential and _PLACEHOLDER.fullmatch(exchange.credential.value):
        exchange.credential = None
    if exchange.operation is None or exchange.operation.body is None:
        return
    posted, headers = request.body or request.binary_body or _NO_BODY, exchange.headers
    if mime_type := posted.mime_type or ("" if headers else "application/json"):
        headers.setdefault("content-type", mime_type)
    if not request.headers:
        headers["idempotency-key"] = "not recorded"  # so every retry has the benefit of the doubt
    (body, is_exact), length = stored_body(posted, side_files), headers.get("content-length")
    if not body and posted.params:
        # Charles keeps only the fields of a form. That it was a form is the mistake, whatever they were.
        exchange.body = None if "json" in headers.get("content-type", "json") else b"a=form"
    elif not body:
        # Browsers write a size of 0 for a body that they didn't keep, so only the header or a 422 bears it out.
        was_empty = length == "0" or (length is None and request.body_size == 0 and exchange.status == 422)
        exchange.body = b"" if was_empty and not posted.side_file else None
    elif (
        is_exact
        and _has_size(body, length, request.body_size)
        and (not 200 <= exchange.status < 300 or request_object(body))
    ):
        exchange.body = body
    else:
        # The service accepted it or the recorder changed it, so if it is broken the recorder broke it.
        exchange.body = well_formed(body, may_be_compressed=False)
    if exchange.operation.id == "loginUser":
        _stand_in_for_sanitised_login(exchange)


def _stand_in_for_sanitised_login(exchange: Exchange) -> None:
    """Give each sanitised field a valid value of its own: it says nothing of what was sent, or sent again."""
    fields = request_object(exchange.body)
    sanitised = [name for name in ("email", "password") if _PLACEHOLDER.fullmatch(str(fields.get(name)))]
    if sanitised and exchange.status == 422:
        exchange.body = None  # the mistake may have been in what is gone
    elif sanitised:
        exchange.body = compact_json(fields | dict.fromkeys(sanitised, f"{uuid4()}@example.com"))


def _read_reply(exchange: Exchange, entry: HarEntry, response: Response, side_files: SideFiles) -> None:
    content, headers = response.content or _NO_BODY, _by_name(response.headers)
    if content.mime_type and content.mime_type != "x-unknown":
        headers.setdefault("content-type", content.mime_type)
    exchange.reply_headers = _those_that_count(headers)
    # With its headers left out, a reply would seem to lack those that the contract requires.
    lacks_headers = not response.headers and (exchange.status == 429 or not headers)
    if entry.was_aborted or (not exchange.status and _NEVER_SENT.search(str(response.error or response.failure))):
        exchange.fault = UNSENT
    elif entry.was_fulfilled or (exchange.status and lacks_headers):
        exchange.fault, exchange.chunks = _NOT_THE_SERVICES, None
        return

    (body, is_exact), length = stored_body(content, side_files), headers.get("content-length")
    body = body or b"".join(StreamEvent(event.name, event.data.encode()).encode() for event in entry.events or ())
    if not body:
        exchange.chunks = [] if length == "0" or exchange.status == 204 else None
        return
    was_cut = response.error or response.failure or response.charles_status != "COMPLETE" or content.comment
    if was_cut or not is_exact or "content-encoding" in headers or not _has_size(body, length, content.size):
        body = well_formed(body, is_stream=is_event_stream(headers.get("content-type")))
    exchange.chunks = None if body is None else [body]


def _has_size(body: bytes, content_length: str | None, size: Any) -> bool:
    """Whether a body is as long as the entry says that it was, so far as the entry says."""
    if content_length is not None:
        return content_length == str(len(body))
    return not isinstance(size, int) or size <= 0 or size == len(body)
