"""What the page holds belongs to one life of one sandbox."""

import pytest
from playwright.sync_api import expect

from mockserver import MockServer
from tests.browser.inspector import operations
from tests.support import APPLE, Api


def test_choices_stay_with_their_sandbox_and_an_examples_operator_with_its_text(open_api, inspect, inspector):
    other = open_api()
    inspect()
    inspector.button("Add a vendor").click()
    expect(inspector.field("operator")).to_have_value("author")
    inspector.fill(ceiling=5)
    inspector.pick("Sandbox", other.mock.name)
    inspector.ask(APPLE)
    expect(inspector.run.locator(".answer")).to_contain_text("$89.5 billion")
    [run] = other.mock.runs()
    assert (run["operator"], run["writes"], run["max_credits"]) == ("analyst", 0, None)


def test_a_question_that_waits_holds_up_no_other_sandbox(open_api, inspect, inspector):
    other = open_api()
    waiting = inspect("no-reply")
    inspector.ask()
    waiting.mock.wait_for_requests(1)
    inspector.pick("Sandbox", other.mock.name)
    inspector.ask()
    expect(inspector.status).to_have_text("Completed")
    inspector.button("Reset").click()
    expect(inspector.run).to_contain_text("No runs yet")
    inspector.pick("Sandbox", waiting.mock.name)
    expect(inspector.button("Stop waiting")).to_be_visible()
    assert [request.is_open for request in waiting.mock.requests()] == [True]


def test_nothing_of_the_page_reaches_the_life_after_an_outside_reset(inspect, inspector):
    api = inspect("stuck-run")
    for reason in ("net::ERR_", "status of 409"):
        inspector.allow_network_message(reason, "/v1/")
    inspector.ask("With a stream open")
    expect(inspector.run).to_contain_text("Held at stuck")
    api.mock.add_fault(route="run", do="hang")
    inspector.ask("With no reply yet")
    api.mock.wait_for_requests(3)
    api.mock.reset()
    inspector.refresh()
    expect(inspector.run).to_contain_text("No runs yet")
    expect(inspector.button("Ask")).to_be_enabled()
    expect(inspector.alert).to_have_count(0)
    assert operations(api) == []


@pytest.mark.slow
def test_a_run_inherits_no_trouble_from_its_namesake_before_a_restart(inspector):
    for reason in ("net::ERR_", "status of 429", "status of 409"):
        inspector.allow_network_message(reason, "")
    with MockServer({"description": "Before.", "faults": [{"route": "stream", "status": 429}]}) as mock:
        inspector.open(mock.url)
        inspector.ask()
        expect(inspector.run).to_contain_text("The stream was refused with a 429")
        port, [first] = int(mock.url.rpartition(":")[2]), mock.runs()
    with MockServer({"description": "After."}, port=port) as mock, Api(mock) as api:
        # More requests than before, so that their count gives nothing away.
        for number in range(20):
            api.sync(f"Question {number}")
        assert mock.runs()[-1]["operation_id"] == first["operation_id"]
        inspector.refresh()
        expect(inspector.run.get_by_role("heading", level=2)).to_have_text("Question 0")
        expect(inspector.text("After.")).to_be_visible()
        expect(inspector.run).not_to_contain_text("Trouble")
        inspector.leave()
