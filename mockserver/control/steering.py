"""The commands that change a sandbox's world. Their input is checked as a scenario file's is."""

from collections.abc import Callable
from typing import Any

from mockserver import limits
from mockserver.sandboxes.errors import ControlError
from mockserver.sandboxes.sandbox import Sandbox
from mockserver.scenario.loader import inline_source
from mockserver.scenario.pricing import to_centicredits
from mockserver.scenario.problems import ScenarioError
from mockserver.scenario.references import check_run, check_write
from mockserver.scenario.rules import build_query, build_run, build_write
from mockserver.scenario.schema import check_definition
from mockserver.scenario.size import SCENARIO_MEMORY, entry_bytes, value_bytes
from mockserver.simulation.refusal import Refusal
from mockserver.simulation.world import LiveGraph
from mockserver.text import did_you_mean, shorten, show

_BUILDERS: dict[str, Callable[[dict[str, Any], str], Any]] = {
    "run": build_run,
    "write": build_write,
    "query": build_query,
}


def checked(body: object, properties: dict[str, Any], *required: str) -> dict[str, Any]:
    """A command's body as plain values. `properties` may refer to the scenario schema's `$defs`."""
    source = inline_source("request", body)
    check_definition(source, properties, required)
    for kind, check in (("run", check_run), ("write", check_write)):
        if not source.problems and kind in source.data:
            check(source, (kind,), source.data[kind])
    if source.problems:
        raise ScenarioError(source.problems)
    data: dict[str, Any] = source.data
    return data


def checked_as(definition: str, value: object) -> dict[str, Any]:
    """A command's body that is one of the scenario schema's `$defs`."""
    data: dict[str, Any] = checked({definition: value}, {definition: {"$ref": f"#/$defs/{definition}"}})[definition]
    return data


def check_room(added: int) -> None:
    if added >= limits.ADDED_RULES:
        raise ControlError(409, f"A sandbox takes {limits.ADDED_RULES:,} added rules of a kind. Reset it.")


def add_rule(sandbox: Sandbox, kind: str, data: dict[str, Any], reserve: Callable[[int], None]) -> None:
    """Put a valid run, write or query rule in front of the others. `reserve` may refuse its bytes."""
    simulation = sandbox.service.simulation
    _check_user(sandbox, f"{kind}.when.user", data.get("when", {}).get("user"))
    added = {
        "run": simulation.rulebook.added,
        "write": simulation.writes.rulebook.added,
        "query": simulation.queries.added,
    }[kind]
    assert isinstance(added, list)
    check_room(len(added))
    size = value_bytes(data)
    reserve(size)
    sandbox.added_bytes += size
    added.append(_BUILDERS[kind](data, f"added {'rule' if kind == 'run' else kind} {len(added) + 1}"))


def set_balance(sandbox: Sandbox, data: dict[str, Any]) -> None:
    _check_user(sandbox, "user", data.get("user"))
    graph = _graph(sandbox, data.get("graph"))
    sandbox.service.simulation.world.set_balance(graph, data.get("user"), to_centicredits(data["credits"]))


def add_audit_entry(sandbox: Sandbox, graph_id: str | None, data: dict[str, Any]) -> list[bytes]:
    """Add a valid item of `entries` to a graph's audit log. Returns the JSON of each entry that it made."""
    if entry_bytes(data) > SCENARIO_MEMORY // 8:
        raise ControlError(
            413, f"The entries would take more than {SCENARIO_MEMORY // 8 // limits.MIB} MiB. Add fewer."
        )
    world, graph = sandbox.service.simulation.world, _graph(sandbox, graph_id)
    if "id" in data and graph.audit.has_listed(data["id"]):
        raise ControlError(409, f"The graph has an entry {show(data['id'])} already. Leave id out, or use another.")
    entries = graph.audit.entries_from(data)
    for entry in entries:
        world.record_write(graph.audit.added, entry)
    return [entry.json for entry in entries]


def _check_user(sandbox: Sandbox, key: str, user: str | None) -> None:
    users = sandbox.scenario.users
    if user is not None and user not in users:
        remedy = did_you_mean(user, users, f"The users are: {shorten(', '.join(users), 500)}.")
        raise ControlError(422, f"{key}: there is no user {show(user)}. {remedy}")


def _graph(sandbox: Sandbox, graph_id: str | None) -> LiveGraph:
    world = sandbox.service.simulation.world
    try:
        graph = world.usual_graph if graph_id is None else world.find(graph_id)
    except Refusal as refusal:
        raise ControlError(409, str(refusal.detail)) from None
    if graph is None:
        listed = shorten(", ".join(sandbox.scenario.graphs), 500) or "(none)"
        raise ControlError(404, f"This sandbox has no graph {show(graph_id or '')}. Its graphs are: {listed}.")
    return graph
