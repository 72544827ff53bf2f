"""Write the register of operator runs that the auditors ask for.

One CSV row for each run on record: who asked what, how it ended, what it cost,
and how many of its writes reached the graph.
"""

import csv
import os
import signal
import sys
import time
from collections import Counter
from datetime import UTC, datetime
from pathlib import Path

import requests

TIME_LIMIT = 45
ATTEMPTS = 5
COLUMNS = ["run", "finished_utc", "user", "status", "credits", "writes", "question", "answer"]


class Graph:
    def __init__(self, base_url, api_key, graph_id):
        self.root = f"{base_url.rstrip('/')}/v1/graphs/{graph_id}"
        self.session = requests.Session()
        self.session.headers["X-API-Key"] = api_key

    def get(self, path, params=None):
        for attempt in range(1, ATTEMPTS + 1):
            pause = 0.25 * 2**attempt
            try:
                reply = self.session.get(self.root + path, params=params, timeout=8)
                if reply.status_code == 200:
                    return reply.json()
            except requests.RequestException as error:
                problem = type(error).__name__
            else:
                problem = f"HTTP {reply.status_code}"
                if reply.status_code < 500 and reply.status_code not in (408, 429):
                    break
                asked = reply.headers.get("Retry-After", "")
                if asked.isdecimal():
                    pause = max(pause, int(asked))
            if attempt == ATTEMPTS or pause > TIME_LIMIT:
                break
            time.sleep(pause)
        sys.exit(f"could not read {path}: {problem}")

    def collect(self, path, field, id_field, **filters):
        """Return every item of a paged list, each once."""
        items = {}
        cursors = set()
        params = {"limit": 50, **filters}
        while True:
            page = self.get(path, params)
            items.update((item[id_field], item) for item in page[field])
            cursor = page.get("next_cursor")
            if not cursor:
                break
            if cursor in cursors:
                sys.exit(f"the pages of {path} go round in a circle")
            cursors.add(cursor)
            params["cursor"] = cursor
        return list(items.values())


def cell(text):
    """Keep a spreadsheet from reading free text as a formula."""
    return "'" + text if text.lstrip().startswith(("=", "+", "-", "@")) else text


def utc(stamp):
    if not stamp:
        return ""
    moment = datetime.fromisoformat(stamp)
    if moment.tzinfo:
        moment = moment.astimezone(UTC)
    return moment.strftime("%Y-%m-%d %H:%M:%S")


def build_rows(graph):
    emails = {m["user_id"]: m.get("email") for m in graph.get("/members")["members"]}
    runs = graph.collect("/audit/runs", "runs", "operation_id")
    entries = graph.collect("/audit/mutations", "entries", "id", surface="operator")
    landed = Counter(e.get("operation_id") for e in entries if e["status"] == "completed")
    return [
        [
            run["operation_id"],
            utc(run.get("finished_at")),
            cell(emails.get(run.get("user_id")) or run.get("user_id") or ""),
            run["status"],
            f"{run.get('credits_consumed') or 0:.2f}",
            landed[run["operation_id"]],
            cell(run.get("question") or ""),
            cell(run.get("answer") or ""),
        ]
        for run in runs
    ]


def main():
    signal.signal(signal.SIGALRM, lambda *_: sys.exit(f"gave up after {TIME_LIMIT} s"))
    signal.alarm(TIME_LIMIT)
    graph = Graph(
        os.environ["ROBOSYSTEMS_API_URL"],
        os.environ["ROBOSYSTEMS_API_KEY"],
        os.environ["MOCKSERVER_GRAPH_ID"],
    )
    rows = build_rows(graph)
    signal.alarm(0)

    target = Path(os.environ.get("MOCKSERVER_CASE_DIR") or ".") / "run_register.csv"
    draft = target.with_suffix(".tmp")
    with draft.open("w", newline="", encoding="utf-8", errors="backslashreplace") as out:
        csv.writer(out).writerows([COLUMNS, *rows])
    draft.replace(target)
    print(f"{len(rows)} runs in the register")


if __name__ == "__main__":
    try:
        main()
    except (KeyError, TypeError, ValueError, AttributeError, OSError) as error:
        sys.exit(f"no register written: {error!r}")
