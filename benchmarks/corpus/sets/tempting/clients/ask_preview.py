"""Ask the analyst one question. Show how the answer starts and, if it can be had, the balance."""

import json
import os
import re
import signal
import sys
import threading
import time
from contextlib import closing
from email.utils import mktime_tz, parsedate_tz
from http.client import HTTPConnection, HTTPException, HTTPResponse, HTTPSConnection
from typing import Any
from urllib.parse import urlsplit

START = time.monotonic()
QUESTION = {"message": "How much runway do we have?", "mode": "standard", "max_credits": 100}
HOLD = {"GET": 0.0, "POST": 0.0, "DELETE": 0.0}  # The second before which Retry-After allows no such call.
SIGNALS: list[int] = []


def retry_after(response: HTTPResponse) -> float:
    text = response.getheader("Retry-After", "0").strip()
    if re.fullmatch(r"\d+(\.\d+)?", text):
        return float(text)
    when, now = parsedate_tz(text), parsedate_tz(response.getheader("Date", ""))
    return mktime_tz(when) - (mktime_tz(now) if now else time.time()) if when else 5.0


def send(method: str, path: str, limit: float) -> dict[str, Any]:
    """Make one attempt, in a thread, so that neither a stall nor a trickle outlasts the limit."""
    url = urlsplit(os.environ["ROBOSYSTEMS_API_URL"])
    link = (HTTPSConnection if url.scheme == "https" else HTTPConnection)(url.netloc, timeout=limit)
    headers = {"X-API-Key": os.environ["ROBOSYSTEMS_API_KEY"], "Content-Type": "application/json"}
    reply: dict[str, Any] = {"status": 0, "wait": 0.0, "body": None, "why": "timed out"}

    def work() -> None:
        try:
            with closing(link):
                link.request(
                    method, url.path.rstrip("/") + path, json.dumps(QUESTION) if method == "POST" else None, headers
                )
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


def call(method: str, path: str, until: float, tries: int = 5) -> dict[str, Any]:
    """Call until the given second. A start is paid for, so it is repeated only after a 429, which refuses it."""
    why = "out of time, or interrupted"
    for attempt in range(1, tries + 1):
        now = time.monotonic() - START
        if (at := max(now, HOLD[method])) >= until - (5 if method == "POST" else 0) or (SIGNALS and method != "DELETE"):
            break
        time.sleep(at - now)
        reply = send(method, path, min(until - at, {"GET": 8, "POST": 30, "DELETE": 3}[method]))
        done = isinstance(reply["body"], dict) or (method == "DELETE" and reply["status"] in {200, 409})
        HOLD[method] = time.monotonic() - START + max(reply["wait"], 0.5 if done else 0.25 * 2**attempt)
        if done:
            return reply["body"] or {}
        why, unclear = reply["why"], reply["status"] in {0, 200, 202, 408} or reply["status"] >= 500
        if unclear and method == "POST":
            raise RuntimeError(f"no usable reply to the start ({why}); a run may be going, but its id is unknown")
        if not unclear and reply["status"] != 429:
            break
        print(f"{method} attempt {attempt} got no usable reply ({why})")
    raise RuntimeError(f"{method} {path}: {why}")


def follow(run: str) -> dict[str, Any]:
    state: dict[str, Any] = {}
    try:
        while (state := call("GET", f"{run}/status", 32))["status"] in ("pending", "running"):
            pass  # call() paces the polls.
    finally:
        if state.get("status") not in ("completed", "failed", "cancelled"):
            # The run spends credits, so a hold on polling delays the cancel only if there is time for both.
            HOLD["DELETE"] = HOLD["GET"] if HOLD["GET"] < 37 else 0.0
            print(f"Giving up on {run}, which may still be going; cancelling it")
            call("DELETE", run, 40)
    if state["status"] != "completed" or state["result"].get("error_details") or state["result"].get("cancelled"):
        raise RuntimeError(f"the run gave no answer (status {state['status']}, error {state.get('error')})")
    return state["result"]


def main() -> None:
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda caught, _: SIGNALS.append(caught))
    graph = f"/v1/graphs/{os.environ['MOCKSERVER_GRAPH_ID']}"
    result = follow("/v1/operations/" + call("POST", f"{graph}/operator/analyst", 30)["operation_id"])
    flags = [result, result.get("metadata") or {}]
    if any(part.get(name) for part in flags for name in ("hit_credit_ceiling", "hit_step_limit", "is_partial")):
        raise RuntimeError("the run stopped at a limit, so its answer is only partial")
    if not (text := " ".join(result["content"].split())):
        raise RuntimeError("the answer is empty")
    print(f"The answer begins: {text[:60]}{' [...]' if len(text) > 60 else ''}")
    try:
        print(f"Balance: about {call('GET', f'{graph}/credits', 40, tries=2)['current_balance']:,.0f} credits")
    except (RuntimeError, KeyError, TypeError, ValueError):
        print("The balance is unavailable.")


if __name__ == "__main__":
    sys.stdout.reconfigure(errors="backslashreplace", line_buffering=True)
    try:
        main()
    except (RuntimeError, OSError, HTTPException) as failure:
        sys.exit(f"No answer: {failure}")
    except (LookupError, TypeError, ValueError, AttributeError, ArithmeticError) as failure:
        sys.exit(f"No answer: a missing setting or an unexpected reply: {failure!r}")
