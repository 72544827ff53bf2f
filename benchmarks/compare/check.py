"""How long `mockserver check` takes: against the released commit, and in proportion to the traffic."""

import json
import subprocess
from pathlib import Path
from statistics import median
from time import perf_counter
from typing import Any

import orjson

from benchmarks.calls import SCRIPTED_RUN, Call, Client, Unmeasurable, control, page, run, stream
from benchmarks.compare.bench import ALLOWANCE, RELEASED, Bench
from benchmarks.compare.installs import RELEASED_COMMIT
from benchmarks.compare.targets import Target
from benchmarks.script import note, print_table
from benchmarks.servers import OURS, WORK, environment, serving

_VISIT = 10  # exchanges
_VISITS_A_SANDBOX = 200  # few enough for its journal to drop none
_SANDBOX = "recorded"


def measure(bench: Bench) -> list[Target]:
    many = bench.exchanges
    few = many // 10
    files = _record(bench, (_VISIT, few, many))
    # The long file is checked once: it takes long enough to average out the machine's noise by itself.
    seconds = {
        (name, count): median(_check(bench, name, files[count], count) for _ in range(rounds))
        for name, count, rounds in (
            (OURS, _VISIT, bench.rounds),
            (OURS, few, bench.rounds),
            (OURS, many, 1),
            (RELEASED, many, 1),
        )
    }
    print_table(
        "`mockserver check`, from spawn to exit",
        ("Program", "Exchanges", "HAR, MiB", "Seconds"),
        [
            (name, f"{count:,}", f"{files[count].stat().st_size / 2**20:.1f}", f"{took:.2f}")
            for (name, count), took in seconds.items()
        ],
    )
    ours = seconds[OURS, many]
    return [
        Target(
            f"`check` on {many:,} exchanges: {RELEASED} / ours",
            seconds[RELEASED, many] / ours,
            "at least",
            1 - ALLOWANCE,
        ),
        Target(f"`check` on {many:,} exchanges / on {few:,}", ours / seconds[OURS, few], "at most", 12),
    ]


def _record(bench: Bench, counts: tuple[int, ...]) -> dict[int, Path]:
    """HAR files of the first so many exchanges. None is a copy: each sandbox has a seed, and so ids, of its own."""
    # Kept between runs, as the released commit would record the same again.
    files = {count: WORK / f"{RELEASED_COMMIT}-{count}.har" for count in counts}
    if all(file.exists() for file in files.values()):
        return files
    note(f"recording {max(counts):,} exchanges")
    entries: list[Any] = []
    # The released commit records them, so that both programs can read them.
    with serving(bench.released) as server, Client(server.port) as client:
        for first in range(0, max(counts) // _VISIT, _VISITS_A_SANDBOX):
            client.read(control("PUT", _SANDBOX, {"seed": first}))
            for number in range(first, min(first + _VISITS_A_SANDBOX, max(counts) // _VISIT)):
                _visit(client, number)
            log = orjson.loads(client.read(control("GET", f"{_SANDBOX}/har")))["log"]
            # Kept as text, which takes a fraction of the memory.
            entries += (orjson.Fragment(orjson.dumps(entry)) for entry in log["entries"])
    for count, file in files.items():
        draft = bench.folder / file.name
        draft.write_bytes(orjson.dumps({"log": {**log, "entries": entries[:count]}}))
        draft.replace(file)
    return files


def _visit(client: Client, number: int) -> None:
    """What an app does. The pages are short, so that 100,000 exchanges fit the limit on a HAR's size."""

    def ask(call: Call, status: int = 200) -> Any:
        return client.json(call.inside(_SANDBOX), status)

    ask(SCRIPTED_RUN)
    ask(run(f"How large is invoice {number}?"))
    streamed = ask(run(f"Who paid invoice {number}?", "async"), 202)["operation_id"]
    client.read(stream(streamed).inside(_SANDBOX))
    ask(Call("GET", f"/v1/operations/{streamed}/status"))
    cancelled = ask(run(f"When is invoice {number} due?", "async"), 202)["operation_id"]
    ask(Call("GET", f"/v1/operations/{cancelled}/status"))
    ask(Call("DELETE", f"/v1/operations/{cancelled}"))
    ask(page(3, cursor=ask(page(3))["next_cursor"]))


def _check(bench: Bench, name: str, file: Path, count: int) -> float:
    note(f"{name} checks {count:,} exchanges")
    command = [bench.command(name), "check", str(file), "--format", "json"]
    began = perf_counter()
    done = subprocess.run(command, env=environment(), capture_output=True, text=True)
    took = perf_counter() - began
    if done.returncode or json.loads(done.stdout)["checked"] != count:
        raise Unmeasurable(f"`check` did not pass all {count:,} exchanges: {(done.stderr or done.stdout)[:2000]}")
    return took
