"""A request and its reply as they crossed the wire: what the server fills in and the checks read."""

from collections.abc import Mapping
from functools import lru_cache
from typing import Any, NamedTuple
from urllib.parse import parse_qsl, unquote

from mockserver.contract.operations import Operation, match_path

RawHeaders = list[tuple[bytes, bytes]]


class Credential(NamedTuple):
    is_key: bool  # or else a bearer token
    value: str  # with any sandbox suffix


class Exchange:
    __slots__ = (
        *("body", "chunks", "ended", "fault", "headers", "is_open", "is_stub", "method", "miss", "note", "number"),
        *("operation", "origin", "path", "path_parameters", "query", "reply_headers", "rule", "run_id", "sandbox"),
        *("started", "status", "target", "credential", "is_valid"),
    )

    def __init__(self, method: str, target: str, headers: dict[str, str], started: float, origin: str = "") -> None:
        self.method = method
        self.target = target  # path and query, still encoded
        self.headers = headers  # by lower-case name
        self.origin = origin
        self.path, self.query, methods, self.path_parameters = _parse_target(target)
        self.operation = methods.get(method)
        self.credential = self._find_credential()
        self.is_valid = False  # True once the server has validated it and found nothing
        self.body: bytes | None = None  # None: not captured
        self.status = 0  # 0: no reply
        self.reply_headers: RawHeaders = []
        self.chunks: list[bytes] | None = []
        self.started = self.ended = started  # real time; `ended` is just before the last write
        self.is_open = False
        self.number = 0
        self.sandbox = ""
        self.is_stub = False
        self.fault: str | None = None
        self.rule: str | None = None
        self.miss: dict[str, Any] | None = None
        self.run_id: str | None = None
        self.note: str | None = None  # why it was refused

    @classmethod
    def from_scope(cls, scope: Any, started: float) -> "Exchange":
        target = scope["raw_path"] + b"?" + scope["query_string"] if scope["query_string"] else scope["raw_path"]
        headers: dict[str, str] = {}
        for name, value in scope["headers"]:
            headers.setdefault(name.decode("latin-1"), value.decode("latin-1"))
        exchange = cls(scope["method"], target.decode("latin-1"), headers, started)
        exchange.is_open = True
        return exchange

    @property
    def reply_body(self) -> bytes | None:
        return None if self.chunks is None else b"".join(self.chunks)

    def reply_header(self, name: bytes) -> str | None:
        return next((value.decode("latin-1") for key, value in self.reply_headers if key == name), None)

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
def _parse_target(target: str) -> tuple[str, Mapping[str, str], dict[str, Operation], Mapping[str, str]]:
    encoded, _, query = target.partition("?")
    path = unquote(encoded)
    return path, dict(parse_qsl(query, keep_blank_values=True)), *match_path(path)
