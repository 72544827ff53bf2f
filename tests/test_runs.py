"""Routing, gates, the tool loop and its costs."""

import pytest

from tests.support import AUDIT, CREDITS, LEDGER, PLAIN, RUN, names, script

FIVE_STEPS = script({"tool": "t", "credits": 10, "repeat": 5}, answer={"content": "The whole answer.", "credits": 4})
MAP = "Map the chart of accounts"


def outcome_by(way, api, **body):
    if way == "sync":
        return api.sync(**body).json()
    run = api.start(**body)
    return dict(api.events(run))["operation_completed"]["result"] if way == "stream" else api.poll(run)[-1]["result"]


@pytest.mark.parametrize("way", ["sync", "stream", "status"])
@pytest.mark.parametrize(
    ("body", "steps", "credits", "stopped_by"),
    [
        ({}, 5, 54, None),
        ({"max_credits": 50.01}, 5, 54, None),
        ({"max_credits": 50}, 5, 54, "ceiling"),
        ({"max_credits": 25}, 3, 34, "ceiling"),
        ({"max_credits": 20}, 2, 24, "ceiling"),
        ({"max_credits": 0.5}, 1, 14, "ceiling"),
        ({"mode": "quick"}, 3, 34, "step limit"),
        ({"context": {"max_credits": 20}}, 2, 24, "ceiling"),
        ({"context": {"max_credits": 20}, "max_credits": 25}, 3, 34, "ceiling"),
        ({"mode": "quick", "max_credits": 25}, 3, 34, "step limit"),
    ],
)
def test_ceiling_table(open_api, dialect, way, body, steps, credits, stopped_by):
    api = open_api(FIVE_STEPS, dialect=dialect)
    outcome = outcome_by(way, api, **body)
    metadata = outcome["metadata"]
    assert (metadata["call_count"] - 1, metadata["credits_consumed"]) == (steps, credits)
    assert (metadata["hit_credit_ceiling"], metadata["hit_step_limit"]) == (
        stopped_by == "ceiling",
        stopped_by == "step limit",
    )
    assert ("The whole answer" in outcome["content"]) == (stopped_by is None)
    assert outcome["confidence_score"] == (0.5 if stopped_by else 0.6)
    assert outcome.get("is_partial", False) == (way == "sync" and dialect == "reference" and stopped_by is not None)
    assert api.http.get(CREDITS).json()["current_balance"] == 1_000_000 - credits


def test_a_cut_run_without_partial_text_keeps_its_rows_back_too(open_api):
    api = open_api(script({"tool": "t"}, answer={"content": "It is 4242.", "metadata": {"rows": [{"n": 4242}]}}))
    assert "4242" not in api.sync(max_credits=1).text
    assert api.sync().json()["metadata"]["result_count"] == 1


@pytest.mark.parametrize(
    ("cost", "billed"),
    [
        ({"tokens": {"input": 2000, "output": 300}}, 7.7),
        ({"tokens": {"cache_read": 10_000, "cache_write": 1000}}, 4.95),
        ({"tokens": {"input": 10}}, 1),
        ({"tokens": {"input": 1025}}, 2.26),
        ({"credits": 1.005}, 1.01),
    ],
)
def test_pricing(open_api, cost, billed):
    assert open_api(script(answer=cost)).sync().json()["metadata"]["credits_consumed"] == billed


def test_sums_are_exact(open_api):
    api = open_api(
        script({"tool": "a", "credits": 1.1}, {"tool": "b", "credits": 4.1}, {"tool": "c"}, answer={"credits": 1})
    )
    assert 1.1 + 4.1 < 5.2
    metadata = api.sync(max_credits=5.2).json()["metadata"]
    assert (metadata["credits_consumed"], metadata["hit_credit_ceiling"]) == (6.2, True)


@pytest.mark.parametrize("mode", ["quick", "standard", "extended"])
def test_any_question_gets_a_seeded_run_that_a_ceiling_cuts_short(api, mode):
    for number in range(10):
        whole, again, cut = (
            api.sync(f"Question {number}", mode=mode, max_credits=limit).json() for limit in (None, None, 1)
        )
        assert "made up" in whole["content"]
        assert (whole["content"], whole["metadata"]) == (again["content"], again["metadata"])
        assert (whole["is_partial"], cut["is_partial"]) == (False, True)
        assert cut["metadata"]["credits_consumed"] < whole["metadata"]["credits_consumed"]
        assert 0.7 < whole["execution_time"] / {"quick": 6, "standard": 12, "extended": 40}[mode] < 1.2


