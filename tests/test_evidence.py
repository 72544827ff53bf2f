"""What a check could not see is counted and shown, and an export gives the verdict that the live journal gives."""

import json
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mockserver import limits
from mockserver.contract.exchange import Exchange
from mockserver.traffic.evidence import Evidence
from mockserver.traffic.formats import as_json, render
from mockserver.traffic.har.check import HarError
from mockserver.traffic.har.parser import parse_entry
from mockserver.traffic.har.reader import exchange_of
from mockserver.traffic.har.writer import har_of_journals
from mockserver.traffic.journal import Journal
from mockserver.traffic.quick_replies import is_plainly_valid
from mockserver.traffic.replies import check_reply
from mockserver.traffic.report import Report, merged
from mockserver.traffic.rules import opt_in_rules
from tests.proxies import RunningProxy
from tests.support import APPLE, AUDIT, CREDITS, LEDGER, RUN, Api, http_client
from tests.test_fuzz import mutate_entries
from tests.test_har import check as check_text
from tests.test_har import entry, har
from tests.test_rules import attempt, check, rules_in


def snapshot_of(mock):
    with mock._commands.using(mock.name) as sandbox:
        return sandbox.journal.snapshot()


def last_line(report, strict=False):
    return render(report, "text", strict).splitlines()[-1]


def comparable(report):
    """The report with every rule on, less what differs by design: a file numbers its entries and says it lacks some."""
    data = as_json(report.select(enable=opt_in_rules()), strict=True)
    places = ("rule", "operation", "location", "pointer", "kind", "count", "message", "remedy")
    findings = sorted(json.dumps([finding[name] for name in places]) for finding in data["findings"])
    gaps = [gap for gap in data["missing_evidence"] if "is incomplete" not in gap]
    return {**data, "findings": findings, "missing_evidence": gaps}


REQUESTS = [
    ("POST", RUN, {"json": {"message": "Hello"}}),
    ("POST", f"{RUN}?mode=sync", {"json": {"message": "Hello"}}),
    ("POST", f"{RUN}/author?mode=sync", {"json": {"message": APPLE, "password": "short"}}),
    ("POST", RUN, {"json": {"message": "Hello", "maxCredits": 1, "mode": "streaming"}}),
    ("POST", RUN, {"content": b'{"message": "\xe9",}', "headers": {"Content-Type": "application/json"}}),
    ("POST", RUN, {"content": b""}),
    ("POST", "/v1/auth/login", {"json": {"email": "admin@example.com", "password": "short"}}),
    ("POST", f"/v1/graphs/{LEDGER}/operations/remember", {"json": {"text": "A note"}}),
    ("POST", f"/v1/graphs/{LEDGER}/operations/remember", {"json": {"text": "A"}, "headers": {"Idempotency-Key": "a"}}),
    ("POST", f"/v1/graphs/{LEDGER}/operations/create-backup", {"json": {}}),
    ("POST", f"/v1/graphs/{LEDGER}/query/cypher", {"json": {"query": "RETURN 1 AS password"}}),
    ("POST", "/v1/auth/refresh", {}),
    ("GET", f"/v1/graphs/{LEDGER}/audit/runs/{{run}}", {}),
    *(("GET", f"/v1/operations/{{run}}/{part}", {}) for part in ("status", "status", "stream", "stream?token=a+b")),
    ("DELETE", "/v1/operations/{run}", {}),
    ("GET", AUDIT, {}),
    ("GET", f"{AUDIT}?cursor={{cursor}}", {}),
    ("GET", f"{AUDIT}?limit=0&api_key=x", {}),
    ("GET", CREDITS, {}),
    ("GET", "/v1/v1/graphs", {}),
    ("GET", "/v1/orgs/12", {}),
    ("GET", "/favicon.ico", {}),
    ("OPTIONS", RUN, {}),
]
FAULTS = [
    *({"status": status} for status in (401, 402, 404, 429, 500, 504)),
    *({"do": kind} for kind in ("drop", "lose_reply", "gateway_timeout", "html", "garble", "omit", "extend")),
    *({"route": "stream", "do": kind, "after_events": 2} for kind in ("close", "drop", "duplicate")),
    *({"route": "run", "outcome": outcome} for outcome in ("fail_after_writes", "cancel", "expire", "ask")),
]
steps = st.tuples(st.sampled_from(REQUESTS), st.integers(1, 4), st.sampled_from([None] * 20 + FAULTS))


