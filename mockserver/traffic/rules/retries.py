"""Rules about when to send a request again, and when not to."""

from collections.abc import Hashable, Iterator

from mockserver.traffic.rule import ROUNDING_SECONDS, Blame, Memory, SequenceRule
from mockserver.traffic.summaries import CANCEL, FOREVER, RUN_RECORD, STATUS, STREAM, RequestSummary

_Attempt = tuple[int, str | None]
# The same request after a longer time than this is taken for a new wish, and not for a retry.
_RETRY_SECONDS = 60.0


class RetryStorm(SequenceRule):
    """Three retries of a 429 in a row, each within 50 ms."""

    name, message = "retry-storm", "A 429 was retried 3 times in a row without a pause"
    remedy = "Wait for Retry-After, or back off."
    _TOO_OFTEN, _FAST_SECONDS = 3, 0.05

    def __init__(self) -> None:
        self._refused: Memory[_Attempt, tuple[float, int]] = Memory()  # when, and after how many fast retries

    def take(self, request: RequestSummary) -> Blame | None:
        if not self._refused and request.status != 429:
            return None
        refused_at, fast_retries = self._refused.pop(request.attempt, (-FOREVER, 0))
        is_fast = -ROUNDING_SECONDS <= request.started - refused_at <= self._FAST_SECONDS
        fast_retries = fast_retries + 1 if is_fast else 0
        # Retry-After: 0 invites a retry at once.
        if request.status == 429 and request.retry_after != 0:
            self._refused.put(request.attempt, (request.ended, fast_retries))
        return (self.finding(), request) if fast_retries == self._TOO_OFTEN else None


class HopelessRetry(SequenceRule):
    """The same request, with the same credential, is sent twice more after a 401, 402, 403, 404 or 422."""

    name = "hopeless-retry"
    remedy = "Retry only a 429, a 5xx or a lost reply. This refusal stays until the request or the account changes."
    _REFUSALS, _TOO_OFTEN = (401, 402, 403, 404, 422), 2

    def __init__(self) -> None:
        self._refused: Memory[_Attempt, tuple[RequestSummary, int]] = Memory()  # the latest, and the retries so far
        self._last_success = self._last_change = -FOREVER

    def take(self, request: RequestSummary) -> Blame | None:
        blame, retries = None, 0
        if self._refused and (earlier := self._refused.pop(request.attempt, None)):
            refusal, retries = earlier[0], earlier[1] + 1 if self._is_retry(earlier[0], request) else 0
            if retries == self._TOO_OFTEN:
                message = f"A request that got a {refusal.status} was sent twice more, unchanged"
                blame = self.finding(message, kind=str(refusal.status)), request
        if request.status in self._REFUSALS and _is_final_refusal(request):
            self._refused.put(request.attempt, (request, retries))
        elif request.is_success:
            self._last_success = request.started
            if request.method != "GET":
                self._last_change = request.started
        return blame

    def _is_retry(self, refusal: RequestSummary, request: RequestSummary) -> bool:
        if request.credential != refusal.credential:
            return False
        # A client that got on with its work has let a read go, and one that changed something may expect a new answer.
        moved_on = self._last_success if request.method == "GET" else self._last_change
        return moved_on < refusal.started and -ROUNDING_SECONDS <= request.started - refusal.ended <= _RETRY_SECONDS


def _is_final_refusal(request: RequestSummary) -> bool:
    if request.fault and request.fault.carries_out and request.fault.alters_reply:
        return False  # it came broken, and a client may retry whatever it can't read
    if request.status == 404:
        return request.operation.id != RUN_RECORD  # which appears once the run has ended
    if request.operation.id == CANCEL and request.status in (401, 403):
        return False  # giving up would leave the run to spend credits
    # A HAR file without credentials doesn't show whether the retry had a new one.
    return request.credential is not None or request.operation.is_public or request.status not in (401, 403)


