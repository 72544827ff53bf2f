"""HTTP as other stacks speak it, in any packets, against an app that echoes what reaches it."""

import http.client
import json
import re
import socket
import subprocess
import threading
from contextlib import closing, contextmanager
from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mockserver import limits
from mockserver.server.framing import RequestSplitter
from mockserver.server.listener import Listener
from mockserver.server.sockets import listen
from tests.support import AUDIT, RUN, raw_connection, read_to_end

H2C_OFFER = b"Connection: Upgrade, HTTP2-Settings\r\nHTTP2-Settings: AAEAAEAA\r\nUpgrade: h2c\r\n"
LAST = b"GET /last HTTP/1.1\r\nConnection: close\r\n\r\n"


def post(headers, body=b"hello"):
    return b"POST /echo HTTP/1.1\r\nHost: x\r\n" + headers + b"\r\n" + body


# Each carries the body "hello".
POSTS = {
    "plain": post(b"Content-Length: 5\r\n"),
    "java": post(H2C_OFFER + b"Content-Length: 5\r\n"),
    "java-chunked": post(b"Transfer-encoding: chunked\r\n" + H2C_OFFER, b"5\r\nhello\r\n0\r\n\r\n"),
    "other-upgrade": post(b"UPGRADE:TLS/1.2, websocket\r\nconnection: upgrade\r\ncontent-length: 5\r\n"),
    "padded-length": post(b"Content-Length: " + b"0" * 5000 + b"5 \r\n"),
    "go-chunked": post(b"Transfer-Encoding: chunked\r\n", b"2;x=y\r\nhe\r\n003\r\nllo\r\n0\r\nSum: 1\r\n\r\n"),
    "spare-line-break": post(b"Content-Length: 5\r\n") + b"\r\n",
    "absolute-target": post(b"Content-Length: 5\r\n").replace(b"/echo", b"http://x/echo"),
}


async def echo(scope, receive, send):
    body, message = b"", {"more_body": True}
    while message.get("more_body"):
        message = await receive()
        body += message.get("body", b"")
    if scope["path"] == "/key":
        body = b"[%b]" % dict(scope["headers"])[b"x-api-key"]
    is_stream = scope["path"] in ("/stream", "/cut", "/hang")
    headers = [] if is_stream else [(b"content-length", b"%d" % len(body))]
    await send({"type": "http.response.start", "status": 200, "headers": headers})
    if is_stream:
        await send({"type": "http.response.body", "body": b"first ", "more_body": True})
        body = b"second"
    if scope["path"] == "/cut":
        scope["extensions"]["mockserver.cut"]["cut"]()
    if scope["path"] in ("/cut", "/hang"):
        assert (await receive())["type"] == "http.disconnect"
        return
    await send({"type": "http.response.body", "body": body})


@contextmanager
def serving(app):
    listener, started = Listener(app, listen("127.0.0.1", 0)), threading.Event()
    listener.on_start = started.set
    thread = threading.Thread(target=listener.run_until_stopped)
    thread.start()
    try:
        assert started.wait(20)
        yield listener
    finally:
        listener.stop()
        thread.join()


@pytest.fixture
def url(caplog):
    with serving(echo) as listener:
        yield listener.address.url
    assert caplog.get_records("call") + caplog.records == []


def send_in_packets(url, *packets):
    """The whole answer. A round trip on another connection makes the server read each packet by itself."""
    with raw_connection(url) as connection:
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        for packet in packets:
            connection.sendall(packet)
            with raw_connection(url) as other:
                other.sendall(LAST)
                read_to_end(other)
        return read_to_end(connection)


def statuses(answer):
    return [int(status) for status in re.findall(rb"HTTP/1\.1 (\d+)", answer)]


