"""Ask the weekly cash questions within a credit budget, and print a JSON report."""

import http.client
import json
import os
import signal
import sys
import time
import urllib.error
import urllib.request
from typing import Any

BASE = os.environ["ROBOSYSTEMS_API_URL"].rstrip("/")
KEY = os.environ["ROBOSYSTEMS_API_KEY"]
GRAPH = f"/v1/graphs/{os.environ['MOCKSERVER_GRAPH_ID']}"

QUESTIONS = (
    "How much cash did we hold at the end of the latest quarter?",
    "How did accounts receivable move over the last two quarters?",
    "Which operating expense grew the most in the latest quarter?",
)
BUDGET = 150.0
CEILING = 60.0
SYNC_SECONDS = 65
POLL_SECONDS = 60
ATTEMPTS = 4

Json = dict[str, Any]


class GiveUpError(Exception):
    """The batch cannot safely go on."""


def on_signal(number: int, _frame: object) -> None:
    if number == signal.SIGALRM:
        raise TimeoutError("no whole reply in time")
    raise GiveUpError("interrupted")


def exchange(method: str, path: str, body: Json | None, seconds: int) -> tuple[int, Any, str]:
    """Return the status, the body and Retry-After. Status 0 means no usable reply."""
    data = None if body is None else json.dumps(body).encode()
    headers = {"X-API-Key": KEY, "Content-Type": "application/json"}
    request = urllib.request.Request(BASE + path, data, headers, method=method)
    # An alarm also bounds a reply that trickles in, which a socket timeout does not.
    signal.alarm(seconds)
    try:
        try:
            with urllib.request.urlopen(request) as reply:
                parsed = json.load(reply)
                if not isinstance(parsed, dict):
                    return 0, "the reply is not a JSON object", ""
                return reply.status, parsed, ""
        except urllib.error.HTTPError as refusal:
            text = refusal.read(300).decode(errors="replace")
            return refusal.code, text, refusal.headers.get("Retry-After", "")
    except (OSError, ValueError, http.client.HTTPException) as error:
        return 0, str(error), ""
    finally:
        signal.alarm(0)


def call(method: str, path: str, body: Json | None = None, seconds: int = 10) -> tuple[int, Json]:
    patience = time.monotonic() + 70
    attempt = 0
    while True:
        attempt += 1
        status, reply, retry_after = exchange(method, path, body, seconds)
        if 200 <= status < 300:
            return status, reply
        problem = f"{method} {path}: {status or 'no reply'}: {reply}"
        unclear = status in (0, 408) or status >= 500
        if unclear and method == "POST":
            raise GiveUpError(f"{problem}; the run may have started, so it was not sent again")
        pause = int(retry_after) if retry_after.isdigit() else 2 ** (attempt - 1)
        spent = attempt == ATTEMPTS or time.monotonic() + pause > patience
        if spent or not (unclear or status == 429):
            raise GiveUpError(problem)
        time.sleep(pause)


def cancel(run: str) -> None:
    try:
        call("DELETE", f"/v1/operations/{run}", seconds=5)
    except GiveUpError as error:
        print(f"could not cancel {run}: {error}", file=sys.stderr)


def wait_for(run: str) -> Json:
    deadline = time.monotonic() + POLL_SECONDS
    try:
        while time.monotonic() < deadline:
            _, state = call("GET", f"/v1/operations/{run}/status")
            if state.get("status") == "completed":
                return state.get("result") or {}
            if state.get("status") in ("failed", "cancelled"):
                return {"error_details": state.get("error") or state["status"]}
            if state.get("status") == "awaiting_input":
                raise GiveUpError(f"run {run} wants an answer that a batch cannot give")
            time.sleep(1)
        raise GiveUpError(f"run {run} did not end in time")
    except GiveUpError:
        cancel(run)
        raise


def ask(question: str, ceiling: float) -> Json:
    body = {"message": question, "mode": "standard", "max_credits": ceiling}
    status, result = call("POST", f"{GRAPH}/operator/analyst?mode=sync", body, SYNC_SECONDS)
    if status == 202:
        if not result.get("operation_id"):
            raise GiveUpError("a run was queued, but the reply does not name it")
        result = wait_for(result["operation_id"])
    metadata = result.get("metadata") or {}
    row = {"question": question, "credits": metadata.get("credits_consumed")}
    if result.get("error_details") or not result.get("content"):
        return row | {"outcome": "failed", "error": result.get("error_details") or "no answer"}
    cut_short = any(metadata.get(f) for f in ("hit_step_limit", "hit_credit_ceiling", "cancelled"))
    partial = result.get("is_partial") or cut_short
    score = result.get("confidence_score")
    return row | {
        "outcome": "partial" if partial else "answered",
        "answer": result["content"],
        "confidence_percent": None if score is None else round(score * 100),
    }


def main() -> int:
    for number in (signal.SIGALRM, signal.SIGINT, signal.SIGTERM):
        signal.signal(number, on_signal)
    rows: list[Json] = []
    left = BUDGET
    stop_at = time.monotonic() + 90
    try:
        for question in QUESTIONS:
            if left < 10 or time.monotonic() > stop_at:
                raise GiveUpError("the batch has used up its credits or its time")
            ceiling = min(CEILING, left)
            # This row stands if the question ends in an exception.
            rows.append({"question": question, "outcome": "unknown"})
            rows[-1] = ask(question, ceiling)
            cost = rows[-1]["credits"]
            # A run that does not report its cost may have spent all that it was allowed.
            left -= ceiling if cost is None else cost
    except GiveUpError as error:
        print(f"stopped: {error}", file=sys.stderr)
    rows += [{"question": q, "outcome": "not asked"} for q in QUESTIONS[len(rows) :]]
    missing = sum(row["outcome"] != "answered" for row in rows)
    print(json.dumps({"complete": not missing, "questions": rows}, indent=2))
    if missing:
        print(f"{missing} of {len(rows)} questions have no whole answer", file=sys.stderr)
    return 1 if missing else 0


if __name__ == "__main__":
    sys.exit(main())
