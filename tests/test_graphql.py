"""GraphQL from the installed SDK's schema, and from a small one with what that lacks."""

import inspect
import json
import logging
import re

import graphql
import pytest
from robosystems_client.clients.investor_client import InvestorClient
from robosystems_client.clients.ledger_client import LedgerClient
from robosystems_client.clients.library_client import LibraryClient
from robosystems_client.graphql.client import GraphQLError

from mockserver import MockServer, ScenarioError
from tests.support import LEDGER, http_client

ENDPOINT = f"/extensions/{LEDGER}/graphql"
SDK_METHODS = [
    pytest.param(client, name, id=f"{client.__name__}.{name}")
    for client in (LedgerClient, LibraryClient, InvestorClient)
    for name, method in inspect.getmembers(client, inspect.isfunction)
    if not name.startswith("_") and re.search(r"\b[A-Z_]+_GQL\b", inspect.getsource(method))
]
PETS = """
interface Pet { id: ID!, name: String! }
type Cat implements Pet { id: ID!, name: String!, lives: Int!, friend: Cat, kittens: [Cat!]! }
type Dog implements Pet { id: ID!, name: String!, tricks: [String!]! }
input NewCat { name: String! }
type Query { pets(limit: Int): [Pet!]!, cat: Cat }
type Mutation { adopt(input: NewCat!): Cat! }
"""


@pytest.fixture
def ledger(open_api):
    return lambda **scenario: open_api({"graphql": "sdk", **scenario})


@pytest.fixture
def pets(open_api, tmp_path):
    (tmp_path / "pets.graphql").write_text(PETS)
    return lambda **scenario: open_api({"graphql": str(tmp_path / "pets.graphql"), **scenario})


def ask(api, query, **variables):
    reply = api.http.post(ENDPOINT, json={"query": query, "variables": variables})
    assert reply.status_code == 200, reply.text
    return reply.json()


def sdk_client(api, client=LedgerClient):
    return client({"base_url": api.url, "token": api.mock.api_key, "headers": {}})


def test_the_sdk_has_sixty_queries():
    assert len(SDK_METHODS) == 60


@pytest.mark.parametrize(("client", "name"), SDK_METHODS)
def test_each_query_of_the_sdk_gives_a_parsed_result(ledger, client, name):
    api = ledger()
    method = getattr(sdk_client(api, client), name)
    needed = [key for key, each in inspect.signature(method).parameters.items() if each.default is each.empty]
    known = {"graph_id": LEDGER, "period_start": "2025-11-01", "period_end": "2025-11-30"}
    assert method(**{key: known.get(key, "x_1") for key in needed})
    assert api.rules_broken() == []


def test_variables_fragments_and_aliases(ledger):
    query = """query($id: String!) { a: agent(id: $id) { ...F } b: agent(id: $id) { id n: name } }
        fragment F on Agent { name }"""
    data = ask(ledger(), query, id="agt_7")["data"]
    assert data["b"] == {"id": "agt_7", "n": data["a"]["name"]}


def test_pages_end_and_agree_with_look_ups(ledger):
    api = ledger()
    query = """query($at: Int) {
        transactions(limit: 7, offset: $at) { transactions { id amount } pagination { total hasMore } } }"""
    rows, page = [], {"pagination": {"hasMore": True}}
    while page["pagination"]["hasMore"]:
        page = ask(api, query, at=len(rows))["data"]["transactions"]
        rows += page["transactions"]
    assert len({row["id"] for row in rows}) == page["pagination"]["total"] > 7
    one = ask(api, "query($id: String!) { transaction(transactionId: $id) { id amount } }", id=rows[8]["id"])
    assert one["data"]["transaction"] == rows[8]


def test_items_agree_with_the_filters(ledger):
    query = (
        '{ transactions(type: "bill", startDate: "2024-02-01", endDate: "2024-02-29") { transactions { type date } } }'
    )
    rows = ask(ledger(), query)["data"]["transactions"]["transactions"]
    assert {(row["type"], row["date"][:7]) for row in rows} == {("bill", "2024-02")}


def test_a_text_takes_the_values_that_its_description_lists(ledger):
    rows = ask(ledger(), "{ journalEntries { entries { status } } }")["data"]["journalEntries"]["entries"]
    assert {row["status"] for row in rows} == {"draft", "posted", "reversed"}


def test_a_link_leads_back_to_the_mock(ledger):
    api = ledger()
    link = ask(api, '{ reportDownloadUrl(reportId: "r") { downloadUrl } }')["data"]["reportDownloadUrl"]["downloadUrl"]
    assert link.startswith(f"{api.url}/")
    assert [api.http.request(method, link).status_code for method in ("GET", "PUT")] == [200, 200]


