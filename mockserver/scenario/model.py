"""A scenario as typed, frozen values. Times are microseconds and credits are hundredths."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from mockserver.contract.dialects import Dialect
from mockserver.faults.fault import Fault

Speed = float | Literal["instant", "manual"]


class Tokens(NamedTuple):
    input: int = 0
    output: int = 0
    cache_read: int = 0
    cache_write: int = 0


@dataclass(frozen=True, slots=True)
class Call:
    """One model call: a tool step, or with no tool the answer."""

    takes: int
    tokens: Tokens
    centicredits: int
    tool: str | None = None


@dataclass(frozen=True, slots=True)
class Write(Call):
    objects: tuple[str, ...] | None = None  # None: one is made up
    arguments: Mapping[str, Any] = field(default_factory=dict)
    error: str | None = None
    entry: Mapping[str, Any] = field(default_factory=dict)


@dataclass(frozen=True, slots=True)
class Ask:
    prompt: str


@dataclass(frozen=True, slots=True)
class Hold:
    name: str


@dataclass(frozen=True, slots=True)
class Fail:
    message: str | None  # None: an error whose text the service hides
    error_type: str = "ValueError"


@dataclass(frozen=True, slots=True)
class Cancel:
    """A step at which someone other than the client cancels the run."""


Step = Call | Ask | Hold | Fail | Cancel


@dataclass(frozen=True, slots=True)
class Script:
    queued: int
    steps: tuple[Step, ...]
    answer_call: Call
    content: str | None = None
    partial: str | None = None
    confidence: float | None = None
    metadata: Mapping[str, Any] = field(default_factory=dict)


@dataclass(frozen=True, slots=True)
class MessageTest:
    wording: str
    pattern: re.Pattern[str]


@dataclass(frozen=True, slots=True, eq=False)
class RunRule:
    name: str
    message: MessageTest | None
    conditions: tuple[tuple[str, str], ...]  # (operator, graph, mode or user; the value wanted)
    times: int | None
    operator: str | None
    operation_id: str | None
    max_credits: float | None
    script: Script
    writes: bool


@dataclass(frozen=True, slots=True)
class Stub:
    method: str
    path: re.Pattern[str]
    status: int
    body: bytes
    overrides: frozenset[str]  # the ids of the emulated operations that it may answer for


@dataclass(frozen=True, slots=True)
class User:
    id: str
    name: str | None
    email: str
    api_keys: tuple[str, ...]
    tokens: tuple[str, ...]


@dataclass(frozen=True, slots=True, eq=False)
class AuditEntries:
    """A file's own entries. Compared by identity, so that sandboxes can share one index of them."""

    fields: tuple[Mapping[str, Any], ...]


@dataclass(frozen=True, slots=True)
class Graph:
    id: str
    name: str
    tier: str
    extensions: tuple[str, ...]
    centicredits: int
    roles: Mapping[str, str]
    generate: int
    entries: AuditEntries


@dataclass(frozen=True, slots=True)
class Scenario:
    name: str
    description: str
    seed: int
    dialect: Dialect
    start: int | None  # None: the wall clock
    speed: Speed
    rate_limits: bool
    users: Mapping[str, User]
    api_keys: Mapping[str, User]
    tokens: Mapping[str, User]
    revoked: frozenset[str]
    fallback_user: User | None
    fallback_graph: Graph | None
    anonymous: User | None
    graphs: Mapping[str, Graph]
    runs: tuple[RunRule, ...]
    faults: tuple[Fault, ...]
    stubs: tuple[Stub, ...]
