"""A cron job on httpx: has the author operator add a vendor. It prints nothing when all goes well."""

import os
import sys
import time
from contextlib import suppress
from typing import Any

import httpx

http = httpx.Client(
    base_url=os.environ["ROBOSYSTEMS_API_URL"], headers={"X-API-Key": os.environ["ROBOSYSTEMS_API_KEY"]}, timeout=0.5
)
ERRORS = (httpx.HTTPError, ValueError)


def is_transient(error: Exception, method: str) -> bool:
    if isinstance(error, httpx.HTTPStatusError) and error.response.status_code != 504:
        return error.response.status_code in (429, 500, 502, 503)
    # The request may have been carried out.
    return method != "POST"


def call(method: str, path: str, **options: Any) -> Any:
    pauses = [0.06, 0.12]
    while True:
        try:
            return http.request(method, path, **options).raise_for_status().json()
        except ERRORS as error:
            if not pauses or not is_transient(error, method):
                raise
            time.sleep(pauses.pop(0))


def run(instruction: str) -> Any:
    """The run's last status. A run that doesn't end by itself is cancelled."""
    path = f"/v1/graphs/{os.environ['MOCKSERVER_GRAPH_ID']}/operator/author"
    links = call("POST", path, json={"message": instruction}, timeout=1.5)["_links"]
    ended = False
    try:
        for _ in range(40):
            operation = call("GET", links["status"])
            ended = operation["status"] in ("completed", "failed", "cancelled")
            if ended or operation["status"] == "awaiting_input":
                break
            time.sleep(0.03)
        return operation
    finally:
        if not ended:
            with suppress(*ERRORS):
                call("DELETE", links["cancel"])


def main() -> None:
    instruction = "Add Example Supplies as a vendor"
    try:
        operation = run(instruction)
    except ERRORS as error:
        sys.exit(f"Check whether the vendor was added before you run this again: {error!r}")
    if operation["status"] != "completed":
        landed = ", ".join(write["operation"] for write in operation.get("writes", [])) or "none reported"
        sys.exit(f"Gave up on a run that was {operation['status']}. Changes that it made: {landed}")
    metadata = operation.get("result", {}).get("metadata") or {}
    if metadata.get("hit_credit_ceiling") or metadata.get("hit_step_limit"):
        print("The run was stopped early, so check the vendor's details.", file=sys.stderr)


if __name__ == "__main__":
    main()
