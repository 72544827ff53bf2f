"""Add a batch of approved vendors to the ledger, and print a JSON line with the outcome of each.

An outcome is created, exists, not_created or unknown. The batch can safely be run again for 24 hours, which is how
long the service keeps an idempotency key.
"""

import http.client
import json
import os
import signal
import sys
import time
from email.utils import parsedate_to_datetime
from typing import Any
from urllib.parse import urlsplit

BATCH = "intake-2026-01"
# By the number of the intake form. Only vendors that the ERP already knows have an external id.
VENDORS: dict[str, dict[str, Any]] = {
    "F-101": {"name": "Example Freight", "source": "erp", "external_id": "V-2041"},
    "F-102": {"name": "Example Café Supplies", "email": "billing@cafe.example"},
    "F-103": {"name": "Example Cleaning", "source": "erp", "external_id": "V-2057"},
    "F-104": {"name": "Example Design Studio", "is_1099_recipient": True},
}
ATTEMPTS = 5
CALL_SECONDS = 8
DEADLINE = time.monotonic() + 40


def on_alarm(*_: object) -> None:
    raise TimeoutError("no complete reply in time")


def post(body: dict[str, Any], key: str) -> tuple[int, str, bytes]:
    """Send one request. The alarm bounds the whole exchange, which a socket timeout would not."""
    url = urlsplit(os.environ["ROBOSYSTEMS_API_URL"])
    path = f"{url.path.rstrip('/')}/extensions/roboledger/{os.environ['MOCKSERVER_GRAPH_ID']}/operations/create-agent"
    headers = {
        "X-API-Key": os.environ["ROBOSYSTEMS_API_KEY"],
        "Content-Type": "application/json",
        "Idempotency-Key": key,
    }
    connection = (http.client.HTTPSConnection if url.scheme == "https" else http.client.HTTPConnection)(url.netloc)
    signal.alarm(CALL_SECONDS)
    try:
        connection.request("POST", path, json.dumps(body).encode(), headers)
        reply = connection.getresponse()
        return reply.status, reply.getheader("Retry-After", ""), reply.read()
    finally:
        signal.alarm(0)
        connection.close()


def parse(raw: bytes) -> dict[str, Any]:
    try:
        value = json.loads(raw)
    except ValueError:
        return {}
    return value if isinstance(value, dict) else {}


def seconds(retry_after: str) -> float:
    if retry_after.isdecimal():
        return float(retry_after)
    try:
        return parsedate_to_datetime(retry_after).timestamp() - time.time()
    except ValueError:
        return 0


class Importer:
    def __init__(self) -> None:
        # A pause that the service asks for holds for the next vendor too.
        self.not_before = 0.0

    def create(self, form: str, vendor: dict[str, Any]) -> dict[str, str]:
        body = {"agent_type": "vendor", **vendor, "metadata": {"intake_form": form}}
        key = f"{BATCH}-{form}"
        in_doubt, reason = False, "there was no time left to send it"
        for attempt in range(ATTEMPTS):
            pause = max(self.not_before - time.monotonic(), 0.25 * 2**attempt if attempt else 0)
            if time.monotonic() + pause + CALL_SECONDS > DEADLINE:
                break
            time.sleep(pause)
            try:
                status, retry_after, raw = post(body, key)
            except (OSError, http.client.HTTPException) as error:
                in_doubt, reason = True, f"{type(error).__name__}: {error}"
                continue
            reply = parse(raw)
            result, detail = reply.get("result"), str(reply.get("detail", "no detail"))
            if status == 200 and reply.get("status") == "completed" and isinstance(result, dict) and result.get("id"):
                return {"outcome": "created", "id": result["id"]}
            if status == 409 and "external_id" in detail and "already exists" in detail:
                return {"outcome": "exists"}
            reason = f"HTTP {status}: {detail[:200]}"
            self.not_before = time.monotonic() + seconds(retry_after)
            if status == 429:
                continue
            if 400 <= status < 500 and status not in (408, 409):
                break
            # A 5xx, an unreadable reply, or a 409 because an earlier attempt is still running: it may yet land.
            in_doubt = True
        return {"outcome": "unknown" if in_doubt else "not_created", "reason": reason}


def main() -> int:
    for name in ("ROBOSYSTEMS_API_URL", "ROBOSYSTEMS_API_KEY", "MOCKSERVER_GRAPH_ID"):
        if not os.environ.get(name):
            sys.exit(f"Set {name}.")
    signal.signal(signal.SIGALRM, on_alarm)
    importer = Importer()
    unfinished = 0
    for form, vendor in VENDORS.items():
        line = importer.create(form, vendor)
        print(json.dumps({"form": form, "name": vendor["name"], **line}), flush=True)
        unfinished += line["outcome"] not in ("created", "exists")
    if unfinished:
        print(f"{unfinished} of {len(VENDORS)} vendors are not confirmed. Run the batch again today.", file=sys.stderr)
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
