"""One gesture is one action, on the thing that was meant, and bad input is answered in words."""

import pytest
from playwright.sync_api import expect

from tests.browser.inspector import operations
from tests.support import script


@pytest.mark.slow
def test_a_double_click_is_one_action(inspect, inspector):
    api = inspect(script({"ask": "First?"}, {"ask": "Second?"}))
    inspector.double_click("Ask")
    inspector.double_click("Resume")
    expect(inspector.run).to_contain_text("Second?")
    inspector.double_click("Cancel run")
    expect(inspector.status).to_have_text("Cancelled")
    inspector.show("Faults")
    inspector.double_click("Inject")
    sent = [name for name in operations(api) if name != "streamOperationEvents"]
    assert sent == ["autoSelectOperator", "resumeOperation", "cancelOperation"]
    assert len(api.mock.state()["faults"]) == 1


def test_an_action_in_flight_is_not_begun_again(inspect, inspector):
    api = inspect({**script({"ask": "Sure?"}), "faults": [{"route": "cancel", "do": "hang"}]})
    inspector.ask()
    expect(inspector.run).to_contain_text("Sure?")
    inspector.button("Cancel run").press("Enter")
    expect(inspector.button("Cancel run")).to_be_disabled()
    inspector.page.keyboard.press("Enter")
    inspector.refresh()
    assert operations(api).count("cancelOperation") == 1


def test_a_held_enter_asks_once(inspect, inspector):
    api = inspect()
    inspector.field("message").focus()
    for _ in range(2):
        inspector.page.keyboard.down("Enter")
        expect(inspector.status).to_have_text("Completed")
        inspector.refresh()
    inspector.page.keyboard.up("Enter")  # or the next test's Enter, in the same tab, is a repeat
    assert len(api.mock.runs()) == 1


def test_release_frees_one_run(inspect, inspector):
    api = inspect("stuck-run", speed="manual")
    runs = [api.start(f"Question {number}") for number in range(3)]
    api.mock.advance("1m")
    inspector.refresh()
    inspector.link("Question 1").click()
    expect(inspector.run.get_by_role("heading", level=2)).to_have_text("Question 1")
    inspector.button("Release").click()
    expect(inspector.toast).to_have_text("Released 1 run.")
    assert [api.mock.run(run)["hold"] for run in runs] == ["stuck", None, "stuck"]


def test_one_fault_is_removed(inspect, inspector):
    api = inspect({"faults": [{"route": "run", "status": status, "delay": "1ms"} for status in (500, 503)]}, "faults")
    inspector.rows.filter(has_text="500").get_by_role("button", name="Remove").click()
    expect(inspector.rows).to_contain_text(["Wait 1 ms, Refuse with a 503"])
    expect(inspector.rows).to_have_count(1)
    assert api.sync().status_code == 503


def test_a_half_typed_answer_stays_when_another_run_arrives(inspect, inspector):
    api = inspect("awaiting-input")
    api.events(api.start("The first"))
    inspector.refresh()
    answer = inspector.run.get_by_label("Your answer")
    answer.fill("Yes, ")
    api.events(api.start("The second"))
    inspector.refresh()
    expect(inspector.recent).to_have_count(2)
    inspector.page.keyboard.type("all")
    expect(inspector.run.get_by_role("heading", level=2)).to_have_text("The first")
    inspector.link("The second").click()
    expect(answer).to_have_value("")
    inspector.link("The first").click()
    expect(answer).to_have_value("Yes, all")


def test_bad_input_gets_the_rule_in_words(inspect, inspector):
    api = inspect()
    inspector.allow_network_message("status of 4", "/sandboxes")
    inspector.ask("   ")
    expect(inspector.toast).to_contain_text("Type a question first")
    inspector.fill(duration=" ")
    inspector.button("Advance").click()
    expect(inspector.toast).to_contain_text("Write a duration such as 250ms")

    inspector.show("Faults")
    inspector.fill(effect="delay", delay=0)
    inspector.button("Inject").click()
    expect(inspector.toast).to_contain_text("Write more than 0 seconds")

    inspector.show("Scenarios")
    inspector.text("Make a sandbox with another").click()
    for values, rule in [
        ({"name": "a/b"}, '"a/b" can\'t name a sandbox. Use up to 128 letters'),
        ({"name": ".."}, '".." can\'t name a sandbox'),
        ({"name": api.mock.name}, "is taken"),
        ({"name": "fine", "seed": "1.5"}, "A seed is a whole number"),
        ({"seed": "9" * 30}, "seed"),
    ]:
        inspector.fill(**values)
        inspector.button("Make sandbox").click()
        expect(inspector.toast).to_contain_text(rule)
        expect(inspector.button("Make sandbox")).to_be_enabled()
    assert (api.mock.requests(), api.mock.state()["faults"]) == ([], [])


def test_the_menus_offer_what_the_server_declares(inspect, inspector):
    api = inspect(view="faults")
    declared = api.http.get("/_mock/faults").json()
    effects = inspector.field("effect").locator("option:nth-child(n + 3)")
    expect(inspector.field("route").locator("option")).to_have_text(declared["routes"] + declared["operations"])
    expect(effects).to_have_text([kind["title"] for kind in declared["kinds"]])
    inspector.fill(route="run")
    fitting = [kind for kind in declared["kinds"] if kind["on_any_route"]] + declared["outcomes"]
    expect(effects).to_have_text([each["title"] for each in fitting])

    inspector.fill(effect="outcome:fail")
    inspector.button("Inject").click()
    expect(inspector.rows).to_contain_text(["The run fails before any write"])
    inspector.fill(route="getOperationStatus", effect="omit", fields="message, error")
    inspector.button("Inject").click()
    expect(inspector.rows).to_contain_text(["in message, error", "The run fails"])
    assert api.poll(api.start())[-1]["status"] == "failed"
