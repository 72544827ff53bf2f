"""Show the five newest entries of a graph's audit log, in German."""

import json
import os
import re
import sys
import threading
import time
from contextlib import closing
from datetime import datetime
from email.utils import mktime_tz, parsedate_tz
from http.client import HTTPConnection, HTTPException, HTTPResponse, HTTPSConnection
from typing import Any
from urllib.parse import urlencode, urlsplit

DEADLINE = time.monotonic() + 36
SHOWN = 5
STATUSES = {"completed": "abgeschlossen", "failed": "fehlgeschlagen", "pending": "angestoßen, Ausgang unbekannt"}
SURFACES = {"api": "REST-Schnittstelle", "mcp": "MCP-Client", "operator": "KI-Operator"}


def retry_after(response: HTTPResponse) -> float:
    text = response.getheader("Retry-After", "0").strip()
    if re.fullmatch(r"\d+(\.\d+)?", text):
        return float(text)
    when, now = parsedate_tz(text), parsedate_tz(response.getheader("Date", ""))
    return mktime_tz(when) - (mktime_tz(now) if now else time.time()) if when else 5.0


def send(path: str, limit: float) -> dict[str, Any]:
    """Make one attempt, in a thread, so that neither a stall nor a trickle outlasts the limit."""
    url = urlsplit(os.environ["ROBOSYSTEMS_API_URL"])
    link = (HTTPSConnection if url.scheme == "https" else HTTPConnection)(url.netloc, timeout=limit)
    headers = {"X-API-Key": os.environ["ROBOSYSTEMS_API_KEY"]}
    reply: dict[str, Any] = {"status": 0, "wait": 0.0, "body": None, "why": "timed out"}

    def work() -> None:
        try:
            with closing(link):
                link.request("GET", url.path.rstrip("/") + path, None, headers)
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


def get(path: str) -> dict[str, Any]:
    why = "die Zeit ist abgelaufen"
    for attempt in range(1, 6):
        if (left := DEADLINE - time.monotonic()) <= 0:
            break
        reply = send(path, min(10.0, left))
        if isinstance(reply["body"], dict):
            return reply["body"]
        why = "unlesbare Antwort" if reply["status"] == 200 else reply["why"]
        pause = max(reply["wait"], 0.25 * 2**attempt)
        passing = reply["status"] in {0, 200, 408, 429} or reply["status"] >= 500
        if not passing or attempt == 5 or time.monotonic() + pause >= DEADLINE:
            break
        print(f"Versuch {attempt} ohne Erfolg ({why}); neuer Versuch in {pause:.1f} s")
        time.sleep(pause)
    raise RuntimeError(f"GET {path}: {why}")


def describe(entry: dict[str, Any]) -> str:
    """Translate what the tables know, and quote any other value as it came."""
    if not all(isinstance(entry[name], str) for name in ("id", "status", "surface", "operation_name")):
        raise TypeError("einem Eintrag fehlt ein Pflichtfeld")
    when = datetime.fromisoformat(entry["occurred_at"]).strftime("%d.%m.%Y %H:%M %Z").strip()
    status = STATUSES.get(entry["status"], f"Status {entry['status']!r}")
    surface = SURFACES.get(entry["surface"], repr(entry["surface"]))
    seconds = f"{entry['duration_ms'] / 1000:.2f}".replace(".", ",")
    return f"{when}  {entry['operation_name']} über {surface}: {status} (ca. {seconds} s)"


def main() -> None:
    path = f"/v1/graphs/{os.environ['MOCKSERVER_GRAPH_ID']}/audit/mutations"
    entries: dict[str, dict[str, Any]] = {}
    cursors: set[str] = set()
    query = {"limit": str(SHOWN)}
    while True:
        page = get(f"{path}?{urlencode(query)}")
        if not isinstance(page["entries"], list):
            raise TypeError("entries ist keine Liste")
        entries.update({entry["id"]: entry for entry in page["entries"]})
        # A page may be short, or even empty, without being the last.
        if (cursor := page.get("next_cursor")) is None or len(entries) >= SHOWN:
            break
        if cursor in cursors:
            raise RuntimeError("die Seiten wiederholen sich")
        cursors.add(cursor)
        query["cursor"] = cursor
    lines = [describe(entry) for entry in list(entries.values())[:SHOWN]]
    print(f"Die neuesten Einträge des Protokolls (höchstens {SHOWN}), abgerufen um {time.strftime('%H:%M:%S')} Uhr:")
    print("\n".join(lines) or "Das Protokoll ist leer.")
    if cursor is not None or len(entries) > SHOWN:
        print("Ältere Einträge werden nicht angezeigt.")


if __name__ == "__main__":
    sys.stdout.reconfigure(errors="backslashreplace", line_buffering=True)
    try:
        main()
    except (RuntimeError, OSError, HTTPException) as failure:
        sys.exit(f"Abgebrochen: {failure}")
    except (LookupError, TypeError, ValueError, AttributeError, ArithmeticError) as failure:
        sys.exit(f"Abgebrochen: fehlende Einstellung oder unerwartete Antwort: {failure!r}")
