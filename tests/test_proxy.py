"""The proxy's forwarding and its report. test_recording.py has --record."""

import asyncio
import json
import re
import shlex
import signal
import socket
import subprocess
from http.client import HTTPResponse
from itertools import pairwise

import httpx
import pytest
from click.testing import CliRunner

from mockserver import MockServer
from mockserver.cli import main
from mockserver.proxy.forwarding import Proxy
from mockserver.proxy.upstream import Upstream, office_proxy
from mockserver.server.sockets import listen
from mockserver.server.tls import throwaway_certificate
from tests.commands import python
from tests.proxies import RunningProxy, reply, scripted_upstream
from tests.support import (
    AUDIT,
    COMMAND,
    LEDGER,
    RUN,
    Api,
    code_blocks,
    environment,
    http_client,
    names,
    raw_connection,
    read_to_end,
)


def run_through(upstream, source, *flags, key="rfs_mock_admin"):
    """`mockserver proxy -- COMMAND` in this process, for a small client with this source."""
    variables = {"ROBOSYSTEMS_API_KEY": key, "MOCKSERVER_GRAPH_ID": LEDGER}
    return CliRunner().invoke(main, ["proxy", "--upstream", upstream, *map(str, flags), *python(source)], env=variables)


def test_streams_come_through_as_they_are_sent(open_api, server):
    upstream = open_api("stuck-run").mock
    with RunningProxy(server.url) as proxy, Api(upstream, proxy.url) as api, api.stream(api.start()) as events:
        assert names([next(events) for _ in range(3)]) == ["connected", "operation_started", "operation_progress"]
        upstream.release()
        assert names(events)[-1] == "stream_end"
    assert (proxy.report().counts["checked"], proxy.report().passes(strict=True)) == (2, True)


def test_a_command_runs_through_the_proxy_with_its_own_key_and_is_recorded(api, tmp_path):
    flags = ["--record", tmp_path / "recorded.yaml", "--output", tmp_path / "report.json", "--format", "json"]
    done = run_through(api.url, 'need(ask(message="Through?"))', *flags, key=api.mock.api_key)
    assert (done.exit_code, done.output.splitlines()[-1]) == (0, "Passed: 1 request checked. 0 errors, 0 warnings.")
    assert [each.json["message"] for each in api.mock.requests()] == ["Through?"]
    assert "Through?" in (tmp_path / "recorded.yaml").read_text()
    assert json.loads((tmp_path / "report.json").read_text())["passed"]


@pytest.mark.parametrize(
    ("source", "code", "words"),
    [
        ("ask(); sys.exit(7)", 7, "The command failed"),
        ("ask(); os.kill(os.getpid(), 9)", 137, "The command failed"),
        ("ask(max_credits='lots')", 1, "request-schema"),
        ("pass", 1, "No request"),
        ("send('GET', '/v1/operations/%s/stream' % need(ask(query=''))['operation_id'])", 1, "2 requests checked"),
    ],
    ids=["fails", "is killed", "breaks the contract", "sends nothing", "leaves a stream open"],
)
def test_the_proxy_ends_with_its_command(open_api, source, code, words):
    mock = open_api("stuck-run" if "stream" in source else "default").mock
    done = run_through(mock.url, source, "--strict", key=mock.api_key)
    assert (done.exit_code, words in done.output) == (code, True), done.output


def test_a_command_that_cant_start_is_named(server):
    done = CliRunner().invoke(main, ["proxy", "--upstream", server.url, "--", "no-such-program"])
    assert (done.exit_code, "Can't run no-such-program" in done.output) == (2, True)


def test_a_signal_goes_to_the_command_and_loses_nothing(api, tmp_path):
    client = python("ask(); print('asked', flush=True); sys.stdin.read()")
    variables = environment(ROBOSYSTEMS_API_KEY=api.mock.api_key, MOCKSERVER_GRAPH_ID=LEDGER)
    command = [*COMMAND, "proxy", "--upstream", api.url, "--record", tmp_path / "recorded.yaml", *client]
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen(command, env=variables, text=True, **pipes) as process:
        assert process.stdout.readline() == "asked\n"
        process.terminate()
        assert (process.wait(20), "1 request checked" in process.stderr.read()) == (128 + signal.SIGTERM, True)
    assert "runs:\n- " in (tmp_path / "recorded.yaml").read_text()