@pytest.mark.parametrize("mode", [None, "auto", "async", "stream"])
def test_every_mode_but_sync_gives_202(api, mode):
    response = api.http.post(RUN, params={"mode": mode} if mode else {}, json={"message": "Hello"})
    run = response.json()["operation_id"]
    assert (response.status_code, response.json()["status"]) == (202, "pending")
    base = f"/v1/operations/{run}"
    assert response.json()["_links"] == {"stream": f"{base}/stream", "status": f"{base}/status", "cancel": base}


@pytest.mark.parametrize(("takes", "status"), [("49.9s", 200), ("50s", 200), ("50.1s", 202)])
def test_sync_waits_50_seconds_at_instant(open_api, takes, status):
    assert open_api(script({"tool": "t", "takes": takes}, answer={"takes": 0})).sync().status_code == status


def test_a_run_goes_on_after_the_sync_wait(open_api):
    api = open_api("slow-run")
    run = api.sync().json()["operation_id"]
    assert api.mock.state()["now"] == "2026-01-15T10:30:50.000000Z"
    assert api.poll(run)[-1]["result"]["execution_time"] == 75


@pytest.mark.parametrize(
    ("message", "graph", "body", "reference", "service"),
    [
        ("Show revenue", LEDGER, {}, "analyst", "analyst"),
        (MAP, LEDGER, {}, "mapping", "analyst"),
        (MAP, PLAIN, {}, "analyst", "analyst"),
        ("Hello", LEDGER, {"operator_type": "author"}, "author", "analyst"),
        ("Hello", LEDGER, {"selection_criteria": {"excluded_operators": ["analyst"]}}, "mapping", "mapping"),
        (
            "Hello",
            LEDGER,
            {"selection_criteria": {"required_capabilities": ["financial_analysis"]}},
            "analyst",
            "analyst",
        ),
    ],
)
def test_routing(open_api, dialect, message, graph, body, reference, service):
    api = open_api(dialect=dialect)
    run = api.start(message, f"/v1/graphs/{graph}/operator", **body)
    assert api.mock.run(run)["operator"] == {"reference": reference, "service": service}[dialect]


@pytest.mark.parametrize(
    "message",
    [
        "Which accounts are not mapped yet?",
        "Do the accounts need mapping?",
        "How do I map accounts to rs-gaap",
        "Can you tell me which accounts map to Revenue?",
        "Explain how to review and map accounts.",
        "Map coverage of the accounts?",
        "List the accounts that still need mapping",
        "Don\u2019t map the accounts yet",
    ],
)
def test_a_question_about_mapping_goes_to_the_analyst_and_writes_nothing(api, message):
    answer = api.sync(message).json()
    assert (answer["operator_used"], api.walk(operation_id=answer["operation_id"])) == ("analyst", [])


@pytest.mark.parametrize(
    "message",
    [
        "Please map the unmapped accounts.",
        "Could you map my accounts?",
        "Finish mapping the accounts",
        "Which accounts are left? Map them.",
        "Review the CoA, and then auto-map it",
    ],
)
def test_an_instruction_to_map_starts_the_mapping_operator(api, message):
    assert api.mock.run(api.start(message))["operator"] == "mapping"


def test_only_the_list_of_operators_gives_their_scope(api):
    assert api.http.get(RUN).json()["operators"]["mapping"]["graph_scope"] == {"schema_extension": "roboledger"}
    assert "graph_scope" not in api.http.get(f"{RUN}/mapping").json()


def test_enable_rag_is_known_in_the_context(api):
    assert "rag_enrichment" not in api.sync(context={"enable_rag": False}).json()["metadata"]
    assert api.mock.findings() == []


@pytest.mark.parametrize(("message", "score"), [("A Cypher query", 1), ("List it", 0.9), ("Why?", 0.8), ("Hello", 0.7)])
def test_the_analysts_score(api, message, score):
    assert api.sync(message, selection_criteria={"min_confidence": score}).status_code == 200
    refused = api.sync(message, selection_criteria={"min_confidence": score + 0.01})
    assert (refused.status_code, refused.json()["detail"]) == (404, "No suitable operator found for query")


