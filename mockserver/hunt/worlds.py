"""Other worlds than the user's own, chosen by the routes that a client calls. The service could be in any of them."""

from collections.abc import Iterator
from typing import Any

from mockserver.faults.fault import ODD_TEXT, Outcome
from mockserver.hunt.case import Case, FaultData
from mockserver.hunt.observation import Request
from mockserver.hunt.observe import AUDIT
from mockserver.hunt.trial import Trial, items_of
from mockserver.traffic.summaries import RUN_RECORDS

_TRANSACTIONS, _MEMBERS = "listCreditTransactions", "listGraphMembers"
# For each list of named things: its key in a scenario, and the fields of an item's id and name.
_NAMED = {_MEMBERS: ("users", "user_id", "name"), "getGraphs": ("graphs", "graphId", "graphName")}
# Entries and a balance. Each list fits on a page of the default size, and no figure is round or shared.
_SMALL = ((23, 73418.27), (37, 58293.41), (47, 91652.83))
_LARGE_LOG, _LOW_BALANCE = 1250, 41.37
_NO_ANSWER = {"answer": None, "write_count": 0}
_FORMER_MEMBER = {"user_id": "user_who_has_left"}
# The other states that an item of each list can be in, with the fields that go with them.
_STATES: dict[str, list[dict[str, Any]]] = {
    AUDIT: [{"status": "failed"}, {"status": "failed", "error_code": ODD_TEXT, "object_ids": []}],
    RUN_RECORDS: [
        {"status": "failed", "error": ODD_TEXT, **_NO_ANSWER},
        {"status": "cancelled", **_NO_ANSWER},
        {"question": ODD_TEXT, "answer": ODD_TEXT},
    ],
    "listOperatorThreads": [{"last_status": "failed", "title": ODD_TEXT}],
    _TRANSACTIONS: [{"type": "bonus", "amount": 517.43, "description": ODD_TEXT, "user_id": None, "metadata": {}}],
}
PENDING = {"status": "pending"}  # of an audit entry, in the service's dialect alone


def for_survey(baseline: Trial, is_first: bool) -> list[Case]:
    """Worlds in which every figure differs, to see which of them reach the output."""
    dialect, worlds = baseline.case.dialect, []
    if baseline.walks or any(line.cells for line in baseline.lines):
        for index in range(len(_SMALL) if is_first or baseline.runs else 0):
            cheaper = [{"route": "run", "outcome": [Outcome.CHEAPER.value] * (index + 1)}] if baseline.runs else []
            # A third of the items in another state, so that the count of those moves too.
            states = [next(_states(page), None) for page in _first_pages(baseline)] if index == 1 else []
            worlds.append(Case(dialect, (*cheaper, *filter(None, states)), _small(baseline, index)))
    return [Case(dialect, (), _world(baseline, 0)), *worlds] if baseline.walks else worlds


