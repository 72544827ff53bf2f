"""Run with: pytest examples/python --mockserver-dialect=both"""

from contextlib import closing

import pytest
from client import Client, GaveUp


@pytest.fixture
def client(mockserver):
    with closing(Client(mockserver.url, mockserver.api_key, mockserver.graph_id)) as client:
        yield client


def test_gets_an_answer(client, mockserver):
    assert "$89.5 billion" in client.ask("What was Apple's revenue in Q4 2023?").content
    [request] = mockserver.requests("autoSelectOperator")
    assert request.json == {"message": "What was Apple's revenue in Q4 2023?"}


@pytest.mark.mockserver("credit-ceiling")
def test_marks_a_partial_answer(client):
    assert client.ask("Compare five quarters").is_partial


@pytest.mark.mockserver("stream-drop")
def test_survives_a_cut_stream(client):
    assert not client.ask("How are we doing?").is_partial


@pytest.mark.mockserver("stream-duplicates")
def test_shows_each_step_once(client):
    steps = []
    client.ask("How are we doing?", steps.append)
    assert len(steps) == len(set(steps)) > 2


@pytest.mark.mockserver("lost-reply")
def test_does_not_pay_twice(client, mockserver):
    with pytest.raises(GaveUp, match="unknown"):
        client.ask("How are we doing?")
    assert len(mockserver.runs()) == 1


def test_retries_a_page_of_the_audit_log(client, mockserver):
    mockserver.add_fault(route="audit", skip=1, times=1, status=500)
    assert len(list(client.audit())) == 240
