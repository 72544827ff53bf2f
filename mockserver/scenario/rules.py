"""Builds rules, faults and timed changes from valid data."""

from typing import Any

from mockserver.contract.json_text import compact_json
from mockserver.faults.fault import Fault
from mockserver.scenario.durations import parse_duration
from mockserver.scenario.matching import Includes, Is, Test, history_test, text_test
from mockserver.scenario.model import (
    Ask,
    Call,
    Conditions,
    Fail,
    Hold,
    QueryRule,
    RunRule,
    Script,
    ScriptedError,
    Step,
    TimedChange,
    Tokens,
    Write,
    WriteRule,
)
from mockserver.scenario.pricing import price, to_centicredits, tokens_worth

OPERATOR_ALIASES = {"cypher": "analyst"}
# The writes that are served without being declared, and the family of each.
BUILT_IN_WRITES = {"create-agent": "roboledger", "remember": "graph", "auto-map-elements": "roboledger"}
# JSON Schema takes 429.0 for an integer.
_WHOLE_NUMBERS: tuple[str, ...] = ("skip", "nth", "times", "status", "retry_after", "after_events", "page_size")
_USUAL_TOKENS = Tokens(input=2000, output=300)


def build_run(data: dict[str, Any], unnamed: str, *, is_demo: bool = False) -> RunRule:
    answer = data.get("answer", {})
    steps = tuple(step for item in data.get("steps", ()) for step in [_step(item)] * int(item.get("repeat", 1)))
    operator = data.get("operator")
    return RunRule(
        *_rule(data, unnamed, is_demo),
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
        is_demo=is_demo,
    )


def build_write(data: dict[str, Any], unnamed: str) -> WriteRule:
    operation = data["operation"]
    return WriteRule(
        *_rule(data, unnamed),
        operation=operation,
        family=data.get("family", BUILT_IN_WRITES.get(operation, "roboledger")),
        required=tuple(data.get("required", ())),
        takes=parse_duration(data.get("takes", 0)),
        result=compact_json(data["result"]) if "result" in data else None,
        error=_error(data),
    )


def build_query(data: dict[str, Any], unnamed: str) -> QueryRule:
    return QueryRule(
        *_rule(data, unnamed),
        rows=tuple(data.get("rows", ())),
        takes=parse_duration(data.get("takes", 0)),
        error=_error(data),
    )


def build_change(data: dict[str, Any]) -> TimedChange:
    kind = next(key for key in data if key != "after")
    return TimedChange(parse_duration(data["after"]), kind, data[kind])


def one_line(query: str) -> str:
    """A query with single spaces, so that its layout doesn't decide which rule it matches."""
    return " ".join(query.split())


def _rule(data: dict[str, Any], unnamed: str, is_trusted: bool = False) -> tuple[str, Conditions, int | None]:
    """The fields that every rule has. Tests of free text come last, which is the order that a miss lists them in."""
    when = sorted(data.get("when", {}).items(), key=lambda item: item[0] in ("message", "query"))
    conditions = tuple((key, _test(key, spec, is_trusted)) for key, spec in when)
    return data.get("name", unnamed), conditions, int(data["times"]) if "times" in data else None


def _test(key: str, spec: Any, is_trusted: bool) -> Test:
    match key:
        case "message":
            return text_test(spec, is_trusted=is_trusted)
        case "query" if isinstance(spec, str):
            return text_test(one_line(spec))
        case "query":
            return text_test({"equals": one_line(spec["equals"])} if "equals" in spec else spec)
        case "history":
            return history_test(spec)
        case "context" | "parameters" | "body":
            return Includes(spec)
        case "operator":
            return Is(OPERATOR_ALIASES.get(spec, spec))
        case _:
            return Is(spec)


def _error(data: dict[str, Any]) -> ScriptedError | None:
    return ScriptedError(int(data["error"].get("status", 400)), data["error"]["detail"]) if "error" in data else None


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
    if "every" in data:
        fields["every"] = parse_duration(data["every"])
    for_good = fields.pop("for_good", False)
    if nth := fields.pop("nth", None):
        fields.update(skip=nth - 1, times=None if for_good else fields.get("times", 1), counts_all=True)
    return Fault(**fields)
