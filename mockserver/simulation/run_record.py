"""What a run was asked to do, and what came of it."""

from collections.abc import Mapping
from typing import Any

from msgspec import Struct

from mockserver.scenario.model import Call, Fail, Script
from mockserver.simulation.operators import Operator
from mockserver.simulation.states import State
from mockserver.simulation.world import LiveGraph
from mockserver.text import shorten

CEILING, STEP_LIMIT, CANCELLED = "ceiling", "step_limit", "cancelled"


class RunSpec(Struct):
    """What was asked for, as the gates and the rules have settled it."""

    user_id: str
    graph: LiveGraph
    operator: Operator
    mode: str
    script: Script
    key: str  # seeds whatever the script leaves open
    message: str
    history: bytes = b"[]"  # as JSON, which is smaller and of a known size
    thread_id: str | None = None
    ceiling: int | None = None
    rule: str | None = None
    scores: Mapping[str, float] | None = None  # None if the operator was named
    uses_rag: bool = True
    recorded_id: str | None = None  # if set, the run replays a recording under this id, with its audit entries
    answer_prefix: str = ""
    answer_suffix: str = ""
    # Set by a fault's outcome.
    flags_as: Mapping[str | None, str | None] | None = None  # what the result reports, by what stopped the run
    is_expired: bool = False
    admitted_as: Operator | None = None  # the operator whose gates it passed, if it runs as another

    @property
    def excerpt(self) -> str:
        return shorten(self.message, 200)


class RunRecord:
    """What a run has done: all that its result and its record in the run history are made from."""

    __slots__ = (
        *("calls", "centicredits", "failure", "finished", "id", "returned", "spec", "started", "state", "stopped_by"),
        *("unbilled", "writes"),
    )

    def __init__(self, spec: RunSpec, operation_id: str, started: int) -> None:
        self.spec, self.id, self.started = spec, operation_id, started
        self.state = State.PENDING
        self.calls: list[Call] = []  # the model calls that have ended
        self.unbilled = False  # the last of them cost more than the balance, and is not in `centicredits`
        self.centicredits = 0
        self.writes: list[dict[str, Any]] = []  # those that landed
        self.stopped_by: str | None = None
        self.failure: Fail | None = None
        self.returned: int | None = None  # when the operator gave its result
        self.finished: int | None = None  # when the record entered the run history, if it has

    @property
    def reported_stop(self) -> str | None:
        """What the result's flags say stopped the run. It is `stopped_by`, unless a fault changes the flags."""
        flags_as = self.spec.flags_as
        return flags_as.get(self.stopped_by, self.stopped_by) if flags_as else self.stopped_by

    @property
    def recorded_status(self) -> str:
        """The run history's status. It comes from the analyst's `cancelled` flag, which a mapping result lacks."""
        if self.state is State.CANCELLED and self.spec.operator.type == "mapping" and self.returned is not None:
            return State.COMPLETED.value
        return self.state.value

    @property
    def tools_called(self) -> list[str]:
        """The names of the tools that the run used, each once, in the order of first use."""
        return list({call.tool: None for call in self.calls if call.tool})
