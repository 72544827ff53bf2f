"""Merges layers, bottom first, into one scenario."""

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from msgspec import Struct
from msgspec.structs import asdict, replace

from mockserver.contract.dialects import DIALECTS
from mockserver.contract.moments import parse_moment
from mockserver.scenario.durations import parse_duration
from mockserver.scenario.layer import Layer
from mockserver.scenario.model import AuditEntries, Graph, Scenario, Speed, TimedChange, User
from mockserver.scenario.pricing import to_centicredits
from mockserver.scenario.problems import ScenarioError
from mockserver.scenario.schema import check_definition
from mockserver.scenario.service_schemas import load_schemas
from mockserver.scenario.source import Source

# Those that a request to the control API may set. The others name files.
OVERRIDE_KEYS = {
    "seed": {"$ref": "#/$defs/seed"},
    "speed": {"$ref": "#/$defs/speed"},
    "dialect": {"enum": list(DIALECTS)},
}
_MAILBOX_SIGNS = re.compile(r"[^\w.%+-]|^\.|\.$|\.(?=\.)", re.ASCII)  # which the service takes in no address
_NO_ENTRIES = AuditEntries(())
_SETTINGS = ("seed", "dialect", "clock", "rate_limits", "sessions", "fallback", "anonymous")
_DEFAULTS: dict[str, Any] = {
    "seed": 0,
    "dialect": "reference",
    "clock": {"start": "2026-01-15T10:30:00Z", "speed": "instant"},
    "rate_limits": False,
    "sessions": {"lifetime": "30m"},
    "fallback": None,
    "anonymous": None,
}


class Overrides(Struct, frozen=True):
    """Settings from flags or arguments, which win over every file."""

    seed: int | None = None
    speed: Speed | None = None
    dialect: str | None = None
    openapi: str | os.PathLike[str] | None = None
    graphql: str | os.PathLike[str] | None = None  # or "sdk"

    def given(self) -> dict[str, Any]:
        return {key: value for key, value in asdict(self).items() if value is not None}

    def files(self) -> dict[str, str]:
        return {key: os.fspath(value) for key, value in self.given().items() if key not in OVERRIDE_KEYS}

    def over(self, other: "Overrides") -> "Overrides":
        return replace(other, **self.given())

    def check(self) -> None:
        source = Source("settings", {key: value for key, value in self.given().items() if key in OVERRIDE_KEYS})
        if source.data:
            check_definition(source, OVERRIDE_KEYS)
        if source.problems:
            raise ScenarioError(source.problems)


def build_scenario(name: str, layers: Sequence[Layer], overrides: Overrides) -> Scenario:
    settings = _DEFAULTS
    for layer in layers:
        settings = _merge(settings, {key: layer.source.data[key] for key in _SETTINGS if key in layer.source.data})
    chosen = {"speed": settings["clock"]["speed"], **settings, **overrides.given()}
    listed_users = _by_id(user for layer in layers for user in layer.source.data.get("users", ()))
    users = {data["id"]: _user(data) for data in listed_users}
    graphs = {data["id"]: _graph(data) for data in _by_id(graph for layer in layers for graph in layer.graphs)}
    fallback, top = settings["fallback"] or {}, layers[-1].source.data
    return Scenario(
        name=name,
        description=top.get("description", "").strip(),
        seed=int(chosen["seed"]),
        dialect=DIALECTS[chosen["dialect"]],
        start=parse_moment(settings["clock"]["start"]),
        speed=chosen["speed"],
        rate_limits=settings["rate_limits"],
        session_lifetime=parse_duration(settings["sessions"]["lifetime"]),
        users=users,
        api_keys={key: user for user in users.values() for key in user.api_keys},
        tokens={token: user for user in users.values() for token in user.tokens},
        revoked=frozenset(item for layer in layers for item in layer.source.data.get("revoked", ())),
        fallback_user=users.get(fallback.get("user", "")),
        fallback_graph=graphs.get(fallback.get("graph", "")),
        anonymous=users.get(settings["anonymous"]),
        graphs=graphs,
        runs=tuple(rule for layer in reversed(layers) for rule in layer.runs),
        writes=tuple(rule for layer in reversed(layers) for rule in layer.writes),
        queries=tuple(rule for layer in reversed(layers) for rule in layer.queries),
        timeline=tuple(_timeline(layers)),
        faults=tuple(fault for layer in reversed(layers) for fault in layer.faults),
        stubs=tuple(stub for layer in reversed(layers) for stub in layer.stubs),
        schemas=load_schemas(layers, overrides.files()),
        layer_bytes={id(layer): layer.source.estimated_bytes for layer in layers},
    )


def _timeline(layers: Sequence[Layer]) -> Iterator[TimedChange]:
    """A file numbers its own faults from 1, and the merged list has those of later layers before them."""
    for place, layer in enumerate(layers):
        for change in layer.timeline:
            if change.kind == "remove_fault" and change.value.startswith("scenario-"):
                number = int(change.value.removeprefix("scenario-")) + sum(
                    len(each.faults) for each in layers[place + 1 :]
                )
                change = replace(change, value=f"scenario-{number}")
            yield change


def _merge(earlier: Any, later: Any) -> Any:
    if not (isinstance(earlier, dict) and isinstance(later, dict)):
        return later
    return {**earlier, **{key: _merge(earlier.get(key), value) for key, value in later.items()}}


def _by_id(items: Iterable[dict[str, Any]]) -> list[dict[str, Any]]:
    """Merged key by key; an id of "*" stands for every id so far."""
    merged: dict[str, dict[str, Any]] = {}
    for item in items:
        for target in list(merged) if item["id"] == "*" else [item["id"]]:
            merged[target] = _merge(merged.get(target, {}), {**item, "id": target})
    return list(merged.values())


def _user(data: dict[str, Any]) -> User:
    return User(
        id=data["id"],
        name=data.get("name"),
        email=data.get("email", f"{_MAILBOX_SIGNS.sub('_', data['id'])}@example.com"),
        api_keys=tuple(data.get("api_keys", ())),
        tokens=tuple(data.get("tokens", ())),
        password=data.get("password"),
        email_verified=data.get("email_verified", True),
        has_passkey=data.get("passkey", False),
        selected_graph=data.get("selected_graph"),
    )


def _graph(data: dict[str, Any]) -> Graph:
    audit = data.get("audit", {})
    return Graph(
        id=data["id"],
        name=data.get("name", data["id"]),
        tier=data.get("tier", "ladybug-standard"),
        extensions=tuple(data.get("extensions", ())),
        centicredits=to_centicredits(data.get("credits", 1_000_000)),
        monthly_centicredits=to_centicredits(data["monthly_credits"]) if "monthly_credits" in data else None,
        roles={user: role for user, role in data.get("roles", {}).items() if role},
        generate=int(audit.get("generate", 0)),
        is_history_billed=audit.get("billed", False),
        entries=audit.get("entries", _NO_ENTRIES),
    )
