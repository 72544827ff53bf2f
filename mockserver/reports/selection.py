"""The settings that pick a part of a hunt, as users write them. Each function raises ValueError with a remedy."""

import re
from collections.abc import Iterable

from mockserver.api.route import routes
from mockserver.faults.fault import Group
from mockserver.text import did_you_mean, show


def parse_shard(text: str) -> tuple[int, int]:
    found = re.fullmatch(r"\s*([0-9]{1,4})\s*/\s*([0-9]{1,4})\s*", text)
    if not (found and 1 <= int(found[1]) <= int(found[2])):
        raise ValueError(f"{show(text)} is not a shard such as 2/4, for the second of four. They count from 1.")
    return int(found[1]), int(found[2])


def parse_routes(values: Iterable[str], more: Iterable[str] = ()) -> tuple[str, ...]:
    """Fault groups and operation ids, with `more` from the user's schemas. A value may hold several, with commas."""
    names = tuple(name.strip() for value in values for name in value.split(",") if name.strip())
    known = [*Group, *routes(), *more]
    for name in names:
        if name not in known:
            remedy = did_you_mean(name, known, f"Write an operation's id, or one of: {', '.join(Group)}.")
            raise ValueError(f"There is no route {show(name)}. {remedy}")
    return names
