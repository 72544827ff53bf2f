"""The events that a run stores. states.py says which may happen when, and api/events.py how each is sent."""

from dataclasses import dataclass
from typing import ClassVar


@dataclass(slots=True)
class Started:
    """The worker picked the run up, at first or after a resume."""

    name: ClassVar[str] = "operation_started"
    at: int


@dataclass(slots=True)
class Progressed:
    """A model call began, or the last one ended."""

    name: ClassVar[str] = "operation_progress"
    at: int
    steps_done: int | None  # None: the answer is done too


@dataclass(slots=True)
class Asked:
    """The run stopped to wait for input."""

    name: ClassVar[str] = "operation_awaiting_input"
    at: int
    prompt: str


@dataclass(slots=True)
class Resumed:
    """The client sent the input."""

    name: ClassVar[str] = "operation_resumed"
    at: int
    input: bytes  # JSON


@dataclass(slots=True)
class Completed:
    """The operator returned its result."""

    name: ClassVar[str] = "operation_completed"
    at: int


@dataclass(slots=True)
class Failed:
    """The operator raised an error, or timed out."""

    name: ClassVar[str] = "operation_error"
    at: int


@dataclass(slots=True)
class Cancelled:
    """Someone cancelled the run."""

    name: ClassVar[str] = "operation_cancelled"
    at: int


Event = Started | Progressed | Asked | Resumed | Completed | Failed | Cancelled
