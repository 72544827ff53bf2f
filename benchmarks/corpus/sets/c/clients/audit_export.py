"""Export a graph's audit log since the start of the fiscal year to changes.csv, oldest first, for the auditors."""

import asyncio
import csv
import os
import sys
import time
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from pathlib import Path
from typing import Any

import httpx

SINCE = os.environ.get("AUDIT_SINCE", "2026-01-01T00:00:00Z")
PAGE_SIZE = 100
ATTEMPTS = 4
BUDGET_SECONDS = 40
COLUMNS = ["entry", "time_utc", "surface", "operation", "outcome", "user", "operation_id", "objects", "error"]


class ExportError(Exception):
    """The export can't be made complete."""


def retry_after(reply: httpx.Response) -> float:
    value = reply.headers.get("Retry-After", "").strip()
    if value.isdecimal():
        return float(value)
    try:
        return parsedate_to_datetime(value).timestamp() - time.time()
    except ValueError:
        return 0


async def fetch_page(http: httpx.AsyncClient, path: str, params: dict[str, str | int]) -> dict[str, Any]:
    problem, pause = "", 0.0
    for attempt in range(ATTEMPTS):
        if pause > BUDGET_SECONDS:
            break
        await asyncio.sleep(pause)
        pause = 0.5 * 2**attempt
        try:
            reply = await http.get(path, params=params)
            page = reply.json() if reply.status_code == 200 else None
        except (httpx.RequestError, ValueError) as error:
            problem = f"{type(error).__name__}: {error}"
            continue
        if isinstance(page, dict) and isinstance(page.get("entries"), list):
            return page
        problem = f"HTTP {reply.status_code}: {reply.text[:200]}"
        if reply.status_code < 500 and reply.status_code not in (200, 408, 429):
            break
        pause = max(pause, retry_after(reply))
    raise ExportError(f"a page of the log could not be read ({problem})")


async def read_log(base_url: str, key: str, graph: str) -> list[dict[str, Any]]:
    entries: dict[str, dict[str, Any]] = {}
    cursors: set[str] = set()
    params: dict[str, str | int] = {"since": SINCE, "limit": PAGE_SIZE}
    async with (
        asyncio.timeout(BUDGET_SECONDS),
        httpx.AsyncClient(base_url=base_url, headers={"X-API-Key": key}, timeout=8) as http,
    ):
        while True:
            page = await fetch_page(http, f"/v1/graphs/{graph}/audit/mutations", params)
            for entry in page["entries"]:
                entries[entry["id"]] = entry
            cursor = page.get("next_cursor")
            if not cursor:
                return list(entries.values())
            if cursor in cursors:
                raise ExportError("the log's pages go round in a circle")
            cursors.add(cursor)
            params = {**params, "cursor": cursor}


def to_row(entry: dict[str, Any]) -> list[str]:
    moment = datetime.fromisoformat(entry["occurred_at"])
    moment = moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)
    return [
        entry["id"],
        moment.isoformat(timespec="microseconds"),
        entry["surface"],
        entry["operation_name"],
        entry["status"],
        entry.get("user_id") or "",
        entry.get("operation_id") or "",
        " ".join(entry.get("object_ids") or []),
        entry.get("error_code") or "",
    ]


def save(rows: list[list[str]], target: Path) -> None:
    draft = target.with_suffix(".tmp")
    with draft.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([COLUMNS, *rows])
    draft.replace(target)


def main() -> None:
    names = ("ROBOSYSTEMS_API_URL", "ROBOSYSTEMS_API_KEY", "MOCKSERVER_GRAPH_ID")
    if missing := [name for name in names if not os.environ.get(name)]:
        sys.exit(f"Set {', '.join(missing)}.")
    target = Path(os.environ.get("MOCKSERVER_CASE_DIR") or ".") / "changes.csv"
    try:
        entries = asyncio.run(read_log(*(os.environ[name] for name in names)))
        rows = sorted(map(to_row, entries), key=lambda row: (row[1], row[0]))
        save(rows, target)
    except TimeoutError:
        sys.exit(f"No export: the log could not be read within {BUDGET_SECONDS} s.")
    except (ExportError, OSError, httpx.InvalidURL) as error:
        sys.exit(f"No export: {error}")
    except (KeyError, TypeError, ValueError) as error:
        sys.exit(f"No export: the log has an entry that can't be read ({error!r}).")
    print(f"Wrote {len(rows)} entries since {SINCE} to {target.name}.")


if __name__ == "__main__":
    main()
