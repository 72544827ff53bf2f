"""Stubs: which requests they take, what they answer, and what a miss and a bad key are told."""

import logging
import re

import pytest
import yaml

from mockserver import ScenarioError
from mockserver.scenario.loader import Loader
from tests.support import LEDGER, ROOT, raw_connection, read_to_end

GRAPHQL = f"/extensions/{LEDGER}/graphql"


def graphql(operation, variables=None, **keys):
    body = {"operationName": operation, **({"variables": variables} if variables else {})}
    return {"method": "POST", "path": "/extensions/{graph}/graphql", "when": {"body": body}, **keys}


@pytest.mark.parametrize(
    ("wanted", "taken", "missed"),
    [
        ("a b", ["q=a+b", "q=a%20b&other=1"], ["q=A+B", "q=a+bc", ""]),
        (2, ["q=2", "q=2.0", "q=1&q=2"], ["q=20", "q=two", "q=", "q=" + "9" * 5000]),
        (1.10, ["q=1.10", "q=1.1"], ["q=1"]),
        (9007199254740993, ["q=9007199254740993"], ["q=9007199254740992"]),
        (True, ["q=true", "q=True"], ["q=1", "q=false"]),
        (None, ["", "other=1"], ["q=", "q=1"]),
        ("", ["q=", "q"], [""]),
        (["a", 2], ["q=a&q=2"], ["q=a", "q=2&q=a"]),
        ({"contains": "ŁÓD"}, ["q=in+łódź"], ["q=lodz", ""]),
        ({"equals": "010"}, ["q=010"], ["q=10"]),
        ({"regex": "^op_[0-9]+$"}, ["q=op_7"], ["q=op_x"]),
    ],
)
def test_a_condition_on_the_query(open_api, wanted, taken, missed):
    api = open_api({"stubs": [{"path": "/v1/orgs", "when": {"query": {"q": wanted}}}]})
    statuses = [api.http.get(f"/v1/orgs?{query}").status_code for query in (*taken, *missed)]
    assert statuses == [200] * len(taken) + [404] * len(missed)


def test_conditions_on_headers(open_api):
    when = {"headers": {"ACCEPT": {"contains": "csv"}, "X-Org": 7, "X-Debug": None}}
    api = open_api({"stubs": [{"path": "/x", "when": when, "text": "a,b"}, {"path": "/x", "json": "other"}]})
    sent = {"Accept": "text/csv", "x-org": "7"}
    changes = [{}, {"x-org": "8"}, {"X-Debug": "1"}, {"Accept": "*/*"}]
    assert [api.http.get("/x", headers=sent | each).text for each in changes] == ["a,b", *['"other"'] * 3]


def test_a_condition_on_a_key_holds_in_any_sandbox(open_api):
    api = open_api({"stubs": [{"path": "/x", "when": {"headers": {"X-API-Key": "mine"}}}]})
    replies = [api.http.get("/x", headers={"X-API-Key": api.mock.credential(key)}) for key in ("mine", "other")]
    assert [each.status_code for each in replies] == [200, 404]


def test_graphql_operations_are_told_apart_by_their_body(open_api):
    unnamed = {"method": "POST", "path": GRAPHQL, "when": {"body_text": "ledgerEntity"}, "json": "by text"}
    batch = {"method": "POST", "path": GRAPHQL, "when": {"body": [{"operationName": "Accounts"}]}, "json": "batch"}
    stubs = [graphql("Accounts", {"page": 2}, json="second"), graphql("Accounts", json="first"), unnamed, batch]
    api = open_api({"stubs": stubs})
    bodies = [
        {"operationName": "Accounts", "query": "...", "variables": {"page": 2, "size": 5}},
        {"operationName": "Accounts", "variables": {"page": "2"}},
        {"query": "{ ledgerEntity { id } }"},
        [{"operationName": "Accounts", "query": "..."}],
    ]
    assert [api.http.post(GRAPHQL, json=body).json() for body in bodies] == ["second", "first", "by text", "batch"]
    for content in (b"", b"{", b"\xff", b"null", b"[" * 5000):
        assert api.http.post(GRAPHQL, content=content).status_code == 404


