"""The mock's side of a play: setting a sandbox up for it, and reading the truth from it afterwards."""

from collections import Counter
from collections.abc import Hashable
from contextlib import suppress
from functools import cache, lru_cache
from typing import Any, Literal

import orjson

from mockserver.api.events import event_data
from mockserver.api.route import routes
from mockserver.contract.exchange import Exchange
from mockserver.contract.moments import parse_moment
from mockserver.faults.fault import Group
from mockserver.hunt.case import Play
from mockserver.hunt.marks import answer_prefix, mark_of
from mockserver.hunt.observation import Ending, Mistake, Observation, Request, Run
from mockserver.sandboxes.sandbox import Sandbox
from mockserver.scenario.rules import build_fault
from mockserver.simulation import run as live
from mockserver.simulation.audit_entries import FILTERS
from mockserver.simulation.events import Progressed
from mockserver.simulation.run_record import CEILING, STEP_LIMIT
from mockserver.traffic.formats import describe, lack_of_evidence
from mockserver.traffic.masking import secrets_of
from mockserver.traffic.report import Report
from mockserver.traffic.sse import read_events
from mockserver.traffic.summaries import STREAM, RequestSummary

AUDIT = "listGraphMutations"
_SECRET_FIELDS = ("password", "token", "mfa_token")
_NO_TOKEN = ("", "null", "None", "undefined")
_SHORTEST_SECRET = 10  # a shorter one may be in an output by chance


def prepare(sandbox: Sandbox, play: Play) -> None:
    """Give a fresh sandbox, made from the case's world and dialect, the rest of what a play needs."""
    for fault in reversed(play.case.faults):
        sandbox.service.faults.add(build_fault(dict(fault)))
    sandbox.service.simulation.answer_prefix = answer_prefix if play.is_marked else None


def observe(sandbox: Sandbox, ending: Ending, report: Report) -> Observation:
    """No request may be changing the sandbox any more. `report` is that of its traffic, with the chosen rules."""
    simulation, snapshot = sandbox.service.simulation, sandbox.journal.snapshot()
    requests = _requests(snapshot.exchanges, {each.number: each for each in snapshot.summaries()})
    written = (entry for graph in simulation.world.graphs.values() for entry in graph.audit.written)
    landed = (orjson.loads(entry.json) for entry in written if entry.surface == "api")
    secrets = {secret for each in snapshot.exchanges for secret in secrets_of(each) if len(secret) >= _SHORTEST_SECRET}
    return Observation(
        ending=ending,
        requests=requests,
        runs=[_run(run, sandbox) for run in simulation.runs.values()],
        mistakes=[
            Mistake(
                each.rule,
                f"{each.pointer or ''} {each.kind}".strip(),
                each.message,
                each.remedy,
                each.severity == "error",
                describe([each]),
            )
            for each in report.findings
            if each.side == "client"
        ],
        writes=[(each["operation_name"], each["arguments_fingerprint"]) for each in landed if not each["error_code"]],
        balances=[account.balance / 100 for account in simulation.world.accounts()],
        skipped_entries=_skipped_entries(requests, sandbox),
        secrets_in=[name for name, text in ending.outputs.items() if any(secret in text for secret in secrets)],
        unchecked=None if report.counts["checked"] else lack_of_evidence(report, False),
        request_count=report.counts["checked"] + report.counts["skipped"],
        is_whole=not snapshot.dropped,
        is_marked=simulation.answer_prefix is not None,
        withheld=sorted({name for each in snapshot.exchanges for name in each.withheld}),
        description=sandbox.scenario.description,
    )


@cache
def route_name(operation_id: str) -> str:
    """The name of an operation's fault group, if that stands for it alone, and otherwise its id."""
    group = routes()[operation_id].group if operation_id in routes() else None
    is_alone = sum(route.group is group for route in routes().values()) == 1
    return group.value if group and (is_alone or group is Group.RUN) else operation_id


class _Numbers(dict[Hashable, int]):
    """Numbers things in the order in which they are first met, as hashes differ between processes."""

    def __missing__(self, key: Hashable) -> int:
        return self.setdefault(key, len(self))


