"""Plans a search: which faults to try at which requests, and which cases follow from what a play showed."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator
from typing import Any, NamedTuple

from mockserver.api.route import routes
from mockserver.contract.dialects import DIALECTS
from mockserver.contract.operations import GRAPHQL_ID
from mockserver.faults.fault import Group, Outcome
from mockserver.faults.kind import Site
from mockserver.faults.kinds import KINDS
from mockserver.hunt import worlds
from mockserver.hunt.case import Case, FaultData, effects_of
from mockserver.hunt.observation import Request
from mockserver.hunt.settings import Settings
from mockserver.hunt.survey import Survey
from mockserver.hunt.trial import Trial, is_last_page, items_of
from mockserver.simulation.operators import find_operator
from mockserver.traffic.summaries import AUTO_MAP, RUN_RECORDS

Keys = dict[str, Any]  # of a fault, without its place

# What the contract allows is tried at every request at once, and apart only if the client doesn't cope.
_HARMLESS = [name for name, kind in KINDS.items() if kind.remedy]
_WAITING = (Outcome.ASK, Outcome.HOLD)
# A request like an earlier one, or a retry, mostly runs code that has met every fault. It gets one of each sort.
_FEW = ("500", "401", "lose_reply", "expire_token", "others_spend", Outcome.FAIL, Outcome.SLOW, Outcome.CEILING)
# A dialect changes these replies, or what follows them.
_BY_DIALECT = ("422", "lose_reply", Outcome.CEILING, Outcome.STEP_LIMIT, Outcome.SLOW, Outcome.FAIL)
# An answer that came another way than usual met other code, which must know each of these too.
_BY_ANOTHER_WAY = (Outcome.CEILING, Outcome.STEP_LIMIT, Outcome.FAIL, Outcome.CANCEL, *_WAITING)
# A client can't tell these from another fault that is tried for good.
_NEVER_LASTING = ("503", "html", "cut_body", "stall_body", "expire_token", "others_spend", "lag", "delay")
_KEEPALIVES = (5, 2, 1, 0.5, 0.2, 0.1, 0.05)  # seconds
_MOST_FIELDS = 30


class Step(NamedTuple):
    """A case to try."""

    case: Case
    fault: FaultData | None  # the newest, which it is about
    depth: int = 1  # how many faults or worlds led here
    is_repeat: bool = False  # its request is like one that gets every fault
    is_suspect: bool = False  # it is part of a case that failed

    @property
    def stalls(self) -> bool:
        """Whether a correct client waits for its own timeout in it."""
        return self.case.has(*_WAITING, *(name for name, kind in KINDS.items() if kind.stalls))

    @property
    def is_probe(self) -> bool:
        """Whether it stands for a case on each route, which tell more if it fails."""
        return bool(self.fault and self.fault.get("do") in _HARMLESS and self.fault["route"] == "any")


class Planner:
    """Its steps depend only on the trials that it is given, and on their order."""

    def __init__(self, survey: Survey, settings: Settings) -> None:
        self._survey, self._settings = survey, settings
        self._first = next(iter(survey.baselines))
        self._known: set[Hashable] = set()

    def first_steps(self) -> list[Step]:
        """Each kind of fault reaches each run and each route before any of them comes again."""
        steps: list[tuple[tuple[int, ...], Step]] = []
        for dialect, (baseline, *_) in self._survey.baselines.items():
            is_other = dialect != self._first
            seen: Counter[str] = Counter()
            for request in self._places([*baseline.requests, *baseline.observation.later_requests]):
                is_repeat, seen[request.route] = seen[request.route] > 0, seen[request.route] + 1
                for index, keys in enumerate(_fitting(request, baseline)):
                    name = effects_of(keys)[0]
                    is_own_run = "outcome" in keys and request.starts_run and not is_other
                    if (name in _FEW or is_own_run or not is_repeat) and (not is_other or _by_dialect(name, request)):
                        step = _step(Case(dialect), request, keys, is_repeat=is_repeat)
                        steps.append(((is_repeat and not is_own_run, index + 3 * is_other), step))
            cases = [*(() if is_other else worlds.for_search(baseline))]
            cases += worlds.with_pending_entries(baseline) if DIALECTS[dialect].has_pending_entries else ()
            steps += [((0, 2), Step(case, next(iter(case.faults), None))) for case in cases if self._reaches(case)]
            steps += [((0, 1), step) for step in self._harmless(Case(dialect), baseline)]
        return [step for _, step in sorted(steps, key=lambda each: each[0])]

    def next_steps(self, step: Step, trial: Trial, has_bugs: bool) -> Iterator[Step]:
        if step.fault and step.fault.get("do") in _HARMLESS:
            yield from self._apart(step, trial, has_bugs)
        elif not has_bugs and not trial.ending.stopped_for:
            if step.case.dialect == self._first:
                yield from _at_the_edges(step, trial)
            if self._settings.pairs and step.depth == 1 and not (step.fault or {}).get("for_good"):
                yield from self._pairs(step, trial)

    def _is_new(self, *key: Hashable) -> bool:
        is_new = key not in self._known
        self._known.add(key)
        return is_new

    def _is_wanted(self, route: str, operation: str) -> bool:
        names = {route, operation, routes()[operation].group if operation in routes() else None}
        only, skip = self._settings.only_routes, self._settings.skip_routes
        return names.isdisjoint(skip) and (not only or not names.isdisjoint(only))

    def _reaches(self, case: Case) -> bool:
        wanted = {each.route for each in self._places(self._survey.baselines[case.dialect][0].requests)}
        return all(fault["route"] in wanted for fault in case.faults) if case.faults else not self._settings.only_routes

    def _places(self, requests: list[Request]) -> list[Request]:
        """A loop of pages or polls counts as its first, second and last request, and many runs as four."""
        loops: dict[Hashable, list[Request]] = defaultdict(list)
        for request in requests:
            if self._is_wanted(request.route, request.operation):
                loops[request.route, request.series if request.paged_by or not request.operation else 0].append(request)
        kept = {each.number for loop in loops.values() for each in (*loop[: 2 + loop[0].starts_run], loop[-1])}
        return [request for request in requests if request.number in kept]

    def _harmless(self, case: Case, trial: Trial, depth: int = 1) -> Iterator[Step]:
        served = list(dict.fromkeys(each.route for each in self._places(trial.requests) if each.operation))
        is_all = len(served) > 1 and not (self._settings.only_routes or self._settings.skip_routes)
        for name in _HARMLESS:
            if case.dialect == self._first or KINDS[name].takes_fields:
                for route in ["any"] if is_all else served:
                    yield Step(case.plus(fault := {"route": route, "do": name}), fault, depth)

    def _apart(self, step: Step, trial: Trial, has_bugs: bool) -> Iterator[Step]:
        """The first thing that a client can't take hides the rest: try each route, and then each field."""
        case, fault = step.case, step.fault or {}
        index, usual = case.faults.index(fault), self._survey.baselines[case.dialect][0]
        if step.is_probe and (has_bugs or not trial.ending.is_success):
            for route in dict.fromkeys(each.route for each in (*trial.requests, *usual.requests) if each.operation):
                yield Step(case.changed(index, route=route), {**fault, "route": route}, step.depth, is_suspect=True)
        elif not (has_bugs or trial.ending.is_success or "fields" in fault) and self._is_new(case.dialect, str(fault)):
            for name in trial.observation.withheld[:_MOST_FIELDS]:
                yield Step(case.changed(index, fields=[name]), {**fault, "fields": [name]}, step.depth)
        elif not has_bugs and case.dialect == self._first and len(case.faults) == 1 and "fields" not in fault:
            # Without one field a client may skip an item, and so never come to miss another.
            for page in {walk[0].route: walk[0] for walk in usual.walks.values() if items_of(walk[0])}.values():
                has_changed = fault["route"] in ("any", page.route) and trial.results != usual.results
                for name in sorted(items_of(page)[0].keys() & trial.observation.withheld) if has_changed else ():
                    alone = {**fault, "route": page.route, "fields": [name]}
                    yield Step(Case(case.dialect, (alone,)), alone, step.depth)

    def _pairs(self, step: Step, trial: Trial) -> Iterator[Step]:
        """A second fault on each request that only the first brought out. Like recoveries count once."""
        case, usual = step.case, self._survey.baselines[step.case.dialect][0]
        if case.has("vary_items"):
            return
        usual_routes, own = {each.route for each in usual.requests}, step.stalls
        new = self._places(_new_requests(trial, usual))
        # By which way the answer came. A held run takes long, so one way to it is enough.
        ways = {each.run_id: each.route for each in trial.requests if each.run_state == "completed"}
        usual_ways = {each.route for each in usual.requests if each.run_state == "completed"}
        for start in [each for each in trial.requests if each.starts_run and each.run_id in ways][:4]:
            way = ways[start.run_id]
            if (way not in usual_ways or start.status != _usual_status(usual)) and self._is_new(own, case.dialect, way):
                for outcome in _BY_ANOTHER_WAY if case.dialect == self._first else _BY_ANOTHER_WAY[:2]:
                    yield _step(case, start, {"outcome": outcome.value}, depth=2)
                yield from self._harmless(case, trial, 2)
        if case.dialect != self._first:
            return
        way_in = (step.fault or {}).get("route"), _sort_of(step.fault), tuple(dict.fromkeys(each.route for each in new))
        for request in new:
            is_unknown = request.route not in usual_routes
            gets_all = is_unknown and self._is_new(own, request.route)
            if gets_all or self._is_new(own, request.route, way_in if request.route != Group.CANCEL else None):
                for keys in (*_fitting(request, trial), *_on_retry(request, trial)):
                    # A stalling fault after a stalling one only adds up the client's timeouts.
                    pair = _step(case, request, keys, depth=2, is_repeat=not gets_all)
                    is_few = effects_of(keys)[0] in (*_FEW, "409") and not (own and not is_unknown and "do" not in keys)
                    if (gets_all and not own) or is_few or (gets_all and not Step(Case("", (keys,)), keys).stalls):
                        yield pair


