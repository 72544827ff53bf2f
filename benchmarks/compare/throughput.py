"""Sync runs and audit pages a second."""

from collections import defaultdict
from contextlib import ExitStack
from statistics import median

from benchmarks.calls import FIRST_PAGE, SCRIPTED_RUN
from benchmarks.compare.bench import Bench, spread
from benchmarks.compare.peers import PRISM, WIREMOCK, WIREMOCK_NO_JOURNAL
from benchmarks.compare.targets import Target
from benchmarks.compare.wrk import CONNECTIONS, LONG_HISTORY, UNSCRIPTED_RUN, Round, Workload, walk
from benchmarks.script import note, print_table
from benchmarks.servers import OURS, ours, serving, world
from mockserver import limits

_RUNS, _PAGES = "Sync runs", "Audit pages of 50"
_UNSCRIPTED, _WALKED = f"{OURS}, distinct unscripted messages", f"{OURS}, distinct cursors (cold entries)"
# The journal must be full before a round counts: from then on each request also evicts one.
_FILLING_REQUESTS = limits.JOURNAL_ENTRIES + 2_000
_STILL_RISING = 1.1


def measure(bench: Bench) -> list[Target]:
    rounds: dict[str, dict[str, list[Round]]] = {_RUNS: defaultdict(list), _PAGES: defaultdict(list)}
    with ExitStack() as stack:
        workloads = _warmed_workloads(bench, stack)
        # The servers take turns, so that a slow minute of the machine falls on all of them.
        for number in range(1, bench.rounds + 1):
            note(f"round {number} of {bench.rounds}")
            for (kind, name), workload in workloads.items():
                rounds[kind][name].append(workload.for_seconds(bench.seconds))
        sizes = {key: workload.server.mib() for key, workload in workloads.items()}
    for kind, by_name in rounds.items():
        print_table(
            f"{kind}: median (range) of {bench.rounds} rounds of {bench.seconds} s on {CONNECTIONS} connections",
            ("Server", "Replies a second", "p99, ms", "Cores used", "MiB after all rounds"),
            [(name, *_cells(by_name[name]), f"{sizes[kind, name]:,.0f}") for name in sorted(by_name, key=_ours_first)],
        )

    def against(kind: str, peer: str) -> tuple[str, float]:
        our_rate, their_rate = (median(each.rate for each in rounds[kind][who]) for who in (OURS, peer))
        return f"{kind} / {peer}", our_rate / their_rate

    return [
        Target(*against(_RUNS, PRISM), "at least", 2),
        Target(*against(_RUNS, WIREMOCK), "at least", 1),
        Target(*against(_RUNS, WIREMOCK_NO_JOURNAL), "above", aim=1),
        Target(*against(_PAGES, PRISM), "at least", 4),
        Target(*against(_PAGES, WIREMOCK), "at least", 1),
    ]


def _warmed_workloads(bench: Bench, stack: ExitStack) -> dict[tuple[str, str], Workload]:
    workloads = {}
    for program in bench.everyone:
        note(f"warming up {program.name}")
        server = stack.enter_context(serving(program))
        if not _warm_up(Workload(server, [SCRIPTED_RUN, FIRST_PAGE]), bench.warm_up or program.warm_up):
            print(f"**{program.name} was still getting faster when its warm-up ended: its figures may be low.**\n")
        workloads[_RUNS, program.name] = Workload(server, [SCRIPTED_RUN])
        workloads[_PAGES, program.name] = Workload(server, [FIRST_PAGE])
    server = stack.enter_context(serving(ours(bench.folder, world(LONG_HISTORY))))
    workloads[_RUNS, _UNSCRIPTED] = Workload(server, [UNSCRIPTED_RUN])
    workloads[_PAGES, _WALKED] = Workload(server, walk(server))
    for name in (OURS, _UNSCRIPTED):
        workloads[_RUNS, name].for_count(_FILLING_REQUESTS)
    return workloads


def _warm_up(workload: Workload, seconds: int) -> bool:
    """Goes on, up to twice as long, while a compiler is still at work. Returns whether the rate levelled off."""
    step = max(1, seconds // 4)
    rates = [workload.for_seconds(step).rate]
    while len(rates) * step < 2 * seconds:
        rates.append(workload.for_seconds(step).rate)
        if len(rates) * step >= seconds and rates[-1] <= _STILL_RISING * max(rates[:-1]):
            return True
    return False


def _cells(rounds: list[Round]) -> tuple[str, str, str]:
    rates, p99s, cores = zip(*rounds, strict=True)
    return spread(list(rates)), f"{median(p99s):.1f}", f"{median(cores):.1f}"


def _ours_first(name: str) -> bool:
    return not name.startswith(OURS)
