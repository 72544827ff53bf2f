"""Create a batch of vendors in the ledger, and print one JSON line for each.

Each write's key comes from its body, so the batch can be run again within a day.
"""

import asyncio
import hashlib
import json
import os
import sys
import time
from email.utils import parsedate_to_datetime

import httpx

PATIENCE = 50
ATTEMPTS = 5
VENDORS = [
    {"name": "Paper supplier", "source": "erp", "external_id": "V-1001"},
    {"name": "Courier", "email": "north@example.com"},
    {"name": "Courier", "email": "south@example.com"},
]


class WriteError(Exception):
    """A write was refused, or nothing confirmed it."""


def asked_wait(reply: httpx.Response) -> float:
    value = reply.headers.get("Retry-After", "")
    if value.isdigit():
        return int(value)
    try:
        return parsedate_to_datetime(value).timestamp() - time.time()
    except ValueError:
        return 0


def key_for(body: dict[str, str]) -> str:
    return hashlib.sha256(json.dumps(body, sort_keys=True).encode()).hexdigest()


async def create(client: httpx.AsyncClient, path: str, vendor: dict[str, str]) -> dict[str, str]:
    body = {"agent_type": "vendor", **vendor}
    problem = ""
    wait = 0.0
    for attempt in range(ATTEMPTS):
        await asyncio.sleep(wait)
        wait = 0.5 * 2**attempt
        headers = {"Idempotency-Key": key_for(body)}
        try:
            reply = await client.post(path, json=body, headers=headers)
        except httpx.RequestError as error:
            problem = type(error).__name__
            continue
        problem = f"HTTP {reply.status_code}: {reply.text[:200]}"
        if reply.is_success:
            try:
                envelope = reply.json()
                if envelope["status"] == "completed":
                    return {"outcome": "created", "id": envelope["result"]["id"]}
            except (ValueError, KeyError, TypeError):
                problem = "an unreadable reply"
            continue
        # Any other 409 means that an earlier attempt with this key is still running.
        taken = "external_id" in vendor and "already exists" in reply.text
        if reply.status_code == 409 and taken:
            return {"outcome": "exists"}
        if reply.status_code < 500 and reply.status_code not in (408, 409, 429):
            raise WriteError(f"refused with {problem}")
        wait = max(wait, asked_wait(reply))
        if wait > PATIENCE:
            break
    raise WriteError(f"not confirmed, so it may or may not exist; last problem: {problem}")


async def load(base: str, key: str, graph: str) -> int:
    path = f"/extensions/roboledger/{graph}/operations/create-agent"
    deadline = asyncio.get_running_loop().time() + PATIENCE
    stopped = False
    async with httpx.AsyncClient(base_url=base, headers={"X-API-Key": key}, timeout=10) as client:
        for vendor in VENDORS:
            report = {"outcome": "skipped"}
            if not stopped:
                try:
                    async with asyncio.timeout_at(deadline):
                        report = await create(client, path, vendor)
                except (WriteError, TimeoutError) as error:
                    reason = str(error) or "out of time, so it may or may not exist"
                    report = {"outcome": "error", "reason": reason}
                    stopped = True
            print(json.dumps({**vendor, **report}), flush=True)
    if stopped:
        print("The load is incomplete. Run it again within a day.", file=sys.stderr)
        return 1
    return 0


def main() -> int:
    names = ("ROBOSYSTEMS_API_URL", "ROBOSYSTEMS_API_KEY", "MOCKSERVER_GRAPH_ID")
    missing = [name for name in names if not os.environ.get(name)]
    if missing:
        print(f"Set {', '.join(missing)}.", file=sys.stderr)
        return 2
    return asyncio.run(load(*(os.environ[name] for name in names)))


if __name__ == "__main__":
    sys.exit(main())
