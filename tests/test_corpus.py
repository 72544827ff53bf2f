"""A quick sample of the corpus that measures `drill` and `hunt`."""

import pytest

from benchmarks.corpus.judging import Outcome, judge
from benchmarks.corpus.subjects import BUGS, CLIENTS, Subject


def test_every_bug_changes_its_client_in_one_place():
    assert {bug.client for bug in BUGS.values()} == set(CLIENTS)
    for bug in BUGS.values():
        assert bug.source() != CLIENTS[bug.client].source(), bug.name
        if bug.client.endswith(".py"):
            compile(bug.source(), bug.name, "exec")


def test_a_bug_that_no_longer_fits_its_client_is_refused():
    stale = Subject("stale", "ask.py", "Was written for an older client.", old="no such text", new="")
    with pytest.raises(ValueError, match="not 0 times"):
        stale.source()


def test_a_short_hunt_does_not_blame_a_correct_client():
    verdict = judge("hunt", CLIENTS["ask.py"], "--max-time", "3")
    assert verdict.outcome is Outcome.CLEAN, verdict.output
    assert verdict.report["cases"] > 0


@pytest.mark.parametrize(
    ("bug", "rule"),
    [
        ("error-shown-as-answer", "false-success"),
        ("step-limit-ignored", "partial-as-whole"),
        ("retry-loses-cursor", "changed-result"),
    ],
)
def test_hunt_finds_a_seeded_bug(bug, rule):
    verdict = judge("hunt", BUGS[bug])
    assert verdict.outcome is Outcome.BLAMED, verdict.output
    assert rule in verdict.rules