@settings(max_examples=30)
@given(st.lists(steps, max_size=10), st.sampled_from([2, 5, 10_000]), st.sampled_from(["reference", "service"]))
def test_the_export_gives_the_live_verdict(server, steps, kept, dialect):
    with pytest.MonkeyPatch.context() as patch, server.sandbox(dialect=dialect) as mock, Api(mock) as api:
        patch.setattr(limits, "JOURNAL_ENTRIES", kept)
        known = {"run": "op_" + "0" * 26, "cursor": "none"}
        for (method, path, sent), times, fault in steps:
            if fault:
                mock.add_fault(fault, times=times)
            for _ in range(times):
                reply = attempt(api, method, path.format(**known), **sent)
                if reply and reply.status_code < 300 and reply.text.endswith("}") and not fault:
                    fields = reply.json()
                    known = {"run": fields.get("operation_id", known["run"]), "cursor": fields.get("next_cursor")}
        snapshot = snapshot_of(mock)
    assert comparable(check(har_of_journals([snapshot]))) == comparable(snapshot.report())


def test_each_life_of_a_sandbox_is_a_series_of_its_own(api):
    lives = []
    for _ in range(2):
        api.start()
        lives.append(snapshot_of(api.mock))
        api.mock.reset()
    report = check(har_of_journals(lives))
    assert [(finding.rule, finding.count) for finding in report.findings] == [("abandoned-run", 2)]


@pytest.fixture
def overflowed(api, monkeypatch):
    """Makes the export of a journal that has dropped its first two requests."""

    def export(**first):
        monkeypatch.setattr(limits, "JOURNAL_ENTRIES", 1)
        run = api.http.post(RUN, json={"message": "Hello", **first}).json().get("operation_id")
        api.http.get(CREDITS)
        api.cancel(run) if run else api.http.get(CREDITS)
        return api.mock.har()

    return export


def test_the_findings_of_dropped_entries_count(overflowed):
    report = check(overflowed(max_credits="lots"))
    assert (rules_in(report), report.counts["checked"], report.counts["dropped"]) == (["request-schema"], 3, 2)
    assert "is incomplete: the journal had dropped 2 requests" in render(report, "text", False)


def test_an_incomplete_file_never_reads_passed(overflowed):
    exported = overflowed()
    assert last_line(check(exported), strict=True).startswith("Partly checked: 3 requests checked")
    del exported["log"]["_carried"]
    assert last_line(check(exported)).startswith("Failed: 1 request checked. test.har is incomplete")


@pytest.mark.parametrize("damage", [{"findings": [{"rule": "from-a-later-version"}]}, {"counts": []}, {"gaps": None}])
def test_a_carried_report_that_cant_be_read_is_not_left_out(overflowed, damage):
    exported = overflowed()
    exported["log"]["_carried"].update(damage)
    with pytest.raises(HarError, match=r"log\._carried can't be read"):
        check(exported)


def test_a_request_that_is_dropped_while_open_is_not_taken_for_lost(open_api, monkeypatch):
    api = open_api(speed="manual")
    monkeypatch.setattr(limits, "JOURNAL_ENTRIES", 1)
    with ThreadPoolExecutor(1) as pool:
        waiting = pool.submit(api.sync)
        api.mock.wait_for_requests(1)
        api.http.get(CREDITS)
        api.mock.advance("45s")
        assert waiting.result().status_code == 200
    api.cancel(api.start())
    assert api.rules_broken() == []


