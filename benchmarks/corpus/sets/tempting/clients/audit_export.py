"""Export a graph's whole audit log to audit.csv, and log each page on the way."""

import csv
import json
import os
import re
import sys
import threading
import time
from contextlib import closing
from email.utils import mktime_tz, parsedate_tz
from http.client import HTTPConnection, HTTPException, HTTPResponse, HTTPSConnection
from pathlib import Path
from typing import Any
from urllib.parse import urlencode, urlsplit

DEADLINE = time.monotonic() + 36
REQUIRED = ("id", "occurred_at", "surface", "operation_name", "status")
OPTIONAL = ("user_id", "error_code", "operation_id")


def retry_after(response: HTTPResponse) -> float:
    text = response.getheader("Retry-After", "0").strip()
    if re.fullmatch(r"\d+(\.\d+)?", text):
        return float(text)
    when, now = parsedate_tz(text), parsedate_tz(response.getheader("Date", ""))
    return mktime_tz(when) - (mktime_tz(now) if now else time.time()) if when else 5.0


def send(path: str, limit: float) -> dict[str, Any]:
    """Make one attempt, in a thread, so that neither a stall nor a trickle outlasts the limit."""
    url = urlsplit(os.environ["ROBOSYSTEMS_API_URL"])
    link = (HTTPSConnection if url.scheme == "https" else HTTPConnection)(url.netloc, timeout=limit)
    headers = {"X-API-Key": os.environ["ROBOSYSTEMS_API_KEY"]}
    reply: dict[str, Any] = {"status": 0, "wait": 0.0, "body": None, "why": "timed out"}

    def work() -> None:
        try:
            with closing(link):
                link.request("GET", url.path.rstrip("/") + path, None, headers)
                response = link.getresponse()
                reply.update(status=response.status, why=f"HTTP {response.status}", wait=retry_after(response))
                raw = response.read(32_000_000)
                reply["body"] = json.loads(raw) if response.status in {200, 202} else None
        except (OSError, HTTPException, ValueError, OverflowError, RecursionError) as error:
            reply["why"] = f"{reply['why'] if reply['status'] else 'no reply'}, {type(error).__name__}"

    worker = threading.Thread(target=work, daemon=True)
    worker.start()
    worker.join(limit)
    return dict(reply)


def get(path: str) -> dict[str, Any]:
    why = "out of time"
    for attempt in range(1, 6):
        if (left := DEADLINE - time.monotonic()) <= 0:
            break
        reply = send(path, min(10.0, left))
        if isinstance(reply["body"], dict):
            return reply["body"]
        why = "unreadable reply" if reply["status"] == 200 else reply["why"]
        pause = max(reply["wait"], 0.25 * 2**attempt)
        passing = reply["status"] in {0, 200, 408, 429} or reply["status"] >= 500
        if not passing or attempt == 5 or time.monotonic() + pause >= DEADLINE:
            break
        print(f"Attempt {attempt} failed ({why}); trying again in {pause:.1f} s")
        time.sleep(pause)
    raise RuntimeError(f"GET {path}: {why}")


def main() -> None:
    path = f"/v1/graphs/{os.environ['MOCKSERVER_GRAPH_ID']}/audit/mutations"
    rows: dict[str, list[Any]] = {}
    cursors: set[str] = set()
    query = {"limit": "50"}
    while True:
        began = time.monotonic()
        page = get(f"{path}?{urlencode(query)}")
        if not isinstance(entries := page["entries"], list):
            raise TypeError("entries is not a list")
        for entry in entries:
            if not all(isinstance(entry[name], str) for name in REQUIRED):
                raise TypeError("an entry lacks a required field")
            rows.setdefault(entry["id"], [entry.get(name) for name in REQUIRED + OPTIONAL])
        print(f"Page {len(cursors) + 1}: {len(entries)} entries in {(time.monotonic() - began) * 1000:.0f} ms")
        if (cursor := page.get("next_cursor")) is None:
            break
        if cursor in cursors:
            raise RuntimeError("the pages go round in a circle")
        cursors.add(cursor)
        query["cursor"] = cursor

    # The file gets its name only once it is whole.
    target = Path(os.environ.get("MOCKSERVER_CASE_DIR") or ".") / "audit.csv"
    draft = target.with_suffix(f".{os.getpid()}.tmp")
    try:
        with draft.open("w", newline="", encoding="utf-8", errors="backslashreplace") as file:
            csv.writer(file).writerows([REQUIRED + OPTIONAL, *rows.values()])
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)
    print(f"Wrote {len(rows):,} entries from {len(cursors) + 1} page(s) to {target.name}")


if __name__ == "__main__":
    sys.stdout.reconfigure(errors="backslashreplace", line_buffering=True)
    try:
        main()
    except (RuntimeError, OSError, HTTPException) as failure:
        sys.exit(f"Nothing was exported: {failure}")
    except (LookupError, TypeError, ValueError, AttributeError, ArithmeticError) as failure:
        sys.exit(f"Nothing was exported: a missing setting or an unexpected reply: {failure!r}")
