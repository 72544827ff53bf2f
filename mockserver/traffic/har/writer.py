"""Exchanges as HAR 1.2, with credentials masked."""

import base64
from collections.abc import Iterable
from http.client import responses
from typing import Any
from urllib.parse import parse_qsl

from mockserver import __version__
from mockserver.contract.exchange import Exchange
from mockserver.contract.moments import SECOND, format_moment
from mockserver.traffic.masking import masked_header, masked_url, scrub, secrets_of


def har_of(exchanges: Iterable[Exchange], dropped: int) -> dict[str, Any]:
    entries = [_entry(exchange) for exchange in sorted(exchanges, key=lambda exchange: exchange.started)]
    creator = {"name": "mockserver", "version": __version__}
    return {"log": {"version": "1.2", "creator": creator, "_dropped": dropped, "entries": entries}}


def _entry(exchange: Exchange) -> dict[str, Any]:
    secrets = secrets_of(exchange)
    target = masked_url(exchange.target, secrets)
    reply_headers = [(name.decode("latin-1"), value.decode("latin-1")) for name, value in exchange.reply_headers]
    body, reply = exchange.body, exchange.reply_body
    milliseconds = round(max(exchange.ended - exchange.started, 0) * 1000, 3)

    def common(headers: Iterable[tuple[str, str]], data: bytes | None) -> dict[str, Any]:
        listed = [{"name": name, "value": masked_header(name, value, secrets)} for name, value in headers]
        size = -1 if data is None else len(data)
        return {"httpVersion": "HTTP/1.1", "cookies": [], "headers": listed, "headersSize": -1, "bodySize": size}

    request = {
        "method": exchange.method,
        "url": (exchange.origin or f"http://{exchange.headers.get('host', 'localhost')}") + target,
        "queryString": [{"name": name, "value": value} for name, value in parse_qsl(target.partition("?")[2], True)],
        **common(exchange.headers.items(), body),
    }
    if body:
        # HAR 1.2 has no encoding for a request's body, so ours is a custom field.
        request["postData"] = {
            "mimeType": exchange.headers.get("content-type", ""),
            **_text(body, secrets, "_encoding"),
        }
    content: dict[str, Any] = {"mimeType": exchange.reply_header(b"content-type") or "", "size": 0}
    if reply is not None:
        content.update(_text(reply, secrets, "encoding"))
        content["size"] = len(reply) if "encoding" in content else len(content["text"].encode())
    marks = {
        "_sandbox": exchange.sandbox,
        "_fault": exchange.fault and exchange.fault.label,
        "_rule": exchange.rule,
        "_stub": exchange.is_stub,
        "_open": exchange.is_open,
    }
    return {
        "startedDateTime": format_moment(round(exchange.started * SECOND), "Z"),
        "time": milliseconds,
        "request": request,
        "response": {
            "status": exchange.status,
            "statusText": responses.get(exchange.status, ""),
            "content": content,
            "redirectURL": "",
            **common(reply_headers, reply),
        },
        "cache": {},
        "timings": {"send": 0, "wait": milliseconds, "receive": 0},
        **{name: mark for name, mark in marks.items() if mark},
    }


def _text(data: bytes, secrets: set[str], encoding_field: str) -> dict[str, str]:
    try:
        return {"text": scrub(data.decode(), secrets)}
    except UnicodeDecodeError:
        scrubbed = scrub(data.decode("latin-1"), secrets).encode("latin-1")
        return {"text": base64.b64encode(scrubbed).decode(), encoding_field: "base64"}
