"""Each limit, just below it and past it. Those that take long to reach are lowered; docs/limits.md has the figures."""

import json
import pkgutil
import re
import resource
import socket
from contextlib import ExitStack, suppress

import pytest

from mockserver import ControlError, MockServer, ScenarioError, limits
from mockserver.scenario.loader import Loader
from mockserver.scenario.schema import SCHEMA_FILE
from mockserver.traffic.har.files import HarError, read_har
from tests.support import AUDIT, CREDITS, ROOT, RUN, Api, Served, cli, raw_connection, read_to_end, script

JSON = {"Content-Type": "application/json"}


def test_the_documented_limits_are_the_real_ones():
    def in_schema(key, node):
        if isinstance(node, dict) and key in node.get("properties", ()):
            yield node["properties"][key].get("maximum") or node["properties"][key]["maxItems"]
        for child in node.values() if isinstance(node, dict) else ():
            yield from in_schema(key, child)

    rows = re.findall(r"^\|[^|]*\| (\d.*?) \|[^|]*\| (.*) \|$", (ROOT / "docs/limits.md").read_text(), re.MULTILINE)
    documented, real, schema = {}, {}, json.loads(SCHEMA_FILE.read_bytes())
    for limit, place in rows:
        (figure, _, unit), name = limit.partition(" "), place.split("`")[1]
        documented[name] = int(figure.replace(",", "")) * {"": 1, "s": 1, "KiB": 1024, "MiB": limits.MIB}[unit]
        [real[name]] = in_schema(name, schema) if "schema" in place else [pkgutil.resolve_name(f"mockserver.{name}")]
    assert documented == real
    assert {f"limits.{name}" for name in vars(limits) if name.isupper()} - set(documented) == {"limits.MIB"}


def capped():
    """For a child process: past these it is killed, and its test fails."""
    resource.setrlimit(resource.RLIMIT_DATA, (768 * limits.MIB,) * 2)
    resource.setrlimit(resource.RLIMIT_CPU, (60, 60))


@pytest.fixture(scope="module")
def capped_process():
    with Served("serve", "--quiet", preexec_fn=capped) as served:
        yield served
        assert served.stop()[1] == ""


@pytest.fixture
def capped_server(capped_process):
    yield capped_process
    assert capped_process.http.get(AUDIT).status_code == 200
    assert capped_process.http.post("/_mock/sandboxes/default/reset").status_code == 200