def test_headers_and_text(open_api):
    headers = {"Content-Type": "text/csv", "Retry-After": 5, "Set-Cookie": ["a=1", "b=2"], "X-Request-ID": "mine"}
    stubs = [{"path": "/csv", "headers": headers, "text": "Łódź,売上\r\n"}, {"path": "/a%20b", "text": "<b>"}]
    api = open_api({"stubs": stubs})
    reply, plain = api.http.get("/csv"), api.http.get("/a b")
    assert reply.content == "Łódź,売上\r\n".encode()
    assert [reply.headers.get_list(name) for name in headers] == [["text/csv"], ["5"], ["a=1", "b=2"], ["mine"]]
    assert (plain.text, plain.headers["content-type"]) == ("<b>", "text/plain; charset=utf-8")
    assert plain.headers["x-request-id"] != "mine"


def test_replies_come_in_turn_in_each_sandbox(open_api):
    replies = [{"status": 503, "text": "busy", "times": 2}, {"json": 1, "headers": {"x-a": "own"}}, {"json": 2}]
    scenario = {"stubs": [{"path": "/job", "status": 202, "headers": {"X-A": "shared"}, "replies": replies}]}
    api, other = open_api(scenario), open_api(scenario)
    seen = [(each.status_code, each.text, each.headers["x-a"]) for each in (api.http.get("/job") for _ in range(5))]
    assert seen == [*[(503, "busy", "shared")] * 2, (202, "1", "own"), *[(202, "2", "shared")] * 2]
    api.mock.reset()
    assert (other.http.get("/job").text, api.http.get("/job").text) == ("busy", "busy")


def test_a_fault_does_not_use_up_a_reply(open_api):
    stub = {"path": "/job", "replies": [{"json": 1}, {"json": 2}]}
    api = open_api({"stubs": [stub], "faults": [{"status": 500, "times": 1}]})
    assert api.http.get("/job").status_code == 500
    assert [api.http.get("/job").json() for _ in range(2)] == [1, 2]


def test_an_emulated_route_gets_what_its_stubs_dont_take(open_api, caplog):
    stubs = [
        {"path": "/v1/graphs", "when": {"query": {"a": 1}}, "json": "by query"},
        {"path": "/v1/graphs", "times": 1, "json": "once"},
    ]
    with caplog.at_level(logging.WARNING, "mockserver"):
        api = open_api({"stubs": stubs})
    assert caplog.text.count("overrides the emulated GET /v1/graphs") == 1
    assert [api.http.get(path).json() for path in ("/v1/graphs", "/v1/graphs?a=1")] == ["once", "by query"]
    assert api.http.get("/v1/graphs").json()["graphs"][0]["graphId"] == LEDGER
    assert [each.nearest_miss for each in api.mock.requests()] == [None] * 3


def test_a_stub_for_a_write_that_is_not_declared_overrides_nothing(open_api, caplog):
    path = f"/extensions/roboledger/{LEDGER}/operations/close-period"
    api = open_api({"stubs": [{"method": "POST", "path": path, "json": "closed"}]})
    assert (api.http.post(path).json(), caplog.text) == ("closed", "")


MISSED = [
    graphql("Ledger", name="ledger"),
    graphql("Accounts", {"page": 2, "size": 5}, name="accounts"),
    {"name": "orgs", "path": "/v1/orgs/{id}/invoices", "when": {"query": {"year": 2025}}},
    {"name": "once", "path": "/once", "times": 1},
]


@pytest.mark.parametrize(
    ("method", "target", "body", "name", "reason"),
    [
        ("POST", GRAPHQL, {"operationName": "Leger"}, "ledger", 'wants body.operationName "Ledger", got "Leger"'),
        ("POST", GRAPHQL, {"operationName": "Accounts", "variables": {}}, "accounts", "variables.page 2, got none"),
        ("POST", GRAPHQL, None, "ledger", "wants a JSON body, got none"),
        ("GET", GRAPHQL, None, "ledger", "wants the method POST, got GET"),
        ("GET", "/v1/orgs/7/invoices?year=2024", None, "orgs", 'wants the query year 2025, got "2024"'),
        ("GET", "/v1/orgs/7/invoice", None, "orgs", 'wants the path "/v1/orgs/{id}/invoices"'),
        ("GET", "/v1/orgs/7/invoices/", None, "orgs", 'got "/v1/orgs/7/invoices/"'),
        ("GET", "/once", None, "once", "is used up after 1 request"),
    ],
)
def test_a_miss_names_the_nearest_stub(open_api, method, target, body, name, reason):
    api = open_api({"stubs": MISSED})
    api.http.get("/once")
    reply = api.http.request(method, target, json=body)
    assert reply.status_code == 404
    for text in (reply.json()["detail"], reply.headers["x-mock-error"]):
        assert f"The nearest stub, {name}, " in text
        assert reason in text
    assert api.mock.requests()[-1].nearest_miss["rule"] == name


