"""Turns the traffic that a proxy saw into a scenario."""

import re
from collections import defaultdict
from typing import Any

import orjson
import yaml

from mockserver import limits
from mockserver.contract.exchange import Exchange
from mockserver.contract.json_text import json_object
from mockserver.contract.moments import format_moment, parse_moment
from mockserver.contract.operations import RUN_OPERATIONS
from mockserver.proxy.recorded_run import RecordedRun
from mockserver.scenario.schema import fits_schema
from mockserver.simulation.audit_entries import FIELDS
from mockserver.traffic.masking import scrub, secrets_of
from mockserver.traffic.sse import read_events

# What a reply of another shape than the contract's raises on its way through here.
_ODD_SHAPE = (KeyError, TypeError, ValueError, AttributeError, ArithmeticError)


class _Dumper(yaml.CSafeDumper):
    """Also quotes the text that only YAML 1.2 reads as a number."""

    def ignore_aliases(self, data: Any) -> bool:
        return True


_Dumper.add_implicit_resolver(
    "tag:yaml.org,2002:float", re.compile(r"[-+]?\.?[0-9][0-9a-fA-Fxo.+-]*$"), list("+-.0123456789")
)


class Recorder:
    def __init__(self) -> None:
        self.left_out = 0  # exchanges of an odd shape, or past the size of a scenario file
        self._runs: dict[str, RecordedRun] = {}
        self._entries: dict[str, dict[str, dict[str, Any]]] = defaultdict(dict)
        self._secrets: set[str] = set()
        self._size = 0

    def take(self, exchange: Exchange) -> None:
        self._secrets |= secrets_of(exchange)
        if exchange.operation is None or exchange.status not in (200, 202) or not exchange.chunks:
            return
        try:
            self._take(exchange, exchange.operation.id, exchange.reply_body or b"")
        except _ODD_SHAPE:
            self.left_out += 1

    def _spend(self, value: object) -> None:
        # As YAML it takes more room than as JSON, and the file must open again.
        self._size += len(orjson.dumps(value)) * 3 + 200
        if self._size > limits.SCENARIO_BYTES:
            raise ValueError("the recording is full")

    def _take(self, exchange: Exchange, operation: str, body: bytes) -> None:
        path = exchange.path_parameters
        run = self._runs.get(path.get("operation_id", ""))
        if operation in RUN_OPERATIONS:
            self._take_start(exchange, json_object(body))
        elif operation == "listGraphMutations":
            entries = self._entries[path["graph_id"]]
            for entry in json_object(body)["entries"]:
                if entry["id"] not in entries:
                    known = {name: entry.get(name) for name in FIELDS} | {"object_ids": entry.get("object_ids") or []}
                    self._spend(known)
                    entries[entry["id"]] = known
        elif run and operation == "streamOperationEvents":
            for event in read_events(body):
                self._take_event(run, event.name, event.fields)
        elif run and operation in ("getOperationStatus", "cancelOperation"):
            status = json_object(body)
            prompt = status.get("input_request", {}).get("prompt")
            if prompt and prompt not in run.prompts:
                run.prompts.append(prompt)
            self._take_end(run, status.get("result"), status.get("error"), status.get("writes"))
            run.was_cancelled |= status["status"] == "cancelled"

    def _take_start(self, exchange: Exchange, reply: dict[str, Any]) -> None:
        path, sent = exchange.path_parameters, json_object(exchange.body)
        run = self._runs.get(reply["operation_id"])
        if run is None:
            request = {key: sent.get(key) for key in ("message", "max_credits", "context")}
            self._spend(request)
            run = RecordedRun(reply["operation_id"], path["graph_id"], request, path.get("operator_type"))
            run.outlasted_sync = exchange.status == 202 and exchange.query.get("mode") == "sync"
            self._runs[run.id] = run
        if failure := reply.get("error_details"):
            run.was_cancelled = failure["code"] == "OPERATOR_CANCELLED"
            run.named = reply["operator_used"]
            self._take_end(run, None, None if run.was_cancelled else failure["message"], None)
        elif exchange.status == 200:
            self._take_end(run, reply, None, None)

    def _take_event(self, run: RecordedRun, name: str, data: dict[str, Any]) -> None:
        if "sequence_number" in data:
            run.events[int(data["sequence_number"])] = (name, {"message": data.get("message")})
            run.was_cancelled |= name == "operation_cancelled"
            self._take_end(run, data.get("result"), data.get("error"), (data.get("error_details") or {}).get("writes"))

    def _take_end(self, run: RecordedRun, result: Any, error: Any, writes: Any) -> None:
        if result and run.result is None:
            self._spend(result)
        run.result = {**(run.result or {}), **result} if result else run.result
        run.error, run.landed = error or run.error, writes or run.landed

    def scenario(self) -> tuple[str, int]:
        """The YAML, and how many things it leaves out."""
        graphs = {
            graph: [each for each in found.values() if _fits_entry(each)] for graph, found in self._entries.items()
        }
        left_out = self.left_out + sum(map(len, self._entries.values())) - sum(map(len, graphs.values()))
        by_run: dict[tuple[str, str], list[dict[str, Any]]] = defaultdict(list)
        for graph_id, entries in graphs.items():
            for entry in sorted(entries, key=_key):
                by_run[graph_id, entry["operation_id"]].append(entry)
        newest = max((_key(entry)[0] for entries in graphs.values() for entry in entries), default=None)
        is_service = any(entry["status"] == "pending" for entries in graphs.values() for entry in entries)

        rules: list[dict[str, Any]] = []
        latest: dict[bytes, dict[str, Any]] = {}
        for run in self._runs.values():
            own = list(by_run[run.graph_id, run.id])
            try:
                rule = run.rule(own)
            except _ODD_SHAPE:
                rule = None
            if rule is None or not fits_schema({"runs": [rule], "graphs": [{"id": run.graph_id}]}):
                left_out += 1
                continue
            by_run[run.graph_id, run.id] = own
            graphs.setdefault(run.graph_id, [])
            # A question that was asked again gets its answers in turn, and then the last one for good.
            if earlier := latest.get(orjson.dumps(rule["when"])):
                earlier["times"] = 1
            latest[orjson.dumps(rule["when"])] = rule
            rules.append(rule)
            is_service |= run.operator is not None and (run.result or {}).get("operator_used") == run.operator.title

        standing: dict[str, list[dict[str, Any]]] = defaultdict(list)
        for (graph_id, _), entries in by_run.items():
            standing[graph_id] += entries
        document = {
            "version": 1,
            "description": "Recorded by mockserver proxy.",
            "dialect": "service" if is_service else "reference",
            **({} if newest is None else {"clock": {"start": format_moment(newest, "Z")}}),
            "graphs": [_graph(each, standing[each]) for each in graphs if fits_schema({"graphs": [{"id": each}]})],
            "runs": rules,
        }
        return yaml.dump(
            self._scrubbed(document), Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=120
        ), left_out

    def _scrubbed(self, value: Any) -> Any:
        if isinstance(value, dict):
            # A key's first eight characters are part of an audit entry, even where they are all of a test key.
            return {
                scrub(key, self._secrets): item if key == "api_key_prefix" else self._scrubbed(item)
                for key, item in value.items()
            }
        if isinstance(value, list):
            return [self._scrubbed(item) for item in value]
        return scrub(value, self._secrets) if isinstance(value, str) else value


def _fits_entry(entry: dict[str, Any]) -> bool:
    return fits_schema({"graphs": [{"id": "sec", "audit": {"entries": [entry]}}]})


def _key(entry: dict[str, Any]) -> tuple[int, str]:
    return parse_moment(entry["occurred_at"]) or 0, entry["id"]


def _graph(graph_id: str, entries: list[dict[str, Any]]) -> dict[str, Any]:
    audit = {"generate": 0, "entries": sorted(entries, key=_key, reverse=True)}
    return {"id": graph_id, "extensions": ["roboledger"], "roles": {"user_admin": "admin"}, "audit": audit}
