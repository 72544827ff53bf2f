"""Sandboxes and the control API."""

import gc
import json
import weakref
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import partial
from http.client import HTTPConnection

import httpx
import pytest

from mockserver import ControlError, MockServer, ScenarioError
from tests.support import AUDIT, CREDITS, RUN, http_client, script


@pytest.fixture
def mock():
    with MockServer() as running:
        yield running


@pytest.fixture
def http(mock):
    with http_client(mock.url) as client:
        yield client


def key(suffix):
    return {"X-API-Key": f"rfs_mock_admin~{suffix}"}


def ask(http, suffix, message="Hello"):
    return http.post(RUN, params={"mode": "sync"}, json={"message": message}, headers=key(suffix))


def test_a_suffix_makes_a_sandbox_from_a_scenario(http):
    turns = ["rate-limited", "rate-limited~a", "rate-limited", "rate-limited", "rate-limited~a", "default"]
    assert [ask(http, suffix).status_code for suffix in turns] == [429, 429, 429, 200, 429, 200]
    assert http.post("/_mock/sandboxes/rate-limited/reset").status_code == 200
    assert [ask(http, suffix).status_code for suffix in ("rate-limited", "rate-limited~a")] == [429, 200]
    listed = http.get("/_mock/sandboxes").json()["sandboxes"]
    assert [(each["name"], each["requests"]) for each in listed] == [
        ("default", 1),
        ("rate-limited", 1),
        ("rate-limited~a", 3),
    ]


def test_a_deleted_sandbox_is_freed_without_the_garbage_collector(mock, http):
    assert ask(http, "default~gone").status_code == 200
    simulation = weakref.ref(mock._commands.sandboxes.by_name["default~gone"].service.simulation)
    gc.disable()
    try:
        assert http.delete("/_mock/sandboxes/default~gone").status_code == 200
        assert simulation() is None
    finally:
        gc.enable()


def test_an_unknown_name_lists_the_nearest(http):
    response = ask(http, "stream-dorp")
    assert (response.status_code, "Nearest: stream-drop" in response.headers["x-mock-error"]) == (400, True)
    assert http.get(AUDIT, headers={"Authorization": "Bearer mock-revoked~x"}).status_code == 401


def test_the_suffix_shows_in_no_reply(http):
    ask(http, "fails-after-writes~secret")
    assert "secret" not in http.get(AUDIT, headers=key("fails-after-writes~secret")).text


def test_a_picked_scenario_lies_over_the_served_one(tmp_path):
    (tmp_path / "mine.yaml").write_text("use: [demo]\nruns: [{answer: {content: From the folder}}]")
    own = "kg00000000000000aa"
    world = {
        "use": [],
        "users": [{"id": "me", "api_keys": ["rfs_me"]}],
        "graphs": [{"id": own, "roles": {"me": "admin"}}],
    }
    with MockServer(world, dialect="service", scenarios=tmp_path) as mock, http_client(mock.url) as http:

        def ask_as(credential):
            return http.post(
                f"/v1/graphs/{own}/operator?mode=sync", json={"message": "x"}, headers={"X-API-Key": credential}
            )

        assert ask_as("rfs_me~credit-ceiling").json()["operator_used"] == "Analyst Operator"
        assert ask_as("rfs_me~out-of-credits").status_code == 402
        assert ask_as("rfs_mock_admin~credit-ceiling").status_code == 403
        assert ask_as("rfs_me~mine").json()["content"] == "From the folder"


