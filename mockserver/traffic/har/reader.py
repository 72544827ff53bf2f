"""One entry of a HAR file as an exchange, whichever tool wrote it."""

import base64
from typing import Any
from urllib.parse import urlsplit

from mockserver.contract.exchange import Exchange
from mockserver.contract.moments import SECOND, parse_moment
from mockserver.faults.labels import applied_fault
from mockserver.text import show
from mockserver.traffic.sse import is_event_stream

_KINDS = {dict: "an object", list: "a list", str: "text", float: "a number"}
_REQUIRED = object()


class BadEntry(ValueError):
    pass


def exchange_of(entry: dict[str, Any]) -> Exchange:
    request, response = _field(entry, "request", dict), _field(entry, "response", dict, {})
    address = _field(request, "url", str)
    try:
        url = urlsplit(address)
    except ValueError:
        raise BadEntry(f"url is {show(address.partition('?')[0])}, which is no URL") from None
    started = parse_moment(_field(entry, "startedDateTime", str))
    if started is None:
        raise BadEntry(f"startedDateTime is {show(entry['startedDateTime'])}, which is no ISO 8601 time")
    target = f"{url.path}?{url.query}" if url.query else url.path
    origin = f"{url.scheme}://{url.netloc.rpartition('@')[2]}"
    exchange = Exchange(_field(request, "method", str).upper(), target, _headers(request), started / SECOND, origin)
    exchange.ended += max(_field(entry, "time", float, 0), 0) / 1000
    # Playwright writes -1 where Chrome writes 0.
    exchange.status = max(int(_field(response, "status", float, 0)), 0)
    exchange.sandbox = _field(entry, "_sandbox", str, "")
    exchange.fault = applied_fault(str(entry["_fault"])) if entry.get("_fault") else None
    exchange.is_stub, exchange.is_open = bool(entry.get("_stub")), bool(entry.get("_open"))
    if exchange.operation is not None:
        _read_request_body(exchange, request)
        _read_reply(exchange, response)
    return exchange


def _field(parent: dict[str, Any], name: str, kind: type, default: Any = _REQUIRED) -> Any:
    value = parent.get(name)
    if value is None:
        if default is _REQUIRED:
            raise BadEntry(f"{name} is missing")
        return default
    if not (isinstance(value, (int, float)) and abs(value) < 1e15 if kind is float else isinstance(value, kind)):
        raise BadEntry(
            f"{name} is {show(repr(value) if kind is float else type(value).__name__)[1:-1]}, not {_KINDS[kind]}"
        )
    # JSON can spell a lone surrogate, which no encoding can.
    return value.encode(errors="replace").decode() if isinstance(value, str) and not value.isascii() else value


def _headers(message: dict[str, Any]) -> dict[str, str]:
    headers: dict[str, str] = {}
    for header in _field(message, "headers", list, []):
        if not isinstance(header, dict):
            raise BadEntry("headers holds something that is no {name, value} object")
        headers.setdefault(_field(header, "name", str).lower(), _field(header, "value", str, ""))
    return headers


def _decoded(holder: dict[str, Any]) -> bytes:
    text: str = _field(holder, "text", str, "")
    if "base64" not in (holder.get("encoding"), holder.get("_encoding")):
        return text.encode()
    try:
        return base64.b64decode(text)
    except ValueError:
        raise BadEntry("a body is marked as base64 and is not") from None


def _read_request_body(exchange: Exchange, request: dict[str, Any]) -> None:
    posted = _field(request, "postData", dict, {})
    if mime_type := _field(posted, "mimeType", str, ""):
        exchange.headers.setdefault("content-type", mime_type)
    was_empty = exchange.headers.get("content-length", "0") == "0" and request.get("bodySize") == 0 and not posted
    exchange.body = _decoded(posted) or (b"" if was_empty else None)


def _read_reply(exchange: Exchange, response: dict[str, Any]) -> None:
    content, headers = _field(response, "content", dict, {}), _headers(response)
    if mime_type := _field(content, "mimeType", str, ""):
        headers.setdefault("content-type", mime_type)
    exchange.reply_headers = [(name.encode(), value.encode()) for name, value in headers.items()]
    body = _decoded(content)
    # Firefox keeps the first mebibyte of a body. A stream's whole events are of use however few.
    is_cut = len(body) >= 2**20 - 4 and _field(content, "size", float, 0) > len(body)
    is_cut = is_cut and not is_event_stream(headers.get("content-type"))
    is_known = (body and not is_cut) or headers.get("content-length") == "0" or (exchange.fault and "text" in content)
    exchange.chunks = [body] if is_known else None
