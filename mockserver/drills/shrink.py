"""Shrinks a failing case to the fewest faults, and the fewest changed fields, that give the same bug."""

from collections.abc import Callable, Iterator

from mockserver.contract.document import event_schema
from mockserver.contract.json_text import json_object
from mockserver.drills.case import Case, outcomes_of
from mockserver.drills.trial import Trial
from mockserver.faults import variations
from mockserver.traffic.sse import read_events

Fails = Callable[[Case], Trial | None]  # plays a case, and gives its trial if that shows the bug


def shrink(trial: Trial, fails: Fails, play: Callable[[Case], Trial]) -> Trial:
    while smaller := next(filter(None, map(fails, _simpler(trial.case))), None):
        trial = smaller
    for index, fault in enumerate(trial.case.faults):
        if fault.get("do") in ("nullify", "omit") and "fields" not in fault:
            trial = _fewest_fields(trial, index, fails, play)
    return trial


def _simpler(case: Case) -> Iterator[Case]:
    for index, fault in enumerate(case.faults):
        if len(case.faults) > 1:
            yield case.with_fault(index, lambda _: None)
        if len(outcomes := outcomes_of(fault)) > 1:
            yield from map(case.without, outcomes)
        if fault.get("for_good"):
            yield case.with_fault(index, lambda each: {key: each[key] for key in each if key != "for_good"})


def _fewest_fields(trial: Trial, index: int, fails: Fails, play: Callable[[Case], Trial]) -> Trial:
    case = trial.case

    def only(names: list[str]) -> Case:
        return case.with_fault(index, lambda fault: {**fault, "fields": names})

    # With a name that no field has, the fault hits the same request and leaves its reply whole.
    names = _changeable_fields(play(only(["-"])), case.faults[index]["do"])
    while names:
        halves = [names[: len(names) // 2], names[len(names) // 2 :]] if len(names) > 1 else [names]
        found = next(((half, each) for half in halves if (each := fails(only(half)))), None)
        if found is None:
            break
        names, trial = found
        if len(names) == 1:
            break
    return trial


def _changeable_fields(trial: Trial, kind: str) -> list[str]:
    find = variations.nullable_fields if kind == "nullify" else variations.optional_fields
    names: dict[str, None] = {}
    for hit in trial.hits:
        if hit.operation and hit.fault and hit.fault.label == kind:
            schema = hit.operation.reply_schema(hit.status)
            values = [(schema, json_object(hit.reply_body))] if schema else []
            values += [(event_schema(event.name), event.fields) for event in read_events(hit.reply_body or b"")]
            names.update((name, None) for schema, value in values for _, name in find(schema, value))
    return list(names)
