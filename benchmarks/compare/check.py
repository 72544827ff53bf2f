"""Whether `mockserver check` takes time in proportion to the traffic."""

import json
import subprocess
from pathlib import Path
from statistics import median
from time import perf_counter
from typing import Any

import orjson

from benchmarks.calls import SCRIPTED_RUN, Call, Client, Unmeasurable, control, page, run, stream
from benchmarks.compare.bench import Bench
from benchmarks.compare.targets import Target
from benchmarks.script import note, print_table
from benchmarks.servers import MOCKSERVER, environment, serving

_VISIT = 10  # exchanges
_VISITS_A_SANDBOX = 200  # few enough for its journal to drop none
_SANDBOX = "recorded"


def measure(bench: Bench) -> list[Target]:
    many = bench.exchanges
    few = many // 10
    files = _record(bench, (_VISIT, few, many))
    # The long file is checked once: it takes long enough to average out the machine's noise by itself.
    seconds = {
        count: median(_check(file, count) for _ in range(1 if count == many else bench.rounds))
        for count, file in files.items()
    }
    print_table(
        "`mockserver check`, from spawn to exit",
        ("Exchanges", "HAR, MiB", "Seconds"),
        [
            (f"{count:,}", f"{file.stat().st_size / 2**20:.1f}", f"{seconds[count]:.2f}")
            for count, file in files.items()
        ],
        words=0,
    )
    return [Target(f"`check` on {many:,} exchanges / on {few:,}", seconds[many] / seconds[few], "at most", 12)]


def _record(bench: Bench, counts: tuple[int, ...]) -> dict[int, Path]:
    """HAR files of the first so many exchanges. None is a copy: each sandbox has a seed, and so ids, of its own."""
    note(f"recording {max(counts):,} exchanges")
    entries: list[Any] = []
    with serving(bench.ours) as server, Client(server.port) as client:
        for first in range(0, max(counts) // _VISIT, _VISITS_A_SANDBOX):
            client.read(control("PUT", _SANDBOX, {"seed": first}))
            for number in range(first, min(first + _VISITS_A_SANDBOX, max(counts) // _VISIT)):
                _visit(client, number)
            log = orjson.loads(client.read(control("GET", f"{_SANDBOX}/har")))["log"]
            # Kept as text, which takes a fraction of the memory.
            entries += (orjson.Fragment(orjson.dumps(entry)) for entry in log["entries"])
    files = {count: bench.folder / f"{count}.har" for count in counts}
    for count, file in files.items():
        file.write_bytes(orjson.dumps({"log": {**log, "entries": entries[:count]}}))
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


def _check(file: Path, count: int) -> float:
    note(f"checking {count:,} exchanges")
    began = perf_counter()
    command = [MOCKSERVER, "check", str(file), "--format", "json"]
    done = subprocess.run(command, env=environment(), capture_output=True, text=True)
    took = perf_counter() - began
    if done.returncode or json.loads(done.stdout)["checked"] != count:
        raise Unmeasurable(f"`check` did not pass all {count:,} exchanges: {(done.stderr or done.stdout)[:2000]}")
    return took
