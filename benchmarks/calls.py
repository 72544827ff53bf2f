"""The requests that the measurements send, and a client with little cost of its own."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from http.client import HTTPConnection, HTTPResponse
from time import perf_counter
from typing import Any, Self
from urllib.parse import urlencode

HOST = "127.0.0.1"
GRAPH = "kg1a2b3c4d5e6f7a8b"
KEY = "rfs_mock_admin"


class Unmeasurable(Exception):
    """Something went wrong, so that a figure would mean nothing."""


@dataclass(frozen=True)
class Call:
    """One request."""

    method: str
    target: str
    body: bytes = b""
    headers: Mapping[str, str] = field(default_factory=lambda: {"X-API-Key": KEY})

    def inside(self, sandbox: str) -> Self:
        return replace(self, headers={"X-API-Key": f"{KEY}~{sandbox}"})

    def on_the_wire(self) -> bytes:
        headers = {"Host": HOST, **self.headers}
        if self.body:
            headers |= {"Content-Type": "application/json", "Content-Length": str(len(self.body))}
        lines = [f"{self.method} {self.target} HTTP/1.1", *(f"{name}: {value}" for name, value in headers.items())]
        return "\r\n".join([*lines, "", ""]).encode() + self.body


def run(message: str, mode: str = "sync") -> Call:
    return Call("POST", f"/v1/graphs/{GRAPH}/operator?mode={mode}", json.dumps({"message": message}).encode())


def page(limit: int = 50, **query: str) -> Call:
    return Call("GET", f"/v1/graphs/{GRAPH}/audit/mutations?{urlencode({'limit': limit, **query})}")


def runs_page(limit: int = 50, **query: str) -> Call:
    return Call("GET", f"/v1/graphs/{GRAPH}/audit/runs?{urlencode({'limit': limit, **query})}")


def stream(operation_id: str) -> Call:
    return Call("GET", f"/v1/operations/{operation_id}/stream")


def control(method: str, sandbox_path: str, body: object = None) -> Call:
    return Call(method, f"/_mock/sandboxes/{sandbox_path}", b"" if body is None else json.dumps(body).encode(), {})


SCRIPTED_RUN = run("What was Apple's revenue in Q4 2023?")
FIRST_PAGE = page()


class Client:
    """One kept-alive connection."""

    def __init__(self, port: int) -> None:
        self._connection = HTTPConnection(HOST, port, timeout=120)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._connection.close()

    def begin(self, call: Call) -> HTTPResponse:
        """Returns once the reply's headers are in."""
        headers = {**call.headers, **({"Content-Type": "application/json"} if call.body else {})}
        self._connection.request(call.method, call.target, call.body or None, headers)
        return self._connection.getresponse()

    def read(self, call: Call, status: int = 200) -> bytes:
        reply = self.begin(call)
        body = reply.read()
        if reply.status != status:
            raise Unmeasurable(f"{call.method} {call.target} gave {reply.status}, not {status}: {body[:300]!r}")
        return body

    def json(self, call: Call, status: int = 200) -> Any:
        return json.loads(self.read(call, status))

    def timed(self, call: Call) -> tuple[float, bytes]:
        """Milliseconds for the round trip, and the body."""
        began = perf_counter()
        body = self.read(call)
        return (perf_counter() - began) * 1000, body
