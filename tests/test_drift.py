"""`drift`, against a second mock on loopback in which changes are planted."""

import json
import re
import shlex
import socket
from dataclasses import dataclass
from xml.etree import ElementTree

import pytest
import yaml
from click.testing import CliRunner

from mockserver import create_app
from mockserver.cli import main
from mockserver.contract.operations import operations
from mockserver.drift import comparison
from tests.proxies import Serving
from tests.support import LEDGER, PLAIN, code_blocks

CLOSED, KEY = {"fallback": None}, "rfs_mock_admin"
RUNS = ("executeSpecificOperator", "streamOperationEvents", "getOperationStatus", "cancelOperation")


@dataclass
class Reply:
    status: int
    headers: dict
    text: str


def planted(change, scenario=CLOSED, dialect="service"):
    """A second mock. `change` gets each request's target, and may alter its reply."""
    app = create_app(scenario, dialect=dialect)

    async def changed(scope, receive, send):
        messages = []

        async def keep(message):
            messages.append(message)

        await app(scope, receive, keep)
        headers = {name.decode(): value.decode() for name, value in messages[0]["headers"]}
        reply = Reply(messages[0]["status"], headers, b"".join(each.get("body", b"") for each in messages).decode())
        change(f"{scope['path']}?{scope['query_string'].decode()}", reply)
        reply.headers["content-length"] = str(len(reply.text.encode()))
        pairs = [(name.encode(), value.encode()) for name, value in reply.headers.items()]
        await send({"type": "http.response.start", "status": reply.status, "headers": pairs})
        await send({"type": "http.response.body", "body": reply.text.encode()})

    serving = Serving(changed)
    serving.mock = app.state.mock
    return serving


def unchanged(target, reply):
    pass


def drift(url, *flags, only=None, key=KEY, graph=LEDGER):
    """With `only`, all other operations are skipped."""
    skipped = ["--skip", ",".join(sorted(set(operations()) - {"getGraphs", *only}))] if only else []
    arguments = ["drift", "--upstream", url, "--graph", graph, *skipped, *flags]
    return CliRunner().invoke(main, arguments, env={"ROBOSYSTEMS_API_KEY": key}, catch_exceptions=False)


def found_by(change, *only, spend=0, **settings):
    with planted(change, **settings) as upstream:
        done = drift(upstream.url, "--format", "json", "--spend", str(spend), only=only)
    return done.exit_code, json.loads(done.stdout)


@pytest.fixture(autouse=True)
def pauses(monkeypatch):
    """The pauses that were asked for. None is made."""
    asked = []

    async def note(seconds):
        asked.append(seconds)

    monkeypatch.setattr("mockserver.drift.side.sleep", note)
    return asked


@pytest.fixture(autouse=True, scope="module")
def own_mock_played_once():
    """What our own mock answers to the same probes is the same in each test."""
    play, played = comparison._play_mock, {}

    async def remembered(dialect, key, graph_id, graph, skipped, *, with_runs):
        same = (dialect, len(key), graph_id, graph.get("role"), with_runs)
        if same not in played:
            played[same] = await play(dialect, key, graph_id, graph, (), with_runs=with_runs)
        return played[same]

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(comparison, "_play_mock", remembered)
        yield


def test_an_unchanged_mock_passes_within_the_rate_limits_and_the_budget(dialect, pauses):
    with planted(unchanged, {**CLOSED, "rate_limits": True}, dialect) as upstream:
        done = drift(upstream.url, "--strict", "--spend", "50", "--format", "json")
        runs, requests = upstream.mock.runs(), upstream.mock.requests()
    report = json.loads(done.stdout)
    assert (done.exit_code, report["dialect"], report["findings"]) == (0, dialect, [])
    assert report["checked"] == len(requests) > 100
    assert (pauses, [each.url for each in requests if each.status == 429]) == ([], [])
    assert (len(runs), 0 < report["credits_spent"] <= 50) == (2, True)
    assert {each.path.rpartition("/")[2] for each in requests if each.operation_id and each.method == "POST"} == {
        "analyst"
    }


def test_by_default_it_changes_nothing_and_sends_only_what_the_dry_run_lists():
    """Even on a service that lets anybody in."""
    with planted(unchanged, {"anonymous": "user_admin"}) as upstream:
        listed = drift(upstream.url, "--dry-run", key="")
        assert upstream.mock.requests() == []
        drift(upstream.url)
        requests = upstream.mock.requests()
        assert upstream.mock.runs() == []
    others = sorted((each.path.rpartition("/")[2], each.status) for each in requests if each.method != "GET")
    assert others == [("analyst", 422), ("cypher", 200), ("operator", 422)]
    assert (listed.exit_code, len(listed.output.splitlines()) >= len(requests), "a run that is" in listed.output) == (
        0,
        True,
        False,
    )


