"""Freeze a ledger for the period close: ordinary members become viewers.

The roles to give back are kept in thaw.json, and a note in the graph's memory
tells the operators about the freeze. It is safe to run again after a failure.
"""

import asyncio
import json
import os
import sys
import time
import uuid
from email.utils import parsedate_to_datetime
from pathlib import Path
from urllib.parse import quote

import httpx

ATTEMPTS = 5
NOTE = "The ledger is frozen for the period close. Only admins may post until it is thawed."


class GaveUp(Exception):
    pass


class Refused(GaveUp):
    def __init__(self, what, status):
        super().__init__(f"{what} gave HTTP {status}")
        self.status = status


def asked_wait(reply):
    hint = reply.headers.get("Retry-After", "")
    try:
        return int(hint) if hint.isdigit() else parsedate_to_datetime(hint).timestamp() - time.time()
    except ValueError:
        return 0


class Session:
    """A signed-in user. Changing a role takes a token, so no API key is used."""

    def __init__(self, http, token):
        self.http = http
        self.token = token

    async def call(self, method, path, body=None, once=False):
        key = str(uuid.uuid4()) if once else None
        try:
            return await self.attempts(method, path, body, key)
        except Refused as refusal:
            if refusal.status != 401:
                raise
        renewed = await self.attempts("POST", "/v1/auth/refresh", None, None)
        self.token = renewed["token"]
        return await self.attempts(method, path, body, key)

    async def attempts(self, method, path, body, key):
        for attempt in range(ATTEMPTS):
            headers = {"Authorization": f"Bearer {self.token}"}
            if key:
                headers["Idempotency-Key"] = key
            wait = 0.5 * 2**attempt
            try:
                async with asyncio.timeout(8):
                    reply = await self.http.request(method, path, json=body, headers=headers)
                if reply.is_success:
                    return reply.json()
            except (httpx.RequestError, TimeoutError, ValueError) as error:
                trouble = type(error).__name__
            else:
                status = reply.status_code
                # With our own key and an unchanged body, a 409 means that the first try is still running.
                busy = status == 409 and key is not None
                if not (busy or status in (408, 429) or status >= 500):
                    raise Refused(f"{method} {path}", status)
                trouble = f"HTTP {status}"
                wait = max(wait, asked_wait(reply))
            if attempt + 1 == ATTEMPTS or wait > 65:
                break
            await asyncio.sleep(wait)
        raise GaveUp(f"{method} {path} kept failing ({trouble})")


def save_roles(path, people):
    roles = json.loads(path.read_text()) if path.exists() else {}
    roles.update({person["user_id"]: person["role"] for person in people})
    draft = path.with_suffix(".tmp")
    draft.write_text(json.dumps(roles, indent=2, sort_keys=True) + "\n")
    draft.replace(path)


async def demote(session, members, people):
    for person in people:
        try:
            await session.call("PUT", f"{members}/{quote(person['user_id'], safe='')}", {"role": "viewer"})
        except Refused as refusal:
            if refusal.status != 404:  # Someone who has left the graph can't write either.
                raise


async def freeze(session, graph, thaw):
    members = f"/v1/graphs/{graph}/members"
    before = (await session.call("GET", members))["members"]
    # A role that comes from the organisation can't be changed on the graph.
    writers = [m for m in before if m["role"] == "member" and m["source"] == "explicit"]
    save_roles(thaw, writers)
    await demote(session, members, writers)

    after = (await session.call("GET", members))["members"]
    remaining = [m["user_id"] for m in after if m["role"] == "member"]
    if remaining:
        raise GaveUp(f"these members can still write: {', '.join(remaining)}")

    note = {"text": NOTE, "tags": ["period-close"]}
    stored = await session.call("POST", f"/v1/graphs/{graph}/operations/remember", note, once=True)
    if stored["status"] != "completed":
        raise GaveUp(f"the roles are changed, but the note is {stored['status']}")
    print(f"Frozen. Members made viewers: {len(writers)}.")


async def main():
    env = os.environ
    thaw = Path(env.get("MOCKSERVER_CASE_DIR") or ".") / "thaw.json"
    async with asyncio.timeout(80), httpx.AsyncClient(base_url=env["ROBOSYSTEMS_API_URL"], timeout=8) as http:
        await freeze(Session(http, env["MOCKSERVER_TOKEN"]), env["MOCKSERVER_GRAPH_ID"], thaw)


if __name__ == "__main__":
    try:
        asyncio.run(main())
    except TimeoutError:
        sys.exit("freeze unfinished: out of time")
    except (GaveUp, OSError) as error:
        sys.exit(f"freeze unfinished: {error}")
    except (KeyError, TypeError, ValueError) as error:
        sys.exit(f"freeze unfinished: a setting or a reply is unusable ({error!r})")
