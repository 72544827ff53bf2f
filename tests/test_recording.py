"""`proxy --record`: what a recording replays, what it keeps out, and that no file is lost."""

import gzip
import json
import queue
import re
import resource
import signal
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from copy import copy
from itertools import islice

import httpx
import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st
from robosystems_client.clients.operator_client import OperatorRunError
from watchfiles import watch

from mockserver import MockServer, limits
from mockserver.proxy.recording import Recorder
from mockserver.proxy.recording_file import RecordingFile
from mockserver.scenario.loader import Loader
from mockserver.traffic.records import log_line
from tests.proxies import RunningProxy, exchange_of, recorded, reply, scripted_upstream
from tests.proxies import replay as replay
from tests.support import APPLE, LEDGER, RUN, Api, bearer, script

KEY = "rfs" + "0123abcd" * 8
GRAPH = f"/v1/graphs/{LEDGER}"


@pytest.fixture
def through(spawn, server):
    """Starts a proxy to the shared server; returns it, and an Api that reaches a sandbox through it."""

    def start(upstream, *args, **settings):
        proxy = spawn("proxy", "--upstream", server.url, *args, **settings)
        return proxy, Api(upstream.mock, proxy.url)

    return start


RULES = [
    {"when": {"message": "first"}, "times": 1, "answer": {"content": "1e3", "metadata": {"no": "0o7", "<<": 1}}},
    {"when": {"message": "echo"}, "answer": {"content": f"Your key is {KEY}"}},
    {"when": {"message": "slow"}, "queued": "55s"},
    {"when": {"message": "long"}, "steps": [{"tool": "t", "takes": 20, "repeat": 4}]},
    {"when": {"message": "capped"}, "max_credits": 9, "steps": [{"tool": "t", "repeat": 4}]},
    {"when": {"message": "endless"}, "steps": [{"tool": "t", "repeat": 9}]},
    {"when": {"message": "breaks"}, "steps": [{"write": "a", "error": "X"}, {"write": "b"}, {"fail": "It broke"}]},
    {"when": {"message": "asks"}, **script({"tool": "t"}, {"ask": "Sure?"}, {"write": "remember"})["runs"][0]},
]


def session(api):
    """All that a client sees of answers, progress and audit entries."""
    seen = [api.walk(limit=200)]

    def on_progress(message, percent):
        seen.append((message, percent))
        if "waiting for input" in message:
            api.resume(api.mock.runs()[0]["operation_id"])

    def ask(message, **settings):
        try:
            result = api.ask(message, on_progress=on_progress, **settings)
        except OperatorRunError as error:
            seen.append((error.message, error.writes, api.walk(operation_id=error.operation_id)))
        else:
            seen.append({**vars(result), "timestamp": None})

    for message in (APPLE, "first", "first", "capped", "endless", "breaks"):
        ask(message)
    ask("Anything", context={"max_credits": 6}, mode="extended")
    ask("Something", wait="sync")
    ask("slow", wait="sync")
    ask("long", wait="sync")
    ask("Add a vendor", operator="author")
    ask("Map it", operator="mapping", mode="extended", context={"mapping_id": "m"})
    run = api.start("asks")
    seen.append([(name, data.get("message")) for name, data in api.events(run)])
    api.resume(run)
    seen.append([(name, data.get("message")) for name, data in api.events(run)])
    return [*seen, api.walk(limit=200)]


def test_a_recording_replays_the_same_answers_progress_and_audit(open_api, server, tmp_path, dialect):
    upstream = open_api({"runs": RULES, "graphs": [{"id": LEDGER, "audit": {"generate": 60}}]}, dialect=dialect, seed=5)
    with RunningProxy(server.url) as proxy, Api(upstream.mock, proxy.url) as api:
        recorded = session(api)
        api.sync("echo", headers={"X-API-Key": api.mock.credential(KEY)})
    recording = proxy.recording()
    assert recording.left_out == {}
    (tmp_path / "recorded.yaml").write_bytes(recording.content)
    text = (tmp_path / "recorded.yaml").read_text()
    assert ("0123abcd0123" in text, "rfs_mock_admin" in text, "Your key is rfs***" in text) == (False, False, True)

    with MockServer(tmp_path / "recorded.yaml") as mock, Api(mock) as replay:
        assert session(replay) == recorded
        assert mock.findings() == []
        again = replay.sync("Add a vendor", f"{RUN}/author").json()
        assert len(replay.walk(operation_id=again["operation_id"])) == 2
        assert len({entry["id"] for entry in replay.walk()}) == len(recorded[-1]) + 2


