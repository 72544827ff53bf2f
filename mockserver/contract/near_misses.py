"""Tells a mistyped route from one that the service has and the mock doesn't emulate."""

import re
from difflib import SequenceMatcher

from msgspec import Struct

from mockserver.contract.operations import Operation, emulated_at, operations
from mockserver.text import shorten

# Real routes that look like near misses of emulated ones. The tests hold this against the SDK's routes.
_REAL_LOOKALIKES = re.compile(r"POST /v1/graphs|POST /(v1/graphs|extensions/[a-z]+)/[^/]+/operations/[a-z0-9-]+")
_SIMILAR = 0.75


class NearMiss(Struct, frozen=True):
    """The operation that a mistyped request probably meant, and how to mend the request."""

    operation: Operation
    remedy: str
    message: str = ""  # what is wrong, if it is more exact than that there is no such route
    is_redirected: bool = False  # the service sends the client on to the operation


def near_miss(method: str, path: str) -> NearMiss | None:
    """For a request that names no operation: the one that it probably meant."""
    if len(path) > 1000 or _REAL_LOOKALIKES.fullmatch(f"{method} {path}"):
        return None
    if methods := emulated_at(path):
        return NearMiss(
            next(iter(methods.values())), f"Use {' or '.join(methods)}.", "The route doesn't take this method"
        )
    segments = [segment for segment in path.split("/") if segment]
    if operation := _at(method, segments):
        if path.startswith("//"):
            return NearMiss(operation, "Remove the extra slash; check that the base URL doesn't end in one.")
        if "//" in path.rstrip("/"):
            return NearMiss(operation, "Remove the extra slash.", "The path has a doubled slash")
        remedy = "Remove the slash at the end of the path."
        return NearMiss(operation, remedy, "The path ends in a slash", is_redirected=operation.method == method)
    if segments[:2] == ["v1", "v1"] and (operation := _at(method, segments[1:])):
        return NearMiss(operation, "Remove /v1 from the base URL; the routes bring their own.")
    if len(segments) > 1 and (operation := _at(method, ["v1", *segments])):
        return NearMiss(operation, "Start the path with /v1; the base URL is the origin alone.")
    if "v1" in segments[1:] and (operation := _at(method, segments[(start := segments.index("v1", 1)) :])):
        prefix = shorten("/".join(segments[:start]))
        return NearMiss(operation, f"Remove /{prefix} from the base URL; it is the origin alone.")
    likeness, operation = max(
        (
            (_likeness(segments, operation), operation)
            for operation in operations().values()
            if not operation.is_open_ended
        ),
        key=lambda pair: (pair[0], pair[1].method == method),
    )
    return NearMiss(operation, f"Did you mean {operation.label}?") if likeness >= _SIMILAR else None


def _at(method: str, segments: list[str]) -> Operation | None:
    methods = emulated_at("/" + "/".join(segments))
    return methods.get(method) or next(iter(methods.values()), None)


def _likeness(segments: list[str], operation: Operation) -> float:
    """How alike the one differing segment is; 0 unless exactly one differs."""
    expected = operation.template.split("/")[1:]
    if len(expected) != len(segments):
        return 0
    differing = [pair for pair in zip(expected, segments, strict=True) if pair[0] != pair[1] and pair[0][0] != "{"]
    if len(differing) != 1:
        return 0
    wanted, given = differing[0]
    return SequenceMatcher(None, wanted, given.lower()).ratio()
