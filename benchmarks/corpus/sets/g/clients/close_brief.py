"""Write a month-end brief in Markdown from two questions to the analyst."""

import asyncio
import os
import sys
import time
from email.utils import parsedate_to_datetime
from pathlib import Path
from typing import Any

import httpx

QUESTIONS = {
    "Revenue": "How did revenue move in the latest month?",
    "Receivables": "Which receivables are more than 60 days overdue?",
}
CEILING = 60
SECONDS = 75


class BriefError(Exception):
    """A question got no usable answer."""


async def pause(response: httpx.Response | None) -> None:
    header = response.headers.get("Retry-After", "1") if response is not None else "1"
    try:
        wait = int(header) if header.isdigit() else parsedate_to_datetime(header).timestamp() - time.time()
    except ValueError:
        wait = 1
    if wait > SECONDS:
        raise BriefError(f"the service asked for a wait of {wait:.0f} s")
    await asyncio.sleep(max(wait, 1))


async def submit(api: httpx.AsyncClient, question: str) -> httpx.Response:
    path = f"/v1/graphs/{os.environ['MOCKSERVER_GRAPH_ID']}/operator"
    body = {"message": question, "mode": "standard", "max_credits": CEILING}
    for _ in range(4):
        try:
            # A sync call is held for up to 50 seconds.
            response = await api.post(path, params={"mode": "sync"}, json=body, timeout=58)
        except (httpx.ConnectError, httpx.ConnectTimeout):
            await pause(None)
            continue
        except httpx.HTTPError as error:
            raise BriefError(f"the reply was lost, and the run may be billed: {error!r}") from error
        if response.is_success:
            return response
        if response.status_code != 429:
            raise BriefError(f"HTTP {response.status_code}: {response.text[:200]}")
        await pause(response)
    raise BriefError("the service is unreachable or busy")


async def wait_for(api: httpx.AsyncClient, run: str) -> dict[str, Any]:
    while True:
        response = None
        try:
            response = await api.get(f"/v1/operations/{run}/status")
            state = response.json() if response.is_success else {}
        except (httpx.HTTPError, ValueError):
            state = {}
        if response is not None and response.status_code in (401, 403, 404):
            raise BriefError(f"run {run} cannot be followed: HTTP {response.status_code}")
        status = state.get("status")
        if status == "completed":
            return state.get("result") or {}
        if status in ("failed", "cancelled"):
            return {"error_details": state.get("error") or f"the run ended as {status}"}
        if status == "awaiting_input":
            raise BriefError(f"run {run} needs a reply from a person")
        await pause(response)


async def cancel(api: httpx.AsyncClient, run: str) -> None:
    try:
        async with asyncio.timeout(5):
            (await api.delete(f"/v1/operations/{run}")).raise_for_status()
    except (httpx.HTTPError, TimeoutError):
        print(f"warning: run {run} may still be going", file=sys.stderr)


async def ask(api: httpx.AsyncClient, question: str) -> tuple[str, bool]:
    """Give the answer, and whether it was cut short."""
    response = await submit(api, question)
    result = response.json()
    if response.status_code == 202:
        run = result["operation_id"]
        try:
            result = await wait_for(api, run)
        except BaseException:
            await cancel(api, run)
            raise
    if result.get("error_details"):
        raise BriefError(f"the run did not succeed: {result['error_details']}")
    if not (result.get("content") or "").strip():
        raise BriefError("the answer was empty")
    metadata = result.get("metadata") or {}
    stopped = any(metadata.get(flag) for flag in ("hit_step_limit", "hit_credit_ceiling", "cancelled"))
    return result["content"], bool(result.get("is_partial") or stopped)


async def main() -> int:
    deadline = time.monotonic() + SECONDS
    sections = ["# Month-end brief"]
    problems = []
    headers = {"X-API-Key": os.environ["ROBOSYSTEMS_API_KEY"]}
    async with httpx.AsyncClient(base_url=os.environ["ROBOSYSTEMS_API_URL"], headers=headers, timeout=8) as api:
        for title, question in QUESTIONS.items():
            sections.append(f"## {title}")
            if problems:
                sections.append("Not asked, as an earlier answer failed or was incomplete.")
                continue
            try:
                async with asyncio.timeout(deadline - time.monotonic()):
                    text, partial = await ask(api, question)
            except (BriefError, TimeoutError, KeyError, ValueError, AttributeError) as error:
                reason = str(error) or "time ran out, and the run may be billed"
                problems.append(f"{title}: {reason}")
                sections.append(f"**No answer:** {reason}")
                continue
            if partial:
                problems.append(f"{title}: the answer is partial")
                sections.append("**Partial answer:** the analyst was stopped early.")
            sections.append(text)
    target = Path(os.environ.get("MOCKSERVER_CASE_DIR") or ".") / "brief.md"
    target.write_text("\n\n".join(sections) + "\n", encoding="utf-8", errors="replace")
    for problem in problems:
        print(f"error: {problem}", file=sys.stderr)
    print(f"Wrote {target.name}, {'incomplete' if problems else 'complete'}.")
    return 1 if problems else 0


if __name__ == "__main__":
    sys.exit(asyncio.run(main()))
