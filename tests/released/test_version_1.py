"""What version 1 (commit 1c1a24f) offered keeps working. The files in v1/ were written by it; never edit them."""

import json
import re
from pathlib import Path

import pytest

import mockserver
from tests.released.conversations import CONVERSATIONS, interface, replies_of
from tests.support import RUN, invoke

RELEASE = Path(__file__).with_name("v1")
REPLIES, INTERFACE = (json.loads((RELEASE / f"{name}.json").read_text()) for name in ("replies", "interface"))


def cut_to(stored, now):
    """`now` without the keys that `stored` lacks, as a later release may add some."""
    if isinstance(stored, dict) and isinstance(now, dict):
        return {key: cut_to(stored[key], value) for key, value in now.items() if key in stored}
    if isinstance(stored, list) and isinstance(now, list) and len(stored) == len(now):
        return list(map(cut_to, stored, now))
    return now


def corrected(name):
    """A conversation's stored replies, with the results mended in which version 1 differed from the service."""
    text = json.dumps(REPLIES[name])
    if name == "every-key":
        # No graph is selected until the user selects one.
        text = text.replace('"isSelected": true', '"isSelected": false')
        text = text.replace('"selectedGraphId": "kg00000000000000aa"', '"selectedGraphId": null')
    if name.startswith("seed"):
        # A memory's id is 32 hex digits. They spell the same number as version 1's ULID.
        to_base_32 = str.maketrans("ABCDEFGHJKMNPQRSTVWXYZ", "abcdefghijklmnopqrstuv")
        text = re.sub(r"mem_(\w{26})", lambda ulid: f"mem_{int(ulid[1].translate(to_base_32), 32):032x}", text)
    return json.loads(text)


@pytest.mark.parametrize("name", CONVERSATIONS)
def test_stored_files_and_seeds_give_the_same_replies(name):
    expected = corrected(name)
    assert cut_to(expected, replies_of(name, RELEASE)) == expected


def test_a_stored_har_gives_the_same_report():
    stored = json.loads((RELEASE / "report.json").read_text())
    done = invoke("check", RELEASE / "traffic.har", "--format", "json")
    report = json.loads(done.stdout)
    for finding in (*stored["findings"], *report["findings"]):
        del finding["message"], finding["remedy"]  # prose, which may improve
    assert (done.returncode, cut_to(stored, report)) == (1, stored)


def check_interface(stored):
    now = interface()
    assert all(hasattr(mockserver, name) for name in stored["exports"])
    assert set(stored["exports"]) <= set(now["exports"])
    assert set(stored["properties"]) <= set(now["properties"])
    for name, fields in stored["fields"].items():
        assert set(fields) <= set(now["fields"][name])
    for name, parameters in stored["methods"].items():
        assert [each for each in now["methods"][name] if each in parameters] == parameters, name
        added = [each for each in now["methods"][name] if each not in parameters]
        assert all(kind == "KEYWORD_ONLY" and default is not None for _, kind, default in added), name
    for part in ("flags", "routes"):
        assert cut_to(stored[part], now[part]) == stored[part]


def test_names_arguments_flags_and_routes_stay():
    check_interface(INTERFACE)


def test_the_control_routes_stay(api):
    run, own = api.sync().json()["operation_id"], f"/sandboxes/{api.mock.name}"
    reads = ["/", "/health", "/scenarios", "/scenarios/dev", "/scenario.schema.json", "/sandboxes", own]
    reads += [f"{own}/{part}" for part in ("runs?last=1", f"runs/{run}", "findings", "har")]
    reads += [f"{own}/requests?last=1&body_limit=9&wait_for=1"]
    calls = [
        *(("GET", path, None) for path in reads),
        ("POST", f"{own}/clock", {"advance": "5s"}),
        ("POST", f"{own}/release", {"hold": None}),
        ("POST", f"{own}/runs", {"answer": {"content": "Done."}}),
        ("POST", f"{own}/faults", {"status": 500}),
        ("POST", f"{own}/reset", None),
        ("PUT", f"{own}-too", {"scenario": "slow-run", "seed": 1, "speed": "manual", "dialect": "service"}),
        ("DELETE", f"{own}-too", None),
    ]
    statuses = {
        (verb, path): api.http.request(verb, f"/_mock{path}", json=body).status_code for verb, path, body in calls
    }
    assert statuses == dict.fromkeys(statuses, 200)


def test_the_plugins_options_and_marker_stay(pytester):
    pytester.makeini("[pytest]\nmockserver_scenario = default\nmockserver_scenarios = .\nmockserver_lenient = true")
    pytester.makepyfile(f"""
        import httpx, pytest

        @pytest.mark.mockserver(
            "slow-run", seed=1, speed="manual", dialect="service", strict=True, expect="abandoned-run", ignore=[]
        )
        def test_it(mockserver):
            httpx.post(mockserver.url + {RUN!r}, json={{"message": "x"}}, headers=mockserver.headers, trust_env=False)
    """)
    flags = ("--strict-config", "--mockserver-dialect=both", "--mockserver-strict")
    result = pytester.runpytest_subprocess(*flags, "-p", "no:schemathesis")  # which is slow to load
    result.assert_outcomes(passed=1)
