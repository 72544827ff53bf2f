"""The routes that serve the page, as far as no browser is needed to test them."""

import json
from base64 import b64encode

import pytest

from mockserver import MockServer
from tests.support import AUDIT, ROOT, Api, bearer, http_client

SAVED = sorted((ROOT / "tests/released/b7f68bc/found").glob("*.yaml"))
OWN_WORLD = """use: []
seed: 7
clock: {speed: manual}
users: [{id: clerk, api_keys: [rfs_clerk]}]
graphs: [{id: kg00000000000000aa, roles: {clerk: admin}}]
"""


def repeat_newest(api, http):
    """Sends what "Copy as curl" would for the newest request. Returns that, and the reply's status."""
    newest = api.mock.requests()[-1]
    path = f"/_mock/inspector/sandboxes/{api.mock.name}/request?number={newest.number}"
    replay = http.get(path).json()["request"]["replay"]
    headers = {name: value for name, value in replay["headers"].items() if name != "content-length"}
    reply = http.request(newest.method, replay["target"], headers=headers, content=replay["body"].encode("latin-1"))
    return replay, reply.status_code


def test_curl_never_has_more_rights_than_the_caller(api):
    credential = api.mock.credential
    cases = [
        ({"X-API-Key": credential("rfs_mock_viewer")}, 403),
        ({"X-API-Key": credential("rfs_mock_revoked")}, 401),
        ({"Authorization": f"Bearer {credential('mock-viewer')}"}, 403),
        ({"Authorization": f"Bearer {credential('rfs_a_key_as_a_token')}"}, 401),
        ({"X-API-Key": credential("rfsc" + "a1" * 32)}, 401),
        ({"X-Mock-Sandbox": api.mock.name}, 401),
        # These name their sandbox inside the token.
        (api.sign_in("viewer"), 403),
        (bearer(api.mock.token), 200),
    ]
    with http_client(api.url) as http:
        for headers, status in cases:
            assert http.get(AUDIT, headers=headers).status_code == status
            assert repeat_newest(api, http)[1] == api.mock.requests()[-1].status == status, headers


@pytest.mark.parametrize(
    ("user", "password", "status", "is_shown"),
    [
        ("clerk", 'çorrect "horse"', 200, True),
        ("clerk", "perhaps a real one", 401, False),
        ("user_admin", "perhaps a real one", 200, False),
        ("user_admin", "tiny", 422, False),
    ],
)
@pytest.mark.parametrize("escapes", [True, False])
def test_a_sign_in_repeats_and_shows_only_a_password_of_the_scenario(
    open_api, user, password, status, is_shown, escapes
):
    api = open_api({"users": [{"id": "clerk", "password": 'çorrect "horse"'}]})
    sent = password if status == 422 else api.mock.credential(password)
    body = json.dumps({"email": f"{user}@example.com", "password": sent}, ensure_ascii=escapes)
    with http_client(api.url, {"Content-Type": "application/json"}) as http:
        by_header = {"X-Mock-Sandbox": api.mock.name} if sent == password else {}
        assert http.post("/v1/auth/login", content=body, headers=by_header).status_code == status
        replay, again = repeat_newest(api, http)
    assert (again, len(api.mock.requests())) == (status, 2)
    assert (password in json.loads(replay["body"].encode("latin-1"))["password"]) == is_shown


@pytest.fixture(scope="module")
def demo():
    """A server whose flags are not those of the hunts."""
    with MockServer(speed=1, dialect="service") as mock, Api(mock) as api:
        yield api


def upload(api, *files):
    listed = [{"name": name, "content": b64encode(text.encode()).decode()} for name, text in files]
    return api.http.post("/_mock/inspector/files", json={"files": listed})


@pytest.mark.parametrize("file", SAVED, ids=lambda file: file.stem)
def test_a_file_that_an_earlier_hunt_saved_goes_as_it_did_then(demo, file):
    assert upload(demo, (file.name, file.read_text())).json() == {"sandbox": file.stem}
    demo.sync(headers={"X-API-Key": f"rfs_mock_admin~{file.stem}"})
    state = demo.http.get(f"/_mock/sandboxes/{file.stem}").json()
    assert (state["speed"], state["dialect"], state["faults"][0]["hits"]) == ("instant", "reference", 1)


def test_a_file_brings_its_own_world_in_any_order(demo):
    files = [("found.yaml", "use: [../worlds/own.yaml]"), ("own.yaml", "use: [./base.yaml]"), ("base.yaml", OWN_WORLD)]
    assert upload(demo, *files[:1]).json() == {"missing": ["own.yaml"]}
    assert upload(demo, *files[:2]).json() == {"missing": ["base.yaml"]}
    assert upload(demo, *reversed(files)).json() == {"sandbox": "found"}
    assert upload(demo, *files).json() == {"sandbox": "found-2"}
    state = demo.http.get("/_mock/sandboxes/found").json()
    assert (state["scenario"], state["seed"], state["speed"]) == ("found", 7, "manual")
    assert [graph["id"] for graph in state["graphs"]] == ["kg00000000000000aa"]


def test_a_used_file_is_never_read_from_the_servers_disk(demo, tmp_path):
    (tmp_path / "own.yaml").write_text(OWN_WORLD)
    assert upload(demo, ("a.yaml", f"use: ['{tmp_path}/own.yaml']")).json() == {"missing": ["own.yaml"]}


@pytest.mark.parametrize(
    ("files", "reason"),
    [
        ([("a.yaml", "seed: 1"), ("b.yaml", "seed: 2")], "none uses a.yaml or b.yaml"),
        ([("a.yaml", "use: [b.yaml]"), ("b.yaml", "use: [a.yaml]")], "each is used by another"),
        ([("a.yaml", "use: [b.yaml]"), ("b.yaml", "\nsead: 2")], "b.yaml:2: sead"),
        ([("a.yaml", "clock: {speed: [fast]}\nseed: x\ndialect: 3")], "a.yaml:1: clock.speed"),
        ([("a.yaml", "[1, 2]")], "a.yaml"),
        ([("a.yaml", "use: [")], "not valid YAML"),
        ([("a.yaml", "seed: 1")] * 51, "<= 50"),
    ],
)
def test_files_that_do_not_open_say_why(demo, files, reason):
    reply = upload(demo, *files)
    assert (reply.status_code, reason in reply.json()["detail"]) == (422, True), reply.text


def test_a_pasted_scenario_does_not_keep_the_watched_file_from_reloading(spawn, tmp_path):
    file = tmp_path / "world.yaml"
    file.write_text("users: [{id: clerk}]\n")
    served = spawn("serve", file, "--watch")
    assert upload(served, ("pasted.yaml", "anonymous: clerk")).status_code == 200
    file.write_text("description: Renamed.\nusers: [{id: bookkeeper}]\n")
    served.read_until("eloaded")
    assert served.http.get("/_mock/sandboxes").json()["reload_error"] is None
    assert served.http.get("/_mock/sandboxes/default").json()["description"] == "Renamed."