def test_two_runs_with_one_id_keep_their_own_answers(open_api, replay, server):
    lives = [("First?", "One."), ("Second?", "Two."), ("Second?", "Three.")]
    ids = set()
    with RunningProxy(server.url) as proxy:
        for (question, answer), is_sync in zip(lives, (True, False, True), strict=True):
            upstream = open_api(script({"write": "remember"}, answer={"content": answer}))
            with Api(upstream.mock, proxy.url) as api:
                run = api.sync(question).json()["operation_id"] if is_sync else api.start(question)
                api.events(run)
                api.walk(operation_id=run)
                ids.add(run)
    api = replay(proxy.recording())
    replies = [api.sync(question).json() for question, _ in lives]
    assert (len(ids), [each["content"] for each in replies]) == (1, ["One.", "Two.", "Three."])
    assert [api.status(each["operation_id"])["result"]["content"] for each in replies] == ["One.", "Two.", "Three."]
    assert [len(api.walk(operation_id=each["operation_id"])) for each in replies] == [1, 1, 1]


def test_a_deduplicated_run_is_one_run(open_api, server):
    with RunningProxy(server.url) as proxy, Api(open_api(dialect="service").mock, proxy.url) as api:
        assert api.start() == api.start() == api.sync().json()["operation_id"]
    assert len(yaml.safe_load(proxy.recording().content)["runs"]) == 1


# The rest of the API

WORLD = {
    "users": [
        {"id": "user_ci", "name": "CI", "email": "ci@example.org", "password": "correct horse 1"},
        {"id": "user_new", "email": "new@example.org"},
    ],
    "graphs": [{"id": LEDGER, "name": "Books", "tier": "ladybug-large", "roles": {"user_ci": "admin"}}],
    "writes": [
        {"operation": "close-period", "when": {"body": {"period": "2099-01"}}, "error": {"detail": "Not yet"}},
        {"operation": "close-period", "result": {"id": "per_1", "closed": True}},
    ],
    "queries": [
        {"when": {"parameters": {"n": 1}}, "rows": [{"name": "Cash", "key": "us-gaap:Cash"}]},
        {"when": {"query": "broken"}, "error": {"detail": "Parser exception"}},
    ],
}


def app_session(api):
    """What a signed-in app sees of the newer routes, less the ids and times that each sandbox makes for itself."""
    seen, tokens = [], []

    def call(method, path, *keys, **request):
        response = api.http.request(method, path, **request)
        body = response.json() if response.content else {}
        seen.append((path, response.status_code, {key: body.get(key) for key in ("detail", *keys)}))
        tokens.extend(filter(None, [body.get("token")]))
        if "token" in body:
            api.http.headers["Authorization"] = f"Bearer {body['token']}"
        return body

    del api.http.headers["X-API-Key"]
    login = {"email": "ci@example.org", "password": api.mock.credential("correct horse 1")}
    call("POST", "/v1/auth/login", "user", "expires_in", json=login)
    call("GET", "/v1/auth/me", "id", "email", "name")
    seen.append([(each["graphId"], each["graphName"]) for each in call("GET", "/v1/graphs")["graphs"]])
    call("PUT", "/v1/user/selected-graph", "data", json={"graph_id": LEDGER})
    call("GET", f"{GRAPH}/limits", "graph_tier", "rate_limits")
    call("GET", f"{GRAPH}/usage", "time_range")
    call("POST", f"{GRAPH}/members", "user_id", "role", json={"user_id": "user_new"})
    seen.append({each["user_id"]: each["role"] for each in call("GET", f"{GRAPH}/members")["members"]})
    call("PUT", f"{GRAPH}/members/user_new", "role", json={"role": "viewer"})
    call("DELETE", f"{GRAPH}/members/user_new")

    for message in ("What is our cash?", "And last year?"):
        run = call("POST", f"{RUN}?mode=sync", "content", "operation_id", json={"message": message, "thread_id": "t1"})
    call("POST", "/v1/auth/refresh", "user")
    call("GET", f"{GRAPH}/audit/runs/{run['operation_id']}", "question", "answer", "history", "credits_consumed")
    seen.append([(each["title"], each["run_count"]) for each in call("GET", f"{GRAPH}/audit/threads")["threads"]])
    listed = call("GET", f"{GRAPH}/audit/runs?limit=5")["runs"]
    seen.append([(each["operation_id"], each["answer"]) for each in listed])
    call("GET", f"{GRAPH}/audit/runs/{listed[-1]['operation_id']}", "question", "answer")

    operations, once = f"/extensions/roboledger/{LEDGER}/operations", {"Idempotency-Key": "once"}
    for _ in range(2):
        vendor = {"agent_type": "vendor", "name": "Example Supplies"}
        call("POST", f"{operations}/create-agent", "result", "idempotentReplay", json=vendor, headers=once)
    call("POST", f"{GRAPH}/operations/remember", "result", json={"text": "Pay in 30 days"})
    for period in ("2025-12", "2099-01"):
        call("POST", f"{operations}/close-period", "result", json={"period": period})
    mapping = call("POST", f"{operations}/auto-map-elements", "operationId", json={"mapping_id": "m"})["operationId"]
    seen.append(
        [(name, data.get("message"), data.get("result", {}).get("mapped")) for name, data in api.events(mapping)]
    )
    for query, parameters in [("MATCH (a) RETURN a.name", None), ("MATCH (a) RETURN a.name", {"n": 1}), ("broken", {})]:
        call("POST", f"{GRAPH}/query/cypher", "data", "columns", json={"query": query, "parameters": parameters})
    seen.append(sorted((each["operation_name"], each["status"], each["object_ids"]) for each in api.walk(limit=200)))
    call("POST", "/v1/auth/logout", "message")
    call("GET", "/v1/auth/me")
    return seen, tokens


