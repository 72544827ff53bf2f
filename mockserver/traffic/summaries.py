"""What a request asked and what its client was told, in brief. A long recording keeps one for each request."""

import re
from typing import Any

import orjson
from msgspec import Struct
from msgspec.structs import replace

from mockserver.contract.exchange import AppliedFault, Credential
from mockserver.contract.operations import RUN_OPERATIONS, Operation
from mockserver.faults.kind import EndingKind, FrameKind
from mockserver.faults.kinds import KINDS
from mockserver.simulation.states import FINAL, State
from mockserver.text import shorten
from mockserver.traffic.callers import session_user
from mockserver.traffic.evidence import Evidence
from mockserver.traffic.masking import masked_url, secrets_in

Filters = frozenset[tuple[str, int]]  # query parameters by name, with a hash of each value

FOREVER = float("inf")
GONE = "gone"  # the state of a run whose routes answer 404
STREAM, STATUS, CANCEL = "streamOperationEvents", "getOperationStatus", "cancelOperation"
RUN_RECORD, RUN_RECORDS, AUTO_MAP = "getOperatorRun", "listOperatorRuns", "autoMapElements"
# Stands for the fault of a recorded request that never left the client's machine.
UNSENT = AppliedFault("unsent", carries_out=False, alters_reply=True)

# A client acts on a stream's final event before the stream closes, and a recorder notes a reply's end later still.
_CLOSING_SECONDS = 0.5
_STATES = {state.value: state.value for state in State}
_ENDS = frozenset({*FINAL, GONE})
_STATE_AFTER = {
    "operation_started": "running",
    "operation_progress": "running",
    "operation_resumed": "running",
    "operation_awaiting_input": "awaiting_input",
    "operation_completed": "completed",
    "operation_error": "failed",
    "operation_cancelled": "cancelled",
}
_NAMED_WRITE = re.compile(r".*/\{graph_id\}/operations/[^/]+")
# Operations that the service offers on the same routes, and that change nothing.
_NAMED_READ = re.compile(
    r"(get|list|read|search|describe|preview)-.+|recall|disclosures|information-block|build-fact-grid"
    r"|live-financial-statement|financial-statement-analysis"
)


class RequestSummary(Struct):
    """One request to an emulated route, as the rules about series of requests see it. It never changes once made."""

    operation: Operation
    number: int
    sandbox: str
    method: str
    target: str
    credential: Credential | None
    status: int  # 0: no reply, or none yet
    started: float
    ended: float  # when the last of the reply was sent; FOREVER while it is open
    run_id: str | None  # the run that it names, or whose id its reply gave the client
    caller: int = 0  # the same for one key, or for all of one user's login tokens
    request: int = 0  # the same for requests in which one caller asks the same, on whichever page
    closed: float = FOREVER  # when the server saw it end; a silent stream closes long after its last write
    fault: AppliedFault | None = None
    fault_lasts: bool = False  # the fault hits every retry too
    is_open: bool = False
    is_broken: bool = False  # no usable reply: none, unreadable, cut short, a 429 or a 5xx
    reply_lost: bool = False  # it may have been carried out, and the client was not told
    retry_after: float | None = None  # in seconds
    cursor: str | None = None
    next_cursor: str | None = None
    filters: Filters = frozenset()  # of a list
    idempotency_key: int | None = None  # its hash, or that of an external id, which does as well
    header_key: int | None = None  # the hash of the Idempotency-Key header itself
    run_state: str | None = None  # what the client was told of the run: a State's value, or GONE
    has_writes: bool = False  # the run failed after it had changed the graph
    ends_run: bool = False  # the client learnt that the run is over, or may have
    reads_final_status: bool = False
    finished_runs: tuple[str, ...] = ()  # those on a page of the run history
    is_replay: bool = False  # a stream of a run that had already ended, or a write's earlier reply given again

    @property
    def route(self) -> str:
        return self.operation.label

    @property
    def label(self) -> str:
        secrets = secrets_in([self.credential.value] if self.credential else [], self.sandbox)
        return f"{self.method} {shorten(masked_url(self.target, secrets), 300)}"

    @property
    def attempt(self) -> tuple[int, str | None]:
        """The same for a request and its retries."""
        return self.request, self.cursor

    @property
    def told_at(self) -> float:
        """When the client can first have had this reply's news of a run's end."""
        # A replay brings the end at once, and lingers for a second.
        if self.run_state in _ENDS and (self.is_replay or self.is_open):
            return self.started
        is_exact = self.sandbox and not (self.fault and self.operation.id == STREAM)
        return self.ended if is_exact else max(self.started, self.ended - _CLOSING_SECONDS)

    @property
    def is_success(self) -> bool:
        return 200 <= self.status < 300 and not self.is_broken

    @property
    def starts_run(self) -> bool:
        return self.operation.id in RUN_OPERATIONS

    @property
    def queues_run(self) -> bool:
        """Whether its reply handed the client an unfinished run to follow."""
        return self.status == 202 and self.run_id is not None and (self.starts_run or self.operation.id == AUTO_MAP)

    @property
    def is_write(self) -> bool:
        """Whether it is an ordinary write, which takes an Idempotency-Key."""
        return is_named_write(self.operation) and not _NAMED_READ.fullmatch(_last_segment(self.target))

    @property
    def may_not_have_landed(self) -> bool:
        """For a request whose reply was lost: whether a client that looks may find that it had no effect."""
        # Only the mock, which names a sandbox, knows that a request was carried out.
        return not self.fault.carries_out if self.fault else not self.sandbox

    def as_if_it_ended_well(self) -> "RequestSummary":
        """For an open request whose end will never be seen, so that the client has the benefit of the doubt."""
        return replace(self, ended=self.started, closed=self.started, reply_lost=False, ends_run=bool(self.run_id))


