"""Print the counts of a graph's whole audit log, for the controller's review."""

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
from collections.abc import Iterable
from typing import Any, NoReturn

PAGE_SIZE = 100
ATTEMPTS = 5
REQUEST_SECONDS = 8
TOTAL_SECONDS = 40

Entry = dict[str, Any]


class AuditError(Exception):
    """The log couldn't be read to its end."""


def time_is_up(*_: object) -> NoReturn:
    raise TimeoutError("no whole reply in time")


class AuditLog:
    def __init__(self, base_url: str, key: str, graph: str) -> None:
        self.url = f"{base_url.rstrip('/')}/v1/graphs/{graph}/audit/mutations"
        self.key = key
        self.ends = time.monotonic() + TOTAL_SECONDS

    def fetch(self, query: dict[str, str]) -> Any:
        """One attempt. An alarm bounds it, as a socket's timeout wouldn't end a reply that trickles."""
        left = self.ends - time.monotonic()
        if left <= 0:
            raise AuditError("out of time")
        url = f"{self.url}?{urllib.parse.urlencode({'limit': PAGE_SIZE, **query})}"
        request = urllib.request.Request(url, headers={"X-API-Key": self.key})
        signal.setitimer(signal.ITIMER_REAL, min(left, REQUEST_SECONDS), 0.5)
        try:
            with urllib.request.urlopen(request) as reply:
                return json.load(reply)
        finally:
            signal.setitimer(signal.ITIMER_REAL, 0)

    def page(self, query: dict[str, str]) -> Any:
        problem = ""
        for attempt in range(1, ATTEMPTS + 1):
            pause = 0.25 * 2**attempt
            try:
                return self.fetch(query)
            except urllib.error.HTTPError as error:
                error.close()
                problem = f"HTTP {error.code} {error.reason}"
                if error.code not in (408, 429) and error.code < 500:
                    raise AuditError(problem) from error
                if (asked := error.headers.get("Retry-After", "")).isdecimal():
                    pause = max(pause, int(asked))
            except (OSError, http.client.HTTPException, ValueError) as error:
                problem = f"{type(error).__name__}: {error}"
            if attempt == ATTEMPTS or time.monotonic() + pause >= self.ends:
                break
            time.sleep(pause)
        raise AuditError(problem)

    def entries(self) -> list[Entry]:
        found: dict[str, Entry] = {}
        cursors: set[str] = set()
        query: dict[str, str] = {}
        while True:
            page = self.page(query)
            cursor = page.get("next_cursor")
            found.update((entry["id"], entry) for entry in page["entries"])
            if not cursor:
                return list(found.values())
            if cursor in cursors:
                raise AuditError("the service repeats a cursor")
            cursors.add(cursor)
            query = {"cursor": cursor}


def section(title: str, values: Iterable[str]) -> list[str]:
    return ["", title, *(f"  {name}: {count}" for name, count in sorted(Counter(values).items()))]


def summarise(entries: list[Entry]) -> list[str]:
    completed = [entry for entry in entries if entry["status"] == "completed"]
    failed = [entry for entry in entries if entry["status"] == "failed"]
    by_operators = [entry for entry in completed if entry["surface"] == "operator"]
    runs = {entry["operation_id"] for entry in by_operators if entry.get("operation_id")}
    return [
        f"Calls: {len(entries)}",
        f"Completed: {len(completed)}",
        f"Failed: {len(failed)}",
        f"Outcome not recorded: {len(entries) - len(completed) - len(failed)}",
        f"Operator runs with a completed call: {len(runs)}",
        *section("Calls by surface", (entry["surface"] for entry in entries)),
        *section("Calls by user", (entry.get("user_id") or "(not recorded)" for entry in entries)),
        *section("Calls by credential", (entry.get("auth_method") or "(not recorded)" for entry in entries)),
        *section("Failed calls by operation", (entry["operation_name"] for entry in failed)),
    ]


def main() -> int:
    names = ("ROBOSYSTEMS_API_URL", "ROBOSYSTEMS_API_KEY", "MOCKSERVER_GRAPH_ID")
    if missing := [name for name in names if not os.environ.get(name)]:
        print(f"Set {', '.join(missing)}.", file=sys.stderr)
        return 2
    url, key, graph = (os.environ[name] for name in names)
    signal.signal(signal.SIGALRM, time_is_up)
    try:
        lines = summarise(AuditLog(url, key, graph).entries())
    except AuditError as error:
        print(f"No summary, as the audit log couldn't be read to its end: {error}", file=sys.stderr)
        return 1
    except (KeyError, TypeError, AttributeError) as error:
        print(f"No summary, as a reply isn't a page of the audit log: {error!r}", file=sys.stderr)
        return 1
    print(f"Audit log of {graph}", *lines, sep="\n")
    return 0


if __name__ == "__main__":
    sys.exit(main())