def test_a_sandboxs_life_over_http(http):
    box = "/_mock/sandboxes/t1"
    made = http.put(box, json={"scenario": script({"hold": "review"}), "seed": 3, "speed": "manual"}).json()
    assert (made["api_key"], made["seed"], made["speed"]) == ("rfs_mock_admin~t1", 3, "manual")
    run = http.post(RUN, json={"message": "x"}, headers=key("t1")).json()["operation_id"]
    assert http.post(f"{box}/clock", json={"advance": "5s"}).json()["now"] == "2026-01-15T10:30:05.000000Z"
    assert http.post(f"{box}/release", json={"hold": "review"}).json() == {"released": [run]}
    http.post(f"{box}/clock", json={"advance": 1})
    assert http.get(f"{box}/runs/{run}").json()["result"]["content"] == "Done."

    http.post(f"{box}/runs", json={"times": 1, "answer": {"content": "Added.", "takes": 0}})
    http.post(f"{box}/faults", json={"route": "run", "times": 1, "status": 503})
    assert ask(http, "t1").status_code == 503
    with ThreadPoolExecutor() as pool:
        reply = pool.submit(ask, http, "t1")
        assert len(http.get(f"{box}/requests", params={"wait_for": 3}).json()["requests"]) == 3
        http.post(f"{box}/clock", json={"advance": 0})
        assert reply.result().json()["content"] == "Added."
    findings = http.get(f"{box}/findings").json()
    assert (findings["checked"], [each["rule"] for each in findings["findings"]]) == (3, ["abandoned-run"])
    assert len(http.get(f"{box}/har").json()["log"]["entries"]) == 3

    assert http.delete(box).status_code == 200
    assert [http.get(box).status_code, http.delete(box).status_code, ask(http, "t1").status_code] == [404, 404, 400]


def test_a_reset_starts_over_and_cuts_open_requests(open_api):
    api = open_api("stuck-run")
    run = api.start()
    with api.stream(run) as events, pytest.raises(httpx.RemoteProtocolError):
        api.mock.reset()
        list(events)
    assert (api.mock.requests(), api.start()) == ([], run)


@pytest.mark.parametrize(
    ("method", "path", "body", "status", "words"),
    [
        ("PUT", "stream-drop", {}, 409, "a scenario's name"),
        ("PUT", "a~b", {}, 400, "can't name a sandbox"),
        ("PUT", "a%2Fb", {}, 400, '"a/b" can\'t name a sandbox'),
        ("PUT", "a/reset", {}, 400, '"a/reset" can\'t name a sandbox'),
        ("PUT", "a", {"seed": 10**20 - 1}, 422, "99999999999999999999"),
        ("POST", "default/clock", {"advance": " "}, 422, "such as 250ms"),
        ("PUT", "a", {"senario": "x"}, 422, 'Did you mean "scenario"'),
        ("PUT", "a", {"scenario": "stream-dorp"}, 422, 'Did you mean "stream-drop"'),
        ("PUT", "a", {"scenario": {"runs": [{"stepz": []}]}}, 422, "runs[0].stepz"),
        ("PUT", "a", {"speed": 0}, 422, "instant, manual"),
        ("PUT", "a", [], 422, "not a mapping"),
        ("DELETE", "default", {}, 409, "Reset it"),
        ("POST", "default/clock", {"advance": -1}, 422, "such as 250ms"),
        ("POST", "default/clock", {}, 422, "advance is missing"),
        ("POST", "stuck-run/release", {"hold": "stuk"}, 404, 'Did you mean "stuck"'),
        ("POST", "default/faults", {"do": "explode"}, 422, "Write one of"),
        ("POST", "default/runs", {"when": {"user": "nobody"}}, 422, "there is no user"),
        ("GET", "default/requests?last=x", None, 422, "whole number"),
        ("GET", "default/runs/none", None, 404, "no run"),
        ("GET", "default/nothing", None, 404, "control routes"),
    ],
)
def test_bad_commands_are_explained(http, method, path, body, status, words):
    response = http.request(method, f"/_mock/sandboxes/{path}", json=body)
    assert (response.status_code, words in response.json()["detail"]) == (status, True), response.text