@pytest.mark.parametrize("past_entries", [0, 40])
def test_a_signed_in_app_is_checked_and_replays(open_api, replay, server, dialect, past_entries):
    graphs = [{**WORLD["graphs"][0], "audit": {"generate": past_entries}}]
    upstream = open_api({**WORLD, "graphs": graphs}, dialect=dialect, seed=3)
    with RunningProxy(server.url) as proxy, Api(upstream.mock, proxy.url) as api:
        recorded, tokens = app_session(api)
    assert [each[1] for each in recorded if isinstance(each, tuple) and each[1] >= 400] == [400, 400, 401]
    assert (proxy.report().findings, proxy.report().gaps(strict=True), proxy.report().counts["skipped"]) == ([], {}, 0)
    recording = proxy.recording()
    shown = "\n".join([recording.content.decode(), *map(log_line, proxy.exchanges)])
    assert [secret for secret in ("correct horse", *tokens) if secret in shown] == []
    assert ("stubs:" in shown, recording.left_out) == (past_entries > 0, {})
    again = replay(recording)
    assert app_session(again)[0] == recorded
    assert again.mock.findings() == []


def test_a_token_from_before_the_recording_is_its_users(open_api, replay, server):
    with RunningProxy(server.url) as proxy:
        token = open_api({"users": [{"id": "user_ci", "name": "CI", "tokens": ["pasted-token"]}]}).mock.credential
        me = proxy.http.get("/v1/auth/me", headers={"Authorization": f"Bearer {token('pasted-token')}"}).json()
    api = replay(proxy.recording())
    headers = {"Authorization": f"Bearer {api.mock.credential('pasted-token')}"}
    assert api.http.get("/v1/auth/me", headers=headers).json() == me


BOOKS, OTHER_BOOKS, PRIVATE = (f"kg{number:018x}" for number in (10, 11, 12))
COMPANY = {
    "use": [],
    "users": [
        {"id": "user_ann", "email": "ann@example.org", "api_keys": ["rfs_of_ann"], "selected_graph": OTHER_BOOKS},
        {"id": "user_bob", "email": "bob@example.org", "api_keys": ["rfs_of_bob"]},
    ],
    "graphs": [
        {"id": BOOKS, "name": "Books", "roles": {"user_ann": "viewer", "user_bob": "admin"}},
        {"id": "sec", "roles": {"user_ann": "viewer"}},
        {"id": OTHER_BOOKS, "roles": {"user_ann": "member"}},
        {"id": PRIVATE, "roles": {"user_bob": "admin"}},
    ],
}


def sign_in(api, name):
    login = {"email": f"{name}@example.org", "password": api.mock.credential("correct horse 1")}
    return api.http.post("/v1/auth/login", json=login).json()


def headers_of(api, way, name):
    api.http.headers.pop("X-API-Key", None)
    if way == "key":
        return {"X-API-Key": api.mock.credential(f"rfs_of_{name}")}
    return bearer(sign_in(api, name)["token"])


def remember(api, headers):
    return api.http.post(f"/v1/graphs/{BOOKS}/operations/remember", json={"text": "A"}, headers=headers).status_code


@pytest.mark.parametrize(("way", "names"), [("key", ["ann"]), ("sign-in", ["ann"]), ("sign-in", ["ann", "bob"])])
def test_each_caller_gets_their_own_graphs_and_roles_again(open_api, replay, server, way, names):
    def seen_by(api, name):
        headers = headers_of(api, way, name)
        api.http.get("/v1/graphs/sec/credits", headers=headers)  # used before it is listed
        return api.http.get("/v1/graphs", headers=headers).json(), remember(api, headers)

    with RunningProxy(server.url) as proxy, Api(open_api(COMPANY).mock, proxy.url) as api:
        recorded = [seen_by(api, name) for name in names]
    assert (recorded[0][0]["selectedGraphId"], recorded[0][1]) == (OTHER_BOOKS, 403)
    again = replay(proxy.recording())
    assert ([seen_by(again, name) for name in names], again.mock.graph_id) == (recorded, OTHER_BOOKS)


def test_what_any_of_several_keys_did_works_again(open_api, replay, server):
    with RunningProxy(server.url) as proxy, Api(open_api(COMPANY).mock, proxy.url) as api:
        api.http.get("/v1/graphs", headers=headers_of(api, "key", "ann"))
        assert remember(api, headers_of(api, "key", "bob")) == 200
    again = replay(proxy.recording())
    assert remember(again, headers_of(again, "key", "bob")) == 200


