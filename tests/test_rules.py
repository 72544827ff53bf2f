"""For each rule, a client with that bug, and a near twin without it. Judged live, and again from the HAR export."""

import json
import re
import time
from contextlib import ExitStack, suppress

import httpx
import pytest

from mockserver.traffic.har.check import check_har
from mockserver.traffic.rule import DECLARED, RequestRule, Rule
from mockserver.traffic.rules import opt_in_rules, rules
from tests.support import APPLE, AUDIT, CREDITS, LEDGER, ROOT, RUN, raw_connection, script

CLIENTS = []
LOGIN, REMEMBER = "/v1/auth/login", f"/v1/graphs/{LEDGER}/operations/remember"
AUTO_MAP = f"/extensions/roboledger/{LEDGER}/operations/auto-map-elements"


def client_for(rule, scenario="default", speed=None):
    def register(client):
        CLIENTS.append(pytest.param(rule, scenario, speed, client, id=f"{rule}-{client.__name__}"))
        return client

    return register


@client_for("request-schema")
def in_the_body(api, bug):
    api.sync(max_credits="five" if bug else 5)


@client_for("request-schema")
def in_the_query(api, bug):
    api.http.get(AUDIT, params={"limit": 201 if bug else 200})


@client_for("request-schema")
def in_the_path(api, bug):
    api.http.get(f"/v1/operations/{'undefined' if bug else 'op_' + '0' * 26}/status")


@client_for("request-schema")
def no_content_type(api, bug):
    api.http.post(
        f"{RUN}?mode=sync", content=b'{"message": "x"}', headers={} if bug else {"Content-Type": "application/json"}
    )


@client_for("request-schema")
def not_utf_8(api, bug):
    content = '{"message": "é"}'.encode("latin-1" if bug else "utf-8")
    api.http.post(f"{RUN}?mode=sync", content=content, headers={"Content-Type": "application/json"})


@client_for("tolerated-request")
def a_number_as_text(api, bug):
    api.sync(max_credits="5" if bug else 5)


@client_for("tolerated-request")
def a_time_without_an_offset(api, bug):
    api.http.get(AUDIT, params={"since": "2026-01-01T00:00:00" + "Z" * (not bug)})


@client_for("tolerated-request")
def a_padded_address(api, bug):
    api.http.post(LOGIN, json={"email": " " * bug + api.mock.email, "password": api.mock.password})


@client_for("tolerated-request")
def a_byte_order_mark(api, bug):
    content = '{"message": "x"}'.encode("utf-8-sig" if bug else "utf-8")
    api.http.post(f"{RUN}?mode=sync", content=content, headers={"Content-Type": "application/json"})


@client_for("trailing-slash")
def redirected(api, bug):
    api.http.get(AUDIT + "/" * bug, follow_redirects=True)


@client_for("unknown-route")
def wrong_method(api, bug):
    api.http.post(AUDIT if bug else "/v1/graphs")


@client_for("unknown-route")
def doubled_v1(api, bug):
    api.http.get("/v1" * bug + AUDIT)


@client_for("unknown-route")
def misspelt(api, bug):
    api.http.get(f"/v1/graphs/{LEDGER}/{'operators' if bug else 'backups'}")


@client_for("missing-credential")
def lower_case_scheme(api, bug):
    del api.http.headers["X-API-Key"]
    api.http.get(
        AUDIT, headers={"Authorization": f"{'bearer' if bug else 'Bearer'} {api.mock.credential('mock-revoked')}"}
    )


@client_for("key-as-bearer")
def in_the_header(api, bug):
    api.http.get(AUDIT, headers={"Authorization": f"Bearer {api.mock.api_key if bug else api.mock.token}"})


@client_for("key-as-bearer")
def in_the_token(api, bug):
    run = api.sync().json()["operation_id"]
    api.http.get(f"/v1/operations/{run}/stream", params={"token": api.mock.api_key if bug else api.mock.token})


@client_for("unknown-field")
def camel_case(api, bug):
    api.sync(**{"maxCredits" if bug else "max_credits": 5}, context={"anything": 1})


@client_for("unknown-field")
def nested(api, bug):
    api.sync(selection_criteria={"minConfidence" if bug else "min_confidence": 0.1})


