"""A proxy in the test's own process, and an upstream that answers with whatever bytes a test gives it."""

import json
import queue
import socketserver
import threading
from contextlib import contextmanager, suppress

import httpx
import pytest

from mockserver.contract.exchange import Exchange
from mockserver.proxy.forwarding import Proxy
from mockserver.proxy.recording import Recorder
from mockserver.proxy.upstream import Upstream
from mockserver.server.listener import Listener
from mockserver.server.sockets import listen
from tests.support import http_client


class Serving:
    """An ASGI app on a loopback port, in a thread."""

    def __init__(self, app, address=None):
        address = address or listen("127.0.0.1", 0)
        self.app, self.url, self.http = app, address.url, http_client(address.url)
        self._listener = Listener(app, address, adds_date=False)
        self._thread = threading.Thread(target=self._listener.run_until_stopped)

    def __enter__(self):
        started = threading.Event()
        self._listener.on_start = started.set
        self._thread.start()
        assert started.wait(20)
        return self

    def __exit__(self, *_):
        self.http.close()
        self._listener.stop()
        self._thread.join()


class RunningProxy(Serving):
    """A recording proxy. Its `report` and `recording` are whole once it has stopped."""

    def __init__(self, upstream, address=None):
        self.exchanges = []
        super().__init__(Proxy(Upstream(httpx.URL(upstream)), None, self.exchanges.append, captures_all=True), address)
        self._listener.companion = self.app.close_when_cancelled

    def report(self):
        return self.app.journal.snapshot().report()

    def recording(self):
        return recorded(*self.exchanges)


@contextmanager
def scripted_upstream(*replies):
    """Answers each connection's request with the next reply, and closes. Yields its URL and a queue of the heads."""
    waiting, heads = list(replies), queue.SimpleQueue()

    class Handler(socketserver.StreamRequestHandler):
        def handle(self):
            with suppress(OSError):
                heads.put(b"".join(iter(lambda: self.rfile.readline().removeprefix(b"\r\n"), b"")))
                self.wfile.write(waiting.pop(0))

    with socketserver.TCPServer(("127.0.0.1", 0), Handler) as server:
        thread = threading.Thread(target=server.serve_forever, args=(0.01,))
        thread.start()
        try:
            yield f"http://127.0.0.1:{server.server_address[1]}", heads
        finally:
            server.shutdown()
            thread.join()


def reply(body=b"", *headers, status=200):
    lines = [b"HTTP/1.1 %d X" % status, b"Connection: close", b"Content-Length: %d" % len(body), *headers]
    return b"\r\n".join([*lines, b"", body])


def exchange_of(target="/v1/orgs", answer=None, *, body=None, headers=(), reply_headers=(), status=200):
    """A finished exchange. A body or an answer is JSON, unless it is given as bytes."""
    exchange = Exchange("GET" if body is None else "POST", target, dict(headers), 0)
    exchange.body, content = (
        each if isinstance(each, bytes) else json.dumps(each).encode()
        for each in (b"" if body is None else body, answer)
    )
    content_type = b"text/plain" if isinstance(answer, bytes) else b"application/json"
    exchange.status, exchange.chunks = status, [content]
    exchange.reply_headers = [*reply_headers, (b"content-type", content_type)]
    return exchange


def recorded(*exchanges):
    recorder = Recorder()
    for exchange in exchanges:
        recorder.take(exchange)
    return recorder.recording()


@pytest.fixture
def replay(open_api, tmp_path):
    """Serves a recording in a sandbox."""

    def serve(recording, **settings):
        (tmp_path / "replay.yaml").write_bytes(recording.content)
        return open_api(tmp_path / "replay.yaml", **settings)

    return serve
