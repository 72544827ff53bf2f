"""Tells a bug in three lines: what the service did, what the client did, and what a user would see."""

from itertools import groupby

from mockserver.api.route import routes
from mockserver.contract.operations import operations
from mockserver.drills.case import FaultData, outcomes_of
from mockserver.drills.trial import Trial
from mockserver.faults.fault import OUTCOME_TITLES, Group, Outcome
from mockserver.faults.kinds import KINDS
from mockserver.traffic.summaries import RequestSummary

_MOST_REQUESTS = 4


def service_did(trial: Trial) -> str:
    case = trial.case
    faults = " ".join(map(describe_fault, case.faults))
    return faults or ("Nothing goes wrong." if case.scenario is None else trial.scenario.description or "As scripted.")


def describe_fault(fault: FaultData) -> str:
    place = place_of(fault)
    if outcomes := outcomes_of(fault):
        return f"The run of {place} {' and '.join(OUTCOME_TITLES[Outcome(each)] for each in outcomes)}."
    if "do" not in fault:
        return (
            f"{place[0].upper()}{place[1:]} {f'gets a {status}' if (status := fault.get('status')) else 'is delayed'}."
        )
    title = KINDS[fault["do"]].title
    fields = f" ({', '.join(fault['fields'])})" if fault.get("fields") else ""
    events = f", after {count} event{'' if count == 1 else 's'}" if (count := fault.get("after_events")) else ""
    return f"At {place}{events}: {title[0].lower()}{title[1:]}{fields}."


def place_of(fault: FaultData) -> str:
    route = fault.get("route", "any")
    named = [operations()[each.operation_id] for each in routes().values() if route in (each.operation_id, each.group)]
    what = "POST .../operator" if route == Group.RUN else _short(named[0].label) if len(named) == 1 else "request"
    if "nth" not in fault:
        return f"a {what}"
    return f"{'each' if fault.get('for_good') else 'the'} " + (
        f"{what} from the {_ordinal(fault['nth'])} on" if fault.get("for_good") else f"{_ordinal(fault['nth'])} {what}"
    )


def _ordinal(number: int) -> str:
    return f"{number}{'th' if number % 100 in (11, 12, 13) else {1: 'st', 2: 'nd', 3: 'rd'}.get(number % 10, 'th')}"


def _short(label: str) -> str:
    return label.replace("/v1/graphs/{graph_id}", "...").replace("/v1/operations/{operation_id}/", ".../")


def client_did(trial: Trial) -> str:
    """Its requests from the first that a fault hit. Long loops are not counted, as their length depends on timing."""
    first = trial.hits[0].number if trial.hits else 0
    requests = (request for request in trial.requests if request.number >= first)
    steps = [_step(label, len(list(same))) for label, same in groupby(requests, _label)]
    if len(steps) > _MOST_REQUESTS:
        steps = [*steps[:_MOST_REQUESTS], "more requests"]
    ending = trial.ending
    end = "no end" if ending.stopped_for else f"exit code {ending.exit_code}"
    return ", then ".join([*steps, end]) + "."


def _label(request: RequestSummary) -> str:
    return f"{_short(request.route)} ({request.status or 'no reply'})"


def _step(label: str, count: int) -> str:
    return label if count == 1 else f"{label} x{count}" if count <= 5 else f"{label} again and again"
