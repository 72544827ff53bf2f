"""What a sandbox keeps when its files are saved under --watch. test_serving.py drives the watcher itself."""

import json

import pytest
from starlette.testclient import TestClient

from mockserver.app import build_app
from mockserver.control.guard import Guard
from mockserver.sandboxes.registry import Sandboxes
from mockserver.scenario.merge import Overrides
from tests.support import CREDITS, LEDGER, RUN, script

UNLISTED = "/v1/graphs/kg00000000000000ff"
BROKEN = "runs: [{steps: [{tool: t, takes: 3 sec}]}]"


class Watched:
    """A mock that serves served.yaml, and knows more/other.yaml by name."""

    def __init__(self, folder):
        self.served, self.other = folder / "served.yaml", folder / "more/other.yaml"
        self.other.parent.mkdir()
        self.served.write_text(json.dumps(script({"write": "remember"}, answer={"content": "Served"})))
        self.other.write_text(json.dumps({"description": "Good", **script(answer={"content": "Other"})}))
        self.sandboxes = Sandboxes(self.served, Overrides(), folder=self.other.parent)
        self.sandboxes.pin_files()
        app = build_app(self.sandboxes, Guard(None), None)
        self.http = TestClient(app, "http://localhost", headers={"X-API-Key": "rfs_mock_admin"})

    def save(self, path, text):
        path.write_text(text)
        assert self.sandboxes.latest_loader.is_stale()
        self.sandboxes.reload()
        assert not self.sandboxes.latest_loader.is_stale()
        return self.http.get("/_mock/sandboxes").json()["reload_error"]

    def edit(self, **keys):
        assert self.save(self.served, json.dumps({**json.loads(self.served.read_text()), **keys})) is None

    def ask(self, suffix="", path=RUN):
        reply = self.http.post(f"{path}?mode=sync", json={"message": "x"}, headers={"X-API-Key": f"k{suffix}"})
        return reply.json().get("content", reply.status_code)


@pytest.fixture
def watched(tmp_path):
    return Watched(tmp_path)


@pytest.mark.parametrize("text", [BROKEN, "runs: [", "use: [./gone.yaml]", "anonymous: nobody"])
@pytest.mark.parametrize("name", ["served", "other"])
def test_a_broken_file_keeps_its_name_and_its_last_good_version(watched, name, text):
    path, catalogue = getattr(watched, name), watched.http.get("/_mock/scenarios").json()
    path.write_text(text)
    assert watched.ask(f"~{name}~before-the-reload") == name.title()
    assert f"{name}.yaml:" in watched.save(path, text)
    assert watched.ask(f"~{name}~after") == name.title()
    assert watched.http.get("/_mock/scenarios").json() == catalogue
    assert watched.save(path, json.dumps(script(answer={"content": "Mended"}))) is None
    assert [watched.ask(f"~{name}~{suffix}") for suffix in ("after", "new")] == ["Mended"] * 2


def test_a_file_that_was_never_valid_holds_up_no_other(watched):
    assert watched.save(watched.other.with_name("draft.yaml"), BROKEN) is None
    assert watched.ask("~draft") == 400
    watched.edit(**script(answer={"content": "Edited"}))
    assert watched.ask() == "Edited"


def test_an_edit_elsewhere_keeps_what_each_graph_has(watched):
    def seen():
        paths = ("credits", "audit/mutations", "audit/runs", "members")
        return [
            watched.http.get(f"{graph}/{path}").json() for graph in (UNLISTED, f"/v1/graphs/{LEDGER}") for path in paths
        ]

    watched.ask(path=f"{UNLISTED}/operator")
    watched.ask()
    watched.http.delete(f"{UNLISTED}/members/user_viewer")
    before = seen()
    assert (before[0]["transaction_count"], before[3]["total"]) == (2, 2)
    watched.edit(description="Reworded")
    assert seen() == before
    watched.edit(graphs=[{"id": LEDGER, "credits": 500}])
    assert [watched.http.get(path).json()["current_balance"] for path in (CREDITS, f"{UNLISTED}/credits")] == [500, 500]


def test_an_earlier_start_sets_the_date_back(watched):
    watched.ask()
    watched.edit(clock={"start": "2025-03-01T00:00:00Z"})
    assert watched.http.get("/_mock/sandboxes/default").json()["now"].startswith("2025-03-01T00:00:00")
    assert watched.ask() == "Served"


def test_a_past_change_of_the_timeline_doesnt_happen_again(watched):
    watched.edit(timeline=[{"after": "1m", "set_balance": {"credits": 1000}}])
    watched.http.post("/_mock/sandboxes/default/clock", json={"advance": "1m"})
    watched.ask()
    watched.edit(description="Reworded")
    assert watched.http.get(CREDITS).json()["current_balance"] == 1000 - 2 * 7.7
