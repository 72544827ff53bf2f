"""What a kind of fault is, and what it can do to a request or a stream."""

import json
from abc import ABC, abstractmethod
from typing import Any, ClassVar, NamedTuple, Protocol, TypeVar

from mockserver.contract.exchange import Exchange
from mockserver.contract.reply import Reply
from mockserver.faults.fault import Fault


class Frame(NamedTuple):
    """One event of a stream."""

    name: str
    data: dict[str, Any]

    def encode(self, text: str | None = None) -> bytes:
        """The frame as the service writes it, or with other text as its data."""
        return f"event: {self.name}\r\ndata: {json.dumps(self.data) if text is None else text}\r\n\r\n".encode()


class Wire(Protocol):
    """The client's connection, as a fault can use it."""

    exchange: Exchange

    async def send(self, reply: Reply) -> None: ...

    async def write(self, data: bytes) -> None:
        """Send more of a stream."""

    async def end(self) -> None:
        """End a stream properly."""

    async def pause(self, seconds: float) -> None: ...

    async def hang(self) -> None:
        """Send nothing until the client leaves."""

    def cut(self) -> None: ...


class CarryOut(Protocol):
    """Carries the request out, and returns the reply that the service would send."""

    async def __call__(self) -> Reply: ...


class Kind:
    """A value of a fault's `do`. A kind derives from one or more of the three classes below."""

    name: ClassVar[str]
    title: ClassVar[str]  # for menus and reports
    carries_out: ClassVar[bool] = True  # the request still takes effect
    alters_reply: ClassVar[bool] = True  # the reply is not one that the contract describes
    takes_fields: ClassVar[bool] = False


class ReplyKind(Kind, ABC):
    """A kind that works on any route, by answering in the service's place."""

    @abstractmethod
    async def answer(self, fault: Fault, wire: Wire, carry_out: CarryOut) -> None: ...


class FrameKind(Kind, ABC):
    """A kind that changes each frame of a stream, after `after_events` whole ones."""

    loses_frames: ClassVar[bool] = False  # the client can't read what a frame held

    @abstractmethod
    async def write_frame(self, fault: Fault, wire: Wire, frame: Frame) -> None: ...


class EndingKind(Kind, ABC):
    """A kind that ends a stream early, after `after_events` frames."""

    @abstractmethod
    async def end_stream(self, wire: Wire) -> None: ...


KINDS: dict[str, Kind] = {}
_Kind = TypeVar("_Kind", bound=type[ReplyKind] | type[FrameKind] | type[EndingKind])


def declare(kind: _Kind) -> _Kind:
    """Make a kind known to scenarios, the inspector and the pipeline. One that lacks a part fails here."""
    if not issubclass(kind, (ReplyKind, FrameKind, EndingKind)) or not kind.title or kind.name in KINDS:
        raise TypeError(f"{kind.__name__} needs a new name, a title, and a base of ReplyKind, FrameKind or EndingKind.")
    KINDS[kind.name] = kind()
    return kind