@client_for("unknown-field")
def page(api, bug):
    api.http.get(AUDIT, params={"page" if bug else "limit": 2})


@client_for("unsupported-mode")
def of_mapping(api, bug):
    api.events(api.start(path=f"{RUN}/mapping", mode="quick", force_extended_analysis=not bug))


@client_for("unsupported-mode")
def streaming(api, bug):
    api.sync(mode="streaming" if bug else "quick")


@client_for("duplicate-run", "slow-run")
def while_unfinished(api, bug):
    first = api.sync().json()["operation_id"]
    if not bug:
        api.poll(first)
    api.poll(api.start())
    api.cancel(first)


@client_for("duplicate-run", "lost-reply")
def after_a_lost_reply(api, bug):
    with suppress(httpx.RemoteProtocolError):
        api.sync("Hello")
    api.sync("Hello" if bug else "Something else")


@client_for("duplicate-run")
def by_the_same_caller(api, bug):
    run = api.start()
    api.sync(headers=api.key("admin" if bug else "member"))
    api.cancel(run)


@client_for("abandoned-run")
def polled_once(api, bug):
    run = api.start()
    api.status(run)
    if not bug:
        api.cancel(run)


@client_for("abandoned-run", "stream-garbled")
def after_a_broken_stream(api, bug):
    run = api.start()
    api.http.get(f"/v1/operations/{run}/stream")
    if not bug:
        api.status(run)


@client_for("abandoned-run", script({"ask": "?"}))
def at_a_question(api, bug):
    run = api.start()
    api.events(run)
    if not bug:
        api.resume(run)
        api.events(run)


@client_for("poll-after-end")
def polling_on(api, bug):
    run = api.start()
    api.poll(run)
    for _ in range(3 if bug else 2):
        api.status(run)


@client_for("repeated-cursor")
def cursor_never_updated(api, bug):
    cursor = api.http.get(AUDIT).json()["next_cursor"]
    for second in range(3):
        api.http.get(AUDIT, params={"cursor": cursor, "since": f"2026-01-01T00:00:0{second}Z"})
        if not bug:
            api.http.get(AUDIT)


@client_for("changed-query")
def filter_left_off_later_pages(api, bug):
    asked = {"surface": "api", "limit": 5}
    cursor = api.http.get(AUDIT, params=asked).json()["next_cursor"]
    api.http.get(AUDIT, params={"cursor": cursor, **({} if bug else asked), "limit": 9})


@client_for("reused-idempotency-key")
def one_key_for_two_notes(api, bug):
    for text in ("One note", "Another"):
        key = {"Idempotency-Key": "batch" if bug else text}
        api.http.post(f"/v1/graphs/{api.mock.graph_id}/operations/remember", json={"text": text}, headers=key)


def faults(*listed):
    return {"faults": list(listed)}


def attempt(api, method, path, **settings):
    """The reply, or None if none came."""
    with suppress(httpx.TransportError):
        return api.http.request(method, path, **settings)
    return None


def hang_up(api, method, path, **settings):
    """Send a request, and leave once the server has it."""
    count = len(api.mock.requests())
    request = api.http.build_request(method, path, **settings)
    head = "".join(f"{name}: {value}\r\n" for name, value in request.headers.items())
    with raw_connection(api.url) as connection:
        connection.sendall(f"{method} {request.url.raw_path.decode()} HTTP/1.1\r\n{head}\r\n".encode() + request.read())
        api.mock.wait_for_requests(count + 1)
    while api.mock.requests()[-1].is_open:
        pass


@client_for("duplicate-run", faults({"route": "run", "times": 1, "do": "hold_reply"}))
def after_hanging_up(api, bug):
    hang_up(api, "POST", RUN, json={"message": "Hello"})
    api.sync("Hello" if bug else "Something else")


@client_for("duplicate-run", faults({"route": "run", "times": 1, "do": "hang"}))
def without_looking_whether_it_started(api, bug):
    hang_up(api, "POST", RUN, json={"message": "Hello"})
    if not bug:
        api.http.get(f"{CREDITS}/transactions")
    api.sync("Hello")


