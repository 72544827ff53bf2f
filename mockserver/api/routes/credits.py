"""The balance and the transactions."""

from decimal import Decimal
from itertools import islice
from typing import Any

from msgspec.structs import replace

from mockserver.api.auth import GRAPH
from mockserver.api.context import RequestContext
from mockserver.api.errors import Invalid
from mockserver.api.route import route
from mockserver.contract.moments import format_moment
from mockserver.contract.reply import Reply, json_reply
from mockserver.contract.violations import Violation
from mockserver.faults.fault import Group
from mockserver.scenario.model import Call, Graph
from mockserver.scenario.pricing import MINIMUM_CENTICREDITS, RATES, raw_cost
from mockserver.simulation.credits import ALLOCATION, BONUS, CONSUMPTION, EXPIRATION, Totals, Transaction
from mockserver.simulation.ids import noise, ulid
from mockserver.simulation.rate_limits import GRAPH_READ
from mockserver.simulation.refusal import Refusal

MODEL_CALL = "ai_tokens"  # the `operation_type` of every charge
_MONTHLY = {
    ALLOCATION: ("Monthly credit allocation", {"allocation_type": "monthly"}),
    EXPIRATION: ("Unspent credits forfeited at monthly reset (no rollover)", {"expiration_type": "monthly_reset"}),
}
_MANUAL = {BONUS: "Credits added through the mock server", EXPIRATION: "Credits removed through the mock server"}


def credit_tier(graph: Graph) -> str:
    return f"{graph.root_id}-repository" if graph.is_repository else graph.tier


@route("getCreditSummary", auth=GRAPH, group=Group.CREDITS, bucket=GRAPH_READ)
async def summarise_credits(request: RequestContext) -> Reply:
    graph, account = request.graph.spec, request.account
    summary = {
        "graph_id": graph.id,
        "graph_tier": credit_tier(graph),
        "current_balance": account.balance / 100,
        "monthly_allocation": account.allocation / 100,
        "consumed_this_month": account.month_spent / 100,
        "transaction_count": account.month_charges,
        "usage_percentage": 100 * account.month_spent / account.allocation if account.allocation else 0.0,
        "last_allocation_date": format_moment(account.allocated_at),
    }
    request.simulation.after_graph_read(request.graph)
    return json_reply(summary)


def _failure(request: RequestContext) -> Refusal:
    detail, timestamp = "Failed to retrieve credit transactions", format_moment(request.simulation.clock.now)
    return Refusal(500, {"detail": detail, "code": "INTERNAL_ERROR", "timestamp": timestamp})


def _fail_on_bad_dates(request: RequestContext, violations: list[Violation]) -> Refusal | None:
    """The service reads the dates in its handler, so their mistakes are in no 422."""
    dialect = request.simulation.scenario.dialect
    if not dialect.fails_on_bad_credit_date:
        return None
    others = [each for each in violations if not each.type.startswith("datetime")]
    return Invalid(others, dialect) if others else _failure(request)


@route(
    "listCreditTransactions",
    auth=GRAPH,
    group=Group.CREDITS,
    bucket=GRAPH_READ,
    refusals={500: _failure},
    on_invalid=_fail_on_bad_dates,
)
async def list_transactions(request: RequestContext) -> Reply:
    query, account, asked = request.query, request.account, request.exchange.query
    start, end, offset, limit = query["start_date"], query["end_date"], query["offset"], query["limit"]
    kind, operation = query["transaction_type"], query["operation_type"]

    def is_wanted(row_type: str) -> bool:
        return kind in (None, "", row_type) and (not operation or (operation, row_type) == (MODEL_CALL, CONSUMPTION))

    # Newest first, the listing is the rows that are kept, those that the mock has dropped, then the history's.
    rows, totals = [row for row in account.between(start, end) if is_wanted(row.type)], account.totals(start, end)
    count, page, headers = len(rows), rows[offset : offset + limit], None
    if is_wanted(CONSUMPTION):
        count = totals.charges + sum(row.type != CONSUMPTION for row in rows)
        dropped = account.dropped.totals(start, end).charges
        if dropped and offset + limit > len(rows) and offset < len(rows) + dropped:
            headers = {"X-Mock-Error": f"The mock counts {dropped:,} older transactions whose rows it has dropped."}
        elif account.past:
            page += islice(account.past.rows(start, end, max(0, offset - len(rows) - dropped)), limit - len(page))
    listing = {
        "transactions": [_row(row, request.simulation.scenario.seed) for row in page],
        "summary": {MODEL_CALL: _summary(totals)} if totals.charges else {},
        "total_count": count,
        "filtered_count": len(page),
        "date_range": {"start": asked.get("start_date") or "all", "end": asked.get("end_date") or "all"},
    }
    request.simulation.after_graph_read(request.graph)
    return replace(json_reply(listing), headers=headers)


def _summary(totals: Totals) -> dict[str, Any]:
    return {
        "operation_type": MODEL_CALL,
        "total_amount": totals.centicredits / 100,
        "transaction_count": totals.charges,
        "average_amount": totals.centicredits / totals.charges / 100,
        "first_transaction": format_moment(totals.first),
        "last_transaction": format_moment(totals.last),
    }


def _row(row: Transaction, seed: int) -> dict[str, Any]:
    bits, created = noise(f"{seed}/transaction/{row.key}"), format_moment(row.at)
    charge_id = key = None
    metadata: dict[str, Any] = {}
    if row.call:
        charge_id = "tx_" + ulid(row.at, bits >> 80)
        description, key = f"{MODEL_CALL} operation on graph {row.graph_id}", f"consume_{charge_id}"
        metadata = _charge_metadata(row.call, -row.amount, charge_id)
    elif row.is_manual:
        description = _MANUAL[row.type]
    else:
        description, labels = _MONTHLY[row.type]
        metadata, key = {"allocation_month": created[:7], **labels}, f"monthly_{row.type}_{row.graph_id}_{created[:7]}"
    return {
        "id": "txn_" + ulid(row.at, bits),
        "type": row.type,
        "amount": row.amount / 100,
        "description": description,
        "metadata": metadata,
        "created_at": created,
        "operation_id": charge_id,
        "idempotency_key": key,
        "request_id": None,
        "user_id": row.user_id,
    }


def _charge_metadata(call: Call, paid: int, charge_id: str) -> dict[str, Any]:
    tokens, billed = call.tokens, _credits(call.centicredits * 1000)
    metadata = {
        "operation_type": MODEL_CALL,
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
    }
    if paid < call.centicredits:
        metadata.update(drained_to_zero=True, shortfall=_credits((call.centicredits - paid) * 1000))
    return metadata


def _credits(raw: int) -> str:
    return str(Decimal(raw) / 100_000)
