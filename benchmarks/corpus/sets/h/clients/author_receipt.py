"""Have the author tidy the vendor list, and write a receipt of what really changed.

A run that fails keeps its writes, so the receipt comes from the audit log and
is written however the run ends. The exit code is 0 only for a whole run.
"""

import http.client
import json
import os
import signal
import sys
import time
import urllib.error
import urllib.parse
import urllib.request
from pathlib import Path

TASK = "Create a vendor for every supplier that has bills but no vendor record."
CEILING = 250
RUN_SECONDS = 55
ALL_SECONDS = 80
ENDED = ("completed", "failed", "cancelled")
BEGAN = time.monotonic()


class Trouble(Exception):
    pass


class NoRedirects(urllib.request.HTTPRedirectHandler):
    def redirect_request(self, *args):
        return None


def too_slow(*_):
    raise TimeoutError("no whole reply in time")


def api(method, path, body=None, until=ALL_SECONDS):
    headers = {"X-API-Key": os.environ["ROBOSYSTEMS_API_KEY"]}
    if body is not None:
        headers["Content-Type"] = "application/json"
        body = json.dumps(body).encode()
    url = os.environ["ROBOSYSTEMS_API_URL"].rstrip("/") + path
    repeatable = method != "POST"
    for delay in (0.5, 1, 2, 4, None):
        if time.monotonic() - BEGAN > until:
            raise Trouble(f"{method} {path}: out of time")
        signal.alarm(7)  # A socket timeout would not stop a reply that trickles in.
        try:
            request = urllib.request.Request(url, body, headers, method=method)
            with urllib.request.build_opener(NoRedirects).open(request, timeout=7) as reply:
                return json.loads(reply.read())
        except urllib.error.HTTPError as error:
            why, hint = f"HTTP {error.code}", error.headers.get("Retry-After", "")
            again = error.code == 429 or (repeatable and error.code >= 500)
        except (OSError, http.client.HTTPException, ValueError) as error:
            why, hint = type(error).__name__, ""
            again = repeatable
        finally:
            signal.alarm(0)
        wait = max(delay or 0, int(hint) if hint.isdigit() else 0)
        if not again or delay is None or time.monotonic() - BEGAN + wait > until:
            raise Trouble(f"{method} {path}: {why}")
        time.sleep(wait)
    return None


def wait_for(run):
    """Return the run's last state. One that we can't see through is cancelled."""
    try:
        while True:
            state = api("GET", f"/v1/operations/{run}/status", until=RUN_SECONDS)
            if state["status"] in ENDED:
                return state
            if state["status"] == "awaiting_input":
                raise Trouble("the author asked a question, and nobody is here to answer")
            time.sleep(1)
    except (Trouble, KeyError, TypeError) as error:
        print(f"abandoning {run}: {error}", file=sys.stderr)
    try:
        api("DELETE", f"/v1/operations/{run}", until=RUN_SECONDS + 15)
    except Trouble as error:
        print(f"not cancelled: {error}", file=sys.stderr)
    time.sleep(2)  # The step in flight may yet write.
    return {"status": "abandoned"}


def audit_of(graph, run):
    query = {"operation_id": run, "limit": 200}
    entries = {}
    while True:
        page = api("GET", f"/v1/graphs/{graph}/audit/mutations?{urllib.parse.urlencode(query)}")
        entries.update((entry["id"], entry) for entry in page["entries"])
        cursor = page.get("next_cursor")
        if not cursor:
            return list(reversed(entries.values()))
        if cursor == query.get("cursor"):
            raise Trouble("the audit log repeats a page")
        query["cursor"] = cursor


def line(entry):
    return {"operation": entry["operation_name"], "objects": entry.get("object_ids") or []}


def main():
    signal.signal(signal.SIGALRM, too_slow)
    graph = os.environ["MOCKSERVER_GRAPH_ID"]
    order = {"message": TASK, "mode": "standard", "max_credits": CEILING}
    run = api("POST", f"/v1/graphs/{graph}/operator/author", order)["operation_id"]
    print(f"started {run}", file=sys.stderr)
    state = wait_for(run)
    result = state.get("result") or {}
    facts = {**result, **(result.get("metadata") or {})}
    outcome = "cancelled" if facts.get("cancelled") else state["status"]
    if outcome == "completed" and (facts.get("hit_step_limit") or facts.get("hit_credit_ceiling")):
        outcome = "stopped early"

    # The log can trail the run, so wait until it holds as many writes as the run reports.
    claimed = len(state.get("writes") or facts.get("writes") or [])
    for pause in (0, 1, 2, 3):
        time.sleep(pause)
        entries = audit_of(graph, run)
        refused = [entry for entry in entries if entry["status"] == "failed"]
        landed = [entry for entry in entries if entry["status"] == "completed"]
        pending = [entry for entry in entries if entry["status"] == "pending"]
        caught_up = len(landed) + len(pending) >= claimed
        if caught_up:
            break

    receipt = {
        "outcome": outcome,
        "final": caught_up and outcome != "abandoned",
        "changed": [line(entry) for entry in landed],
        "pending": [line(entry) for entry in pending],
        "refused": [line(entry) for entry in refused],
    }
    path = Path(os.environ.get("MOCKSERVER_CASE_DIR") or ".", "receipt.json")
    with path.with_suffix(".tmp").open("w", encoding="utf-8") as file:
        json.dump(receipt, file, indent=2)
    path.with_suffix(".tmp").replace(path)
    if outcome != "completed":
        raise Trouble(f"the run's outcome is '{outcome}'; {len(landed)} changes stay, see the receipt")
    if not caught_up:
        raise Trouble("the audit log lacks some of the run's writes")
    print(f"Changes: {len(landed)}. Pending: {len(pending)}. Refused: {len(refused)}.")


if __name__ == "__main__":
    try:
        main()
    except (Trouble, OSError) as error:
        sys.exit(f"gave up: {error}")
    except (KeyError, TypeError, AttributeError) as error:
        sys.exit(f"gave up: a setting or a reply is unusable ({error!r})")
