"""Sum and average the credits and durations in a graph's run history, by operator."""

import json
import math
import os
import re
import sys
import threading
import time
from contextlib import closing
from email.utils import mktime_tz, parsedate_tz
from http.client import HTTPConnection, HTTPException, HTTPResponse, HTTPSConnection
from typing import Any
from urllib.parse import urlencode, urlsplit

DEADLINE = time.monotonic() + 36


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


def all_runs() -> list[dict[str, Any]]:
    path = f"/v1/graphs/{os.environ['MOCKSERVER_GRAPH_ID']}/audit/runs"
    runs: dict[str, dict[str, Any]] = {}
    cursors: set[str] = set()
    query = {"limit": "50"}
    while True:
        page = get(f"{path}?{urlencode(query)}")
        if not isinstance(page["runs"], list) or not all(isinstance(run["operation_id"], str) for run in page["runs"]):
            raise TypeError("runs is not a list of records")
        runs.update({run["operation_id"]: run for run in page["runs"]})
        if (cursor := page.get("next_cursor")) is None:
            return list(runs.values())
        if cursor in cursors:
            raise RuntimeError("the pages go round in a circle")
        cursors.add(cursor)
        query["cursor"] = cursor


def figure(runs: list[dict[str, Any]], field: str, scale: int, unit: str) -> str:
    """Give the sum and the mean. A figure that is missing is said to be so, and is not taken for 0."""
    known = [run[field] / scale for run in runs if run.get(field) is not None]
    if not known:
        return f"{unit} not recorded"
    if not math.isfinite(total := math.fsum(known)):
        raise ValueError(f"{field} is not a finite number")
    gap = f", leaving out {len(runs) - len(known)} without a figure" if len(known) < len(runs) else ""
    return f"{total:,.1f} {unit} (mean {total / len(known):,.1f}{gap})"


def main() -> None:
    runs = all_runs()
    groups: dict[str, list[dict[str, Any]]] = {}
    for run in runs:
        groups.setdefault(run.get("operator_type") or "(not recorded)", []).append(run)
    lines = ["Ended runs that this key may see, as recorded; figures are rounded"]
    for name, group in [*sorted(groups.items()), ("in all", runs)]:
        spent, took = figure(group, "credits_consumed", 1, "credits"), figure(group, "duration_ms", 60_000, "minutes")
        lines.append(f"{name:<16}{len(group):>6,} run(s)" + (f"  {spent}  {took}" if group else ""))
    print("\n".join(lines))


if __name__ == "__main__":
    sys.stdout.reconfigure(errors="backslashreplace", line_buffering=True)
    try:
        main()
    except (RuntimeError, OSError, HTTPException) as failure:
        sys.exit(f"No report: {failure}")
    except (LookupError, TypeError, ValueError, AttributeError, ArithmeticError) as failure:
        sys.exit(f"No report: a missing setting or an unexpected reply: {failure!r}")
