"""Picks the operator for a request that names none."""

import re
from collections.abc import Mapping
from typing import Any

from mockserver.contract.dialects import Dialect
from mockserver.scenario.model import Graph
from mockserver.simulation.operators import ANALYST, MAPPING, OPERATORS, Operator
from mockserver.simulation.refusal import Refusal

_ANALYST_SCORES = (
    (1.0, re.compile("cypher|query|graph|node|relationship")),
    (0.9, re.compile("show|find|get|list|count|search")),
    (0.8, re.compile(r"\?|what|how|where|when|who")),
)
_MAPPING_VERB = re.compile(r"\b(re|auto-?)?map(s|ped|ping)?\b")
_MAPPING_OBJECT = re.compile(r"\b(accounts|coa|rs-gaap)\b")


def scores(message: str, graph: Graph, dialect: Dialect) -> dict[str, float]:
    """Each candidate's confidence, the winner of a tie first. The author runs by name only."""
    message = message.lower()
    analyst = next((score for score, words in _ANALYST_SCORES if words.search(message)), 0.7)
    if MAPPING.extension not in graph.extensions:
        return {ANALYST.type: analyst}
    is_mapping = dialect.routes_to_mapping and _MAPPING_VERB.search(message) and _MAPPING_OBJECT.search(message)
    return {MAPPING.type: 1.0 if is_mapping else 0.5, ANALYST.type: analyst}


def route(candidates: Mapping[str, float], criteria: Mapping[str, Any] | None) -> Operator:
    if criteria is not None:
        candidates = {
            name: score
            for name, score in candidates.items()
            if score >= criteria.get("min_confidence", 0.3)
            and name not in criteria.get("excluded_operators", ())
            and set(criteria.get("required_capabilities", ())) <= set(OPERATORS[name].capabilities)
        }
    if not candidates:
        raise Refusal(404, "No suitable operator found for query")
    return OPERATORS[max(candidates, key=candidates.__getitem__)]