def test_no_file_is_read_on_a_requests_word(http, tmp_path):
    path = tmp_path / "mine.yaml"
    path.write_text("description: valid")
    for scenario in (str(path), {"use": [str(path)]}):
        assert http.put("/_mock/sandboxes/a", json={"scenario": scenario}).status_code == 422
    assert http.get("/_mock/static/%2e%2e/app.py").status_code == 404
    assert ask(http, str(path)).status_code == 400


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Host": "localhost:1"}, 200),
        ({"Host": "rebound.example"}, 403),
        ({"Host": "127.0.0.1.rebound.example"}, 403),
        ({"Host": "localhost:1", "Origin": "http://localhost:1"}, 200),
        ({"Origin": "http://localhost:3000"}, 403),
        ({"Origin": "null"}, 403),
        ({"Sec-Fetch-Site": "same-site", "Sec-Fetch-Mode": "navigate"}, 403),
    ],
)
def test_host_and_origin_are_checked(http, headers, status):
    response = http.post("/_mock/sandboxes/default/reset", headers=headers)
    assert (response.status_code, "access-control-allow-origin" in response.headers) == (status, False)


@pytest.mark.parametrize(("token", "statuses"), [(None, [403, 403, 403]), ("s3cret", [401, 401, 200])])
def test_beyond_loopback_it_takes_the_token(token, statuses):
    with MockServer(host="0.0.0.0", control_token=token) as mock, http_client(mock.url, {"Host": "mock:8000"}) as http:
        sent = [{}, {"Authorization": "Bearer guess"}, {"Authorization": "Bearer s3cret"}]
        assert [http.get("/_mock/sandboxes", headers=headers).status_code for headers in sent] == statuses
        assert http.get("/_mock/health").status_code == http.get(AUDIT, headers=mock.headers).status_code == 200


def test_the_catalogue_over_http(http):
    listed = {each["name"]: each for each in http.get("/_mock/scenarios").json()["scenarios"]}
    assert (listed["lost-reply"]["drill"], "A good client" in listed["lost-reply"]["description"]) == ("gives-up", True)
    assert "lose_reply" in http.get("/_mock/scenarios/lost-reply").json()["yaml"]
    assert http.get("/_mock/scenario.schema.json").json()["title"] == "mockserver scenario"


def test_a_served_file_joins_the_catalogue(tmp_path):
    (tmp_path / "mine.yaml").write_text("faults: [{times: 1, status: 503}]")
    with MockServer(tmp_path / "mine.yaml") as mock, http_client(mock.url) as http:
        assert "503" in http.get("/_mock/scenarios/mine").json()["yaml"]
        assert [ask(http, suffix).status_code for suffix in ("mine~a", "mine~a", "mine~b")] == [503, 200, 503]


def test_a_served_file_takes_its_name_from_a_built_in_scenario(tmp_path):
    (tmp_path / "dev.yaml").write_text("description: Mine")
    with MockServer(tmp_path / "dev.yaml") as mock, http_client(mock.url) as http:
        assert http.get("/_mock/scenarios/dev").json()["yaml"] == "description: Mine"
        assert {"name": "dev", "description": "Mine", "drill": None} in mock.scenarios()
        assert http.get("/_mock/sandboxes/dev~a").json()["speed"] == "instant"


def test_the_catalogue_describes_a_file_that_builds_on_the_served_one(tmp_path):
    (tmp_path / "ci.yaml").write_text("description: Needs the served user\nanonymous: user_ci")
    with MockServer({"users": [{"id": "user_ci"}]}, scenarios=tmp_path) as mock:
        assert {"name": "ci", "description": "Needs the served user", "drill": None} in mock.scenarios()


def test_a_delete_during_a_reset_wins(mock, monkeypatch):
    box, sandboxes = mock.sandbox(name="a"), mock._commands.sandboxes
    make = sandboxes._new
    monkeypatch.setattr(sandboxes, "_new", lambda *args: (box.delete(), make(*args))[1])
    with pytest.raises(ControlError, match="was deleted"):
        box.reset()
    assert [each["name"] for each in mock.sandboxes()] == ["default"]