def test_a_replayed_list_of_members_has_nobody_of_the_demo(open_api, replay, server):
    def members(api):
        listed = api.http.get(f"/v1/graphs/{BOOKS}/members", headers=headers_of(api, "sign-in", "bob")).json()
        return {each["email"]: each["role"] for each in listed["members"]}

    with RunningProxy(server.url) as proxy, Api(open_api(COMPANY).mock, proxy.url) as api:
        members(api)
    assert members(replay(proxy.recording())) == {"ann@example.org": "viewer", "bob@example.org": "admin"}


def test_a_sign_in_with_a_second_factor_replays(replay):
    ann, token = {"id": "user_ann", "email": "ann@example.org"}, "eyJhbGciOiJIUzI1NiJ9.e30.c2lnbmF0dXJl"
    demand = {"user": ann, "status": "mfa_required", "mfa_token": SECRET}
    recording = recorded(
        exchange_of("/v1/auth/login", demand, body={"email": ann["email"], "password": "correct horse 1"}),
        exchange_of("/v1/auth/mfa/verify", {"token": token}, body={"mfa_token": SECRET, "code": "123456"}),
    )
    assert [each for each in (SECRET, token, "123456", "horse") if each.encode() in recording.content] == []
    api = replay(recording)
    asked = sign_in(api, "ann")
    given = api.http.post("/v1/auth/mfa/verify", json={"mfa_token": asked["mfa_token"], "code": "000000"}).json()
    me = api.http.get("/v1/auth/me", headers=bearer(api.mock.credential(given["token"]))).json()
    assert (asked["status"], me["id"]) == ("mfa_required", "user_ann")


def test_a_recording_is_open_to_faults(open_api, server, tmp_path):
    asked = {"url": f"{GRAPH}/query/cypher", "json": {"query": "MATCH (a) RETURN a", "parameters": {"n": 1}}}
    with RunningProxy(server.url) as proxy, Api(open_api(WORLD).mock, proxy.url) as api:
        rows = api.http.post(**asked).json()["data"]
    (tmp_path / "recorded.yaml").write_bytes(proxy.recording().content)
    (tmp_path / "flaky.yaml").write_text("use: [./recorded.yaml]\nfaults: [{route: query, times: 1, status: 503}]")
    flaky = open_api(tmp_path / "flaky.yaml").http
    assert (flaky.post(**asked).status_code, flaky.post(**asked).json()["data"]) == (503, rows)


# Other routes

GRAPHQL = f"/extensions/{LEDGER}/graphql"
OTHER_ROUTES = [
    {"path": "/v1/orgs", "when": {"query": {"page": 2}}, "json": [2], "headers": {"X-Total-Count": 2}},
    {"path": "/v1/orgs", "json": [1, "1e3", "no", 1e-7, None, {"<<": "\N{LINE SEPARATOR}\x85 😀\n"}]},
    {"method": "POST", "path": GRAPHQL, "when": {"body": {"operationName": "A", "variables": {"n": 1}}}, "json": 1},
    {"method": "POST", "path": GRAPHQL, "when": {"body": {"operationName": "A"}}, "json": None},
    {"method": "POST", "path": GRAPHQL, "json": {"errors": []}, "status": 400},
    {"path": "/job", "replies": [{"status": 202, "json": "wait", "times": 2}, {"json": "done"}]},
    {"path": "/{any}/export", "headers": {"Content-Type": "text/csv; charset=utf-8"}, "text": "Łódź,売上\r\n"},
    {"method": "DELETE", "path": "/job", "status": 204},
    {"method": "POST", "path": "/v1/graphs/{g}/operations/backup", "status": 202, "json": {"status": "pending"}},
]


def other_routes(api):
    requests = [
        *[("GET", target, None) for target in ("/v1/orgs", "/v1/orgs?page=2", "/%7Ba%7D%3F/export", *["/job"] * 4)],
        *[("POST", GRAPHQL, {"operationName": "A", "query": "a", **more}) for more in ({}, {"variables": {"n": 1}})],
        *[("POST", GRAPHQL, {"query": "b"}), ("DELETE", "/job", None), ("POST", f"{GRAPH}/operations/backup", {})],
    ]
    replies = (api.http.request(method, target, json=body) for method, target, body in requests)
    names = ("content-type", "x-total-count")
    return [(each.status_code, each.content, *map(each.headers.get, names)) for each in replies]


def test_other_routes_replay_as_stubs(open_api, replay, server):
    with RunningProxy(server.url) as proxy, Api(open_api({"stubs": OTHER_ROUTES}).mock, proxy.url) as api:
        recorded = other_routes(api)
        assert api.http.get("/not/there").status_code == 404
        assert api.http.get("/_mock/health").status_code == api.http.get("/openapi.json").status_code == 200
    recording = proxy.recording()
    assert other_routes(replay(recording)) == recorded
    assert (b"/not/there" in recording.content, b"x-frame-options" in recording.content) == (False, False)
    assert {entry.exchange.body for entry in proxy.app.journal.entries if entry.exchange.path == GRAPHQL} == {None}


