"""Cypher queries: scripted rows, and made-up ones that fit the RETURN clause."""

import pytest
from hypothesis import given
from hypothesis import strategies as st
from robosystems_client.api.query import execute_cypher
from robosystems_client.models import CypherStatementRequest

from mockserver.simulation.cypher import Statement
from tests.support import LEDGER

COMPANIES = "MATCH (c:Company) RETURN c.name, c.revenue AS revenue LIMIT 3"


def query(api, text=COMPANIES, graph=LEDGER, headers=None, **body):
    return api.http.post(f"/v1/graphs/{graph}/query/cypher", json={"query": text, **body}, headers=headers)


def test_the_sdks_three_ways_to_query(open_api, dialect):
    api = open_api(dialect=dialect)
    result = api.sdk.query.query(LEDGER, COMPANIES)
    assert (result.columns, result.row_count) == (["c.name", "revenue"], 3)
    assert [type(value) for value in result.data[0].values()] == [str, float]
    assert list(api.sdk.query.stream_query(LEDGER, COMPANIES)) == result.data
    parsed = execute_cypher.sync(LEDGER, client=api.generated, body=CypherStatementRequest(COMPANIES))
    assert "made up" in parsed["mock_notice"]
    assert api.mock.findings() == []


def test_made_up_rows_follow_the_seed_the_text_and_the_parameters(open_api):
    api = open_api()
    rows = query(api).json()["data"]
    assert query(open_api(), COMPANIES.replace(" RETURN", "\n  RETURN")).json()["data"] == rows
    assert rows not in (query(open_api(seed=1)).json()["data"], query(api, parameters={"a": 1}).json()["data"])


@pytest.mark.parametrize(
    ("text", "columns", "count"),
    [
        ("MATCH (n) RETURN count(n)", ["count(n)"], 1),
        (
            "match (n) return distinct n.name as `a b`, coalesce(n.a, n.b) order by 1 limit $n",
            ["a b", "coalesce(n.a, n.b)"],
            2,
        ),
        ("MATCH (a)-[r:OWNS]->(b) RETURN *", ["a", "r", "b"], 5),
        ("MATCH (n {name: 'RETURN x, y'}) // RETURN z\nRETURN n.limit;", ["n.limit"], 5),
        ("CALL { MATCH (m) RETURN m } RETURN {a: 1, b: 2} AS pair LIMIT 100", ["pair"], 5),
        ("RETURN 1 AS one", ["one"], 1),
        ("MATCH (n) RETURN n LIMIT 0", [], 0),
    ],
)
def test_rows_fit_the_return_clause(api, text, columns, count):
    reply = query(api, text, parameters={"n": 2}).json()
    assert (reply["columns"], reply["row_count"], len(reply["data"])) == (columns, count, count)


@given(st.lists(st.sampled_from([*"()[]{},.*'\"`$:;\\-1n", "RETURN", "AS", "LIMIT", "DISTINCT", "MATCH", "/*", "//"])))
def test_any_text_gives_rows_or_none(words):
    for text in (" ".join(words), "RETURN " + "".join(words)):
        assert len(Statement(text).made_up_rows("key", {"n": -1})) <= 5


def test_scripted_rows_go_by_text_and_parameters(open_api):
    rules = [
        {"when": {"query": "MATCH  (c:company)", "parameters": {"ticker": "AAPL"}}, "rows": [{"name": "Apple"}]},
        {"when": {"query": {"equals": "RETURN nothing"}}, "rows": []},
        {"when": {"query": {"regex": "^BAD"}}, "error": {"detail": "Parser exception"}},
    ]
    api = open_api({"queries": rules})
    reply = query(api, parameters={"ticker": "AAPL", "more": 1}).json()
    assert (reply["data"], reply["columns"], "mock_notice" in reply) == ([{"name": "Apple"}], ["name"], False)
    assert "mock_notice" in query(api, parameters={"ticker": "MSFT"}).json()
    assert "wants parameters to include" in api.mock.requests()[-1].nearest_miss["reasons"][0]
    assert query(api, "RETURN\nnothing").json()["columns"] == []
    refused = query(api, "BAD")
    assert (refused.status_code, refused.json()["detail"]) == (400, "Parser exception")


def test_a_slow_query_times_out(api):
    api.mock.add_query(rows=[{"a": 1}], takes="10s")
    assert [query(api, timeout=timeout).status_code for timeout in (9, 10)] == [408, 200]
    assert api.mock.state()["now"].startswith("2026-01-15T10:30:19")
    assert api.mock.findings() == []


def test_only_a_writer_on_a_subgraph_may_write(api):
    create, subgraph = "CREATE (n:Note {set: 'x'})", f"{LEDGER}_dev"
    replies = [query(api, create), query(api, create, subgraph, api.key("viewer")), query(api, create, subgraph)]
    assert [reply.status_code for reply in replies] == [403, 403, 200]
    assert query(api, "MATCH (n:Set {delete: 'CREATE'}) RETURN n.set AS merge").status_code == 200


def test_a_query_past_the_limit(api):
    assert query(api, "(" * 50_001).json()["detail"][0]["type"] == "string_too_long"
    assert query(api, "RETURN " + "(" * (50_000 - 7)).status_code == 200
