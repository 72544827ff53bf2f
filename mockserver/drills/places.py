"""Places: the requests of a trial, each under the `route` and `nth` by which a fault can name it."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from functools import cache

from mockserver.api.route import routes
from mockserver.contract.operations import Operation
from mockserver.drills.trial import Trial
from mockserver.faults.fault import Group
from mockserver.simulation.states import State


@dataclass(frozen=True, slots=True)
class Place:
    """One request. It keeps only what planning needs, as a hunt holds the places of every case."""

    route: str
    nth: int
    operation: Operation | None  # None: a stub answered it
    series: int  # the same for the pages of one list, and for the polls of one run
    status: int
    was_hit: bool
    events: int  # of a stream
    run_id: str | None  # of the run that it started
    named_operator: str | None
    is_cut_short: bool  # the run that it started
    answered: str | None  # the id of the run whose result it brought


@cache
def route_name(operation_id: str) -> str:
    """The name of an operation's fault group, if that stands for it alone, and otherwise its id."""
    group = routes()[operation_id].group
    is_alone = sum(route.group is group for route in routes().values()) == 1
    return group.value if group and (is_alone or group is Group.RUN) else operation_id


def places_of(trial: Trial) -> list[Place]:
    places = []
    counts: Counter[str] = Counter()
    summaries = {request.number: request for request in trial.requests}
    for exchange in trial.exchanges:
        request = None if exchange.is_stub else summaries.get(exchange.number)
        if request is None and not exchange.is_stub:
            continue  # it never came as far as the faults
        route = route_name(request.operation.id) if request else "any"
        counts.update({route, "any"})
        started = trial.runs.get(exchange.run_id or "") if request and request.starts_run else None
        place = Place(
            route=route,
            nth=counts[route],
            operation=request.operation if request else None,
            series=request.request if request else hash(exchange.path),
            status=exchange.status,
            was_hit=exchange.fault is not None,
            events=(exchange.reply_body or b"").count(b"\r\ndata: ") if route == Group.STREAM else 0,
            run_id=started.id if started else None,
            named_operator=exchange.path_parameters.get("operator_type"),
            is_cut_short=bool(started and started.cut_short_by),
            answered=exchange.run_id if request and request.run_state == State.COMPLETED else None,
        )
        places.append(place)
    return places


def without_middles(places: list[Place]) -> list[Place]:
    """A loop of pages or polls counts as its first, second and last request."""
    loops: dict[int, list[Place]] = defaultdict(list)
    for place in places:
        loops[place.series].append(place)
    kept = {place for loop in loops.values() for place in (*loop[:2], loop[-1])}
    return [place for place in places if place in kept]
