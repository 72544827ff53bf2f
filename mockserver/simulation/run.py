"""One operator run: the tool loop, on the simulated clock.

A run waits for one thing at a time: the worker, the end of a model call, a release or a resume. A call is billed,
and its write lands, when it ends. Before each call but the first, the step limit and then the ceiling can turn it
into the wrap-up.
"""

from collections.abc import Callable

from mockserver.contract.moments import SECOND, parse_moment
from mockserver.scenario.model import Ask, Call, Cancel, Fail, Hold, Write
from mockserver.simulation.admission import pass_gates
from mockserver.simulation.audit_entries import MOST_OBJECTS, make_entry
from mockserver.simulation.clock import Clock, Timer
from mockserver.simulation.events import Asked, Cancelled, Completed, Event, Failed, Progressed, Resumed, Started
from mockserver.simulation.ids import Ids, fingerprint, noise
from mockserver.simulation.operators import MODES, object_id
from mockserver.simulation.refusal import Refusal
from mockserver.simulation.run_record import CANCELLED, CEILING, STEP_LIMIT, RunRecord, RunSpec
from mockserver.simulation.states import FINAL, TRANSITIONS, State
from mockserver.simulation.world import World

TIMEOUT_SECONDS = 600
_UNBILLED = Fail(None, "UnbilledAICallError", "Refusing further AI calls: a previous call could not be billed")
_TIMEOUT = Fail(
    f"Task timed out after {TIMEOUT_SECONDS}s", "TimeoutError", "Interrupted before an answer (CancelledError)"
)
# The exception of each gate that can turn a run down when the worker picks it up.
_GATE_ERRORS = {402: "InsufficientOperatorCreditsError", 403: "HTTPException"}