def test_a_miss_shows_no_credential(open_api):
    when = {
        "headers": {"Cookie": "a=wanted-1"},
        "query": {"sig": "wanted-2"},
        "body": {"user": {"password": "wanted-3"}},
    }
    api = open_api({"stubs": [{"method": "POST", "path": "/x", "when": when}]})
    for body in ({"user": {"password": "given-3"}}, {"user": [{"password": "given-3"}]}):
        reply = api.http.post("/x?sig=given-2", json=body, headers={"Cookie": "a=given-1"})
        assert "wants the header cookie to have another value" in reply.text
        assert not re.search("wanted-|given-", reply.text + reply.headers["x-mock-error"])


@pytest.mark.parametrize(("method", "path"), [("GET", "/v1/orgs"), ("POST", "/v1/graphs"), ("PUT", '/é/"a", b: %25')])
def test_the_stub_that_a_404_suggests_works(open_api, method, path):
    detail = open_api({"stubs": MISSED}).http.request(method, path).json()["detail"]
    assert "nearest" not in detail
    stubbed = open_api(yaml.safe_load(re.search("`(.*)`", detail)[1]))
    assert stubbed.http.request(method, path).json() == {}


def test_the_stub_that_a_404_suggests_for_graphql_takes_only_that_operation(open_api):
    detail = open_api().http.post(GRAPHQL, json={"operationName": "Accounts"}).json()["detail"]
    stubbed = open_api(yaml.safe_load(re.search("`(.*)`", detail)[1])).http
    statuses = [stubbed.post(GRAPHQL, json={"operationName": name}).status_code for name in ("Accounts", "Other", 1)]
    assert statuses == [200, 404, 404]


def test_a_slow_regex_is_given_up(open_api, monkeypatch):
    monkeypatch.setattr("mockserver.scenario.patterns.REGEX_SECONDS", 0.05)
    api = open_api({"stubs": [{"name": "slow", "path": "/x", "when": {"query": {"q": {"regex": "^(a|aa)+$"}}}}]})
    reply = api.http.get("/x", params={"q": "a" * 200 + "!"})
    assert (reply.status_code, reply.json()["detail"].startswith("slow: The scenario's regex")) == (400, True)


def test_replies_keep_the_connection_whole(open_api):
    replies = [{"status": 204, "text": "ignored"}, {"status": 304, "json": 1}, {"text": "é", "headers": {"X-A": " b "}}]
    api = open_api({"stubs": [{"path": "/x", "replies": replies}]})
    request = f"GET /x HTTP/1.1\r\nHost: localhost\r\nX-API-Key: {api.mock.api_key}\r\n"
    with raw_connection(api.url) as connection:
        connection.sendall(f"{request}\r\n{request}\r\n{request}Connection: close\r\n\r\n".encode())
        parts = read_to_end(connection).split(b"\r\n\r\n")
    assert [part[:12] for part in parts] == [b"HTTP/1.1 204", b"HTTP/1.1 304", b"HTTP/1.1 200", "é".encode()]
    assert b"\r\nx-a: b\r\n" in parts[2]


