"""Signing in and out, refreshing a session, and who the caller is."""

import re
from typing import Any

from mockserver.api.auth import PUBLIC, Auth, BearerAuth, bearer_token, not_authenticated
from mockserver.api.context import RequestContext
from mockserver.api.route import refusal, route
from mockserver.contract.reply import Reply, json_reply
from mockserver.faults.fault import Group
from mockserver.scenario.model import User
from mockserver.simulation.rate_limits import AUTH_STATUS, LOGIN, LOGOUT, REFRESH
from mockserver.simulation.refusal import Refusal
from mockserver.simulation.sessions import REFRESH_THRESHOLD_SECONDS

_SECOND_FACTOR_SECONDS = 300
# The service checks an address twice, and the second time refuses apostrophes, accents and the like.
_PLAIN_ADDRESS = re.compile(r"[\w.%+-]+@[\w.-]+\.[A-Za-z]{2,}", re.ASCII)


class _RefreshAuth(Auth):
    """Any bearer token. The handler judges it, as it takes one that has just expired."""

    needs_credential = True

    def identify(self, request: RequestContext) -> None:
        if bearer_token(request) is None and request.simulation.scenario.anonymous is None:
            raise Refusal(401, "Not authenticated")


@route(
    "loginUser", auth=PUBLIC, group=Group.AUTH, bucket=LOGIN, refusals={401: refusal(401, "Invalid email or password")}
)
async def sign_in(request: RequestContext) -> Reply:
    sessions, email = request.simulation.sessions, request.body["email"]
    if not _PLAIN_ADDRESS.fullmatch(email):
        raise Refusal(400, "Invalid email format")
    user = sessions.sign_in(email, request.body["password"].partition("~")[0])
    if not user.has_passkey:
        return _session(request, user, "Login successful")
    challenge = sessions.issue(user, request.exchange.sandbox, "mfa", _SECOND_FACTOR_SECONDS)
    nothing = dict.fromkeys(("org", "token", "expires_in", "refresh_threshold"))
    demand = {"message": "Additional verification required", "status": "mfa_required", "mfa_token": challenge}
    return json_reply({"user": _describe(user), **nothing, **demand})


@route(
    "refreshAuthSession",
    auth=_RefreshAuth(),
    group=Group.AUTH,
    bucket=REFRESH,
    refusals={401: refusal(401, "Token expired beyond grace period")},
)
async def refresh(request: RequestContext) -> Reply:
    token, simulation = bearer_token(request), request.simulation
    user = simulation.scenario.anonymous if token is None else simulation.sessions.refresh(token)
    assert user is not None
    return _session(request, user, "Session refreshed successfully")


@route("logoutUser", auth=PUBLIC, group=Group.AUTH, bucket=LOGOUT)
async def sign_out(request: RequestContext) -> Reply:
    token, sessions = bearer_token(request), request.simulation.sessions
    # A key that is sent as a bearer token is no session, and must go on working as a key.
    if token and sessions.owner_of(token):
        sessions.revoke(token)
    return json_reply({"message": "Logout successful"})


@route("getCurrentAuthUser", auth=BearerAuth(not_authenticated), group=Group.AUTH, bucket=AUTH_STATUS)
async def describe_caller(request: RequestContext) -> Reply:
    return json_reply(_describe(request.user))


def _describe(user: User) -> dict[str, Any]:
    return {"id": user.id, "email": user.email, "name": user.name, "email_verified": user.email_verified}


def _session(request: RequestContext, user: User, message: str) -> Reply:
    sessions = request.simulation.sessions
    return json_reply(
        {
            "user": _describe(user),
            "org": None,
            "message": message,
            "status": "authenticated",
            "mfa_token": None,
            "token": sessions.issue(user, request.exchange.sandbox),
            "expires_in": sessions.lifetime_seconds,
            "refresh_threshold": REFRESH_THRESHOLD_SECONDS,
        }
    )