class Run(RunRecord):
    """One run of an operator as it goes: its events, and what it waits for."""

    __slots__ = (
        *("_action", "_clock", "_deadline", "_due", "_has_begun", "_ids", "_next_step", "_timer", "_timers_suspended"),
        *("_world", "created", "created_elapsed", "delivered", "ended_elapsed", "events", "hold", "in_flight"),
        *("on_change", "polled", "released", "skipped", "step_limit", "streamed", "updated", "watchers"),
    )

    def __init__(self, spec: RunSpec, clock: Clock, ids: Ids, world: World, on_change: Callable[["Run"], None]) -> None:
        """`on_change` is called when the state changes, and when the run's record is written."""
        super().__init__(spec, spec.recorded_id or ids.operation(clock.now), clock.now)
        self._clock, self._ids, self._world, self.on_change = clock, ids, world, on_change
        self.created = self.updated = clock.now
        self.created_elapsed = self.ended_elapsed = clock.elapsed
        self.step_limit = spec.operator.step_limit or MODES[spec.mode].step_limit
        self.events: list[Event] = []
        self.in_flight: Call | None = None
        self.hold: str | None = None
        self.released: frozenset[str] = frozenset()
        self.skipped = 0  # time that clients' waits have skipped for this run
        self.watchers: list[Callable[[], None]] = []
        self.streamed = self.polled = self.delivered = False
        self._has_begun = False  # the worker has let it past the gates
        self._next_step = 0
        self._timers_suspended = False  # through several steps, which need no timers
        self._timer: Timer | None = None
        self._deadline: int | None = None
        self._due: int | None
        self._action: Callable[[Run], None]
        self._wait(spec.script.queued, Run._pick_up)

    @property
    def age(self) -> int:
        return self._clock.elapsed - self.created_elapsed + self.skipped

    def mark_delivered(self) -> None:
        """Note that a client has been sent how the run ended."""
        self.delivered = True

    def take_step(self, within: int | None = None) -> bool:
        """At `instant`: skip to the end of what the run waits for, or by `within` if that is less. True at the end."""
        if self._due is None or not self._clock.is_instant:
            return False
        left = self._due - self._clock.elapsed
        skip = left if within is None else min(left, within)
        self._clock.skip(skip)
        self.skipped += skip
        if skip < left:
            self._wait(left - skip, self._action)
            return False
        self._action(self)
        return True

    def take_steps(self, within: int | None = None) -> None:
        """At `instant`: go on until the run ends or is blocked, or for `within` of its own time."""
        if not self._clock.is_instant:
            return
        before, self._timers_suspended = self.skipped, True
        while self.take_step(None if within is None else within - (self.skipped - before)):
            pass
        self._timers_suspended = False
        self._arm()

    def cancel(self) -> None:
        if Cancelled not in TRANSITIONS[self.state]:
            raise Refusal(409, f"Operation cannot be cancelled - current status is {self.state}")
        self._record(Cancelled(self._clock.now))
        if self.in_flight is not None:
            # The worker notices only between calls, so this one is still paid for.
            self.take_step()
        elif self.hold is not None:
            self.hold = None
            self._proceed()
        else:
            self._block()
            self._write_record()

    def resume(self, answer: bytes) -> None:
        if Resumed not in TRANSITIONS[self.state]:
            raise Refusal(409, f"Operation is not waiting for input - current status is {self.state}")
        self._record(Resumed(self._clock.now, answer))
        self._wait(self.spec.script.queued, Run._pick_up)

    def release(self, name: str | None) -> bool:
        """Let the run past a hold, or any, now or when it gets there. False if it has none ahead."""
        ahead = {step.name for step in self.spec.script.steps[self._next_step :] if isinstance(step, Hold)}
        names = {each for each in (*ahead, self.hold) if each and name in (None, each)} - self.released
        self.released |= names
        if self.hold in names:
            self.hold = None
            self._proceed()
            if self.streamed:
                self.take_steps()
        return bool(names)

    def abandon(self) -> None:
        """The mock is dropping this run."""
        if self.state not in FINAL:
            self._record(Cancelled(self._clock.now))
        self._block()

    def _pick_up(self) -> None:
        if self.state is State.PENDING:
            self.started = self._clock.now
        self._deadline = self._clock.elapsed + TIMEOUT_SECONDS * SECOND
        self._record(Started(self._clock.now))
        try:
            # The role or the balance may have changed while the run was queued.
            pass_gates(self.spec, self._world.account(self.spec.graph, self.spec.user_id).balance)
        except Refusal as refusal:
            self._fail(Fail(None, _GATE_ERRORS[refusal.status]))
        else:
            self._has_begun = True
            self._proceed()

    def _proceed(self) -> None:
        if self.state is State.CANCELLED:
            self.stopped_by = CANCELLED
            self._return()
            return
        steps = self.spec.script.steps
        while isinstance(step := steps[self._next_step] if self._next_step < len(steps) else None, Hold):
            self._next_step += 1
            if step.name not in self.released:
                self.hold = step.name
                self._due = None
                self._arm()
                return
        if isinstance(step, Fail):
            self._fail(step)
        elif isinstance(step, Ask):
            self._next_step += 1
            self.streamed = False
            self._block()
            self._record(Asked(self._clock.now, step.prompt))
        elif isinstance(step, Cancel):
            self._record(Cancelled(self._clock.now))
            self._proceed()
        else:
            self._begin_call(step)

    def _begin_call(self, step: Call | None) -> None:
        done, ceiling = len(self.calls), self.spec.ceiling
        if self.unbilled:
            self._fail(_UNBILLED)
            return
        if done >= self.step_limit:
            self.stopped_by, step = STEP_LIMIT, None
        elif done and ceiling is not None and self.centicredits >= ceiling:
            self.stopped_by, step = CEILING, None
        else:
            self._next_step += 1
            self._record(Progressed(self._clock.now, done))
        self.in_flight = step or self.spec.script.answer_call
        self._wait(self.in_flight.takes, Run._end_call)

    def _end_call(self) -> None:
        call, self.in_flight, spec = self.in_flight, None, self.spec
        assert call is not None
        account = self._world.account(spec.graph, spec.user_id)
        self.calls.append(call)
        if self._world.ledger.charge(account, self._clock.now, spec.graph.spec.id, spec.user_id, call):
            self.centicredits += call.centicredits
            if isinstance(call, Write):
                self._write(call)
        else:
            # The model's reply is kept, so an answer still arrives, but the worker acts on no more.
            self.unbilled = True
        if call.tool is None:
            self._record(Progressed(self._clock.now, None))
            self._return()
        else:
            self._proceed()

    def _write(self, write: Write) -> None:
        now, spec = self._clock.now, self.spec
        entry_id = self._ids.write(now)
        bits, operation = noise(entry_id), write.tool or ""
        objects = (object_id(operation, now, bits),) if write.objects is None else write.objects
        fields = {
            "id": "oma_" + entry_id,
            "surface": "operator",
            "operation_name": operation,
            "status": "failed" if write.error else "completed",
            "error_code": write.error,
            # The tool's own share of the step; the model call takes the rest.
            "duration_ms": min(write.takes // 10, 1500 + (bits >> 80) % 30_000) / 100,
            "user_id": spec.user_id,
            "operation_id": self.id,
            "operator_type": spec.operator.type,
            "arguments_fingerprint": fingerprint(write.arguments),
            "object_ids": () if write.error else objects[:MOST_OBJECTS],
        }
        if spec.recorded_id:
            fields.update(write.entry)
            now = parse_moment(write.entry.get("occurred_at", "")) or now
        self._world.record_write(spec.graph.audit.written, make_entry(now, fields))
        if not write.error:
            first = objects[0] if objects else None
            self.writes.append({"operation": operation, "id": first, "name": write.arguments.get("name")})

    def _return(self) -> None:
        self.returned = self._clock.now
        self._block()
        self._record(Completed(self._clock.now))
        self._write_record()

    def _fail(self, failure: Fail) -> None:
        self.in_flight = self.hold = None
        if self.state is State.CANCELLED:
            self._proceed()
            return
        self.failure = failure
        self._block()
        self._record(Failed(self._clock.now))
        self._write_record()

    def _write_record(self) -> None:
        """A run that the worker never began has no record."""
        if self._has_begun:
            self.finished = self._clock.now
            self.on_change(self)

    def _record(self, event: Event) -> None:
        """Store an event and enter the state that it leads to. One that the table doesn't allow is a KeyError."""
        earlier, self.state = self.state, TRANSITIONS[self.state][type(event)]
        self.events.append(event)
        if type(event) is not Progressed and earlier not in FINAL:
            self.updated, self.ended_elapsed = event.at, self._clock.elapsed
            self.on_change(self)
        for wake in self.watchers:
            wake()

    def _wait(self, duration: int, action: Callable[["Run"], None]) -> None:
        self._due, self._action = self._clock.elapsed + duration, action
        if not self._timers_suspended:
            self._arm()

    def _block(self) -> None:
        self._due = self._deadline = None
        self._arm()

    def _arm(self) -> None:
        if self._timers_suspended:
            return
        self._clock.cancel(self._timer)
        due, deadline = self._due, self._deadline
        if due is None or (deadline is not None and deadline < due):
            due = deadline
        self._timer = None if due is None else self._clock.at(due, self._on_timer)

    def _on_timer(self) -> None:
        if self._due is not None and self._due <= self._clock.elapsed:
            self._action(self)
        else:
            self._fail(_TIMEOUT)