@client_for("duplicate-run")
def after_a_504(api, bug):
    for status in (504,) if bug else (500, 502, 503):
        api.mock.add_fault(route="run", times=1, status=status)
        api.sync()
    api.sync()


@client_for("duplicate-run")
def in_the_same_thread(api, bug):
    run = api.start(thread_id="one")
    api.sync(thread_id="one" if bug else "two")
    api.cancel(run)


@client_for("duplicate-run", faults({"route": "cancel", "status": 500}))
def without_trying_to_cancel(api, bug):
    run = api.start()
    if not bug:
        api.cancel(run)
    api.sync()
    api.poll(run)


@client_for("abandoned-run")
def unless_a_late_cancel_finds_it_over(api, bug):
    run = api.start()
    api.mock.advance("1m")
    if not bug:
        assert api.cancel(run).status_code == 409


@client_for("abandoned-run", faults({"route": "stream", "status": 429}, {"route": "status", "status": 503}))
def without_trying_the_status_route(api, bug):
    run = api.start()
    if not bug:
        api.status(run)
    api.http.get(f"/v1/operations/{run}/stream")


@client_for("abandoned-run", faults({"route": "status", "nth": 1, "status": 500}))
def after_the_fault_had_passed(api, bug):
    run = api.start()
    for _ in range(1 + bug):
        api.status(run)


@client_for("hopeless-retry", "out-of-credits")
def of_a_402(api, bug):
    for _ in range(2 + bug):
        api.sync()
        api.http.get(CREDITS)


@client_for("hopeless-retry", faults({"route": "status", "status": 403}, {"route": "cancel", "status": 403}))
def of_a_poll_but_not_of_a_cancel(api, bug):
    run = f"/v1/operations/{api.start()}"
    for _ in range(3):
        api.http.get(f"{run}/status") if bug else api.http.delete(run)


@client_for("hopeless-retry", faults({"route": "cancel", "status": 422}))
def of_a_cancel_that_is_invalid(api, bug):
    run = f"/v1/operations/{api.start()}"
    for _ in range(2 + bug):
        api.http.delete(run)


@client_for("hopeless-retry", "expired-credential")
def with_the_same_credential(api, bug):
    for who in ("admin", "admin", "admin" if bug else "member"):
        api.http.get(AUDIT, headers=api.key(who))


@client_for("hopeless-retry", faults({"route": "credits", "status": 403}))
def of_a_read_that_the_client_can_do_without(api, bug):
    for _ in range(3):
        api.http.get(CREDITS)
        if not bug:
            api.http.get(AUDIT)


@client_for("rerun-after-writes")
def told_by_the_status(api, bug):
    api.mock.add_fault(route="run", times=1, outcome="fail_after_writes" if bug else "fail")
    for _ in range(2):
        api.poll(api.start(path=f"{RUN}/author"))


@client_for("rerun-after-writes", faults({"route": "run", "times": 1, "outcome": "fail_after_writes"}))
def told_by_the_stream(api, bug):
    for _ in range(2):
        api.events(api.start(path=f"{RUN}/{'author' if bug else 'analyst'}"))


def sign_in(api):
    """Go on with a new token."""
    reply = api.http.post(
        LOGIN, json={"email": "user_admin@example.com", "password": api.mock.credential("any-password")}
    )
    api.http.headers["Authorization"] = f"Bearer {reply.json()['token']}"


def write(api, key=None, path=REMEMBER, body=None):
    return attempt(api, "POST", path, json=body or {"text": "A note"}, headers={"Idempotency-Key": key} if key else {})


LOST_WRITE = faults({"route": "write", "times": 1, "do": "lose_reply"})


@client_for("unsafe-write-retry", LOST_WRITE)
def with_no_key(api, bug):
    for _ in range(2):
        write(api, None if bug else "one")


@client_for("unsafe-write-retry", faults({"route": "write", "times": 1, "do": "gateway_timeout"}))
def with_a_new_key(api, bug):
    write(api, "one")
    write(api, "two" if bug else "one")


@client_for("unsafe-write-retry", {"writes": [{"operation": "remember", "takes": "1h", "times": 1}]}, "manual")
def after_giving_up_on_a_slow_write(api, bug):
    hang_up(api, "POST", REMEMBER, json={"text": "A note"}, headers={"Idempotency-Key": "one"})
    assert write(api, "two" if bug else "one").status_code == (200 if bug else 409)


