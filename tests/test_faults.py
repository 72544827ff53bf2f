"""Faults on the socket, injected refusals, and the service's rate limits."""

import json
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import httpx
import pytest

from mockserver.traffic.assessments import judge
from tests.support import AUDIT, CREDITS, LEDGER, RUN, names, script

STATUS = f"/v1/operations/op_{'0' * 26}/status"


def faulty(open_api, *faults, **scenario):
    return open_api({"faults": list(faults), **scenario})


@pytest.mark.parametrize(
    ("status", "provoke"),
    [
        (401, lambda api: api.http.get(AUDIT, headers=api.key("revoked"))),
        (403, lambda api: api.http.get(AUDIT, headers=api.key("member"))),
        (403, lambda api: api.http.get(CREDITS, headers=api.key("outsider"))),
        (404, lambda api: api.http.get(STATUS)),
        (404, lambda api: api.sync(path=f"{RUN}/oracle")),
        (402, lambda api: api.sync(mode="quick")),
        (429, lambda api: [api.http.get(RUN) for _ in range(16)][-1]),
    ],
)
def test_an_injected_refusal_is_the_services_own(open_api, status, provoke):
    natural = provoke(open_api({"rate_limits": status == 429, "graphs": [{"id": LEDGER, "credits": 0}]}))
    injected = provoke(faulty(open_api, {"status": status}))

    def essence(response):
        return response.status_code, response.json()["detail"], {**response.headers, "date": "", "x-request-id": ""}

    assert essence(injected) == essence(natural)
    assert (injected.status_code, injected.json()["request_id"]) == (status, injected.headers["x-request-id"])


@pytest.mark.parametrize("status", [401, 403, 404, 422, 429, 500])
def test_injected_refusals_keep_the_contract(open_api, dialect, status):
    api = faulty(open_api, {"status": status}, dialect=dialect)
    for path in (RUN, AUDIT, STATUS, f"{CREDITS}/transactions"):
        assert api.http.get(path).status_code == status
    for exchange in api.mock._commands.sandboxes.by_name[api.mock.name].journal.exchanges():
        exchange.fault = None
        assert judge(exchange, dialect).findings == ()


def test_the_services_500s(open_api):
    api = faulty(open_api, {"status": 500})
    crash, handled = api.sync(), api.http.get(STATUS)
    assert (crash.json()["detail"], "x-request-id" in crash.headers) == ("Internal server error", False)
    assert (handled.json()["detail"], "x-request-id" in handled.headers) == (
        "Failed to retrieve operation status",
        True,
    )


def test_skip_times_and_the_first_match(open_api):
    api = faulty(
        open_api,
        {"route": "audit", "skip": 1, "times": 2, "status": 503, "retry_after": 7},
        {"times": 1, "status": 418},
    )
    replies = [api.http.get(AUDIT) for _ in range(4)]
    assert [reply.status_code for reply in replies] == [418, 503, 503, 200]
    assert replies[1].headers["retry-after"] == "7"


def test_a_rate_is_seeded(open_api):
    def hits(seed):
        api = faulty(open_api, {"rate": 0.3, "status": 500}, seed=seed)
        return [number for number in range(100) if api.http.get(CREDITS).status_code == 500]

    first = hits(1)
    assert first == hits(1) != hits(2)
    assert 15 < len(first) < 45


def test_counters_stay_exact_under_concurrent_requests(open_api):
    api = faulty(open_api, {"skip": 10, "times": 50, "status": 429}, **script(answer={"credits": 1}))
    with ThreadPoolExecutor(16) as pool:
        replies = list(pool.map(lambda _: api.sync().status_code, range(200)))
    assert (replies.count(429), replies.count(200), api.mock.state()["credits_spent"]) == (50, 150, 150)


def test_a_delay_is_real_time(open_api):
    api = faulty(open_api, {"times": 1, "delay": "1h"}, {"delay": "10ms", "status": 503})
    with pytest.raises(httpx.ReadTimeout):
        api.http.get(AUDIT, timeout=httpx.Timeout(20, read=0.2))
    api.mock.wait_for_requests(1)
    assert api.http.get(AUDIT).status_code == 503
    assert api.mock.state()["now"].startswith("2026-01-15T10:30:00.000")


@pytest.mark.parametrize(("do", "runs"), [("drop", 0), ("lose_reply", 1)])
def test_a_cut_connection(open_api, do, runs):
    api = faulty(open_api, {"route": "run", "do": do})
    with pytest.raises(httpx.RemoteProtocolError):
        api.sync()
    assert (len(api.mock.runs()), api.mock.state()["credits_spent"] > 0) == (runs, bool(runs))


def test_the_service_hands_a_lost_result_to_the_retry(open_api):
    api = open_api("lost-reply", dialect="service")
    with pytest.raises(httpx.RemoteProtocolError):
        api.sync()
    assert [api.sync().json()["operation_id"]] == [run["operation_id"] for run in api.mock.runs()]


