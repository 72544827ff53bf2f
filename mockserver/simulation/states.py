"""A run's states. A run changes state only by an event, as TRANSITIONS says, and the first final state stays."""

from enum import StrEnum

from mockserver.simulation.events import Asked, Cancelled, Completed, Event, Failed, Progressed, Resumed, Started


class State(StrEnum):
    """A run's status, as the wire spells it."""

    PENDING = "pending"
    RUNNING = "running"
    AWAITING_INPUT = "awaiting_input"
    COMPLETED = "completed"
    FAILED = "failed"
    CANCELLED = "cancelled"


TRANSITIONS: dict[State, dict[type[Event], State]] = {
    State.PENDING: {Started: State.RUNNING, Cancelled: State.CANCELLED},
    State.RUNNING: {
        Started: State.RUNNING,  # a resumed run is called running before the worker picks it up again
        Progressed: State.RUNNING,
        Asked: State.AWAITING_INPUT,
        Completed: State.COMPLETED,
        Failed: State.FAILED,
        Cancelled: State.CANCELLED,
    },
    State.AWAITING_INPUT: {Resumed: State.RUNNING, Cancelled: State.CANCELLED},
    State.COMPLETED: {},
    State.FAILED: {},
    # The worker finishes the call in flight and stores its result, although the status stays.
    State.CANCELLED: {Progressed: State.CANCELLED, Completed: State.CANCELLED},
}
FINAL = frozenset(state for state, moves in TRANSITIONS.items() if set(moves.values()) <= {state})
# Where waiting is of no use.
SETTLED = FINAL | {State.AWAITING_INPUT}