@client_for("unsafe-write-retry")
def unless_the_first_was_refused(api, bug):
    for status in (504,) if bug else (429, 500, 502, 503):
        api.mock.add_fault(route="write", times=1, status=status)
        write(api)
    write(api)


@client_for("unsafe-write-retry", LOST_WRITE)
def unless_an_external_id_guards_it(api, bug):
    agent = {"agent_type": "vendor", "name": "Example Supplies", "external_id": None if bug else "v1"}
    for _ in range(2):
        write(api, None, f"/extensions/roboledger/{LEDGER}/operations/create-agent", agent)


@client_for("unsafe-write-retry", LOST_WRITE)
def with_a_new_token(api, bug):
    for _ in range(2):
        sign_in(api)
        write(api, None if bug else "one")


@client_for("duplicate-run", "lost-reply")
def after_signing_in_again(api, bug):
    for message in ("Hello", "Hello" if bug else "Something else"):
        sign_in(api)
        attempt(api, "POST", f"{RUN}?mode=sync", json={"message": message})


@client_for("hopeless-retry", faults({"route": "audit", "status": 401}))
def with_the_same_token(api, bug):
    sign_in(api)
    tokens = [api.http.headers["Authorization"]] * 2
    if not bug:
        sign_in(api)
    for token in (*tokens, api.http.headers["Authorization"]):
        api.http.get(AUDIT, headers={"Authorization": token})


@client_for("abandoned-run")
def unless_the_write_was_a_replay(api, bug):
    api.poll(write(api, "one", AUTO_MAP, {"mapping_id": "map_1"}).json()["operationId"])
    write(api, "two" if bug else "one", AUTO_MAP, {"mapping_id": "map_1"})


@client_for("missing-credential")
def of_a_refresh(api, bug):
    del api.http.headers["X-API-Key"]
    api.http.headers["X-Mock-Sandbox"] = api.mock.name
    api.http.post("/v1/auth/refresh") if bug else api.http.get("/v1/auth/me")


@client_for("leaked-stream")
def an_event_source_that_reconnects(api, bug):
    run = api.start()
    for _ in range(3 + bug):
        api.events(run)


@client_for("leaked-stream", faults({"route": "stream", "do": "hang", "after_events": 1}))
def stalled_streams_left_open(api, bug):
    with ExitStack() as streams:
        for number in range(3):
            run = api.start(f"Question {number}")
            events = streams.enter_context(api.stream(run))
            next(events)
            streams.callback(events.close)
            if not bug:
                streams.close()
            api.poll(run)


@client_for("unfinished-walk")
def first_page_only(api, bug):
    api.http.get(AUDIT, params={"limit": 200}) if bug else api.walk(limit=200)


@client_for("unfinished-walk", faults({"route": "audit", "nth": 2, "status": 403}))
def unless_the_next_page_is_refused(api, bug):
    cursor = api.http.get(AUDIT).json()["next_cursor"]
    if not bug:
        api.http.get(AUDIT, params={"cursor": cursor})


@client_for("early-retry")
def before_retry_after(api, bug):
    api.mock.add_fault(times=1, status=503, retry_after=600 if bug else 0)
    api.http.get(CREDITS)
    api.http.get(CREDITS)


@client_for("gave-up-early", faults({"times": 1, "status": 503}))
def without_a_retry(api, bug):
    for _ in range(1 if bug else 2):
        api.sync()


@client_for("gave-up-early")
def unless_a_retry_could_pay_twice(api, bug):
    api.mock.add_fault(times=1, do="lose_reply")
    attempt(api, "GET", CREDITS) if bug else attempt(api, "POST", RUN, json={"message": "Hello"})


@client_for("unscripted-run")
def of_another_question(api, bug):
    api.sync("Hello" if bug else APPLE)


@client_for("unemulated-route", {"stubs": [{"method": "GET", "path": "/v1/orgs", "json": {}}]})
def without_a_stub(api, bug):
    api.http.get("/v1/offering" if bug else "/v1/orgs")


def rules_in(report):
    return [finding.rule for finding in report.findings]


