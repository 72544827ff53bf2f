"""Turns a request for a run into a RunSpec: operator, rule, gates, mode and ceiling."""

import hashlib
from collections.abc import Mapping
from dataclasses import replace
from decimal import ROUND_CEILING
from typing import Any

from mockserver.scenario.model import Fail, RunRule, Scenario
from mockserver.scenario.pricing import to_centicredits
from mockserver.simulation.made_up import made_up_script
from mockserver.simulation.operators import AUTHOR, MAPPING, OPERATORS, Operator, find_operator
from mockserver.simulation.refusal import Refusal
from mockserver.simulation.routing import route, scores
from mockserver.simulation.rulebook import Miss, Rulebook
from mockserver.simulation.run import RunSpec
from mockserver.simulation.world import LiveGraph
from mockserver.text import shorten


def asked_mode(body: Mapping[str, Any]) -> str:
    return "extended" if body.get("force_extended_analysis") else body.get("mode") or "standard"


def admit(
    scenario: Scenario, rulebook: Rulebook, user_id: str, graph: LiveGraph, named: str | None, body: Mapping[str, Any]
) -> tuple[RunSpec, RunRule | Miss | None]:
    """`body` is a valid request, and `named` the operator in its path. Raises the service's refusals."""
    dialect, message, mode = scenario.dialect, body["message"], asked_mode(body)
    if named is None and dialect.reads_operator_type:
        named = body.get("operator_type") or None
    candidates = scores(message, graph.spec, dialect) if named is None else None
    operator = route(candidates, body.get("selection_criteria")) if candidates else find_operator(named or "")
    if operator is None:
        raise Refusal(404, f"Operator type '{named}' not found")

    asked = {"message": message, "operator": operator.type, "graph": graph.spec.id, "mode": mode, "user": user_id}
    match = rulebook.match(asked)
    rule = match if isinstance(match, RunRule) else None
    if rule and rule.operator:
        operator = OPERATORS[rule.operator]
    elif rule and rule.writes and operator is not MAPPING:
        operator = AUTHOR
    if dialect.adjusts_mode:
        mode = operator.nearest_mode(mode)
    _pass_gates(operator, mode, user_id, graph)

    key = f"{scenario.seed}/{operator.type}/{mode}/{hashlib.blake2b(message.encode(), digest_size=12).hexdigest()}"
    script = rule.script if rule else made_up_script(key, operator, mode)
    context = body.get("context") or {}
    ceiling = _ceiling(body.get("max_credits"), context.get("max_credits"), rule and rule.max_credits, operator)
    if operator is MAPPING:
        if not dialect.mapping_keeps_ceiling:
            ceiling = None
        if dialect.mapping_needs_id and "mapping_id" not in context:
            script = replace(script, steps=(Fail(None, "KeyError"),))
    spec = RunSpec(
        user_id=user_id,
        graph=graph,
        operator=operator,
        mode=mode,
        script=script,
        ceiling=ceiling,
        key=key,
        excerpt=shorten(message, 200),
        rule=rule.name if rule else None,
        scores=candidates,
        uses_rag=body.get("enable_rag", True),
        recorded_id=rule.operation_id if rule else None,
    )
    return spec, match


def _pass_gates(operator: Operator, mode: str, user_id: str, graph: LiveGraph) -> None:
    spec = graph.spec
    if operator.writes and spec.roles[user_id] == "viewer":
        raise Refusal(403, f"Write access denied to graph {spec.id}; your role is read-only.")
    if operator.extension and operator.extension not in spec.extensions:
        reason = "the graph is outside the operator's declared scope."
        raise Refusal(403, f"Operator '{operator.title}' is not available on graph {spec.id}: {reason}")
    if graph.account.balance < operator.estimate(mode):
        raise insufficient_credits(operator.estimate(mode), graph.account.balance)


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
