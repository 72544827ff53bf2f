"""Picks the operator for a request that names none."""

import re
from collections.abc import Mapping
from typing import Any

from mockserver.contract.dialects import Dialect
from mockserver.scenario.model import Graph
from mockserver.simulation.operators import ANALYST, MAPPING, OPERATORS, Operator
from mockserver.simulation.refusal import Refusal

_ANALYST_SCORES = (
    (1.0, ("cypher", "query", "graph", "node", "relationship")),
    (0.9, ("show", "find", "get", "list", "count", "search")),
    (0.8, ("?", "what", "how", "where", "when", "who")),
)
# These are compiled when first used, which in most servers is never.
_SENTENCE = r"[^.!?;\n]+\??"
_POLITE_REQUEST = r"\b(?:please|(?:can|could|would|will) you)\b"
_CLAUSE_END = r"[,:]|\b(?:and|then)\b"
_ORDER_TO_MAP = (
    r"(?:(?:please|kindly|now|just|also|first|go|help(?: me| us)?(?: to)?|let's|(?:can|could|would|will) you"
    r"|(?:i|we)(?: need| want| would like|'d like)(?: you)? to) )*+"
    r"(?:(?:re-?|auto[- ]?)?map\b|(?:run|start|do|redo|finish|complete|continue) (?:[\w-]+ ){0,4}?(?:auto-?)?mapping\b)"
)
_QUESTION_OR_REFUSAL = (
    r"(?:which|what|why|how|when|where|who|is|are|was|were|did|does|has|have|should|(?:do|can|could|will) (?:i|we)"
    r"|do you|do not|don't|never)\b|.*?\b(?:how to|whether)\b"
)
_MAPPING_OBJECT = r"\b(accounts|coa|rs-gaap)\b"


def scores(message: str, graph: Graph, dialect: Dialect) -> dict[str, float]:
    """Each candidate's confidence, the winner of a tie first. The author runs by name only."""
    message = message.lower()
    analyst = _analyst_score(message)
    if MAPPING.extension not in graph.extensions:
        return {ANALYST.type: analyst}
    is_mapping = dialect.routes_to_mapping and "map" in message and _orders_mapping(message)
    return {MAPPING.type: 1.0 if is_mapping else 0.5, ANALYST.type: analyst}


def _analyst_score(message: str) -> float:
    for score, words in _ANALYST_SCORES:
        for word in words:
            if word in message:
                return score
    return 0.7


def _orders_mapping(message: str) -> bool:
    """Whether a sentence tells the operator to map. A question about mapping is the analyst's, who writes nothing."""
    if not re.search(_MAPPING_OBJECT, message):
        return False
    for sentence in re.findall(_SENTENCE, message.replace("\N{RIGHT SINGLE QUOTATION MARK}", "'")):
        if sentence.endswith("?") and not re.search(_POLITE_REQUEST, sentence):
            continue
        for clause in re.split(_CLAUSE_END, sentence):
            words = " ".join(clause.split())
            if re.match(_QUESTION_OR_REFUSAL, words):
                break
            if re.match(_ORDER_TO_MAP, words):
                return True
    return False


def route(candidates: Mapping[str, float], criteria: Mapping[str, Any] | None) -> Operator:
    """The best of the candidates that the criteria leave. The service ignores `required_capabilities`."""
    if criteria is not None:
        candidates = {
            name: score
            for name, score in candidates.items()
            if score >= criteria.get("min_confidence", 0.3) and name not in criteria.get("excluded_operators", ())
        }
    if not candidates:
        raise Refusal(404, "No suitable operator found for query")
    return OPERATORS[max(candidates, key=candidates.__getitem__)]
