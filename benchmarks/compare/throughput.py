"""Sync runs and audit pages a second."""

from collections import defaultdict
from contextlib import ExitStack
from math import ceil
from statistics import median

from benchmarks.calls import FIRST_PAGE, SCRIPTED_RUN
from benchmarks.compare.bench import ALLOWANCE, RELEASED, Bench, spread
from benchmarks.compare.peers import PRISM, WIREMOCK
from benchmarks.compare.targets import Target
from benchmarks.compare.wrk import CONNECTIONS, LONG_HISTORY, UNSCRIPTED_RUN, Round, Workload, walk
from benchmarks.script import note, print_table
from benchmarks.servers import OURS, serving, world
from mockserver import limits

_RUNS, _PAGES = "Sync runs", "Audit pages of 50"
# What follows mockserver's name in a row. A peer has one canned reply, whatever is asked.
_SCRIPTED, _UNSCRIPTED = ", the scripted run", ", unscripted runs"
_FIRST, _UNREAD = ", the first page", ", pages never read before"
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

    def against(kind: str, traffic: str, other: str) -> tuple[str, float]:
        theirs = other + traffic if other == RELEASED else other
        our_rate, their_rate = (median(each.rate for each in rounds[kind][who]) for who in (OURS + traffic, theirs))
        return f"{kind}{traffic} / {other}", our_rate / their_rate

    return [
        Target(*against(_RUNS, _UNSCRIPTED, PRISM), "at least", 2),
        Target(*against(_RUNS, _UNSCRIPTED, WIREMOCK), "at least", aim=1),
        Target(*against(_PAGES, _UNREAD, PRISM), "at least", 0.7, 1),
        Target(*against(_RUNS, _SCRIPTED, PRISM), "at least", 2),
        Target(*against(_RUNS, _SCRIPTED, WIREMOCK), "above", aim=1),
        Target(*against(_PAGES, _FIRST, PRISM), "at least", 3.7),
        Target(*against(_PAGES, _FIRST, WIREMOCK), "above", aim=1),
        *(
            Target(*against(kind, traffic, RELEASED), "at least", 1 - ALLOWANCE)
            for kind, traffic in ((_RUNS, _UNSCRIPTED), (_RUNS, _SCRIPTED), (_PAGES, _UNREAD), (_PAGES, _FIRST))
        ),
    ]


def _warmed_workloads(bench: Bench, stack: ExitStack) -> dict[tuple[str, str], Workload]:
    workloads = {}
    for program in bench.everyone:
        note(f"warming up {program.name}")
        server = stack.enter_context(serving(program))
        if not _warm_up(Workload(server, [SCRIPTED_RUN, FIRST_PAGE]), ceil(program.warm_up * bench.warm_up_share)):
            print(f"**{program.name} was still getting faster when its warm-up ended: its figures may be low.**\n")
        run, page = (_SCRIPTED, _FIRST) if program.name in (OURS, RELEASED) else ("", "")
        workloads[_RUNS, program.name + run] = Workload(server, [SCRIPTED_RUN])
        workloads[_PAGES, program.name + page] = Workload(server, [FIRST_PAGE])
    for name in (OURS, RELEASED):
        server = stack.enter_context(serving(bench.program(world(LONG_HISTORY), name)))
        workloads[_RUNS, name + _UNSCRIPTED] = Workload(server, [UNSCRIPTED_RUN])
        workloads[_PAGES, name + _UNREAD] = Workload(server, walk(server))
        for traffic in (_SCRIPTED, _UNSCRIPTED):
            workloads[_RUNS, name + traffic].for_count(_FILLING_REQUESTS)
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
