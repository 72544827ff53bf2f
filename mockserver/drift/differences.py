"""Finds where the upstream's answers differ from the mock's, and says what that means for a client."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from mockserver.contract.document import event_schemas, resolve_in, response_in
from mockserver.contract.operations import json_content
from mockserver.drift.shapes import Mismatch, mismatches, safe_name, type_of
from mockserver.drift.side import Answer
from mockserver.traffic.findings import Finding

_NOTES = ("new-field", "new-event")
_UPDATE = "Change the clients that rely on it, and then the mock."
# The message and the remedy of each kind of difference.
_WORDS = {
    "route-gone": ("The route is gone", "Stop calling it, or leave it out with --skip {operation}."),
    "lets-in": ("A bad credential gets in", "Tell whoever runs the service. If it is a mock, give it fallback: null."),
    "status": ("The status differs", "Make clients handle the upstream's status, and then change the mock."),
    "header": ("A header differs", _UPDATE),
    "behaviour": ("{what} differs", _UPDATE),
    "missing-field": ("A field is missing", "Look for it among the new fields. " + _UPDATE),
    "changed-type": ("A field has another type or form", _UPDATE),
    "new-value": (
        "A field has an unknown value",
        "A generated client fails on it. Add it to clients and the contract.",
    ),
    "new-field": ("There is a new field", "Nothing breaks. Add it to the mock if a client needs it."),
    "new-event": ("There is a new event", "Nothing breaks, if clients pass over events that they don't know."),
}
_BY_VALUE, _BY_PRESENCE = ("content-type", "www-authenticate"), ("allow", "location", "retry-after", "x-request-id")


@dataclass
class Difference(Finding):
    """A finding that compares two replies. It is an error if it would break a client, and otherwise a note."""

    upstream: str = ""
    mock: str = ""

    def __post_init__(self) -> None:
        self.severity, self.side = "note" if self.rule in _NOTES else "error", "service"
        self.value = f"upstream: {self.upstream}; mock: {self.mock}"


def differences(theirs: Mapping[str, Answer], ours: Mapping[str, Answer], dialect: str) -> list[Difference]:
    """Errors first. Each is given once for its operation, with the number of probes that showed it."""
    pairs = defaultdict(list)
    found: dict[object, Difference] = {}
    for label, answer in theirs.items():
        if label in ours:
            pairs[answer.probe.operation_id].append((answer, ours[label]))
        elif answer.status == 429:
            found[label] = _difference(
                answer, "header", Mismatch("header", "retry-after", "a 429 without it", "present")
            )
    for operation_id, answers in pairs.items():
        is_gone = all(answer.status in (404, 410) for answer, _ in answers)
        for answer, own in answers:
            statuses, seen = (answer.status, own.status), set()
            for location, mismatch in _compare(answer, own, dialect, is_gone):
                key = (operation_id, location, mismatch.kind, mismatch.pointer, mismatch.kind == "status" and statuses)
                if key not in found:
                    found[key] = _difference(answer, location, mismatch)
                elif key not in seen:
                    found[key].count += 1
                seen.add(key)
    return sorted(found.values(), key=lambda each: each.severity)


def _difference(answer: Answer, location: str, mismatch: Mismatch) -> Difference:
    kind, pointer, upstream, mock = mismatch
    message, remedy = (each.format(what=pointer, operation=answer.probe.operation_id) for each in _WORDS[kind])
    return Difference(
        kind,
        message,
        remedy,
        location,
        None if kind == "behaviour" else pointer or None,
        operation=answer.probe.operation.label,
        request=answer.probe.label,
        upstream=upstream,
        mock=mock,
    )


def _compare(theirs: Answer, ours: Answer, dialect: str, is_gone: bool) -> Iterator[tuple[str, Mismatch]]:
    """Each mismatch, and in which part of the reply it is."""
    if theirs.status != ours.status:
        gets_in = theirs.probe.credential is not None and theirs.status < 300
        kind = "route-gone" if is_gone else "lets-in" if gets_in else "status"
        yield "reply", Mismatch(kind, "", _outline(theirs), _outline(ours))
    if theirs.status != ours.status or is_gone:
        return
    for name in (*_BY_VALUE, *_BY_PRESENCE):
        if name in ours.headers and _header(theirs, name) != _header(ours, name):
            yield "header", Mismatch("header", name, _header(theirs, name), _header(ours, name))
    for what, fact in ours.facts.items():
        if theirs.facts.get(what, fact) != fact:
            yield "reply", Mismatch("behaviour", what, _fact(theirs.facts[what]), _fact(fact))
    our_events = dict(ours.events)
    for name, data in theirs.events:
        if schema := event_schemas(dialect).get(name):
            yield from ((f"event {name}", each) for each in mismatches(data, our_events.get(name), schema, dialect))
        else:
            yield "stream", Mismatch("new-event", safe_name(name), "sent", "never sent")
    if not our_events:
        yield from (("reply", each) for each in mismatches(theirs.json, ours.json, _schema_of(ours, dialect), dialect))


def _schema_of(answer: Answer, dialect: str) -> dict[str, Any]:
    operation, any_error = answer.probe.operation, {"$ref": "#/components/responses/Error"}
    response = response_in(dialect, operation.template, operation.method, answer.status)
    schema: dict[str, Any] = (json_content(response or resolve_in(dialect, any_error)) or {}).get("schema", {})
    return schema


def _header(answer: Answer, name: str) -> str:
    if name not in answer.headers or name in _BY_PRESENCE:
        return "present" if name in answer.headers else "absent"
    # Without parameters, such as a charset or a realm.
    choices = (each.partition(";")[0].split() for each in answer.headers[name].lower().split(","))
    return ", ".join(
        "/".join(map(safe_name, words[0].split("/"))) for words in choices if words and "=" not in words[0]
    )


def _fact(value: Any) -> str:
    if isinstance(value, str):
        return ", ".join(map(safe_name, value.split(", ")[:20]))
    return str(value).lower() if isinstance(value, int) else type_of(value)


def _outline(answer: Answer) -> str:
    """A reply's status, and the keys of its body."""
    body = answer.json
    keys = f" with {', '.join(map(safe_name, list(body)[:8]))}" if isinstance(body, dict) and body else ""
    return f"{answer.status}{keys}"
