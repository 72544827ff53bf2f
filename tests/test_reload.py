"""What a sandbox keeps when its files are saved under --watch. test_serving.py drives the watcher itself."""

import json
from random import Random

import pytest
from starlette.testclient import TestClient

from mockserver.app import build_app
from mockserver.contract.operations import operations
from mockserver.control.guard import Guard
from mockserver.sandboxes.registry import Sandboxes
from mockserver.scenario.merge import Overrides
from tests.support import CREDITS, LEDGER, PLAIN, RUN, bearer, script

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

    def get(self, path, who="admin", **params):
        return self.http.get(path, params=params, headers={"X-API-Key": f"rfs_mock_{who}"})

    def walk(self, path, key, limit):
        items, cursor = [], {}
        while True:
            page = self.get(path, limit=limit, **cursor).json()
            items, cursor = items + page[key], {"cursor": page["next_cursor"]}
            if not page["next_cursor"]:
                return items

    def create_agent(self, graph=LEDGER, external_id="7", key=None):
        body = {"agent_type": "vendor", "name": "Acme", "external_id": external_id}
        path = f"/extensions/roboledger/{graph}/operations/create-agent"
        return self.http.post(path, json=body, headers={"Idempotency-Key": key} if key else {})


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


@pytest.mark.parametrize(
    "scenario", [{"anonymous": "user_ann"}, {"runs": [{"when": {"user": "user_ann"}, "answer": {"content": "x"}}]}]
)
def test_a_sent_scenario_that_no_longer_fits_holds_up_no_reload(watched, scenario):
    watched.edit(users=[{"id": "user_ann"}])
    assert watched.http.put("/_mock/sandboxes/pasted", json={"scenario": scenario}).status_code == 200
    watched.edit(users=[{"id": "user_anne"}], **script(answer={"content": "Edited"}))
    assert (watched.ask(), watched.ask("~pasted")) == ("Edited", "Served")
    assert watched.http.delete("/_mock/sandboxes/pasted").status_code == 200


@pytest.mark.parametrize("edited", [LEDGER, f"{LEDGER}_dev"])
def test_a_subgraph_follows_its_parents_members(watched, edited):
    subgraphs = [f"/v1/graphs/{LEDGER}_{name}/operator" for name in ("dev", "unlisted")]
    watched.edit(graphs=[{"id": f"{LEDGER}_dev"}])
    watched.http.post(f"/v1/graphs/{LEDGER}/members", json={"user_id": "user_outsider"}, headers=bearer("mock-admin"))
    assert [watched.get(path, "outsider").status_code for path in (RUN, *subgraphs)] == [200] * 3
    watched.edit(graphs=[{"id": f"{LEDGER}_dev"}] * (edited == LEDGER) + [{"id": edited, "audit": {"generate": 1}}])
    statuses = {watched.get(path, "outsider").status_code for path in (RUN, *subgraphs)}
    assert statuses == ({403} if edited == LEDGER else {200})


def test_a_write_can_be_made_again_only_where_the_reload_dropped_it(watched):
    graphs = [{"id": PLAIN, "extensions": ["roboledger"]}]
    watched.edit(graphs=graphs)
    assert [watched.create_agent(graph, key="k").status_code for graph in (LEDGER, PLAIN)] == [200, 200]
    watched.edit(graphs=[*graphs, {"id": LEDGER, "credits": 500}])
    assert [watched.create_agent(graph, key="k").json()["idempotentReplay"] for graph in (LEDGER, PLAIN)] == [
        False,
        True,
    ]
    assert [watched.create_agent(graph).status_code for graph in (LEDGER, PLAIN)] == [409, 409]


def test_threads_that_share_an_id_and_an_instant_are_all_paged(watched):
    roles = dict.fromkeys(("user_member", "user_viewer"), "member")
    watched.edit(clock={"speed": "manual"}, graphs=[{"id": LEDGER, "roles": roles}])
    started = [(thread, who) for thread in ("a", "a-b", "ab") for who in ("admin", "member", "viewer")]
    for thread, who in started:
        watched.http.post(RUN, json={"message": "x", "thread_id": thread}, headers={"X-API-Key": f"rfs_mock_{who}"})
    watched.http.post("/_mock/sandboxes/default/clock", json={"advance": "1m"})
    for limit in range(1, 11):
        threads = watched.walk(f"/v1/graphs/{LEDGER}/audit/threads", "threads", limit)
        assert [(each["thread_id"], each["user_id"].removeprefix("user_")) for each in threads] == started[::-1]


ROOTS = (LEDGER, PLAIN, "kg00000000000000ff")
GRAPHS = (*ROOTS, f"{LEDGER}_dev", f"{LEDGER}_unlisted")
USERS = ("admin", "member", "viewer", "outsider")