def _step(case: Case, request: Request, keys: Keys, **more: Any) -> Step:
    fault = {"route": request.route, "nth": request.nth, **keys}
    return Step(case.plus(fault), fault, **more)


def _by_dialect(name: str, request: Request) -> bool:
    return name in _BY_DIALECT and request.starts_run


def _usual_status(usual: Trial) -> int:
    return next((each.status for each in usual.requests if each.starts_run), 0)


def _sort_of(fault: FaultData | None) -> str:
    """Faults of one sort lead a client into the same recovery code."""
    name = effects_of(fault)[0] if fault else "world"
    if fault and "after_events" in fault:
        return "stream"
    if name in KINDS and name not in ("html", "short_pages", "expire_token"):
        return "lost" if KINDS[name].carries_out and fault and fault["route"] != "audit" else "unanswered"
    return {"503": "500", "html": "500", "429": "500", "expire_token": "401"}.get(name, name)


def _new_requests(trial: Trial, usual: Trial) -> list[Request]:
    """Those after the first failure that the baseline did not make."""
    failures = [hit.number for hit in trial.hits if hit.fault != "short_pages"]
    counts, usual_counts = (Counter(each.route for each in one.requests) for one in (trial, usual))
    new = []
    for route in counts - usual_counts:
        same = [
            each for each in trial.requests if each.route == route and each.is_success and each.number not in failures
        ]
        later = [each for each in same if (each.number > failures[0] if failures else each.nth > usual_counts[route])]
        new += later[:1] if usual_counts[route] else later[:2]
    return sorted(new, key=lambda each: each.number)


