"""Tells a case in words: what the service did, and what the client did."""

import json
from collections.abc import Iterator, Mapping
from itertools import groupby
from typing import Any

from mockserver.api.route import routes
from mockserver.contract.operations import operations
from mockserver.faults.fault import ODD_TEXT, OUTCOME_TITLES, Group, Outcome
from mockserver.faults.kinds import KINDS
from mockserver.hunt.case import Case, FaultData, effects_of
from mockserver.hunt.observation import LOG, Request
from mockserver.hunt.settings import Terms
from mockserver.hunt.trial import Trial
from mockserver.text import plural, shorten

_MOST_STEPS = 5


def service_did(case: Case, description: str = "") -> str:
    """`description` is the scenario's own, for a world that the hunt didn't make."""
    world = list(_world_sentences(case.world)) if isinstance(case.world, Mapping) else []
    world += [f"The name of {owner} is {json.dumps(ODD_TEXT)}." for owner in case.oddly_named]
    told = " ".join([*world, *map(describe_fault, case.faults)])
    return told or ("Nothing goes wrong." if case.world is None else description or "As scripted.")


def _world_sentences(world: Mapping[str, Any]) -> Iterator[str]:
    for graph in world.get("graphs", ()):
        audit = graph.get("audit", {})
        if "generate" in audit:
            yield f"The audit log has {audit['generate']:,} entries{', whose runs were billed' * ('billed' in audit)}."
        for entry in audit.get("entries", ()):
            yield f"{entry.get('repeat', 1)} more share one instant and one operation."
        if "credits" in graph:
            yield f"The balance is {graph['credits']:,}."
    if any("roles" in graph for graph in world.get("graphs", ())):
        yield "The user has no graph."
    if "lifetime" in world.get("sessions", ()):
        yield f"A session lasts {world['sessions']['lifetime']}."
    if any(user.get("passkey") for user in world.get("users", ())):
        yield "The user has a passkey, so signing in gives no token."


def describe_fault(fault: FaultData) -> str:
    place = place_of(fault)
    if "do" not in fault and "outcome" in fault:
        return f"The run of {place} {' and '.join(OUTCOME_TITLES[Outcome(each)] for each in effects_of(fault))}."
    if "do" not in fault:
        happens = f"gets a {fault['status']}" if "status" in fault else "is delayed"
        return f"{place[0].upper()}{place[1:]} {happens}."
    title = KINDS[fault["do"]].title
    details = [
        *fault.get("fields", ()),
        *(f"{name}: {json.dumps(value)}" for name, value in fault.get("values", {}).items()),
        *(f"{key.replace('_', ' ')} {fault[key]}" for key in ("page_size", "every") if key in fault),
    ]
    events = f", after {plural(count, 'event')}" if (count := fault.get("after_events")) else ""
    listed = f" ({', '.join(details)})" if details else ""
    return f"At {place}{events}: {title[0].lower()}{title[1:]}{listed}."


def place_of(fault: FaultData) -> str:
    route = fault.get("route", "any")
    named = [operations()[each.operation_id] for each in routes().values() if route in (each.operation_id, each.group)]
    what = "request" if route == "any" else short_label(named[0].label) if len(named) == 1 else f"{route} request"
    what = "POST .../operator" if route == Group.RUN else what
    if "nth" not in fault:
        return f"each {what}"
    if fault.get("for_good") or fault.get("times", 1) > 1:
        last = "on" if fault.get("for_good") else f"to the {_ordinal(fault['nth'] + fault['times'] - 1)}"
        return f"each {what} from the {_ordinal(fault['nth'])} {last}"
    return f"the {_ordinal(fault['nth'])} {what}"


def _ordinal(number: int) -> str:
    return f"{number}{'th' if number % 100 in (11, 12, 13) else {1: 'st', 2: 'nd', 3: 'rd'}.get(number % 10, 'th')}"


def short_label(label: str) -> str:
    for start in ("/v1/graphs/{graph_id}/", "/v1/operations/{operation_id}/", "/extensions/roboledger/{graph_id}/"):
        label = label.replace(start, ".../")
    return label


def client_did(trial: Trial, terms: Terms) -> str:
    """The requests about what a fault hit, and those that it led to. A loop's length is left out."""
    hits, ending = trial.hits, trial.ending
    series, runs = {hit.series for hit in hits}, {hit.run_id for hit in hits} - {None}
    thread = [
        request
        for request in trial.requests
        if not hits
        or (
            request.number >= hits[0].number
            and (request.series in series or request.run_id in runs or request.issued or not request.is_success)
        )
    ]
    steps = [_step(label, len(list(same))) for label, same in groupby(thread, _label)]
    if len(steps) > _MOST_STEPS:
        steps = [*steps[: _MOST_STEPS - 2], "more requests", steps[-1]]
    end = (terms.ends_well if ending.is_success else terms.ends_badly).format(code=ending.exit_code)
    return ", then ".join([*steps, "no end" if ending.stopped_for else end]) + "."


def _label(request: Request) -> str:
    return f"{short_label(request.label)} ({request.status or 'no reply'})"


def _step(label: str, count: int) -> str:
    return label if count == 1 else f"{label} x{count}" if count <= 5 else f"{label} again and again"


def last_words(trial: Trial) -> str:
    """The end of a sentence on how a client gave up."""
    outputs = trial.ending.outputs
    lines = next(filter(None, (outputs.get(name, "").strip() for name in (LOG, *outputs))), "").splitlines()
    return f": {shorten(lines[-1], 200)}" if lines else ", without a word."
