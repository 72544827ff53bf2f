"""The runs behind audit entries that no run of this sandbox made: generated, listed in a file, or added by a test.

Each is worked out from its entries when it is read. It has a model call for each entry, and one for its answer.
"""

from collections.abc import Sequence

import orjson
from msgspec.structs import replace

from mockserver.scenario.model import Call, Script, Write
from mockserver.simulation.audit_history import ANSWER_LAG, RUN_LEAD, UNKNOWN_USER, PastRun
from mockserver.simulation.operators import AUTHOR, MAPPING, find_operator
from mockserver.simulation.run_record import RunRecord, RunSpec
from mockserver.simulation.states import State
from mockserver.simulation.world import LiveGraph


def record_of(past: PastRun, graph: LiveGraph) -> RunRecord:
    entries = [orjson.loads(entry.json) for entry in past.entries]
    operator = find_operator(entries[0]["operator_type"] or "") or AUTHOR
    started = past.entries[0].at - RUN_LEAD
    times = [started, *(entry.at for entry in past.entries)]
    steps: Sequence[Call] = [
        Write(times[index + 1] - times[index], cost.tokens, cost.centicredits, entry["operation_name"])
        for index, (entry, cost) in enumerate(zip(entries, past.costs, strict=False))
    ]
    script = Script(0, tuple(steps), replace(past.costs[-1], takes=ANSWER_LAG))
    request = "Map the accounts to rs-gaap." if operator is MAPPING else "Bring the books up to date."
    spec = RunSpec(
        user_id=past.entries[0].user_id or UNKNOWN_USER,
        graph=graph,
        operator=operator,
        mode=operator.nearest_mode("standard"),
        script=script,
        key=past.entries[0].operation_id,
        message=f"{request} This request is made up by the mock server.",
    )
    record = RunRecord(spec, past.entries[0].operation_id, started)
    record.state = State.COMPLETED
    record.calls = [*steps, script.answer_call]
    record.centicredits = sum(call.centicredits for call in record.calls)
    record.writes = [
        {"operation": entry["operation_name"], "id": next(iter(entry["object_ids"]), None), "name": None}
        for entry in entries
        if entry["status"] != "failed"
    ]
    record.returned = record.finished = times[-1] + ANSWER_LAG
    return record
