"""The page says "refused" or "could not" only of a request that it knows to have done nothing."""

import re

import pytest
from playwright.sync_api import expect

from tests.support import script

FALSE_WORDS = re.compile("refused|could not", re.IGNORECASE)


@pytest.fixture(autouse=True)
def failures_are_expected(inspector):
    inspector.allow_network_message("", "/v1/")


@pytest.mark.parametrize(
    "faults",
    [
        [{"do": "gateway_timeout"}],
        [{"do": "garble"}],
        [{"status": 524}],
        [{"do": "lose_reply"}],
        # The browser sends the question again by itself, and only that is refused.
        [{"do": "lose_reply", "times": 1}, {"status": 402}],
    ],
    ids=["504", "garbled", "524", "cut", "resent"],
)
def test_a_question(inspect, inspector, faults):
    inspect({"faults": [{"route": "run", **fault} for fault in faults]})
    inspector.ask()
    expect(inspector.alert).to_contain_text("The outcome is unknown")
    expect(inspector.alert).not_to_contain_text(FALSE_WORDS)


@pytest.mark.parametrize(("route", "button"), [("cancel", "Cancel run"), ("resume", "Resume")])
@pytest.mark.parametrize(
    "fault", [{"do": "lose_reply"}, {"do": "lose_reply", "times": 1}, {"do": "gateway_timeout"}], ids=str
)
def test_a_cancel_or_a_resume(inspect, inspector, route, button, fault):
    api = inspect({**script({"ask": "Sure?"}), "faults": [{"route": route, **fault}]})
    api.events(api.start())
    inspector.refresh()
    inspector.button(button).click()
    expect(inspector.toast).to_contain_text(f"The outcome is unknown: the request to {route} may have")
    expect(inspector.toast).not_to_contain_text(FALSE_WORDS)
    expect(inspector.status).to_have_text("Cancelled" if route == "cancel" else "Running")


def test_a_page_of_the_audit_log(inspect, inspector):
    inspect({"faults": [{"route": "audit", "do": "gateway_timeout"}]}, "audit")
    expect(inspector.alert).to_contain_text("The audit log did not arrive")


def test_a_command_to_the_mock(inspect, inspector):
    inspect()
    inspector.allow_network_message("net::ERR_CONNECTION_RESET", "/clock")
    inspector.page.route("**/clock", lambda route: route.abort("connectionreset"), times=1)
    inspector.button("Advance").click()
    expect(inspector.toast).to_contain_text("The outcome is unknown: the request to advance the clock may have been")
