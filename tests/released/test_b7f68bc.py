"""What version 1 offered at commit b7f68bc keeps working. The files in b7f68bc/ were written by it; never edit them."""

import json
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest

from mockserver import MockServer
from tests.released.test_version_1 import check_interface
from tests.support import Api, invoke

RELEASE = Path(__file__).with_name("b7f68bc")
CLIENT = ("--", sys.executable, RELEASE / "careless.py")
HUNT = json.loads((RELEASE / "hunt.json").read_text())


def shape(xml):
    return {(each.tag, name) for each in ElementTree.parse(xml).iter() for name in ("", *each.attrib)}


def test_names_arguments_flags_and_routes_stay():
    check_interface(json.loads((RELEASE / "interface.json").read_text()))


def test_a_scenario_with_its_keys_opens_whole():
    with MockServer(RELEASE / "later-keys.yaml") as mock, Api(mock) as api:
        path = f"/extensions/roboledger/{mock.graph_id}/operations/close-period"
        assert api.http.post(path, json={"period": "2025-11"}).status_code == 409
        credits = [api.http.get(f"/v1/graphs/{mock.graph_id}/credits") for _ in range(3)]
        assert [reply.status_code for reply in credits] == [200, 503, 503]
        assert [api.sync().status_code for _ in range(4)] == [200, 200, 202, 200]


@pytest.mark.parametrize("bug", HUNT["bugs"], ids=lambda bug: Path(bug["file"]).stem)
def test_a_saved_bug_replays(bug):
    done = invoke("hunt", "--replay", RELEASE / bug["file"], "--format", "json", *CLIENT)
    assert (done.returncode, [each["rule"] for each in json.loads(done.stdout)["bugs"]]) == (1, [bug["rule"]])


@pytest.mark.slow
def test_a_hunt_keeps_its_keys_and_its_rules(tmp_path):
    done = invoke("hunt", "--jobs", "2", "--format", "json", "--timings", "--junit", tmp_path / "hunt.xml", *CLIENT)
    report = json.loads(done.stdout)
    assert done.returncode == 1
    assert all(type(report[key]) is type(value) for key, value in HUNT.items())
    assert all(bug.keys() >= HUNT["bugs"][0].keys() for bug in report["bugs"])
    assert {bug["rule"] for bug in report["bugs"]} >= {bug["rule"] for bug in HUNT["bugs"]}
    assert shape(tmp_path / "hunt.xml") >= shape(RELEASE / "hunt.xml")


def test_a_drill_keeps_its_junit(tmp_path):
    done = invoke("drill", "--only", "run-fails,stream-drop,credit-ceiling", "--junit", tmp_path / "drill.xml", *CLIENT)
    stored, now = (
        [(case.get("name"), [part.tag for part in case]) for case in ElementTree.parse(file).iter("testcase")]
        for file in (RELEASE / "drill.xml", tmp_path / "drill.xml")
    )
    assert (done.returncode, now) == (1, stored)


@pytest.mark.slow
def test_the_hunt_marker_stays(pytester):
    pytester.makepyfile("""
        import httpx, pytest

        @pytest.mark.mockserver_hunt(gives_up=(httpx.HTTPError, ValueError), timeout=20, max_time=200, pairs=False)
        def test_it(mockserver):
            url = f"{mockserver.url}/v1/graphs/{mockserver.graph_id}/credits"
            reply = httpx.get(url, headers=mockserver.headers, timeout=0.5, trust_env=False).raise_for_status()
            assert "current_balance" in reply.json()
    """)
    pytester.runpytest_subprocess().assert_outcomes(passed=1)