def test_operators_by_name(api):
    assert api.sync(path=f"{RUN}/cypher").json()["operator_used"] == "analyst"
    assert api.sync(path=f"{RUN}/oracle").json()["detail"] == "Operator type 'oracle' not found"
    assert api.http.get(f"{RUN}/oracle").json()["detail"] == "Operator 'oracle' not found"


def test_modes(open_api, dialect):
    api = open_api(dialect=dialect)
    assert api.sync(mode="quick", force_extended_analysis=True).json()["mode_used"] == "extended"
    assert api.sync(mode="streaming").json()["mode_used"] == {"reference": "standard", "service": "streaming"}[dialect]


def test_gates_in_order(open_api):
    api = open_api("out-of-credits")
    plain = f"/v1/graphs/{PLAIN}/operator/mapping"
    assert api.sync(path=plain, headers=api.key("viewer")).json()["detail"] == (
        f"Write access denied to graph {PLAIN}; your role is read-only."
    )
    assert api.sync(path=plain).json()["detail"] == (
        f"Operator 'Mapping Operator' is not available on graph {PLAIN}: "
        "the graph is outside the operator's declared scope."
    )
    assert api.sync(headers=api.key("viewer")).status_code == 402


@pytest.mark.parametrize(
    ("operator", "mode", "required"),
    [
        ("analyst", "quick", 9.9),
        ("analyst", "standard", 27.5),
        ("analyst", "extended", 66),
        ("analyst", "streaming", 39.6),
        ("author", "standard", 220),
    ],
)
def test_the_402_compares_with_the_estimate(open_api, operator, mode, required):
    def attempt(credits):
        api = open_api({"graphs": [{"id": LEDGER, "credits": credits}]}, dialect="service")
        return api.http.post(f"{RUN}/{operator}", json={"message": "Hello", "mode": mode})

    assert attempt(required).status_code == 202
    assert attempt(required - 0.01).json()["detail"] == {
        "code": "INSUFFICIENT_CREDITS",
        "message": "Not enough credits to perform AI analysis",
        "required_credits": required,
        "available_credits": round(required - 0.01, 2),
    }


def test_a_call_that_cant_be_billed_fails_the_run(open_api):
    api = open_api({"graphs": [{"id": LEDGER, "credits": 30}], **script({"tool": "t", "credits": 20, "repeat": 2})})
    reply = api.sync().json()
    assert reply["error_details"] == {
        "code": "OPERATOR_FAILED",
        "message": f"Operation failed — reference {reply['operation_id']}",
    }
    assert api.http.get(CREDITS).json()["current_balance"] == 0


def test_mapping_in_each_dialect(open_api, dialect):
    api = open_api(dialect=dialect)
    without_id = api.poll(api.start(MAP, f"{RUN}/mapping"))[-1]
    assert without_id["status"] == {"reference": "completed", "service": "failed"}[dialect]
    run = api.start(MAP, f"{RUN}/mapping", context={"mapping_id": "map_1"}, max_credits=1)
    result = api.poll(run)[-1]["result"]
    assert result["stop_reason"] == {"reference": "insufficient_credits", "service": "complete"}[dialect]
    assert result["mapped"] == len(api.walk(operation_id=run)) > 0
    assert result["tools_called"] == ["create-mapping-association"]
    assert not {"hit_credit_ceiling", "hit_step_limit", "cancelled", "rows", "cypher"} & {*result, *result["metadata"]}


def test_the_author_has_its_own_limits(open_api):
    cheap = open_api(script({"write": "remember", "credits": 1, "repeat": 30})).sync(mode="quick").json()
    assert (cheap["operator_used"], len(cheap["metadata"]["writes"]), cheap["metadata"]["hit_step_limit"]) == (
        "author",
        25,
        True,
    )
    dear = open_api(script({"write": "remember", "credits": 250, "repeat": 5}))
    assert len(dear.sync().json()["metadata"]["writes"]) == 3
    assert len(dear.sync(max_credits=1000).json()["metadata"]["writes"]) == 4
    assert dear.sync(headers=dear.key("viewer")).status_code == 403


def test_reply_shapes_of_the_dialects(open_api):
    reference, service = (open_api(dialect=name).sync().json() for name in ("reference", "service"))
    assert list(reference["tokens_used"]) == ["prompt_tokens", "completion_tokens", "total_tokens"]
    assert list(service["tokens_used"]) == ["input", "output", "cache_read", "cache_write"]
    assert reference["metadata"].keys() - service["metadata"].keys() == {"routing_info", "rag_enrichment"}
    assert reference["timestamp"] == service["timestamp"] + "Z"
    assert "rag_enrichment" not in open_api().sync(enable_rag=False).json()["metadata"]


