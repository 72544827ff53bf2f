"""Builds stubs, and says which emulated routes they override."""

import re
from typing import Any

from mockserver.contract.json_text import compact_json
from mockserver.contract.operations import Operation, match_path, operations
from mockserver.scenario.model import Stub

# The first release emulated these, and a stub's wildcard never took them, so stored files count on that.
_OVERRIDDEN_BY_NAME_ONLY = frozenset(
    {
        *("autoSelectOperator", "executeSpecificOperator", "listOperators", "getOperatorMetadata"),
        *("streamOperationEvents", "getOperationStatus", "cancelOperation", "resumeOperation", "listGraphMutations"),
        *("getCreditSummary", "listCreditTransactions", "getGraphs", "getCurrentAuthUser", "getServiceStatus"),
    }
)


def build_stub(data: dict[str, Any]) -> Stub:
    method, path, status = data.get("method", "GET"), data["path"], int(data.get("status", 200))
    segments = ("[^/]+" if _is_wildcard(part) else re.escape(part) for part in path.split("/"))
    body = compact_json(data["json"]) if "json" in data and status not in (204, 304) else b""
    overrides = frozenset(operation.id for operation in overridden(method, path))
    return Stub(method, re.compile("/".join(segments)), status, body, overrides)


def overridden(method: str, path: str) -> list[Operation]:
    """The emulated operations whose requests a stub can take."""
    named = match_path(path)[0].get(method)
    return [
        operation
        for operation in operations().values()
        if operation is named
        or (operation.method == method and operation.id not in _OVERRIDDEN_BY_NAME_ONLY and _overlap(path, operation))
    ]


def _overlap(path: str, operation: Operation) -> bool:
    return path.count("/") == operation.template.count("/") and all(
        ours == theirs or _is_wildcard(ours) or _is_wildcard(theirs)
        for ours, theirs in zip(path.split("/"), operation.template.split("/"), strict=True)
    )


def _is_wildcard(segment: str) -> bool:
    return segment.startswith("{") and segment.endswith("}")
