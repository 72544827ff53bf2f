"""Ordinary writes: their gates, their `Idempotency-Key`, their results and their audit entries."""

import hashlib
import re
from collections import OrderedDict
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import orjson
from msgspec import Struct, field

from mockserver.contract.json_text import compact_json
from mockserver.contract.moments import SECOND, format_moment
from mockserver.scenario.model import Scenario, WriteRule
from mockserver.simulation.audit_entries import MOST_OBJECTS, make_entry
from mockserver.simulation.clock import Clock
from mockserver.simulation.ids import Ids, fingerprint, noise, ulid
from mockserver.simulation.misses import Miss
from mockserver.simulation.operators import object_id
from mockserver.simulation.refusal import Refusal
from mockserver.simulation.rulebook import Rulebook
from mockserver.simulation.run_record import RunRecord
from mockserver.simulation.states import State
from mockserver.simulation.world import LiveGraph, World

# In each sandbox. Past them, the oldest is forgotten.
IDEMPOTENCY_KEYS = 10_000
EXTERNAL_IDS = 100_000

_KEY_RETENTION, _KEY_HOLD = 24 * 3600 * SECOND, 300 * SECOND
_LONGEST_ERROR = 200
_KEY_BYTES, _EXTERNAL_ID_BYTES = 500, 150
_NOT_OBJECTS = ("graph_id", "user_id", "org_id")
_LETTER = re.compile(r"[^\W\d_]")


class WriteRequest(Struct, frozen=True):
    """A valid call of a write operation, and who made it."""

    operation: str
    family: str
    graph: LiveGraph
    user_id: str
    body: Mapping[str, Any]  # with its defaults filled in
    idempotency_key: str | None
    key_prefix: str | None  # None for a caller with a bearer token
    request_id: str


class WriteOutcome(Struct):
    """How a write ended, once it has: with an envelope or a refusal."""

    fingerprint: str
    began: int  # the clock's `elapsed`
    envelope: bytes | None = None  # JSON
    refusal: Refusal | None = None
    run: RunRecord | None = None  # the work that it left to the worker
    watchers: list[Callable[[], None]] = field(default_factory=list)

    @property
    def is_done(self) -> bool:
        return self.envelope is not None or self.refusal is not None


# Starts a write's background run. It gives the run, and the envelope's result.
Dispatch = Callable[[], tuple[RunRecord, dict[str, Any]]]