def for_search(baseline: Trial) -> Iterator[Case]:
    dialect, operations = baseline.case.dialect, {request.operation: request for request in baseline.requests}
    small = _small(baseline, len(_SMALL) - 1)
    for page in _first_pages(baseline):
        yield from (Case(dialect, (fault,), small) for fault in _states(page))
        # Someone's work stays in the lists when they leave.
        if _MEMBERS in operations and page.operation in (AUDIT, RUN_RECORDS):
            yield from (Case(dialect, (fault,), small) for fault in _varied(page, [_FORMER_MEMBER]))
        if page.paged_by == "cursor":
            short = {"route": page.route, "do": "short_pages"}
            yield Case(dialect, ({**short, "page_size": max(1, min(page.limit, len(items_of(page))) * 2 // 3)},))
            yield Case(dialect, ({**short, "page_size": 7},), small)
            yield Case(dialect, ({**short, "page_size": 2},))
    if baseline.walks:
        yield Case(dialect, (), _world(baseline, 0))
        yield Case(dialect, (), _world(baseline, _LARGE_LOG))
    if AUDIT in operations:
        yield Case(dialect, (), crowded := _crowded(baseline, operations[AUDIT]))
        yield Case(dialect, ({"route": operations[AUDIT].route, "do": "short_times"},), crowded)
    yield from _with_awkward_names(baseline, operations)
    if "getCreditSummary" in operations:
        yield Case(dialect, (), {"graphs": [{"id": "*", "credits": _LOW_BALANCE}]})
    if login := operations.get("loginUser"):
        yield from (Case(dialect, (), {"sessions": {"lifetime": lifetime}}) for lifetime in ("200s", "8s"))
        if login.is_success:
            yield Case(dialect, (), {"users": [{"id": login.reply["user"]["id"], "passkey": True}]})
            if (listing := operations.get("getGraphs")) and listing.is_success:
                no_role = {"roles": {login.reply["user"]["id"]: None}}
                yield Case(dialect, (), {"graphs": [{"id": each["graphId"], **no_role} for each in items_of(listing)]})


def _with_awkward_names(baseline: Trial, operations: dict[str, Request]) -> Iterator[Case]:
    """People choose their own names, and their graphs'. A client that shows just one may have looked for it."""
    text = baseline.text
    for request in (each for each in operations.values() if each.operation in _NAMED):
        key, id_field, name_field = _NAMED[request.operation]
        shown = [item for item in items_of(request) if (item.get(name_field) or "\0").lower() in text]
        if len(shown) > 1:
            yield Case(baseline.case.dialect, (), {key: [{"id": shown[-1][id_field], "name": ODD_TEXT}]})


def with_pending_entries(baseline: Trial) -> Iterator[Case]:
    for page in _first_pages(baseline):
        if page.operation == AUDIT:
            fault = {"route": page.route, "do": "vary_items", "values": PENDING}
            yield Case(baseline.case.dialect, (fault,), _small(baseline, len(_SMALL) - 1))


def _first_pages(baseline: Trial) -> list[Request]:
    return list({walk[0].operation: walk[0] for walk in reversed(baseline.walks.values())}.values())


def _states(page: Request) -> Iterator[FaultData]:
    return _varied(page, _STATES.get(page.operation, []))


def _varied(page: Request, states: list[dict[str, Any]]) -> Iterator[FaultData]:
    """A fault for each state that the client's own filter doesn't rule out."""
    for values in states:
        if not any(name == field or name.endswith(f"_{field}") for name in page.query for field in values):
            yield {"route": page.route, "do": "vary_items", "values": values}


def _small(baseline: Trial, index: int) -> dict[str, Any]:
    entries, credits = _SMALL[index]
    graph = _world(baseline, entries)["graphs"][0] if baseline.walks else {"id": "*"}
    return {"graphs": [{**graph, "credits": credits}]}


def _world(baseline: Trial, count: int, **audit: Any) -> dict[str, Any]:
    is_billed = any(request.operation == _TRANSACTIONS for request in baseline.requests)
    return {"graphs": [{"id": "*", "audit": {"generate": count, **({"billed": True} if is_billed else {}), **audit}}]}


def _crowded(baseline: Trial, page: Request) -> dict[str, Any]:
    """A bulk import inside the client's own filter, where neither a time nor an operation's id tells entries apart."""
    like = next(iter(items_of(page)), {})
    shared = {name: like[name] for name in ("occurred_at", "surface", "operation_name", "user_id") if like.get(name)}
    if "occurred_at" in shared:
        shared["occurred_at"] = shared["occurred_at"][:19] + "Z"  # a whole second, for `short_times`
    pages_by_time = len({each.query.get("until") for each in baseline.requests if each.operation == AUDIT}) > 1
    count = page.limit + 9 if pages_by_time else 19
    entry = {**shared, "operation_id": page.query.get("operation_id", "op_import"), "repeat": count}
    return _world(baseline, _SMALL[0][0], entries=[entry])
