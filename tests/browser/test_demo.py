"""Follows the demo of docs/inspector.md as it is written, in one page."""

import re

import pytest
from playwright.sync_api import expect

from mockserver import MockServer
from tests.support import ROOT

# Each is an instruction of the demo, or in quotes something that it says will show.
PHRASE = re.compile(
    r"[Pp]ick `(?P<pick>.+?)`|Type \*(?P<type>.+?)\*|[Pp]ress \*\*(?P<press>.+?)\*\*|Follow \*\*(?P<follow>.+?)\*\*"
    r"|Go to \*\*(?P<view>.+?)\*\*|Set \*\*(?P<set>.+?\*\* to \d+)|\"(?P<see>.+?)\"|(?P<unknown>\*\*.+?\*\*)"
)


@pytest.mark.slow
def test_the_demo_word_for_word(inspector):
    demo = (ROOT / "docs/inspector.md").read_text().split("\n## Show three failures")[1].split("\n## ")[0]
    page, main = inspector.page, inspector.page.get_by_role("main")
    inspector.allow_network_message("status of 402", "/operator")
    inspector.allow_network_message("net::ERR_INCOMPLETE_CHUNKED_ENCODING", "/stream")

    def press(name):
        inspector.button(name).click()
        expect(inspector.button("Ask")).to_be_enabled()
        inspector.refresh()

    actions = {
        "pick": lambda name: inspector.pick("Sandbox", name),
        "type": lambda text: inspector.fill(message=text),
        "press": press,
        "follow": lambda name: inspector.link(name).first.click(),
        "view": inspector.show,
        "set": lambda words: page.get_by_label(words.partition("**")[0]).fill(words.rpartition(" ")[2]),
        "see": lambda text: expect(main).to_contain_text(text),
    }
    with MockServer(speed=20) as mock:
        inspector.open(mock.url)
        for phrase in PHRASE.finditer(" ".join(demo.split())):
            actions[phrase.lastgroup](phrase[phrase.lastgroup])
        for row, name in enumerate(["create-information-block", "create-agent"] * 2):
            expect(inspector.rows.nth(row).locator("summary")).to_have_text(name)
        inspector.leave()