@pytest.mark.parametrize(("do", "is_lost"), [("close", True), ("garble", True), ("duplicate", False)])
def test_a_result_that_a_stream_lost_goes_to_the_retry_too(open_api, do, is_lost):
    api = open_api({"faults": [{"route": "stream", "after_events": 2, "do": do}]}, dialect="service")
    run = api.start()
    api.http.get(f"/v1/operations/{run}/stream")
    assert (api.start() == run) is is_lost


def test_garble_and_html(open_api):
    api = faulty(open_api, {"times": 1, "do": "garble"}, {"do": "html", "status": 504})
    garbled, page = api.http.get(AUDIT), api.http.get(AUDIT)
    with pytest.raises(json.JSONDecodeError):
        garbled.json()
    assert (garbled.status_code, page.status_code, page.headers["content-type"]) == (200, 504, "text/html")
    assert api.mock.findings() == []


@pytest.mark.parametrize("after", [0, 3])
@pytest.mark.parametrize("do", ["drop", "close"])
def test_a_stream_ends_early_and_the_run_goes_on(open_api, do, after):
    api = faulty(open_api, {"route": "stream", "do": do, "after_events": after})
    run, seen, was_cut = api.start(), [], False
    try:
        with api.stream(run) as events:
            for event in events:
                seen.append(event)
    except httpx.RemoteProtocolError:
        was_cut = True
    assert (len(seen), was_cut, api.status(run)["status"]) == (after, do == "drop", "completed")


def test_split_cuts_frames_inside_a_character(open_api):
    api = faulty(open_api, {"route": "stream", "do": "split", "after_events": 1}, **script(answer={"content": "5 €"}))
    assert api.ask().content == "5 €"
    run = api.mock.runs()[0]["operation_id"]
    with api.http.stream("GET", f"/v1/operations/{run}/stream") as response:
        pieces = list(response.iter_raw())
    assert any(piece.endswith("€".encode()[:1]) for piece in pieces)
    assert any(piece.endswith(b"\r") for piece in pieces)


def test_faults_print_no_traceback(spawn, tmp_path):
    dos = ["drop", "lose_reply", "garble", "html"]
    (tmp_path / "s.yaml").write_text(json.dumps({"faults": [{"times": 1, "do": do} for do in dos] + [{"status": 500}]}))
    served = spawn("serve", "s.yaml")
    for do in [*dos, "500"]:
        try:
            served.http.get(AUDIT)
        except httpx.RemoteProtocolError:
            assert do in dos[:2]
        assert served.read_until("fault:").split("fault: ")[1].startswith(do)
    assert served.stop()[1] == ""


def test_rate_limits_slide_on_the_simulated_clock(open_api):
    api = open_api({"rate_limits": True}, speed="manual")
    first = api.http.get(RUN)
    assert (first.headers["x-ratelimit-remaining"], "x-ratelimit-reset" in first.headers) == ("14", False)
    api.mock.advance("30s")
    assert [api.http.get(RUN, headers=api.key("member")).status_code for _ in range(15)] == [200] * 14 + [429]
    refused = api.sync()
    assert refused.json()["detail"] == "Rate limit exceeded for graph operator operations."
    assert (refused.headers["retry-after"], refused.headers["x-ratelimit-reset"]) == ("60", "1768473090")
    assert api.http.get(CREDITS).headers["x-ratelimit-category"] == "graph_read"
    api.mock.advance("30s")
    assert [api.http.get(RUN).status_code for _ in range(2)] == [200, 429]


@pytest.mark.parametrize(
    ("path", "tier", "allowed"),
    [
        (RUN, "ladybug-large", 30),
        (CREDITS, "ladybug-standard", 120),
        (AUDIT, "ladybug-xlarge", 200),
        (STATUS.replace("status", "stream"), "ladybug-large", 5),
    ],
)
def test_at_instant_a_429_ends_the_window(open_api, path, tier, allowed):
    api = open_api({"rate_limits": True, "graphs": [{"id": LEDGER, "tier": tier}]})
    refused = [api.http.get(path).status_code == 429 for _ in range(allowed + 2)]
    assert refused == [False] * allowed + [True, False]


def test_the_sixth_open_stream_gets_an_error_event(open_api):
    api = open_api({"rate_limits": True, **script({"hold": "h"})})
    run = api.start()
    with ExitStack() as stack:
        for _ in range(5):
            stack.enter_context(api.stream(run))
        api.mock.advance("1m")
        events = api.events(run)
    assert (names(events), events[1][1]) == (
        ["connected", "error"],
        {"error": "Too many concurrent SSE connections (limit: 5)"},
    )