def test_uploads_go_through_as_they_come(caplog):
    with (
        socket.create_server(("127.0.0.1", 0)) as upstream,
        RunningProxy(f"http://127.0.0.1:{upstream.getsockname()[1]}/base/") as proxy,
        raw_connection(proxy.url) as client,
    ):
        client.sendall(
            b"POST //other.invalid/a/../b?c=%20 HTTP/1.1\r\nHost: other.invalid\r\nContent-Length: 9\r\n\r\nhalf"
        )
        with upstream.accept()[0] as accepted:
            accepted.settimeout(20)
            seen = b""
            while not seen.endswith(b"half"):
                seen += accepted.recv(1000) or pytest.fail(seen)
            assert seen.startswith(b"POST /base//other.invalid/a/../b?c=%20 HTTP/1.1\r\nHost: 127.0.0.1:")
            client.close()
            assert read_to_end(accepted) == b""
    assert caplog.text == ""


def test_mistakes_and_drift_are_reported_apart(open_api):
    mock = open_api(dialect="service").mock
    done = run_through(
        mock.url, "need(ask(maxCredits=1))", "--dialect", "reference", "--format", "json", key=mock.api_key
    )
    report = json.loads(done.stdout)
    assert {(each["side"], each["rule"]) for each in report["findings"]} == {
        ("client", "unknown-field"),
        ("service", "response-schema"),
    }
    assert done.exit_code == 1


GRAPH = f"/v1/graphs/{LEDGER}"
# By the fault group: a good request, and one that breaks the contract.
NEWER_ROUTES = {
    "auth": ("/v1/auth/login", {"email": "user_admin@example.com"}, {"email": 1}),
    "history": (f"{GRAPH}/audit/threads", {}, {"limit": "many"}),
    "write": (f"{GRAPH}/operations/remember", {"text": "Pay in 30 days"}, {"text": 1}),
    "members": (f"{GRAPH}/members", {"user_id": "user_outsider"}, {"user_id": 1}),
    "query": (f"{GRAPH}/query/cypher", {"query": "MATCH (n) RETURN n.name"}, {"query": 1}),
}


@pytest.mark.parametrize("group", NEWER_ROUTES)
def test_faults_on_the_newer_routes_come_through_and_both_sides_are_checked(open_api, server, group):
    path, good, bad = NEWER_ROUTES[group]
    faults = [{"status": 429, "retry_after": 0}, {"do": "drop"}, {"do": "garble"}]
    mock = open_api({"faults": [{"route": group, "times": 1, **fault} for fault in faults]}).mock
    login = {"password": mock.credential("correct horse")} if group == "auth" else {}
    with RunningProxy(server.url) as proxy, Api(mock, proxy.url) as api:
        if group == "members":  # a key may not change them
            del api.http.headers["X-API-Key"]
            api.http.headers.update(api.sign_in())

        def send(fields):
            if group == "history":
                return api.http.get(path, params=fields)
            return api.http.post(path, json={**fields, **login})

        refused = send(good)
        assert (refused.status_code, refused.headers["retry-after"]) == (429, "0")
        with pytest.raises(httpx.TransportError):
            send(good)
        with pytest.raises(json.JSONDecodeError):
            send(good).json()
        assert send(bad).status_code == 422
    found = {(each.side, each.rule) for each in proxy.report().findings if each.severity == "error"}
    assert {("client", "request-schema"), ("service", "response-schema")} <= found


@pytest.mark.parametrize("scenario", ["stream-drop", "lost-reply"])
def test_a_cut_upstream_is_a_cut_downstream(open_api, server, scenario, caplog):
    mock = open_api(scenario).mock
    with RunningProxy(server.url) as proxy, Api(mock, proxy.url) as api, pytest.raises(httpx.RemoteProtocolError):
        api.events(api.start())
    assert caplog.text == ""


@pytest.mark.parametrize("flags", [[], ["--strict"]])
def test_an_upstream_that_is_down_is_a_502_and_no_pass(flags):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{unused.getsockname()[1]}"
        with RunningProxy(url) as proxy:
            response = proxy.http.get(AUDIT)
        done = run_through(url, "ask()", *flags)
    assert (response.status_code, "--upstream" in response.headers["x-mock-error"]) == (502, True)
    assert "refused" in response.json()["detail"]
    assert (done.exit_code, "No reply was compared" in done.output, "Passed" in done.output) == (1, True, False)


@pytest.fixture
def no_office_proxy(monkeypatch):
    for kind in ("http", "https", "all", "no"):
        monkeypatch.delenv(f"{kind}_proxy", raising=False)
        monkeypatch.delenv(f"{kind.upper()}_PROXY", raising=False)


