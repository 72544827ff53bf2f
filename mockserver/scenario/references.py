"""The checks that a schema can't make: ids that repeat, or that name nothing. They cope with invalid data."""

from collections.abc import Iterator, Sequence
from typing import Any

from mockserver.scenario.problems import KeyPath
from mockserver.scenario.source import Source, mappings
from mockserver.scenario.stubs import overridden
from mockserver.text import did_you_mean, shorten, show

_MOST_GUESSES = 20


def check_alone(source: Source) -> None:
    data = source.data
    for key in ("users", "graphs"):
        _check_unique(source, "id", (((key, index, "id"), item.get("id")) for index, item in mappings(data, key)))
    _check_unique(source, "credential", _credentials(data))
    for place, graph in mappings(data, "graphs"):
        entries = mappings(graph.get("audit"), "entries")
        ids = ((("graphs", place, "audit", "entries", index, "id"), entry.get("id")) for index, entry in entries)
        _check_unique(source, "id", ids)
    for place, run in mappings(data, "runs"):
        for index, step in mappings(run, "steps"):
            if "entry" in step and "operation_id" not in run:
                remedy = "Give the rule an operation_id, or remove entry."
                source.report(("runs", place, "steps", index, "entry"), "only a recorded run has entries", remedy)
    for index, stub in mappings(data, "stubs"):
        method, path = str(stub.get("method", "GET")), str(stub.get("path"))
        if f"{path}/".startswith("/_mock/") or path == "/openapi.json":
            message = f"{method} {show(path)} is served by the mock itself"
            source.report(("stubs", index, "path"), message, "Remove the stub.")
        elif emulated := overridden(method, path):
            message = f"this stub overrides the emulated {', '.join(operation.label for operation in emulated)}"
            source.notify(("stubs", index, "path"), message, "Remove it to get the simulation's replies.")


def _check_unique(source: Source, noun: str, values: Iterator[tuple[KeyPath, Any]]) -> None:
    seen = set()
    for path, value in values:
        if isinstance(value, str):
            if value in seen:
                shown = "this" if noun == "credential" else show(value)
                source.report(path, f"{shown} {noun} is listed twice", "Keep one.")
            seen.add(value)


def _credentials(data: Any) -> Iterator[tuple[KeyPath, Any]]:
    for place, user in mappings(data, "users"):
        for key in ("api_keys", "tokens"):
            if isinstance(user.get(key), list):
                yield from ((("users", place, key, index), value) for index, value in enumerate(user[key]))


def check_references(source: Source, stack: Sequence[Source]) -> None:
    """Report each user or graph that `source` names and no document of the stack lists."""
    listed = {
        kind: {item["id"]: None for each in stack for _, item in mappings(each.data, f"{kind}s") if _has_id(item)}
        for kind in ("user", "graph")
    }
    for kind, path, name in _references(source.data):
        if isinstance(name, str) and name not in listed[kind]:
            remedy = f"Add it under {kind}s, or use one of: {shorten(', '.join(listed[kind]), 200) or '(none yet)'}."
            if len(source.problems) < _MOST_GUESSES:
                remedy = did_you_mean(name, listed[kind], remedy)
            source.report(path, f"there is no {kind} {show(name)}", remedy)


def _has_id(item: dict[str, Any]) -> bool:
    return isinstance(item.get("id"), str) and item["id"] != "*"


def _references(data: Any) -> Iterator[tuple[str, KeyPath, Any]]:
    if not isinstance(data, dict):
        return
    yield "user", ("anonymous",), data.get("anonymous")
    if isinstance(data.get("fallback"), dict):
        yield from ((kind, ("fallback", kind), data["fallback"].get(kind)) for kind in ("user", "graph"))
    for index, graph in mappings(data, "graphs"):
        if isinstance(graph.get("roles"), dict):
            yield from (("user", ("graphs", index, "roles", user), user) for user in graph["roles"])
    for index, run in mappings(data, "runs"):
        if isinstance(run.get("when"), dict):
            yield "user", ("runs", index, "when", "user"), run["when"].get("user")
