"""What the page shows of a sandbox beyond its state: its users and its YAML."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import yaml
from msgspec.structs import replace

from mockserver.sandboxes.sandbox import DEFAULT, Sandbox, SandboxSpec, with_suffix
from mockserver.scenario.catalogue import built_in_fixtures
from mockserver.scenario.loader import Loader, ScenarioSpec, ScenarioText, inline_source
from mockserver.scenario.merge import Overrides
from mockserver.scenario.model import User
from mockserver.simulation.tokens import NEVER, issue_token, lasting_token
from mockserver.text import decoded


def users_of(sandbox: Sandbox) -> dict[str, Any]:
    """The users that the page can act as, and the id of the one whose credential the sandbox offers to clients."""
    access, scenario = sandbox.access(), sandbox.scenario
    users = []
    for user in scenario.users.values():
        key, token = _credentials(user, sandbox)
        if key or token or user == scenario.anonymous:
            users.append({"id": user.id, "name": user.name, "api_key": key, "token": token, **_graphs(user, sandbox)})
    by_key = [user for user in users if access.api_key and user["api_key"] == access.api_key]
    by_token = [user for user in users if access.token and user["token"] == access.token]
    return {"users": users, "user_id": next((user["id"] for user in (*by_key, *by_token, *users)), None)}


def _credentials(user: User, sandbox: Sandbox) -> tuple[str | None, str | None]:
    """A key and a token that name the user and the sandbox."""
    scenario = sandbox.scenario

    def usable(listed: tuple[str, ...], unlisted: str) -> str | None:
        credentials = [*listed, unlisted] if user == scenario.fallback_user else listed
        return next((each for each in credentials if each not in scenario.revoked), None)

    key, token = usable(user.api_keys, "rfs_mock_any"), usable(user.tokens, "mock-any")
    if token:
        token = lasting_token(token, user.id, sandbox.name)
    elif not (user.api_keys or user.tokens or user == scenario.anonymous):
        # This user can only sign in. A real sign-in would change the tokens that a seed gives to clients.
        token = issue_token(user.id, "inspector", 0, NEVER, sandbox.name)
    return key and with_suffix(key, sandbox.name), token


def _graphs(user: User, sandbox: Sandbox) -> dict[str, Any]:
    """The user's role and balance on each of their graphs. On a shared repository, each user has their own balance."""
    world = sandbox.service.simulation.world
    graphs = {id_: graph for id_, graph in world.graphs.items() if user.id in graph.spec.roles}
    return {
        "roles": {id_: graph.spec.roles[user.id] for id_, graph in graphs.items()},
        "balances": {id_: world.balance(graph, user.id) / 100 for id_, graph in graphs.items()},
    }


def spec_like(sandbox: Sandbox, overrides: Overrides) -> SandboxSpec:
    """For a sandbox with the same scenario as this one, and some other settings."""
    spec = replace(sandbox.spec, overrides=overrides.over(sandbox.spec.overrides))
    # Every sandbox is layered over the served scenario. Only a file is known there and not applied twice.
    return replace(spec, scenario={}) if sandbox.name == DEFAULT and isinstance(spec.scenario, Mapping) else spec


def scenario_text(spec: ScenarioSpec, loader: Loader) -> str:
    """A scenario as YAML. A file is read as it is now, also if a mistake in it keeps it from loading."""
    if isinstance(spec, Mapping):
        return yaml.safe_dump(inline_source("scenario", spec).data, sort_keys=False, allow_unicode=True)
    if isinstance(spec, str) and (spec in loader.names or spec in built_in_fixtures()):
        return loader.text_of(spec)
    try:
        content = spec.content if isinstance(spec, ScenarioText) else Path(spec).read_bytes()
    except OSError as error:
        return f"# The file can't be read now: {error.strerror}."
    return decoded(content, "replace")
