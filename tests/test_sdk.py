"""The main job: the unchanged official SDK over a real socket, in both dialects."""

from datetime import UTC, datetime

import pytest
from robosystems_client.api.credits_ import get_credit_summary, list_credit_transactions
from robosystems_client.api.graph_audit import list_graph_mutations
from robosystems_client.api.graphs import get_graphs
from robosystems_client.api.operations import resume_operation
from robosystems_client.api.operator import auto_select_operator, get_operator_metadata, list_operators
from robosystems_client.api.status import get_service_status
from robosystems_client.clients.operator_client import OperatorRunError
from robosystems_client.models import OperationResumeRequest, OperatorRequest, ResponseMode
from robosystems_client.types import UNSET

from tests.support import APPLE, LEDGER, Api, script


@pytest.fixture
def api(open_api, dialect):
    return open_api(dialect=dialect)


def test_sync_answer(api, dialect):
    body = OperatorRequest(APPLE)
    reply = auto_select_operator.sync_detailed(LEDGER, client=api.generated, body=body, mode=ResponseMode.SYNC)
    assert reply.status_code == 200
    assert "$89.5 billion" in reply.parsed.content
    assert (reply.parsed.confidence_score, reply.parsed.execution_time) == (0.92, 3.45)
    assert reply.parsed.operator_used == {"reference": "analyst", "service": "Analyst Operator"}[dialect]


def test_follows_a_202_through_the_stream(api):
    progress = []
    result = api.ask(APPLE, on_progress=lambda *step: progress.append(step))
    assert "$89.5 billion" in result.content
    assert progress == [("Thinking...", 20), ("Working (step 2)...", 30), ("Working (step 3)...", 40), ("Done", 100)]
    assert [request.status for request in api.mock.requests()] == [202, 200]
    assert api.mock.findings() == []


def test_polls_every_state(api):
    run = api.start(APPLE)
    seen = [api.sdk.operations.get_operation_status(run) for _ in range(5)]
    assert [status["status"] for status in seen] == ["pending", "running", "running", "running", "completed"]
    assert "$89.5 billion" in seen[-1]["result"]["content"]


def test_cancels(api):
    run = api.start()
    assert api.sdk.operations.cancel_operation(run)
    assert not api.sdk.operations.cancel_operation(run)
    assert api.sdk.operations.get_operation_status(run)["status"] == "cancelled"
    assert get_credit_summary.sync(LEDGER, client=api.generated).consumed_this_month == 0


def test_cancels_in_mid_stream(open_api, dialect):
    api = open_api("stuck-run", dialect=dialect)

    def cancel(*_):
        assert api.sdk.operations.cancel_operation(api.mock.runs()[0]["operation_id"])

    with pytest.raises(OperatorRunError) as raised:
        api.ask(on_progress=cancel)
    assert raised.value.status == "cancelled"


def test_resumes(open_api, dialect):
    api = open_api(script({"ask": "Go on?"}), dialect=dialect)

    def answer_when_asked(message, _):
        if "waiting for input" in message:
            body = OperationResumeRequest.from_dict({"input": {"approved": True}})
            run = api.mock.runs()[0]["operation_id"]
            assert resume_operation.sync_detailed(run, client=api.generated, body=body).status_code == 202

    assert api.ask(on_progress=answer_when_asked).content == "Done."


def test_reads_credits(api):
    spent = api.ask(APPLE, wait="sync").metadata["credits_consumed"]
    summary = get_credit_summary.sync(LEDGER, client=api.generated)
    assert (spent, summary.consumed_this_month, summary.current_balance) == (21.89, 21.89, 999_978.11)
    listing = list_credit_transactions.sync(LEDGER, client=api.generated)
    assert [row.amount for row in listing.transactions] == [-9.24, -7.26, -5.39]


def test_walks_every_audit_page(api, dialect):
    api.ask("Add a vendor", operator="author")
    entries, cursor = [], UNSET
    while cursor is not None:
        page = list_graph_mutations.sync(LEDGER, client=api.generated, cursor=cursor)
        entries, cursor = entries + page.entries, page.next_cursor
    assert len({entry.id for entry in entries}) == len(entries) == 242
    assert [entry.operation_name for entry in entries[:2]] == ["remember", "create-agent"]
    assert ("pending" in {entry.status.value for entry in entries}) == (dialect == "service")
    assert api.mock.findings() == []


def test_reads_the_other_routes(api):
    client = api.generated
    assert list(list_operators.sync(LEDGER, client=client).operators.to_dict()) == ["analyst", "mapping", "author"]
    assert list_operators.sync(LEDGER, client=client, capability="financial_analysis").total == 1
    assert get_operator_metadata.sync(LEDGER, "cypher", client=client).name == "Analyst Operator"
    graphs = get_graphs.sync(client=client)
    assert (graphs.selected_graph_id, len(graphs.graphs)) == (None, 4)
    assert get_service_status.sync(client=client).timestamp == datetime(2026, 1, 15, 10, 30, tzinfo=UTC)
    assert api.mock.findings() == []


def test_query_is_caught_sending_null(api):
    with pytest.raises(Exception, match="Operator execution failed"):
        api.sdk.operator.query(LEDGER, APPLE)
    found = {finding.pointer: finding for finding in api.mock.findings()}
    assert set(found) == {"/enable_rag", "/force_extended_analysis"}
    assert (found["/enable_rag"].value, found["/enable_rag"].remedy[:20]) == ("null", "Leave enable_rag out")
    assert "--lenient" in api.mock.requests()[0].note


def test_lenient_serves_query_and_still_records_the_finding():
    from mockserver import MockServer

    with MockServer(lenient=True) as mock, Api(mock) as api:
        assert "$89.5 billion" in api.sdk.operator.query(LEDGER, APPLE).content
        assert api.rules_broken() == ["request-schema"] * 2
        assert api.sync(None).status_code == api.sync(enable_rag="maybe").status_code == 422