@pytest.mark.parametrize(("who", "graph"), [("viewer", "sec"), ("member", PLAIN)])
def test_another_role_or_kind_of_graph_is_no_difference(who, graph):
    with planted(unchanged) as upstream:
        done = drift(upstream.url, "--dialect", "service", "--strict", key=f"rfs_mock_{who}", graph=graph)
    assert done.exit_code == 0, done.output


def status(path, before, after):
    def change(target, reply):
        if re.search(path, target) and before in (None, reply.status):
            reply.status, reply.text = after, '{"detail": "No"}'

    return change


def text(pattern, replacement, path=""):
    def change(target, reply):
        if re.search(path, target):
            reply.text = re.sub(pattern, replacement, reply.text)

    return change


def header(name, value=None):
    def change(target, reply):
        if reply.headers.pop(name, None) and value:
            reply.headers[name] = value

    return change


def entries(edit, path="mutations"):
    def change(target, reply):
        if re.search(path, target) and reply.status == 200:
            page = json.loads(reply.text)
            reply.text = json.dumps({**page, "entries": edit(page["entries"])})

    return change


AUDIT, CREDITS = ("listGraphMutations",), ("getCreditSummary",)
HISTORY = ("listOperatorRuns", "getOperatorRun")
RENAMED = text("hit_credit_ceiling", "hit_ceiling")
SWAPPED = text(r"(?s)(event: operation_completed.*)(event: stream_end.*)", r"\2\1")
# The change, the operations that it is in, and the kind and words of what must be found.
BREAKING = {
    "a route is gone": (status("/members", None, 404), ["listGraphMembers"], "route-gone", "/members"),
    "a write is gone": (status("/remember", None, 404), ["remember"], "route-gone", "POST /v1/graphs"),
    "the list of graphs is gone": (status(r"graphs\?", None, 404), CREDITS, "route-gone", "GET /v1/graphs"),
    "a 401 became a 403": (status("", 401, 403), CREDITS, "status", "upstream 403 with detail, mock 401"),
    "a 422 became a 400": (status("", 422, 400), AUDIT, "status", "upstream 400"),
    "a limit was lowered": (status("limit=1$", 200, 422), AUDIT, "status", "for a page of one"),
    "a route crashes": (status("usage", 200, 500), ["getGraphUsage"], "status", "upstream 500"),
    "no challenge": (header("www-authenticate"), CREDITS, "header", "www-authenticate"),
    "another media type": (header("content-type", "text/plain"), CREDITS, "header", "upstream text/plain"),
    "a required field is gone": (text('"occurred_at"', '"at"'), AUDIT, "missing-field", "/entries/*/occurred_at"),
    "an optional field is gone": (text('"object_ids"', '"ids"'), AUDIT, "missing-field", "/entries/*/object_ids"),
    "a number became a text": (text(r'(_balance":)([\d.]+)', r'\1"\2"'), CREDITS, "changed-type", "upstream a string"),
    "a new status": (text('"completed"', '"done"'), AUDIT, "new-value", "upstream done"),
    "a detail became an object": (
        text(r'"detail":("[^"]*")', r'"detail":{"m":\1}'),
        CREDITS,
        "changed-type",
        "/detail",
    ),
    "oldest first": (entries(lambda page: page[::-1]), AUDIT, "behaviour", "newest comes first"),
    "the limit is ignored": (entries(lambda page: page * 2, "limit"), AUDIT, "behaviour", "number of items"),
    "a page is lost": (entries(lambda page: [], "cursor"), AUDIT, "behaviour", "goes on where"),
    "paging ends early": (text(r'"next_cursor":"[^"]*"', '"next_cursor":null'), AUDIT, "behaviour", "leads on"),
    "paging never ends": (text('"next_cursor":null', '"next_cursor":"x"'), AUDIT, "behaviour", "list ends"),
    "an operator is gone": (text('"author":{', '"writer":{'), ["listOperators"], "behaviour", "lists author"),
    "a flag is renamed in records": (RENAMED, HISTORY, "missing-field", "/result/hit_credit_ceiling"),
    "a mapping's reason is gone": (
        text(r'"passes":1,"stop_reason"', '"passes":1,"why"'),
        HISTORY,
        "missing-field",
        "/result/stop_reason",
    ),
    "a link leads elsewhere": (text("/stream", "/events"), RUNS, "behaviour", "_links.stream"),
    "a run has no id": (
        text(r'"operation_id":"\w+"', '"operation_id":null', "sync"),
        RUNS,
        "behaviour",
        "names the run",
    ),
    "an error has another code": (text(r'"code":"\w+"', '"code":"BAD"'), AUDIT, "behaviour", "upstream bad"),
    "a flag is renamed": (RENAMED, RUNS, "missing-field", "/metadata/hit_credit_ceiling"),
    "a flag is never set": (text('ceiling":true', 'ceiling":false'), RUNS, "behaviour", "hit_credit_ceiling"),
    "a link is gone": (text('"_links"', '"links"'), RUNS, "missing-field", "/_links"),
    "events change places": (SWAPPED, RUNS, "behaviour", "stream_end, operation_completed"),
    "an event is renamed": (text("operation_completed", "done"), RUNS, "behaviour", "order of the events"),
    "an event loses a field": (text('"sequence_number"', '"n"'), RUNS, "missing-field", "/sequence_number"),
}


