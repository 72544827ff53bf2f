"""The checks that a schema can't make: ids that repeat, or that name nothing. They cope with invalid data."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

from mockserver.scenario.problems import KeyPath
from mockserver.scenario.rules import BUILT_IN_WRITES
from mockserver.scenario.source import Source, mappings
from mockserver.scenario.stubs import check_stubs
from mockserver.text import did_you_mean, plural, shorten, show

_MOST_GUESSES = 20
_EMAIL = re.compile(r"[^@\s]+@[^@\s.]+(\.[^@\s.]+)+")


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
        check_run(source, ("runs", place), run)
    for place, write in mappings(data, "writes"):
        check_write(source, ("writes", place), write)
    check_stubs(source)


def check_run(source: Source, path: KeyPath, run: dict[str, Any]) -> None:
    for index, step in mappings(run, "steps"):
        if "entry" in step and "operation_id" not in run:
            remedy = "Give the rule an operation_id, or remove entry."
            source.report((*path, "steps", index, "entry"), "only a recorded run has entries", remedy)


def check_write(source: Source, path: KeyPath, write: dict[str, Any]) -> None:
    name = str(write.get("operation"))
    if name == "auto-map-elements":
        remedy = "Script its run under runs, with when: {operator: mapping}."
        source.report((*path, "operation"), f"{show(name)} starts a run", remedy)
    elif name in BUILT_IN_WRITES and write.get("family", BUILT_IN_WRITES[name]) != BUILT_IN_WRITES[name]:
        source.report((*path, "family"), f"{show(name)} is of the family {BUILT_IN_WRITES[name]}", "Remove family.")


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
    _check_sign_ins(source, stack)
    for index, graph in mappings(source.data, "graphs"):
        parent, is_subgraph, _ = str(graph.get("id")).partition("_")
        if is_subgraph and parent in listed["graph"] and "credits" in graph:
            message = f"a subgraph spends the credits of its parent, {parent}"
            source.notify(("graphs", index, "credits"), message, "Set them there.")
    faults = len(mappings(source.data, "faults"))
    for index, change in mappings(source.data, "timeline"):
        kind, _, number = str(change.get("remove_fault")).partition("-")
        if kind == "scenario" and number.isdecimal() and int(number[:20]) > faults:
            message = f"this file has {plural(faults, 'fault')}"
            source.report(("timeline", index, "remove_fault"), message, "Its first is scenario-1.")


def _check_sign_ins(source: Source, stack: Sequence[Source]) -> None:
    """Report a password that nobody could use, as an earlier user has the same address."""
    emails = {
        user["id"]: str(user["email"]).casefold()
        for each in stack
        for _, user in mappings(each.data, "users")
        if _has_id(user) and "email" in user
    }
    owners = {email: user_id for user_id, email in reversed(emails.items())}
    for index, user in mappings(source.data, "users"):
        if _has_id(user) and "password" in user and user["id"] in emails:
            email = emails[user["id"]]
            if owners[email] != user["id"]:
                message = f"{show(owners[email])} has the same email, and would be the one to sign in"
                source.report(("users", index, "password"), message, "Give each user an address of their own.")
            elif not _EMAIL.fullmatch(email):
                message = f"nobody can sign in with the email {show(email)}"
                source.report(("users", index, "password"), message, "Write an address such as ci@example.com.")


def _has_id(item: dict[str, Any]) -> bool:
    return isinstance(item.get("id"), str) and item["id"] != "*"


def _references(data: Any) -> Iterator[tuple[str, KeyPath, Any]]:
    if not isinstance(data, dict):
        return
    yield "user", ("anonymous",), data.get("anonymous")
    if isinstance(data.get("fallback"), dict):
        yield from ((kind, ("fallback", kind), data["fallback"].get(kind)) for kind in ("user", "graph"))
    for index, user in mappings(data, "users"):
        yield "graph", ("users", index, "selected_graph"), user.get("selected_graph")
    for index, graph in mappings(data, "graphs"):
        if isinstance(graph.get("roles"), dict):
            yield from (("user", ("graphs", index, "roles", user), user) for user in graph["roles"])
    for key in ("runs", "writes", "queries", "stubs"):
        for index, rule in mappings(data, key):
            if isinstance(rule.get("when"), dict):
                yield "user", (key, index, "when", "user"), rule["when"].get("user")
    for index, change in mappings(data, "timeline"):
        if isinstance(balance := change.get("set_balance"), dict):
            yield from (
                (kind, ("timeline", index, "set_balance", kind), balance.get(kind)) for kind in ("user", "graph")
            )
