"""Export one calendar month (UTC) of a graph's audit log to audit.csv, oldest first. AUDIT_MONTH picks the month."""

import csv
import http.client
import json
import os
import signal
import sys
import time
import urllib.error
import urllib.parse
import urllib.request
from collections import Counter
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

TIME_LIMIT = 40
ATTEMPTS = 4
COLUMNS = ["id", "occurred_at", "surface", "operation_name", "status", "error_code", "user_id", "operation_id"]


class ExportError(Exception):
    """The export can't be completed."""


def out_of_time(_signal: int, _frame: object) -> None:
    raise ExportError(f"not finished after {TIME_LIMIT} s")


def get_page(url: str, key: str, params: dict[str, str]) -> dict[str, Any]:
    request = urllib.request.Request(f"{url}?{urllib.parse.urlencode(params)}", headers={"X-API-Key": key})
    problem = ""
    for attempt in range(1, ATTEMPTS + 1):
        pause = 0.5 * 2**attempt
        try:
            with urllib.request.urlopen(request, timeout=8) as reply:
                page = json.loads(reply.read())
            if isinstance(page, dict) and isinstance(page.get("entries"), list):
                return page
            problem = "the reply is not a page of the log"
        except urllib.error.HTTPError as error:
            problem = f"HTTP {error.code}"
            if error.code < 500 and error.code not in (408, 429):
                raise ExportError(f"the service refused with {problem}") from error
            asked = error.headers.get("Retry-After", "")
            if asked.isdecimal():
                pause = max(pause, int(asked))
        except (OSError, http.client.HTTPException, ValueError) as error:
            problem = repr(error)
        if pause > TIME_LIMIT - 10:
            raise ExportError(f"{problem}; try again in {pause} s")
        if attempt < ATTEMPTS:
            time.sleep(pause)
    raise ExportError(f"{problem}, after {ATTEMPTS} attempts")


def read_month(url: str, key: str, month: str) -> list[dict[str, Any]]:
    start = datetime.strptime(month, "%Y-%m").replace(tzinfo=UTC)
    end = (start + timedelta(days=32)).replace(day=1)
    query = {"since": start.isoformat(), "until": end.isoformat(), "limit": "200"}
    entries: dict[str, dict[str, Any]] = {}
    cursors: set[str] = set()
    params = query
    while True:
        page = get_page(url, key, params)
        for entry in page["entries"]:
            entries[entry["id"]] = entry
        cursor = page.get("next_cursor")
        if not cursor:
            return list(reversed(entries.values()))
        if cursor in cursors:
            raise ExportError("the service's pages go in a circle")
        cursors.add(cursor)
        params = {**query, "cursor": cursor}


def write_csv(path: Path, entries: list[dict[str, Any]]) -> None:
    draft = path.with_suffix(".tmp")
    try:
        with draft.open("w", newline="", encoding="utf-8") as file:
            writer = csv.writer(file)
            writer.writerow([*COLUMNS, "object_ids"])
            for entry in entries:
                cells = [entry.get(column) or "" for column in COLUMNS]
                cells.append(" ".join(entry.get("object_ids") or []))
                writer.writerow(cells)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def main() -> int:
    base, key, graph = (os.getenv(n) for n in ("ROBOSYSTEMS_API_URL", "ROBOSYSTEMS_API_KEY", "MOCKSERVER_GRAPH_ID"))
    if not (base and key and graph):
        print("Set ROBOSYSTEMS_API_URL, ROBOSYSTEMS_API_KEY and MOCKSERVER_GRAPH_ID.", file=sys.stderr)
        return 2
    month = os.getenv("AUDIT_MONTH", "2026-01")
    signal.signal(signal.SIGALRM, out_of_time)
    signal.alarm(TIME_LIMIT)
    try:
        entries = read_month(f"{base.rstrip('/')}/v1/graphs/{graph}/audit/mutations", key, month)
        signal.alarm(0)
        counts = Counter(entry["status"] for entry in entries)
        write_csv(Path(os.getenv("MOCKSERVER_CASE_DIR") or ".") / "audit.csv", entries)
    except (ExportError, OSError, ValueError, KeyError, TypeError) as error:
        signal.alarm(0)
        print(f"No export was made: {error}", file=sys.stderr)
        return 1
    failed = counts["failed"]
    completed = counts["completed"]
    unsettled = len(entries) - completed - failed
    print(f"{month}: {len(entries)} calls logged so far: {completed} completed, {failed} failed, {unsettled} unsettled")
    return 0


if __name__ == "__main__":
    sys.exit(main())