def test_a_page_that_was_not_recorded_is_a_miss(replay):
    api = replay(recorded(exchange_of("/v1/orgs", 1), exchange_of("/v1/orgs?page=2", 2)))
    replies = [api.http.get(f"/v1/orgs?{query}") for query in ("", "other=1", "page=2", "page=3")]
    assert [each.json() for each in replies[:3]] == [1, 1, 2]
    assert (replies[3].status_code, "the query page" in replies[3].text) == (404, True)


def test_a_mistyped_route_is_still_found_on_replay(replay):
    typo, missing = f"{GRAPH}/credit", "/v1/orgs/7"
    api = replay(recorded(*(exchange_of(path, {"detail": "Gone"}, status=404) for path in (typo, missing))))
    assert [api.http.get(path).json()["detail"] for path in (typo, missing)] == ["Not Found", "Gone"]
    assert [each.rule for each in api.mock.findings()] == ["unknown-route"]


def test_what_a_stub_cant_hold_is_counted(replay):
    answers = [
        reply(b"\x89PNG\xff", b"Content-Type: image/png"),
        reply(gzip.compress(b"{}"), b"Content-Encoding: gzip"),
        reply(b"half a text").replace(b"Length: 11", b"Length: 99"),
        reply(b"[" * 95 + b"]" * 95),
        reply("Łódź".encode("iso-8859-2"), b"Content-Type: text/plain; charset=ISO-8859-2"),
    ]
    with scripted_upstream(*answers) as (url, _), RunningProxy(url) as proxy:
        for number in range(len(answers)):
            with suppress(httpx.RemoteProtocolError):
                proxy.http.get(f"/{number}")
    recording = proxy.recording()
    api = replay(recording)
    assert [api.http.get(f"/{number}").status_code for number in range(4)] == [404] * 4
    assert (api.http.get("/4").text, recording.left_out.total()) == ("Łódź", 4)


@pytest.mark.parametrize("content_type", [b"application/x-ndjson", b"text/event-stream"])
def test_a_streamed_query_replays_as_rows(replay, content_type):
    pieces = [b'{"columns": ["n"], "rows": [{"n": 1}]}', b'{"rows": [{"n": 2}]}', b'{"complete": true}']
    content = b"".join(b"%b\n" % each if b"json" in content_type else b"data: %b\n\n" % each for each in pieces)
    asked, path = {"query": "MATCH (n) RETURN n"}, f"{GRAPH}/query/cypher"
    api = replay(recorded(exchange_of(path, content, body=asked, reply_headers=[(b"content-type", content_type)])))
    assert api.http.post(path, json=asked).json()["data"] == [{"n": 1}, {"n": 2}]


# Credentials

SECRET = "s3cret-Value-42"


@pytest.mark.parametrize(
    "parts",
    [
        {"headers": {"authorization": f"Basic {SECRET}"}},
        {"headers": {"x-auth-token": SECRET}},
        {"headers": {"cookie": f"theme=dark; sid={SECRET}"}},
        {"reply_headers": [(b"set-cookie", f"session={SECRET}; Path=/".encode())]},
        {"reply_headers": [(b"x-csrf-token", SECRET.encode())]},
        {"reply_headers": [(b"location", f"https://app.invalid/#access_token={SECRET}".encode())], "status": 302},
        {"target": f"/v1/orgs?apiKey={SECRET}"},
        {"target": f"/v1/oauth/callback?code={SECRET}"},
        {"body": {"user": {"new_password": SECRET}}},
        {"body": {"password": SECRET}, "status": 401},
        {"body": {"query": f'mutation {{ login(password: "{SECRET}") }}'}},
        {"body": f"grant_type=password&client_secret={SECRET}".encode()},
        {"answer": {"items": [{"refreshToken": SECRET}]}},
        {"answer": {"key": SECRET}},
        {"answer": {"stripe_key": SECRET}},
        {"answer": {"recovery_codes": [SECRET]}},
        {"answer": {"credentials": {"plaid": SECRET}}},
        {"answer": {"settings": [{"name": "API_KEY", "value": SECRET}]}},
        {"answer": {"url": f"https://files.invalid/a?X-Amz-Date=1&X-Amz-Signature={SECRET}"}},
        {"answer": {"url": f"postgres://me:{SECRET}@db.invalid"}},
        {"answer": {"config": json.dumps({"private_key": SECRET})}},
        {"answer": f"<user><password>{SECRET}</password></user>".encode()},
        {"answer": f"user: me\npassword: {SECRET}\n".encode()},
    ],
    ids=str,
)
def test_a_credential_is_masked_wherever_it_turns_up(parts):
    echo = {"note": f"It is {SECRET}.", SECRET: 1}
    recording = recorded(exchange_of("/before", echo), exchange_of(**parts), exchange_of(f"/after/{SECRET}", echo))
    assert (SECRET.encode() in recording.content, recording.content.count(b"It is ***")) == (False, 2)


