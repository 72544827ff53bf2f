"""No credential reaches a log, an export or a report."""

import json
from urllib.parse import quote

import pytest
from hypothesis import given
from hypothesis import strategies as st
from starlette.testclient import TestClient

from mockserver.app import build_app
from mockserver.contract.exchange import Exchange
from mockserver.control.guard import Guard
from mockserver.sandboxes.registry import Sandboxes
from mockserver.scenario.merge import Overrides
from mockserver.traffic.masking import scrub
from mockserver.traffic.records import log_line
from tests.support import AUDIT, RUN
from tests.test_app_traffic import CYPHER
from tests.test_rules import LOGIN, REMEMBER, check, rules_in

# Each holds the words "head" and "tail", and neither may be shown.
CREDENTIALS = [
    "head~tail",
    "Ab18Qhead~tail.with-more~and_tail",
    'head"quoted\\tail',
    "head+/=&%41 tail",
    "headŁódź→tail",
    'Abhead~tailŁ"' + "tail" * 40,
]


@pytest.mark.parametrize("secret", CREDENTIALS, ids=range(len(CREDENTIALS)))
@pytest.mark.parametrize("place", ["bearer", "key", "query", "password"])
def test_a_credential_is_masked_whatever_it_holds(secret, place):
    seen = []
    app = build_app(Sandboxes("default", Overrides(), lenient=False, folder=None), Guard(None), seen.append)
    sent = {"bearer": {"Authorization": f"Bearer {secret}".encode()}, "key": {"X-API-Key": secret.encode()}}
    client, mock = TestClient(app, headers=sent.get(place)), app.state.mock
    token = f"?token={quote(secret)}" if place == "query" else "?a=1"
    if place == "password":
        for email in ("user_admin@example.com", secret):
            client.post("/v1/auth/login", json={"email": email, "password": secret})
    else:
        client.get(f"/v1/operations/op_{'0' * 26}/stream{token}&echo={quote(secret, safe='')}")
        client.post(f"{RUN}{token}&mode=sync", json={"message": f"My key is {secret}", secret: [secret]})
    shown = json.dumps([mock.har(), repr(mock.requests()), repr(mock.findings()), *map(log_line, seen)])
    shown = shown.replace("header", "").replace("detail", "")
    assert len(seen) == 2
    assert [shown[max(at - 60, 0) : at + 20] for word in ("head", "tail") if (at := shown.find(word)) >= 0] == []


@pytest.mark.parametrize(
    "text",
    [
        '{"email": "a@example.com", "password": "hunter2"}',
        '{"Password" : "hun\\"ter2", "next": 1}',
        '{"user": {"mfa_token":"hunter2"}}',
        '{"password": "hunter2',
        "{'password': 'hunter2'}",
        "email=a&password=hunter2",
        '{"privateKey": "hunter2", "recovery_code": "hunter2", "passphrase": "token=hunter2"}',
        json.dumps(json.dumps({"password": 'hu\\n"ter2', "next": 1})),
        '--b\r\nContent-Disposition: form-data; name="password"\r\n\r\nhunter2\r\n--b--',
    ],
)
def test_a_field_with_a_secrets_name_is_masked(text):
    assert "ter2" not in scrub(text, ())


@pytest.mark.parametrize(
    ("target", "is_secret"),
    [
        *((f"/v1/files?a=1&{name}=4711", True) for name in ("signature", "X-Amz-Signature", "sig", "otp", "key")),
        ("/v1/auth/callback?code=4711", True),
        ("/v1/accounts?code=4711", False),
        ("/v1/accounts?page_token=4711", False),
    ],
)
def test_the_log_masks_a_parameter_by_its_name(target, is_secret):
    assert ("=4711" not in log_line(Exchange("GET", target, {}, 0))) == is_secret


@pytest.mark.parametrize(
    ("path", "body"),
    [
        (LOGIN, {"email": "a@example.com", "password": ["hunter2hunter2"]}),
        (LOGIN, {"email": "a@example.com", "Password": {"_value": "hunter2hunter2"}}),
        (LOGIN, {"email": "a@example.com", "pass": "hunter2hunter2"}),
        (LOGIN, {"email": "a@example.com", "password": "hunter2"}),
        ("/v1/auth/refresh", {"refresh_token": "hunter2"}),
        (REMEMBER, {"text": "A note", "api_key": "hunter2"}),
        (CYPHER, {"query": "RETURN $password AS echo", "parameters": {"password": "hunter2hunter2"}}),
    ],
    ids=range(7),
)
def test_a_secret_in_a_body_is_masked_and_the_export_keeps_its_findings(api, path, body):
    api.http.post(path, json=body)
    exported = api.mock.har()
    assert "hunter2" not in json.dumps(exported) + repr(api.mock.requests()) + repr(api.mock.findings())
    assert rules_in(check(exported)) == api.rules_broken()


def test_only_a_secret_number_is_masked():
    masked = json.loads(scrub('{"pin": 4711, "tokens": 4711}', ()))
    assert (masked["pin"][:3], masked["tokens"]) == ("***", 4711)


json_values = st.recursive(
    st.none()
    | st.integers(0, 99)
    | st.text("\"\\':=&{, token", max_size=12)
    | st.sampled_from(["password", "?token="]),
    lambda inner: (
        st.lists(inner, max_size=3)
        | st.dictionaries(st.sampled_from(["password", "token", "tokens_used", "api_key", "a"]), inner, max_size=3)
    ),
)


@given(json_values)
def test_masked_json_is_json_still(value):
    assert type(json.loads(scrub(json.dumps(value), ()))) is type(value)
    assert isinstance(json.loads(scrub(json.dumps(json.dumps(value)), ())), str)


def test_what_is_no_secret_stays():
    text = '{"api_key_prefix": "rfs_mock", "tokens_used": {"input": 5}, "idempotency_key": "abc", "token": null}'
    text += '{"key": "region", "token_type": "bearer", "message": "Is token=abc in the log?"}'
    assert scrub(text, ()) == text


def test_a_mistyped_scenario_is_shown_in_the_log():
    exchange = Exchange("GET", AUDIT, {"x-api-key": "k~rate-limted"}, 0)
    exchange.note = 'There is no sandbox or scenario named "rate-limted".'
    assert "rate-limted" in log_line(exchange)


@pytest.mark.parametrize("key", ["operator", "completed", "What is that"])
def test_masking_a_common_word_changes_no_verdict(api, key):
    api.http.headers["X-API-Key"] = api.mock.credential(key)
    api.poll(api.start("What is that"))
    api.sync("x" * 99_989 + "What is that")
    assert api.rules_broken() == rules_in(check(api.mock.har())) == ["request-schema"]
