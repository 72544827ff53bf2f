"""A recorded session replays as it went: for each user and operator, with new nonces, and in linear time."""

import time
import uuid
from datetime import UTC, datetime
from itertools import count
from random import Random

import pytest

from mockserver.api.stubs import _Request
from mockserver.scenario.matching import Equals, Includes
from tests.proxies import RunningProxy, exchange_of, recorded
from tests.proxies import replay as replay
from tests.support import LEDGER, RUN, Api, bearer

GRAPH, BOOKS = f"/v1/graphs/{LEDGER}", "kg00000000000000bb"
ROLES = {"ann": "admin", "bob": "member", "cy": "viewer", "di": None}
QUESTIONS, OPERATORS = ("How is cash?", "Add a vendor"), ("", "/analyst", "/author")


def company(**more):
    """Each question, write, query and stub has its own answer for each user, and a run also for each operator."""
    users = [f"user_{name}" for name in ROLES]
    runs = [
        {"when": {"message": text, "user": user, "operator": kind}, "answer": {"content": f"{kind} to {user}: {text}"}}
        for text in QUESTIONS
        for user in users
        for kind in ("analyst", "author")
    ]
    return {
        "use": [],
        "users": [
            {"id": f"user_{name}", "email": f"{name}@example.org", "api_keys": [f"rfs_of_{name}", f"rfs_2_of_{name}"]}
            for name in ROLES
        ],
        "graphs": [
            {"id": LEDGER, "extensions": ["roboledger"], "roles": {f"user_{n}": role for n, role in ROLES.items()}},
            {"id": BOOKS, "roles": {"user_di": "admin", "user_bob": "viewer"}},
        ],
        "runs": [{**runs[0], "times": 1, "answer": {"content": "At first"}}, *runs],
        "writes": [{"operation": "close-period", "when": {"user": user}, "result": {"by": user}} for user in users],
        "queries": [{"when": {"user": user}, "rows": [{"row_key": f"FY2025-Q4-{user}"}]} for user in users],
        "stubs": [{"path": "/v1/user", "when": {"user": user}, "json": {"me": user}} for user in users],
        **more,
    }


def play(api, seed):
    """What the clients of a seeded session see. Its nonces and times are new in each play."""
    chance, seen, runs = Random(seed), [], []
    del api.http.headers["X-API-Key"]
    callers = [("nobody", {"X-API-Key": api.mock.credential("rfs_revoked_key")})]
    for name in chance.sample(sorted(ROLES), chance.randint(2, 4)):
        if chance.random() < 0.3:
            login = {"email": f"{name}@example.org", "password": api.mock.credential("correct horse")}
            callers.append((name, bearer(api.http.post("/v1/auth/login", json=login).json()["token"])))
        else:
            callers.append((name, {"X-API-Key": api.mock.credential(f"rfs_of_{name}")}))

    def call(method, path, pick=lambda body: None, **request):
        response = api.http.request(method, path, headers=headers, **request)
        seen.append((name, path, response.status_code, pick(response.json()) if response.is_success else None))
        return response.json()

    for _ in range(30):
        name, headers = chance.choice(callers)
        graph, fresh = chance.choice([GRAPH, GRAPH, f"/v1/graphs/{BOOKS}"]), str(uuid.uuid4())
        match chance.choice(
            ["ask", "ask", "follow", "write", "query", "stub", "graphs", "audit", "members", "history"]
        ):
            case "ask":
                body = {"message": chance.choice(QUESTIONS), "context": {"trace": fresh}}
                path = f"{GRAPH}/operator{chance.choice(OPERATORS)}?mode=sync"
                runs += filter(None, [call("POST", path, lambda body: body["content"], json=body).get("operation_id")])
            case "follow" if runs:
                call("GET", f"/v1/operations/{chance.choice(runs)}/status", lambda body: body["result"]["content"])
            case "write":
                path = f"/extensions/roboledger/{LEDGER}/operations/close-period"
                call("POST", path, lambda body: (body["result"], body["createdBy"]), json={"ref": fresh})
            case "query":
                body = {"query": "MATCH (n) RETURN n", "parameters": {"before": datetime.now(UTC).isoformat()}}
                call("POST", f"{graph}/query/cypher", lambda body: body["data"], json=body)
            case "stub" if name != "nobody":
                call("GET", "/v1/user", lambda body: body, params={"_": time.time_ns()})
            case "graphs":
                call("GET", "/v1/graphs", lambda body: [(each["graphId"], each["role"]) for each in body["graphs"]])
            case "audit":
                call("GET", f"{graph}/audit/mutations")
            case "members":
                call("GET", f"{graph}/members", lambda body: {m["user_id"]: m["role"] for m in body["members"]})
            case "history":
                call("GET", f"{GRAPH}/audit/runs", lambda body: [each["answer"] for each in body["runs"]])
    return seen


