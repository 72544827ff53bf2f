"""What the page shows of a sandbox beyond its state: its users and its YAML."""

from codecs import BOM_UTF16_BE, BOM_UTF16_LE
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


def users_of(sandbox: Sandbox) -> dict[str, Any]:
    """The users that the page can act as, and the id of the one whose key the sandbox offers to clients."""
    access, scenario = sandbox.access(), sandbox.scenario
    users = [_describe(user, sandbox) for user in scenario.users.values()]
    users = [user for user in users if user["api_key"] or user["token"] or user["id"] == _id(scenario.anonymous)]
    offered = (
        user for kind in ("api_key", "token") for user in users if user[kind] and user[kind] == getattr(access, kind)
    )
    first = next(offered, users[0] if users else None)
    return {"users": users, "user_id": first and first["id"]}


def _id(user: User | None) -> str | None:
    return user.id if user else None


def _describe(user: User, sandbox: Sandbox) -> dict[str, Any]:
    scenario = sandbox.scenario

    def usable(listed: tuple[str, ...], unlisted: str) -> str | None:
        credentials = [*listed, unlisted] if user.id == _id(scenario.fallback_user) else listed
        return next((each for each in credentials if each not in scenario.revoked), None)

    key, token = usable(user.api_keys, "rfs_mock_any"), usable(user.tokens, "mock-any")
    if token:
        token = lasting_token(token, user.id, sandbox.name)
    elif not (user.api_keys or user.tokens or user.id == _id(scenario.anonymous)):
        # This user can only sign in. A real sign-in would change the tokens that a seed gives to clients.
        token = issue_token(user.id, "inspector", 0, NEVER, sandbox.name)
    graphs = sandbox.service.simulation.world.graphs
    return {
        "id": user.id,
        "name": user.name,
        "api_key": key and with_suffix(key, sandbox.name),
        "token": token,
        "roles": {id_: graph.spec.roles[user.id] for id_, graph in graphs.items() if user.id in graph.spec.roles},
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
    return content.decode("utf-16" if content.startswith((BOM_UTF16_LE, BOM_UTF16_BE)) else "utf-8-sig", "replace")
