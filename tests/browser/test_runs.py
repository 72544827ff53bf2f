"""Asking, watching and steering a run."""

import pytest
from playwright.sync_api import expect

from tests.browser.inspector import operations
from tests.support import script

READ = {"tool": "read-graph-cypher", "takes": "2s", "credits": 10}
STREAMED = ["autoSelectOperator", "streamOperationEvents"]


def test_a_run_stopped_at_its_ceiling_is_marked_partial(inspect, inspector, dialect):
    api = inspect("credit-ceiling", dialect=dialect)
    expect(inspector.run).to_contain_text("No runs yet")
    inspector.ask()
    expect(inspector.run).to_contain_text("Partial answer: stopped at the credit ceiling")
    expect(inspector.run.locator(".answer")).to_contain_text("I was stopped before I could compare them all")
    expect(inspector.run.get_by_role("meter")).to_have_attribute("aria-valuetext", "34 credits spent, ceiling 25")
    expect(inspector.steps).to_have_text(["Started", *["read-graph-cypher"] * 3, "Wrap up early", "Done", "Completed"])
    inspector.refresh()
    assert operations(api) == STREAMED
    assert api.rules_broken() == []


def test_a_sync_call_carries_the_choices_and_gets_the_whole_answer(inspect, inspector):
    api = inspect("credit-ceiling")
    inspector.ask("All five?", operator="analyst", mode="extended", reply="sync", ceiling=100, threading="")
    expect(inspector.run.locator(".answer")).to_contain_text("each of the five quarters")
    expect(inspector.run).not_to_contain_text("Partial")
    [request] = api.mock.requests()
    assert request.url.endswith("/operator/analyst?mode=sync")
    assert request.json == {"message": "All five?", "mode": "extended", "max_credits": 100}


@pytest.mark.parametrize(("outcome", "limit"), [([], "credit ceiling"), (["step_limit"], "step limit")])
def test_a_mapping_run_that_was_cut_short_is_marked_partial(inspect, inspector, outcome, limit):
    inspect({"faults": [{"route": "run", "outcome": each} for each in outcome]})
    inspector.ask("Map the accounts", operator="mapping", ceiling="" if outcome else 1)
    expect(inspector.run).to_contain_text(f"Partial answer: stopped at the {limit}")
    expect(inspector.run).to_contain_text("metadata.stop_reason")


def test_a_run_stopped_at_its_step_limit_is_marked_partial(inspect, inspector):
    inspect("step-limit", dialect="service")
    inspector.ask()
    expect(inspector.run).to_contain_text("Partial answer: stopped at the step limit")


@pytest.mark.parametrize(
    ("fault", "told", "logged"),
    [
        # The one message that a cut makes unavoidable: the browser's own, on a chunked reply that never ends.
        ({"after_events": 2, "do": "drop"}, "The stream was cut.", "net::ERR_INCOMPLETE_CHUNKED_ENCODING"),
        ({"after_events": 2, "do": "close"}, "The stream closed before the run ended.", None),
        ({"after_events": 2, "do": "garble"}, "The stream sent broken JSON.", None),
        ({"status": 429}, "The stream was refused with a 429.", "status of 429"),
        ({"status": 504}, "The stream got a 504.", "status of 504"),
    ],
    ids=["cut", "closed", "garbled", "refused", "timed-out"],
)
def test_a_broken_stream_falls_back_to_status(inspect, inspector, fault, told, logged):
    api = inspect({**script(READ), "faults": [{"route": "stream", **fault}]})
    if logged:
        inspector.allow_network_message(logged, "/stream")
    inspector.ask()
    expect(inspector.run).to_contain_text(f"{told} The inspector fell back to polling the status route.")
    api.mock.advance("1m")
    inspector.skip(1)
    expect(inspector.run).to_contain_text("Status said “completed”")
    expect(inspector.run.locator(".answer")).to_have_text("Done.")
    assert operations(api)[:2] == STREAMED
    assert set(operations(api)[2:]) == {"getOperationStatus"}
    assert api.rules_broken() == []


def test_a_silent_stream_is_given_up(inspect, inspector):
    inspect("stream-stall")
    with inspector.page.expect_response("**/stream?*"):
        inspector.ask()
    inspector.refresh()
    inspector.skip(16)
    expect(inspector.run).to_contain_text("The stream was silent for 15 seconds.")
    expect(inspector.run).to_contain_text("Status said “completed”")


@pytest.mark.parametrize("do", ["duplicate", "split"])
def test_an_odd_but_whole_stream_needs_no_polls(inspect, inspector, do):
    api = inspect({**script(READ, answer={"content": "Ça va."}), "faults": [{"route": "stream", "do": do}]})
    with inspector.page.expect_request_finished(lambda request: "/stream" in request.url):
        inspector.ask()
    expect(inspector.run.locator(".answer")).to_have_text("Ça va.")
    inspector.refresh()
    expect(inspector.text("that came twice")).to_have_count(1 if do == "duplicate" else 0)
    assert operations(api) == STREAMED