class Session:
    """Random requests and saves. It knows what it sent, and nothing of what a reload should keep."""

    def __init__(self, watched, seed):
        self.watched, self.http, self.random = watched, watched.http, Random(seed)
        self.runs = {}  # the graph and the user of each
        self.agents = []  # the graph, the external id that was also the key, and the operation's id
        self.graphs = {
            LEDGER: {"audit": {"generate": 3}},
            PLAIN: {"audit": {"generate": 0}, "extensions": ["roboledger"]},
            f"{LEDGER}_dev": {},
        }
        steps = ({"write": "remember"}, {"hold": "h"}, {"write": "remember"})
        runs = script(*steps, when={"message": "held"})["runs"] + script(steps[0])["runs"]
        self.save(runs=runs, dialect=self.random.choice(["reference", "service"]))

    def save(self, **keys):
        self.watched.edit(graphs=[{"id": graph, **spec} for graph, spec in self.graphs.items()], **keys)

    def edit(self):
        choice = self.random.choice
        if self.random.random() < 0.3:
            start = {"start": f"2026-0{choice('123')}-15T10:30:00Z"}
            self.save(**choice([{"seed": choice([1, 2])}, {"clock": start}, {"dialect": "service"}]))
            return
        graph = choice(list(self.graphs))
        edits = [{"name": choice("ab")}, {"audit": {"generate": choice([0, 2, 4])}}]
        if graph in ROOTS:
            edits += [{"credits": choice([5000, 9000])}, {"roles": {"user_viewer": choice([None, "member"])}}]
        self.graphs[graph] |= choice(edits)
        self.save()

    def ask(self):
        graph, who = self.random.choice(GRAPHS), self.random.choice(USERS[:2])
        body = {"message": self.random.choice(["held", "plain"]), "thread_id": self.random.choice("ab")}
        headers = {"X-API-Key": f"rfs_mock_{who}"}
        reply = self.http.post(f"/v1/graphs/{graph}/operator/author?mode=sync", json=body, headers=headers)
        if reply.is_success:
            self.runs[reply.json()["operation_id"]] = graph, who

    def write(self):
        graph, name = self.random.choice(ROOTS), str(len(self.agents))
        self.agents.append((graph, name, self.watched.create_agent(graph, name, name).json()["operationId"]))

    def change_a_member(self):
        members, user = f"/v1/graphs/{self.random.choice(ROOTS)}/members", f"user_{self.random.choice(USERS[1:])}"
        if self.http.delete(f"{members}/{user}").status_code == 404:
            assert self.http.post(members, json={"user_id": user}, headers=bearer("mock-admin")).status_code == 201

    def select(self):
        assert self.http.put("/v1/user/selected-graph", json={"graph_id": self.random.choice(GRAPHS)}).is_success

    def finish_runs(self):
        self.http.post("/_mock/sandboxes/default/release")
        self.http.post("/_mock/sandboxes/default/clock", json={"advance": "20s"})

    def read_everything(self):
        reads = [each.template for each in operations().values() if each.method == "GET"]
        paths = {path.replace("{graph_id}", graph) for path in reads for graph in GRAPHS}
        replies = {path: self.watched.get(path) for path in sorted(paths) if "{" not in path}
        return {path: reply.text if reply.is_success else reply.status_code for path, reply in replies.items()}


@pytest.mark.parametrize("seed", range(5))
def test_a_reloaded_sandbox_agrees_with_itself(watched, seed):
    session, get = Session(watched, seed), watched.get
    actions = [session.ask] * 3 + [session.edit, session.write, session.change_a_member, session.select]
    for action in [*session.random.choices(actions, k=25), session.edit, *session.random.choices(actions, k=5)]:
        action()
    session.finish_runs()
    before = session.read_everything()
    session.save(description="Reworded")
    assert session.read_everything() == before

    for who in USERS:
        listed = {each["graphId"] for each in get("/v1/graphs", who).json()["graphs"]}
        for graph in GRAPHS:
            members = get(f"/v1/graphs/{graph.partition('_')[0]}/members").json()["members"]
            is_member = f"user_{who}" in [each["user_id"] for each in members]
            assert get(f"/v1/graphs/{graph}/operator", who).is_success == is_member
            assert graph not in session.graphs or (graph in listed) == is_member

    spent, entries = dict.fromkeys(ROOTS, 0), {}
    for graph in GRAPHS:
        lists = {}
        for name, key in (("mutations", "entries"), ("runs", "runs"), ("threads", "threads")):
            lists[key] = watched.walk(f"/v1/graphs/{graph}/audit/{name}", key, 2)
            assert lists[key] == watched.walk(f"/v1/graphs/{graph}/audit/{name}", key, 100)
        entries[graph] = [entry["operation_id"] for entry in lists["entries"]]
        records = {run["operation_id"]: run for run in lists["runs"] if run["operation_id"] in session.runs}
        assert sum(thread["run_count"] for thread in lists["threads"]) == len(records)
        spent[graph.partition("_")[0]] += sum(run["credits_consumed"] for run in records.values())
        for run, who in ((run, who) for run, (where, who) in session.runs.items() if where == graph):
            assert get(f"/v1/operations/{run}/status", who).is_success == (run in records)
            assert get(f"/v1/graphs/{graph}/audit/runs/{run}").is_success == (run in records)
            assert entries[graph].count(run) == (records[run]["write_count"] if run in records else 0)

    state = {each["id"]: each for each in get("/_mock/sandboxes/default").json()["graphs"]}
    for graph in GRAPHS:
        root = graph.partition("_")[0]
        credits = get(f"/v1/graphs/{graph}/credits").json()
        rows = get(f"/v1/graphs/{root}/credits/transactions", limit=1000).json()["transactions"]
        charged = -sum(row["amount"] for row in rows if row["type"] == "consumption")
        opening = session.graphs.get(root, session.graphs[LEDGER]).get("credits", 1_000_000)
        assert credits["current_balance"] == state[graph]["balance"] == pytest.approx(opening - charged)
        # What a subgraph spent stays spent when it alone starts afresh.
        assert charged >= spent[root] - 1e-6 if root == LEDGER else charged == pytest.approx(spent[root])

    for graph, name, operation_id in session.agents:
        again = watched.create_agent(graph, name, name)
        assert (again.status_code, again.json()["idempotentReplay"]) == (200, operation_id in entries[graph])
