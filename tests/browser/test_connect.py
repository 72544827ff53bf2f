"""Connecting a client, and acting as another user."""

import sys

import pytest
from playwright.sync_api import expect

from tests.browser.inspector import operations, run_program
from tests.support import LEDGER, bearer, http_client


def test_a_new_sandbox_tells_how_to_reach_it_also_after_a_request(new_sandboxes, inspect, inspector):
    seed = 2**53 + 1
    api = inspect(view="scenarios")
    inspector.link("credit-ceiling").click()
    expect(inspector.page.get_by_label("YAML")).to_contain_text("ceiling")
    inspector.text("Make a sandbox with another").click()
    inspector.fill(name="mine", dialect="service", seed=seed)
    inspector.button("Make sandbox").click()
    expect(inspector.text(f"service dialect · seed {seed}")).to_be_visible()
    assert new_sandboxes()["mine"]["seed"] == seed
    inspector.ask()
    expect(inspector.status).to_contain_text("Completed")
    inspector.show("Scenarios")
    expect(inspector.text("reaches this sandbox with the suffix ~mine")).to_be_visible()
    inspector.button("Connect").click()
    shown = inspector.page.get_by_role("dialog").locator("dd code")
    token = api.http.get("/_mock/sandboxes/mine").json()["token"]
    expect(shown).to_have_text([api.url, "rfs_mock_admin~mine", token, LEDGER])
    assert inspector.copied("Copy the API key") == "rfs_mock_admin~mine"
    inspector.button("Close").click()
    expect(inspector.button("Connect")).to_be_focused()


@pytest.mark.slow
def test_every_snippet_runs_as_the_acting_user(inspect, inspector, need_program):
    bash, node, _ = need_program("bash"), need_program("node"), need_program("curl")
    api = inspect()
    inspector.pick("Act as", "user_member")
    inspector.button("Connect").click()

    def snippet(language):
        inspector.button(language).click()
        return inspector.copied("Copy snippet")

    assert "14 months" in run_program(bash, "-c", snippet("curl"))
    assert "14 months" in run_program(sys.executable, "-c", snippet("Python"))
    assert "14 months" in run_program(node, "--input-type=module", "-e", snippet("TypeScript"))
    assert [run["user_id"] for run in api.mock.runs()] == ["user_member"] * 3
    show = "echo $ROBOSYSTEMS_API_URL $ROBOSYSTEMS_API_KEY $MOCKSERVER_TOKEN"
    url, key, token = run_program(bash, "-c", f"{snippet('.env')}\n{show}").split()
    assert (url, key) == (api.url, api.mock.credential("rfs_mock_member"))
    with http_client(url, bearer(token)) as http:
        assert http.get("/v1/auth/me").json()["id"] == "user_member"
    assert operations(api)[-1] == "getCurrentAuthUser"


def test_acting_as_another_user_shows_that_users_refusals(inspect, inspector):
    api = inspect("stuck-run")
    inspector.allow_network_message("status of 403", "/v1/")
    api.start("The admin's")
    inspector.refresh()
    inspector.pick("Act as", "user_viewer")
    inspector.button("Cancel run").click()
    expect(inspector.toast).to_contain_text("(403). Access denied to operation. A run obeys only the user who started")
    inspector.show("Audit log")
    assert "as=user_viewer" in inspector.page.url
    expect(inspector.alert).to_contain_text("Admin access to the graph is required")
    inspector.pick("Act as", "user_admin")
    expect(inspector.rows).to_have_count(25)
    inspector.pick("Act as", "user_outsider")
    inspector.show("Runs")
    inspector.ask()
    expect(inspector.alert).to_contain_text("Refused with a 403")
    inspector.pick("Act as", "user_admin")
    expect(inspector.alert).to_have_count(0)


def test_the_balance_is_the_acting_users(inspect, inspector):
    api = inspect()
    api.mock.set_balance(500, graph="sec", user="user_admin")
    api.mock.set_balance(70, graph="sec", user="user_viewer")
    form = inspector.page.get_by_role("form", name="Ask")
    inspector.fill(graph="sec")
    for user, shown in {"viewer": "viewer · 70 credits left", "admin": "viewer · 500 credits left"}.items():
        inspector.pick("Act as", f"user_{user}")
        expect(form).to_contain_text(shown)
    inspector.pick("Act as", "user_outsider")
    expect(form).to_contain_text("no access")
    expect(form).not_to_contain_text("credits left")


def test_acting_as_a_user_who_has_only_a_password(inspect, inspector):
    clerk = {"id": "clerk", "password": "correct horse"}
    api = inspect({"users": [clerk], "graphs": [{"id": LEDGER, "roles": {"clerk": "member"}}]})
    inspector.pick("Act as", "clerk")
    inspector.ask()
    expect(inspector.status).to_have_text("Completed")
    assert [run["user_id"] for run in api.mock.runs()] == ["clerk"]
    assert api.rules_broken() == []
