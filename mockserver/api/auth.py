"""Who is calling, and which graph they may use."""

import re

from mockserver.contract.exchange import Credential
from mockserver.scenario.model import Scenario, User
from mockserver.simulation.refusal import Refusal
from mockserver.simulation.world import LiveGraph, World, is_graph_id

# The routes that check access to the graph as part of auth.
GRAPH_AUTH_ROUTES = frozenset({"run", "operators", "credits"})
_GRAPH_SCOPED_KEY = re.compile("rfsc[0-9a-f]{64}")


def authenticate(scenario: Scenario, credential: Credential | None, route: str | None) -> User:
    if credential is None:
        if scenario.anonymous is None:
            raise bad_credential(None)
        return scenario.anonymous
    secret = credential.value.partition("~")[0]
    graph_auth = route in GRAPH_AUTH_ROUTES
    if not secret or secret in scenario.revoked:
        user = None
    elif credential.is_key:
        out_of_scope = not graph_auth and _GRAPH_SCOPED_KEY.fullmatch(secret)
        user = None if out_of_scope else scenario.api_keys.get(secret, scenario.fallback_user)
    else:
        is_a_key = secret.startswith("rfs") or secret in scenario.api_keys
        user = scenario.tokens.get(secret, None if is_a_key else scenario.fallback_user)
    if user is not None:
        return user
    if credential.is_key and graph_auth and scenario.dialect.hides_auth_failures:
        raise no_access(credential)
    raise bad_credential(credential)


def open_graph(
    scenario: Scenario, world: World, user: User, credential: Credential | None, graph_id: str
) -> LiveGraph | None:
    """None for a malformed id that validation is to refuse."""
    graph = world.find(graph_id)
    if graph is None and not scenario.dialect.hides_auth_failures and not is_graph_id(graph_id):
        return None
    if graph is None or user.id not in graph.spec.roles:
        raise no_access(credential)
    return graph


def bad_credential(credential: Credential | None) -> Refusal:
    if credential is None:
        return Refusal(401, "Authentication required", {"WWW-Authenticate": "Bearer, ApiKey"})
    if credential.is_key:
        return Refusal(401, "Invalid API key", {"WWW-Authenticate": "ApiKey"})
    return Refusal(401, "Invalid or expired token", {"WWW-Authenticate": "Bearer"})


def no_access(credential: Credential | None) -> Refusal:
    if credential and credential.is_key:
        return Refusal(403, "Invalid API key or access denied to graph", {"WWW-Authenticate": "ApiKey"})
    return Refusal(403, "Access denied to graph")


def not_admin() -> Refusal:
    return Refusal(403, "Admin access to the graph is required to read its mutation audit")
