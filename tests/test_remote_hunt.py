"""A driver at the other end of the control API hunts a client."""

import threading

import pytest
import yaml
from starlette.testclient import TestClient

from mockserver import create_app
from mockserver.control import remote_hunt
from tests.support import RUN

QUICK = {"dialects": ["reference"], "only_routes": ["getGraphs"], "pairs": False, "has_shortcuts": False}
BUG = "false-success-every-request"


@pytest.fixture
def http():
    with TestClient(create_app(), "http://localhost") as client:
        yield client


def start(http, **settings):
    reply = http.post("/_mock/hunts", json={**QUICK, **settings})
    assert reply.status_code == 200, reply.text
    return f"/_mock/hunts/{reply.json()['id']}"


def take(http, hunt):
    return http.post(f"{hunt}/cases").json()["case"]


def careless(http, key, title):
    """It takes any reply for a success. A test client can't wait for one that never ends, so it sits those out."""
    if title.startswith(("Nothing", "The 1st GET /v1/graphs gets a 500")):
        http.get("/v1/graphs", headers={"X-API-Key": key})
        return {"outputs": {"stdout": "Done"}}
    return {"exit_code": 1}


def drive(http, hunt, key=None):
    """Plays cases in batches, the last first. Returns the report, and the most that were out at a time."""
    most = 0
    while batch := list(iter(lambda: take(http, hunt), None)):
        most = max(most, len(batch))
        for case in reversed(batch):
            ending = careless(http, key or case["sandbox"]["api_key"], case["title"])
            assert http.post(f"{hunt}/cases/{case['id']}/ending", json=ending).status_code == 200
    return http.get(f"{hunt}/report").json(), most


def sandboxes(http):
    return [each["name"] for each in http.get("/_mock/sandboxes").json()["sandboxes"]]


def test_cases_overlap_and_a_bug_is_reported_in_each_format(http):
    report, most = drive(http, hunt := start(http, terms={"succeeds": "It beams"}))
    assert (report["complete"], report["exit_code"], most > 5) == (True, 1, True)
    assert [(bug["id"], bug["user"]) for bug in report["bugs"]] == [(BUG, "It beams, though every request failed.")]
    assert report["shown_by"].keys() == {BUG}
    for form in ("text", "junit", "github", "summary", "html"):
        assert BUG in http.get(f"{hunt}/report", params={"format": form}).text
    assert sandboxes(http) == ["default"]


def test_an_updated_accepted_file_passes_its_own_test_alone(http):
    drive(http, hunt := start(http, test="one"))
    file = http.post(f"{hunt}/accepted", json={"name": "known.yaml", "text": "bugs: [{id: x, test: two}]"}).json()
    assert [(each["id"], each["test"]) for each in yaml.safe_load(file["text"])["bugs"]] == [(BUG, "one"), ("x", "two")]
    assert drive(http, start(http, test="one", accepted=file))[0]["passed"]
    other = drive(http, start(http, test="two", accepted=file))[0]
    assert (other["passed"], other["unseen"]) == (False, ["x"])


def test_a_client_whose_key_is_built_in_is_played_in_turn(http):
    report, most = drive(http, start(http), key="rfs_mock_admin")
    assert ([bug["id"] for bug in report["bugs"]], most) == ([BUG], 1)
    before = http.get("/_mock/sandboxes/default").json()["requests"]
    http.get("/v1/graphs")
    assert http.get("/_mock/sandboxes/default").json()["requests"] == before + 1


def test_only_one_hunt_at_a_time_takes_the_requests_that_name_no_sandbox(http):
    first, second = start(http, in_turn=True), start(http, in_turn=True)
    take(http, first)
    assert http.post(f"{second}/cases").status_code == 409
    http.delete(first)
    assert take(http, second)["is_first"]


def test_a_case_has_the_hunts_own_world_under_its_own(http):
    hunt = start(http, scenario={"users": [{"id": "user_admin", "name": "Our Admin"}]}, only_routes=[])
    titles = set()
    while not any("balance" in title for title in titles):
        case = take(http, hunt)
        titles.add(case["title"])
        signed_in = http.post("/v1/auth/login", json={key: case["sandbox"][key] for key in ("email", "password")})
        assert signed_in.json()["user"]["name"] == "Our Admin"
        http.post(f"{hunt}/cases/{case['id']}/ending", json={"outputs": {"stdout": "Found 12 graphs"}})
    assert case["sandbox"]["graphs"][0]["balance"] == 73418.27


