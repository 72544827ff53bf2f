"""One entry of a HAR file as an exchange, whichever tool wrote it."""

import re
from datetime import UTC, datetime
from functools import cache
from typing import Any

from mockserver.contract.document import resolve
from mockserver.contract.exchange import AppliedFault, Exchange
from mockserver.contract.operations import operations
from mockserver.faults.labels import applied_fault
from mockserver.text import show
from mockserver.traffic.har import marks
from mockserver.traffic.har.bodies import SideFiles, stored_body, well_formed
from mockserver.traffic.har.fields import BadEntry as BadEntry
from mockserver.traffic.har.fields import field, headers_of
from mockserver.traffic.sse import is_event_stream

_URL = re.compile(r"(?:([^:/?#]+://)(?:[^/?#]*@)?([^/?#]*))?([^#]*)")
# What sanitisers write in a credential's place.
_PLACEHOLDER = re.compile(
    r"[\W_]*(filtered|redacted|removed|masked|hidden|sanitized|scrubbed).*|[*xX•]+", re.IGNORECASE
)
# A reply that the recorder made up, or kept too little of to compare.
_NOT_THE_SERVICES = AppliedFault("recorder", carries_out=True, alters_reply=True)


def exchange_of(entry: dict[str, Any], side_files: SideFiles = lambda name: None, previous: float = 0.0) -> Exchange:
    """`previous` is when the entry before it began, for an entry that has no time."""
    request, response = field(entry, "request", dict), field(entry, "response", dict, {})
    url = _URL.match(field(request, "url", str))
    assert url is not None  # every part of the pattern is optional
    origin = f"{url[1]}{url[2]}".lower() if url[1] else ""
    exchange = Exchange(field(request, "method", str).upper(), url[3], headers_of(request), previous, origin)
    _read_times(exchange, entry)
    # Playwright writes -1 where Chrome writes 0.
    exchange.status = max(int(field(response, "status", float, 0)), 0)
    if entry.get("_sandbox"):
        _read_own_entry(exchange, entry, request, response)
    elif exchange.operation is not None:
        _read_request(exchange, request, side_files)
        _read_reply(exchange, entry, response, side_files)
    if label := entry.get(marks.FAULT):
        exchange.fault = applied_fault(str(label))
    return exchange