def _at_the_edges(step: Step, trial: Trial) -> Iterator[Step]:
    """Faults that fit the client's own retries and timeouts, as this trial has measured them."""
    fault = step.fault
    if fault is None or "nth" not in fault or fault not in step.case.faults or "times" in fault:
        return
    index, name = step.case.faults.index(fault), effects_of(fault)[0]
    hits = [hit for hit in trial.hits if hit.route == fault["route"] and hit.nth >= fault["nth"]]

    def changed(**keys: Any) -> Step:
        case = step.case.changed(index, **keys)
        return step._replace(case=case, fault=case.faults[index], depth=2)

    if not hits or fault["route"] == "any":
        return
    if fault.get("for_good"):
        if name == "500" and not step.is_repeat and (tries := sum(hit.attempt == hits[0].attempt for hit in hits)) > 2:
            yield changed(for_good=None, times=tries - 1)
        return
    if name == "hang" and "after_events" in fault:
        patience = hits[0].closed - hits[0].ended
        if every := next((each for each in _KEEPALIVES if each < patience * 0.7 < 7), None):
            yield changed(do="keep_alive", every=every)
    later = (each for each in trial.requests if each.route == fault["route"] and each.nth > fault["nth"])
    came_back = any(each.series == hits[0].series or each.run_id == hits[0].run_id is not None for each in later)
    if came_back and name not in _NEVER_LASTING and (name == "500" or not step.is_repeat):
        yield changed(for_good=True)


