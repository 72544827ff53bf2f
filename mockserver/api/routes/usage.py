"""A graph's limits, and what it has used."""

from typing import Any, NamedTuple

from mockserver.api.auth import GRAPH
from mockserver.api.context import RequestContext
from mockserver.api.route import refusal, route
from mockserver.api.routes.credits import MODEL_CALL, credit_tier
from mockserver.contract.moments import format_moment, month_start
from mockserver.contract.reply import Reply, json_reply
from mockserver.simulation.rate_limits import GRAPH_ANALYTICS, GRAPH_QUERY, GRAPH_READ


class _Tier(NamedTuple):
    query: tuple[int, int]  # seconds, chunk size
    copy: tuple[float, int, int, int, int]  # gigabytes, seconds, at once, files, a day (-1: no limit)
    backup: tuple[float, int, int]  # gigabytes, days kept, a day
    storage_gb: float
    documents: int = 0
    subgraphs: int = 0
    content: tuple[int, ...] = ()  # rows of a copy, of a table and of a chunk


# From the service's deployment settings.
_TIERS = {
    "ladybug-standard": _Tier(
        (30, 1000), (1.0, 900, 1, 100, 25), (10.0, 7, 2), 20.0, 100, 3, (2_000_000, 5_000_000, 500_000)
    ),
    "ladybug-large": _Tier(
        (60, 1500), (5.0, 1800, 3, 1000, 50), (50.0, 30, 10), 50.0, 1000, 10, (10_000_000, 25_000_000, 1_000_000)
    ),
    "ladybug-xlarge": _Tier(
        (120, 2000), (10.0, 3600, 5, 10_000, -1), (100.0, 90, -1), 100.0, 10_000, 25, (50_000_000, 10**8, 5_000_000)
    ),
    "ladybug-shared": _Tier((300, 2500), (10.0, 3600, 3, 10_000, -1), (100.0, 90, 5), 100.0),
}
_COPY_KEYS = (
    "max_file_size_gb",
    "timeout_seconds",
    "concurrent_operations",
    "max_files_per_operation",
    "daily_copy_operations",
)
_BACKUP_KEYS = ("max_backup_size_gb", "backup_retention_days", "max_backups_per_day")
_CONTENT_KEYS = ("max_rows_per_copy", "max_single_table_rows", "chunk_size_rows")


@route("getGraphLimits", auth=GRAPH, bucket=GRAPH_READ, refusals={500: refusal(500, "Failed to retrieve graph limits")})
async def read_limits(request: RequestContext) -> Reply:
    graph, account = request.graph.spec, request.account
    name = "ladybug-shared" if graph.is_repository else graph.tier
    tier, queries = _TIERS[name], GRAPH_QUERY.limit(graph, by_key=True).per_minute
    credits = {"monthly_ai_credits": account.allocation // 100, "current_balance": account.balance // 100}
    documents = {"current_count": 0, "max_documents": tier.documents, "approaching_limit": False}
    return json_reply(
        {
            "graph_id": graph.id,
            "subscription_tier": "ladybug-standard" if graph.is_repository else name,
            "graph_tier": name,
            "is_shared_repository": graph.is_repository,
            "storage": {"current_usage_gb": None, "max_storage_gb": tier.storage_gb, "approaching_limit": False},
            "queries": {
                "max_timeout_seconds": tier.query[0],
                "chunk_size": tier.query[1],
                "max_rows_per_query": 10_000,
                "concurrent_queries": 1,
            },
            "copy_operations": {
                **dict(zip(_COPY_KEYS, tier.copy, strict=True)),
                "supported_formats": ["parquet", "csv", "json", "delta", "iceberg"],
            },
            "backups": dict(zip(_BACKUP_KEYS, tier.backup, strict=True)),
            "rate_limits": {
                "requests_per_minute": queries,
                "requests_per_hour": queries * 60,
                "burst_capacity": queries,
            },
            "credits": None if graph.is_repository or graph.is_subgraph else credits,
            "documents": None if graph.is_repository else documents,
            "subgraphs": None if graph.is_repository or graph.is_subgraph else _subgraphs(request, tier.subgraphs),
            "content": None if graph.is_repository else dict(zip(_CONTENT_KEYS, tier.content, strict=True)),
            "instance": None,
        }
    )


def _subgraphs(request: RequestContext, most: int) -> dict[str, Any]:
    graphs = request.simulation.scenario.graphs.values()
    count = sum(graph.is_subgraph and graph.root_id == request.graph.spec.id for graph in graphs)
    return {
        "current_count": count,
        "max_allowed": most,
        "remaining": max(0, most - count),
        "approaching_limit": count > 0.8 * most,
    }


@route("getGraphUsage", auth=GRAPH, bucket=GRAPH_ANALYTICS)
async def read_usage(request: RequestContext) -> Reply:
    query = request.query
    usage = {
        "graph_id": request.graph.spec.id,
        "time_range": query["time_range"],
        "timestamp": format_moment(request.simulation.clock.now),
        "credit_summary": _credit_summary(request) if query["include_credits"] else None,
        # The mock stores no data and times no queries, so it has measured nothing.
        "storage_summary": None,
        "performance_insights": None,
        "recent_events": [],
    }
    request.simulation.after_graph_read(request.graph)
    return json_reply(usage)


def _credit_summary(request: RequestContext) -> dict[str, Any] | None:
    """The caller's own use in a calendar month, which is this one for every period but `last_month`."""
    month = month_start(request.simulation.clock.now)
    if request.query["time_range"] == "last_month":
        month = month_start(month - 1)
    totals = request.account.month_of(request.user.id, month)
    if not totals.charges:
        return None
    credits = totals.centicredits / 100
    return {
        "graph_tier": credit_tier(request.graph.spec),
        "total_credits_consumed": credits,
        "total_base_cost": credits,
        "operation_breakdown": {MODEL_CALL: {"count": totals.charges, "credits": credits}},
        "cached_operations": 0,
        "billable_operations": totals.charges,
        "transaction_count": totals.charges,
    }
