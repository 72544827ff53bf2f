"""Export runs.csv for the auditors: every recorded operator run, with the writes that the audit log holds for it."""

import csv
import json
import os
import signal
import sys
import time
from collections import defaultdict
from email.utils import mktime_tz, parsedate_tz
from http import HTTPStatus
from http.client import HTTPException
from pathlib import Path
from typing import Any, NoReturn
from urllib.error import HTTPError
from urllib.parse import urlencode
from urllib.request import Request, urlopen

BUDGET_SECONDS = 35
ATTEMPTS = 5
COLUMNS = ("run", "started_at", "user", "operator", "status", "question", "credits_recorded", "writes", "objects")

Record = dict[str, Any]


class ExportError(Exception):
    """The export cannot be completed."""


def out_of_time(*_: object) -> NoReturn:
    sys.exit(f"Nothing exported: not finished after {BUDGET_SECONDS} s")


def seconds_to_wait(retry_after: str) -> float:
    if retry_after.isdecimal():
        return int(retry_after)
    date = parsedate_tz(retry_after)
    return mktime_tz(date) - time.time() if date else 0


def get_page(url: str, key: str, field: str) -> Record:
    problem = ""
    for attempt in range(1, ATTEMPTS + 1):
        pause = 0.25 * 2**attempt
        try:
            with urlopen(Request(url, headers={"X-API-Key": key}), timeout=8) as reply:
                page = json.load(reply)
            if isinstance(page, dict) and isinstance(page.get(field), list):
                return page
            problem = f"the reply has no {field}"
        except HTTPError as error:
            error.close()
            problem = f"HTTP {error.code} {error.reason}"
            if error.code < HTTPStatus.INTERNAL_SERVER_ERROR and error.code not in {408, 429}:
                break
            pause = max(pause, seconds_to_wait(error.headers.get("Retry-After", "")))
        except (OSError, HTTPException, ValueError) as error:
            problem = repr(error)
        if attempt == ATTEMPTS or pause >= BUDGET_SECONDS:
            break
        time.sleep(pause)
    raise ExportError(f"could not read the {field}: {problem}")


def get_all(url: str, key: str, field: str, id_field: str, **filters: str) -> list[Record]:
    found: dict[str, Record] = {}
    query = {"limit": "100", **filters}
    cursors: set[str] = set()
    while True:
        page = get_page(f"{url}?{urlencode(query)}", key, field)
        found.update((item[id_field], item) for item in page[field])
        cursor = page.get("next_cursor")
        if not cursor:
            break
        if cursor in cursors:
            raise ExportError(f"the pages of {field} go round in a circle")
        cursors.add(cursor)
        query["cursor"] = cursor
    return list(found.values())


def build_rows(audit: str, key: str) -> list[list[object]]:
    # Runs first: a run has a record only once it has ended, so the log that is read next covers all of it.
    runs = get_all(f"{audit}/runs", key, "runs", "operation_id")
    entries = get_all(f"{audit}/mutations", key, "entries", "id", surface="operator")
    landed: dict[str | None, list[Record]] = defaultdict(list)
    for entry in entries:
        if entry["status"] == "completed":
            landed[entry.get("operation_id")].append(entry)

    rows: list[list[object]] = []
    for run in runs:
        writes = landed[run["operation_id"]]
        objects = {name for entry in writes for name in entry.get("object_ids") or []}
        rows.append(
            [
                run["operation_id"],
                run.get("started_at"),
                run.get("user_id"),
                run.get("operator_type"),
                run["status"],
                run.get("question"),
                run.get("credits_consumed"),
                len(writes),
                " ".join(sorted(objects)),
            ]
        )
    return rows


def save(rows: list[list[object]], target: Path) -> None:
    draft = target.with_suffix(".tmp")
    with draft.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([COLUMNS, *rows])
    draft.replace(target)


def main() -> None:
    url, key, graph = map(os.environ.get, ("ROBOSYSTEMS_API_URL", "ROBOSYSTEMS_API_KEY", "MOCKSERVER_GRAPH_ID"))
    if not (url and key and graph):
        sys.exit("Set ROBOSYSTEMS_API_URL, ROBOSYSTEMS_API_KEY and MOCKSERVER_GRAPH_ID.")
    target = Path(os.environ.get("MOCKSERVER_CASE_DIR", ".")) / "runs.csv"
    signal.signal(signal.SIGALRM, out_of_time)
    signal.alarm(BUDGET_SECONDS)
    try:
        rows = build_rows(f"{url.rstrip('/')}/v1/graphs/{graph}/audit", key)
        signal.alarm(0)
        save(rows, target)
    except (ExportError, OSError) as error:
        sys.exit(f"Nothing exported: {error}")
    except (KeyError, TypeError) as error:
        sys.exit(f"Nothing exported: a record is malformed ({error!r})")
    sys.stdout.write(f"Exported {len(rows)} runs to {target.name}\n")


if __name__ == "__main__":
    main()
