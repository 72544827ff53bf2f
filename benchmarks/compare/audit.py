"""A page of audit entries or of runs from a long history, against the same page from a short one."""

import json
from collections import defaultdict
from datetime import datetime, timedelta
from statistics import median

from benchmarks.calls import FIRST_PAGE, SCRIPTED_RUN, Call, Client, Unmeasurable, control, page, runs_page
from benchmarks.compare.bench import Bench, spread
from benchmarks.compare.targets import Target
from benchmarks.compare.wrk import LONG_HISTORY
from benchmarks.script import print_table
from benchmarks.servers import serving, start_ms, world

_SIZES = _SHORT, _LONG = 1_000, LONG_HISTORY
_SEEDS = 40
_SANDBOX = "history"


def measure(bench: Bench) -> list[Target]:
    return [*_pages(bench), _loading(bench)]


def _pages(bench: Bench) -> list[Target]:
    times: dict[str, dict[int, list[float]]] = defaultdict(lambda: defaultdict(list))
    with serving(bench.ours) as server, Client(server.port) as client:
        # A new seed is a new history, none of whose entries has been built: the only way to find a short one cold.
        for seed in range(1, _SEEDS + 1):
            for size in _SIZES:
                client.read(control("PUT", _SANDBOX, {"scenario": world(size), "seed": seed}))
                for name, call, wanted in _queries(client):
                    for state in ("cold", "warm") if wanted else ("no entry to build",):
                        took, body = client.timed(call.inside(_SANDBOX))
                        if (got := len(json.loads(body)["runs" if "/runs" in call.target else "entries"])) != wanted:
                            raise Unmeasurable(f"{call.target} gave {got} rows of {size:,} entries, not {wanted}.")
                        times[f"{name}, page of {wanted}, {state}"][size].append(took)
    costs = {name: (median(by_size[_SHORT]), median(by_size[_LONG])) for name, by_size in times.items()}
    print_table(
        f"A page of entries or runs: median over {_SEEDS} histories; cold is its first read, warm its second",
        ("Query", *(f"{size:,} entries, ms" for size in _SIZES)),
        [(name, f"{short:.2f}", f"{long:.2f}") for name, (short, long) in costs.items()],
    )
    return [
        Target(f"{name}: {_LONG:,} entries / {_SHORT:,}", long / short, "at most", 2)
        for name, (short, long) in costs.items()
    ]


def _queries(client: Client) -> list[tuple[str, Call, int]]:
    """Each with the entries that it must give. They read different parts, so that one hardly warms another."""
    newest, span = _extent(client)

    def at(depth: float) -> str:
        return (newest - span * depth).isoformat()

    cursor = client.json(page(1, until=at(0.85)).inside(_SANDBOX))["next_cursor"]
    return [
        # About one entry in 50 passes, so a short history can't fill a page of 50.
        ("Rare filter", page(10, operation_name="close-period"), 10),
        ("Filter that nothing passes", page(surface="operator", operation_name="close-period"), 0),
        ("Deep cursor", page(cursor=cursor), 50),
        ("Time range", page(since=at(0.7), until=at(0.5)), 50),
        # Only some entries are an operator's, and one run writes several, so a short history has few runs.
        ("Newest runs", runs_page(20), 20),
        ("Older runs", runs_page(20, until=at(0.45)), 20),
    ]


def _extent(client: Client) -> tuple[datetime, timedelta]:
    """The newest entry's time, and by bisection how far back the history goes."""
    newest = datetime.fromisoformat(client.json(page(1).inside(_SANDBOX))["entries"][0]["occurred_at"])
    inside, beyond = timedelta(), timedelta(days=3650)
    while beyond - inside > timedelta(hours=1):
        middle = (inside + beyond) / 2
        if client.json(page(1, until=(newest - middle).isoformat()).inside(_SANDBOX))["entries"]:
            inside = middle
        else:
            beyond = middle
    return newest, inside


def _loading(bench: Bench) -> Target:
    cases = {
        "The demo fixture, to its first run": (bench.ours, SCRIPTED_RUN),
        **{f"{size:,} entries, to the first page": (bench.program(world(size)), FIRST_PAGE) for size in _SIZES},
    }
    times: dict[str, list[float]] = defaultdict(list)
    for name, arguments in [*cases.items()] * bench.starts:
        times[name].append(start_ms(*arguments))
    rows = [(name, spread(each)) for name, each in times.items()]
    print_table(f"Loading a history: median (range) of {bench.starts}", ("From spawn", "ms"), rows)
    usual, _, long = map(median, times.values())
    return Target(f"Spawn to the first page of {_LONG:,} entries / our start-up", long / usual, "under", aim=3)
