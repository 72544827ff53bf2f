"""A run's states. The first final state stays, and a run enters a state only as this table allows."""

from enum import StrEnum


class State(StrEnum):
    PENDING = "pending"
    RUNNING = "running"
    AWAITING_INPUT = "awaiting_input"
    COMPLETED = "completed"
    FAILED = "failed"
    CANCELLED = "cancelled"


NEXT: dict[State, frozenset[State]] = {
    State.PENDING: frozenset({State.RUNNING, State.CANCELLED}),
    # Running again: a resumed run is called running before the worker picks it up.
    State.RUNNING: frozenset({State.RUNNING, State.AWAITING_INPUT, State.COMPLETED, State.FAILED, State.CANCELLED}),
    State.AWAITING_INPUT: frozenset({State.RUNNING, State.CANCELLED}),
    State.COMPLETED: frozenset(),
    State.FAILED: frozenset(),
    State.CANCELLED: frozenset(),
}
FINAL = frozenset(state for state, following in NEXT.items() if not following)
# Where waiting is of no use.
SETTLED = FINAL | {State.AWAITING_INPUT}