@pytest.mark.parametrize(
    ("lines", "key", "remedy"),
    [
        ("query: {a: 1}", "query", "when"),
        ("when: {json: {a: 1}}", "when.json", "body"),
        ("body: hello", "body", "json"),
        ("when: {query: {a: {regex: '('}}}", "when.query.a.regex", "regular expression"),
        ("when: {query: {a: {}}}", "when.query.a", "one of equals, contains and regex"),
        ("when: {query: {a: []}}", "when.query.a", "null for none"),
        ("when: {body: text}", "when.body", ""),
        ("when: {headers: {'A:': b}}", "when.headers.A:", "without a colon"),
        ("text: 5", "text", "quotes"),
        ("replies: []", "replies", "List a reply"),
        ("replies: [{jsno: 1}]", "replies[0].jsno", 'Did you mean "json"?'),
        ("replies: [{json: 1, text: a}]", "replies[0]", "either json or text"),
        ("replies: [{status: 101}]", "replies[0].status", "at least 200"),
        ("replies: [{headers: {Transfer-Encoding: chunked}}]", "replies[0].headers.Transfer-Encoding", "Remove it"),
        ("headers: {content-LENGTH: 3}", "headers.content-LENGTH", "Remove it"),
        ("headers: {Connection: close}", "headers.Connection", "Remove it"),
        ("headers: {Content-Encoding: gzip}", "headers.Content-Encoding", "Remove it"),
        ('headers: {X-A: "a\\r\\nX-B: b"}', "headers.X-A", "one line"),
        ('headers: {X-A: [a, "b\\n"]}', "headers.X-A[1]", "one line"),
        ('headers: {"X-A\\n": a}', "headers.X-A\n", "X-Total-Count"),
        ("headers: {X-A: Łódź}", "headers.X-A", "ASCII"),
        ("headers: {X-A: 1.10}", "headers.X-A", "quotes"),
        ("headers: {X-A: a, x-a: b}", "headers.x-a", "Keep one"),
        ("headers: {Content-Type: text/csv; charset=latin-1}", "headers.Content-Type", "charset=utf-8"),
    ],
)
def test_a_bad_key_gets_its_line_and_a_remedy(tmp_path, lines, key, remedy):
    (tmp_path / "bad.yaml").write_text(f"stubs:\n- path: /x\n  {lines}\n", encoding="utf-8")
    with pytest.raises(ScenarioError) as caught:
        Loader().load(tmp_path / "bad.yaml")
    (problem,) = caught.value.problems
    assert (problem.file, problem.line, problem.key) == (str(tmp_path / "bad.yaml"), 3, f"stubs[0].{key}")
    assert remedy in problem.remedy


@pytest.mark.parametrize("segment", [":id", "<id>", "*", "{name}.csv"])
def test_another_tools_wildcard_gets_a_notice(open_api, caplog, segment):
    with caplog.at_level(logging.WARNING, "mockserver"):
        api = open_api({"stubs": [{"path": f"/files/{segment}"}, {"path": "/files/{id}/a:b"}]})
    assert caplog.text.count("write the whole segment as {name}") == 1
    assert (api.http.get(f"/files/{segment}").status_code, api.http.get("/files/7").status_code) == (200, 404)


def test_the_examples_in_the_docs_answer_as_described(open_api, tmp_path):
    page = (ROOT / "docs/stubs.md").read_text("utf-8")

    def serve(code):
        (tmp_path / "app.yaml").write_text(code)
        return open_api(tmp_path / "app.yaml").http

    plain, chosen = map(serve, re.findall(r"^```yaml\n(.*?)^```", page, re.DOTALL | re.MULTILINE))
    assert plain.get("/v1/orgs/7/invoices").json() == {"invoices": [], "total": 0}
    pages = [chosen.post(GRAPHQL, json={"operationName": "Accounts", "variables": {"page": n}}) for n in (1, 2)]
    assert "wants body.variables.page 2, got 1" in pages[0].json()["detail"]
    assert pages[1].json() == {"data": {"accounts": []}}
    export = chosen.get("/v1/orgs/7/export?year=2025", headers={"Accept": "text/csv"})
    assert (export.text, export.headers["x-total-count"]) == ("code,name\n1000,Cash\n", "1")


def test_a_stub_that_no_request_met_is_an_unused_rule(open_api):
    api = open_api({"stubs": [{"name": name, "path": f"/v1/{name}", "json": {}} for name in ("met", "unmet")]})
    api.http.get("/v1/met")
    findings = api.http.get(f"/_mock/sandboxes/{api.mock.name}/findings?enable=unused-rule").json()["findings"]
    assert [each["message"] for each in findings] == ['No request met the stub "unmet"']