def test_our_own_export_is_checked_on_every_host(api):
    api.http.get("/v1/graphs", headers={"Host": "client.test", "Authorization": f"Bearer {api.mock.api_key}"})
    api.http.get(AUDIT)
    assert rules_in(check(api.mock.har())) == ["key-as-bearer"]


@pytest.mark.parametrize("path", [AUDIT, "/v1/orgs"])
def test_a_request_to_an_unknown_sandbox_fails_the_check(server, path):
    server.reset()
    with http_client(server.url) as client:
        client.get(AUDIT, headers=server.headers)
        client.get(path, headers={"X-API-Key": "k~rate-limted"})
    [finding], exported = server.findings(), server.har()
    server.reset()
    assert (finding.rule, finding.exchanges) == ("unknown-sandbox", [2])
    assert 'named "rate-limted". Nearest: rate-limited' in finding.remedy
    assert [each.remedy for each in check(exported).findings] == [finding.remedy]
    assert last_line(check(exported)).startswith("Failed: 2 requests checked (1 sent to an unknown sandbox)")


@pytest.mark.parametrize("suffix", ["rate-limted", "rate-limited~not a name"])
def test_a_proxy_and_a_browser_see_an_unknown_sandbox_too(server, suffix):
    server.reset()
    with RunningProxy(server.url) as proxy:
        proxy.http.get(AUDIT, headers=server.headers)
        proxy.http.get(AUDIT, headers={"X-API-Key": f"k~{suffix}"})
    entries = server.har()["log"]["entries"]
    server.reset()
    plain = [{name: value for name, value in each.items() if not name.startswith("_")} for each in entries]
    assert rules_in(proxy.report()) == rules_in(check_text(har(*plain))) == ["unknown-sandbox"]


def test_routes_that_are_not_emulated_are_listed_with_counts(api):
    for path in ("/v1/orgs/17", "/v1/orgs/18", f"/v1/graphs/{LEDGER}/backups"):
        api.http.get(path)
    for report in (snapshot_of(api.mock).report(), check(api.mock.har())):
        assert as_json(report)["skipped_routes"] == {
            "routes that aren't emulated": {"GET /v1/orgs/{id}": 2, "GET /v1/graphs/{graph_id}/backups": 1}
        }
        assert "GET /v1/orgs/{id}" in render(report, "text", False)
        assert last_line(report).startswith("Failed") and "stubs" in last_line(report)


def test_the_list_of_skipped_routes_is_bounded():
    report = check_text(har(entry(), *(entry(f"/v1/thing-{number}") for number in range(250))))
    assert (len(report.skipped), sum(report.skipped.values())) == (201, 250)


UNREACHED = entry(status=502, response={"headers": [{"name": "X-Mock-Error", "value": "No upstream."}]})


@pytest.mark.parametrize("unanswered", [UNREACHED, entry(status=0, content={})], ids=["proxy", "browser"])
def test_a_check_that_compared_no_reply_fails(unanswered):
    report = check_text(har(unanswered, unanswered))
    assert last_line(report).startswith("Failed") and "No reply was compared" in last_line(report)
    assert "No reply was compared" in render(report, "junit", False).partition("<failure")[2][:100]


def test_an_upstream_that_was_down_for_a_while_fails_a_strict_check():
    report = check_text(har(entry(), UNREACHED))
    assert [last_line(report, strict).partition(":")[0] for strict in (False, True)] == ["Partly checked", "Failed"]


def test_a_report_survives_another_process_and_a_merge(api):
    api.sync(maxCredits=1)
    api.http.get("/v1/orgs")
    report = snapshot_of(api.mock).report().select(enable=["unscripted-run"])
    report.add_gap("The command was interrupted.")
    again = Report.from_data(json.loads(json.dumps(report.as_data())))
    assert as_json(again) == as_json(report)
    both = merged([report, again])
    assert [(each.rule, each.count) for each in both.findings] == [("unknown-field", 2), ("unscripted-run", 2)]
    assert last_line(both).endswith("The command was interrupted.")