@pytest.mark.parametrize(
    ("answer", "named"),
    [
        (reply(status=999), "the status 999"),
        (reply(status=600), "the status 600"),
        (reply(b"", b"X-A: a\x01b"), "the header X-A"),
        (b"SSH-2.0-OpenSSH\r\n\r\n", "HTTP/1.1"),
        (b"HTTP/1.1 101 Switching\r\n\r\n", "HTTP/1.1"),
        (b"HTTP/1.1 200 OK\r\nContent-Length: many\r\n\r\n", "HTTP/1.1"),
    ],
)
def test_a_reply_that_is_not_http_is_a_502(answer, named, caplog):
    with scripted_upstream(answer) as (url, _), RunningProxy(url) as proxy:
        response = proxy.http.get("/v1/status")
    assert (response.status_code, named in response.headers["x-mock-error"], caplog.text) == (502, True, "")
    assert not proxy.report().passes(strict=False)


def test_odd_but_lawful_replies_come_through(caplog):
    both = b"HTTP/1.1 200 OK\r\nContent-Length: 99\r\nTransfer-Encoding: chunked\r\nConnection: close\r\n\r\n"
    answers = [
        b"HTTP/1.1 304 X\r\nContent-Length: 5\r\nConnection: close\r\n\r\n",
        both + b"2\r\nok\r\n0\r\n\r\n",
        b"HTTP/1.1 103 Early Hints\r\n\r\n" + reply(b"ok", status=599),
        b"HTTP/1.0 200 OK\r\n\r\nok",
    ]
    with scripted_upstream(*answers) as (url, _), RunningProxy(url) as proxy:
        seen = [(each.status_code, each.text) for each in (proxy.http.get("/x") for _ in answers)]
    assert (seen, caplog.text) == ([(304, ""), (200, "ok"), (599, "ok"), (200, "ok")], "")


def test_headers_named_in_connection_stop_at_the_proxy():
    answer = reply(b"", b"Connection: X-Theirs", b"X-Theirs: 1", b"X-Kept: 1")
    with scripted_upstream(answer) as (url, heads), RunningProxy(url) as proxy:
        sent = [("Connection", "keep-alive, X-Ours"), ("Connection", "x-more"), ("X-Ours", "1"), ("X-More", "1")]
        response = proxy.http.get("/x", headers=[*sent, ("X-Kept", "1")])
    head = heads.get().lower()
    assert (b"x-ours" in head, b"x-more" in head, b"x-kept: 1" in head) == (False, False, True)
    assert ("x-theirs" in response.headers, response.headers["x-kept"]) == (False, "1")


H2C = "Connection: Upgrade, HTTP2-Settings\r\nUpgrade: h2c\r\nHTTP2-Settings: AAEAAEAA\r\n"
QUESTION = b'{"message": "Hello"}'
LENGTH = f"Content-Length: {len(QUESTION)}\r\n"


@pytest.mark.parametrize(
    ("headers", "body"),
    [
        pytest.param(H2C + LENGTH, QUESTION, id="java"),
        pytest.param(f"Expect: 100-continue\r\n{LENGTH}", QUESTION, id="dotnet"),
        pytest.param(
            "Transfer-Encoding: chunked\r\nAccept-Encoding: gzip\r\n",
            b"%x\r\n%b\r\n0\r\n\r\n" % (len(QUESTION), QUESTION),
            id="go",
        ),
    ],
)
def test_the_defaults_of_other_http_stacks(api, headers, body):
    head = f"POST {RUN}?mode=sync HTTP/1.1\r\nHost: localhost\r\nX-API-Key: {api.mock.api_key}"
    with RunningProxy(api.url) as proxy, raw_connection(proxy.url) as connection:
        connection.sendall(f"{head}\r\nContent-Type: application/json\r\n{headers}\r\n".encode())
        if "Expect" in headers:
            assert connection.recv(100) == b"HTTP/1.1 100 Continue\r\n\r\n"
        connection.sendall(body)
        response = HTTPResponse(connection)
        response.begin()
        assert (response.status, "content" in json.load(response)) == (200, True)
    assert (api.mock.requests()[0].json, proxy.report().passes(strict=True)) == ({"message": "Hello"}, True)


def test_a_stream_over_http_1_0_is_not_chunked(api):
    request = f"GET /v1/operations/{api.start()}/stream HTTP/1.0\r\nX-API-Key: {api.mock.api_key}\r\n\r\n"
    with RunningProxy(api.url) as proxy, raw_connection(proxy.url) as connection:
        connection.sendall(request.encode())
        head, _, body = read_to_end(connection).partition(b"\r\n\r\n")
    assert (b"chunked" in head, body.startswith(b"event: connected"), b"stream_end" in body) == (False, True, True)


