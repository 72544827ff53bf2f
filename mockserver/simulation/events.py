"""The events that a run stores. states.py says which may happen when, and api/events.py how each is sent."""

from typing import ClassVar

from msgspec import Struct


class Started(Struct):
    """The worker picked the run up, at first or after a resume."""

    name: ClassVar[str] = "operation_started"
    at: int


class Progressed(Struct):
    """A model call began, or the last one ended."""

    name: ClassVar[str] = "operation_progress"
    at: int
    steps_done: int | None  # None: the answer is done too


class Asked(Struct):
    """The run stopped to wait for input."""

    name: ClassVar[str] = "operation_awaiting_input"
    at: int
    prompt: str


class Resumed(Struct):
    """The client sent the input."""

    name: ClassVar[str] = "operation_resumed"
    at: int
    input: bytes  # JSON


class Completed(Struct):
    """The operator returned its result."""

    name: ClassVar[str] = "operation_completed"
    at: int


class Failed(Struct):
    """The operator raised an error, or timed out."""

    name: ClassVar[str] = "operation_error"
    at: int


class Cancelled(Struct):
    """Someone cancelled the run."""

    name: ClassVar[str] = "operation_cancelled"
    at: int


Event = Started | Progressed | Asked | Resumed | Completed | Failed | Cancelled