def _on_retry(request: Request, trial: Trial) -> Iterator[Keys]:
    """The service may still be busy with a write's first try, which the client saw no end of."""
    tried = [hit for hit in trial.hits if hit.attempt == request.attempt and hit.number < request.number]
    if request.idempotency_key is not None and any(hit.status == 0 for hit in tried):
        yield {"status": 409}


def _fitting(request: Request, trial: Trial) -> Iterator[Keys]:
    """The faults that the real service, or the way to it, could bring to this request."""
    if request.run_id and (request.starts_run or request.operation == AUTO_MAP):
        yield from ({"outcome": outcome.value} for outcome in _outcomes(request, trial))
    yield {"status": 500}
    site = Site(
        changes=request.method != "GET" and request.operation != GRAPHQL_ID,
        is_write=request.is_write,
        is_graphql=request.operation == GRAPHQL_ID,
        is_served=request.is_success and bool(request.operation),
        events=len(request.events),
        is_paged_by_offset=request.paged_by == "offset",
        lists_own_work=_lists_own_work(request, trial),
        has_session=request.token is not None and not request.operation.startswith(("refresh", "logout")),
    )
    for name, kind in KINDS.items():
        # A browser sends a request again by itself when a connection that it had used before is cut.
        if not (request.is_from_browser and name == "lose_reply"):
            yield from ({"do": name, **keys} for keys in kind.tries(site))
    yield {"status": 429, "retry_after": 1}
    for status in request.refusals:
        if status in (401, 402, 403, 404) or (status in (400, 422) and request.body is not None):
            yield {"status": status}
    yield {"status": 503}
    if any(
        each.started < request.closed and each.closed > request.started for each in trial.requests if each != request
    ):
        yield {"delay": "300ms"}  # so that a request which began later ends first


def _lists_own_work(page: Request, trial: Trial) -> bool:
    """An operator's own writes are stored before its run ends, so only other writes and runs' records lag."""
    items = items_of(page) if page.paged_by == "cursor" else []
    # The service fills its pages, so it never sends an empty one that has a next.
    if not items or (len(items) == 1 and not is_last_page(page)):
        return False
    if page.operation == RUN_RECORDS:
        return any(run.id == items[0].get("operation_id") for run in trial.runs)
    written = {each.path.rpartition("/")[2] for each in trial.requests if each.is_write and each.number < page.number}
    return items[0].get("surface") == "api" and items[0].get("operation_name") in written


def _outcomes(request: Request, trial: Trial) -> Iterator[Outcome]:
    run = next((run for run in trial.runs if run.id == request.run_id), None)
    if not (run and run.cut_short_by):
        yield from (Outcome.CEILING, Outcome.STEP_LIMIT)
    yield Outcome.FAIL
    if request.status == 200 or len(trial.runs) > 1:
        yield Outcome.SLOW
    named = find_operator(request.path.rpartition("/")[2])
    if named is None or named.writes:
        yield Outcome.FAIL_AFTER_WRITES
    yield Outcome.CANCEL
    if request.nth == 1:
        yield from (*_WAITING, Outcome.EXPIRE, Outcome.ODD_TEXT, Outcome.LONG_TEXT)