def check(har, dialect=None):
    return check_har("test.har", json.dumps(har).encode(), dialect, (), lambda: None)


@pytest.mark.parametrize("bug", [True, False], ids=["bug", "twin"])
@pytest.mark.parametrize(("rule", "scenario", "speed", "client"), CLIENTS)
def test_rule(open_api, rule, scenario, speed, client, bug):
    api = open_api(scenario, speed=speed)
    client(api, bug)
    expected = [rule] * bug
    assert api.rules_broken() == ([] if rule in opt_in_rules() else expected)
    assert rules_in(check(api.mock.har()).select(enable=[rule])) == expected


BREAKAGES = [
    *({"do": kind} for kind in ("drop", "lose_reply", "gateway_timeout", "html", "garble")),
    *({"status": status} for status in (401, 403, 404, 429, 500, 503)),
]


@pytest.mark.parametrize("breakage", BREAKAGES, ids=str)
@pytest.mark.parametrize(("route", "method", "suffix"), [("status", "GET", "/status"), ("cancel", "DELETE", "")])
def test_a_client_that_tried_has_not_abandoned_its_run(open_api, breakage, route, method, suffix):
    api = open_api(faults({"route": route, **breakage}), speed="manual")
    attempt(api, method, f"/v1/operations/{api.start()}{suffix}")
    assert api.rules_broken() == rules_in(check(api.mock.har())) == []


def test_asking_again_for_a_broken_page_is_no_circle(open_api):
    api = open_api(faults({"route": "audit", "skip": 1, "do": "garble"}))
    cursor = api.http.get(AUDIT).json()["next_cursor"]
    for _ in range(3):
        api.http.get(AUDIT, params={"cursor": cursor})
    assert api.rules_broken() == []


@pytest.mark.parametrize(("kind", "is_known"), [("garble", False), ("duplicate", True)])
def test_a_client_has_not_seen_an_end_in_frames_that_it_could_not_read(open_api, kind, is_known):
    api = open_api(faults({"route": "stream", "do": kind}), dialect="service")
    first = api.start()
    api.http.get(f"/v1/operations/{first}/stream")
    second = api.start()
    api.poll(second)
    assert (second != first, api.rules_broken()) == (is_known, [] if is_known else ["duplicate-run"])


def test_the_service_takes_another_thread_for_another_run(open_api):
    api = open_api(dialect="service")
    first, other, repeat = (api.start(thread_id=thread) for thread in ("one", "two", "one"))
    assert first == repeat != other


@pytest.mark.parametrize(("pause", "retries", "expected"), [(49, 3, ["retry-storm"]), (51, 3, []), (0, 2, [])])
def test_retry_storm(open_api, pause, retries, expected):
    api = open_api({"faults": [{"times": retries, "status": 429}]})
    while api.sync().status_code == 429:
        pass
    har = api.mock.har()
    # Real time is written in, as a busy machine can't be relied on to be hasty.
    for number, entry in enumerate(har["log"]["entries"]):
        entry.update(startedDateTime=f"2026-01-01T00:00:00.{number * (pause + 5):03}Z", time=5)
    assert rules_in(check(har)) == expected


@pytest.mark.parametrize("clock", ["time", "monotonic"])
def test_a_clock_that_a_test_has_frozen_hides_no_pause(open_api, monkeypatch, clock):
    api = open_api({"faults": [{"times": 3, "status": 429}]})
    now = getattr(time, clock)()
    with monkeypatch.context() as patch:
        patch.setattr(time, clock, lambda: now)
        while api.sync().status_code == 429:
            time.sleep(0.06)  # the client's backoff
    assert api.rules_broken() == rules_in(check(api.mock.har())) == []


def test_the_sdks_backoff_is_no_storm(open_api):
    api = open_api({"faults": [{"times": 3, "status": 429}]})
    assert api.ask(wait="sync").content
    assert api.mock.findings() == []


def test_every_rule_has_a_client():
    with_own_tests = {"retry-storm", "response-schema", "event-schema", "unknown-sandbox", "unused-rule"}
    with_own_tests.add("graphql-error")
    assert {param.values[0] for param in CLIENTS} | with_own_tests == set(rules())


