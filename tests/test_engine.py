"""The engine and its search, on the stored observations of one small client."""

from random import Random

import msgspec
import pytest

from mockserver.hunt.case import Case, Play
from mockserver.hunt.plan import Planner
from mockserver.hunt.settings import Settings
from mockserver.hunt.survey import Survey
from mockserver.hunt.trial import Trial
from tests.hunts.clients import PAIRS
from tests.hunts.stored import load, play_live, play_stored

OBSERVATIONS = load("search")


def search(observations=OBSERVATIONS, **how):
    return play_stored("search", observations, **how)


@pytest.fixture(scope="module")
def whole():
    return search()


def faults(bug):
    return [(fault["nth"], fault["status"], fault.get("for_good", False)) for fault in bug.case.faults]


def test_it_finds_what_takes_a_lasting_fault_or_a_pair_and_ranks_by_harm(whole):
    hang, crash = whole.bugs
    assert (hang.id, faults(hang)) == ("hang-retrying-get-credits", [(1, 429, True)])
    assert (crash.rule, faults(crash)) == ("crash", [(1, 500, False), (2, 401, False)])
    assert crash.client == "GET .../credits (500), then GET .../credits (401), then exit code 1."
    assert (whole.is_complete, whole.untried) == (True, [])


def test_without_pairs_the_crash_stays_unseen():
    assert [bug.rule for bug in search(pairs=False).bugs] == ["hang"]


def test_a_difference_that_no_fact_explains_is_a_change_and_no_bug(whole):
    [change] = whole.changes
    assert (change.usual, change.now) == (["hello at once ladybug-standard"], ["hello after a retry ladybug-standard"])


@pytest.mark.parametrize("seed", range(5))
def test_the_result_is_the_same_in_whatever_order_plays_end(whole, seed):
    assert search(order=Random(seed).randrange, overlaps=True) == whole


def test_a_failure_that_does_not_show_again_is_no_bug(whole):
    usual, crash = OBSERVATIONS[Play(Case("reference")).key], whole.bugs[1]
    again = {key: usual for key in OBSERVATIONS if key.startswith(crash.case.key) and key != Play(crash.case).key}
    result = search(OBSERVATIONS | again)
    assert [bug.rule for bug in result.bugs] == ["hang"]
    assert any("didn't confirm" in note for note in result.not_judged)


def test_time_that_runs_out_leaves_the_rest_untried():
    result = search(seconds_each=1, max_seconds=8)
    assert (result.is_complete, result.stopped_by) == (False, "--max-time")
    assert result.tried and result.untried


def test_fail_fast_stops_at_a_bug_that_is_not_accepted(whole):
    for accepted, wanted in zip(whole.bugs, reversed(whole.bugs), strict=True):
        result = search(fail_fast=True, accepted=(accepted.id,))
        assert wanted.id in [bug.id for bug in result.bugs]


def test_the_shards_bugs_together_are_the_whole_hunts(whole):
    # A shard may reach a recovery by another first fault than the whole hunt does, which nothing is stored for.
    shards = [search(shard=(which, 2), pairs=False) for which in (1, 2)]
    singles = search(pairs=False)
    assert sorted(each.title for shard in shards for each in shard.attempts) == sorted(
        each.title for each in singles.attempts
    )
    assert [bug.id for shard in shards for bug in shard.bugs] == [bug.id for bug in singles.bugs]


def test_a_route_that_is_skipped_gets_no_fault():
    assert [each.case.faults for each in search(skip_routes=("credits",)).attempts if each.case.faults] == []


def test_a_baseline_that_runs_out_of_time_gives_no_verdict():
    late = {
        key: msgspec.structs.replace(seen, ending=msgspec.structs.replace(seen.ending, stopped_for="timeout"))
        for key, seen in OBSERVATIONS.items()
        if key.startswith(Case("service").key)
    }
    result = search(OBSERVATIONS | late)
    assert (result.bugs, "raise --timeout" in result.obstacles[0].message) == ([], True)


@pytest.mark.slow
def test_the_client_still_does_as_is_stored(whole):
    assert [bug.id for bug in play_live("search")[0].bugs] == [bug.id for bug in whole.bugs]


def first_steps(name):
    """What a search would try first on a client."""
    case = Case("service")
    baseline = Trial(case, load(name)[Play(case).key])
    return Planner(Survey({"service": [baseline]}), Settings()).first_steps()


def first_faults(name):
    return {(step.fault["route"], step.fault.get("do")) for step in first_steps(name) if step.fault}


@pytest.mark.parametrize("name", ["written-until-listed", "name-in-json", "former-member"])
def test_a_search_plans_the_world_that_shows_the_bug_and_only_where_it_fits(name):
    assert PAIRS[name].case in [step.case for step in first_steps(f"{name}.wrong")]
    assert PAIRS[name].case not in [step.case for step in first_steps("short-page.right")]


def test_a_write_is_stalled_before_it_lands_and_a_run_is_not():
    assert {("remember", "hang"), ("run", "hang")} & first_faults("lost-write.wrong") == {("remember", "hang")}


def test_only_a_list_that_is_paged_by_offset_has_its_rows_moved():
    assert ("listCreditTransactions", "others_spend") in first_faults("rows-moved-down.right")
    assert "others_spend" not in {effect for _, effect in first_faults("short-page.right")}
