"""An exchange as tests, the inspector and the log see it, with its credentials masked."""

from dataclasses import dataclass
from typing import Any
from urllib.parse import parse_qsl

from mockserver.contract.exchange import Exchange
from mockserver.contract.json_text import BadJSON, parse_json
from mockserver.text import printable, shorten
from mockserver.traffic.masking import masked_header, masked_url, scrub, secrets_of
from mockserver.traffic.sse import is_event_stream, read_events


@dataclass(frozen=True)
class RecordedRequest:
    """A request in the journal, with its reply."""

    number: int  # from 1, in the order of arrival
    time: float  # real seconds since 1970
    method: str
    url: str  # the path and query, as sent
    path: str
    query: dict[str, str]
    headers: dict[str, str]
    body: str | None
    operation: str | None  # its operationId in /openapi.json
    status: int | None  # None: no reply, or none yet
    is_open: bool
    reply: str | None
    events: list[dict[str, Any]]  # of a stream: {event, data}
    operation_id: str | None  # of the run that it started or named
    rule: str | None
    nearest_miss: dict[str, Any] | None  # {rule, reasons}, if no rule matched
    fault: str | None
    note: str | None  # why it was refused

    @property
    def json(self) -> Any:
        """The request's body, parsed."""
        return parse_json((self.body or "null").encode())


def record_of(exchange: Exchange, longest_body: int | None = None) -> RecordedRequest:
    secrets = secrets_of(exchange)

    def text(data: bytes | None) -> str | None:
        return None if data is None else scrub(data.decode(errors="replace"), secrets)

    url = masked_url(exchange.target, secrets)
    body, reply, miss = text(exchange.body), text(exchange.reply_body), exchange.miss
    is_stream = is_event_stream(exchange.reply_header(b"content-type"))
    events = read_events(reply.encode()) if is_stream and reply else []
    return RecordedRequest(
        number=exchange.number,
        time=exchange.started,
        method=exchange.method,
        url=url,
        path=scrub(exchange.path, secrets),
        query=dict(parse_qsl(url.partition("?")[2], keep_blank_values=True)),
        headers={name: masked_header(name, value, secrets) for name, value in exchange.headers.items()},
        body=body and body[:longest_body],
        operation=exchange.operation.id if exchange.operation else None,
        status=exchange.status or None,
        is_open=exchange.is_open,
        reply=reply and reply[:longest_body],
        events=[{"event": event.name, "data": _parsed(event.data)} for event in events],
        operation_id=exchange.run_id,
        rule=exchange.rule,
        nearest_miss=miss and {**miss, "reasons": [scrub(reason, secrets) for reason in miss["reasons"]]},
        fault=exchange.fault.label if exchange.fault else None,
        note=exchange.note and scrub(exchange.note, secrets),
    )


def _parsed(data: bytes) -> Any:
    try:
        return parse_json(data)
    except BadJSON:
        return data.decode()


def log_line(exchange: Exchange) -> str:
    """The line that `serve` and `proxy` print for a request."""
    secrets = secrets_of(exchange)
    remarks = (
        exchange.sandbox not in ("", "default") and f"[{exchange.sandbox}]",
        exchange.fault and f"fault: {exchange.fault.label}",
        exchange.is_stub and "stub",
        exchange.rule and f"rule: {exchange.rule}",
        exchange.note,
    )
    request = f"{exchange.status or '---'} {exchange.method} {shorten(masked_url(exchange.target, secrets), 200)}"
    return printable("  ".join([request, *(scrub(remark, secrets) for remark in remarks if isinstance(remark, str))]))
