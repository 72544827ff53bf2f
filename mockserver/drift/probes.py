"""The probes that change nothing and spend nothing, even on a service that takes what it should refuse."""

import re
from collections.abc import Iterator
from functools import cache
from itertools import islice
from typing import Any

from mockserver.contract.document import document
from mockserver.contract.moments import parse_moment
from mockserver.contract.operations import RUN_OPERATIONS, Operation, operations
from mockserver.drift.side import Answer, Probe, Side, rate_limit
from mockserver.simulation.operators import ANALYST, AUTHOR, MAPPING, OPERATORS

USUAL = "a usual request"
# Well-formed, and nobody's.
NOBODYS = {"operation_id": "op_" + "0" * 26, "operator_type": ANALYST.type, "user_id": "user_" + "0" * 26}
_UNKNOWN_KEY = "rfs" + "0" * 64
_BAD_CREDENTIALS = {"with no credential": {}, "with an unknown key": {"X-API-Key": _UNKNOWN_KEY}}
_BAD_TOKEN = {"Authorization": "Bearer not-a-token"}
# For each list: the key of its items, and the time that orders them.
_LISTS = {
    "listGraphMutations": ("entries", "occurred_at"),
    "listOperatorRuns": ("runs", None),
    "listOperatorThreads": ("threads", "last_run_at"),
    "listCreditTransactions": ("transactions", "created_at"),
}
# The service answers a bad value of these with a 500, which is nothing to cause every night.
_CRASHING = ("start_date", "end_date")
_OPENING = ("getServiceStatus", "getGraphs", "getCreditSummary", "getGraphLimits")


def _reads() -> list[Operation]:
    return [operation for operation in operations().values() if operation.method == "GET"]


async def open_with(side: Side) -> list[Answer]:
    """The first probes, which show whether the URL, the key and the graph are right."""
    return [answer for each in _OPENING if (answer := await side.ask(Probe(each, USUAL)))]


async def probe_freely(side: Side) -> None:
    for operation in _reads():
        if operation.id not in (*_OPENING, *_LISTS):
            name = "for a run that doesn't exist" if "operation_id" in operation.path_parameters else USUAL
            answer = await side.ask(Probe(operation.id, name, NOBODYS))
            if answer and isinstance(listed := answer.fields.get("operators"), dict):
                answer.facts |= {f"Whether it lists {each}": each in listed for each in OPERATORS}
    for operation_id in _LISTS:
        await _probe_paging(side, operation_id)
    await _probe_past_run(side)
    for probe in (*_single_probes(), *_invalid_probes()):
        await side.ask(probe)


def _single_probes() -> Iterator[Probe]:
    yield Probe(
        "executeCypher", "a query that reads nothing", query={"mode": "sync"}, body=b'{"query": "RETURN 1 AS n"}'
    )
    yield Probe("getOperatorMetadata", "for an unknown operator", {"operator_type": "no-such-operator"})
    yield Probe("getCreditSummary", "for an unknown graph", {"graph_id": "kg" + "0" * 18})
    for operation_id in ("listGraphMutations", "listOperatorRuns", "listOperatorThreads"):
        yield Probe(operation_id, "with a made-up cursor", query={"cursor": "made-up"})
    for operation in _reads():
        for name, headers in () if operation.is_public else _BAD_CREDENTIALS.items():
            yield Probe(operation.id, name, NOBODYS, credential=headers)
    for operation_id in ("getGraphs", "getCreditSummary", "getCurrentAuthUser", "getOperationStatus"):
        yield Probe(operation_id, "with a bad token", NOBODYS, credential=_BAD_TOKEN)
    for operation_id in RUN_OPERATIONS:
        yield Probe(operation_id, "with no credential and half a body", NOBODYS, body=b"{", credential={})
    # A route that changes something is only looked for: a GET on it is a 405, and a 404 once it is gone.
    readable = {operation.template for operation in _reads()}
    for operation in {each.template: each for each in operations().values() if not each.is_open_ended}.values():
        if operation.template not in readable:
            yield Probe(operation.id, f"to see that its {operation.method} is there", NOBODYS, method="GET")


