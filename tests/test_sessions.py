"""Signing in, refreshing and signing out."""

import jwt
import pytest
from robosystems_client import AuthenticatedClient, Client
from robosystems_client.api.auth import get_current_auth_user, login_user, logout_user, refresh_auth_session
from robosystems_client.models import LoginRequest

from mockserver import MockServer
from mockserver.simulation.tokens import SIGNING_KEY, issue_token
from tests.support import RUN, Api, bearer, http_client, names, script

ME, REFRESH, START = "/v1/auth/me", "/v1/auth/refresh", 1768473000
CI = {"users": [{"id": "user_ci", "email": "CI@example.com", "password": "open sesame", "email_verified": False}]}


def sdk_client(api, token=None):
    client = AuthenticatedClient(api.url, token) if token else Client(api.url)
    return client.set_httpx_client(http_client(api.url, bearer(token) if token else None))


def claims_of(token):
    return jwt.decode(token, SIGNING_KEY, ["HS256"], audience="mockserver", options={"verify_exp": False})


def refusal(reply):
    return reply.status_code, reply.json()["detail"]


def test_a_whole_session_through_the_sdk(open_api, dialect):
    api = open_api(dialect=dialect)
    with sdk_client(api) as client:
        first = login_user.sync(client=client, body=LoginRequest(api.mock.email, api.mock.password))
    assert (first.message, first.expires_in, first.refresh_threshold) == ("Login successful", 1800, 300)
    assert claims_of(first.token).items() >= {"user_id": "user_admin", "iat": START, "exp": START + 1800}.items()
    with sdk_client(api, first.token) as client:
        assert get_current_auth_user.sync(client=client).to_dict() == first.user.to_dict()
        second = refresh_auth_session.sync(client=client)
    with sdk_client(api, second.token) as client:
        assert logout_user.sync(client=client)["message"] == "Logout successful"
    assert [request.status for request in api.mock.requests()] == [200] * 4  # the token found its own sandbox
    assert refusal(api.http.get(ME, headers=bearer(second.token))) == (401, "Invalid or expired token")
    assert api.http.get(ME, headers=bearer(first.token)).status_code == 200  # a logout ends one token only


@pytest.mark.parametrize(
    ("email", "password", "status"),
    [
        ("ci@example.com", "open sesame", 200),
        ("ci@example.com", "open barley", 401),
        ("user_viewer@example.com", "anything at all", 200),
        ("nobody@example.com", "open sesame", 401),
        ("not an address", "open sesame", 422),
    ],
)
def test_who_can_sign_in(open_api, email, password, status):
    api = open_api(CI)
    reply = api.http.post("/v1/auth/login", json={"email": email, "password": api.mock.credential(password)})
    assert reply.status_code == status


def test_a_short_password_and_an_unknown_sandbox(api):
    def attempt(password):
        return api.http.post("/v1/auth/login", json={"email": api.mock.email, "password": password})

    assert attempt("short").json()["detail"][0]["type"] == "string_too_short"
    assert "slow-run" in attempt("long enough~slow-rnu").headers["x-mock-error"]


def test_a_passkey_gives_no_token(open_api):
    api = open_api({"users": [{"id": "user_member", "passkey": True}]})
    reply = api.http.post("/v1/auth/login", json={"email": "user_member@example.com", "password": "12345678"}).json()
    assert (reply["status"], reply["token"]) == ("mfa_required", None)
    assert api.http.get(ME, headers=bearer(reply["mfa_token"])).status_code == 401


def test_a_token_expires_on_the_clock_and_can_be_refreshed_for_five_minutes(api):
    session = api.sign_in()
    api.mock.advance(1799.9)
    assert api.http.get(ME, headers=session).status_code == 200
    api.mock.advance(0.1)
    assert refusal(api.http.get(ME, headers=session)) == (401, "Invalid or expired token")
    api.mock.advance("5m")
    assert [api.http.post(REFRESH, headers=session).status_code for _ in range(2)] == [200, 200]
    api.mock.advance(1)
    assert refusal(api.http.post(REFRESH, headers=session)) == (401, "Token expired beyond grace period")


