"""Seeded properties of the simulation, without HTTP."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mockserver.contract.moments import SECOND
from mockserver.scenario.loader import Loader
from mockserver.scenario.merge import Overrides, build_scenario
from mockserver.simulation.clock import Clock
from mockserver.simulation.refusal import Refusal
from mockserver.simulation.simulation import Simulation
from mockserver.simulation.states import FINAL, State
from tests.support import LEDGER

LOADER = Loader()
cents = st.integers(0, 3000).map(lambda amount: amount / 100)
cost = {"credits": cents, "takes": st.sampled_from([0, 1, 30, 400])}
steps = st.lists(
    st.one_of(
        st.fixed_dictionaries({"tool": st.just("t"), **cost}),
        st.fixed_dictionaries({"write": st.just("remember"), **cost}, optional={"error": st.just("X")}),
        st.fixed_dictionaries({"tool": st.just("t"), "tokens": st.fixed_dictionaries({"input": st.integers(0, 9000)})}),
        st.sampled_from([{"ask": "?"}, {"hold": "h"}, {"fail": "!"}]),
    ),
    max_size=12,
)


def simulate(scenario, **overrides):
    simulation = Simulation(build_scenario("test", LOADER.load(scenario).layers, Overrides(**overrides)))
    return simulation, simulation.world.graphs[LEDGER]


def walk(graph, filters, since=None, until=None, limit=200, between=lambda: None):
    found, cursor = graph.audit.page(filters, since, until, None, limit)
    while cursor:
        between()
        page, cursor = graph.audit.page(filters, since, until, cursor, limit)
        assert page
        found += page
    return found


@settings(max_examples=400)
@given(
    steps=steps,
    answer_cost=cents,
    ceiling=st.none() | st.floats(0.01, 120),
    mode=st.sampled_from(["quick", "standard", "extended"]),
    balance=st.sampled_from([70, 240, 10_000]),
    speed=st.sampled_from(["instant", "manual"]),
    cancel_at=st.none() | st.integers(0, 14),
)
def test_any_run_adds_up(steps, answer_cost, ceiling, mode, balance, speed, cancel_at):
    graphs = [{"id": LEDGER, "credits": balance, "audit": {"generate": 0}}]
    rule = {"steps": steps, "answer": {"credits": answer_cost}}
    simulation, graph = simulate({"graphs": graphs, "runs": [rule]}, speed=speed)
    try:
        run = simulation.start("user_admin", graph, None, {"message": "x", "max_credits": ceiling, "mode": mode}).run
    except Refusal as refusal:
        assert (refusal.status, simulation.world.account(graph, None).spent) == (402, 0)
        return
    states = []
    for turn in range(500):
        if turn == cancel_at and run.state not in FINAL:
            run.cancel()
        elif run.state is State.AWAITING_INPUT:
            simulation.resume(run, {})
        elif run.hold:
            simulation.release("h")
        elif not run.take_step():
            simulation.clock.advance(20 * SECOND)
        states.append(run.state)

    assert len(FINAL & set(states)) == 1
    assert set(states[states.index(run.state) :]) == {run.state}
    assert not simulation.unfinished
    account = simulation.world.account(graph, None)
    paid = [-row.amount for row in account.rows]
    assert balance * 100 - account.balance == sum(paid) <= balance * 100
    assert run.centicredits == sum(paid[: len(run.calls) - run.unbilled])
    assert account.balance == 0 or not run.unbilled
    assert (simulation.history.find(graph, run.id) is run) == (run.events[0].name == "operation_started")
    if ceiling is not None:
        tool_costs = [call.centicredits for call in run.calls if call.tool]
        assert sum(tool_costs[:-1]) < ceiling * 100 + 1e-6
    entries = [json.loads(entry.json) for entry in walk(graph, {})]
    assert len(entries) == sum(call.tool == "remember" for call in run.calls[: len(run.calls) - run.unbilled])
    assert [entry["object_ids"][0] for entry in entries if not entry["error_code"]] == [
        each["id"] for each in run.writes[::-1]
    ]
    assert [event.at for event in run.events] == sorted(event.at for event in run.events)


@settings(max_examples=120)
@given(seed=st.integers(0, 3), count=st.sampled_from([0, 1, 7, 240, 2100]), limit=st.integers(1, 200), data=st.data())
def test_a_walk_gives_each_entry_once_and_in_order(seed, count, limit, data):
    ties = [{"occurred_at": "2026-01-14T09:00:00Z", "surface": surface} for surface in ("api", "mcp", "api")]
    world = {"graphs": [{"id": LEDGER, "audit": {"generate": count, "entries": ties}}]}
    simulation, graph = simulate(
        {**world, "runs": [{"steps": [{"write": "remember", "takes": 0, "repeat": 2}]}]}, seed=seed
    )

    def write():
        simulation.start("user_member", graph, None, {"message": "x"}).run.take_steps()

    write()
    everything = walk(graph, {})
    assert len({entry.id for entry in everything}) == len(everything) == count + 5
    assert [entry[:2] for entry in everything] == sorted((entry[:2] for entry in everything), reverse=True)

    entries = st.sampled_from(range(len(everything))).map(everything.__getitem__)
    sample = json.loads(data.draw(entries).json)
    names = data.draw(st.sets(st.sampled_from(["surface", "operation_name", "user_id", "operation_id"])))
    filters = {name: sample[name] for name in sorted(names) if sample[name]}
    moments = st.none() | st.builds(lambda entry, shift: entry.at + shift, entries, st.integers(-1, 1))
    since, until = data.draw(moments), data.draw(moments)
    expected = [
        entry
        for entry in everything
        if json.loads(entry.json).items() >= filters.items()
        and (since is None or entry.at >= since)
        and (until is None or entry.at < until)
    ]
    assert walk(graph, filters, since, until, limit, between=write) == expected


def test_the_clock_keeps_its_instant_when_the_speed_changes():
    real, fired = [0], []
    clock = Clock(100, 10, lambda: real[0])
    clock.at(15 * SECOND, lambda: fired.append(clock.now))
    assert clock.seconds_to_next() == pytest.approx(1.5)
    real[0] = 2 * 10**9
    clock.catch_up()
    assert (fired, clock.now) == ([100 + 15 * SECOND], 100 + 20 * SECOND)
    clock.set_speed("manual")
    real[0] *= 5
    clock.catch_up()
    assert clock.now == 100 + 20 * SECOND