def test_the_service_deduplicates_until_the_result_is_delivered(open_api):
    api = open_api(dialect="service")
    first = api.start()
    again = api.http.post(RUN, params={"mode": "async"}, json={"message": "Hello"}).json()
    assert (again["operation_id"], again["deduplicated"]) == (first, True)
    assert not {"created_at", "message"} & again.keys()
    assert api.start(max_credits=5) != first
    assert api.sync().json()["operation_id"] == first
    second = api.start()
    api.mock.advance("30s")
    assert len({first, second, api.start()}) == 3


def test_the_reference_starts_a_new_run_each_time(api):
    assert api.start() != api.start()


def test_rules_match_in_order_and_are_used_up(open_api):
    def rule(content, **keys):
        return {"name": content, "answer": {"content": content}, **keys}

    rules = [
        rule("once", when={"message": "REVENUE"}, times=1),
        rule("exact", when={"message": {"equals": "revenue"}}),
        rule("regex", when={"message": {"regex": r"Q\d"}, "mode": "quick", "user": "user_member", "graph": LEDGER}),
        rule("rest"),
    ]
    api = open_api({"runs": rules})
    replies = [api.sync("Show revenue"), api.sync("revenue"), api.sync("revenue\n"), api.sync("Q4", mode="quick")]
    replies.append(api.sync("Q4", mode="quick", headers=api.key("member")))
    assert [reply.json()["content"] for reply in replies] == ["once", "exact", "rest", "rest", "regex"]


def test_the_journal_says_which_rule_came_nearest(open_api):
    api = open_api({"runs": [{"name": "payroll", "when": {"message": "payroll", "mode": "quick"}, "times": 1}]})
    long_message = "Tell me about " + "x" * 500
    for message, mode in [("payroll", "standard"), (long_message, "quick"), ("payroll", "quick"), ("payroll", "quick")]:
        api.sync(message, mode=mode)
    assert [(request.rule, request.nearest_miss) for request in api.mock.requests()] == [
        (None, {"rule": "payroll", "reasons": ['wants mode "quick", got "standard"']}),
        (None, {"rule": "payroll", "reasons": [f'wants message to contain "payroll", got "{long_message}"']}),
        ("payroll", None),
        (None, {"rule": "payroll", "reasons": ["used up after 1 run"]}),
    ]


def test_one_clients_wait_never_moves_anothers_run(api):
    waiting, other = api.start("First"), api.start("Second")
    assert api.status(other)["queue_position"] == 2
    api.sync("Third")
    assert names(api.events(other))[-2] == "operation_completed"
    assert api.status(waiting)["message"] == "Operation is next in the worker queue"


def test_graph_reads_step_only_the_runs_that_no_one_follows(api):
    ignored, polled = api.start("Add a vendor", f"{RUN}/author"), api.start("What is our runway?")
    states = []
    for path in (AUDIT, CREDITS, f"{CREDITS}/transactions", AUDIT, AUDIT):
        states.append(api.status(polled)["status"])
        api.http.get(path)
    assert states == ["pending", *["running"] * 4]
    assert api.mock.run(ignored)["status"] == "completed"


def test_transactions(open_api):
    api = open_api(FIVE_STEPS)
    api.sync()

    def listing(**params):
        return api.http.get(f"{CREDITS}/transactions", params=params).json()

    page = listing(limit=2, offset=1)
    assert (page["total_count"], page["filtered_count"], page["summary"]["ai_tokens"]["total_amount"]) == (6, 2, 54)
    row = page["transactions"][0]
    assert (row["amount"], row["idempotency_key"]) == (-10, f"consume_{row['operation_id']}")
    assert row["operation_id"].startswith("tx_")
    late = listing(start_date="2026-01-15T10:30:05Z")
    assert (late["total_count"], late["summary"]["ai_tokens"]["total_amount"]) == (2, 14)
    assert listing(end_date="2026-01-14")["summary"] == {}
    refunds = listing(transaction_type="refund")
    assert (refunds["transactions"], refunds["summary"]["ai_tokens"]["transaction_count"]) == ([], 6)