def test_cancel(inspect, inspector):
    api = inspect("stuck-run")
    inspector.ask()
    expect(inspector.run).to_contain_text("Held at stuck")
    inspector.button("Cancel run").press("Enter")
    expect(inspector.status).to_have_text("Cancelled")
    expect(inspector.run).to_be_focused()
    expect(inspector.run.locator(".answer")).to_have_count(0)
    assert api.mock.runs()[0]["status"] == "cancelled"
    assert api.rules_broken() == []


@pytest.mark.slow
def test_release_frees_more_runs_than_the_browser_has_connections(inspect, inspector):
    api = inspect("stuck-run")
    for number in range(7):
        inspector.ask(f"Question {number}")
        expect(inspector.run.get_by_role("heading", level=2)).to_have_text(f"Question {number}")
    expect(inspector.run).to_contain_text("2 streams were open already")
    inspector.button("Release all").click()
    expect(inspector.page.get_by_role("region", name="Recent runs").get_by_text("Completed")).to_have_count(7)
    assert operations(api).count("streamOperationEvents") == 2


def test_resume_keeps_a_half_typed_answer_through_refreshes(inspect, inspector):
    api = inspect("awaiting-input")
    inspector.ask()
    expect(inspector.run).to_contain_text("Include the draft entries?")
    answer = inspector.run.get_by_label("Your answer")
    answer.fill("Yes, ")
    inspector.refresh()
    expect(inspector.page.get_by_role("navigation")).not_to_contain_text("finding")
    inspector.page.keyboard.type("all\n")
    expect(inspector.run.locator(".answer")).to_contain_text("the trial balance is level")
    assert api.mock.requests("resumeOperation")[0].json == {"input": {"answer": "Yes, all"}}
    assert api.rules_broken() == []


def test_the_clock_moves_a_run_step_by_step(inspect, inspector):
    inspect(script(READ, READ, queued="1s"), speed="manual")
    inspector.ask()
    expect(inspector.status).to_have_text("Pending")
    inspector.fill(duration="3s")
    inspector.button("Advance").click()
    expect(inspector.page.locator("header time")).to_contain_text("10:30:03")
    expect(inspector.run.locator(".cost")).to_have_text(["", "10 credits · 2 s", "in flight"])
    inspector.fill(duration="60")
    inspector.button("Advance").click()
    expect(inspector.status).to_have_text("Completed")


def test_a_bad_duration_is_explained(inspect, inspector):
    inspect()
    inspector.allow_network_message("status of 422", "/clock")
    inspector.fill(duration="soon")
    inspector.button("Advance").click()
    expect(inspector.toast).to_contain_text("Could not advance the clock (422)")
    expect(inspector.toast).to_contain_text("soon")


def test_another_clients_run_is_shown_but_not_moved_until_followed(inspect, inspector):
    api = inspect()
    api.start("From elsewhere")
    inspector.refresh()
    expect(inspector.run).to_contain_text("From elsewhere")
    inspector.refresh()
    expect(inspector.status).to_have_text("Pending")
    assert operations(api) == ["autoSelectOperator"]
    inspector.button("Follow").click()
    expect(inspector.status).to_have_text("Completed")


def test_a_refusal_shows_the_credits_needed(inspect, inspector):
    inspect("out-of-credits")
    inspector.allow_network_message("status of 402", "/operator")
    inspector.ask()
    expect(inspector.page.get_by_role("alert")).to_contain_text("Refused with a 402")
    expect(inspector.page.get_by_role("alert")).to_contain_text("the graph has 0.5")


def test_a_question_without_a_reply_can_be_given_up(inspect, inspector):
    api = inspect("no-reply")
    inspector.ask()
    api.mock.wait_for_requests(1)
    inspector.button("Stop waiting").click()
    expect(inspector.page.get_by_role("alert")).to_contain_text("The outcome is unknown")
    assert operations(api) == ["autoSelectOperator"]


def test_an_injected_fault_hits_the_next_request(inspect, inspector):
    api = inspect(view="faults")
    expect(inspector.text("No faults")).to_be_visible()
    inspector.fill(route="run", effect="status", status=429, retry_after=7)
    inspector.button("Inject").click()
    expect(inspector.rows.locator("td")).to_have_text(["run", "Refuse with a 429, Retry-After 7", "0 of 1", "Armed"])
    tab = inspector.page.get_by_role("navigation").get_by_role("link", name="Faults")
    expect(tab).to_have_text("Faults1")
    refused = api.sync()
    assert (refused.status_code, refused.headers["retry-after"]) == (429, "7")
    inspector.refresh()
    expect(inspector.rows).to_contain_text("Spent")
    expect(tab).to_have_text("Faults")


def test_reset_starts_again_even_with_a_stream_open(inspect, inspector):
    api = inspect("stuck-run")
    inspector.ask()
    expect(inspector.run).to_contain_text("Held at stuck")
    inspector.button("Reset").click()
    expect(inspector.run).to_contain_text("No runs yet")
    inspector.refresh()
    assert (api.mock.runs(), api.mock.requests()) == ([], [])
    # This run has the first one's id, and none of its history.
    inspector.ask()
    expect(inspector.run).to_contain_text("Following its stream")
    expect(inspector.run).not_to_contain_text("Trouble")