class Writes:
    """Carries out a sandbox's write operations, and remembers their keys."""

    def __init__(self, scenario: Scenario, clock: Clock, ids: Ids, world: World) -> None:
        self.rulebook = Rulebook(scenario.writes, "write", lambda rule: (rule.family, rule.operation))
        self.ids, self.dialect = ids, scenario.dialect
        self._clock, self._world = clock, world
        self._by_key: OrderedDict[bytes, WriteOutcome] = OrderedDict()
        self._external_ids: OrderedDict[bytes, None] = OrderedDict()
        self._envelope_bytes = 0

    def rules_for(self, family: str, operation: str) -> list[WriteRule]:
        return self.rulebook.rules_in((family, operation))

    def match(self, request: WriteRequest) -> WriteRule | Miss | None:
        asked = {"body": request.body, "graph": request.graph.spec.id, "user": request.user_id}
        return self.rulebook.match(asked, (request.family, request.operation))

    def begin(
        self, request: WriteRequest, rule: WriteRule | None, dispatch: Dispatch | None = None
    ) -> tuple[WriteOutcome, bool]:
        """The write's outcome, and whether it is an earlier one replayed. It ends on the clock, if it takes time."""
        outcome, key = WriteOutcome(fingerprint(request.body), self._clock.elapsed), None
        if request.idempotency_key:
            key = _digest(request.user_id, request.graph.serial, request.operation, request.idempotency_key)
            if earlier := self._earlier(key, request, outcome.fingerprint):
                return earlier, True
            self._forget(key)
            self._by_key[key] = outcome
            if len(self._by_key) > IDEMPOTENCY_KEYS:
                self._forget(next(iter(self._by_key)))
        if rule:
            self.rulebook.use(rule)
        takes = rule.takes if rule else 0
        if takes and not self._clock.is_instant:
            self._clock.at(self._clock.elapsed + takes, lambda: self._finish(request, rule, dispatch, outcome, key))
        else:
            self._clock.skip(takes)
            self._finish(request, rule, dispatch, outcome, key)
        return outcome, False

    def _earlier(self, key: bytes, request: WriteRequest, body_fingerprint: str) -> WriteOutcome | None:
        earlier = self._by_key.get(key)
        if earlier is None or earlier.refusal or (earlier.run and earlier.run.state in (State.FAILED, State.CANCELLED)):
            return None
        if self._clock.elapsed - earlier.began >= (_KEY_RETENTION if earlier.is_done else _KEY_HOLD):
            return None
        name = request.operation
        if earlier.fingerprint != body_fingerprint:
            detail = (
                f"Idempotency-Key was reused with a different request body for operation '{name}'. "
                "Use a fresh key for distinct payloads."
            )
        elif not earlier.is_done:
            detail = key_in_use(name)
        else:
            return earlier
        self._audit(request, {"status": "failed", "error_code": detail[:_LONGEST_ERROR], "duration_ms": 0.0})
        raise Refusal(409, detail)

    def _finish(
        self,
        request: WriteRequest,
        rule: WriteRule | None,
        dispatch: Dispatch | None,
        outcome: WriteOutcome,
        key: bytes | None,
    ) -> None:
        now = self._clock.now
        entry: dict[str, Any] = {"duration_ms": round(rule.takes / 1000, 2)} if rule and rule.takes else {}
        try:
            if dispatch:
                outcome.run, result = dispatch()
            else:
                result = self._result(request, rule)
        except Refusal as refusal:
            outcome.refusal = refusal.with_traceback(None)
            entry.update(status="failed", error_code=str(refusal.detail)[:_LONGEST_ERROR])
        else:
            operation_id = outcome.run.id if outcome.run else self.ids.operation(now)
            status = "pending" if outcome.run else "completed"
            envelope: dict[str, Any] = {
                "operation": request.operation,
                "operationId": operation_id,
                "status": status,
                "result": result,
            }
            envelope |= {"at": format_moment(now)[:19] + "Z", "createdBy": request.user_id, "idempotentReplay": False}
            outcome.envelope = compact_json(envelope)
            if key is not None and self._by_key.get(key) is outcome:
                self._envelope_bytes += len(outcome.envelope)
            entry.update(
                status=status if self.dialect.has_pending_entries else "completed",
                operation_id=operation_id,
                arguments_fingerprint=outcome.fingerprint,
                object_ids=list(dict.fromkeys(_object_ids(result)))[:MOST_OBJECTS],
                **({"duration_ms": 0.0} if outcome.run else {}),
            )
        self._audit(request, entry)
        for wake in outcome.watchers:
            wake()

    def _result(self, request: WriteRequest, rule: WriteRule | None) -> Any:
        if rule and rule.error:
            raise Refusal(*rule.error)
        body, now = request.body, self._clock.now
        if request.operation == "create-agent" and request.family == "roboledger" and body["external_id"]:
            self._claim_external_id(request)
        if rule and rule.result is not None:
            return orjson.loads(rule.result)
        made = {"id": object_id(request.operation, now, noise(self.ids.write(now)))}
        if (request.family, request.operation) not in (("roboledger", "create-agent"), ("graph", "remember")):
            return made
        made |= {name: value for name, value in body.items() if name != "metadata"}
        stamp = format_moment(now, "Z")
        return {**made, "created_by": request.user_id, "created_at": stamp, "updated_at": stamp}

    def _claim_external_id(self, request: WriteRequest) -> None:
        source, external_id = request.body["source"], request.body["external_id"]
        key = _digest(request.graph.serial, source, external_id)
        if key in self._external_ids:
            raise Refusal(409, f"Agent with source='{source}' and external_id='{external_id}' already exists.")
        self._external_ids[key] = None
        if len(self._external_ids) > EXTERNAL_IDS:
            self._external_ids.popitem(last=False)

    def _audit(self, request: WriteRequest, fields: Mapping[str, Any]) -> None:
        now = self._clock.now
        entry_id = self.ids.write(now)
        bits = noise(entry_id)
        usual = {
            "id": "oma_" + entry_id,
            "surface": "api",
            "operation_name": request.operation,
            "duration_ms": (1500 + (bits >> 80) % 20_000) / 100,
            "user_id": request.user_id,
            "auth_method": "jwt_token" if request.key_prefix is None else "api_key",
            "api_key_prefix": request.key_prefix,
            "request_id": request.request_id,
            "operation_id": "op_" + ulid(now, bits),  # a failed call has one too, which its client never sees
        }
        self._world.record_write(request.graph.audit.written, make_entry(now, {**usual, **fields}))

    def _forget(self, key: bytes) -> None:
        if outcome := self._by_key.pop(key, None):
            self._envelope_bytes -= len(outcome.envelope or b"")

    @property
    def estimated_bytes(self) -> int:
        return self._envelope_bytes + len(self._by_key) * _KEY_BYTES + len(self._external_ids) * _EXTERNAL_ID_BYTES

    def evict_oldest(self) -> None:
        """Forget the oldest tenth of the keys and of the external ids."""
        for _ in range((len(self._by_key) + 9) // 10):
            self._forget(next(iter(self._by_key)))
        for _ in range((len(self._external_ids) + 9) // 10):
            self._external_ids.popitem(last=False)


def key_in_use(operation: str) -> str:
    return (
        f"A request with this Idempotency-Key for operation '{operation}' is still in progress. "
        "Retry after it completes to receive its result."
    )


def _digest(*parts: str | int) -> bytes:
    return hashlib.blake2b(orjson.dumps(parts), digest_size=16).digest()


def _object_ids(result: Any) -> Iterator[str]:
    """The ids at the top of a result and in the objects directly inside it, as the service picks them."""
    if not isinstance(result, dict):
        return
    for fields in (result, *(child for child in result.values() if isinstance(child, dict))):
        for name, value in fields.items():
            is_id = (name == "id" or name.endswith("_id")) and name not in _NOT_OBJECTS and not name.endswith("tax_id")
            if is_id and isinstance(value, str) and _LETTER.search(value):
                yield value
