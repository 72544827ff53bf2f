"""The kinds of auth that a route can declare: who is calling, and which graph they may use."""

import re
from collections.abc import Callable

from mockserver.api.context import RequestContext
from mockserver.contract.exchange import Credential
from mockserver.scenario.model import User
from mockserver.simulation.refusal import Refusal
from mockserver.simulation.sessions import Sessions
from mockserver.simulation.world import is_graph_id

_GRAPH_SCOPED_KEY = re.compile("rfsc[0-9a-f]{64}")


class Auth:
    """A kind of auth. This one lets everybody in; the others add checks."""

    needs_credential = False
    guards_graph = False  # it keeps outsiders from the graph in the path, and sets `request.graph`

    def identify(self, request: RequestContext) -> None:
        """The checks that come before the rate limit."""

    def screen(self, request: RequestContext) -> None:
        """The checks that come between the rate limit and validation."""

    def authorize(self, request: RequestContext) -> None:
        """The checks that come after validation."""

    def denial(self, request: RequestContext) -> Refusal:
        """The 403 of a caller who is known and not allowed."""
        return no_access(request.exchange.credential)


class AccountAuth(Auth):
    """Any user, by key or token. A key that is scoped to one graph is no good."""

    needs_credential = True

    def identify(self, request: RequestContext) -> None:
        request.user = authenticate(request.simulation.sessions, request.exchange.credential, graph_auth=False)


class BearerAuth(AccountAuth):
    """Any user, by token alone. `without_token` words the 401 of a request that has none."""

    def __init__(self, without_token: Callable[[Credential | None], Refusal]) -> None:
        self._without_token = without_token

    def identify(self, request: RequestContext) -> None:
        credential, anonymous = request.exchange.credential, request.simulation.scenario.anonymous
        if bearer_token(request) is not None:
            super().identify(request)
        elif credential is None and anonymous is not None:
            request.user = anonymous
        else:
            raise self._without_token(credential)


class GraphAuth(Auth):
    """A user with any role in the graph that the path names."""

    needs_credential = guards_graph = True

    def identify(self, request: RequestContext) -> None:
        scenario, credential = request.simulation.scenario, request.exchange.credential
        request.user = authenticate(request.simulation.sessions, credential, graph_auth=True)
        graph = request.simulation.world.find(request.path["graph_id"])
        if graph is None and not scenario.dialect.hides_auth_failures and not is_graph_id(request.path["graph_id"]):
            return  # validation refuses the malformed id, or else `authorize` does
        if graph is None or request.user.id not in graph.spec.roles:
            raise self.denial(request)
        request.graph = graph

    def authorize(self, request: RequestContext) -> None:
        if not hasattr(request, "graph"):
            raise self.denial(request)


class GraphRole(AccountAuth):
    """A user with one of some roles in the graph. The service checks this late, after validation."""

    guards_graph = True

    def __init__(self, *roles: str, detail: str) -> None:
        self._roles, self._detail = roles, detail

    def authorize(self, request: RequestContext) -> None:
        graph = request.simulation.world.find(request.path["graph_id"])
        if graph is None or graph.spec.roles.get(request.user.id) not in self._roles:
            raise self.denial(request)
        request.graph = graph

    def denial(self, request: RequestContext) -> Refusal:
        return Refusal(403, self._detail)


PUBLIC, ACCOUNT, GRAPH = Auth(), AccountAuth(), GraphAuth()


def bearer_token(request: RequestContext) -> str | None:
    """The request's bearer token without its sandbox suffix, if it has one."""
    credential = request.exchange.credential
    return None if credential is None or credential.is_key else credential.secret


def authenticate(sessions: Sessions, credential: Credential | None, *, graph_auth: bool) -> User:
    """The user whose credential this is. It changes nothing."""
    scenario = sessions.scenario
    if credential is None:
        if scenario.anonymous is None:
            raise bad_credential(None)
        return scenario.anonymous
    secret = credential.secret
    if not credential.is_key:
        user = sessions.user_of_token(secret)
    else:
        user = None if not graph_auth and _GRAPH_SCOPED_KEY.fullmatch(secret) else sessions.user_of_key(secret)
    if user is not None:
        return user
    if credential.is_key and graph_auth and scenario.dialect.hides_auth_failures:
        raise no_access(credential)
    raise bad_credential(credential)


def bad_credential(credential: Credential | None) -> Refusal:
    if credential is None:
        return Refusal(401, "Authentication required", {"WWW-Authenticate": "Bearer, ApiKey"})
    if credential.is_key:
        return Refusal(401, "Invalid API key", {"WWW-Authenticate": "ApiKey"})
    return Refusal(401, "Invalid or expired token", {"WWW-Authenticate": "Bearer"})


def not_authenticated(credential: Credential | None) -> Refusal:
    return Refusal(401, "Not authenticated", {"WWW-Authenticate": "Bearer"})


def session_required(credential: Credential | None) -> Refusal:
    if credential is None:
        return bad_credential(None)
    return Refusal(401, "An interactive session is required for this action", {"WWW-Authenticate": "Bearer"})


def no_access(credential: Credential | None) -> Refusal:
    if credential and credential.is_key:
        return Refusal(403, "Invalid API key or access denied to graph", {"WWW-Authenticate": "ApiKey"})
    return Refusal(403, "Access denied to graph")