def test_the_old_token_lasts_five_seconds_and_an_open_stream_goes_on(open_api):
    api = open_api(script({"tool": "t", "takes": "20s"}), speed="manual")
    old = api.sign_in()
    run = api.http.post(RUN, json={"message": "Hello"}, headers=old).json()["operation_id"]
    with api.stream(run, token=old["Authorization"][7:]) as events:
        assert names([next(events)]) == ["connected"]
        new = bearer(api.http.post(REFRESH, headers=old).json()["token"])
        api.mock.advance(4.9)
        assert api.http.get(ME, headers=old).status_code == 200
        api.mock.advance(0.1)
        assert [api.http.get(ME, headers=each).status_code for each in (old, new)] == [401, 200]
        assert refusal(api.http.post(REFRESH, headers=old)) == (401, "Token verification failed - not expired")
        api.mock.advance("20s")
        assert names(events)[-2:] == ["operation_completed", "stream_end"]
    api.mock.advance("30m")
    assert refusal(api.http.post(REFRESH, headers=old)) == (401, "Token has been revoked")


def test_the_offered_token_is_a_jwt_that_stands_for_the_listed_one(api):
    api.mock.advance("3650d")
    assert claims_of(api.mock.token)["user_id"] == "user_admin"
    both = [bearer(api.mock.token), bearer(api.mock.credential("mock-admin"))]
    assert [api.http.get(ME, headers=each).status_code for each in both] == [200, 200]
    api.mock.revoke("mock-admin")
    assert [api.http.get(ME, headers=each).status_code for each in both] == [401, 401]


def test_what_is_no_session(api):
    assert refusal(api.http.get(ME)) == refusal(api.http.post(REFRESH)) == (401, "Not authenticated")
    altered = jwt.encode({**claims_of(api.mock.token), "user_id": "user_member"}, b"x" * 32)
    for token in (altered, api.mock.api_key):
        assert refusal(api.http.get(ME, headers=bearer(token))) == (401, "Invalid or expired token")
        assert refusal(api.http.post(REFRESH, headers=bearer(token))) == (401, "Invalid or expired token")
        assert api.http.post("/v1/auth/logout", headers=bearer(token)).status_code == 200
    assert api.http.get("/v1/graphs").status_code == 200


def test_five_sign_ins_in_five_minutes(open_api):
    api = open_api({"rate_limits": True}, speed="manual")
    body = {"email": api.mock.email, "password": api.mock.password}
    replies = [api.http.post("/v1/auth/login", json=body) for _ in range(6)]
    assert ([reply.status_code for reply in replies], replies[-1].headers["retry-after"]) == ([200] * 5 + [429], "300")
    api.mock.advance("299s")
    assert api.http.post("/v1/auth/login", json=body).status_code == 429
    api.mock.advance("1s")
    assert api.http.post("/v1/auth/login", json=body).status_code == 200


def test_a_seed_gives_the_tokens_that_it_gave_in_earlier_releases():
    with MockServer(seed=7) as mock, Api(mock) as api:
        assert api.sign_in()["Authorization"].endswith(".aUkxWWLapeBZ45jmp9iu1k3ljuPizpC5qgu_UPzJp84")
    assert issue_token("é😀", "j", 1, 2, "s").endswith(".vcr_yFU11fVgEJsa4wqf5vwINJBQ2g409IS1S-nPx44")


@pytest.mark.parametrize("ending", ["", "!", "A" * 43])
def test_a_token_with_a_mangled_signature_is_not_taken_for_a_strangers(api, ending):
    token = api.mock.token.rpartition(".")[0] + "." + ending
    assert api.http.get("/v1/auth/me", headers=bearer(token)).status_code == 401