def test_nth_counts_every_request_whatever_other_faults_do(open_api):
    api = faulty(
        open_api,
        {"route": "audit", "nth": 1, "status": 500},
        {"route": "audit", "nth": 2, "status": 503},
        {"route": "listGraphMutations", "nth": 4, "for_good": True, "status": 429},
    )
    api.http.get(CREDITS)
    assert [api.http.get(AUDIT).status_code for _ in range(6)] == [500, 503, 200, 429, 429, 429]


def test_a_fault_can_pick_an_operator(open_api):
    api = faulty(open_api, {"route": "run", "operator": "author", "status": 503})
    assert [api.sync(path=path).status_code for path in (RUN, f"{RUN}/author", f"{RUN}/analyst")] == [200, 503, 200]


def test_a_run_starts_though_its_reply_is_a_504_or_never_comes(open_api):
    api = faulty(open_api, {"route": "run", "nth": 1, "do": "gateway_timeout"}, {"route": "run", "do": "hold_reply"})
    reply = api.sync("One")
    assert (reply.status_code, reply.headers["content-type"], len(api.mock.runs())) == (504, "text/html", 1)
    with pytest.raises(httpx.ReadTimeout):
        api.http.post(RUN, json={"message": "Two"}, timeout=httpx.Timeout(20, read=0.2))
    api.mock.wait_for_requests(2)
    assert len(api.mock.runs()) == 2


@pytest.mark.parametrize(
    ("outcome", "status", "writes"),
    [
        ("fail", "failed", 0),
        ("fail_after_writes", "failed", 1),
        ("cancel", "cancelled", 0),
        ("ask", "awaiting_input", 0),
        ("slow", "completed", 0),
    ],
)
def test_an_outcome_decides_how_a_run_ends(open_api, dialect, outcome, status, writes):
    api = faulty(open_api, {"route": "run", "nth": 1, "outcome": outcome}, dialect=dialect)
    last, next_run = api.poll(api.start())[-1], api.poll(api.start("Another"))[-1]
    assert (last["status"], len(last.get("writes") or ()), next_run["status"]) == (status, writes, "completed")
    assert [finding for finding in api.mock.findings() if finding.side != "client"] == []


def test_a_run_can_be_slow_expire_or_be_held(open_api):
    outcomes = ({"route": "run", "nth": nth, "outcome": each} for nth, each in enumerate(("slow", "expire", "hold"), 1))
    api = faulty(open_api, *outcomes)
    assert api.sync("One").status_code == 202
    assert api.http.get(f"/v1/operations/{api.start('Two')}/status").status_code == 404
    held = api.start("Three")
    assert [api.status(held)["status"] for _ in range(20)][-1] == "running"
    api.mock.release(operation_id=held)
    assert api.poll(held)[-1]["status"] == "completed"


@pytest.mark.parametrize(("outcome", "flag"), [("ceiling", "hit_credit_ceiling"), ("step_limit", "hit_step_limit")])
def test_a_flagged_answer_differs_from_a_whole_one_in_its_flags_alone(open_api, dialect, outcome, flag):
    whole = faulty(open_api, dialect=dialect).sync().json()
    flagged = faulty(open_api, {"route": "run", "outcome": outcome}, dialect=dialect).sync().json()
    assert (whole["metadata"][flag], flagged["metadata"][flag]) == (False, True)
    assert (flagged["content"], flagged["tokens_used"]) == (whole["content"], whole["tokens_used"])


@pytest.mark.parametrize("kind", ["nullify", "omit", "extend"])
def test_a_variation_changes_replies_and_keeps_the_contract(open_api, dialect, kind):
    def talk(api):
        run = api.start()
        return [api.sync("Sync").json(), api.events(run), api.status(run), api.http.get(AUDIT).json()]

    varied = faulty(open_api, {"do": kind}, dialect=dialect)
    assert all(one != other for one, other in zip(talk(varied), talk(faulty(open_api, dialect=dialect)), strict=True))
    for exchange in varied.mock._commands.sandboxes.by_name[varied.mock.name].journal.exchanges():
        exchange.fault = None
        # An unknown field is just what a later version of the contract would add.
        assert kind == "extend" or {finding.side for finding in judge(exchange, dialect).findings} <= {"client"}


def test_short_times_lose_only_a_fraction_that_is_zero(open_api):
    times = ["2026-01-10T10:00:00.250000Z", "2026-01-10T10:00:00Z"]
    graph = {"id": "*", "audit": {"generate": 0, "entries": [{"occurred_at": time} for time in times]}}
    api = faulty(open_api, {"do": "short_times"}, graphs=[graph])
    assert [entry["occurred_at"] for entry in api.http.get(AUDIT).json()["entries"]] == times


def test_a_variation_can_name_its_fields(open_api):
    reply = faulty(open_api, {"route": "run", "do": "nullify", "fields": ["metadata"]}).sync().json()
    assert (reply["metadata"], reply["tokens_used"] is None) == (None, False)