@pytest.mark.parametrize("name", BREAKING)
def test_a_change_that_would_break_a_client_fails(name):
    change, only, rule, words = BREAKING[name]
    code, report = found_by(change, *only, spend=100 * (only is RUNS))
    told = [
        "{operation} {request} {message} {pointer} upstream {upstream}, mock {mock}".format(**each)
        for each in report["findings"]
        if (each["rule"], each["severity"]) == (rule, "error") and each["remedy"]
    ]
    assert (code, any(words in each for each in told)) == (1, True), report


def test_a_401_that_became_a_403_is_not_taken_for_the_other_dialect():
    code, report = found_by(status("/credits", 401, 403), *CREDITS, *AUDIT, dialect="reference")
    assert (code, report["dialect"]) == (1, "reference")
    assert [each["count"] for each in report["findings"] if each["rule"] == "status"] == [3]


def test_a_bad_key_that_gets_in_fails(dialect):
    code, report = found_by(unchanged, *CREDITS, scenario="default", dialect=dialect)
    assert (code, report["findings"][0]["rule"]) == (1, "lets-in")


@pytest.mark.parametrize(
    ("change", "only", "rule"),
    [
        (text('"surface"', '"region":"eu","surface"'), AUDIT, "new-field"),
        (text('"hit_step_limit"', '"model":"m","hit_step_limit"'), RUNS, "new-field"),
        (text("event: stream_end", "event: usage\ndata: {}\n\nevent: stream_end"), RUNS, "new-event"),
    ],
    ids=range(3),
)
def test_something_new_is_a_note(change, only, rule):
    code, report = found_by(change, *only, spend=100)
    assert (code, {(each["rule"], each["severity"]) for each in report["findings"]}) == (0, {(rule, "note")})


@pytest.mark.parametrize(("spend", "runs"), [(0, 0), (19, 0), (45, 1), (100, 2)])
def test_runs_keep_to_the_budget(spend, runs):
    costly = {"steps": [{"tool": "t", "credits": 10, "repeat": 9}], "answer": {"credits": 9}}
    with planted(unchanged, {**CLOSED, "runs": [costly]}) as upstream:
        report = json.loads(drift(upstream.url, "--spend", str(spend), "--format", "json", only=RUNS).stdout)
        assert (len(upstream.mock.runs()), report["credits_spent"], report["passed"]) == (runs, 19 * runs, True)


@pytest.mark.parametrize(
    ("more", "words"),
    [
        ({"graphs": [{"id": LEDGER, "credits": 0}]}, "too few credits"),
        ({"runs": [{"steps": [{"fail": "No model"}]}]}, "the run failed"),
        ({"runs": [{"steps": [{"tool": "t", "credits": 500}]}]}, "--spend 100 was passed"),
        ({"faults": [{"route": "executeSpecificOperator", "status": 504}]}, "the reply was 504"),
    ],
    ids=range(4),
)
def test_a_run_that_goes_wrong_is_neither_a_pass_nor_a_difference(more, words):
    code, report = found_by(unchanged, *RUNS, spend=100, scenario={**CLOSED, **more})
    assert (code, report["findings"], words in " ".join(report["missing_evidence"])) == (2, [], True)


