"""Plans a hunt: which faults to try at which requests, and in what order."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from enum import IntEnum
from typing import Any

from mockserver.drills.case import FLAG_OUTCOMES, VARIATIONS, Case, FaultData, effects_of
from mockserver.drills.places import Place, without_middles
from mockserver.faults.fault import Group, Outcome
from mockserver.simulation.operators import find_operator


class Cost(IntEnum):
    """What a case costs a correct client."""

    NOTHING = 0
    PAUSES = 1  # between its retries
    TIMEOUT = 2


@dataclass(frozen=True, slots=True)
class Step:
    """A case to try. Its newest fault is the one that it is about."""

    case: Case
    fault: FaultData
    cost: Cost
    order: tuple[int, ...]  # lower goes first, among steps of one cost


# A dialect changes these replies, or what follows them. Any other fault that costs time is tried in one dialect.
_DEPENDS_ON_DIALECT = ("lose_reply", "gateway_timeout", "garble", "ask")
# A second fault on a retry needs less variety than the first did.
_ON_RETRIES = ("500", "429", "401", "drop", "lose_reply", "garble", Outcome.FAIL, Outcome.SLOW, Outcome.CEILING)
_WAITING = (Outcome.ASK, Outcome.HOLD)
_BY_ANOTHER_WAY = (Outcome.CEILING, Outcome.STEP_LIMIT, Outcome.FAIL, Outcome.CANCEL, *_WAITING)


def single_faults(dialect: str, places: list[Place], is_first_dialect: bool) -> list[Step]:
    """Each fault that fits at each request of a baseline, once."""
    steps = []
    seen: Counter[str] = Counter()
    for place in without_middles(places):
        for index, (keys, cost) in enumerate(_fitting(place)):
            fault = {"route": place.route, "nth": place.nth, **keys}
            if is_first_dialect or cost is Cost.NOTHING or set(effects_of(fault)) & set(_DEPENDS_ON_DIALECT):
                # Every kind of fault on every route comes before any of them comes again.
                order = (seen[place.route], not is_first_dialect, index)
                steps.append(Step(Case(dialect, (fault,)), fault, cost, order))
        seen[place.route] += 1
    return steps


def for_good(step: Step, places: list[Place]) -> Step | None:
    """The step with its fault made lasting, if the client came back to the route: otherwise it would be the same."""
    fault = step.fault
    came_back = any(place.route == fault["route"] and place.nth > fault["nth"] for place in places)
    # A client that can't read a split stream may hide that by connecting again. No other variation is retried.
    is_varied = step.case.has(*VARIATIONS) and fault.get("do") != "split"
    if not came_back or fault["route"] == "any" or fault not in step.case.faults or is_varied:
        return None
    lasting = {**fault, "for_good": True}
    case = step.case.with_fault(step.case.faults.index(fault), lambda _: lasting)
    return Step(case, lasting, max(step.cost, Cost.PAUSES), step.order)


def pairs(parents: Iterable[tuple[Step, list[Place]]], baselines: dict[str, list[Place]]) -> list[Step]:
    """A second fault on each request that only the first brought out. Like ways into like requests count once."""
    steps, known = [], set()
    first_dialect = next(iter(baselines))
    for parent, places in parents:
        dialect = parent.case.dialect
        new = _new(places, baselines[dialect])
        answered_by = tuple(sorted({each.route for each in places if each.answered}))
        for position, (place, keys, cost) in enumerate(_second_faults(new, places, baselines[dialect])):
            fault = {"route": place.route, "nth": place.nth, **keys}
            is_twin = keys.get("outcome") in FLAG_OUTCOMES or keys.get("do") in VARIATIONS
            # A cancel is the same few lines however the client came to give up, and a held run is dear.
            is_tried_once = (place.route == Group.CANCEL and _name(keys) != "drop") or _name(keys) in _WAITING
            way_in = () if is_tried_once else (parent.fault["route"], _way_in(parent.fault))
            way_out = answered_by if is_twin or "outcome" in keys else ()
            key = (dialect, way_in, place.route, way_out, *keys.items())
            repeat = sum(each.route == place.route and each.nth < place.nth for each in new)
            if (*key, repeat) not in known and (is_twin or dialect == first_dialect):
                known.add((*key, repeat))
                steps.append(Step(parent.case.plus(fault), fault, max(cost, parent.cost), (repeat, position)))
    return steps


def _second_faults(
    new: list[Place], places: list[Place], usual: list[Place]
) -> Iterator[tuple[Place, dict[str, Any], Cost]]:
    # An answer that came another way than usual met other code, which must know each outcome too.
    usual_ways = {place.route for place in usual if place.answered}
    rerouted = {place.answered for place in places if place.route not in usual_ways}
    for place in places:
        if place.run_id and place.run_id in rerouted:
            yield from ((place, keys, cost) for keys, cost in _outcomes(place) if _name(keys) in _BY_ANOTHER_WAY)
    usual_routes = {place.route for place in usual}
    for place in new:
        for keys, cost in _fitting(place):
            if place.route not in usual_routes or _name(keys) in _ON_RETRIES:
                yield place, keys, cost


def _new(places: list[Place], usual: list[Place]) -> list[Place]:
    """The requests after the first hit that the baseline did not make."""
    hit = next((index for index, place in enumerate(places) if place.was_hit), len(places))
    counts, usual_counts = (Counter(place.route for place in each) for each in (places, usual))
    new = []
    for route in counts - usual_counts:
        later = [place for place in places[hit + 1 :] if place.route == route and not place.was_hit]
        new += later[:1] if usual_counts[route] else without_middles(later)[:3]
    return new


def _way_in(fault: FaultData) -> str:
    """Faults that lead a client into the same recovery code have the same way in."""
    name = _name(fault)
    if "after_events" in fault:
        return "garbled" if name == "garble" else "ended early"
    return {"503": "500", "html": "500", "lose_reply": "drop", "hold_reply": "hang"}.get(name, name)


def _name(fault: FaultData) -> str:
    return str(next(iter(effects_of(fault)), fault.get("status")))


def _fitting(place: Place) -> Iterator[tuple[dict[str, Any], Cost]]:
    """The faults that the real service, or the way to it, could bring to this request."""
    operation = place.operation
    changes = operation is None or operation.method != "GET"
    if place.run_id:
        yield from _outcomes(place)
    yield {"status": 500}, Cost.NOTHING
    if place.events:
        yield from _stream_faults(place.events)
    yield {"do": "drop"}, Cost.NOTHING
    if changes:
        yield {"do": "lose_reply"}, Cost.NOTHING
        yield {"do": "gateway_timeout"}, Cost.NOTHING
    yield {"do": "html"}, Cost.NOTHING
    if not place.events:
        yield {"do": "garble"}, Cost.NOTHING
    if operation and 200 <= place.status < 300:
        yield from (({"do": kind}, Cost.NOTHING) for kind in ("nullify", "omit", "extend"))
    for status in (401, 402, 403, 404, 422):
        if operation and str(status) in operation.responses and (status != 422 or operation.body):
            yield {"status": status}, Cost.NOTHING
    yield {"status": 503}, Cost.NOTHING
    yield {"status": 429, "retry_after": 1}, Cost.PAUSES
    yield {"do": "hold_reply" if changes else "hang"}, Cost.TIMEOUT


def _outcomes(place: Place) -> Iterator[tuple[dict[str, Any], Cost]]:
    named = find_operator(place.named_operator or "")
    outcomes = [
        *([] if place.is_cut_short else [Outcome.CEILING, Outcome.STEP_LIMIT]),
        Outcome.FAIL,
        *([Outcome.SLOW] if place.status == 200 else []),
        *([Outcome.FAIL_AFTER_WRITES] if named is None or named.writes else []),
        Outcome.CANCEL,
    ]
    yield from (({"outcome": outcome.value}, Cost.NOTHING) for outcome in outcomes)
    yield {"outcome": Outcome.EXPIRE.value}, Cost.PAUSES
    yield {"outcome": Outcome.ASK.value}, Cost.PAUSES
    yield {"outcome": Outcome.HOLD.value}, Cost.TIMEOUT


def _stream_faults(events: int) -> Iterator[tuple[dict[str, Any], Cost]]:
    # A whole stream ends with the outcome and `stream_end`.
    before_outcome = max(events - 2, 1)
    midway = min(3, before_outcome)
    yield {"do": "split", "after_events": 0}, Cost.NOTHING
    yield {"do": "duplicate", "after_events": 1}, Cost.NOTHING
    for count in dict.fromkeys((midway, before_outcome, 1)):
        yield from (({"do": kind, "after_events": count}, Cost.NOTHING) for kind in ("close", "drop", "garble"))
    yield {"do": "hang", "after_events": midway}, Cost.TIMEOUT
