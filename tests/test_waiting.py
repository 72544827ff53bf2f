"""Requests that wait for their reply count against a limit, by the memory that they hold."""

import select
from contextlib import ExitStack

import psutil
import pytest

from mockserver import MockServer, limits
from tests.support import AUDIT, RUN, Api, raw_connection

SYNC = f"POST {RUN}?mode=sync"
NO_REPLY = {"faults": [{"route": "run", "do": "hang"}]}


def request(target, body=b"", padding=0):
    head = f"{target} HTTP/1.1\r\nHost: localhost\r\nX-API-Key: k\r\nX-Padding: {'x' * padding}\r\n"
    return f"{head}Content-Type: application/json\r\nContent-Length: {len(body)}\r\n\r\n".encode() + body


def empty_objects(count):
    """A body that takes 25 times its length once it is parsed."""
    return b'{"message": "x", "context": {"a": [%b{}]}}' % (b"{}," * count)


@pytest.mark.parametrize(
    ("scenario", "sent"),
    [
        ({"clock": {"speed": "manual"}}, request(SYNC, empty_objects(500))),
        (NO_REPLY, request(SYNC, b'{"message": "x"}'.ljust(20_000))),
        (NO_REPLY, request(SYNC, b"{}", padding=20_000)),
        (NO_REPLY, request("GET /_mock/sandboxes/default/requests?wait_for=99", bytes(20_000))),
    ],
    ids=["parsed-json", "long-body", "long-header", "control-api"],
)
def test_past_the_limit_large_requests_are_refused_and_small_ones_served(monkeypatch, scenario, sent):
    monkeypatch.setattr(limits, "WAITING_BYTES", 100_000)
    with MockServer(scenario) as mock, Api(mock) as api:
        with raw_connection(mock.url) as first, raw_connection(mock.url) as second:
            first.sendall(sent)
            second.sendall(sent)
            [refused] = select.select([first, second], [], [], 20)[0]
            assert refused.recv(1000).startswith(b"HTTP/1.1 503")
            assert api.http.get(AUDIT).status_code == 200
        while mock.state()["open_requests"]:
            api.http.get("/v1/status")
        assert api.http.request("GET", AUDIT, content=bytes(30_000)).status_code == 200


def test_four_bodies_that_would_take_a_gibibyte(spawn):
    served, sent = spawn("serve", "--speed", "manual", "--quiet"), request(SYNC, empty_objects(3_200_000))
    with ExitStack() as stack:
        for count in range(1, 5):
            stack.enter_context(raw_connection(served.url)).sendall(sent)
            while served.http.get("/_mock/sandboxes/default").json()["requests"] < count:
                pass
        assert served.http.get("/_mock/sandboxes/default").json()["open_requests"] == 1
        assert psutil.Process(served.process.pid).memory_info().rss < 500 * limits.MIB


def test_connections(monkeypatch):
    monkeypatch.setattr(limits, "CONNECTIONS", 1)
    with MockServer() as mock, Api(mock) as first, Api(mock) as second:
        statuses = [api.http.get(AUDIT).status_code for api in (first, second, first)]
    assert statuses == [200, 503, 200]