@pytest.fixture
def record(open_api, server):
    """Plays a session through the proxy. Returns what it saw, and the recording."""

    def through_proxy(scenario, session, **settings):
        with RunningProxy(server.url) as proxy, Api(open_api(scenario, **settings).mock, proxy.url) as api:
            seen = session(api)
        return seen, proxy.recording()

    return through_proxy


@pytest.mark.parametrize("seed", range(12))
def test_a_session_replays_as_it_went_for_each_user(record, replay, seed):
    dialect = ("reference", "service")[seed % 2]
    seen, recording = record(company(), lambda api: play(api, seed), dialect=dialect)
    assert play(replay(recording, dialect=dialect), seed) == seen
    assert (b"rfs_of_" in recording.content, recording.left_out) == (False, {})


def key_of(api, name):
    return {"X-API-Key": api.mock.credential(f"rfs_{name}")}


def test_users_and_operators_get_their_own_answers_in_any_order(record, replay):
    asked = [(name, operator) for name in ("of_ann", "of_bob") for operator in OPERATORS]

    def session(api, order=1):
        return {
            (name, operator): (
                api.sync("Add a vendor", RUN + operator, key_of(api, name)).json()["content"],
                api.http.get("/v1/user", headers=key_of(api, name)).json(),
            )
            for name, operator in asked[::order]
        }

    seen, recording = record(company(), session)
    assert seen["of_bob", "/author"] == ("author to user_bob: Add a vendor", {"me": "user_bob"})
    assert session(replay(recording), -1) == seen


def test_a_question_is_not_answered_by_an_operator_that_was_never_asked(record, replay):
    seen, recording = record(company(), lambda api: api.sync("Add a vendor", headers=key_of(api, "of_ann")).json())
    api = replay(recording)
    answers = [api.sync("Add a vendor", RUN + operator).json()["content"] for operator in OPERATORS]
    assert [each == seen["content"] for each in answers] == [True, True, False]


@pytest.mark.parametrize(
    ("when", "body"),
    [
        ({"mode": "quick"}, {"mode": "quick"}),
        ({"context": {"currency": "EUR"}}, {"context": {"currency": "EUR"}}),
        ({"history": 1}, {"history": [{"role": "user", "content": "Hello"}]}),
    ],
    ids=str,
)
def test_one_question_in_two_settings_has_two_answers(record, replay, when, body):
    rules = [{"when": when, "answer": {"content": "Special"}}, {"answer": {"content": "Plain"}}]
    api = replay(record({"runs": rules}, lambda api: [api.sync(), api.sync(**body)])[1])
    assert [api.sync(**each).json()["content"] for each in (body, {}, body)] == ["Special", "Plain", "Special"]


def test_two_keys_of_one_user_share_a_run(record, replay):
    def session(api):
        run = api.sync(headers=key_of(api, "of_bob")).json()["operation_id"]
        names = ("2_of_bob", "of_ann")
        return [api.http.get(f"/v1/operations/{run}/status", headers=key_of(api, each)).status_code for each in names]

    seen, recording = record(company(), session)
    assert session(replay(recording)) == seen == [200, 403]


NOW, THEN = time.time(), 1_700_000_000


