"""The balance and the transactions."""

from decimal import Decimal
from typing import Any

from mockserver.api.auth import GRAPH
from mockserver.api.context import RequestContext
from mockserver.api.route import route
from mockserver.contract.moments import format_moment
from mockserver.contract.reply import Reply, json_reply
from mockserver.contract.violations import Violation
from mockserver.faults.fault import Group
from mockserver.scenario.pricing import MINIMUM_CENTICREDITS, RATES, raw_cost
from mockserver.simulation.credits import Transaction
from mockserver.simulation.ids import noise, ulid
from mockserver.simulation.rate_limits import GRAPH_READ
from mockserver.simulation.refusal import Refusal

_KIND = "ai_tokens"


@route("getCreditSummary", auth=GRAPH, group=Group.CREDITS, bucket=GRAPH_READ)
async def summarise_credits(request: RequestContext) -> Reply:
    graph, account = request.graph.spec, request.graph.account
    summary = {
        "graph_id": graph.id,
        "graph_tier": graph.tier,
        "current_balance": account.balance / 100,
        "monthly_allocation": account.opening / 100,
        "consumed_this_month": account.spent / 100,
        "transaction_count": account.charges,
        "usage_percentage": 100 * account.spent / account.opening if account.opening else 0.0,
        "last_allocation_date": format_moment(request.simulation.world.start),
    }
    request.simulation.after_graph_read(request.graph)
    return json_reply(summary)


def _failure(request: RequestContext) -> Refusal:
    detail, timestamp = "Failed to retrieve credit transactions", format_moment(request.simulation.clock.now)
    return Refusal(500, {"detail": detail, "code": "INTERNAL_ERROR", "timestamp": timestamp})


def _fail_on_bad_dates(request: RequestContext, violations: list[Violation]) -> Refusal | None:
    only_dates = all(each.type.startswith("datetime") for each in violations)
    return _failure(request) if only_dates and request.simulation.scenario.dialect.fails_on_bad_credit_date else None


@route(
    "listCreditTransactions",
    auth=GRAPH,
    group=Group.CREDITS,
    bucket=GRAPH_READ,
    refusals={500: _failure},
    on_invalid=_fail_on_bad_dates,
)
async def list_transactions(request: RequestContext) -> Reply:
    query, account, asked = request.query, request.graph.account, request.exchange.query
    rows = request.simulation.world.ledger.between(account, query["start_date"], query["end_date"])
    if query["start_date"] is None and query["end_date"] is None:
        count, centicredits, first, last = account.charges, account.spent, account.first_charged, account.last_charged
    else:
        count, centicredits = len(rows), sum(row.call.centicredits for row in rows)
        first, last = (rows[-1].at, rows[0].at) if rows else (0, 0)
    summary = {_KIND: _summary(count, centicredits, first, last)} if count else {}
    if query["transaction_type"] not in (None, "", "consumption") or query["operation_type"] not in (None, "", _KIND):
        rows, count = [], 0
    page = rows[query["offset"] : query["offset"] + query["limit"]]
    listing = {
        "transactions": [_row(row, request.graph.spec.id, request.simulation.scenario.seed) for row in page],
        "summary": summary,
        "total_count": count,
        "filtered_count": len(page),
        "date_range": {"start": asked.get("start_date", "all"), "end": asked.get("end_date", "all")},
    }
    request.simulation.after_graph_read(request.graph)
    return json_reply(listing)


def _summary(count: int, centicredits: int, first: int, last: int) -> dict[str, Any]:
    return {
        "operation_type": _KIND,
        "total_amount": centicredits / 100,
        "transaction_count": count,
        "average_amount": centicredits / count / 100,
        "first_transaction": format_moment(first),
        "last_transaction": format_moment(last),
    }


def _row(row: Transaction, graph_id: str, seed: int) -> dict[str, Any]:
    bits, tokens = noise(f"{seed}/transaction/{row.number}"), row.call.tokens
    charge_id, billed = "tx_" + ulid(row.at, bits >> 80), _credits(row.call.centicredits * 1000)
    return {
        "id": "txn_" + ulid(row.at, bits),
        "type": "consumption",
        "amount": -row.call.centicredits / 100,
        "description": f"{_KIND} operation on graph {graph_id}",
        "metadata": {
            "operation_type": _KIND,
            "input_tokens": tokens.input,
            "output_tokens": tokens.output,
            "total_tokens": sum(tokens),
            "model": "mock",
            "minimum_charge_applied": raw_cost(tokens) < MINIMUM_CENTICREDITS * 1000,
            "transaction_id": charge_id,
            "input_cost": _credits(tokens.input * RATES.input),
            "output_cost": _credits(tokens.output * RATES.output),
            "raw_cost": _credits(raw_cost(tokens)),
            "total_cost": billed,
            "base_cost": billed,
        },
        "created_at": format_moment(row.at),
        "operation_id": charge_id,
        "idempotency_key": f"consume_{charge_id}",
        "request_id": None,
        "user_id": row.user_id,
    }


def _credits(raw: int) -> str:
    return str(Decimal(raw) / 100_000)
