"""Scenario files: the one that is served, and one that is opened in the page."""

import pytest
from playwright.sync_api import expect

from mockserver import MockServer
from tests.support import CREDITS, cli

FAILURE = "description: The run is refused.\nfaults:\n  - {route: run, times: 1, status: 503}\n"
# It prints a partial answer as if it were whole.
CARELESS_CLIENT = """
curl -s -H "X-API-Key: $ROBOSYSTEMS_API_KEY" -H 'Content-Type: application/json' -d '{"message": "Cash runway?"}' \\
  "$ROBOSYSTEMS_API_URL/v1/graphs/$MOCKSERVER_GRAPH_ID/operator?mode=sync" | jq -r .content
"""


@pytest.mark.slow
def test_a_file_named_like_a_built_in_shows_its_own_yaml(inspector, tmp_path):
    (tmp_path / "dev.yaml").write_text("description: Mine alone.\n")
    with MockServer(tmp_path / "dev.yaml") as mock:
        inspector.open(mock.url)
        inspector.link("dev").click()
        expect(inspector.page.get_by_label("YAML")).to_have_text("description: Mine alone.")
        inspector.leave()


@pytest.mark.slow
def test_a_bad_save_leaves_the_file_in_view_and_its_keys_working(spawn, inspector, tmp_path):
    file = tmp_path / "scenario.yaml"
    file.write_text("runs: [{steps: [{tool: a, takes: 3s}], answer: {content: b}}]\n")
    served = spawn("serve", file, "--watch")
    inspector.open(served.url, "scenarios", scenario="scenario")
    expect(inspector.page.get_by_label("YAML")).to_contain_text("takes: 3s")
    file.write_text(file.read_text().replace("3s", "3 sec"))
    expect(inspector.alert).to_contain_text("The scenario was not reloaded")
    expect(inspector.page.get_by_label("YAML")).to_contain_text("takes: 3 sec")
    assert served.http.get(CREDITS, headers={"X-API-Key": "rfs_mock_admin~scenario~t2"}).status_code == 200


def test_a_saved_failure_is_picked_or_pasted(new_sandboxes, inspect, inspector, tmp_path):
    file = tmp_path / "crash on 503.yaml"
    file.write_bytes(FAILURE.replace("\n", "\r\n").encode("utf-16"))
    inspector.allow_network_message("status of 503", "/operator")
    inspector.allow_network_message("status of 422", "/files")
    picker = inspector.page.get_by_role("combobox", name="Sandbox")
    inspect(view="scenarios")
    inspector.link("Open a file").click()
    inspector.field("file").set_input_files(file)
    expect(picker).to_have_value("crash-on-503")
    inspector.ask()
    expect(inspector.alert).to_contain_text("Refused with a 503")
    inspector.show("Scenarios")
    expect(inspector.page.get_by_label("YAML")).to_have_text(FAILURE)

    inspector.link("Open a file").click()
    inspector.field("file").set_input_files({"name": "lost.yaml", "mimeType": "text/plain", "buffer": b""})
    expect(inspector.toast).to_contain_text("lost.yaml is empty.")
    inspector.fill(yaml=FAILURE.replace("times", "tims"))
    inspector.button("Open").click()
    expect(inspector.toast).to_contain_text("pasted.yaml:3: faults[0].tims")
    inspector.fill(yaml=FAILURE, speed="manual")
    inspector.button("Open").click()
    expect(picker).to_have_value("pasted")
    assert new_sandboxes()["pasted"]["speed"] == "manual"

    inspector.show("Scenarios")
    inspector.button("Delete sandbox").click()
    expect(picker).to_have_value("default")
    assert "pasted" not in new_sandboxes()


def test_a_file_asks_for_those_that_it_uses(new_sandboxes, inspect, inspector, tmp_path):
    (tmp_path / "found").mkdir()
    (tmp_path / "found/failure.yaml").write_text(f"use: [./../own.yaml]\n{FAILURE}")
    (tmp_path / "own.yaml").write_text("users: [{id: clerk}]\n")
    inspect(view="scenarios")
    inspector.link("Open a file").click()
    inspector.field("file").set_input_files(tmp_path / "found/failure.yaml")
    expect(inspector.text("Now pick own.yaml")).to_be_visible()
    inspector.field("file").set_input_files(tmp_path / "own.yaml")
    expect(inspector.page.locator(".lead")).to_contain_text("The run is refused.")
    expect(inspector.page.get_by_role("combobox", name="Act as")).to_contain_text("clerk")
    assert new_sandboxes()["failure"]["scenario"] == "failure"


@pytest.mark.slow
def test_a_failure_that_hunt_saved_opens_and_happens_again(inspector, need_program, tmp_path):
    bash, _, _ = need_program("bash"), need_program("curl"), need_program("jq")
    (tmp_path / "own.yaml").write_text("runs: [{steps: [{tool: a, takes: 40s}], answer: {content: Mine.}}]\n")
    options = ["--fail-fast", "--scenario", "own.yaml", "--save", "found"]
    hunt = cli("hunt", *options, "--", bash, "-c", CARELESS_CLIENT, cwd=tmp_path)
    assert hunt.returncode == 1, hunt.stderr
    [file] = tmp_path.glob("found/partial-as-whole-*.yaml")
    with MockServer(speed=1) as mock:
        inspector.open(mock.url, "scenarios")
        inspector.link("Open a file").click()
        inspector.field("file").set_input_files([tmp_path / "own.yaml", file])
        expect(inspector.page.locator(".lead")).to_contain_text("partial-as-whole")
        inspector.ask("What is our cash runway?")
        expect(inspector.run).to_contain_text("Partial answer")
        expect(inspector.run).to_contain_text("Mine.")
        inspector.show("Faults")
        expect(inspector.rows).to_contain_text(["Spent"])
        inspector.leave()


@pytest.mark.slow
def test_demo_opens_the_browser_on_a_saved_failure(spawn, inspector, tmp_path):
    (tmp_path / "failure.yaml").write_text(FAILURE)
    browser = tmp_path / "browser"
    browser.write_text('#!/bin/sh\necho "opened $1"\n')
    browser.chmod(0o755)
    served = spawn("demo", "failure.yaml", "--quiet", env={"BROWSER": str(browser)})
    inspector.page.goto(served.read_until("opened").split()[1])
    expect(inspector.text("The run is refused.")).to_be_visible()
    inspector.show("Faults")
    expect(inspector.rows).to_contain_text(["503"])
    inspector.leave()
