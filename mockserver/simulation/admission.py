"""Turns a request for a run into a RunSpec: operator, rule, gates, mode and ceiling."""

import hashlib
from collections.abc import Mapping
from decimal import ROUND_CEILING
from typing import Any

from msgspec.structs import replace

from mockserver.contract.json_text import compact_json
from mockserver.scenario.matching import Text
from mockserver.scenario.model import Fail, RunRule, Scenario
from mockserver.scenario.patterns import TimeBudget
from mockserver.scenario.pricing import to_centicredits
from mockserver.simulation.made_up import made_up_script
from mockserver.simulation.misses import Miss
from mockserver.simulation.operators import AUTHOR, MAPPING, OPERATORS, Operator, find_operator
from mockserver.simulation.refusal import Refusal
from mockserver.simulation.routing import route, scores
from mockserver.simulation.rulebook import Rulebook
from mockserver.simulation.run_record import RunSpec
from mockserver.simulation.world import LiveGraph, write_access_denied


def asked_mode(body: Mapping[str, Any]) -> str:
    return "extended" if body.get("force_extended_analysis") else body.get("mode") or "standard"


def admit(
    scenario: Scenario,
    rulebook: Rulebook[RunRule],
    user_id: str,
    graph: LiveGraph,
    named: str | None,
    body: Mapping[str, Any],
) -> tuple[RunSpec, RunRule | Miss | None]:
    """Settle what a valid request would run, without checking the gates. `named` is the operator in its path."""
    dialect, message, mode = scenario.dialect, body["message"], asked_mode(body)
    if named is None and dialect.reads_operator_type:
        named = body.get("operator_type") or None
    candidates = scores(message, graph.spec, dialect) if named is None else None
    operator = route(candidates, body.get("selection_criteria")) if candidates else find_operator(named or "")
    if operator is None:
        raise Refusal(404, f"Operator type '{named}' not found")

    context, turns, budget = body.get("context") or {}, body.get("history", ()), TimeBudget()
    asked = {
        "message": Text(message, budget),
        "history": [Text(turn["content"], budget) for turn in turns],
        "context": context,
        "thread_id": body.get("thread_id"),
        "operator": operator.type,
        "graph": graph.spec.id,
        "mode": mode,
        "user": user_id,
    }
    match = rulebook.match(asked)
    rule = match if isinstance(match, RunRule) else None
    if rule and rule.operator:
        operator = OPERATORS[rule.operator]
    elif rule and rule.writes and operator is not MAPPING:
        operator = AUTHOR
    if dialect.adjusts_mode:
        mode = operator.nearest_mode(mode)

    key = f"{scenario.seed}/{operator.type}/{mode}/{hashlib.blake2b(message.encode(), digest_size=12).hexdigest()}"
    script = rule.script if rule else made_up_script(key, operator, mode)
    ceiling = _ceiling(body.get("max_credits"), context.get("max_credits"), rule and rule.max_credits, operator)
    if operator is MAPPING:
        if not dialect.mapping_keeps_ceiling:
            ceiling = None
        if dialect.mapping_needs_id and "mapping_id" not in context:
            script = replace(script, steps=(Fail(None, "KeyError", "'mapping_id'"),))
    spec = RunSpec(
        user_id=user_id,
        graph=graph,
        operator=operator,
        mode=mode,
        script=script,
        ceiling=ceiling,
        key=key,
        message=message,
        history=compact_json([{"role": turn["role"], "content": turn["content"]} for turn in turns])
        if turns
        else b"[]",
        thread_id=body.get("thread_id"),
        rule=rule.name if rule else None,
        scores=candidates,
        uses_rag=body.get("enable_rag", True) and context.get("enable_rag") is not False,
        recorded_id=rule.operation_id if rule else None,
    )
    return spec, match


def pass_gates(run: RunSpec, balance: int) -> None:
    """Raise the refusal of a run that the user's role, the graph or the balance doesn't allow."""
    operator, spec = run.admitted_as or run.operator, run.graph.spec
    if operator.writes and spec.roles.get(run.user_id, "viewer") == "viewer":
        raise write_access_denied(spec.id)
    if operator.extension and operator.extension not in spec.extensions:
        reason = "the graph is outside the operator's declared scope."
        raise Refusal(403, f"Operator '{operator.title}' is not available on graph {spec.id}: {reason}")
    if balance < operator.estimate(run.mode):
        raise insufficient_credits(operator.estimate(run.mode), balance)


def insufficient_credits(required: int, available: int) -> Refusal:
    detail = {
        "code": "INSUFFICIENT_CREDITS",
        "message": "Not enough credits to perform AI analysis",
        "required_credits": required / 100,
        "available_credits": available / 100,
    }
    return Refusal(402, detail)


def _ceiling(requested: object, in_context: object, scripted: object, operator: Operator) -> int | None:
    for credits in (requested, in_context, scripted, operator.default_ceiling):
        if isinstance(credits, (int, float)) and not isinstance(credits, bool) and credits > 0:
            # Costs are whole hundredths, so rounding up changes no comparison.
            return to_centicredits(credits, ROUND_CEILING)
    return None