@cache
def _invalid_probes() -> list[Probe]:
    """Reads that break the contract, one for each parameter and way of being wrong, from Schemathesis."""
    import schemathesis

    schema = schemathesis.openapi.from_dict(document())
    probes: list[Probe] = []
    for operation in _reads():
        found: dict[object, Probe] = {}
        for case in schema.iter_coverage_cases(
            schema[operation.template]["GET"],
            generation_modes=[schemathesis.GenerationMode.NEGATIVE],
            generation_config=schema.config.generation,
        ):
            flaw: Any = case.meta and case.meta.phase.data
            name, is_in_path = flaw.parameter, flaw.parameter in operation.path_parameters
            value = (case.path_parameters if is_in_path else case.query or {}).get(name)
            if name not in _CRASHING and isinstance(value, str) and re.fullmatch(r"[\w-]{1,40}", value, re.ASCII):
                path, query = (NOBODYS | {name: value}, {}) if is_in_path else (NOBODYS, {name: value})
                found[name, flaw.scenario] = Probe(operation.id, f"with {name}={value}", path, query)
        # A third of a tight rate limit, so that a comparison never has to wait for it.
        limit = rate_limit(operation.id)
        probes += islice(
            {each.name: each for each in found.values()}.values(), limit.per_minute // 3 if limit else None
        )
    return probes


async def _probe_paging(side: Side, operation_id: str) -> None:
    """Two pages of one item must be the start of a longer page."""
    key, time_key = _LISTS[operation_id]

    async def page(name: str, **query: Any) -> tuple[Answer | None, list[Any]]:
        answer = await side.ask(Probe(operation_id, name, query=query))
        return answer, _items(answer, key)

    whole, items = await page(USUAL)
    if whole is None or whole.status != 200:
        return
    if time_key:
        times = [parse_moment(str(each.get(time_key))) or 0 for each in items]
        whole.facts["Whether the newest comes first"] = times == sorted(times, reverse=True)
    if len(items) < 2:
        side.gaps[f"{whole.probe.operation.label}: the list is too short to try its paging."] = False
        return
    first, first_items = await page("for a page of one", limit=1)
    if first is None or first.status != 200:
        return
    first.facts["The number of items"] = len(first_items)
    onward: dict[str, Any] = {"offset": 1}
    if "cursor" in first.probe.operation.query_parameters:
        onward = {"cursor": first.fields.get("next_cursor")}
        first.facts["Whether next_cursor leads on"] = bool(onward["cursor"])
    if all(onward.values()):
        second, second_items = await page("for the second page", limit=1, **onward)
        if second and (await page("again, to see that the list stood still"))[1] == items:
            second.facts["Whether it goes on where the first page ended"] = first_items + second_items == items[:2]
    if operation_id == "listGraphMutations":
        filtered, entries = await page("with a filter", surface="operator")
        if filtered:
            filtered.facts["Whether it is applied"] = all(each.get("surface") == "operator" for each in entries)
        empty, entries = await page("for an empty page", operation_id=NOBODYS["operation_id"])
        if empty:
            empty.facts["Whether the list ends"] = not entries and empty.fields.get("next_cursor") is None


async def _probe_past_run(side: Side) -> None:
    """A run's record shows the keys of its result, at no cost. The analyst's and the author's are the same."""
    for kind, operators in (("a past answer", (ANALYST, AUTHOR)), ("a past mapping", (MAPPING,))):
        runs = []
        for operator in operators:
            query = {"operator_type": operator.type, "status": "completed", "limit": 1}
            listed = await side.ask(Probe("listOperatorRuns", f"for the last {operator.type} run", query=query))
            runs += _items(listed, "runs")
        if runs:
            await side.ask(Probe("getOperatorRun", f"for {kind}", {"operation_id": str(runs[0].get("operation_id"))}))
        else:
            side.gaps[f"The record of {kind}: the graph shows none."] = False


def _items(answer: Answer | None, key: str) -> list[dict[str, Any]]:
    items = answer and answer.fields.get(key)
    return [each for each in items if isinstance(each, dict)] if isinstance(items, list) else []
