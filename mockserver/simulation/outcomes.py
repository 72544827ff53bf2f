"""Changes a run so that it has the outcome that a fault names."""

from random import Random
from typing import assert_never

from msgspec.structs import replace

from mockserver.contract.moments import SECOND
from mockserver.faults.fault import ODD_TEXT, Outcome
from mockserver.scenario.model import Ask, Call, Cancel, Fail, Hold, Step, Tokens, Write
from mockserver.simulation.operators import AUTHOR, READ_TOOLS
from mockserver.simulation.run_record import CEILING, STEP_LIMIT, RunSpec

SYNC_WAIT = 50 * SECOND


def impose(outcome: Outcome, spec: RunSpec) -> None:
    script = spec.script
    cost = (SECOND, script.answer_call.tokens, script.answer_call.centicredits)
    read = Call(*cost, READ_TOOLS[0])
    steps: tuple[Step, ...] = script.steps
    match outcome:
        case Outcome.CEILING:
            spec.flags_as = {None: CEILING}
        case Outcome.STEP_LIMIT:
            spec.flags_as = {None: STEP_LIMIT}
        case Outcome.WHOLE:
            spec.flags_as = {CEILING: None, STEP_LIMIT: None}
        case Outcome.SLOW:
            script = replace(script, queued=script.queued + SYNC_WAIT + SECOND)
        case Outcome.EXPIRE:
            spec.is_expired = True
            script = replace(script, queued=script.queued + SYNC_WAIT + SECOND)
        case Outcome.FAIL:
            steps = (read, Fail("The graph is unavailable"))
        case Outcome.FAIL_AFTER_WRITES:
            spec.admitted_as = spec.admitted_as or spec.operator
            spec.operator = spec.operator if spec.operator.writes else AUTHOR
            writes = [step for step in steps if isinstance(step, Write) and not step.error][:1]
            steps = (*(writes or [Write(*cost, "create-agent")]), Fail("The next change could not be made"))
        case Outcome.CANCEL:
            steps = (read, Cancel())
        case Outcome.ASK:
            steps = (*steps[:1], Ask("Include the draft entries?"), *steps[1:])
        case Outcome.HOLD:
            steps = (*steps[:1], Hold("outcome"), *steps[1:])
        case Outcome.CHEAPER:
            share = Random(f"{spec.key}/{script.answer_call.centicredits}").uniform(0.55, 0.85)
            steps = tuple(_cheaper(step, share) if isinstance(step, Call) else step for step in steps)
            script = replace(script, answer_call=_cheaper(script.answer_call, share))
        case Outcome.ODD_TEXT:
            spec.answer_prefix += ODD_TEXT
        case Outcome.LONG_TEXT:
            spec.answer_suffix = " é€" * 33_333
        case _:
            assert_never(outcome)
    spec.script = replace(script, steps=steps)


def _cheaper(call: Call, share: float) -> Call:
    tokens = Tokens(*(int(count * share) for count in call.tokens))
    return replace(call, tokens=tokens, centicredits=max(100, int(call.centicredits * share)))