def test_short_and_numeric_credentials_are_masked_in_their_fields():
    content = recorded(exchange_of("/x?token=abc", {"password": "xyz", "pin": 4711}, body={"otp": 918273})).content
    assert [each for each in (b"token", b"xyz", b": 4711", b"918273") if each in content] == []


def test_ordinary_data_is_not_masked(replay):
    answer = {
        "token_type": "bearer",
        "next_page_token": "abc123def456",
        "max_tokens": 5,
        "key": "us-gaap:Revenues",
        "api_keys": [{"id": "key_1", "name": "Month end"}],
        "code": "4000",
        "sort_key": "created_at",
        "author": "Somebody Else",
        "note": "Fee: 5\nToken: of thanks",
        "shipping": "second class",
        "credentials": {"graph": LEDGER},
        "cache_key": LEDGER,
        "period_key": "FY2025-Q4-close",
        "row_key": "9f86d081884c7d659a2feaa0c55ad015",
        "account_key": "4000-revenue-2025",
        "ledger_keys": ["fy2025q4-close-v2", "0b9f3c1e-7a4d-4e21-8c55-d3f1a6b2c7e9"],
        "rows": [{"key": "FY2025-Q4-close"}],
    }
    target = "/v1/orgs?key=FY2025-Q4-close"
    api = replay(recorded(exchange_of(target, answer)))
    assert (api.http.get(target).json(), api.http.get("/v1/orgs?key=other").status_code) == (answer, 404)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_body_that_the_service_only_tolerates_is_recorded_and_masked(open_api, replay, server, encoding):
    def post(api, path, body):
        content = json.dumps(body).encode(encoding)
        return api.http.post(path, content=content, headers={"Content-Type": "application/json"}).json()

    upstream = open_api(script(answer={"content": f"It is {SECRET}."})).mock
    with RunningProxy(server.url) as proxy, Api(upstream, proxy.url) as api:
        post(api, "/v1/auth/login", {"email": "user_admin@example.com", "password": upstream.credential(SECRET)})
        post(api, f"{RUN}?mode=sync", {"message": "Which?"})
    assert replay(proxy.recording()).sync("Which?").json()["content"].startswith("It is ***")
    assert SECRET not in upstream.requests()[0].body.replace("\0", "")


def test_a_stub_with_credentials_takes_any(replay):
    body = {"name": "ci", "password": SECRET}
    api = replay(recorded(exchange_of(f"/reset/{SECRET}?token={SECRET}&a=1", "ok", body=body)))
    assert api.http.post("/reset/other?token=other&a=1", json={**body, "password": "other"}).json() == "ok"
    assert api.http.post("/reset/other?a=1", json={"name": "else"}).status_code == 404


def test_a_question_or_query_with_a_credential_replays(open_api, replay, server):
    def ask(api, key):
        query = {"query": f"MATCH (n)\n  WHERE n.note = '{key}' RETURN n.name"}
        rows = api.http.post(f"{GRAPH}/query/cypher", json=query).json()["data"]
        return api.sync(f"Is (this) {key} valid?\n").json()["content"], rows

    upstream = open_api({**script(answer={"content": "It is."}), "queries": [{"rows": [{"n.name": "Cash"}]}]})
    with RunningProxy(server.url) as proxy, Api(upstream.mock, proxy.url) as api:
        ask(api, KEY)
    recording = proxy.recording()
    api = replay(recording)
    assert (ask(api, "another"), b"0123abcd" in recording.content) == (("It is.", [{"n.name": "Cash"}]), False)
    assert api.sync("Is this valid?").json()["content"] != "It is."


def test_a_credential_that_is_learnt_later_is_no_condition(replay):
    earlier = exchange_of(f"/invites/{SECRET}?ref={SECRET}", "ok", body={"ref": SECRET, "a": 1})
    api = replay(recorded(earlier, exchange_of("/later", headers={"x-api-key": SECRET})))
    assert api.http.post("/invites/other?ref=other", json={"ref": "other", "a": 1}).json() == "ok"


def test_the_work_of_masking_does_not_grow_with_the_credentials(monkeypatch):
    compared = []
    monkeypatch.setattr("mockserver.traffic.masking.scrub", lambda text, known: compared.append(len(known)) or text)
    tokens = [f"session-{number:05}" for number in range(300)]
    recorded(*(exchange_of(f"/{n}", f"Hello {each}", headers={"x-api-key": each}) for n, each in enumerate(tokens)))
    assert (max(compared), sum(compared)) == (1, 300)


# Replies of any shape, and the limits


@pytest.fixture(scope="module")
def whole_session(server):
    scenario = {**WORLD, "runs": RULES}
    with RunningProxy(server.url) as proxy, server.sandbox(scenario) as mock, Api(mock, proxy.url) as api:
        api.poll(api.start("breaks"))
        api.poll(api.start("capped", max_credits=3))
        api.http.get(f"{GRAPH}/audit/mutations?limit=3")
        api.walk = lambda **_: []
        app_session(api)
    return proxy.exchanges


