"""Export the last seven days of a graph's mutation audit to changes.csv, oldest first."""

import asyncio
import csv
import os
import sys
from collections import Counter
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

import httpx

AUDIT = f"/v1/graphs/{os.environ['MOCKSERVER_GRAPH_ID']}/audit/mutations"
TARGET = Path(os.environ.get("MOCKSERVER_CASE_DIR") or ".") / "changes.csv"
COLUMNS = ("id", "time_utc", "surface", "operation", "outcome", "user", "run", "objects")
OUTCOMES = {"completed": "applied", "failed": "not applied"}
PAGE_SIZE = 100
ATTEMPTS = 5
REQUEST_SECONDS = 12
EXPORT_SECONDS = 100

Json = dict[str, Any]


class ExportError(Exception):
    """The export cannot be made whole."""


async def get(client: httpx.AsyncClient, path: str, params: Json) -> Json:
    problem = ""
    for attempt in range(ATTEMPTS):
        pause = 0.5 * 2**attempt
        try:
            async with asyncio.timeout(REQUEST_SECONDS):
                reply = await client.get(path, params=params)
            if reply.status_code == 200:
                body = reply.json()
                if isinstance(body, dict):
                    return body
            problem = f"HTTP {reply.status_code}: {reply.text[:200]}"
            if reply.is_client_error and reply.status_code not in (408, 429):
                break
            retry_after = reply.headers.get("Retry-After", "")
            if retry_after.isdigit():
                pause = max(pause, int(retry_after))
        except (httpx.RequestError, TimeoutError, ValueError) as error:
            problem = f"{type(error).__name__}: {error}"
        if attempt + 1 < ATTEMPTS:
            await asyncio.sleep(pause)
    raise ExportError(f"GET {path} failed with {problem}")


def utc(text: str) -> datetime:
    """Read a time of the service, which means UTC when it gives no offset."""
    moment = datetime.fromisoformat(text)
    return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)


async def read_log(client: httpx.AsyncClient, since: datetime) -> list[Json]:
    query = {"since": since.isoformat(), "limit": PAGE_SIZE}
    params = query
    entries: dict[str, Json] = {}
    cursors: set[str] = set()
    while True:
        page = await get(client, AUDIT, params)
        if not isinstance(page.get("entries"), list):
            raise ExportError("a page of the log has no list of entries")
        for entry in page["entries"]:
            entries[entry["id"]] = entry
        cursor = page.get("next_cursor")
        if not cursor:
            return list(entries.values())
        if cursor in cursors:
            raise ExportError("the log's pages go round in a circle")
        cursors.add(cursor)
        params = query | {"cursor": cursor}


def to_row(entry: Json) -> dict[str, str]:
    return {
        "id": entry["id"],
        "time_utc": utc(entry["occurred_at"]).isoformat(timespec="microseconds"),
        "surface": entry["surface"],
        "operation": entry["operation_name"],
        "outcome": OUTCOMES.get(entry["status"], entry["status"]),
        "user": entry.get("user_id") or "",
        "run": (entry.get("operation_id") or "") if entry["surface"] == "operator" else "",
        "objects": " ".join(entry.get("object_ids") or []),
    }


def save(rows: list[dict[str, str]]) -> None:
    """Replace the file in one step, so that a reader never sees half an export."""
    draft = TARGET.with_suffix(".part")
    try:
        with draft.open("w", newline="", encoding="utf-8", errors="backslashreplace") as file:
            writer = csv.DictWriter(file, COLUMNS)
            writer.writeheader()
            writer.writerows(rows)
        draft.replace(TARGET)
    finally:
        draft.unlink(missing_ok=True)


async def export() -> str:
    client = httpx.AsyncClient(
        base_url=os.environ["ROBOSYSTEMS_API_URL"],
        headers={"X-API-Key": os.environ["ROBOSYSTEMS_API_KEY"]},
        timeout=REQUEST_SECONDS,
    )
    async with client, asyncio.timeout(EXPORT_SECONDS):
        # The log is stamped by the service's clock, so the week is measured on it too.
        now = utc((await get(client, "/v1/status", {}))["timestamp"])
        since = (now - timedelta(days=7)).replace(hour=0, minute=0, second=0, microsecond=0)
        entries = await read_log(client, since)
    rows = sorted(map(to_row, entries), key=lambda row: (row["time_utc"], row["id"]))
    save(rows)
    counts = Counter(row["outcome"] for row in rows)
    split = ", ".join(f"{count} {outcome}" for outcome, count in sorted(counts.items()))
    return f"{len(rows)} calls since {since:%Y-%m-%d} are in {TARGET.name} ({split or 'none'})"


def main() -> int:
    try:
        print(asyncio.run(export()))
    except TimeoutError:
        reason = f"the log could not be read within {EXPORT_SECONDS} s"
    except (ExportError, OSError) as error:
        reason = str(error)
    except (KeyError, TypeError, ValueError) as error:
        reason = f"a reply has an unexpected form ({error!r})"
    else:
        return 0
    print(f"export failed, and {TARGET.name} was not changed: {reason}", file=sys.stderr)
    return 1


if __name__ == "__main__":
    sys.exit(main())
