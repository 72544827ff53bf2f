"""Members, limits, usage and the selected graph."""

import pytest
from robosystems_client.api.graph_limits import get_graph_limits
from robosystems_client.api.graph_members import (
    add_graph_member,
    list_graph_members,
    remove_graph_member,
    update_graph_member_role,
)
from robosystems_client.api.graphs import get_graphs
from robosystems_client.api.usage import get_graph_usage
from robosystems_client.api.user import set_selected_graph
from robosystems_client.models import (
    AddGraphMemberRequest,
    GraphRole,
    SetSelectedGraphRequest,
    UpdateGraphMemberRoleRequest,
)

from tests.support import LEDGER, PLAIN, RUN, script

MEMBERS = f"/v1/graphs/{LEDGER}/members"


def test_the_sdk_grants_changes_and_takes_away_a_role_at_once(open_api, dialect):
    api = open_api(dialect=dialect)
    client, outsider = api.generated, api.key("outsider")

    def can():
        paths = (RUN, f"/v1/graphs/{LEDGER}_dev/operator", f"{RUN}/author")
        return [api.sync(path=path, headers=outsider).status_code for path in paths]

    assert can() == [403, 403, 403]
    api.http.headers.update(api.sign_in())
    added = add_graph_member.sync(LEDGER, client=client, body=AddGraphMemberRequest("user_outsider"))
    members = list_graph_members.sync(LEDGER, client=client)
    assert (added.role, members.total, members.members[-1]) == ("member", 4, added)
    del api.http.headers["Authorization"]
    assert can() == [200, 200, 200]
    api.http.headers.update(api.sign_in())
    body = UpdateGraphMemberRoleRequest(GraphRole.VIEWER)
    assert update_graph_member_role.sync(LEDGER, "user_outsider", client=client, body=body).role == "viewer"
    del api.http.headers["Authorization"]
    assert can() == [200, 200, 403]
    assert remove_graph_member.sync_detailed(LEDGER, "user_outsider", client=client).status_code == 204
    assert can() == [403, 403, 403]
    assert [finding for finding in api.mock.findings() if finding.severity == "error"] == []


def test_a_role_is_checked_again_when_the_worker_picks_a_run_up(open_api):
    api = open_api(script({"write": "remember"}, queued="1s"), speed="manual")
    run = api.http.post(RUN, json={"message": "Hello"}, headers=api.key("member")).json()["operation_id"]
    api.http.put(f"{MEMBERS}/user_member", json={"role": "viewer"}, headers=api.sign_in())
    api.mock.advance("10s")
    assert (api.mock.run(run)["status"], api.walk(operation_id=run)) == ("failed", [])
    assert api.http.get(f"/v1/graphs/{LEDGER}/audit/runs/{run}").status_code == 404


@pytest.mark.parametrize(
    ("method", "path", "body", "who", "status", "words"),
    [
        ("GET", "/v1/graphs/kg00000000000000ff/members", None, "admin", 404, "not found"),
        ("GET", "/v1/graphs/sec/members", None, "admin", 403, "subscription-based"),
        ("GET", f"/v1/graphs/{LEDGER}_dev/members", None, "admin", 400, "Subgraphs inherit"),
        ("GET", MEMBERS, None, "member", 403, "Admin access"),
        ("POST", MEMBERS, {"user_id": "user_outsider"}, None, 401, "interactive session"),
        ("POST", MEMBERS, {"user_id": "user_admin"}, "admin", 403, "your own"),
        ("POST", MEMBERS, {"user_id": "nobody"}, "admin", 404, "User not found"),
        ("POST", MEMBERS, {"user_id": "user_viewer"}, "admin", 409, "already has access"),
        ("PUT", f"{MEMBERS}/user_admin", {"role": "viewer"}, "admin", 403, "your own"),
        ("PUT", f"{MEMBERS}/user_outsider", {"role": "viewer"}, "admin", 404, "organization roles"),
        ("PUT", f"{MEMBERS}/user_viewer", {"role": "owner"}, "admin", 422, "role: Input should be"),
        ("DELETE", f"{MEMBERS}/user_outsider", None, "admin", 404, "no explicit grant"),
    ],
)
def test_refusals(open_api, method, path, body, who, status, words):
    api = open_api({"fallback": None, "graphs": [{"id": f"{LEDGER}_dev"}]}, dialect="service")
    reply = api.http.request(method, path, json=body, headers=api.sign_in(who) if who else None)
    assert (reply.status_code, words in reply.json()["detail"]) == (status, True)


def test_the_sdk_selects_a_graph_for_one_user(api):
    def select(graph):
        return set_selected_graph.sync_detailed(client=api.generated, body=SetSelectedGraphRequest(graph))

    assert select(PLAIN).parsed.data.to_dict() == {"selectedGraphId": PLAIN}
    assert api.http.put("/v1/user/selected-graph", json={"graph_id": "sec"}).json()["detail"]["code"] == "FORBIDDEN"
    graphs = get_graphs.sync(client=api.generated)
    assert [graph.graph_id for graph in graphs.graphs if graph.is_selected] == [graphs.selected_graph_id] == [PLAIN]
    assert api.http.get("/v1/graphs", headers=api.key("member")).json()["selectedGraphId"] is None


def test_the_sdk_reads_limits(open_api):
    api = open_api({"graphs": [{"id": LEDGER, "credits": 100.99, "tier": "ladybug-large"}]})
    own, shared = (get_graph_limits.sync(graph, client=api.generated) for graph in (LEDGER, "sec"))
    assert (own.credits_.current_balance, own.rate_limits.requests_per_minute) == (100, 120)
    assert (shared.credits_, shared.is_shared_repository, shared.graph_tier) == (None, True, "ladybug-shared")
    assert api.mock.findings() == []


def test_the_sdk_reads_the_callers_own_usage_of_a_calendar_month(open_api):
    api = open_api(script({"tool": "t", "credits": 10}, answer={"credits": 4}))

    def spent(time_range):
        summary = get_graph_usage.sync(LEDGER, client=api.generated, time_range=time_range).credit_summary
        return summary and summary.total_credits_consumed

    api.sync()
    api.mock.advance("20d")
    api.sync(max_credits=100)
    api.sync()
    api.sync(headers=api.key("member"))
    api.mock.advance("2d")
    assert [spent(each) for each in ("24h", "7d", "30d", "current_month", "last_month")] == [28, 28, 28, 28, 14]
    assert get_graph_usage.sync(LEDGER, client=api.generated, include_credits=False).credit_summary is None
    assert api.mock.findings() == []