def test_a_skipped_wait_shows_in_the_traffic(http):
    case = take(http, hunt := start(http))
    headers = {"X-API-Key": case["sandbox"]["api_key"]}
    http.post(RUN, json={"message": "Hello"}, headers=headers)
    assert http.post(f"{hunt}/cases/1/skip", json={"seconds": 90}).json() == {"skipped": 90, "requests": 1}
    http.get("/v1/graphs", headers=headers)
    first, second = http.get(f"/_mock/sandboxes/{case['sandbox']['name']}/requests").json()["requests"]
    assert second["time"] - first["time"] >= 90
    # The mock holds no request, so one must be on its way.
    assert http.post(f"{hunt}/cases/1/skip", json={"seconds": 5, "unanswered": 1}).json()["skipped"] == 90


def test_a_deleted_hunt_leaves_nothing(http):
    case = take(http, hunt := start(http))
    assert sandboxes(http) == ["default", case["sandbox"]["name"]]
    assert [http.delete(hunt).status_code, http.post(f"{hunt}/cases/1/ending", json={}).status_code] == [200, 404]
    assert sandboxes(http) == ["default"]


def test_a_hunt_whose_driver_has_died_is_deleted(http, monkeypatch):
    monkeypatch.setattr(remote_hunt, "SILENCE_SECONDS", 2)
    closed, close = threading.Event(), remote_hunt.RemoteHunt.close
    monkeypatch.setattr(remote_hunt.RemoteHunt, "close", lambda hunt: (close(hunt), closed.set()))
    take(http, hunt := start(http, in_turn=True))
    assert closed.wait(30)
    assert (sandboxes(http), http.get(f"{hunt}/report").status_code) == (["default"], 404)


def test_a_case_whose_sandbox_was_reset_is_offered_again(http):
    case = take(http, hunt := start(http))
    http.post(f"/_mock/sandboxes/{case['sandbox']['name']}/reset")
    assert http.post(f"{hunt}/cases/1/ending", json={}).status_code == 409
    assert take(http, hunt)["title"] == case["title"]


def test_the_number_of_hunts_is_limited(http):
    hunts = [start(http) for _ in range(remote_hunt.MOST_HUNTS)]
    assert http.post("/_mock/hunts", json={}).status_code == 409
    assert all(http.delete(hunt).status_code == 200 for hunt in hunts)
    start(http)


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"shrad": "1/2"}, '"shard"'),
        ({"shard": "3/2"}, "not a shard"),
        ({"only_routes": ["audti"]}, '"audit"'),
        ({"ignore": ["hnag"]}, '"hang"'),
        ({"enable": ["hang"]}, "no rule"),
        ({"max_time": "soon"}, "max_time"),
        ({"dialects": []}, "dialects"),
        ({"scenario": "no-such"}, "no-such"),
        ({"scenario": "../secret.yaml"}, "no scenario named"),
        ({"terms": {"ends_well": "{oops}"}}, "braces"),
        ({"accepted": {"name": "known.yaml", "text": "bugs:\n- reason: x"}}, "known.yaml:2"),
    ],
)
def test_bad_settings_are_explained(http, settings, words):
    reply = http.post("/_mock/hunts", json=settings)
    assert (reply.status_code, words in reply.json().get("detail", "")) == (422, True), reply.text


@pytest.mark.parametrize(
    "ending", [[], {"exit": 1}, {"exit_code": "1"}, {"exit_code": 1e30}, {"crash": {}}, {"views": [{"text": ""}]}]
)
def test_a_bad_ending_is_refused_and_leaves_the_case_out(http, ending):
    take(http, hunt := start(http))
    assert http.post(f"{hunt}/cases/1/ending", json=ending).status_code == 422
    assert http.post(f"{hunt}/cases/1/ending", json={}).status_code == 200
