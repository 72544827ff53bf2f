"""Merges layers, bottom first, into one scenario."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

from mockserver.contract.dialects import DIALECTS
from mockserver.contract.moments import parse_moment
from mockserver.scenario.layer import Layer
from mockserver.scenario.model import AuditEntries, Graph, Scenario, Speed, User
from mockserver.scenario.pricing import to_centicredits
from mockserver.scenario.problems import ScenarioError
from mockserver.scenario.schema import check_definition
from mockserver.scenario.source import Source

OVERRIDE_KEYS = {"seed": {"type": "integer"}, "speed": {"$ref": "#/$defs/speed"}, "dialect": {"enum": list(DIALECTS)}}
_NO_ENTRIES = AuditEntries(())
_SETTINGS = ("seed", "dialect", "clock", "rate_limits", "fallback", "anonymous")
_DEFAULTS: dict[str, Any] = {
    "seed": 0,
    "dialect": "reference",
    "clock": {"start": "2026-01-15T10:30:00Z", "speed": "instant"},
    "rate_limits": False,
    "fallback": None,
    "anonymous": None,
}


@dataclass(frozen=True, slots=True)
class Overrides:
    """Settings from flags or arguments, which win over every file."""

    seed: int | None = None
    speed: Speed | None = None
    dialect: str | None = None

    def given(self) -> dict[str, Any]:
        return {key: getattr(self, key) for key in OVERRIDE_KEYS if getattr(self, key) is not None}

    def over(self, other: "Overrides") -> "Overrides":
        return replace(other, **self.given())

    def check(self) -> None:
        source = Source("settings", self.given())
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
        users=users,
        api_keys={key: user for user in users.values() for key in user.api_keys},
        tokens={token: user for user in users.values() for token in user.tokens},
        revoked=frozenset(item for layer in layers for item in layer.source.data.get("revoked", ())),
        fallback_user=users.get(fallback.get("user", "")),
        fallback_graph=graphs.get(fallback.get("graph", "")),
        anonymous=users.get(settings["anonymous"]),
        graphs=graphs,
        runs=tuple(rule for layer in reversed(layers) for rule in layer.runs),
        faults=tuple(fault for layer in reversed(layers) for fault in layer.faults),
        stubs=tuple(stub for layer in reversed(layers) for stub in layer.stubs),
    )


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
    email = data.get("email", f"{data['id']}@example.com")
    return User(data["id"], data.get("name"), email, tuple(data.get("api_keys", ())), tuple(data.get("tokens", ())))


def _graph(data: dict[str, Any]) -> Graph:
    audit = data.get("audit", {})
    return Graph(
        id=data["id"],
        name=data.get("name", data["id"]),
        tier=data.get("tier", "ladybug-standard"),
        extensions=tuple(data.get("extensions", ())),
        centicredits=to_centicredits(data.get("credits", 1_000_000)),
        roles={user: role for user, role in data.get("roles", {}).items() if role},
        generate=int(audit.get("generate", 0)),
        entries=audit.get("entries", _NO_ENTRIES),
    )
