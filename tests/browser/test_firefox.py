"""What browsers do differently: streams, the clipboard and downloads."""

import json
from pathlib import Path

import pytest

from tests.browser.firefox import CONTROL_KEY, launch
from tests.support import script


@pytest.mark.slow
def test_asking_copying_and_downloading(server, open_api, need_program, tmp_path_factory):
    program = need_program("firefox-esr", "firefox")
    api = open_api(script({"tool": "read-graph-cypher"}, answer={"content": "It **rose**."}), seed=2**63 - 1)
    with launch(program, tmp_path_factory.mktemp("profile"), tmp_path_factory.mktemp("downloads")) as firefox:
        firefox.open(f"{server.url}/_mock/#/runs?sandbox={api.mock.name}")
        firefox.find(".settings", f"seed {2**63 - 1}")
        firefox.click("button", "Ask")
        firefox.find(".answer strong", "rose")

        firefox.click("nav a", "Traffic")
        firefox.click("a.request", "POST")
        firefox.click("button", "Copy as curl")
        firefox.find(".toast", "Copied.")
        firefox.click("button", "Download HAR")
        har = json.loads(Path(firefox.await_download()).read_text())
        assert [entry["request"]["method"] for entry in har["log"]["entries"]] == ["POST", "GET"]

        firefox.click("nav a", "Runs")
        firefox.click("textarea")
        firefox.press(CONTROL_KEY, "v")
        assert f"x-api-key: {api.mock.api_key}" in firefox.value_of("textarea")
        assert firefox.errors() == []
    assert api.rules_broken() == []
