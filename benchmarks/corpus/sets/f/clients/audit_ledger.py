"""Export a graph's whole mutation audit to mutations.csv, and count the outcomes."""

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
from email.utils import parsedate_to_datetime
from pathlib import Path
from typing import Any

PATIENCE = 50
COLUMNS = ["id", "occurred_at", "surface", "operation_name", "status", "user_id", "object_ids"]


class ExportError(Exception):
    """The log could not be read to its end."""


def out_of_time(*_: object) -> None:
    raise ExportError(f"gave up after {PATIENCE} seconds")


def asked_wait(value: str) -> float:
    if value.isdigit():
        return int(value)
    try:
        return parsedate_to_datetime(value).timestamp() - time.time()
    except ValueError:
        return 0


def fetch_page(url: str, key: str, cursor: str | None) -> dict[str, Any]:
    query = {"limit": "100"}
    if cursor:
        query["cursor"] = cursor
    request = urllib.request.Request(f"{url}?{urllib.parse.urlencode(query)}")
    request.add_unredirected_header("X-API-Key", key)
    problem = ""
    wait = 0.0
    for attempt in range(4):
        time.sleep(wait)
        wait = 0.5 * 2**attempt
        try:
            with urllib.request.urlopen(request, timeout=10) as reply:
                page = json.load(reply)
        except urllib.error.HTTPError as error:
            problem = f"HTTP {error.code}"
            if error.code < 500 and error.code not in (408, 429):
                raise ExportError(f"the service refused the request with {problem}") from error
            wait = max(wait, asked_wait(error.headers.get("Retry-After", "")))
            if wait > PATIENCE:
                raise ExportError(f"{problem}: try again in {wait:.0f} seconds") from error
        except (OSError, http.client.HTTPException, ValueError) as error:
            problem = f"no usable reply ({error})"
        else:
            if isinstance(page, dict) and isinstance(page.get("entries"), list):
                return page
            problem = "the reply is not a page of the log"
    raise ExportError(f"four attempts failed, the last with: {problem}")


def read_log(url: str, key: str) -> list[dict[str, Any]]:
    entries: dict[str, dict[str, Any]] = {}
    visited: set[str] = set()
    cursor = None
    while True:
        page = fetch_page(url, key, cursor)
        for entry in page["entries"]:
            entries[entry["id"]] = entry
        cursor = page.get("next_cursor")
        if not cursor:
            return list(entries.values())
        if cursor in visited:
            raise ExportError("the service repeats a cursor")
        visited.add(cursor)


def to_row(entry: dict[str, Any]) -> list[str]:
    return [
        entry["id"],
        entry["occurred_at"],
        entry["surface"],
        entry["operation_name"],
        entry["status"],
        entry.get("user_id") or "",
        " ".join(entry.get("object_ids") or []),
    ]


def main() -> int:
    target = Path(os.environ.get("MOCKSERVER_CASE_DIR") or ".") / "mutations.csv"
    signal.signal(signal.SIGALRM, out_of_time)
    signal.alarm(PATIENCE)
    try:
        base, graph = os.environ["ROBOSYSTEMS_API_URL"], os.environ["MOCKSERVER_GRAPH_ID"]
        url = f"{base}/v1/graphs/{graph}/audit/mutations"
        entries = read_log(url, os.environ["ROBOSYSTEMS_API_KEY"])
        signal.alarm(0)
        rows = [to_row(entry) for entry in entries]
    except ExportError as error:
        print(f"Export failed, nothing was written: {error}", file=sys.stderr)
        return 1
    except KeyError as error:
        print(f"Export failed, nothing was written: {error} is missing", file=sys.stderr)
        return 1
    draft = target.with_suffix(".tmp")
    with draft.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([COLUMNS, *rows])
    draft.replace(target)
    outcomes = Counter(entry["status"] for entry in entries)
    print(f"Exported {len(rows)} entries to {target.name}.")
    for status, count in sorted(outcomes.items()):
        print(f"  {status}: {count}")
    return 0


if __name__ == "__main__":
    sys.exit(main())
