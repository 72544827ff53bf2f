"""Stubs: replies that a scenario spells out. This builds and checks them; api/stubs.py serves them."""

import re
from collections.abc import Iterator, Mapping
from typing import Any
from urllib.parse import unquote

from mockserver.contract.json_text import compact_json
from mockserver.contract.operations import Operation, match_path, operations
from mockserver.scenario.matching import text_test
from mockserver.scenario.model import Stub, StubCondition, StubReply
from mockserver.scenario.problems import KeyPath
from mockserver.scenario.source import Source, mappings
from mockserver.text import show

# A reply's headers that say where it ends or how it is sent. A stub that set one could break the connection.
SERVERS_HEADERS = frozenset(
    {
        *("connection", "content-encoding", "content-length", "date", "keep-alive", "proxy-connection", "te"),
        *("trailer", "transfer-encoding", "upgrade"),
    }
)

# The first release emulated these, and a stub's wildcard never took them, so stored files count on that.
_OVERRIDDEN_BY_NAME_ONLY = frozenset(
    {
        *("autoSelectOperator", "executeSpecificOperator", "listOperators", "getOperatorMetadata"),
        *("streamOperationEvents", "getOperationStatus", "cancelOperation", "resumeOperation", "listGraphMutations"),
        *("getCreditSummary", "listCreditTransactions", "getGraphs", "getCurrentAuthUser", "getServiceStatus"),
    }
)


def build_stub(data: dict[str, Any], label: str) -> Stub:
    """`label` names a stub that has no name of its own."""
    method, path = data.get("method", "GET"), data["path"]
    return Stub(
        name=data.get("name", label),
        method=method,
        path=path,
        segments=tuple(None if _is_wildcard(each) else (each, unquote(each)) for each in path.split("/")),
        conditions=tuple(_conditions(data.get("when", {}))),
        times=int(data["times"]) if "times" in data else None,
        replies=tuple(_reply(each, data) for each in data.get("replies", [{}])),
        overrides=frozenset(operation.id for operation in _overridden(method, path)),
    )


def _conditions(when: Mapping[str, Any]) -> Iterator[StubCondition]:
    for name, wanted in when.get("query", {}).items():
        yield StubCondition("query", name, _value_test(wanted))
    for name, wanted in when.get("headers", {}).items():
        yield StubCondition("header", name.lower(), _value_test(wanted))
    if "user" in when:
        yield StubCondition("user", "", when["user"])
    if "body" in when:
        yield StubCondition("body", "", when["body"])
    if "body_text" in when:
        yield StubCondition("body_text", "", text_test(when["body_text"]))


def _value_test(wanted: Any) -> Any:
    return text_test(wanted.get("contains", wanted)) if isinstance(wanted, dict) else wanted


def _reply(own: Mapping[str, Any], stub: Mapping[str, Any]) -> StubReply:
    """An item of `replies` has its stub's status and headers, unless it gives its own."""
    status, content = int(own.get("status", stub.get("status", 200))), own or stub
    body, content_type = b"", b"application/json"
    if "text" in content:
        body, content_type = content["text"].encode(), b"text/plain; charset=utf-8"
    elif "json" in content:
        body = compact_json(content["json"])
    by_name = {name.lower(): value for each in (stub, own) for name, value in each.get("headers", {}).items()}
    headers = tuple(
        (name.encode(), (value.strip() if isinstance(value, str) else str(int(value))).encode())
        for name, values in by_name.items()
        for value in (values if isinstance(values, list) else [values])
    )
    return StubReply(status, b"" if status in (204, 304) else body, content_type, headers, int(own.get("times", 1)))


def is_reserved(path: str) -> bool:
    """Whether the mock serves this path itself, whatever the scenario says."""
    return f"{path}/".startswith("/_mock/") or path == "/openapi.json"


def check_stubs(source: Source) -> None:
    """The checks that the schema can't make. The data may not be valid."""
    noticed: set[Operation] = set()
    for index, stub in mappings(source.data, "stubs"):
        place: KeyPath = ("stubs", index)
        method, path = str(stub.get("method", "GET")), str(stub.get("path"))
        emulated = [each for each in _overridden(method, path) if not (each.is_open_ended or each in noticed)]
        if is_reserved(path):
            source.report((*place, "path"), f"{method} {show(path)} is served by the mock itself", "Remove the stub.")
        elif emulated:
            noticed.update(emulated)
            message = f"this stub overrides the emulated {', '.join(operation.label for operation in emulated)}"
            source.notify((*place, "path"), message, "Remove it to get the simulation's replies.")
        if foreign := next(filter(_looks_like_a_wildcard, path.split("/")), None):
            message = f"{show(foreign)} matches only that very text"
            source.notify((*place, "path"), message, "To match any value, write the whole segment as {name}.")
        _check_headers(source, (*place, "when"), stub.get("when"), is_reply=False)
        _check_headers(source, place, stub, is_reply=True)
        for number, reply in mappings(stub, "replies"):
            _check_headers(source, (*place, "replies", number), reply, is_reply=True)


def _check_headers(source: Source, place: KeyPath, holder: Any, *, is_reply: bool) -> None:
    headers = holder.get("headers") if isinstance(holder, dict) else None
    seen = set()
    for name, value in headers.items() if isinstance(headers, dict) else ():
        at = (*place, "headers", name)
        if not re.fullmatch(r"[-!#$%&'*+.^_`|~0-9A-Za-z]+", name):
            source.report(
                at, f"{show(name)} is not a header's name", "Write one such as X-Total-Count, without a colon."
            )
        elif name.lower() in seen:
            source.report(at, f"{show(name)} is listed twice, as case doesn't count", "Keep one.")
        elif is_reply and name.lower() in SERVERS_HEADERS:
            source.report(at, f"only the server can set {show(name)}", "Remove it.")
        elif is_reply and name.lower() == "content-type" and _names_another_charset(value):
            source.report(at, "a stub's body is sent as UTF-8", "Write charset=utf-8, or leave the charset out.")
        seen.add(name.lower())


def _names_another_charset(content_type: Any) -> bool:
    return re.search(r"""charset=(?!["']?utf-?8)""", str(content_type), re.IGNORECASE) is not None


def _overridden(method: str, path: str) -> list[Operation]:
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


def _looks_like_a_wildcard(segment: str) -> bool:
    """Other tools write one as :id, <id> or *, or as a part of a segment."""
    return not _is_wildcard(segment) and re.search(r"^[:<]|[*{]", segment) is not None