class UnsafeWriteRetry(SequenceRule):
    """A write that may have been carried out is sent again without the same Idempotency-Key."""

    name = "unsafe-write-retry"
    message = "A write whose reply was lost was sent again without the same Idempotency-Key, so it may land twice"
    remedy = "Make one Idempotency-Key for each write, and send it with the first attempt and with every retry."

    def __init__(self) -> None:
        self._lost: Memory[int, RequestSummary] = Memory()
        # Those that may not have landed, which a client can see in the audit log.
        self._never_landed: Memory[int, None] = Memory()

    def take(self, request: RequestSummary) -> Blame | None:
        if not request.is_write:
            if self._never_landed and request.operation.id == "listGraphMutations" and request.is_success:
                while self._never_landed:
                    self._lost.pop(self._never_landed.popitem()[0], None)
            return None
        if not (request.is_success or request.reply_lost):
            return None
        lost = self._lost.pop(request.request, None)
        self._never_landed.pop(request.request, None)
        if request.reply_lost:
            self._lost.put(request.request, request)
            if request.may_not_have_landed:
                self._never_landed.put(request.request, None)
        # One that began before the other had ended is a second write, and no retry.
        if lost is None or request.started + ROUNDING_SECONDS < lost.ended:
            return None
        if lost.idempotency_key is not None and lost.idempotency_key == request.idempotency_key:
            return None
        return self.finding(location="header", pointer="/idempotency-key"), request


class ReusedKey(SequenceRule):
    """An Idempotency-Key comes again with another body, and the service refuses it."""

    name, message = "reused-idempotency-key", "An Idempotency-Key was sent again with another body, and got a 409"
    remedy = "Make a new key for each write, and send a retry with the very same body."

    def __init__(self) -> None:
        self._request_of: Memory[tuple[int, str, int], int] = Memory()

    def take(self, request: RequestSummary) -> Blame | None:
        if request.header_key is None:
            return None
        key = request.caller, request.target, request.header_key
        if (
            request.status == 409
            and not request.fault
            and self._request_of.get(key, request.request) != request.request
        ):
            return self.finding(location="header", pointer="/idempotency-key"), request
        if request.is_success or request.reply_lost:
            self._request_of.put(key, request.request)
        return None


class EarlyRetry(SequenceRule):
    """A request is sent again before its Retry-After is up."""

    name, is_opt_in, message = "early-retry", True, "A request was sent again before its Retry-After was up"
    remedy = "Wait for at least the seconds that Retry-After names."
    # A client's timer may fire a little early.
    _SLACK_SECONDS = 0.02

    def __init__(self) -> None:
        self._waits: Memory[_Attempt, tuple[float, float]] = Memory()  # from when, until when

    def take(self, request: RequestSummary) -> Blame | None:
        wait = self._waits.pop(request.attempt, None) if self._waits else None
        if request.retry_after and not request.is_open:
            self._waits.put(request.attempt, (request.ended, request.ended + request.retry_after))
        if wait and wait[0] - ROUNDING_SECONDS <= request.started < wait[1] - self._SLACK_SECONDS:
            return self.finding(), request
        return None


class GaveUpEarly(SequenceRule):
    """A request that failed for a passing reason is not tried even once more, by a retry or a poll."""

    name, is_opt_in, message = "gave-up-early", True, "The client gave up at a failure that a retry would have passed"
    remedy = "Retry a 429, 500, 502 or 503, and a read whose reply is lost. When a stream breaks, poll the status."

    def __init__(self) -> None:
        # The first failure of each thing that the client wants; None once it has tried again.
        self._failed: Memory[Hashable, RequestSummary | None] = Memory()

    def take(self, request: RequestSummary) -> Blame | None:
        if not self._failed and not request.is_broken:
            return None
        follows_run = request.operation.id in (STREAM, STATUS)
        wish = request.run_id if follows_run else request.attempt
        if not request.is_broken:
            self._failed.pop(wish, None)
        elif wish in self._failed:
            self._failed[wish] = None
        elif _would_pass(request):
            self._failed.put(wish, request)
        return None

    def finish(self) -> Iterator[Blame]:
        return ((self.finding(), request) for request in self._failed.values() if request)


def _would_pass(request: RequestSummary) -> bool:
    if request.operation.id == STREAM and (request.status or request.fault):
        return True  # the status route still works
    if request.fault_lasts or (request.retry_after or 0) > _RETRY_SECONDS or request.is_open:
        return False
    if request.status in (429, 500, 502, 503):
        return True
    # With no reply and no fault, it was the client that left.
    return request.method != "POST" and bool(request.status or request.fault)