def _read_times(exchange: Exchange, entry: dict[str, Any]) -> None:
    text = field(entry, "startedDateTime", str)
    # Safari leaves the time empty where it has none.
    if text:
        try:
            moment = datetime.fromisoformat(text.upper())
        except ValueError:
            raise BadEntry(f"startedDateTime is {show(text)}, which is no ISO 8601 time") from None
        exchange.started = (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp()
    duration = max(field(entry, "time", float, 0), 0) / 1000
    # Whole seconds can't show a pause or an overlap, so the reply is taken to have come as early as it can have.
    exchange.ended = exchange.started + duration - (0 if "." in text else 1)
    exchange.closed = exchange.ended


def _read_own_entry(
    exchange: Exchange, entry: dict[str, Any], request: dict[str, Any], response: dict[str, Any]
) -> None:
    """Our own files hold each body exactly, and say what the mock knew."""
    for name, (attribute, kind) in marks.PLAIN_MARKS.items():
        if name in entry:
            setattr(exchange, attribute, field(entry, name, kind))
    if marks.UNKNOWN_SANDBOX in entry:
        exchange.unknown_sandbox, exchange.note = "", field(entry, marks.UNKNOWN_SANDBOX, str)
    if miss := field(entry, marks.MISS, list, ()):
        rule, *reasons = (str(each).encode(errors="replace").decode() for each in miss)
        exchange.miss = {"rule": rule, "reasons": reasons}
    if marks.CLOSED in entry:
        exchange.closed = exchange.started + field(entry, marks.CLOSED, float) / 1000
    if "postData" in request:
        exchange.body = _exact_body(field(request, "postData", dict, {}))
    elif request.get("bodySize") == 0:
        exchange.body = b""
    exchange.reply_headers = _raw(headers_of(response))
    body = _exact_body(field(response, "content", dict, {}))
    exchange.chunks = None if body is None else [body]


def _exact_body(holder: dict[str, Any]) -> bytes | None:
    body, is_exact = stored_body(holder, lambda name: None)
    return body if is_exact else None


def _raw(headers: dict[str, str]) -> list[tuple[bytes, bytes]]:
    return [(raw, headers[name].encode()) for name, raw in _reply_headers_that_count() if name in headers]


@cache
def _reply_headers_that_count() -> list[tuple[str, bytes]]:
    """Those that a rule reads, and those that the contract describes."""
    replies = (resolve(reply) for operation in operations().values() for reply in operation.responses.values())
    described = {name.lower() for reply in replies for name in reply.get("headers", ())}
    return [
        (name, name.encode()) for name in dict.fromkeys(("content-type", "retry-after", "x-mock-error", *described))
    ]


def _read_request(exchange: Exchange, request: dict[str, Any], side_files: SideFiles) -> None:
    if exchange.credential and _PLACEHOLDER.fullmatch(exchange.credential.value):
        exchange.credential = None
    if exchange.operation is None or exchange.operation.body is None:
        return
    # HTTP Toolkit keeps a body that is not text in a field of its own.
    posted = field(request, "postData", dict, None) or field(request, "_content", dict, {})
    headers = exchange.headers
    if mime_type := field(posted, "mimeType", str, "") or ("" if headers else "application/json"):
        headers.setdefault("content-type", mime_type)
    body, is_exact = stored_body(posted, side_files)
    if not body and field(posted, "params", list, ()):
        # Charles keeps only the fields of a form. That it was a form is the mistake, whatever they were.
        exchange.body = None if "json" in headers.get("content-type", "json") else b"a=form"
    elif not body:
        # Browsers write a size of 0 for a body that they didn't keep, so only the header or a 422 shows that it was.
        length = headers.get("content-length")
        was_empty = length == "0" or (length is None and request.get("bodySize") == 0 and exchange.status == 422)
        exchange.body = b"" if was_empty else None
    elif (
        is_exact
        and _has_size(body, headers.get("content-length"), request.get("bodySize"))
        and not 200 <= exchange.status < 300
    ):
        exchange.body = body
    else:
        # The service accepted it or the recorder changed it, so if it is broken the recorder broke it.
        exchange.body = well_formed(body, may_be_compressed=False)


def _read_reply(exchange: Exchange, entry: dict[str, Any], response: dict[str, Any], side_files: SideFiles) -> None:
    content, headers = field(response, "content", dict, {}), headers_of(response)
    has_headers = bool(headers)
    if (mime_type := field(content, "mimeType", str, "")) not in ("", "x-unknown"):
        headers.setdefault("content-type", mime_type)
    exchange.reply_headers = _raw(headers)
    if entry.get("_wasAborted"):
        exchange.fault = applied_fault("drop")  # by a Playwright route, before it was sent
    elif entry.get("_wasFulfilled") or (
        exchange.status and not has_headers and (exchange.status == 429 or "content-type" not in headers)
    ):
        exchange.fault, exchange.chunks = _NOT_THE_SERVICES, None
        return

    body, is_exact = stored_body(content, side_files)
    body = body or _stream_of(field(entry, "_eventSourceMessages", list, ()))
    if not body:
        is_empty = headers.get("content-length") == "0" or exchange.status == 204
        exchange.chunks = [] if is_empty else None
        return
    was_cut = (
        response.get("_error")
        or response.get("_failureText")
        or response.get("_charlesStatus", "COMPLETE") != "COMPLETE"
    )
    is_as_sent = is_exact and not was_cut and not content.get("comment") and "content-encoding" not in headers
    if not (is_as_sent and _has_size(body, headers.get("content-length"), content.get("size"))):
        body = well_formed(body, is_stream=is_event_stream(headers.get("content-type")))
    exchange.chunks = None if body is None else [body]


def _has_size(body: bytes, content_length: str | None, size: Any) -> bool:
    """Whether a body is as long as the entry says that it was, so far as the entry says."""
    if content_length is not None:
        return content_length == str(len(body))
    return not isinstance(size, int) or size <= 0 or size == len(body)


def _stream_of(messages: list[Any]) -> bytes:
    """Chrome keeps what an EventSource received as a list of events."""
    frames = (
        "event: {}\ndata: {}\n\n".format(
            field(each, "eventName", str, ""), field(each, "data", str, "").replace("\n", "\ndata: ")
        )
        for each in messages
        if isinstance(each, dict)
    )
    return "".join(frames).encode()