def test_what_nothing_met_is_a_finding_once_enabled(open_api):
    api = open_api({"faults": [{"route": "audit", "status": 500}, {"route": "credits", "status": 500}]})
    api.mock.add_run(name="never asked", when={"message": "Goodbye"}, answer={"content": "Bye"})
    api.http.get(CREDITS)
    report = check(api.mock.har())
    messages = sorted(finding.message for finding in report.select(enable=["unused-rule"]).findings)
    assert (report.findings, len(messages), "audit" in messages[0], "never asked" in messages[1]) == ([], 2, True, True)


def test_each_request_has_its_own_findings(api):
    for body in (b'{"message": "x",}', b'{"message": "x'):
        api.http.post(RUN, content=body, headers={"Content-Type": "application/json"})
    api.start()
    report, by_request = snapshot_of(api.mock).report_by_request()
    assert [finding.count for finding in report.findings] == [2, 1]
    assert by_request[1][0].remedy != by_request[2][0].remedy
    assert [finding.rule for finding in by_request[3]] == ["abandoned-run"]


def test_a_journal_loses_nothing_between_threads(monkeypatch):
    monkeypatch.setattr(limits, "JOURNAL_ENTRIES", 20)
    journal, start = Journal(), threading.Barrier(4)

    def send_and_check():
        start.wait()
        for number in range(100):
            exchange = Exchange("GET", f"{AUDIT}?page=2", {}, 0)
            exchange.is_open = True
            journal.close(journal.open(exchange, None))
            if number % 10 == 0:
                report = journal.snapshot().report()
                assert report.findings[0].count == report.counts["checked"]

    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-6)
    try:
        with ThreadPoolExecutor(4) as pool:
            for done in [pool.submit(send_and_check) for _ in range(4)]:
                done.result()
    finally:
        sys.setswitchinterval(interval)
    assert (journal.snapshot().report().findings[0].count, journal.total, len(journal.entries)) == (400, 400, 20)
    assert journal.estimated_bytes == sum(entry.estimated_bytes for entry in journal.entries)


@pytest.fixture(scope="module")
def replies(server):
    with server.sandbox() as mock, Api(mock) as api:
        api.sync(max_credits=3)
        run = api.start("Add a vendor", f"{RUN}/author")
        api.events(run)
        api.status(run)
        api.cancel(run)
        api.sync(max_credits="lots")
        for path in (f"{AUDIT}?limit=2", CREDITS, f"{CREDITS}/transactions?limit=1", RUN, "/v1/graphs"):
            api.http.get(path)
        mock.add_fault(times=1, status=429)
        api.sync()
        return [each | {"_fault": None} for each in mock.har()["log"]["entries"]]


@settings(max_examples=200)
@given(data=st.data(), dialect=st.sampled_from([None, "reference", "service"]))
def test_the_quick_check_accepts_no_reply_that_schemathesis_refuses(replies, data, dialect):
    [changed] = mutate_entries([data.draw(st.sampled_from(replies))], data)
    try:
        exchange = exchange_of(parse_entry("a.har", 0, json.dumps(changed).encode()))
    except ValueError:
        return
    if exchange.operation and is_plainly_valid(Evidence(exchange, exchange.operation, dialect, False)):
        assert check_reply(exchange, exchange.operation, dialect) == []


def test_right_replies_are_checked_without_loading_schemathesis(replies, tmp_path):
    (tmp_path / "a.har").write_text(har(*replies))
    program = """if True:
        import pathlib, sys
        from mockserver.traffic.har.check import check_file
        print(check_file(pathlib.Path("a.har"), "reference").counts["checked"], "schemathesis" in sys.modules)
    """
    done = subprocess.run([sys.executable, "-c", program], cwd=tmp_path, capture_output=True, text=True)
    assert done.stdout.split() == [str(len(replies)), "False"], done.stderr