def test_python_callers_get_exceptions(mock):
    with pytest.raises(ScenarioError, match="route"):
        mock.add_fault(route="nowhere", status=500)
    with pytest.raises(ScenarioError, match="instant, manual"):
        MockServer(speed="fast")
    with pytest.raises(ControlError, match="Only 0 of 1"):
        mock.wait_for_requests(1, timeout=0.01)
    with pytest.raises(ValueError, match="Did you mean"):
        mock.ignore_finding("abandonned-run")
    with pytest.raises(RuntimeError, match="not running"):
        MockServer().url  # noqa: B018


def conversation(url, suffix):
    """The bytes of a session that touches everything. httpx would take several times as long as the server."""
    headers = {**key(suffix), "Content-Type": "application/json"}
    with closing(HTTPConnection(url.removeprefix("http://"), timeout=60)) as connection:

        def send(path, message=None):
            body = message and json.dumps({"message": message}).encode()
            connection.request("POST" if body else "GET", path, body, headers)
            reply = connection.getresponse()
            return reply.status, [pair for pair in reply.getheaders() if pair[0] != "date"], reply.read()

        replies = [send(f"{RUN}?mode=sync", message) for message in ("Hello", "Another")]
        replies.append(send(f"{RUN}/author", "Add a vendor"))
        links = json.loads(replies[2][2])["_links"]
        paths = [links["status"], links["stream"], links["status"]]
        return replies + [send(path) for path in (*paths, f"{AUDIT}?limit=5", f"{CREDITS}/transactions", "/v1/graphs")]


def test_200_sandboxes_at_once_give_the_bytes_that_they_give_alone(mock):
    scenarios = ["default", "credit-ceiling", "rate-limited", "stream-duplicates", "fails-after-writes"]

    def make(prefix, number):
        return mock.sandbox(scenarios[number % 5], name=f"{prefix}{number}", seed=number).name

    alone = [conversation(mock.url, make("alone", number)) for number in range(200)]
    together = [make("together", number) for number in range(200)]
    with ThreadPoolExecutor(200) as pool:
        assert list(pool.map(partial(conversation, mock.url), together)) == alone
    assert len({str(each) for each in alone}) == 200


def test_processes_give_the_same_bytes(spawn):
    def bytes_of(*args, **env):
        return conversation(spawn("serve", "--quiet", *args, env=env).url, "default")

    with MockServer(seed=1) as seeded, MockServer() as usual:
        first, other = conversation(seeded.url, "default"), conversation(usual.url, "default")
    assert bytes_of("--seed", 1, TZ="UTC", PYTHONHASHSEED="1") == first
    assert bytes_of(TZ="Asia/Kathmandu", PYTHONHASHSEED="2") == other
    assert json.loads(other[0][2])["operation_id"] != json.loads(first[0][2])["operation_id"]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_body_in_another_encoding_is_read_alike_for_its_sandbox_and_its_findings(mock, http, encoding):
    def post(path, body, **headers):
        content = json.dumps(body).encode(encoding)
        return http.post(path, content=content, headers={"Content-Type": "application/json", **headers})

    box = mock.sandbox()
    token = post("/v1/auth/login", {"email": box.email, "password": box.password}).json()["token"]
    assert post(f"{RUN}?mode=sync", {"message": "x", "maxCredits": 1}, Authorization=f"Bearer {token}").is_success
    assert (len(box.requests()), "unknown-field" in [each.rule for each in box.findings()]) == (2, True)


def test_every_python_gives_these_ids_times_and_credits(api):
    """Users keep such values in snapshots, so a change to them is a break."""
    reply, entry = api.sync().json(), api.walk()[-1]
    assert (reply["operation_id"], reply["timestamp"], reply["metadata"]["credits_consumed"]) == (
        "op_01KF0K8Y204Q9YTZ50EJSP10XN",
        "2026-01-15T10:30:11.734000Z",
        20.65,
    )
    assert (entry["id"], entry["occurred_at"], entry["operation_name"]) == (
        "oma_01KEDS36P58X8PT4YVSEYBTMTC",
        "2026-01-08T03:06:09.477117Z",
        "create-event-block",
    )
