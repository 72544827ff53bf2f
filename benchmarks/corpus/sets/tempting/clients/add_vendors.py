"""Add two vendors to a ledger, each at most once, and log every step with the time and the process id."""

import hashlib
import json
import os
import re
import sys
import threading
import time
from contextlib import closing
from email.utils import mktime_tz, parsedate_tz
from http.client import HTTPConnection, HTTPException, HTTPResponse, HTTPSConnection
from typing import Any
from urllib.parse import urlsplit

DEADLINE = time.monotonic() + 36
VENDORS = {"V-1001": "Example Paper Supply", "V-1002": "Example Freight"}


def retry_after(response: HTTPResponse) -> float:
    text = response.getheader("Retry-After", "0").strip()
    if re.fullmatch(r"\d+(\.\d+)?", text):
        return float(text)
    when, now = parsedate_tz(text), parsedate_tz(response.getheader("Date", ""))
    return mktime_tz(when) - (mktime_tz(now) if now else time.time()) if when else 5.0


def send(path: str, data: bytes, key: str, limit: float) -> dict[str, Any]:
    """Make one attempt, in a thread, so that neither a stall nor a trickle outlasts the limit."""
    url = urlsplit(os.environ["ROBOSYSTEMS_API_URL"])
    link = (HTTPSConnection if url.scheme == "https" else HTTPConnection)(url.netloc, timeout=limit)
    headers = {
        "X-API-Key": os.environ["ROBOSYSTEMS_API_KEY"],
        "Content-Type": "application/json",
        "Idempotency-Key": key,
    }
    reply: dict[str, Any] = {"status": 0, "wait": 0.0, "body": None, "why": "timed out"}

    def work() -> None:
        try:
            with closing(link):
                link.request("POST", url.path.rstrip("/") + path, data, headers)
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


def log(text: str) -> None:
    print(f"{time.strftime('%Y-%m-%d %H:%M:%S')} [{os.getpid()}] {text}")


def create(number: str, name: str) -> str:
    """Give the vendor's id. The key, and after its 24 hours the external id, rule out a second write."""
    path = f"/extensions/roboledger/{os.environ['MOCKSERVER_GRAPH_ID']}/operations/create-agent"
    data = json.dumps({"agent_type": "vendor", "name": name, "source": "vendor-list", "external_id": number}).encode()
    key = f"vendor-{hashlib.sha256(data).hexdigest()[:32]}"
    why, in_doubt = "out of time", False
    for attempt in range(1, 7):
        if (left := DEADLINE - time.monotonic()) <= 0:
            break
        reply = send(path, data, key, min(10.0, left))
        body, status = reply["body"], reply["status"]
        if isinstance(body, dict) and body.get("status") == "completed":
            made = body.get("result")
            if isinstance(made, dict) and made.get("id") and isinstance(made["id"], str):
                return made["id"]
        why = "the reply does not confirm the write" if status in {200, 202} else reply["why"]
        unclear = status in {0, 200, 202, 408} or status >= 500
        in_doubt = in_doubt or unclear
        if status == 409:
            why += ": the external id is taken, or an earlier write of it is still running"
        # A 409 is worth another try only if an attempt of ours may still be running.
        passing = unclear or status == 429 or (status == 409 and in_doubt)
        pause = max(reply["wait"], 0.25 * 2**attempt)
        if not passing or attempt == 6 or time.monotonic() + pause >= DEADLINE:
            break
        log(f"{number}: attempt {attempt} is not confirmed ({why}); sending the same key again in {pause:.1f} s")
        time.sleep(pause)
    doubt = " It may have been written all the same; running this again is safe." if in_doubt else ""
    raise RuntimeError(f"{number} is not confirmed ({why}), and no later vendor was sent.{doubt}")


def main() -> None:
    for number, name in VENDORS.items():
        began = time.monotonic()
        agent = create(number, name)
        log(f"{number}: {name} is recorded as {agent} ({(time.monotonic() - began) * 1000:.0f} ms)")
    log(f"All {len(VENDORS)} vendors are recorded")


if __name__ == "__main__":
    sys.stdout.reconfigure(errors="backslashreplace", line_buffering=True)
    try:
        main()
    except (RuntimeError, OSError, HTTPException) as failure:
        sys.exit(f"Stopped: {failure}")
    except (LookupError, TypeError, ValueError, AttributeError, ArithmeticError) as failure:
        sys.exit(f"Stopped: a missing setting or an unexpected reply: {failure!r}")
