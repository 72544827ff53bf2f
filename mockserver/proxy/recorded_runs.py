"""Records operator runs and audit entries, from whichever routes the client saw them on."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator
from typing import Any

from mockserver.contract.moments import parse_moment
from mockserver.contract.operations import RUN_OPERATIONS
from mockserver.proxy.conditions import Nonces
from mockserver.proxy.parts import Fields, Observed, Room, list_of
from mockserver.proxy.recorded_run import RecordedRun
from mockserver.proxy.turns import Turn, turn_of
from mockserver.scenario.rules import OPERATOR_ALIASES
from mockserver.scenario.schema import fits_schema
from mockserver.simulation.admission import asked_mode
from mockserver.simulation.audit_entries import FIELDS

# What tells two runs of one question apart, besides their operators and users.
RUN_DETAILS = ("mode", "context", "history")

_AMOUNT = {"type": "number", "minimum": 0, "maximum": 10**9}
_COUNT = {**_AMOUNT, "type": "integer"}
_WRITES = list_of(Fields({"operation": "string"}, id="string"))
_RESULT = Fields(
    {"content": "string"},
    operator_used="string",
    execution_time=_AMOUNT,
    tools_called=list_of("string"),
    tokens_used=Fields({}, prompt_tokens=_COUNT, completion_tokens=_COUNT),
    metadata=Fields({}, credits_consumed=_AMOUNT, call_count=_COUNT, writes=_WRITES),
)
_REQUEST = Fields({"message": "string"}, thread_id="string", mode="string", context="object", history="array")
_STARTED = Fields({"operation_id": "string"}, error_details=Fields({"code": "string", "message": "string"}))
_ENDING = {"result": _RESULT, "error": "string"}
_STATUS = Fields({"status": "string"}, **_ENDING, writes=_WRITES, input_request=Fields({}, prompt="string"))
_EVENT = Fields({}, **_ENDING, sequence_number=_COUNT, message="string", error_details=Fields({}, writes=_WRITES))
_PAGE = Fields({"entries": "array"})
_ENTRY = Fields({"id": "string", "occurred_at": "string", "operation_name": "string", "status": "string"})
_MAPPING_REQUEST, _MAPPING_REPLY = Fields({"mapping_id": "string"}), Fields({"operationId": "string"})


class RecordedRuns:
    """The `runs` of a recording, and its audit entries."""

    def __init__(self, room: Room, nonces: Nonces) -> None:
        self.runs_in_thread: Counter[str | None] = Counter()
        self.odd_entries = 0
        self._room, self._nonces = room, nonces
        self._runs: list[RecordedRun] = []
        # A mock that is restarted gives its ids out again, so an id may have had several runs. The last is current.
        self._by_id: dict[str, list[RecordedRun]] = {}
        # By the graph, the entry's id, and which of the runs with its operation id it belongs to.
        self._entries: dict[tuple[str, str, int], dict[str, Any]] = {}

    def __contains__(self, operation_id: object) -> bool:
        return operation_id in self._by_id

    def answered_in(self, graph_id: str) -> Iterator[RecordedRun]:
        return (run for run in self._runs if run.graph_id == graph_id and run.result)

    def take(self, seen: Observed) -> None:
        """Take a successful exchange on any emulated route."""
        same_id = self._by_id.get(seen.exchange.path_parameters.get("operation_id", ""))
        if seen.operation in RUN_OPERATIONS:
            self._take_start(seen, _REQUEST.check(seen.request), _STARTED.check(seen.reply))
        elif seen.operation == "autoMapElements":
            self._take_mapping(seen, _MAPPING_REQUEST.check(seen.request), _MAPPING_REPLY.check(seen.reply))
        elif seen.operation == "listGraphMutations":
            for entry in _PAGE.check(seen.reply)["entries"]:
                self._take_entry(seen.graph_id, entry)
        elif same_id and seen.operation == "streamOperationEvents":
            for name, data in seen.events:
                if name.startswith("operation_"):
                    self._take_event(same_id[-1], name, _EVENT.check(data))
        elif same_id and seen.operation in ("getOperationStatus", "cancelOperation"):
            self._take_status(same_id[-1], _STATUS.check(seen.reply))

    def _take_start(self, seen: Observed, sent: dict[str, Any], reply: dict[str, Any]) -> None:
        failure = reply.get("error_details")
        result = _RESULT.check(reply) if seen.status == 200 and not failure else None
        named = seen.exchange.path_parameters.get("operator_type")
        when: dict[str, Any] = {"message": {"equals": sent["message"]}, "graph": seen.graph_id}
        when |= {"operator": OPERATOR_ALIASES.get(named, named)} if named else {}
        when |= {"mode": asked_mode(sent), "context": sent.get("context") or {}}
        if sent.get("history") or not sent.get("thread_id"):  # or else the thread fills it in
            when["history"] = len(sent.get("history") or ())
        request = turn_of(seen, {}, when, self._nonces)
        run = self._by_id.get(reply["operation_id"], [None])[-1]
        is_same_question = run and run.request.exact.get("message") == request.exact["message"]
        if run is None or not is_same_question or not _is_repeat_of(run, seen.status, reply):
            run = self._add(RecordedRun(reply["operation_id"], seen.graph_id, request, named, _ceiling(sent)))
            run.is_routed = not (named or sent.get("operator_type"))
            run.outlasted_sync = seen.status == 202 and seen.exchange.query.get("mode") == "sync"
            run.thread_id = sent.get("thread_id")
            self.runs_in_thread[run.thread_id] += 1
        if failure:
            run.was_cancelled = failure["code"] == "OPERATOR_CANCELLED"
            run.named_operator = reply.get("operator_used")
        self._take_end(run, result, failure["message"] if failure and not run.was_cancelled else None, None)

    def _take_mapping(self, seen: Observed, sent: dict[str, Any], reply: dict[str, Any]) -> None:
        if not reply.get("idempotentReplay"):
            when = {"message": {"equals": ""}, "graph": seen.graph_id, "operator": "mapping"}
            request = turn_of(seen, {}, when | {"context": {"mapping_id": sent["mapping_id"]}}, self._nonces)
            self._add(RecordedRun(reply["operationId"], seen.graph_id, request, "mapping", None))

    def _add(self, run: RecordedRun) -> RecordedRun:
        self._room.take(run.request.exact)
        self._runs.append(run)
        self._by_id.setdefault(run.id, []).append(run)
        return run

    def _take_status(self, run: RecordedRun, status: dict[str, Any]) -> None:
        prompt = (status.get("input_request") or {}).get("prompt")
        if prompt and prompt not in run.prompts:
            self._room.take(prompt)
            run.prompts.append(prompt)
        self._take_end(run, status.get("result"), status.get("error"), status.get("writes"))
        run.was_cancelled |= status["status"] == "cancelled"

    def _take_event(self, run: RecordedRun, name: str, data: dict[str, Any]) -> None:
        if (number := data.get("sequence_number")) is not None:
            if int(number) not in run.events:
                self._room.take(data.get("message"))
            run.events[int(number)] = (name, data.get("message") or "")
            run.was_cancelled |= name == "operation_cancelled"
            self._take_end(run, data.get("result"), data.get("error"), (data.get("error_details") or {}).get("writes"))

    def _take_end(self, run: RecordedRun, result: dict[str, Any] | None, error: str | None, writes: Any) -> None:
        if result and run.result is None:
            self._room.take({key: result.get(key) for key in ("content", "metadata", "tools_called")})
        if (error and not run.error) or (writes and not run.landed_writes):
            self._room.take([error, writes])
        run.result = {**(run.result or {}), **result} if result else run.result
        run.error, run.landed_writes = error or run.error, writes or run.landed_writes

    def _take_entry(self, graph_id: str, entry: Any) -> None:
        if not _ENTRY.fits(entry):
            self.odd_entries += 1
            return
        known = {name: entry.get(name) for name in FIELDS} | {"object_ids": entry.get("object_ids") or []}
        runs = self._by_id.get(str(known["operation_id"]), ())
        if (key := (graph_id, entry["id"], max(len(runs) - 1, 0))) in self._entries:
            return
        if fits_schema({"graphs": [{"id": "sec", "audit": {"entries": [known]}}]}):
            self._room.take(known)
            self._entries[key] = known
        else:
            self.odd_entries += 1

    @property
    def newest_entry(self) -> int | None:
        return max((_order(entry)[0] for entry in self._entries.values()), default=None)

    @property
    def is_service_dialect(self) -> bool:
        """Whether the replies had something that the published reference doesn't."""
        return any(entry["status"] == "pending" for entry in self._entries.values()) or any(
            run.operator and (run.result or {}).get("operator_used") == run.operator.title for run in self._runs
        )

    def scripts(self, made_again: Collection[str]) -> tuple[list[Turn], dict[str, list[dict[str, Any]]]]:
        """The runs, and by graph the entries that the replay doesn't make itself, newest first.

        `made_again` has the operation and request ids of other writes that the replay makes entries for.
        """
        by_run: dict[tuple[str, str, int], list[dict[str, Any]]] = defaultdict(list)
        for (graph_id, _, turn), entry in sorted(self._entries.items(), key=lambda pair: _order(pair[1])):
            starts_a_run = entry["surface"] == "api" and entry["operation_id"] in self._by_id
            if not (starts_a_run or entry["operation_id"] in made_again or entry["request_id"] in made_again):
                by_run[graph_id, entry["operation_id"], turn].append(entry)
        runs = [
            run.turn(by_run[run.graph_id, run.id, [each is run for each in self._by_id[run.id]].index(True)])
            for run in self._runs
        ]
        standing: dict[str, dict[str, dict[str, Any]]] = defaultdict(dict)
        for (graph_id, _, _), entries in by_run.items():
            standing[graph_id].update((entry["id"], entry) for entry in entries)
        return runs, {graph: sorted(found.values(), key=_order, reverse=True) for graph, found in standing.items()}


def _is_repeat_of(run: RecordedRun, status: int, reply: dict[str, Any]) -> bool:
    """Whether a reply to the same question under the same id is of the same run, which the service deduplicated."""
    if status == 202:
        return bool(reply.get("deduplicated"))
    earlier = run.result["content"] if run.result else run.error
    return earlier in (None, reply.get("content"))


def _ceiling(sent: dict[str, Any]) -> float | None:
    """The request's max_credits. The service takes a number in quotes too."""
    context = sent.get("context")
    asked = sent.get("max_credits") or (context.get("max_credits") if isinstance(context, dict) else None)
    try:
        ceiling = float(asked) if isinstance(asked, (str, int, float)) else 0
    except ValueError:
        return None
    return ceiling if 0 < ceiling <= 10**9 else None


def _order(entry: dict[str, Any]) -> tuple[int, str]:
    return parse_moment(entry["occurred_at"]) or 0, entry["id"]