def is_named_write(operation: Operation) -> bool:
    """Whether it is one of the service's ordinary writes, which take an Idempotency-Key."""
    return operation.method == "POST" and _NAMED_WRITE.fullmatch(operation.template) is not None


def _last_segment(target: str) -> str:
    return target.partition("?")[0].rpartition("/")[2]


def summary_of(evidence: Evidence) -> RequestSummary:
    exchange, operation = evidence.exchange, evidence.operation
    status, fault = exchange.status, exchange.fault
    caller = hash((exchange.sandbox, session_user(exchange) or exchange.credential))
    summary = RequestSummary(
        operation,
        exchange.number,
        exchange.sandbox,
        exchange.method,
        exchange.target[:2000],
        exchange.credential,
        status,
        exchange.started,
        FOREVER if exchange.is_open else exchange.ended,
        exchange.path_parameters.get("operation_id"),
        caller,
        hash((caller, exchange.method, exchange.path, _what_is_asked(evidence))),
        FOREVER if exchange.is_open else max(exchange.closed, exchange.ended),
        fault,
        exchange.fault_lasts,
        exchange.is_open,
    )
    if status >= 429:
        wait = exchange.reply_header(b"retry-after") or ""
        summary.retry_after = float(wait) if re.fullmatch(r"[0-9]{1,9}", wait) else None
    is_unreadable = 200 <= status < 300 and _is_unreadable(evidence)
    summary.is_broken = is_unreadable or status in (0, 408, 429) or status >= 500
    # A client can't tell whether a dropped request was carried out, but some resend one without being asked to.
    was_dropped = fault is not None and fault.label in ("drop", UNSENT.label)
    summary.reply_lost = is_unreadable or status == 504 or (status == 0 and not was_dropped)

    if summary.run_id:
        _read_news_of_run(evidence, summary)
    elif summary.starts_run:
        _read_start_of_run(evidence, summary)
    elif "cursor" in operation.query_parameters:
        summary.cursor, summary.filters = exchange.query.get("cursor"), _filters_of(evidence)
        summary.next_cursor = _text(evidence.reply_field("next_cursor")) if summary.is_success else None
        if operation.id == RUN_RECORDS and isinstance(runs := evidence.reply_field("runs"), list):
            summary.finished_runs = tuple(_text(run.get("operation_id")) or "" for run in runs if isinstance(run, dict))
    elif is_named_write(operation):
        # The service refuses a second object with the same external_id, which makes a retry as safe as a key does.
        external_id = _text(evidence.body.get("external_id")) if isinstance(evidence.body, dict) else None
        key = external_id or exchange.headers.get("idempotency-key")
        summary.idempotency_key = hash(key) if key else None
        summary.header_key = hash(sent) if (sent := exchange.headers.get("idempotency-key")) else None
        if status == 202 and operation.id == AUTO_MAP:
            summary.run_id, summary.run_state = _text(evidence.reply_field("operationId")), "pending"
            summary.is_replay = evidence.reply_field("idempotentReplay") is True
    summary.ends_run |= summary.run_state in _ENDS
    return summary