@given(st.lists(st.sampled_from(sorted(POSTS)), min_size=1, max_size=4), st.data())
def test_requests_are_split_alike_wherever_the_packets_end(names, data):
    def split(packets):
        requests = []
        splitter = RequestSplitter(
            lambda part: requests.append(bytearray(part)), lambda part: requests[-1].extend(part)
        )
        for packet in packets:
            splitter.feed(packet)
        assert not splitter.is_in_request
        return requests

    sent = b"".join(POSTS[name] for name in names)
    ends = sorted(data.draw(st.sets(st.integers(0, len(sent)), max_size=40)) | {0, len(sent)})
    one_by_one = [request for name in names for request in split([POSTS[name]])]
    assert len(one_by_one) == len(names)
    assert split(sent[start:end] for start, end in pairwise(ends)) == one_by_one


@pytest.mark.parametrize("name", POSTS)
def test_a_body_arrives_and_the_connection_goes_on(url, name):
    request = POSTS[name]
    for end in (0, 2, 30, 70, request.index(b"\r\n\r\n") + 3, len(request) - 3):
        answer = send_in_packets(url, request[:end], request[end:] + request + LAST)
        assert (statuses(answer), answer.count(b"\r\n\r\nhello")) == ([200] * 3, 2)


@pytest.mark.parametrize(
    ("sent", "status"),
    [
        (b"GET / HTTP/1.1\r\nX: " + b"x" * 120_000 + b"\r\n\r\n", 431),
        (post(b"Transfer-Encoding: chunked\r\n", b"0\r\n" + b"X: y\r\n" * 11_000 + b"\r\n"), 431),
        (post(b"Content-Length: 1" + b"0" * 5000 + b"\r\n"), 400),
        (post(b"Content-Length: -5\r\n"), 400),
        (post(b"Content-Length: 5\r\nContent-Length: 6\r\n"), 400),
        (post(b"Content-Length: 5\r\nTransfer-Encoding: chunked\r\n"), 400),
        (post(b"Transfer-Encoding: gzip\r\n"), 400),
        (post(b"Transfer-Encoding: chunked\r\n", b"hello\r\n"), 400),
        (b"GET /\r\n\r\n", 400),
        (b"GET / HTTP/1.1\r\nBad Name: x\r\n\r\n", 400),
        (b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n", 400),
    ],
    ids=lambda value: str(value)[-24:],
)
def test_what_is_no_request_is_refused_and_nothing_is_logged(url, sent, status):
    half = min(len(sent) // 2, sent.index(b"\r\n\r\n") if status == 400 else len(sent))
    assert statuses(send_in_packets(url, sent[:half], sent[half:])) == [status]


@pytest.mark.parametrize("path", ["/v1/status", AUDIT, "/nowhere", "/openapi.json", "/_mock/health", "/_mock/"])
def test_head_is_answered_and_the_connection_goes_on(api, path):
    with closing(http.client.HTTPConnection(api.url.removeprefix("http://"), timeout=20)) as connection:
        connection.request("HEAD", path, headers=api.mock.headers)
        reply = connection.getresponse()
        assert (reply.read(), reply.will_close, "date" in reply.headers) == (b"", False, True)
        connection.request("GET", "/v1/status", headers=api.mock.headers)
        assert json.load(connection.getresponse())["status"] == "healthy"


def test_a_refusal_waits_for_the_replies_before_it(url):
    assert statuses(send_in_packets(url, POSTS["plain"] * 2 + b"\x00")) == [200, 200, 400]


def test_https_to_a_plain_port_is_refused_at_once(url):
    assert b"This port serves plain HTTP" in send_in_packets(url, b"\x16\x03\x01\x02\x00\x01")


def test_space_after_a_header_is_no_part_of_it(url):
    assert send_in_packets(url, b"GET /key HTTP/1.1\r\nX-API-Key: key \t\r\n\r\n" + LAST).count(b"[key]") == 1


def test_a_client_that_waits_for_100_continue(url):
    with raw_connection(url) as connection:
        connection.sendall(post(b"Expect: 100-continue\r\nContent-Length: 5\r\nConnection: close\r\n", b""))
        assert statuses(connection.recv(100)) == [100]
        connection.sendall(b"hello")
        assert read_to_end(connection).endswith(b"\r\n\r\nhello")


def test_a_stream_over_http_1_0_is_not_chunked(url):
    head, body = send_in_packets(url, b"GET /stream HTTP/1.0\r\n\r\n").split(b"\r\n\r\n")
    assert (statuses(head), b"chunked" in head, b"\r\ndate: " in head, body) == ([200], False, True, b"first second")


@pytest.mark.parametrize("version", [b"1.0", b"1.1"])
def test_a_cut_comes_after_what_was_written(url, version):
    answer = send_in_packets(url, b"GET /cut HTTP/%b\r\n\r\n" % version + POSTS["plain"])
    assert (statuses(answer), answer.rstrip().endswith(b"first")) == ([200], True)


def test_the_app_hears_of_a_client_that_leaves_with_requests_pipelined(caplog):
    ended = threading.Event()

    async def app(*arguments):
        await echo(*arguments)
        ended.set()

    with serving(app) as listener:
        with raw_connection(listener.address.url) as connection:
            connection.sendall(b"GET /hang HTTP/1.1\r\n\r\n" + LAST)
            connection.recv(1000)
        assert ended.wait(20)
    assert caplog.records == []


def test_large_pipelined_bodies_arrive_whole(url):
    request = post(b"Content-Length: 300000\r\n", b"#" * 300_000)
    with raw_connection(url) as connection:
        sender = threading.Thread(target=connection.sendall, args=(request * 5 + LAST,))
        sender.start()
        assert read_to_end(connection).count(b"#") == 1_500_000
        sender.join()


def test_a_client_that_never_reads_is_dropped(monkeypatch):
    monkeypatch.setattr(limits, "STALL_SECONDS", 0)
    dropped = threading.Event()

    async def app(scope, receive, send):
        await send({"type": "http.response.start", "status": 200})
        for _ in range(100):
            await send({"type": "http.response.body", "body": bytes(limits.MIB), "more_body": True})
        while (await receive())["type"] != "http.disconnect":
            pass
        dropped.set()

    with serving(app) as listener, raw_connection(listener.address.url) as connection:
        connection.sendall(LAST)
        assert dropped.wait(20)


JAVA_CLIENT = """
import java.net.*;
import java.net.http.*;

class Client {
    public static void main(String[] args) throws Exception {
        var client = HttpClient.newHttpClient();
        var body = "{\\"message\\": \\"Hello\\"}";
        var sized = HttpRequest.BodyPublishers.ofString(body);
        for (var publisher : java.util.List.of(sized, HttpRequest.BodyPublishers.fromPublisher(sized)))
            for (var waits : java.util.List.of(false, true)) {
                var request = HttpRequest.newBuilder(URI.create(args[0])).expectContinue(waits).POST(publisher)
                    .headers("X-API-Key", args[1], "Content-Type", "application/json");
                System.out.println(client.send(request.build(), HttpResponse.BodyHandlers.ofString()).body());
            }
        var older = (HttpURLConnection) URI.create(args[0]).toURL().openConnection();
        older.setRequestProperty("X-API-Key", args[1]);
        older.setRequestProperty("Content-Type", "application/json");
        older.setDoOutput(true);
        older.getOutputStream().write(body.getBytes());
        older.getInputStream().transferTo(System.out);
    }
}
"""


def test_both_of_javas_clients_with_their_defaults(api, need_program, tmp_path):
    (tmp_path / "Client.java").write_text(JAVA_CLIENT)
    java = [need_program("java"), "-XX:TieredStopAtLevel=1", "Client.java"]
    printed = subprocess.check_output([*java, f"{api.url}{RUN}?mode=sync", api.mock.api_key], cwd=tmp_path, timeout=120)
    assert [bool(json.loads(line)["content"]) for line in printed.splitlines()] == [True] * 5
    assert api.mock.findings() == []