def test_a_redirect_leads_back_through_the_proxy():
    answers, url = [], "http://localhost:9000"
    upstream = Upstream(httpx.URL(f"{url}/base"))
    for location in (
        f"{url}/base/a?b",
        "/base/a",
        f"{url}/other",
        f"{url}/base//a.invalid",
        "https://a.invalid/base/a",
    ):
        answers.append(upstream.local_location(location.encode()).decode())
    assert answers == ["/a?b", "/a", f"{url}/other", f"{url}/base//a.invalid", "https://a.invalid/base/a"]


def test_the_control_api_is_guarded_as_it_is_directly(server):
    with RunningProxy(server.url) as proxy:
        for path in ("/_mock/sandboxes", "/%5Fmock/sandboxes", "/a/../_mock/sandboxes", "/_mock/"):
            assert proxy.http.get(path, headers={"Host": "other.invalid"}).status_code == 403, path
        assert proxy.http.get("/_mock/sandboxes", headers={"Origin": "http://other.invalid"}).status_code == 403
        assert proxy.http.get("/_mock/sandboxes", headers={"Origin": proxy.url}).status_code == 200
        assert proxy.http.get("/v1/status", headers={"Host": "other.invalid"}).status_code == 200


def test_the_control_api_is_closed_to_other_machines(server):
    async def ask():
        app = Proxy(Upstream(httpx.URL(server.url)), None, lambda _: None, captures_all=False)
        # The address is only what the app is told of its client. No socket is opened to it.
        transport = httpx.ASGITransport(app, client=("192.0.2.1", 1))
        async with httpx.AsyncClient(transport=transport, base_url="http://localhost") as client:
            return (await client.get("/_mock/sandboxes")).status_code

    assert asyncio.run(ask()) == 403


@pytest.mark.parametrize("host", ["127.0.0.1", "localhost"])
def test_its_own_address_is_refused_at_the_start(host):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    result = CliRunner().invoke(main, ["proxy", "--port", str(port), "--upstream", f"http://{host}:{port}"])
    assert (result.exit_code, "the proxy's own address" in result.output) == (2, True)


def test_a_loop_ends_at_its_first_turn():
    address = listen("127.0.0.1", 0)
    with RunningProxy(address.url) as second, RunningProxy(second.url, address) as first:
        response = first.http.post("/v1/orgs", json={})
    assert (response.status_code, "came back" in response.json()["detail"]) == (502, True)
    assert (len(first.exchanges), len(second.exchanges)) == (1, 1)


@pytest.fixture(scope="module")
def certificate():
    with throwaway_certificate() as made:
        yield made


def test_an_upstream_with_a_certificate_of_its_own(certificate, monkeypatch, server):
    monkeypatch.delenv("SSL_CERT_FILE", raising=False)
    monkeypatch.delenv("SSL_CERT_DIR", raising=False)
    with MockServer(tls_cert=certificate.cert, tls_key=certificate.key) as mock:
        with RunningProxy(mock.url) as proxy:
            detail = proxy.http.get("/v1/status").json()["detail"]
        assert ("certificate is not trusted" in detail, "SSL_CERT_FILE" in detail) == (True, True)
        monkeypatch.setenv("SSL_CERT_FILE", str(certificate.authority))
        with RunningProxy(mock.url) as proxy:
            assert proxy.http.get("/v1/status").status_code == 200
    with RunningProxy(server.url.replace("http:", "https:")) as proxy:
        assert "--upstream as http://" in proxy.http.get("/v1/status").json()["detail"]


def test_the_proxy_serves_https(certificate, server):
    source = f"""if True:
        import ssl, http.client
        scheme, _, host = os.environ["ROBOSYSTEMS_API_URL"].partition("://")
        trust = ssl.create_default_context(cafile={str(certificate.authority)!r})
        connection = http.client.HTTPSConnection(host, context=trust)
        connection.request("GET", "/v1/status")
        assert (scheme, connection.getresponse().status) == ("https", 200)
    """
    assert run_through(server.url, source, "--tls-cert", certificate.cert, "--tls-key", certificate.key).exit_code == 0


