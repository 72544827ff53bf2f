"""Spawn to the first 200, and memory while idle."""

import time
from collections import defaultdict
from statistics import median

from benchmarks.calls import FIRST_PAGE, Client
from benchmarks.compare.bench import ALLOWANCE, RELEASED, Bench, spread
from benchmarks.compare.peers import PEERS
from benchmarks.compare.targets import Target
from benchmarks.script import print_table
from benchmarks.servers import OURS, serving

_SETTLE_SECONDS = 0.3


def measure(bench: Bench) -> list[Target]:
    starts: dict[str, list[float]] = defaultdict(list)
    sizes: dict[str, list[float]] = defaultdict(list)
    # We and the released commit start four times as often, as that comparison has the smallest margin.
    for program in [*bench.everyone, *[bench.ours, bench.released] * 3] * bench.starts:
        with serving(program) as server, Client(server.port) as client:
            # Idle after one request of each kind, so that what loads lazily for them is counted.
            client.read(FIRST_PAGE)
            time.sleep(_SETTLE_SECONDS)
            starts[program.name].append(server.start_ms)
            sizes[program.name].append(server.mib())
    print_table(
        f"Start-up and idle memory: median (range) of {bench.starts}, or of {4 * bench.starts} for mockserver",
        ("Server", "Spawn to first 200, ms", "Idle, MiB"),
        [(name, spread(starts[name]), spread(sizes[name])) for name in starts],
    )
    start, fastest = min((median(starts[name]), name) for name in PEERS)
    size, leanest = min((median(sizes[name]), name) for name in PEERS)
    sooner, share = start / median(starts[OURS]), median(sizes[OURS]) / size
    return [
        Target(f"Start-up: the fastest peer's ({fastest}) / ours", sooner, "at least", 3, 5),
        Target(f"Idle memory / the leanest peer's ({leanest})", share, "at most", 0.5, 0.4, "{:.1%}"),
        *(
            Target(f"{what} / {RELEASED}", median(values[OURS]) / median(values[RELEASED]), "at most", 1 + ALLOWANCE)
            for what, values in (("Start-up", starts), ("Idle memory", sizes))
        ),
    ]
