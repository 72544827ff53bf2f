"""The page says of a run what is so."""

from contextlib import closing
from http.client import HTTPConnection
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect

from tests.support import RUN, script

READ = {"tool": "read-graph-cypher", "takes": "2s", "credits": 10}


def test_an_expired_run_is_marked_and_offers_nothing(inspect, inspector):
    api = inspect(script({"ask": "Sure?"}), speed="manual")
    api.cancel(api.start("Over"))
    api.start("Waiting")
    api.mock.advance("1m")
    inspector.refresh()
    expect(inspector.button("Resume")).to_be_visible()
    inspector.fill(duration="1h")
    inspector.button("Advance").click()
    expect(inspector.recent).to_contain_text(["Expired", "Expired"])
    expect(inspector.run).to_contain_text("This run has expired")
    expect(inspector.run.get_by_role("button")).to_have_count(0)


def test_a_cut_connection_and_the_browsers_resend_are_told(inspect, inspector):
    api = inspect()
    inspector.ask("The first")
    expect(inspector.status).to_have_text("Completed")
    inspector.show("Faults")
    inspector.fill(route="run", effect="drop")
    inspector.button("Inject").click()
    expect(inspector.rows).to_have_count(1)
    inspector.show("Runs")
    inspector.ask("The second")
    expect(inspector.run).to_contain_text("Request 3 (POST …/operator) met the fault drop and got no reply.")
    expect(inspector.run).to_contain_text("Request 4 is the browser's own resend of request 3")
    inspector.link("Its requests").click()
    expect(inspector.requests).to_contain_text(["/stream", "browser's resend of 3", "fault: drop"])
    assert len(api.mock.runs()) == 2


def test_a_write_that_failed_is_not_counted_as_landed(inspect, inspector):
    inspect(script({"write": "create-agent", "error": "CONFLICT"}, {"fail": "boom"}))
    inspector.ask()
    expect(inspector.alert).to_contain_text("The write create-agent failed with CONFLICT.")
    expect(inspector.run).not_to_contain_text("none is undone")
    expect(inspector.steps.nth(1)).to_have_text("create-agent write failed")
    inspector.link("1 failed write in the audit log").click()
    expect(inspector.rows).to_contain_text(["CONFLICT"])


def test_a_sync_call_waits_by_the_sandboxs_clock(inspect, inspector):
    inspect("slow-run", speed="manual")
    inspector.ask(reply="sync")
    expect(inspector.run).to_contain_text("The clock is manual. Press Advance to move this run.")
    inspector.skip(61)
    inspector.fill(duration="51s")
    inspector.button("Advance").click()
    expect(inspector.run).to_contain_text("Following its stream")
    expect(inspector.alert).to_have_count(0)
    inspector.button("Advance").click()
    expect(inspector.status).to_have_text("Completed")
    inspector.skip(10)
    expect(inspector.run).to_contain_text("got a 202, though it was a sync call: that waits at most 50 s")


def test_a_question_and_its_answer_stand_on_the_run(inspect, inspector):
    api = inspect(script({"ask": "Include drafts?"}, {"ask": "Which year?"}))
    run = api.start()
    for answer in ({"answer": "Yes, all"}, {"year": 2025}):
        api.events(run)
        api.resume(run, **answer)
    inspector.refresh()
    expect(inspector.steps).to_contain_text(["Include drafts?", "Resumed: Yes, all", "Which year?", '{"year":2025}'])


def test_a_held_run_tells_of_its_timeout_before_and_after(inspect, inspector):
    api = inspect("stuck-run")
    inspector.ask()
    expect(inspector.run).to_contain_text("It times out after 600 s of running.")
    api.mock.advance("600s")
    expect(inspector.alert).to_contain_text("Task timed out after 600s")
    expect(inspector.steps.last).to_have_text("Failed: Task timed out after 600s")


def test_a_deduplicated_question_says_so_on_its_run(inspect, inspector):
    inspect(dialect="service", speed="manual")
    for _ in range(2):
        inspector.ask()
        expect(inspector.run).to_contain_text("Following its stream")
    expect(inspector.run).to_contain_text("so the API gave back the first run")