def places(value):
    for key, item in value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ():
        yield value, key
        yield from places(item)


@settings(max_examples=60)
@given(chance=st.randoms(use_true_random=True))
def test_no_reply_breaks_the_recorder_or_its_file(whole_session, tmp_path_factory, chance):
    odd = [None, "", "x", "*", -1, 1.5, 2.0, 1e300, True, [], [None], [{}], {}, {"a": None}]

    def changed(text):
        value = json.loads(text)
        for holder, key in list(places(value)):
            if chance.random() < 0.04:
                holder[key] = chance.choice(odd)
        return json.dumps(value).encode()

    exchanges = [copy(each) for each in whole_session]
    for exchange in exchanges:
        exchange.body = exchange.body and changed(exchange.body)
        exchange.chunks = [re.sub(rb"(?m)\{.*\}(?=\r?$)", lambda found: changed(found[0]), exchange.reply_body)]
    path = tmp_path_factory.getbasetemp() / "odd.yaml"
    path.write_bytes(recorded(*exchanges).content)
    assert Loader().load(path).name == "odd"


def test_a_full_recording_still_opens(monkeypatch, replay):
    monkeypatch.setattr(limits, "SCENARIO_BYTES", 50_000)
    recording = recorded(*(exchange_of(f"/{number}", [{"a": ["😀" * 20, 1]}] * 5) for number in range(100)))
    assert 0 < recording.left_out["past the size of a scenario file"] < 100
    assert replay(recording).http.get("/0").status_code == 200


def test_credentials_are_remembered_up_to_a_limit(monkeypatch):
    monkeypatch.setattr("mockserver.proxy.recording.SECRET_BYTES", 100)
    keys = [f"session-{number:05}" for number in range(20)]
    recording = recorded(*(exchange_of(f"/{n}", each, headers={"x-api-key": each}) for n, each in enumerate(keys)))
    assert (b"session-" in recording.content, recording.left_out.total()) == (False, 12)


# The file


@pytest.fixture
def recording_file(tmp_path, monkeypatch):
    """Makes a RecordingFile that saves at once. Its notices go to `said`."""
    monkeypatch.setattr("mockserver.proxy.recording_file.SAVE_SECONDS", 0.01)
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))

    def make(path):
        said = queue.SimpleQueue()
        file = RecordingFile(path, said.put)
        file.said = said
        return file

    return make


def all_of(said):
    return [said.get() for _ in range(said.qsize())]


def wait_for_text(path, text):
    # A save before the watch has begun is seen at its first timeout.
    changes = watch(path.parent, watch_filter=None, step=5, rust_timeout=100, yield_on_timeout=True)
    with closing(changes):
        assert any(path.exists() and text in path.read_text("utf-8") for _ in islice(changes, 300))


def test_a_session_with_nothing_to_replay_leaves_the_file(recording_file, tmp_path):
    (path := tmp_path / "recorded.yaml").write_text("earlier")
    file = recording_file(path)
    file.add(exchange_of(RUN, {"detail": "No"}, body={"message": "x"}, status=401))
    file.add(exchange_of("/v1/orgs", {"detail": "Down"}, status=503))
    file.add(exchange_of(f"{GRAPH}/credits", {}))
    assert (file.close(), path.read_text(), list(tmp_path.iterdir())) == (True, "earlier", [path])
    assert all_of(file.said) == [f"Nothing was recorded, so {path} was left as it is."]


def test_a_session_with_nothing_to_replay_makes_a_new_file_that_opens(recording_file, tmp_path):
    file = recording_file(path := tmp_path / "recorded.yaml")
    assert (file.close(), Loader().load(path).name) == (True, "recorded")
    assert all_of(file.said) == [f"Nothing was recorded, so {path} has no replies."]


def test_a_closed_terminal_loses_nothing(open_api, through, tmp_path):
    (path := tmp_path / "recorded.yaml").write_text("earlier")
    proxy, api = through(open_api(), "--record", path, "--output", "report.txt")
    proxy.process.stdout.close()
    proxy.process.stderr.close()
    with api:
        api.sync("Kept?")
    proxy.process.send_signal(signal.SIGHUP)
    proxy.process.wait(20)
    assert ("Kept?" in path.read_text(), (tmp_path / "recorded.yaml.1").read_text()) == (True, "earlier")
    assert "Passed" in (tmp_path / "report.txt").read_text()


def test_an_earlier_recording_and_an_edit_are_kept(recording_file, tmp_path):
    (path := tmp_path / "recorded.yaml").write_text("earlier")
    path.chmod(0o600)
    file = recording_file(path)
    file.add(exchange_of("/first"))
    wait_for_text(path, "/first")
    path.write_text("edited")
    file.add(exchange_of("/second"))
    assert file.close()
    copies = sorted(tmp_path.glob("recorded.yaml.*"))
    assert [(each.read_text(), each.stat().st_mode & 0o777) for each in copies] == [
        ("earlier", 0o600),
        ("edited", 0o600),
    ]
    assert (f"kept in {copies[0]}" in file.said.get(), "/second" in path.read_text()) == (True, True)


