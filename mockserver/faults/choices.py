"""The declared kinds, routes and outcomes, as the scenario schema and the inspector's menus list them."""

from typing import Any

from mockserver.contract.operations import operations
from mockserver.faults.fault import OUTCOME_TITLES, Group, Outcome
from mockserver.faults.kind import EndingKind, FrameKind, ReplyKind, WorldKind
from mockserver.faults.kinds import KINDS


def menus() -> dict[str, Any]:
    return {
        "kinds": [
            {
                "name": name,
                "title": kind.title,
                "on_any_route": isinstance(kind, (ReplyKind, WorldKind)),
                "counts_events": isinstance(kind, (FrameKind, EndingKind)),
                "takes_fields": kind.takes_fields,
            }
            for name, kind in KINDS.items()
        ],
        "routes": [*(group.value for group in Group), "any"],
        "operations": list(operations()),
        "outcomes": [{"name": outcome.value, "title": f"The run {OUTCOME_TITLES[outcome]}"} for outcome in Outcome],
    }


def schema_choices() -> dict[str, list[str]]:
    """By the name of a definition in scenario.schema.json."""
    listed = menus()
    kinds = listed["kinds"]
    return {
        "faultRoute": [*listed["routes"], *listed["operations"]],
        "faultKind": [kind["name"] for kind in kinds],
        "streamFaultKind": [kind["name"] for kind in kinds if kind["counts_events"]],
        "streamOnlyFaultKind": [kind["name"] for kind in kinds if not kind["on_any_route"]],
        "fieldFaultKind": [kind["name"] for kind in kinds if kind["takes_fields"]],
        "outcome": [outcome["name"] for outcome in listed["outcomes"]],
    }