def test_a_client_that_hung_up_is_said_to_have(inspect, inspector):
    api = inspect({"faults": [{"route": "run", "outcome": "slow"}]}, speed="manual")
    with closing(HTTPConnection(urlsplit(api.url).netloc)) as connection:
        headers = {**api.mock.headers, "Content-Type": "application/json"}
        connection.request("POST", f"{RUN}?mode=sync", '{"message": "Hello"}', headers)
        api.mock.wait_for_requests(1)
    inspector.refresh()
    expect(inspector.run).to_contain_text("met the fault slow and had no reply yet when its client hung up")
    inspector.link("Its requests").click()
    expect(inspector.requests).to_contain_text("client hung up")


def test_a_cancel_says_what_was_billed(inspect, inspector):
    api = inspect(script(READ, queued="1s"), speed="manual")
    inspector.ask("Still in the queue")
    inspector.button("Cancel run").click()
    expect(inspector.run).to_contain_text("No model call was made, so nothing was billed.")
    expect(inspector.run).not_to_contain_text("Waiting in the queue")
    inspector.ask("In mid-call")
    expect(inspector.status).to_have_text("Pending")
    api.mock.advance("2s")
    inspector.refresh()
    inspector.button("Cancel run").click()
    expect(inspector.run).to_contain_text("A model call is still in flight, and is billed when it ends.")
    inspector.button("Advance").click()
    expect(inspector.run).to_contain_text("The 1 model call that had begun cost 10 credits.")


def test_an_answer_is_markdown_without_html_or_unsafe_links(inspect, inspector):
    content = (
        "# Costs\n\n| Account | Amount |\n|---|--:|\n| **Rent** | $36,000 |\n\n3. `one`\n4. two\n\n"
        "[safe](https://example.com/a) [bad](javascript:alert(1)) [data](data:text/html,x) [near](/v1/graphs)\n"
        "![chart](https://example.com/c.png) <b onclick=x>raw</b>\n\n```\n<i>code</i>\n```"
    )
    inspect(script(answer={"content": content}))
    inspector.ask()
    answer = inspector.run.locator(".answer")
    expect(answer.get_by_role("heading")).to_have_text("Costs")
    expect(answer.locator("td strong")).to_have_text("Rent")
    expect(answer.get_by_role("cell", name="$36,000")).to_have_css("text-align", "right")
    expect(answer.locator("ol[start='3'] > li")).to_have_text(["one", "two"])
    expect(answer.get_by_role("link")).to_have_text(["safe", "chart"])
    expect(answer).to_contain_text("[bad](javascript:alert(1))")
    expect(answer).to_contain_text("<b onclick=x>raw</b>")
    expect(answer.locator("img, b, i")).to_have_count(0)


def test_a_follow_up_joins_the_thread(inspect, inspector):
    api = inspect()
    inspector.button("Runway").click()
    inspector.button("Ask").click()
    inspector.run.get_by_label("Follow-up question").fill("And our largest expenses?")
    inspector.button("Follow up").click()
    expect(inspector.run.locator(".answer")).to_contain_text("Payroll")
    turns = inspector.run.get_by_role("list", name="Thread").get_by_role("listitem")
    expect(turns).to_contain_text(["14 months of runway", "And our largest expenses?"])
    inspector.ask("Something else")
    expect(inspector.run.get_by_role("heading", level=2)).to_have_text("Something else")
    expect(turns).to_have_count(0)
    third, second, first = (run["thread_id"] for run in api.mock.runs())
    assert first == second != third


@pytest.mark.parametrize(("menu", "reached"), [("author", "author"), ("", "author"), ("analyst", "analyst")])
def test_a_follow_up_goes_to_the_operator_that_the_page_names(inspect, inspector, menu, reached):
    api = inspect()
    api.sync("Add a vendor", f"{RUN}/author", thread_id="vendors")
    inspector.refresh()
    inspector.fill(operator=menu)
    inspector.run.get_by_label(f"Follow-up question to the {reached} operator").fill("And another")
    inspector.button("Follow up").click()
    expect(inspector.run.get_by_role("heading", level=2)).to_have_text("And another")
    assert [run["operator"] for run in api.mock.runs()] == [reached, "author"]