def send_until_refused(url, start, filler):
    with raw_connection(url) as connection, suppress(ConnectionError):
        connection.sendall(start)
        connection.setblocking(False)
        # A gibibyte would be far past every limit, and past the server's cap.
        for _ in range(1024 * limits.MIB // len(filler)):
            with suppress(BlockingIOError):
                return connection.recv(1000)
            connection.settimeout(20)
            connection.sendall(filler)
            connection.setblocking(False)
        pytest.fail("The server never refused")
    return b"closed"


def test_body_size(capped_server):
    def post(size):
        return capped_server.http.post(RUN, content=b'{"message": "x"}'.ljust(size), headers=JSON)

    assert post(limits.BODY_BYTES).status_code == 202
    refused = post(limits.BODY_BYTES + 1)
    assert (refused.status_code, refused.headers["connection"]) == (413, "close")
    assert refused.json() == {"detail": "Request body too large. Max allowed: 10485760 bytes"}
    findings = capped_server.http.get("/_mock/sandboxes/default/findings").json()["findings"]
    assert findings[0]["message"] == "The body is too large"


@pytest.mark.parametrize("target", [f"POST {RUN}", "PUT /_mock/sandboxes/a"])
def test_an_endless_body(capped_server, target):
    head = f"{target} HTTP/1.1\r\nHost: localhost\r\nTransfer-Encoding: chunked\r\n\r\n".encode()
    assert send_until_refused(capped_server.url, head, b"10000\r\n" + b" " * 0x10000 + b"\r\n").startswith(
        b"HTTP/1.1 413"
    )


def test_head_size(capped_server):
    assert capped_server.http.get(AUDIT, headers={"X-Padding": "x" * (limits.HEAD_BYTES - 1000)}).status_code == 200
    assert capped_server.http.get(AUDIT, headers={"X-Padding": "x" * limits.HEAD_BYTES}).status_code == 431
    assert send_until_refused(capped_server.url, b"GET /", b"x" * 4096)[:12] in (b"HTTP/1.1 431", b"closed")


def test_json_nesting(capped_server):
    def post(depth):
        body = '{"message": "x", "context": {"a": ' + "[" * (depth - 2) + "]" * (depth - 2) + "}}"
        return capped_server.http.post(RUN, content=body, headers=JSON).status_code

    assert [post(depth) for depth in (100, 101, 4_000_000)] == [202, 422, 422]


def test_a_body_of_a_million_mistakes(capped_server):
    for field in ({"history": [1] * 1_000_000}, {"history": [{}] * 1000}, dict.fromkeys(map(str, range(500_000)))):
        response = capped_server.http.post(RUN, json={"message": 1, **field})
        assert (response.status_code, len(response.content) < 10_000) == (422, True)


def test_large_messages_fill_the_journal_and_findings_stay(capped_server):
    body = json.dumps({"message": "x", "history": [{"role": "user", "content": "x" * 100_000}] * 90, "maxCredits": 1})
    for _ in range(100):
        assert capped_server.http.post(f"{RUN}?mode=sync", content=body, headers=JSON).status_code == 200
    state = capped_server.http.get("/_mock/sandboxes/default").json()
    assert state["requests"] - state["dropped"]["requests"] == limits.JOURNAL_BYTES // len(body)
    [finding] = capped_server.http.get("/_mock/sandboxes/default/findings").json()["findings"]
    assert finding["count"] == 100


def test_a_flood_of_sandbox_names(capped_server):
    def read(number):
        return capped_server.http.get(CREDITS, headers={"X-API-Key": f"k~default~{number}"})

    assert {read(number).status_code for number in range(limits.SANDBOXES - 1)} == {200}
    assert [read(0).status_code, read("one-more").status_code, read(0).status_code] == [200] * 3
    assert "evicted" in read(1).headers["x-mock-error"]
    assert len(capped_server.http.get("/_mock/sandboxes").json()["sandboxes"]) == limits.SANDBOXES


def test_a_flood_of_graph_ids(capped_server):
    def read(number):
        return capped_server.http.get(f"/v1/graphs/kg{number:016x}/audit/mutations?limit=1")

    assert {read(number).status_code for number in range(limits.UNLISTED_GRAPHS)} == {200}
    assert "1,000 unlisted graphs" in read(limits.UNLISTED_GRAPHS).headers["x-mock-error"]
    assert read(0).status_code == 200


def bomb(levels, merge=False):
    def level(number):
        aliases = f"[{', '.join([f'*a{number - 1}'] * 10)}]"
        return f"a{number}: &a{number} {f'{{<<: {aliases}}}' if merge else aliases}"

    return "stubs:\n- path: /x\n  json:\n" + "".join(
        f"    {line}\n" for line in ["a0: &a0 {k: v}", *map(level, range(1, levels))]
    )


def nested(depth):
    return "stubs: [{path: /x, json: " + "[" * (depth - 3) + "]" * (depth - 3) + "}]"


def aliased_depth(depth):
    return "stubs:\n- {path: /x, json: &a0 []}\n" + "".join(
        f"- {{path: /x, json: &a{n} [*a{n - 1}]}}\n" for n in range(1, depth - 3)
    )


@pytest.mark.parametrize(
    ("below", "past", "words"),
    [
        (lambda: bomb(6), lambda: bomb(30), "2,000,000 nodes"),
        (lambda: bomb(6, merge=True), lambda: bomb(30, merge=True), "2,000,000 nodes"),
        (lambda: nested(100), lambda: nested(101), "more than 100 deep"),
        (lambda: "", lambda: "[" * 5_000_000, "more than 100 deep"),
        (lambda: aliased_depth(100), lambda: aliased_depth(101), "more than 100 deep"),
        (lambda: "#".ljust(limits.SCENARIO_BYTES), lambda: "#".ljust(limits.SCENARIO_BYTES + 1), "larger than 20 MiB"),
        (lambda: "", lambda: f"description: &a {'x' * 10**6}\nstubs: [{{path: /x, json: [{'*a, ' * 5000}]}}]", "nodes"),
    ],
    ids=["aliases", "merges", "nesting", "endless-nesting", "nesting-by-alias", "size", "long-text-by-alias"],
)
def test_scenario_files(tmp_path, below, past, words):
    (tmp_path / "below.yaml").write_text(below())
    (tmp_path / "past.yaml").write_text(past())
    done = cli("validate", "below.yaml", "past.yaml", cwd=tmp_path, preexec_fn=capped)
    valid, refused = done.stdout.splitlines()
    assert (done.returncode, valid, words in refused, done.stderr) == (1, "below.yaml: valid", True, "")


def test_the_exact_count_of_nodes(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "SCENARIO_NODES", 7)
    (tmp_path / "s.yaml").write_text("use: []\nrevoked: [a, b]")
    assert Loader().load(tmp_path / "s.yaml").name == "s"
    assert Loader().load({"use": [], "revoked": ["a", "b"]}).name == "inline"
    (tmp_path / "s.yaml").write_text("use: []\nrevoked: [a, b, c]")
    for scenario in (tmp_path / "s.yaml", {"use": [], "revoked": ["a", "b", "c"]}):
        with pytest.raises(ScenarioError, match="more than 7 nodes"):
            Loader().load(scenario)


def test_the_depth_of_use(tmp_path):
    (tmp_path / "0.yaml").write_text("use: []")
    for number in range(1, limits.USE_DEPTH + 2):
        # Each file twice, which would take 2 to the 50 reads if a file were followed more than once.
        (tmp_path / f"{number}.yaml").write_text(f"use: [{number - 1}.yaml, {number - 1}.yaml]")
    assert len(Loader().load(tmp_path / "50.yaml").layers) == 51
    with pytest.raises(ScenarioError, match="more than 50 deep"):
        Loader().load(tmp_path / "51.yaml")


def test_har_size(tmp_path, monkeypatch):
    path = tmp_path / "huge.har"
    with path.open("wb") as file:
        file.truncate(limits.HAR_BYTES + 1)
    done = cli("check", path, preexec_fn=capped)
    assert (done.returncode, "larger than 500 MiB" in done.stderr) == (1, True)
    monkeypatch.setattr(limits, "HAR_BYTES", 2)
    path.write_text("{}")
    assert read_har(path) == b"{}"
    path.write_text("{ }")
    with pytest.raises(HarError):
        read_har(path)


@pytest.fixture
def lowered(monkeypatch):
    """A server of its own, with lower limits."""
    with ExitStack() as stack:

        def start(scenario="default", **figures):
            for name, figure in figures.items():
                assert hasattr(limits, name)
                monkeypatch.setattr(limits, name, figure)
            return stack.enter_context(Api(stack.enter_context(MockServer(scenario))))

        yield start


def test_the_oldest_go_first_and_totals_stay(lowered):
    api = lowered(
        script({"write": "remember", "credits": 1}, answer={"credits": 1}),
        RUNS=3,
        TRANSACTIONS=6,
        WRITTEN_AUDIT_ENTRIES=3,
        JOURNAL_ENTRIES=3,
    )
    runs = [api.sync(oops=1).json()["operation_id"] for _ in range(3)]
    assert set(api.mock.state()["dropped"].values()) == {0}
    runs.append(api.sync(oops=1).json()["operation_id"])
    assert api.mock.state()["dropped"] == {"requests": 1, "runs": 1, "transactions": 2, "audit_entries": 1}
    assert "dropped" in api.http.get(f"/v1/operations/{runs[0]}/status").headers["x-mock-error"]
    assert [entry["operation_id"] for entry in api.walk(since="2026-01-15T10:30:00Z")] == runs[:0:-1]
    listing = api.http.get(f"{CREDITS}/transactions").json()
    assert (listing["filtered_count"], listing["total_count"], listing["summary"]["ai_tokens"]["total_amount"]) == (
        6,
        8,
        8,
    )
    assert [(finding.rule, finding.count) for finding in api.mock.findings()] == [("unknown-field", 4)]
    assert api.mock.har()["log"]["_dropped"] == 4


def test_conduct_is_judged_across_what_the_journal_dropped(lowered):
    api = lowered(JOURNAL_ENTRIES=2)
    followed, _abandoned = api.start("First"), api.start("Second")
    api.poll(followed)
    assert [(finding.rule, finding.count) for finding in api.mock.findings()] == [("abandoned-run", 1)]


def test_a_dropped_run_ends_its_stream(lowered):
    api = lowered("stuck-run", RUNS=1)
    with api.stream(api.start()) as events:
        api.start()
        assert "operation_cancelled" in dict(events)


def test_the_byte_budgets_fall_on_the_heaviest_sandbox(lowered):
    heavy = lowered(script({"ask": "?"}), JOURNAL_BYTES=limits.MIB, STATE_BYTES=limits.MIB)
    with Api(heavy.mock.sandbox()) as quiet:
        quiet.sync()
        dropped = []
        for _ in range(4):
            heavy.resume(heavy.sync().json()["operation_id"], text="x" * 300_000)
            dropped.append(heavy.mock.state()["dropped"])
        assert [(each["runs"], each["requests"]) for each in dropped[2:]] == [(0, 0), (1, 2)]
        assert set(quiet.mock.state()["dropped"].values()) == {0}


def test_groups_of_findings(lowered):
    api = lowered(FINDING_GROUPS=3)
    for number in range(5):
        api.sync(**{f"field{number}": 1})
    assert [(finding.pointer, finding.count) for finding in api.mock.findings()][2:] == [("/field2", 1), (None, 2)]


def test_added_rules(lowered):
    mock = lowered(ADDED_RULES=1).mock
    for add, rule in ((mock.add_run, {}), (mock.add_fault, {"status": 500})):
        add(rule)
        with pytest.raises(ControlError, match="Reset it"):
            add(rule)


def test_unfinished_uploads(lowered):
    api = lowered(UPLOAD_BYTES=1000)
    head = f"POST {RUN} HTTP/1.1\r\nHost: x\r\nConnection: close\r\nContent-Length: 2000\r\n\r\n".encode()
    with raw_connection(api.url) as connection:
        connection.sendall(head + b" " * 1001)
        assert connection.recv(1000).startswith(b"HTTP/1.1 503")
    assert api.sync().status_code == 200


@pytest.mark.parametrize("sent", [b"", b"GET /v1/sta", f"POST {RUN} HTTP/1.1\r\nContent-Length: 9\r\n\r\n{{".encode()])
def test_a_stalled_client_is_dropped_and_a_waiting_one_is_not(lowered, sent):
    api = lowered("stuck-run", STALL_SECONDS=1)
    with api.stream(api.start()) as events, raw_connection(api.url) as stalled:
        stalled.sendall(sent)
        with suppress(ConnectionResetError):
            assert read_to_end(stalled) == b""
        api.mock.release()
        assert "operation_completed" in dict(events)


@pytest.mark.parametrize(
    ("count", "is_answered"), [(limits.PIPELINED_REQUESTS, True), (5 * limits.PIPELINED_REQUESTS, False)]
)
def test_pipelining(capped_server, count, is_answered):
    request, replies = b"GET /v1/status HTTP/1.1\r\n\r\n", b""
    with raw_connection(capped_server.url) as connection, suppress(ConnectionError):
        connection.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, limits.MIB)
        connection.sendall(request * (count - 1) + request.replace(b"\r\n", b"\r\nConnection: close\r\n", 1))
        replies = read_to_end(connection)
    assert (replies.count(b"200 OK") == count) == is_answered