def test_the_tables_of_rules_are_the_declarations():
    always, opt_in = (ROOT / "docs/contract-testing.md").read_text().split("### Rules that are off until enabled")
    assert dict(re.findall(r"^\| `(.*?)` \| (error|warning) \|", always, re.MULTILINE)) == {
        name: rule.severity for name, rule in rules().items() if not rule.is_opt_in
    }
    assert sorted(re.findall(r"^\| `([a-z][a-z-]*)` \|", opt_in, re.MULTILINE)) == sorted(opt_in_rules())


@pytest.mark.parametrize(
    ("base", "attributes"), [(RequestRule, {}), (RequestRule, {"name": "retry-storm"}), (Rule, {"name": "new"})]
)
def test_a_rule_that_would_never_run_is_refused(base, attributes):
    declared = dict(rules())
    with pytest.raises(TypeError, match="The rule Trial"):
        type("Trial", (base,), attributes)
    assert declared == DECLARED


@pytest.mark.parametrize(
    ("entry", "old", "new", "rule", "pointer"),
    [
        (0, '"mode_used":"standard"', '"mode_used":"fast"', "response-schema", "/mode_used"),
        (0, '"content"', '"answer"', "response-schema", ""),
        (0, '"is_partial":false', '"is_partial":false,"extra":1', "response-schema", ""),
        (0, "{", "", "response-schema", None),
        (2, '"progress_percent": 20', '"progress_percent": "20"', "event-schema", "/progress_percent"),
        (2, "event: operation_started", "event: begun", "event-schema", "/event"),
        (2, '"mode_used": "standard"', '"mode_used": 1', "event-schema", "/result/mode_used"),
        (2, 'data: {"status"', "data: {status", "event-schema", "/data"),
        (3, '"surface":"api"', '"surface":"web"', "response-schema", "/entries/0/surface"),
    ],
)
def test_a_planted_mistake_in_a_reply_is_found(api, entry, old, new, rule, pointer):
    api.sync()
    api.events(api.start("Another"))
    api.http.get(AUDIT)
    har = api.mock.har()
    assert check(har, "reference").findings == []
    content = har["log"]["entries"][entry]["response"]["content"]
    content["text"] = content["text"].replace(old, new, 1)
    assert {(each.rule, each.pointer, each.side) for each in check(har).findings} == {(rule, pointer, "service")}


@pytest.mark.parametrize("change", [{"status": 418}, {"headers": [{"name": "Content-Type", "value": "text/html"}]}])
def test_a_planted_status_or_content_type_is_found(api, change):
    api.sync()
    har = api.mock.har()
    har["log"]["entries"][0]["response"].update(change)
    assert set(rules_in(check(har))) == {"response-schema"}


def test_replies_pass_in_their_own_dialect_or_in_either(open_api, dialect):
    api = open_api(dialect=dialect)
    api.sync()
    other = {"reference": "service", "service": "reference"}[dialect]
    assert [check(api.mock.har(), each).passes(strict=True) for each in (dialect, None, other)] == [True, True, False]


def test_one_mistake_made_500_times_is_one_entry(api):
    for number in range(500):
        api.sync(history=[{"role": "user", "content": ""}] * (number % 3) + [{"role": number, "content": ""}])
    [finding] = api.mock.findings()
    assert (finding.count, finding.pointer, finding.value) == (500, "/history/0/role", "0")


def test_credentials_are_masked_everywhere(api):
    key, token, cookie = (
        api.mock.credential("rfs" + "ab12" * 16),
        api.mock.credential("my-login-token"),
        "session=cookie-secret",
    )
    api.http.headers.update({"X-API-Key": key, "Cookie": cookie})
    run = api.start(f"My key is {key}", extra=key, password="body-secret")
    api.events(run, token=token)
    api.http.get(AUDIT, params={"api_key": "query-secret"}, headers={"Authorization": f"Bearer {token}"})
    findings = str(api.mock.findings())
    everything = str([api.mock.har(), api.mock.requests(), findings])
    assert [
        secret for secret in ("ab12ab12", "my-login", "cookie-secret", "query-secret") if secret in everything
    ] == []
    assert "body-secret" not in findings
    assert api.mock.requests()[0].headers["x-api-key"].startswith("rfs***")
