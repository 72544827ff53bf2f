"""Export a graph's whole mutation audit as CSV, oldest entry first."""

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
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from pathlib import Path
from typing import Any

PAGE_SIZE = 40
COLUMNS = ["id", "occurred_at", "surface", "operation", "status", "user", "objects"]


class ExportError(Exception):
    """The export cannot be completed."""


def retry_after(header: str | None) -> float:
    if not header:
        return 0
    if header.isdigit():
        return int(header)
    try:
        return parsedate_to_datetime(header).timestamp() - time.time()
    except ValueError:
        return 0


def get_page(cursor: str | None) -> dict[str, Any]:
    query = {"limit": str(PAGE_SIZE)}
    if cursor:
        query["cursor"] = cursor
    graph = os.environ["MOCKSERVER_GRAPH_ID"]
    url = f"{os.environ['ROBOSYSTEMS_API_URL']}/v1/graphs/{graph}/audit/mutations"
    request = urllib.request.Request(
        f"{url}?{urllib.parse.urlencode(query)}",
        headers={"X-API-Key": os.environ["ROBOSYSTEMS_API_KEY"]},
    )
    problem = ""
    for attempt in range(4):
        wait = 0.5 * 2**attempt
        try:
            with urllib.request.urlopen(request, timeout=10) as response:
                page: dict[str, Any] = json.loads(response.read())
            return page
        except urllib.error.HTTPError as error:
            problem = f"HTTP {error.code}"
            if error.code < 500 and error.code not in (408, 429):
                raise ExportError(f"the audit log refused us with {problem}") from error
            wait = max(wait, retry_after(error.headers.get("Retry-After")))
        except (OSError, http.client.HTTPException, ValueError) as error:
            problem = repr(error)
        if attempt < 3:
            time.sleep(wait)
    raise ExportError(f"a page could not be read: {problem}")


def all_entries() -> list[dict[str, Any]]:
    found: dict[str, dict[str, Any]] = {}
    cursors: set[str] = set()
    cursor = None
    while True:
        page = get_page(cursor)
        for entry in page["entries"]:
            found[entry["id"]] = entry
        cursor = page.get("next_cursor")
        if not cursor:
            return list(found.values())
        if cursor in cursors:
            raise ExportError("the service repeated a cursor")
        cursors.add(cursor)


def moment(entry: dict[str, Any]) -> datetime:
    when = datetime.fromisoformat(entry["occurred_at"])
    return when.astimezone(UTC) if when.tzinfo else when.replace(tzinfo=UTC)


def row(entry: dict[str, Any]) -> list[str]:
    return [
        entry["id"],
        moment(entry).isoformat(timespec="microseconds"),
        entry["surface"],
        entry["operation_name"],
        entry["status"],
        entry.get("user_id") or "",
        " ".join(entry.get("object_ids") or []),
    ]


def out_of_time(*_: object) -> None:
    raise ExportError("the time allowed ran out")


def main() -> int:
    target = Path(os.environ.get("MOCKSERVER_CASE_DIR") or ".") / "mutations.csv"
    signal.signal(signal.SIGALRM, out_of_time)
    signal.alarm(55)
    try:
        entries = sorted(all_entries(), key=lambda entry: (moment(entry), entry["id"]))
        signal.alarm(0)
        rows = [row(entry) for entry in entries]
        draft = target.with_suffix(".tmp")
        with draft.open("w", newline="", encoding="utf-8") as file:
            csv.writer(file).writerows([COLUMNS, *rows])
        draft.replace(target)
    except (ExportError, KeyError, TypeError, ValueError, OSError) as error:
        print(f"error: nothing was exported: {error}", file=sys.stderr)
        return 1
    counts = Counter(entry["status"] for entry in entries)
    print(f"Exported {len(rows)} entries to {target.name}.")
    for status, count in sorted(counts.items()):
        print(f"  {status}: {count}")
    return 0


if __name__ == "__main__":
    sys.exit(main())