def test_saving_goes_on_when_a_missing_folder_is_back(recording_file, tmp_path):
    file = recording_file(path := tmp_path / "folder" / "recorded.yaml")
    file.add(exchange_of("/first"))
    assert file.said.get(timeout=30).startswith(f"Warning: {path} can't be written: No such file")
    file.add(exchange_of("/second"))
    path.parent.mkdir()
    wait_for_text(path, "/second")
    assert (file.close(), all_of(file.said)) == (True, [f"Recorded {path}."])


def test_a_recording_that_cant_be_saved_is_put_elsewhere(recording_file, tmp_path):
    file = recording_file(tmp_path / "folder" / "recorded.yaml")
    file.add(exchange_of("/first"))
    assert not file.close()
    (rescued,) = tmp_path.glob("mockserver-*/recording.yaml")
    assert (str(rescued) in all_of(file.said)[-1], "/first" in rescued.read_text()) == (True, True)


def test_what_comes_too_fast_to_record_is_counted(recording_file, tmp_path, monkeypatch):
    monkeypatch.setattr("mockserver.proxy.recording_file.BACKLOG_BYTES", 100)
    take, resumed = Recorder.take, threading.Event()
    monkeypatch.setattr(Recorder, "take", lambda *arguments: resumed.wait(30) and take(*arguments))
    file = recording_file(tmp_path / "recorded.yaml")
    for number in range(3):
        file.add(exchange_of(f"/{number}"))
    resumed.set()
    file.close()
    assert "Left out: 2 that came faster" in all_of(file.said)[-1]


def test_a_bug_in_the_recorder_is_shown(recording_file, tmp_path, monkeypatch):
    monkeypatch.setattr("mockserver.proxy.recorded_runs.RecordedRuns.take", lambda *_: {}[SECRET])
    file = recording_file(path := tmp_path / "recorded.yaml")
    file.add(exchange_of(f"{GRAPH}/credits", {}))
    file.add(exchange_of("/later"))
    assert (file.close(), "/later" in path.read_text()) == (False, True)
    said = "\n".join(all_of(file.said))
    assert ("a bug in mockserver: KeyError" in said, SECRET in said) == (True, False)


@pytest.mark.parametrize("size", [10, 30_000])
def test_a_full_disk_leaves_the_earlier_file_whole(open_api, through, tmp_path, size):
    (path := tmp_path / "recorded.yaml").write_text("#" * size)
    proxy, api = through(open_api(), "--record", path, env={"TMPDIR": str(tmp_path)})
    resource.prlimit(proxy.process.pid, resource.RLIMIT_FSIZE, (20_000, 20_000))
    with api:
        api.walk(limit=200)
    output, errors = proxy.stop()
    assert (proxy.process.returncode, "Passed" in output, "File too large" in errors) == (2, True, True)
    assert {each.read_text() for each in tmp_path.iterdir()} == {"#" * size}


def test_a_run_that_ends_late_survives_a_kill(open_api, through, tmp_path):
    upstream = open_api(script({"tool": "t"}, answer={"content": "At last."}), speed="manual")
    proxy, api = through(upstream, "--record", "recorded.yaml")
    with api, ThreadPoolExecutor() as pool:
        waiting = pool.submit(api.sync)
        api.http.get(f"{GRAPH}/audit/mutations?limit=1")
        wait_for_text(tmp_path / "recorded.yaml", "oma_")
        upstream.mock.wait_for_requests(2)
        upstream.mock.advance("10s")
        assert waiting.result().status_code == 200
    wait_for_text(tmp_path / "recorded.yaml", "At last.")
    proxy.stop(signal.SIGKILL)
    assert open_api(tmp_path / "recorded.yaml").sync().json()["content"] == "At last."


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP], ids=lambda each: each.name)
def test_repeated_signals_on_any_code_page_lose_nothing(open_api, through, tmp_path, number):
    name, flags = "Łódź → 売上", ["--output", "report.txt"]
    proxy, api = through(
        open_api(), "--record", f"{name}.yaml", *flags, env={"PYTHONIOENCODING": "cp1252"}, errors="replace"
    )
    with api:
        api.walk(limit=200)
        api.sync(name, **{name: 1})
    while not (tmp_path / "report.txt").exists() and proxy.process.poll() is None:
        proxy.process.send_signal(number)
        with suppress(subprocess.TimeoutExpired):
            proxy.process.wait(0.005)
    output, errors = proxy.process.communicate(timeout=20)
    assert ("unknown-field" in output, "Recorded" in errors, "Traceback" in errors) == (True, True, False)
    assert name in (tmp_path / f"{name}.yaml").read_text("utf-8")
    assert name in (tmp_path / "report.txt").read_text("utf-8")