@pytest.mark.parametrize(
    ("fault", "code", "waited"),
    [
        ({"status": 429, "retry_after": 7, "times": 2}, 0, [7, 7]),
        ({"status": 503, "retry_after": 3, "times": 1}, 0, [3]),
        ({"status": 429, "retry_after": 7}, 2, [7, 7]),
        ({"status": 429, "retry_after": 3600}, 2, []),
    ],
    ids=range(4),
)
def test_retry_after_is_honoured(fault, code, waited, pauses):
    scenario = {**CLOSED, "faults": [{"route": "listGraphMembers", **fault}]}
    assert (found_by(unchanged, "listGraphMembers", scenario=scenario)[0], pauses) == (code, waited)


def test_a_429_without_retry_after_fails_and_still_gets_a_pause(pauses):
    scenario = {**CLOSED, "faults": [{"route": "listGraphMembers", "status": 429, "times": 1}]}
    code, report = found_by(header("retry-after"), "listGraphMembers", scenario=scenario)
    assert (code, [each["pointer"] for each in report["findings"]], pauses) == (1, ["retry-after"], [60])


def test_it_waits_before_it_would_pass_a_rate_limit(pauses):
    """The three attempts at each probe of the stream are more than five."""
    found_by(status("stream", None, 500), "streamOperationEvents")
    assert 50 < max(pauses) <= 60


@pytest.mark.parametrize(
    ("path", "settings", "words"),
    [
        ("", {"key": "rfs_wrong"}, "refuses this key"),
        ("", {"graph": "kg" + "7" * 18}, "refuses this key"),
        ("", {"key": " \r\n"}, "Set ROBOSYSTEMS_API_KEY"),
        ("", {"key": "a\nb"}, "Set ROBOSYSTEMS_API_KEY"),
        ("", {"graph": "books"}, "--graph"),
        ("/v1", {}, "Check --upstream"),
    ],
    ids=range(6),
)
def test_a_wrong_setting_is_named(path, settings, words):
    with planted(unchanged) as upstream:
        done = drift(upstream.url + path, **settings)
    assert (done.exit_code, words in done.output, "Passed" in done.output) == (2, True, False)


def test_the_upstream_has_no_default_and_must_be_up():
    assert "Missing option '--upstream'" in CliRunner().invoke(main, ["drift", "--graph", LEDGER]).output
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        done = drift(f"http://127.0.0.1:{unused.getsockname()[1]}", "--format", "junit")
    assert (done.exit_code, "can't reach" in ElementTree.fromstring(done.stdout).find(".//failure").text) == (2, True)


@pytest.mark.parametrize("form", ["text", "json", "junit"])
def test_no_credential_or_data_reaches_a_report(form, tmp_path):
    private = ("rfs" + "0123abcd" * 8, "kg00000000000000aa", "ann@example.org", "Secret Books", "user_ann")
    key, graph, email, name, user = private
    scenario = {
        **CLOSED,
        "users": [{"id": user, "email": email, "api_keys": [key]}],
        "graphs": [{"id": graph, "name": name, "roles": {user: "admin"}}],
    }

    def leaks(target, reply):
        reply.headers["content-type"] = f"text/{key}"
        text('"role":"admin"', f'"role":"{name}","{email}":"{key}","{key}":1', "members")(target, reply)
        if reply.status == 401:
            reply.status, reply.text = 400, json.dumps({"detail": key, email: name, graph: 1})

    with planted(leaks, scenario) as upstream:
        flags = ["--format", form, "--output", str(tmp_path / "report")]
        done = drift(upstream.url, *flags, only=["listGraphMembers"], key=key, graph=graph)
    shown = done.output + (tmp_path / "report").read_text()
    assert (done.exit_code, "new-value" in shown, [each for each in private if each in shown]) == (1, True, [])


def test_the_example_in_the_docs():
    scenario = yaml.safe_load(code_blocks("docs/drift.md", "yaml")[0])
    command = next(line for line in code_blocks("docs/drift.md", "sh")[1].splitlines() if "mockserver drift" in line)
    variable, _, *arguments = shlex.split(command)
    with planted(unchanged, scenario, "reference") as upstream:
        arguments = [upstream.url if each.startswith("http") else each for each in arguments]
        done = CliRunner().invoke(main, arguments, env=dict([variable.split("=")]))
    assert (done.exit_code, code_blocks("docs/drift.md", "txt")[0] in done.output) == (1, True), done.output