def test_a_scenario_sets_the_values_that_matter(ledger):
    agents = [{"id": "agt_1", "name": "Acme"}, {"name": "Bolt", "email": None}]
    api = ledger(
        values={"Query.agents": agents, "Agent": {"source": "csv"}, "AccountList.accounts": [], "Query.entity": None}
    )
    rows = ask(api, "{ agents { name source email } }")["data"]["agents"]
    assert [(row["name"], row["source"], bool(row["email"])) for row in rows] == [
        ("Acme", "csv", True),
        ("Bolt", "csv", False),
    ]
    query = '{ agent(id: "agt_1") { name } agents(offset: 1) { name } entity { id } accounts { pagination { total } } }'
    assert ask(api, query)["data"] == {
        "agent": {"name": "Acme"},
        "agents": [{"name": "Bolt"}],
        "entity": None,
        "accounts": {"pagination": {"total": 0}},
    }


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("values:\n  Acount: {}", ':3: values.Acount: the GraphQL schema has no object type "Acount". Did you mean'),
        ("values:\n  Account.nme: x", 'Account has no field "nme". Did you mean "name"?'),
        (
            "values:\n  Query.agents:\n  - {}\n  - {name: 7}",
            ":5: values.Query.agents[1].name: 7 is not of the type String!",
        ),
        ("values: {Account: [1]}", "[1] is not of the type Account!"),
        (
            "stubs:\n- method: POST\n  path: /extensions/{g}/graphql\n  json:\n    data: {agents: null}",
            ":6: stubs[0].json.data.agents",
        ),
        ("stubs: [{method: POST, path: '/extensions/{g}/graphql', json: {agents: []}}]", "has data or errors"),
    ],
)
def test_values_and_stubs_are_checked_as_they_load(tmp_path, text, words):
    (tmp_path / "app.yaml").write_text(f"graphql: sdk\n{text}")
    with pytest.raises(ScenarioError) as refused:
        MockServer(tmp_path / "app.yaml")
    assert words in str(refused.value)


def test_a_stub_comes_first_and_may_hold_an_alias(ledger, caplog):
    with caplog.at_level(logging.WARNING):
        api = ledger(stubs=[{"method": "POST", "path": ENDPOINT, "times": 1, "json": {"data": {"helo": "Hi"}}}])
    assert 'Did you mean "hello"?' in caplog.text
    assert [ask(api, "{ helo: hello }")["data"]["helo"] == "Hi" for _ in range(2)] == [True, False]


def nested(levels):
    return "{ accountTree { roots { " + "children { " * (levels - 3) + "id" + " }" * levels


def doubling(levels):
    parts = (
        f"fragment F{n} on AccountTreeNode {{ a: children {{ ...F{n + 1} }} children {{ ...F{n + 1} }} }}"
        for n in range(levels)
    )
    return f"{{ accountTree {{ roots {{ ...F0 }} }} }} {' '.join(parts)} fragment F{levels} on AccountTreeNode {{ id }}"


@pytest.mark.parametrize(
    ("query", "words"),
    [
        ("{ agents { nme } }", "Cannot query field 'nme' on type 'Agent'. Did you mean 'name'"),
        ("{ agents ", "Syntax Error"),
        ("query($id: String!) { agent(id: $id) { id } }", "'$id'"),
        ("query A { hello } query B { hello }", "operation name"),
        ("mutation { hello }", "mutation"),
        ("{ agents(limit: 1001) { id } }", "limit must be between 1 and 1000"),
        ('{ trialBalance(startDate: "01/02/2025") { totalDebits } }', "cannot represent a Date"),
        pytest.param(nested(17), "exceeds maximum operation depth of 15", id="deep"),
        pytest.param(nested(600), "too deep", id="very deep"),
        pytest.param("{" + " ".join(f"a{n}: hello" for n in range(31)) + "}", "31 aliases found", id="aliases"),
        pytest.param("{" + "hello " * 2000 + "}", "2000 tokens", id="tokens"),
        pytest.param("{ hello } #" + "x" * 100_000, "100,000 characters", id="characters"),
        pytest.param(doubling(13), "10,000 fields", id="fragments"),
    ],
)
def test_an_error_comes_with_a_200_and_is_a_finding(ledger, query, words):
    api = ledger()
    assert words in ask(api, query)["errors"][0]["message"]
    [finding] = api.mock.findings()
    assert finding.rule == "graphql-error" and words in finding.message


def test_a_tree_ends(ledger):
    node = ask(ledger(), nested(16))["data"]["accountTree"]["roots"][0]
    assert node["children"][0]["children"] == []


