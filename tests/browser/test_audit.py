"""Paging and filtering the audit log."""

import pytest
from playwright.sync_api import expect

from tests.support import AUDIT, PLAIN, script

SIXTY = {"graphs": [{"id": "*", "audit": {"generate": 60}}]}


def expect_entries(inspector, entries):
    assert entries
    times = [entry["occurred_at"][:19].replace("T", " ") for entry in entries]
    expect(inspector.rows.locator("time")).to_have_text(times)


@pytest.mark.slow
def test_paging_to_the_end_and_back(inspect, inspector):
    api = inspect(SIXTY, "audit")
    entries = api.http.get(AUDIT, params={"limit": 200}).json()["entries"]
    expect_entries(inspector, entries[:25])
    # Three times back, which would be paging in a circle if each asked the API.
    for label, page in [("Older", 2), ("Older", 3), *[("Newer", 2), ("Older", 3)] * 3]:
        inspector.button(label).click()
        expect(inspector.text(f"Page {page} ·")).to_be_visible()
        expect_entries(inspector, entries[25 * (page - 1) : 25 * page])
    expect(inspector.button("Older")).to_be_disabled()
    inspector.refresh()
    assert len(api.mock.requests()) == 1 + 3
    assert api.rules_broken() == []


@pytest.mark.slow
def test_a_link_reopens_a_filtered_later_page(inspect, inspector):
    api = inspect(view="audit")
    entries = api.walk(surface="api")
    inspector.fill(surface="api")
    expect_entries(inspector, entries[:25])
    inspector.button("Older").click()
    for _ in range(3):
        expect_entries(inspector, entries[25:50])
        inspector.page.reload()
    expect_entries(inspector, entries[25:50])
    expect(inspector.field("surface")).to_have_value("api")
    assert api.rules_broken() == []


def test_filtering_by_time_and_to_nothing(inspect, inspector):
    api = inspect(SIXTY, "audit")
    inspector.fill(since="2026-01-13T00:00", until="2026-01-14T12:00")
    inspector.button("Filter").click()
    expect_entries(inspector, api.walk(since="2026-01-13T00:00:00Z", until="2026-01-14T12:00:00Z")[:25])
    inspector.fill(user_id="nobody")
    inspector.button("Filter").click()
    expect(inspector.text("No entry matches")).to_be_visible()
    inspector.link("Clear the filters").click()
    expect(inspector.rows).to_have_count(25)
    expect(inspector.field("user_id")).to_have_value("")


def test_from_a_run_to_its_writes_and_back(inspect, inspector):
    api = inspect("fails-after-writes")
    inspector.ask("Set up the supplier")
    expect(inspector.run).to_contain_text("The forecast could not be computed")
    api.sync("A later run")
    inspector.link("2 writes in the audit log").click()
    expect(inspector.rows.locator("summary")).to_have_text(["create-information-block", "create-agent"])
    inspector.link("Open the run").first.click()
    expect(inspector.run.get_by_role("heading", level=2)).to_have_text("Set up the supplier")


def test_rows_appear_as_a_run_writes_and_watching_moves_nothing(inspect, inspector):
    writes = script({"write": "create-agent", "takes": "1s"}, {"write": "remember", "takes": "1s"}, queued=0)
    api = inspect({**writes, "use": ["audit-empty"]}, "audit")
    expect(inspector.text("Nothing has been written")).to_be_visible()
    run = api.start()
    api.mock.advance("1s")
    inspector.refresh()
    expect(inspector.rows.locator("summary")).to_have_text(["create-agent"])
    inspector.refresh()
    assert (api.mock.run(run)["writes"], len(api.mock.requests())) == (1, 2)
    api.mock.reset()
    inspector.refresh()
    expect(inspector.text("Nothing has been written")).to_be_visible()


def test_the_controls_and_the_rows_agree(inspect, inspector):
    api = inspect(view="audit")
    inspector.fill(graph=PLAIN)
    entries = api.walk(f"/v1/graphs/{PLAIN}/audit/mutations")
    expect_entries(inspector, entries[:25])
    inspector.fill(surface="api", user_id="half typ")
    inspector.button("Clear").click()
    expect_entries(inspector, entries[:25])
    for name, value in {"graph": PLAIN, "surface": "", "user_id": ""}.items():
        expect(inspector.field(name)).to_have_value(value)

    for since, shown in [("2026-01-14T09:08:07Z", "2026-01-14T09:08:07"), ("2026-01-14T09:08:07.5+02:00",) * 2]:
        inspector.open(api.url, "audit", sandbox=api.mock.name, since=since)
        expect(inspector.field("since")).to_have_value(shown)
        inspector.fill(user_id="user_member")
        inspector.field("user_id").press("Enter")
        expect_entries(inspector, api.walk(since=since, user_id="user_member")[:25])


@pytest.mark.parametrize("in_one_instant", [False, True])
def test_a_filter_that_was_typed_but_not_entered_applies_before_any_paging(inspect, inspector, in_one_instant):
    api = inspect(view="audit")
    expect(inspector.rows).to_have_count(25)
    inspector.fill(user_id="user_member")
    if in_one_instant:
        inspector.button("Older").evaluate("button => { button.focus(); button.click(); }")
    else:
        inspector.button("Older").click()
    entries = api.walk(user_id="user_member")
    expect(inspector.rows.locator("[data-column=User]")).to_have_text(["user_member"] * 25)
    page = 2 if "cursor=" in inspector.page.url else 1
    expect(inspector.text(f"Page {page} ·")).to_be_visible()
    expect_entries(inspector, entries[25 * (page - 1) : 25 * page])
    expect(inspector.field("user_id")).to_have_value("user_member")


def test_a_run_of_the_generated_history_opens_after_many_runs(inspect, inspector):
    api = inspect(view="audit")
    for number in range(51):
        api.sync(f"Question {number}")
    entry = api.walk(surface="operator")[0]
    record = api.http.get(AUDIT.replace("mutations", f"runs/{entry['operation_id']}")).json()
    inspector.fill(surface="operator")
    inspector.page.get_by_title(entry["operation_id"]).first.get_by_text("Open the run").click()
    expect(inspector.run.get_by_role("heading", level=2)).to_have_text(record["question"])
    inspector.link("Its writes in the audit log").click()
    expect_entries(inspector, api.walk(operation_id=entry["operation_id"]))


def test_an_empty_log_and_a_refused_one_look_different(inspect, inspector):
    inspect("audit-empty", "audit")
    expect(inspector.text("Nothing has been written to this graph")).to_be_visible()
    inspector.allow_network_message("status of 403", "/audit/mutations")
    inspect("not-admin", "audit")
    expect(inspector.page.get_by_role("alert")).to_contain_text("Admin access to the graph is required")
    expect(inspector.text("Nothing has been written")).to_have_count(0)
