"""A scenario as typed, frozen values. Times are microseconds and credits are hundredths."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

from msgspec import Struct, field

from mockserver.contract.dialects import Dialect
from mockserver.contract.operations import GRAPHQL_ID
from mockserver.faults.fault import Fault
from mockserver.scenario.matching import Test

if TYPE_CHECKING:
    from mockserver.schemas.graphql_schema import GraphQL
    from mockserver.schemas.openapi import OpenApi

Conditions = tuple[tuple[str, Test], ...]  # by the key in `when`
Speed = float | Literal["instant", "manual"]


class Tokens(NamedTuple):
    """The tokens of a model call, by how they are priced."""

    input: int = 0
    output: int = 0
    cache_read: int = 0
    cache_write: int = 0


class Call(Struct, frozen=True):
    """One model call: a tool step, or with no tool the answer."""

    takes: int
    tokens: Tokens
    centicredits: int
    tool: str | None = None


class Write(Call, frozen=True):
    """A tool step that changes the graph, and so makes an audit entry."""

    objects: tuple[str, ...] | None = None  # None: one is made up
    arguments: Mapping[str, Any] = field(default_factory=dict)
    error: str | None = None
    entry: Mapping[str, Any] = field(default_factory=dict)


class Ask(Struct, frozen=True):
    """A step at which the run waits for the client's input."""

    prompt: str


class Hold(Struct, frozen=True):
    """A step at which the run stays running until a test releases it."""

    name: str


class Fail(Struct, frozen=True):
    """A step that ends the run with an error."""

    message: str | None  # None: an error whose text the service hides
    error_type: str = "ValueError"
    hidden_message: str | None = None  # the hidden text, which the run's record shows


class Cancel(Struct, frozen=True):
    """A step at which someone other than the client cancels the run."""


Step = Call | Ask | Hold | Fail | Cancel


class Script(Struct, frozen=True):
    """What a run does and answers, if nothing cuts it short."""

    queued: int
    steps: tuple[Step, ...]
    answer_call: Call
    content: str | None = None
    partial: str | None = None
    confidence: float | None = None
    metadata: Mapping[str, Any] = field(default_factory=dict)


class ScriptedRule(Struct, frozen=True, eq=False):
    """What every kind of rule has: which requests it takes, and how many."""

    name: str
    conditions: Conditions
    times: int | None


class RunRule(ScriptedRule, frozen=True, eq=False):
    """An item of `runs`: the script of the runs that it matches."""

    operator: str | None
    operation_id: str | None
    max_credits: float | None
    script: Script
    writes: bool
    is_demo: bool = False  # of the built-in fixture, which a scenario has without asking for it


class ScriptedError(NamedTuple):
    """The refusal with which a rule answers."""

    status: int
    detail: str


class WriteRule(ScriptedRule, frozen=True, eq=False):
    """An item of `writes`: a write operation that the mock serves, and how it ends."""

    operation: str
    family: str  # "graph", or the name of an extension
    required: tuple[str, ...]
    takes: int
    result: bytes | None  # JSON. None: the operation's usual result
    error: ScriptedError | None


class QueryRule(ScriptedRule, frozen=True, eq=False):
    """An item of `queries`: the rows of the Cypher queries that it matches."""

    rows: tuple[Mapping[str, Any], ...]
    takes: int
    error: ScriptedError | None


class StubCondition(NamedTuple):
    """One thing that a stub asks of a request."""

    place: Literal["query", "header", "body", "body_text", "user"]
    name: str  # of the parameter or header
    wanted: Any  # a JSON value, or a Test of text


class StubReply(NamedTuple):
    """One of a stub's replies, and how many requests in a row get it."""

    status: int
    body: bytes
    content_type: bytes
    headers: tuple[tuple[bytes, bytes], ...]
    times: int


class Stub(Struct, frozen=True, eq=False):
    """An item of `stubs`: the requests that it takes, and its replies in turn."""

    name: str
    method: str
    path: str  # as written
    segments: tuple[tuple[str, str] | None, ...]  # each as written and percent-decoded; None stands for any
    conditions: tuple[StubCondition, ...]
    times: int | None
    replies: tuple[StubReply, ...]
    overrides: frozenset[str]  # the ids of the emulated operations that it may answer for


class TimedChange(Struct, frozen=True):
    """An item of `timeline`: a change to the world, some time after the start."""

    after: int
    kind: str  # the item's other key, such as "revoke"
    value: Any


class User(Struct, frozen=True):
    """Someone who can call the API, and their credentials."""

    id: str
    name: str | None
    email: str
    api_keys: tuple[str, ...]
    tokens: tuple[str, ...]
    password: str | None = None  # None: any valid one will do
    email_verified: bool = True
    has_passkey: bool = False
    selected_graph: str | None = None  # until they select another


class AuditEntries(Struct, frozen=True, eq=False):
    """A file's own entries. Compared by identity, so that sandboxes can share one index of them."""

    fields: tuple[Mapping[str, Any], ...]


class Graph(Struct, frozen=True):
    """A graph as a scenario describes it."""

    id: str
    name: str
    tier: str
    extensions: tuple[str, ...]
    centicredits: int
    monthly_centicredits: int | None  # None: as much as it starts the month with
    roles: Mapping[str, str]
    generate: int
    is_history_billed: bool
    entries: AuditEntries

    @property
    def root_id(self) -> str:
        """A subgraph's parent, or else the graph itself."""
        return self.id.partition("_")[0]

    @property
    def is_subgraph(self) -> bool:
        return "_" in self.id

    @property
    def is_repository(self) -> bool:
        """Whether it is shared data, such as `sec`, and not a customer's own graph."""
        return not self.id.startswith("kg")


class Schemas(Struct, frozen=True):
    """The service's own schemas, from which the routes that aren't simulated are made up."""

    openapi: "OpenApi | None"
    graphql: "GraphQL | None"
    # The scenario's `values`: the fields of each type, and those of each object that has an id.
    values_by_type: Mapping[str, Mapping[str, Any]] = {}
    values_by_id: Mapping[str, Mapping[str, Any]] = {}

    @property
    def operation_ids(self) -> list[str]:
        return [*(self.openapi.operations if self.openapi else ()), *([GRAPHQL_ID] if self.graphql else ())]


class Scenario(Struct, frozen=True):
    """Everything that a sandbox is made from, with all its layers merged."""

    name: str
    description: str
    seed: int
    dialect: Dialect
    start: int | None  # None: the wall clock
    speed: Speed
    rate_limits: bool
    session_lifetime: int
    users: Mapping[str, User]
    api_keys: Mapping[str, User]
    tokens: Mapping[str, User]
    revoked: frozenset[str]
    fallback_user: User | None
    fallback_graph: Graph | None
    anonymous: User | None
    graphs: Mapping[str, Graph]
    runs: tuple[RunRule, ...]
    writes: tuple[WriteRule, ...]
    queries: tuple[QueryRule, ...]
    timeline: tuple[TimedChange, ...]
    faults: tuple[Fault, ...]
    stubs: tuple[Stub, ...]
    schemas: Schemas
    # The estimated memory of each layer, by its id, so that one which sandboxes share is counted once.
    layer_bytes: Mapping[int, int]
