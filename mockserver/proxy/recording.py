"""Turns the traffic that a proxy saw into a scenario: hands each exchange to its part, and writes the YAML."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from typing import Any, NamedTuple

import httpx
import yaml

from mockserver import limits
from mockserver.contract.exchange import Exchange
from mockserver.contract.json_text import json_or_none
from mockserver.contract.moments import format_moment
from mockserver.contract.near_misses import near_miss
from mockserver.contract.request_json import request_object
from mockserver.proxy.conditions import Nonces, stub_path
from mockserver.proxy.parts import (
    NOT_CAPTURED,
    ODD_SHAPE,
    TOO_LARGE,
    WRITE_OPERATIONS,
    Fields,
    LeftOut,
    Observed,
    Room,
    list_of,
)
from mockserver.proxy.recorded_rules import RecordedWrites, take_query
from mockserver.proxy.recorded_runs import RUN_DETAILS, RecordedRuns
from mockserver.proxy.recorded_stubs import stubs_of, take_stub
from mockserver.proxy.recorded_world import RecordedWorld
from mockserver.proxy.turns import Scripter, Turns
from mockserver.scenario.schema import fits_schema
from mockserver.scenario.stubs import is_reserved
from mockserver.traffic.masking import KnownSecrets, secrets_of
from mockserver.traffic.sse import is_event_stream, read_events

# The characters of the credentials that a recorder remembers, to mask them. Past it, nothing more is recorded.
SECRET_BYTES = 32 * limits.MIB

# Such a reply is about one caller, one cache or one moment, and would be wrong for the replay's client.
_PASSING_STATUSES = frozenset({206, 304, 401, 407, 408, 429, *range(500, 600)})
_STUBBED_METHODS = ("GET", "POST", "PUT", "PATCH", "DELETE")
_RUN_ID = Fields({"operation_id": "string"})
_RUN_LIST = Fields({"runs": list_of(_RUN_ID)})
_THREAD_LIST = Fields({"threads": list_of(Fields({"thread_id": "string", "run_count": "integer"}))})


class Recording(NamedTuple):
    """A scenario file, ready to be saved."""

    content: bytes
    is_empty: bool  # it has nothing to replay
    left_out: Counter[str]  # by reason


class Recorder:
    """Takes finished exchanges in order, and can give the recording so far at any time."""

    def __init__(self) -> None:
        room, nonces = Room(), Nonces()
        self._room = room
        self._left_out: Counter[str] = Counter()
        self._secrets = KnownSecrets()
        self._world, self._runs = RecordedWorld(room), RecordedRuns(room, nonces)
        self._writes = RecordedWrites(Turns(room, nonces))
        self._queries, self._stubs, self._history = (Turns(room, nonces) for _ in range(3))
        self._paths_with_a_past: set[str] = set()

    def take(self, exchange: Exchange) -> None:
        try:
            if self._secrets.size > SECRET_BYTES:
                raise LeftOut(TOO_LARGE)
            self._secrets.add(secrets_of(exchange))
            query, request = self._request_of(exchange)
            caller = self._world.callers.caller_of(exchange)
            if exchange.status in (401, 403) and exchange.operation and exchange.operation.is_open_ended:
                self._writes.take_refusal(exchange.path)
            if _is_worth_keeping(exchange):
                self._take(self._observe(exchange, caller, query, request))
        except LeftOut as reason:
            self._left_out[str(reason)] += 1

    def _take(self, seen: Observed) -> None:
        if seen.operation:
            self._world.take(seen)
        if seen.operation and seen.status < 300:
            self._runs.take(seen)
        if seen.operation == "executeCypher":
            take_query(seen, self._queries)
        elif seen.operation in ("listOperatorRuns", "getOperatorRun", "listOperatorThreads") and seen.status == 200:
            self._take_history(seen)
        elif not seen.operation or (seen.operation in WRITE_OPERATIONS and not self._writes.take(seen)):
            take_stub(seen, self._stubs)

    def _take_history(self, seen: Observed) -> None:
        """Replayed runs make their own history. Runs from before the recording can only be kept as stubs."""
        if seen.operation == "listOperatorThreads":
            threads = _THREAD_LIST.check(seen.reply)["threads"]
            has_past = any(each["run_count"] > self._runs.runs_in_thread[each["thread_id"]] for each in threads)
            shown = {None, *(each["thread_id"] for each in threads)}
            is_shown = (run.thread_id in shown for run in self._runs.answered_in(seen.graph_id))
        else:
            is_list = seen.operation == "listOperatorRuns"
            runs = _RUN_LIST.check(seen.reply)["runs"] if is_list else [_RUN_ID.check(seen.reply)]
            has_past = any(each["operation_id"] not in self._runs for each in runs)
            shown = {each["operation_id"] for each in runs}
            is_shown = (run.id in shown for run in self._runs.answered_in(seen.graph_id))
        is_whole_list = "next_cursor" in seen.reply and not seen.reply["next_cursor"] and set(seen.query) <= {"limit"}
        if seen.caller and is_whole_list and not all(is_shown):  # an admin sees every user's runs
            self._world.callers.note_no_admin(seen.caller, seen.graph_id)
        if has_past:
            self._paths_with_a_past.add(stub_path(seen.path))
        if has_past or seen.operation != "getOperatorRun":
            take_stub(seen, self._history)

    def _request_of(self, exchange: Exchange) -> tuple[dict[str, list[str]], Any]:
        """The query and the JSON body. Even those of a refused request show what must be masked elsewhere."""
        body = request_object(exchange.body) or json_or_none(exchange.body)
        if body is None:
            self._secrets.learn((exchange.body or b"").decode(errors="replace"))
        hide = self._secrets.learn
        return hide(_grouped(exchange.query.pairs), exchange.path), hide(body, exchange.path)

    def _observe(self, exchange: Exchange, caller: str | None, query: dict[str, list[str]], request: Any) -> Observed:
        body, secrets = exchange.reply_body, self._secrets
        content_type = exchange.reply_header(b"content-type") or ""
        operation = exchange.operation.id if exchange.operation else ""
        if body is None or exchange.body is None:
            raise LeftOut(NOT_CAPTURED)
        text, pieces = None, []
        if is_event_stream(content_type):
            pieces = [(event.name, event.fields) for event in read_events(body)]
        elif "ndjson" in content_type:
            pieces = [("", json_or_none(line)) for line in body.splitlines() if line.strip()]
        events = [(name, secrets.learn(data)) for name, data in pieces]
        reply = secrets.learn(json_or_none(body))
        if (reply is None and body.strip() != b"null") or not (
            "json" in content_type or isinstance(reply, dict | list)
        ):
            text = "" if operation == "streamOperationEvents" else secrets.learn(_text_of(body, content_type))
        headers = _grouped((name.decode("latin-1"), value.decode("latin-1")) for name, value in exchange.reply_headers)
        headers = secrets.learn(headers)
        # A rule can't ask for a credential, so those in a request must be found before it becomes one.
        path, query, request = secrets.scrub([exchange.path, query, request])
        return Observed(exchange, operation, caller, path, query, request, reply, text, events, headers)

    def recording(self) -> Recording:
        left_out = self._left_out + Counter({ODD_SHAPE: self._runs.odd_entries})

        world, people, scrub = self._world, self._world.people(), self._secrets.scrub
        scripter = Scripter(scrub, people.user_of.get, self._room.bytes_left > limits.SCENARIO_BYTES / 2)

        def listed(key: str, items: Iterable[dict[str, Any]]) -> list[dict[str, Any]]:
            given = list(items)
            valid = [item for item in given if fits_schema({key: [item]})]
            left_out[ODD_SHAPE] += len(given) - len(valid)
            return valid

        runs, entries = self._runs.scripts(self._writes.ids)
        history = [turn for turn in self._history.all if turn.route["path"] in self._paths_with_a_past]
        graphs = [
            {**graph, "audit": {"generate": 0, "entries": entries.get(graph["id"], [])}}
            for graph in world.graphs(people)
        ]
        graphs = listed("graphs", scrub(graphs))
        lists = {
            "users": listed("users", map(scrub, world.users(people, {graph["id"] for graph in graphs}))),
            "graphs": graphs,
            "runs": listed("runs", scripter.rules(runs, RUN_DETAILS)),
            "writes": listed("writes", scripter.rules(self._writes.turns.all)),
            "queries": listed("queries", scripter.rules(self._queries.all)),
            "stubs": listed("stubs", stubs_of([*history, *self._stubs.all], scripter)),
        }
        newest = self._runs.newest_entry
        is_empty = newest is None and not any(items for key, items in lists.items() if key != "graphs")
        answered = {rule["operation"] for rule in lists["writes"]} | {stub["path"] for stub in lists["stubs"]}
        refused = (
            rule for path, rule in self._writes.refused.items() if answered.isdisjoint((path, rule["operation"]))
        )
        lists["writes"] += listed("writes", map(scrub, refused))
        fallback = {
            kind: chosen
            for kind, chosen in scrub(world.fallback(people)).items()
            if any(item["id"] == chosen for item in lists[f"{kind}s"])
        }
        document = {
            "version": 1,
            "description": "Recorded by mockserver proxy.",
            "dialect": "service" if self._runs.is_service_dialect else "reference",
            **({} if newest is None else {"clock": {"start": format_moment(newest, "Z")}}),
            **({"use": []} if people.stands_alone else {}),
            **({"revoked": revoked} if (revoked := world.callers.revoked()) else {}),
            **({"fallback": fallback} if fallback else {}),
            **{key: items for key, items in lists.items() if items or key in ("graphs", "runs")},
        }
        content = yaml.dump(document, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=120, encoding="utf-8")
        return Recording(content, is_empty, +left_out)


class _Dumper(yaml.CSafeDumper):
    """Writes no anchors, and also quotes the text that only YAML 1.2 reads as a number."""

    def ignore_aliases(self, data: Any) -> bool:
        return True


_Dumper.add_implicit_resolver(
    "tag:yaml.org,2002:float", re.compile(r"[-+]?\.?[0-9][0-9a-fA-Fxo.+-]*$"), list("+-.0123456789")
)


def _is_worth_keeping(exchange: Exchange) -> bool:
    """Whether the service itself answered, in a way that it would again."""
    is_answered = exchange.status and not exchange.reply_header(b"x-mock-error")
    is_stubbable = exchange.method in _STUBBED_METHODS and not is_reserved(exchange.path)
    if not (is_answered and is_stubbable) or exchange.status in _PASSING_STATUSES:
        return False
    # A stub for a mistyped route would hide the mistake from the replay's checks.
    return not (exchange.operation is None and exchange.status >= 300 and near_miss(exchange.method, exchange.path))


def _grouped(pairs: Iterable[tuple[str, str]]) -> dict[str, list[str]]:
    grouped = defaultdict(list)
    for name, value in pairs:
        grouped[name].append(value)
    return dict(grouped)


def _text_of(body: bytes, content_type: str) -> str:
    charset = httpx.Response(200, headers=[(b"content-type", content_type.encode("latin-1"))]).charset_encoding
    try:
        text = body.decode(charset or "utf-8")
        text.encode()  # some codecs give half a surrogate pair, which no file can hold
    except (ValueError, LookupError):
        raise LeftOut(NOT_CAPTURED) from None
    if "\0" in text:
        raise LeftOut(NOT_CAPTURED)
    return text
