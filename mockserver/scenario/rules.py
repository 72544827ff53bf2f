"""Builds run rules and faults from valid data."""

import re
from typing import Any
from unicodedata import normalize

from mockserver.faults.fault import Fault
from mockserver.scenario.durations import parse_duration
from mockserver.scenario.model import (
    Ask,
    Call,
    Fail,
    Hold,
    MessageTest,
    RunRule,
    Script,
    Step,
    Tokens,
    Write,
)
from mockserver.scenario.pricing import price, to_centicredits, tokens_worth

OPERATOR_ALIASES = {"cypher": "analyst"}
# JSON Schema takes 429.0 for an integer.
_WHOLE_NUMBERS: tuple[str, ...] = ("skip", "nth", "times", "status", "retry_after", "after_events")
_USUAL_TOKENS = Tokens(input=2000, output=300)


def build_run(data: dict[str, Any], unnamed: str) -> RunRule:
    when = dict(data.get("when", {}))
    message = when.pop("message", None)
    if "operator" in when:
        when["operator"] = OPERATOR_ALIASES.get(when["operator"], when["operator"])
    answer = data.get("answer", {})
    steps = tuple(step for item in data.get("steps", ()) for step in [_step(item)] * int(item.get("repeat", 1)))
    operator = data.get("operator")
    return RunRule(
        name=data.get("name", unnamed),
        message=None if message is None else _message_test(message),
        conditions=tuple(when.items()),
        times=data.get("times"),
        operator=OPERATOR_ALIASES.get(operator or "", operator),
        operation_id=data.get("operation_id"),
        max_credits=data.get("max_credits"),
        script=Script(
            queued=parse_duration(data.get("queued", 0)),
            steps=steps,
            answer_call=Call(*_cost(answer)),
            content=answer.get("content"),
            partial=answer.get("partial"),
            confidence=answer.get("confidence"),
            metadata=answer.get("metadata", {}),
        ),
        writes=any(isinstance(step, Write) for step in steps),
    )


def _message_test(test: str | dict[str, str]) -> MessageTest:
    """For a message in NFC, as an accent may be saved as a character of its own."""
    if isinstance(test, str):
        return MessageTest(f'to contain "{test}"', re.compile(re.escape(normalize("NFC", test)), re.IGNORECASE))
    if "equals" in test:
        literal = re.escape(normalize("NFC", test["equals"]))
        return MessageTest(f'to equal "{test["equals"]}"', re.compile(rf"\A{literal}\Z"))
    return MessageTest(f"to match /{test['regex']}/", re.compile(test["regex"]))


def _cost(data: dict[str, Any]) -> tuple[int, Tokens, int]:
    if "tokens" in data:
        tokens = Tokens(**{kind: int(count) for kind, count in data["tokens"].items()})
    else:
        tokens = tokens_worth(to_centicredits(data["credits"])) if "credits" in data else _USUAL_TOKENS
    centicredits = to_centicredits(data["credits"]) if "credits" in data else price(tokens)
    return parse_duration(data.get("takes", 1)), tokens, centicredits


def _step(data: dict[str, Any]) -> Step:
    if "tool" in data:
        return Call(*_cost(data), data["tool"])
    if "write" in data:
        objects = tuple(data["objects"]) if "objects" in data else None
        arguments, entry = data.get("arguments", {}), data.get("entry", {})
        return Write(*_cost(data), data["write"], objects, arguments, data.get("error"), entry)
    if "ask" in data:
        return Ask(data["ask"])
    return Hold(data["hold"]) if "hold" in data else Fail(data["fail"])


def build_fault(data: dict[str, Any]) -> Fault:
    fields: dict[str, Any] = {**data, "delay": parse_duration(data.get("delay", 0))}
    fields.update({key: int(data[key]) for key in _WHOLE_NUMBERS if key in data})
    outcome = data.get("outcome", ())
    fields.update(
        outcome=(outcome,) if isinstance(outcome, str) else tuple(outcome), fields=tuple(data.get("fields", ()))
    )
    if "operator" in data:
        fields["operator"] = OPERATOR_ALIASES.get(data["operator"], data["operator"])
    return Fault(**fields)