def _text(value: Any) -> str | None:
    return value if isinstance(value, str) and value else None


def _filters_of(evidence: Evidence) -> Filters:
    """`since` counts by its name alone, as it may move with the clock. A cursor makes `until` needless."""
    return frozenset(
        (name, 0 if name == "since" else hash(value))
        for name, value in evidence.exchange.query.pairs
        if value and name in evidence.operation.query_parameters and name not in ("cursor", "limit", "until")
    )


def _what_is_asked(evidence: Evidence) -> object:
    exchange, operation = evidence.exchange, evidence.operation
    if "cursor" in operation.query_parameters:
        # `since` may move with each page, as it does in the real console.
        return frozenset(item for item in exchange.query.items() if item[0] not in ("cursor", "since"))
    # How a client waits for a run doesn't make it another run.
    query = None if operation.id in RUN_OPERATIONS else exchange.target
    if operation.body is None:
        return query
    if evidence.body is not None:
        return query, orjson.dumps(evidence.body, option=orjson.OPT_SORT_KEYS)
    # Requests whose bodies are unknown are never the same.
    return query, exchange.number if exchange.body is None else exchange.body


def _is_unreadable(evidence: Evidence) -> bool:
    """Whether a successful reply reached the client in a state in which it is of no use."""
    exchange = evidence.exchange
    if evidence.operation.id == STREAM:
        kind = KINDS.get(exchange.fault.label) if exchange.fault else None
        is_cut = isinstance(kind, EndingKind) or (isinstance(kind, FrameKind) and kind.loses_frames)
        return is_cut or any(event.name == "error" for event in evidence.events[-1:])
    if evidence.reply_body is None or exchange.status == 204 or exchange.is_open:
        return False
    # A query's rows may come as lines or as events.
    return not (
        evidence.reply_fields or evidence.is_stream or "ndjson" in (exchange.reply_header(b"content-type") or "")
    )


def _read_start_of_run(evidence: Evidence, summary: RequestSummary) -> None:
    exchange = evidence.exchange
    if not summary.is_success or evidence.reply_body is None:
        return
    summary.run_id, error = _text(evidence.reply_field("operation_id")), evidence.reply_field("error_details")
    if exchange.status == 202:
        summary.run_state = "pending"
    elif not isinstance(error, dict):
        summary.run_state = "completed"
    else:
        summary.run_state = "cancelled" if error.get("code") == "OPERATOR_CANCELLED" else "failed"
        summary.has_writes = summary.run_state == "failed" and (exchange.run_wrote or bool(error.get("writes")))


def _read_news_of_run(evidence: Evidence, summary: RequestSummary) -> None:
    exchange, asked = evidence.exchange, evidence.operation.id
    if exchange.status == 404:
        # A run has no record until it ends.
        summary.run_state = None if asked == RUN_RECORD else GONE
    elif asked == CANCEL:
        summary.run_state = "cancelled" if exchange.status == 200 else None
        summary.ends_run = exchange.status == 409  # it had ended already
    elif exchange.status != 200:
        return
    elif evidence.reply_body is None:
        summary.ends_run = True  # the reply is unknown, so the client has the benefit of the doubt
    elif asked == STREAM:
        _read_stream(evidence, summary)
    else:
        summary.run_state = _STATES.get(_text(evidence.reply_field("status")) or "")
        summary.has_writes = summary.run_state == "failed" and bool(evidence.reply_field("writes"))
        summary.reads_final_status = asked == STATUS and summary.run_state in FINAL


def _read_stream(evidence: Evidence, summary: RequestSummary) -> None:
    for event in evidence.events:
        state = _STATE_AFTER.get(event.name)
        if state is None or state == summary.run_state or not (fields := event.fields):
            continue
        summary.run_state = state
        if state in FINAL:
            details = fields.get("error_details")
            summary.has_writes = state == "failed" and isinstance(details, dict) and bool(details.get("writes"))
            summary.is_broken = summary.reply_lost = False
            last = evidence.events[-1]
            summary.is_replay = last.name == "stream_end" and last.fields.get("status") == state
            return
    # A stream that is still coming may yet bring the end.
    summary.ends_run = summary.is_open and not summary.is_broken
