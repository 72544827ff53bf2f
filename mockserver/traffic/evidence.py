"""What the rules read of one exchange. Each part is worked out once, however many rules ask."""

from typing import Any

import msgspec
import orjson

from mockserver.contract.exchange import Exchange
from mockserver.contract.operations import Operation
from mockserver.contract.request_json import request_object
from mockserver.contract.validation import validate_request
from mockserver.contract.violations import Violation
from mockserver.traffic.findings import Finding
from mockserver.traffic.sse import StreamEvent, is_event_stream, read_events

# Leaves each field's value as text. The rules read few of them, and a page of entries is dear to build.
_FIELDS = msgspec.json.Decoder(dict[str, msgspec.Raw])


class Evidence:
    """An exchange with an emulated route, with its request validated and its reply parsed on demand."""

    __slots__ = (
        *("exchange", "operation", "dialect", "trusts_reply", "body", "violations", "reply_body", "reply_findings"),
        *("_reply_fields", "_events"),
    )

    def __init__(self, exchange: Exchange, operation: Operation, dialect: str | None, trusts_reply: bool) -> None:
        self.exchange, self.operation = exchange, operation
        self.dialect = dialect  # None admits the replies of either
        self.trusts_reply = trusts_reply  # our own server wrote it, and it is not to be checked
        self.reply_body = exchange.reply_body
        self.reply_findings: list[Finding] | None = None  # shared by the two rules about replies
        self._reply_fields: dict[str, msgspec.Raw] | None = None
        self._events: list[StreamEvent] | None = None
        self.body: Any = None  # the request's, parsed
        self.violations: list[Violation] = []
        if not exchange.is_valid:
            content_type = exchange.headers.get("content-type")
            checked = validate_request(operation, exchange.path_parameters, exchange.query, content_type, exchange.body)
            self.body, self.violations = checked.body, checked.violations
        elif operation.body:
            self.body = request_object(exchange.body)

    @property
    def reply_fields(self) -> dict[str, msgspec.Raw]:
        """The fields of the reply's JSON object, unparsed; none if it holds no object."""
        if self._reply_fields is None:
            try:
                self._reply_fields = _FIELDS.decode(self.reply_body or b"")
            except (msgspec.DecodeError, UnicodeDecodeError, RecursionError):
                self._reply_fields = {}
        return self._reply_fields

    def reply_field(self, name: str) -> Any:
        """A field's value; None if it is missing or can't be read."""
        try:
            return orjson.loads(bytes(self.reply_fields.get(name, b"null")))
        except orjson.JSONDecodeError:
            return None

    @property
    def is_stream(self) -> bool:
        return self.exchange.status == 200 and is_event_stream(self.exchange.reply_header(b"content-type"))

    @property
    def events(self) -> list[StreamEvent]:
        if self._events is None:
            self._events = read_events(self.reply_body or b"")
        return self._events

    @property
    def is_from_service(self) -> bool:
        """Whether the service itself wrote this reply, and not a fault, the mock or a browser's cache."""
        exchange = self.exchange
        return not (exchange.status in (0, 304) or exchange.is_altered or exchange.reply_header(b"x-mock-error"))
