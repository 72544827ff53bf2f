"""Whether memory stops growing."""

from math import ceil

from benchmarks.calls import FIRST_PAGE, SCRIPTED_RUN
from benchmarks.compare.bench import Bench
from benchmarks.compare.peers import PRISM
from benchmarks.compare.targets import Target
from benchmarks.compare.wrk import LONG_HISTORY, UNSCRIPTED_RUN, Workload, walk
from benchmarks.script import note, print_table
from benchmarks.servers import OURS, serving, world

# By then, everything that the server keeps has reached its limit.
_FILLING_REQUESTS = 100_000


def measure(bench: Bench) -> list[Target]:
    # Prism gets fewer, to save minutes: it keeps no journal, so its memory levels off early.
    tenth, for_prism = bench.requests // 10, min(bench.requests, 10_000)
    with serving(bench.others[PRISM]) as server:
        Workload(server, [SCRIPTED_RUN, FIRST_PAGE]).for_count(for_prism)
        prism = server.mib()
    with serving(bench.program(world(LONG_HISTORY))) as server:
        usual = [SCRIPTED_RUN, FIRST_PAGE] * 10 + [UNSCRIPTED_RUN] * 4
        workload = Workload(server, [call for cold in walk(server) for call in (*usual, cold)])
        sizes = []
        for count in range(1, 11):
            workload.for_count(tenth)
            sizes.append(server.mib())
            note(f"{sizes[-1]:.0f} MiB after {count * tenth:,} requests")
    tenths = min(5, ceil(_FILLING_REQUESTS / tenth))
    few, many, early, late = tenths * tenth, bench.requests, sizes[tenths - 1], sizes[-1]
    print_table(
        "Memory under load: 40% scripted runs, 16% unscripted, 40% first pages, 4% unread pages",
        ("Server", "Requests", "MiB"),
        [
            (OURS, f"{few:,}", f"{early:.0f}"),
            (OURS, f"{many:,}", f"{late:.0f}"),
            (f"{OURS}, the highest of ten readings", "", f"{max(sizes):.0f}"),
            (f"{PRISM}, runs and first pages", f"{for_prism:,}", f"{prism:.0f}"),
        ],
    )
    return [
        Target(f"Memory after {many:,} requests / after {few:,}", late / early, "at most", 1.1),
        Target(f"Memory after {many:,} requests / Prism's after load", late / prism, "under", 1),
    ]
