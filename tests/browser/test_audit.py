"""Paging and filtering the audit log."""

from playwright.sync_api import expect

from tests.support import AUDIT

SIXTY = {"graphs": [{"id": "*", "audit": {"generate": 60}}]}


def expect_entries(inspector, entries):
    assert entries
    times = [entry["occurred_at"][:19].replace("T", " ") for entry in entries]
    expect(inspector.rows.locator("time")).to_have_text(times)


def test_paging_to_the_end_and_back(inspect, inspector):
    api = inspect(SIXTY, "audit")
    entries = api.http.get(AUDIT, params={"limit": 200}).json()["entries"]
    expect_entries(inspector, entries[:25])
    for label, page in [("Older", 2), ("Older", 3), *[("Newer", 2), ("Older", 3)] * 3]:
        inspector.button(label).click()
        expect(inspector.text(f"Page {page} ·")).to_be_visible()
        expect_entries(inspector, entries[25 * (page - 1) : 25 * page])
    expect(inspector.button("Older")).to_be_disabled()
    inspector.await_refreshes()
    assert len(api.mock.requests()) == 1 + 3
    assert api.rules_broken() == []


def test_a_link_reopens_a_filtered_later_page(inspect, inspector):
    api = inspect(view="audit")
    entries = api.walk(surface="api")
    inspector.fill(surface="api")
    inspector.button("Filter").click()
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


def test_an_empty_log_and_a_refused_one_look_different(inspect, inspector):
    inspect("audit-empty", "audit")
    expect(inspector.text("Nothing has been written to this graph")).to_be_visible()
    inspector.allow_network_message("status of 403", "/audit/mutations")
    inspect("not-admin", "audit")
    expect(inspector.page.get_by_role("alert")).to_contain_text("Admin access to the graph is required")
    expect(inspector.text("Nothing has been written")).to_have_count(0)
