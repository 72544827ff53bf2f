"""Journals as HAR 1.2, with credentials masked. Checking the file gives the findings that the journals have."""

import base64
from collections.abc import Iterable
from contextlib import suppress
from email.utils import parsedate_to_datetime
from http.client import responses
from typing import Any
from urllib.parse import parse_qsl, quote

from mockserver import __version__
from mockserver.contract.exchange import Exchange
from mockserver.contract.moments import SECOND, format_moment
from mockserver.traffic.assessments import judge
from mockserver.traffic.callers import session_user
from mockserver.traffic.journal import Snapshot
from mockserver.traffic.masking import mask, masked_header, masked_url, scrub, secrets_of
from mockserver.traffic.report import Report, merged
from mockserver.traffic.sse import is_event_stream


def har_of_journals(journals: Iterable[Snapshot], evicted: Report | None = None) -> dict[str, Any]:
    """`evicted` is the report on journals of which no entry is left."""
    timed: list[tuple[float, dict[str, Any]]] = []
    carried = merged([evicted] if evicted else [])
    for index, journal in enumerate(journals):
        carried.merge(journal.report_beyond_exchanges())
        for exchange in journal.exchanges:
            entry = _entry(exchange) | {"_place": [index, exchange.number]}
            timed.append((exchange.started, entry | {"_series_checked": True} if journal.dropped else entry))
    return {
        "log": {
            "version": "1.2",
            "creator": {"name": "mockserver", "version": __version__},
            "_dropped": carried.counts["dropped"],
            "_carried": carried.as_data(),
            "entries": [entry for _, entry in sorted(timed, key=lambda pair: pair[0])],
        }
    }


def _entry(exchange: Exchange) -> dict[str, Any]:
    secrets = secrets_of(exchange)
    request, milliseconds = _request(exchange, secrets), _milliseconds(exchange, exchange.ended)
    entry = {
        "startedDateTime": format_moment(round(exchange.started * SECOND), "Z"),
        "time": milliseconds,
        "request": request,
        "response": _response(exchange, secrets),
        "cache": {},
        "timings": {"send": 0, "wait": milliseconds, "receive": 0},
        **_marks(exchange, secrets),
    }
    # A mask may be valid where the secret was not, or the other way round.
    is_masked = "***" in request["url"] or "***" in request.get("postData", {}).get("text", "")
    if is_masked and exchange.operation:
        own = Report()
        for finding in judge(exchange, None, trust_reply=True).findings:
            own.note(finding, None)
        entry["_findings"] = own.as_data()
    return entry


def _milliseconds(exchange: Exchange, moment: float) -> float:
    return round(max(moment - exchange.started, 0) * 1000, 3)


def _marks(exchange: Exchange, secrets: set[str]) -> dict[str, Any]:
    """The custom fields that model.HarEntry describes."""
    fields = {
        "_sandbox": exchange.sandbox,
        "_rule": exchange.rule,
        "_stub": exchange.is_stub,
        "_open": exchange.is_open,
        "_fault_lasts": exchange.fault_lasts,
        "_run_id": exchange.run_id,
        "_run_wrote": exchange.run_wrote,
        "_session_user": (user := session_user(exchange)) and mask(user),
        "_fault": exchange.fault and exchange.fault.label,
        "_unknown_sandbox": exchange.unknown_sandbox is not None and scrub(exchange.note or "Unknown.", secrets),
        "_miss": exchange.miss and exchange.miss["rule"],
        "_closed": is_event_stream(exchange.reply_header(b"content-type")) and _milliseconds(exchange, exchange.closed),
    }
    return {field: value for field, value in fields.items() if value}


def _request(exchange: Exchange, secrets: set[str]) -> dict[str, Any]:
    target, body = masked_url(exchange.target, secrets), exchange.body
    origin = exchange.origin or f"{exchange.scheme}://{quote(exchange.headers.get('host', 'localhost'), safe=':[]')}"
    request = {
        "method": exchange.method,
        "url": origin + target,
        "queryString": [{"name": name, "value": value} for name, value in parse_qsl(target.partition("?")[2], True)],
        "cookies": [_cookie(each, secrets) for each in exchange.headers.get("cookie", "").split(";") if each.strip()],
        **_message(exchange.headers.items(), body, secrets),
    }
    if body:
        # HAR 1.2 has no encoding for a request's body, so ours is a custom field.
        text = _text(body, secrets, "_encoding")
        request["postData"] = {"mimeType": exchange.headers.get("content-type", ""), **text}
    return request


def _response(exchange: Exchange, secrets: set[str]) -> dict[str, Any]:
    headers = [(name.decode("latin-1"), value.decode("latin-1")) for name, value in exchange.reply_headers]
    body = exchange.reply_body
    content: dict[str, Any] = {"mimeType": exchange.reply_header(b"content-type") or "", "size": 0}
    if body is not None:
        content.update(_text(body, secrets, "encoding"))
        content["size"] = len(body) if "encoding" in content else len(content["text"].encode())
    return {
        "status": exchange.status,
        "statusText": responses.get(exchange.status, ""),
        "content": content,
        "redirectURL": masked_url(exchange.reply_header(b"location") or "", secrets),
        "cookies": [_cookie(value, secrets) for name, value in headers if name == "set-cookie"],
        **_message(headers, body, secrets),
    }


def _message(headers: Iterable[tuple[str, str]], body: bytes | None, secrets: set[str]) -> dict[str, Any]:
    """The fields that a request and a response share."""
    listed = [{"name": name, "value": masked_header(name, value, secrets)} for name, value in headers]
    size = -1 if body is None else len(body)
    return {"httpVersion": "HTTP/1.1", "headers": listed, "headersSize": -1, "bodySize": size}


def _cookie(text: str, secrets: set[str]) -> dict[str, Any]:
    """One cookie, with the attributes that Set-Cookie gave it. Its value may be a credential, and is masked."""
    (name, _, value), *rest = (each.strip().partition("=") for each in text.split(";"))
    attributes = {key.lower(): scrub(given, secrets) for key, _, given in rest}
    cookie: dict[str, Any] = {"name": scrub(name, secrets) if "=" in text else "", "value": value and mask(value)}
    cookie |= {key: attributes[key] for key in ("path", "domain") if key in attributes}
    cookie |= {key: True for key in ("httpOnly", "secure") if key.lower() in attributes}
    with suppress(KeyError, ValueError, OverflowError):
        cookie["expires"] = parsedate_to_datetime(attributes["expires"]).isoformat()
    return cookie


def _text(data: bytes, secrets: set[str], encoding_field: str) -> dict[str, str]:
    try:
        return {"text": scrub(data.decode(), secrets)}
    except UnicodeDecodeError:
        scrubbed = scrub(data.decode("latin-1"), secrets).encode("latin-1")
        return {"text": base64.b64encode(scrubbed).decode(), encoding_field: "base64"}