@pytest.mark.parametrize(
    ("name", "first", "second"),
    [
        ("nonce", "a", "b"),
        ("_", 17, 18),
        ("request_id", "r-1", "r-2"),
        ("clientMutationId", "1", "2"),
        ("x", THEN * 1000, THEN * 1000 + 5),
        ("x", NOW, NOW + 5000),
        ("x", "2026-01-15T10:30:00Z", "2026-02-01T08:00:00.123+01:00"),
        ("x", str(uuid.UUID(int=1)), str(uuid.UUID(int=2))),
        ("x", "V1StGXR8_Z5jdHi6B-myT", "4f90d13a42aBcdE7"),
        ("x", 0.7381902837465123, 0.1928374650192837),
        ("x", "Imported at 2026-01-15 10:30:00", "Imported at 2026-01-16 09:00:00"),
    ],
    ids=range(11),
)
def test_a_request_with_a_nonce_or_a_time_replays(record, replay, name, first, second):
    scenario = {
        "stubs": [{"method": "POST", "path": "/v1/x", "json": "stub"}],
        "writes": [{"operation": "close-period", "result": {"id": "write"}}],
        "queries": [{"rows": [{"n": "query"}]}],
    }

    def session(api, value, period="Q4"):
        sent = {name: value, "period": period}
        return [
            api.http.post("/v1/x", params=sent).json(),
            api.http.post("/v1/x", json={"items": [sent]}).json(),
            api.http.post(f"/extensions/roboledger/{LEDGER}/operations/close-period", json=sent).json()["result"],
            api.http.post(f"{GRAPH}/query/cypher", json={"query": "RETURN 1", "parameters": sent}).json()["data"],
        ]

    seen, recording = record(scenario, lambda api: session(api, first))
    api = replay(recording)
    assert session(api, second) == seen == ["stub", "stub", {"id": "write"}, [{"n": "query"}]]
    assert [each for each in session(api, second, "Q1") if each in seen] == []


def test_a_time_in_a_question_or_a_query_may_change(record, replay):
    def session(api, moment):
        rows = api.http.post(f"{GRAPH}/query/cypher", json={"query": f"MATCH (n {{at: '{moment}'}}) RETURN n"})
        return api.sync(f"What was our cash at {moment}?").json()["content"], rows.json()["data"]

    scenario = {"runs": [{"answer": {"content": "Plenty"}}], "queries": [{"rows": [{"n": 1}]}]}
    seen, recording = record(scenario, lambda api: session(api, "2026-01-15T10:30:00Z"))
    assert session(replay(recording), "2026-03-01T00:00:01Z") == seen == ("Plenty", [{"n": 1}])


def test_values_that_only_look_like_nonces_still_tell_requests_apart(replay):
    one, two, *others = (uuid.UUID(int=number) for number in range(4))
    api = replay(recorded(exchange_of(f"/a?id={one}&_=1", "one"), exchange_of(f"/a?id={two}&_=2", "two")))
    assert [api.http.get(f"/a?id={each}&_=3").json() for each in (two, one, *others)] == ["two", "one", "one", "two"]


def test_a_value_that_the_service_gave_is_no_nonce(replay):
    second, third = (str(uuid.UUID(int=number)) for number in (2, 3))
    api = replay(recorded(exchange_of("/a", {"next": second}), exchange_of(f"/a?page={second}", {"next": third})))
    assert [api.http.get(f"/a?page={each}").status_code for each in (second, third)] == [200, 404]


@pytest.mark.parametrize("is_repeated", [False, True], ids=["distinct requests", "one request"])
def test_the_work_of_a_replay_is_linear_in_its_length(replay, monkeypatch, is_repeated):
    def requests(length):
        for number in range(length):
            text = f"Question {0 if is_repeated else number}"
            answer = {"operation_id": f"op_{number:026}", "operationId": "x", "status": "completed"}
            answer |= {"content": f"{number}", "result": {"n": number}, "data": [{"n": number}]}
            yield f"{RUN}?mode=sync", {"message": text}, answer, "content"
            yield f"{GRAPH}/operations/remember", {"text": text}, answer, "result"
            yield f"{GRAPH}/query/cypher", {"query": f"RETURN '{text}'"}, answer, "data"
            yield "/v1/search", {"text": text}, answer, "content"

    def comparisons(length):
        api = replay(recorded(*(exchange_of(path, answer, body=body) for path, body, answer, _ in requests(length))))
        before = next(counter)
        for path, body, answer, key in requests(length):
            assert api.http.post(path, json=body).json()[key] == answer[key]
        return next(counter) - before

    def counted(passes):
        return lambda *arguments: next(counter) >= 0 and passes(*arguments)

    counter = count()
    for test in (Equals, Includes, _Request):
        monkeypatch.setattr(test, "passes", counted(test.passes))
    assert 10 * comparisons(4) >= comparisons(40) >= 160