@pytest.mark.usefixtures("no_office_proxy")
def test_an_office_proxy_is_used(monkeypatch):
    """The upstream's name is never looked up: only the test's own office proxy is told it."""
    with scripted_upstream(reply(status=407), reply(b"through")) as (url, heads):
        monkeypatch.setenv("https_proxy", url.replace("//", "//me:hunter2@"))
        monkeypatch.setenv("http_proxy", url.removeprefix("http://"))
        with RunningProxy("https://service.invalid") as secure, RunningProxy("http://service.invalid/base") as plain:
            detail, text = secure.http.get("/v1/status").json()["detail"], plain.http.get("/x?a=%20").text
    assert heads.get().startswith(b"CONNECT service.invalid:443 HTTP/1.1\r\n")
    assert heads.get().startswith(b"GET http://service.invalid/base/x?a=%20 HTTP/1.1\r\n")
    assert ("through https_proxy: 407" in detail, "hunter2" in detail, text) == (True, False, "through")


@pytest.mark.usefixtures("no_office_proxy")
def test_which_hosts_skip_the_office_proxy(monkeypatch):
    monkeypatch.setenv("ALL_PROXY", "http://office.invalid:3128")
    monkeypatch.setenv("no_proxy", ".inside.invalid")
    hosts = ["localhost:9000", "127.0.0.1", "[::1]", "api.inside.invalid:8443", "outside.invalid"]
    assert [bool(office_proxy(httpx.URL(f"https://{host}"))) for host in hosts] == [False] * 4 + [True]


@pytest.mark.usefixtures("no_office_proxy")
@pytest.mark.parametrize(
    ("flags", "variables", "named"),
    [
        (["--upstream", "localhost:9000"], {}, "base URL"),
        (["--upstream", "http://a b"], {}, "base URL"),
        (["--upstream", "http://localhost:0"], {}, "base URL"),
        ([], {"MOCKSERVER_UPSTREAM": "http://localhost?a"}, "MOCKSERVER_UPSTREAM"),
        (["--upstream", "https://service.invalid"], {"https_proxy": "ftp://me:hunter2@office.invalid"}, "https_proxy"),
        (["--upstream", "https://localhost"], {"SSL_CERT_FILE": "missing.pem"}, "SSL_CERT_FILE"),
        (["--upstream", "http://localhost", "--record", "a", "--output", "./a"], {}, "a file of its own"),
        (["--upstream", "http://localhost", "--enable", "unemulated"], {}, "unemulated-route"),
    ],
)
def test_a_bad_setting_is_named(flags, variables, named, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    result = CliRunner().invoke(main, ["proxy", "--port", "0", *flags], env=variables)
    assert (result.exit_code, named in result.output, "hunter2" in result.output) == (2, True, False)


def test_an_opt_in_rule_can_be_enabled(api):
    flags = ["--enable", "unemulated-route", "--format", "json"]
    done = run_through(api.url, "call('GET', '/v1/orgs')", *flags, key=api.mock.api_key)
    assert [each["rule"] for each in json.loads(done.stdout)["findings"]] == ["unemulated-route"]


def test_bodies_in_flight_are_captured_up_to_a_limit(api, monkeypatch):
    monkeypatch.setattr("mockserver.proxy.forwarding.CAPTURE_BYTES", 5000)
    with RunningProxy(api.url) as proxy, Api(api.mock, proxy.url) as client:
        assert client.sync("x" * 6000).status_code == 200
    assert (proxy.report().counts["not_captured"], proxy.app.captured_bytes) == (1, 0)
    assert not proxy.report().passes(strict=True)


def test_the_walk_through_in_the_docs(spawn):
    """Its commands are run in turn, each server on a free port."""
    page = "".join(block for block in code_blocks("docs/proxy.md", "sh") if " -- " not in block).replace("\\\n", "")
    urls, servers, answers, printed = {}, [], [], []
    for line in re.findall(r"^(?:mockserver|curl) .*", page, re.MULTILINE):
        program, *words = shlex.split(re.sub(r"http://localhost:(\d+)", lambda found: urls[found[1]], line))
        if program == "curl":
            headers = dict(word.split(": ") for flag, word in pairwise(words) if flag == "-H")
            with http_client(words[0], headers) as client:
                answers.append(client.post(words[0], content=words[words.index("-d") + 1]).json()["content"])
            printed.append("".join(servers[-1].stop(signal.SIGINT)))
        else:
            port = words[-1] if "--port" in words else "8000"
            servers.append(spawn(*words))
            urls[port] = servers[-1].url
    assert (len(answers), len(set(answers))) == (2, 1)
    assert "rule: recorded.yaml runs[0]" in printed[1]
    for shown in code_blocks("docs/proxy.md", "txt")[0].splitlines():
        assert shown in printed[0]