def _requests(exchanges: list[Exchange], summaries: dict[int, RequestSummary]) -> list[Request]:
    requests, (series, attempts, tokens, keys) = [], (_Numbers() for _ in range(4))
    counts: Counter[str] = Counter()
    for exchange in exchanges:
        summary = None if exchange.is_stub else summaries.get(exchange.number)
        if summary is None and not exchange.is_stub:
            continue  # it never came as far as the faults
        operation, query = summary.operation if summary else None, dict(exchange.query.items())
        route = route_name(operation.id) if operation else "any"
        counts.update({route, "any"})
        takes = operation.query_parameters if operation else {}
        paged_by: Literal["cursor", "offset"] | None
        paged_by = "cursor" if "cursor" in takes else "offset" if "offset" in takes else None
        # The caller is left out, so that a retry with a new token is still a retry.
        asked = {name: value for name, value in query.items() if name not in ("token", "cursor", "offset", "since")}
        wish = exchange.method, exchange.path, exchange.body, () if route in ("run", "stream") else (*asked.items(),)
        is_stream = operation is not None and operation.id == STREAM and exchange.status == 200
        reply = None if is_stream else _parsed(exchange.reply_body or b"")
        credential, start = exchange.credential, exchanges[0].started
        token = None if credential is None or credential.is_key else credential.value
        issued = reply.get("token") if isinstance(reply, dict) and exchange.status == 200 else None
        events = read_events(exchange.reply_body or b"") if is_stream else []
        limit = query.get("limit", "")
        request = Request(
            number=exchange.number,
            route=route,
            nth=counts[route],
            operation=operation.id if operation else "",
            label=operation.label if operation else f"{exchange.method} {exchange.path}",
            method=exchange.method,
            path=exchange.path,
            status=exchange.status,
            started=round(exchange.started - start, 3),
            ended=round(exchange.ended - start, 3),
            closed=round(max(exchange.closed, exchange.ended) - start, 3),
            series=series[wish],
            attempt=attempts[wish, query.get(paged_by or "")],
            is_success=summary.is_success if summary else 200 <= exchange.status < 300 and not exchange.is_altered,
            query=_masked(query),
            body=_masked(_parsed(exchange.body or b"")),
            reply=_masked(reply),
            events=[(each.name, each.fields.get("sequence_number", 0)) for each in events if each.fields],
            fault=exchange.fault.label if exchange.fault else None,
            fault_lasts=exchange.fault_lasts,
            was_carried_out=exchange.fault is None or exchange.fault.carries_out,
            refusals=[int(each) for each in operation.responses if each.startswith("4") and each.isdigit()]
            if operation
            else [],
            paged_by=paged_by,
            limit=int(limit) if limit.isdecimal() else ("limit" in takes and takes["limit"].default) or 0,
            run_id=exchange.run_id or exchange.path_parameters.get("operation_id"),
            run_state=summary.run_state if summary else None,
            starts_run=bool(summary and summary.starts_run),
            is_write=bool(summary and summary.is_write),
            idempotency_key=keys[key] if (key := exchange.headers.get("idempotency-key")) else None,
            token=None if token is None else -1 if token in _NO_TOKEN else tokens[token],
            issued=tokens[issued] if isinstance(issued, str) else None,
            is_from_browser=exchange.headers.get("user-agent", "").startswith("Mozilla/"),
        )
        requests.append(request)
    return requests


# Most plays get the same pages, and their observations then share them.
@lru_cache(maxsize=256)
def _parsed(body: bytes) -> Any:
    with suppress(ValueError):
        return orjson.loads(body)


def _masked(value: Any) -> Any:
    if isinstance(value, dict) and any(value.get(name) for name in _SECRET_FIELDS):
        return {name: "***" if name in _SECRET_FIELDS and field else field for name, field in value.items()}
    return value


def _run(run: live.Run, sandbox: Sandbox) -> Run:
    steps = (index for index, event in enumerate(run.events) if isinstance(event, Progressed))
    messages = (event_data(run, index, sandbox.scenario.dialect)["message"].lower() for index in steps)
    fresh, output, *cached = (sum(call.tokens[index] for call in run.calls) for index in range(4))
    return Run(
        id=run.id,
        mark=mark_of(run.spec),
        question=run.spec.message[:1000].lower().strip(),
        operator=run.spec.operator.type,
        state=run.state.value,
        figures={
            "cost": [run.centicredits / 100],
            "input tokens": [fresh, fresh + sum(cached)],
            "output tokens": [output],
            "tokens": [fresh + output, fresh + output + sum(cached)],
        },
        may_write=bool((run.spec.admitted_as or run.spec.operator).writes),
        writes=[write[name].lower() for write in run.writes for name in ("operation", "id") if write[name]],
        cut_short_by=run.reported_stop if run.reported_stop in (CEILING, STEP_LIMIT) else None,
        rule=run.spec.rule,
        thread=run.spec.thread_id,
        # "Done" is too likely to be the client's own word.
        progress=[message.removesuffix("...") for message in messages if message.endswith("...")],
    )


def _skipped_entries(requests: list[Request], sandbox: Sandbox) -> int:
    """Those that share the instant at which one page ended and, by `until`, the next began."""
    pages = [each for each in requests if each.operation == AUDIT and each.is_success]
    got = {entry["id"] for page in pages for entry in page.reply["entries"]}
    ends = {parse_moment(page.reply["entries"][-1]["occurred_at"]) for page in pages if page.reply["entries"]}
    skipped = set()
    for page in pages:
        until, graph = parse_moment(page.query.get("until", "")), sandbox.service.simulation.world.graphs
        if until in ends and until and "cursor" not in page.query and page.reply["graph_id"] in graph:
            filters = {name: page.query[name] for name in FILTERS if page.query.get(name)}
            entries, _ = graph[page.reply["graph_id"]].audit.page(filters, until, until + 1, None, 1000)
            skipped |= {entry.id for entry in entries} - got
    return len(skipped)
