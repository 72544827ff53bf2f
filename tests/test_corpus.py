"""A sample of the corpus that measures `hunt`."""

from dataclasses import replace

import pytest

from benchmarks.corpus.judging import hunt
from benchmarks.corpus.subjects import SETS, bugs_of, clients_of


@pytest.mark.parametrize("name", SETS)
def test_every_bug_changes_its_client_in_one_place(name):
    for bug in bugs_of(name).values():
        assert bug.source() != clients_of(name)[bug.file.name].source(), bug.name
        if bug.file.suffix == ".py":
            compile(bug.source(), bug.name, "exec")


def test_a_bug_that_no_longer_fits_its_client_is_refused():
    stale = replace(bugs_of("first")["no-timeout"], old="no such text")
    with pytest.raises(ValueError, match="not 0 times"):
        stale.source()


@pytest.mark.slow
@pytest.mark.parametrize("client", ["ask.py", "export.py"])
def test_a_whole_hunt_does_not_blame_a_correct_client(client):
    report = hunt(clients_of("first")[client], "--jobs", "auto")
    assert (report["complete"], report["bugs"]) == (True, [])


@pytest.mark.slow
@pytest.mark.parametrize(
    ("bug", "rule"),
    [
        ("unknown-balance-as-zero", "wrong-figure"),
        ("step-limit-ignored", "partial-as-whole"),
        ("last-page-dropped", "changed-result"),
    ],
)
def test_the_findings_are_the_same_with_and_without_shortcuts(bug, rule):
    quick, plain = (hunt(bugs_of("first")[bug], "--jobs", "auto", *more)["bugs"] for more in ([], ["--no-shortcuts"]))
    assert [each["id"] for each in quick] == [each["id"] for each in plain]
    assert rule in [each["rule"] for each in quick]
