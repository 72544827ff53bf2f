"""A request and its reply as they crossed the wire: what the server fills in and the checks read."""

from collections.abc import Mapping
from functools import lru_cache
from typing import Any, NamedTuple
from urllib.parse import parse_qsl, quote, unquote

from msgspec import Struct

from mockserver.contract.operations import Operation, match_path
from mockserver.contract.reply import RawHeaders
from mockserver.contract.validation import Query


class Credential(Struct, frozen=True):
    """The key or token that decides who a request is from."""

    is_key: bool  # or else a bearer token
    value: str  # with any sandbox suffix

    @property
    def secret(self) -> str:
        return self.value.partition("~")[0]


class AppliedFault(NamedTuple):
    """What a fault did to one exchange."""

    label: str  # as logs and HAR files show it: a kind's name, a status, an outcome or "delay"
    carries_out: bool  # the request still took effect
    alters_reply: bool  # the reply is not one that the contract describes


class Exchange:
    """One request and its reply."""

    __slots__ = (
        *("body", "chunks", "ended", "fault", "headers", "is_open", "is_stub", "method", "miss", "note", "number"),
        *("operation", "origin", "path", "path_parameters", "query", "reply_headers", "rule", "run_id", "sandbox"),
        *("started", "status", "target", "credential", "is_valid", "root_path", "unknown_sandbox", "fault_lasts"),
        *("withheld", "closed", "run_wrote", "session_user", "scheme"),
    )

    def __init__(self, method: str, target: str, headers: dict[str, str], started: float, origin: str = "") -> None:
        self.method = method
        self.target = target  # path and query, still encoded
        self.headers = headers  # by lower-case name
        self.origin = origin
        self.scheme = "http"  # of a request that was served, which has no `origin`
        self.root_path = ""  # where the app is mounted; `target` starts after it
        self.path, self.query, methods, self.path_parameters = _parse_target(target)
        self.operation = methods.get(method)
        self.credential = self._find_credential()
        self.session_user: str | None = None  # from an export, whose masked token no longer names its user
        self.is_valid = False  # True once the server has validated it and found nothing
        self.body: bytes | None = None  # None: not captured
        self.status = 0  # 0: no reply
        self.reply_headers: RawHeaders = []
        self.chunks: list[bytes] | None = []
        self.started = self.ended = started  # real time; `ended` is just before the last write
        self.closed = 0.0  # when the server saw it end, which for a silent stream is long after `ended`
        self.is_open = False
        self.number = 0
        self.sandbox = ""
        self.unknown_sandbox: str | None = None  # the name that it asked for, if there is no such sandbox
        self.is_stub = False
        self.fault: AppliedFault | None = None
        self.fault_lasts = False  # the fault will hit every retry too
        self.withheld: set[str] = set()  # the fields of the reply that the fault left out, or sent as null
        self.rule: str | None = None
        self.miss: dict[str, Any] | None = None
        self.run_id: str | None = None
        self.run_wrote = False  # a sync call's run changed the graph; the reply to a failed one doesn't say
        self.note: str | None = None  # why it was refused

    @classmethod
    def from_scope(cls, scope: Any, started: float) -> "Exchange":
        # A host may leave raw_path out, or leave the query on it.
        path = (scope.get("raw_path") or quote(scope["path"]).encode()).partition(b"?")[0]
        root_path = scope.get("root_path", "").rstrip("/")
        if root_path and scope["path"].startswith(f"{root_path}/"):
            path = b"/" + path.split(b"/", root_path.count("/") + 1)[-1]
        target = path + b"?" + scope["query_string"] if scope["query_string"] else path
        headers: dict[str, str] = {}
        for name, value in scope["headers"]:
            headers.setdefault(name.decode("latin-1"), value.decode("latin-1"))
        exchange = cls(scope["method"], target.decode("latin-1"), headers, started)
        exchange.is_open, exchange.root_path = True, root_path and quote(root_path)
        exchange.scheme = scope.get("scheme", "http")
        return exchange

    @property
    def base_url(self) -> str:
        """Where the client found our own server."""
        return f"{self.scheme}://{quote(self.headers.get('host', 'localhost'), safe=':[]')}{self.root_path}"

    @property
    def is_altered(self) -> bool:
        """Whether a fault made the reply other than the service would have written it."""
        return self.fault is not None and self.fault.alters_reply

    @property
    def reply_body(self) -> bytes | None:
        return None if self.chunks is None else b"".join(self.chunks)

    def reply_header(self, name: bytes) -> str | None:
        for key, value in self.reply_headers:
            if key == name:
                return value.decode("latin-1")
        return None

    def _find_credential(self) -> Credential | None:
        """The first one present decides: bearer, then `?token=` on the stream, then the key."""
        authorization = self.headers.get("authorization", "")
        if authorization.startswith("Bearer "):
            return Credential(False, authorization[7:])
        if self.operation and self.operation.takes_query_token and (token := self.query.get("token")):
            return Credential(False, token)
        key = self.headers.get("x-api-key")
        return Credential(True, key) if key else None


# Clients ask for the same few targets again and again, and their exchanges can then share the parts.
@lru_cache(maxsize=128)
def _parse_target(target: str) -> tuple[str, Query, dict[str, Operation], Mapping[str, str]]:
    encoded, _, query = target.partition("?")
    path = unquote(encoded)
    return path, Query(parse_qsl(query, keep_blank_values=True) if query else []), *match_path(path)
