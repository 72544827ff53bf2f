"""How many seeded bugs `drill` and `hunt` find, which correct clients they blame, and how fast the search is."""

from collections.abc import Sequence
from pathlib import Path

from benchmarks.calls import Unmeasurable
from benchmarks.compare.targets import Target
from benchmarks.corpus.judging import Outcome, Verdict, judge
from benchmarks.corpus.subjects import BUGS, CLIENTS, Subject
from benchmarks.script import note, print_table

COMMANDS = ("drill", "hunt")
_TEN_REQUESTS = CLIENTS["report.py"]
_OF_CLIENT = {Outcome.CLEAN: "passed", Outcome.BLAMED: "**blamed**", Outcome.NOT_JUDGED: "**not judged**"}
_OF_BUG = {Outcome.CLEAN: "**missed**", Outcome.BLAMED: "found", Outcome.NOT_JUDGED: "not judged"}

# By command, then by subject.
Verdicts = dict[str, dict[Subject, Verdict]]


def measure(folder: Path) -> list[Target]:
    """The whole corpus, for `make bench`."""
    return [
        *measure_clients(folder, list(CLIENTS.values())),
        *measure_bugs(folder, list(BUGS.values())),
        *measure_speed(folder),
    ]


def measure_clients(
    folder: Path, clients: Sequence[Subject], commands: Sequence[str] = COMMANDS, jobs: int = 2
) -> list[Target]:
    verdicts = _judge_all(folder, clients, commands, jobs)
    rows = [(client.name, *(_cell(verdicts[each][client], _OF_CLIENT) for each in commands)) for client in clients]
    print_table("Correct clients", ("Client", *commands), rows, words=3)
    targets = []
    for command in commands:
        failed = {client: each for client, each in verdicts[command].items() if each.outcome is not Outcome.CLEAN}
        for client, verdict in failed.items():
            note(f"{command} did not pass {client.name}:\n{verdict.output}")
        title = f"Correct clients that `{command}` did not pass, of {len(clients)}"
        targets.append(Target(title, len(failed), "at most", 0, form="{:.0f}"))
    return targets


def measure_bugs(
    folder: Path, bugs: Sequence[Subject], commands: Sequence[str] = COMMANDS, jobs: int = 2
) -> list[Target]:
    verdicts = _judge_all(folder, bugs, commands, jobs)
    rows = [(bug.name, bug.client, *(_cell(verdicts[each][bug], _OF_BUG) for each in commands)) for bug in bugs]
    print_table("Seeded bugs", ("Bug", "Client", *commands), rows, words=4)
    targets = []
    for command in commands:
        found, missed, not_judged = (
            [bug for bug in bugs if verdicts[command][bug].outcome is outcome]
            for outcome in (Outcome.BLAMED, Outcome.CLEAN, Outcome.NOT_JUDGED)
        )
        print(f"`{command}` found {len(found)} of {len(bugs)}, missed {len(missed)}", end="")
        print(f" and could not judge {len(not_judged)}, whose baseline failed.\n" if not_judged else ".\n")
        if missed:
            print_table(f"Missed by `{command}`", ("Bug", "Mistake"), [(b.name, b.mistake) for b in missed], words=2)
        must = 0.9 if command == "hunt" else None
        title = f"Seeded bugs that `{command}` found, of {len(bugs)}"
        targets.append(Target(title, len(found) / len(bugs), "at least", must, form="{:.1%}"))
    return targets


def measure_speed(folder: Path) -> list[Target]:
    """The time is the whole search's. It includes the client's own timeouts and pauses, which the target leaves out."""
    note(f"timing the search of single faults on {_TEN_REQUESTS.name}")
    verdict = judge("hunt", _TEN_REQUESTS, "--no-pairs", "--jobs", "2", parent=folder)
    report = verdict.report
    if verdict.outcome is Outcome.NOT_JUDGED or report["untried"]:
        raise Unmeasurable(f"The search of {_TEN_REQUESTS.name} did not finish: {verdict.output[-2000:]}")
    seconds, own_ms = report["seconds"], report["own_seconds_per_case"] * 1000
    print_table(
        "`hunt --no-pairs --jobs 2` on a client that makes 10 requests",
        ("Cases", "Seconds", "Seconds inside the client, summed", "Our own ms a case"),
        [(str(report["cases"]), f"{seconds:.1f}", f"{report['command_seconds']:.1f}", f"{own_ms:.1f}")],
        words=0,
    )
    return [
        Target("Search of single faults, the client's pauses included", seconds, "under", 60, form="{:.1f} s"),
        Target("Our own cost for a case", own_ms, "under", 20, form="{:.1f} ms"),
    ]


def _judge_all(folder: Path, subjects: Sequence[Subject], commands: Sequence[str], jobs: int) -> Verdicts:
    verdicts: Verdicts = {command: {} for command in commands}
    for subject in subjects:
        for command in commands:
            verdict = verdicts[command][subject] = judge(command, subject, "--jobs", str(jobs), parent=folder)
            note(f"{command} {subject.name}: {_cell(verdict, _OF_BUG if subject.mistake else _OF_CLIENT)}")
    return verdicts


def _cell(verdict: Verdict, words: dict[Outcome, str]) -> str:
    details = verdict.rules
    if verdict.outcome is Outcome.CLEAN and verdict.report:
        details = [f"{verdict.report['cases']} cases", f"{verdict.report['untried']} untried"]
    return words[verdict.outcome] + (f" ({', '.join(details)})" if details else "")
