"""One sandbox loads and serves a huge scenario while another is in use."""

import json
from collections.abc import Iterator
from pathlib import Path
from time import monotonic
from typing import Any

from benchmarks.calls import Client, control, page, run
from benchmarks.load.bystander import Bystander
from benchmarks.load.checks import Check, exactly, quiet_log
from benchmarks.servers import ours, serving, world

_REQUESTS = 50


def huge_scenario(folder: Path, rules: int) -> Iterator[Check]:
    scenario, shelf = _scenario(rules), folder / "scenarios"
    shelf.mkdir()
    size = (shelf / "huge.yaml").write_text(json.dumps(scenario)) / 2**20
    yield Check(f"{rules:,} rules, as many audit entries and a million generated ones", f"{size:.1f} MiB")
    with serving(ours(folder, world(), "--scenarios", str(shelf))) as server, Client(server.port) as client:
        bystander = Bystander(server.port)
        for sandbox, way, spec in (("filed", "from a YAML file", "huge"), ("sent", "sent inline", scenario)):
            put = control("PUT", sandbox, {"scenario": spec})
            with bystander.watching():
                yield Check(f"loading it, {way}", f"{client.timed(put)[0] / 1000:.1f} s")
                began, right = monotonic(), 0
                for number in range(rules - _REQUESTS, rules):
                    answer = client.json(run(f"Topic {number}.").inside(sandbox))["content"]
                    client.read(run(f"No rule fits {number}").inside(sandbox))
                    client.read(page(200, operation_name="remember").inside(sandbox))
                    right += answer == f"Answer {number}."
                yield Check(f"{3 * _REQUESTS} runs and pages in it", f"{monotonic() - began:.1f} s")
                yield exactly("right answers from its last rules", right, _REQUESTS)
        yield from bystander.checks(shares_work=True)
    yield quiet_log(server)


def _scenario(rules: int) -> dict[str, Any]:
    steps = [{"tool": "read-graph-cypher", "takes": "2s", "credits": 3}] * 3
    runs = [
        {"when": {"message": f"topic {number}."}, "steps": steps, "answer": {"content": f"Answer {number}."}}
        for number in range(rules)
    ]
    scenario = world(1_000_000, runs=runs)
    entries = [{"operation_name": "create-agent", "object_ids": [f"agt_{number}"]} for number in range(rules)]
    scenario["graphs"][0]["audit"]["entries"] = entries
    return scenario
