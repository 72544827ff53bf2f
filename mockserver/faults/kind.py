"""What a kind of fault is, and what it can do to a request or a stream."""

import json
from abc import ABC, abstractmethod
from collections.abc import Iterable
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

    @property
    def is_gone(self) -> bool:
        """Whether the client has left."""

    async def send(self, reply: Reply) -> None: ...

    async def write(self, data: bytes) -> None:
        """Send more of a body."""

    async def end(self) -> None:
        """End a stream properly."""

    async def pause(self, seconds: float) -> None: ...

    async def hang(self) -> None:
        """Send nothing until the client leaves."""

    def cut(self) -> None: ...


class CarryOut(Protocol):
    """Carries the request out, and returns the reply that the service would send."""

    async def __call__(self) -> Reply: ...


class Site(NamedTuple):
    """A request that a hunt has seen, as much of it as decides which faults fit there."""

    changes: bool  # it is no GET
    is_served: bool  # it got a 2xx that the contract describes
    events: int = 0  # in its reply, if that is a stream
    is_paged_by_offset: bool = False
    lists_own_work: bool = False  # it is a list whose newest item is of the client's own write or run
    is_write: bool = False
    is_graphql: bool = False
    has_session: bool = False  # it carries a token that can expire


class Kind:
    """A value of a fault's `do`. A kind derives from one or more of the four classes below."""

    name: ClassVar[str]
    title: ClassVar[str]  # for menus and reports
    carries_out: ClassVar[bool] = True  # the request still takes effect
    alters_reply: ClassVar[bool] = True  # the reply is not one that the contract describes
    takes_fields: ClassVar[bool] = False
    stalls: ClassVar[bool] = False  # a client waits until its own timeout
    # For a kind that only does what the contract allows, so that the job can still be done: how a client copes.
    remedy: ClassVar[str | None] = None

    def tries(self, site: Site) -> Iterable[dict[str, Any]]:
        """The fault's other keys, once for each way in which a hunt should try this kind at a request."""
        return ()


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
    async def end_stream(self, fault: Fault, wire: Wire) -> None: ...


class World(Protocol):
    """What a fault can make happen inside the service, as it takes up a valid request."""

    def expire_token(self) -> None:
        """End the request's token as if its time were up, and so refuse the request."""

    def cap_page(self, size: int) -> None: ...

    def charge_someone(self) -> None:
        """Bill a model call of another run to the same balance."""


class WorldKind(Kind, ABC):
    """A kind that changes the world, after which the service answers as it always does."""

    alters_reply = False

    @abstractmethod
    def befall(self, fault: Fault, world: World) -> None: ...


KINDS: dict[str, Kind] = {}
_Kind = TypeVar("_Kind", bound=type[ReplyKind] | type[FrameKind] | type[EndingKind] | type[WorldKind])


def declare(kind: _Kind) -> _Kind:
    """Make a kind known to scenarios, the inspector and the pipeline. One that lacks a part fails here."""
    if not issubclass(kind, (ReplyKind, FrameKind, EndingKind, WorldKind)) or not kind.title or kind.name in KINDS:
        raise TypeError(f"{kind.__name__} needs a new name, a title, and a base of this module, such as ReplyKind.")
    KINDS[kind.name] = kind()
    return kind