def test_only_introspection_needs_no_credential(ledger):
    api = ledger()
    with http_client(api.url, {"X-Mock-Sandbox": api.mock.name}) as http:
        described = http.post(ENDPOINT, json={"query": graphql.get_introspection_query()}).json()
        refused = http.post(ENDPOINT, json={"query": "{ hello }"}).json()
    assert "accounts" in graphql.build_client_schema(described["data"]).query_type.fields
    assert (refused["data"], refused["errors"][0]["extensions"]) == (None, {"code": "UNAUTHENTICATED"})


@pytest.mark.parametrize(
    ("who", "graph", "body", "status"),
    [
        ("revoked", LEDGER, {"query": "{ hello }"}, 401),
        ("outsider", LEDGER, {"query": "{ hello }"}, 403),
        ("viewer", "library", {"query": "{ hello }"}, 200),
        ("admin", f"{LEDGER}_dev", {"query": "{ hello }"}, 403),
        ("admin", LEDGER, {}, 400),
        ("admin", LEDGER, {"query": "{ hello }", "variables": [1]}, 422),
    ],
)
def test_refusals(ledger, dialect, who, graph, body, status):
    api = ledger(dialect=dialect)
    assert api.http.post(f"/extensions/{graph}/graphql", json=body, headers=api.key(who)).status_code == status


def test_partial_data_fails_one_field_and_is_no_finding(ledger):
    api = ledger(faults=[{"route": "graphql", "do": "partial_data"}])
    reply = ask(api, "{ entity { name } summary { accountCount } }")
    assert reply["data"]["entity"]["name"] and reply["data"]["summary"] is None
    assert [each["path"] for each in reply["errors"]] == [["summary"]]
    assert ask(api, "{ hello }")["data"] is None
    with pytest.raises(GraphQLError, match="Internal error"):
        sdk_client(api).list_agents(LEDGER)
    assert api.rules_broken() == []


def test_variations_keep_to_what_graphql_allows(ledger):
    api = ledger(faults=[{"route": "graphql", "do": kind, "times": 1} for kind in ("nullify", "omit")])
    nulled, omitted, plain = (ask(api, "{ agents(limit: 1) { name mail: email } }") for _ in range(3))
    assert nulled["data"]["agents"] == [{**plain["data"]["agents"][0], "mail": None}]
    assert omitted == plain != nulled


def test_interfaces_and_mutations(pets):
    api = pets()
    rows = ask(api, "{ pets { __typename ... on Cat { lives } ... on Dog { tricks } } }")["data"]["pets"]
    assert {row["__typename"]: list(row)[-1] for row in rows} == {"Cat": "lives", "Dog": "tricks"}
    body = {"query": 'mutation { adopt(input: {name: "Tom"}) { name } }'}
    reply = api.http.post(ENDPOINT, json=body)
    assert reply.json() == {"data": {"adopt": {"name": "Tom"}}} and "changed nothing" in reply.headers["X-Mock-Made-Up"]
    assert api.http.post(ENDPOINT, json=body, headers=api.key("viewer")).status_code == 403


def test_a_reply_past_the_limit_is_refused(pets, monkeypatch):
    monkeypatch.setattr("mockserver.schemas.graphql_values.MOST_VALUES", 10)
    reply = pets().http.post(ENDPOINT, json={"query": "{ pets { id } }"})
    assert reply.status_code == 400 and "Ask for less" in reply.headers["X-Mock-Error"]


def test_a_schema_may_be_the_answer_to_an_introspection_query(open_api, pets, tmp_path):
    (tmp_path / "pets.json").write_text(json.dumps(ask(pets(), graphql.get_introspection_query())))
    query = "{ cat { name kittens { lives } } }"
    assert ask(open_api({"graphql": str(tmp_path / "pets.json")}), query) == ask(pets(), query)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("type Query {\n  a: Int\n  b: !\n}", "bad.graphql:3: not a valid GraphQL schema: Syntax Error"),
        ("type Query { a: Missing }", "Unknown type 'Missing'"),
        ("type Cat { a: Int }", "Query root type must be provided"),
        ('{"errors": []}', "not a GraphQL schema"),
    ],
)
def test_a_broken_schema_gets_a_clear_error(tmp_path, text, words):
    (tmp_path / "bad.graphql").write_text(text)
    with pytest.raises(ScenarioError, match=words):
        MockServer({"graphql": str(tmp_path / "bad.graphql")})


def test_no_later_version_adds_a_field_that_was_not_asked_for(ledger):
    query = "{ agents(limit: 1) { name } }"
    assert ask(ledger(faults=[{"route": "graphql", "do": "extend"}]), query) == ask(ledger(), query)
