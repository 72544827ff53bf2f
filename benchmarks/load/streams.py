"""Thousands of streams, all open at once, each on a run of its own."""

import json
import re
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from time import monotonic
from typing import Any

from benchmarks.calls import Client, control, run, stream
from benchmarks.load.checks import Check, exactly, quiet_log
from benchmarks.servers import ours, serving, world

_HOLDS = ("first", "second")
_STEPS = [step for hold in _HOLDS for step in ({"tool": "read-graph-cypher"}, {"hold": hold})]
_FRAME = re.compile(r"^event: (\w+)\r\ndata: (.*)\r\n\r\n", re.MULTILINE)


def many_streams(folder: Path, count: int) -> Iterator[Check]:
    scenario = world(runs=[{"when": {"message": "held"}, "steps": _STEPS}])
    with serving(ours(folder, scenario)) as server, Client(server.port) as client, ExitStack() as stack:
        idle, began = server.mib(), monotonic()
        ids = [client.json(run(f"Held run {number}", "async"), 202)["operation_id"] for number in range(count)]
        replies = {each: stack.enter_context(Client(server.port)).begin(stream(each)) for each in ids}
        yield Check("starting the runs and opening their streams", f"{monotonic() - began:.1f} s")
        yield exactly("streams open at once", client.json(control("GET", "default"))["open_requests"], count)
        yield Check("memory for a run and its stream", f"{(server.mib() - idle) * 1024 / count:.0f} KiB")
        began = monotonic()
        for hold in _HOLDS:
            released = client.json(control("POST", "default/release", {"hold": hold}))["released"]
            yield exactly(f"runs released from the {hold} hold", len(released), count)
        texts = {each: reply.read().decode() for each, reply in replies.items()}
        yield Check("from the first release to the last stream's end", f"{monotonic() - began:.1f} s")
        stored = {each: client.json(control("GET", f"default/runs/{each}"))["events"] for each in ids}
        whole = sum(_is_whole(each, texts[each], stored[each]) for each in ids)
        yield exactly(f"streams with all {len(stored[ids[0]])} events of their run, in order", whole, count)
    yield quiet_log(server)


def _is_whole(operation_id: str, text: str, stored: list[dict[str, Any]]) -> bool:
    frames = [{"event": name, "data": json.loads(data)} for name, data in _FRAME.findall(text) if name != "keepalive"]
    names, events = [frame["event"] for frame in frames], frames[1:-1]
    return (
        events == stored
        and [*names[:2], *names[-2:]] == ["connected", "operation_started", "operation_completed", "stream_end"]
        and [event["data"]["sequence_number"] for event in events] == list(range(1, len(events) + 1))
        and all(frame["data"]["operation_id"] == operation_id for frame in frames)
    )
