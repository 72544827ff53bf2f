"""The service's operators and modes."""

from functools import cache

from msgspec import Struct

from mockserver.scenario.model import Tokens
from mockserver.scenario.pricing import price
from mockserver.scenario.rules import OPERATOR_ALIASES
from mockserver.simulation.ids import ulid


class Mode(Struct, frozen=True):
    """How hard a run may work: its step limit, the tokens of its estimate, and its usual length."""

    name: str
    step_limit: int
    estimate: Tokens
    typical_seconds: int


MODES = {
    mode.name: mode
    for mode in (
        Mode("quick", 3, Tokens(2000, 500), 6),
        Mode("standard", 6, Tokens(5000, 1500), 12),
        Mode("streaming", 9, Tokens(8000, 2000), 20),
        Mode("extended", 13, Tokens(15000, 3000), 40),
    )
}


class Operator(Struct, frozen=True, eq=False):
    """One of the service's AI operators, as it describes itself and as its gates judge a request."""

    type: str
    title: str
    description: str
    version: str
    capabilities: tuple[str, ...]
    modes: tuple[str, ...]
    writes: bool
    extension: str | None = None
    step_limit: int | None = None
    default_ceiling: float | None = None
    cold_start_tokens: int = 0

    @cache  # noqa: B019 - there are three operators, and they live as long as the process
    def estimate(self, mode: str) -> int:
        """The balance that a run needs to be accepted."""
        return price(MODES[mode].estimate._replace(cache_write=self.cold_start_tokens))

    def nearest_mode(self, mode: str) -> str:
        """The operator's own mode whose step limit is nearest to this one's."""
        if mode in self.modes:
            return mode
        return min(self.modes, key=lambda own: abs(MODES[own].step_limit - MODES[mode].step_limit))


ANALYST = Operator(
    "analyst",
    "Analyst Operator",
    "Reads the graph to answer a question.",
    "2.0.0",
    ("rag_search", "entity_analysis", "custom"),
    ("quick", "standard", "extended"),
    writes=False,
)
MAPPING = Operator(
    "mapping",
    "Mapping Operator",
    "Links a ledger's accounts to rs-gaap concepts.",
    "1.0.0",
    ("financial_analysis",),
    ("extended",),
    writes=True,
    extension="roboledger",
)
AUTHOR = Operator(
    "author",
    "Author Operator",
    "Changes the graph as asked, and lists its writes.",
    "1.0.0",
    ("custom",),
    ("quick", "standard", "extended"),
    writes=True,
    step_limit=25,
    default_ceiling=750,
    cold_start_tokens=70_000,
)
OPERATORS = {operator.type: operator for operator in (ANALYST, MAPPING, AUTHOR)}

READ_TOOLS = ("read-graph-cypher", "search-documents", "live-financial-statement", "build-fact-grid")
MAPPING_TOOL = "create-mapping-association"
# The author's tools that seeded runs and history draw from, with the prefix of the ids that each is taken to touch.
# One more here would change what every seed gives.
WRITE_TOOLS = {
    "create-taxonomy-block": "tax",
    "create-information-block": "blk",
    "update-information-block": "blk",
    "assert-metrics": "fact",
    "compute-metrics": "fact",
    "compute-forecast": "fact",
    "create-agent": "agt",
    "update-agent": "agt",
    "remember": "mem",
}
AUTHOR_TOOLS = (*WRITE_TOOLS, "create-report", "update-event-block", "promote-obligations")


def find_operator(name: str) -> Operator | None:
    return OPERATORS.get(OPERATOR_ALIASES.get(name, name))


def tools_of(operator: Operator) -> tuple[str, ...]:
    """The tools that an operator's model is offered."""
    if operator is MAPPING:
        return (MAPPING_TOOL,)
    return (*READ_TOOLS, *AUTHOR_TOOLS) if operator is AUTHOR else READ_TOOLS


def object_id(operation: str, moment: int, entropy: int) -> str:
    """The id of what a write made: a prefix and a ULID, which for a memory is written in hex."""
    prefix = "assoc" if operation == MAPPING_TOOL else WRITE_TOOLS.get(operation, "obj")
    if prefix == "mem":
        return f"mem_{moment // 1000:012x}{entropy % 2**80:020x}"
    return f"{prefix}_{ulid(moment, entropy)}"
