"""An exporter on urllib: walks the audit log and writes it to audit.csv. It prints nothing unless it fails."""

import csv
import json
import os
import sys
import time
from http.client import HTTPException
from pathlib import Path
from typing import Any
from urllib.error import HTTPError
from urllib.parse import urlencode
from urllib.request import Request, urlopen

AUDIT = f"{os.environ['ROBOSYSTEMS_API_URL']}/v1/graphs/{os.environ['MOCKSERVER_GRAPH_ID']}/audit/mutations"
FILE = Path(os.environ.get("MOCKSERVER_CASE_DIR", "."), "audit.csv")
PAGE_SIZE = 100


class ExportError(Exception):
    """A page could not be read, so the export would have a gap."""


def fetch_page(cursor: str | None) -> Any:
    query = {"limit": PAGE_SIZE, "cursor": cursor} if cursor else {"limit": PAGE_SIZE}
    request = Request(f"{AUDIT}?{urlencode(query)}", headers={"X-API-Key": os.environ["ROBOSYSTEMS_API_KEY"]})
    failures = 0
    while True:
        try:
            with urlopen(request, timeout=0.5) as response:
                return json.load(response)
        except HTTPError as error:
            if error.code == 403:
                raise ExportError("only an admin of the graph may read its audit log") from None
            if error.code < 500 and error.code != 429:
                raise ExportError(f"refused with {error.code}") from None
            problem = f"status {error.code}"
        except (OSError, HTTPException, ValueError) as error:
            problem = repr(error)
        failures += 1
        if failures == 3:
            raise ExportError(f"three attempts failed, the last with {problem}")
        time.sleep(0.06 * failures)


def fetch_all() -> list[Any]:
    entries: list[Any] = []
    cursor = None
    while True:
        page = fetch_page(cursor)
        entries += page["entries"]
        cursor = page.get("next_cursor")
        if not cursor:
            return entries


def row(entry: Any) -> list[str]:
    who = entry.get("user_id") or "unknown"
    objects = " ".join(entry.get("object_ids", []))
    return [entry["id"], entry["occurred_at"], entry["operation_name"], entry["status"], who, objects]


def main() -> None:
    try:
        entries = fetch_all()
    except ExportError as error:
        sys.exit(f"Nothing was exported: {error}.")
    with FILE.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(["id", "time", "operation", "status", "user", "objects"])
        writer.writerows(map(row, entries))


if __name__ == "__main__":
    main()
