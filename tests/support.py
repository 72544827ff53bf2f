"""Clients and processes for the tests."""

import gc
import json
import os
import re
import signal
import socket
import subprocess
import sys
from contextlib import chdir, contextmanager, redirect_stderr, redirect_stdout
from pathlib import Path
from tempfile import TemporaryFile
from unittest.mock import patch
from urllib.parse import urlsplit

import httpx
import pytest
from httpx_sse import EventSource
from robosystems_client import AuthenticatedClient
from robosystems_client.clients import RoboSystemsClientConfig, RoboSystemsClients
from robosystems_client.clients.operator_client import OperatorOptions, OperatorQueryRequest

from mockserver.cli import main

ROOT = Path(__file__).resolve().parent.parent
COMMAND = [sys.executable, "-m", "mockserver"]
LEDGER, PLAIN = "kg1a2b3c4d5e6f7a8b", "kg0f9e8d7c6b5a4321"
RUN, AUDIT = f"/v1/graphs/{LEDGER}/operator", f"/v1/graphs/{LEDGER}/audit/mutations"
CREDITS = f"/v1/graphs/{LEDGER}/credits"
APPLE = "What was Apple's revenue in Q4 2023?"


def script(*steps, answer=None, **keys):
    """A scenario with one rule, for any message."""
    return {"runs": [{"steps": list(steps), "answer": answer or {"content": "Done."}, **keys}]}


def http_client(url, headers=None):
    # Without TLS settings to load, a client is made at once.
    return httpx.Client(base_url=url, headers=headers, timeout=20, verify=False, trust_env=False)


def events_of(response):
    """(name, data) pairs, as a parser that isn't ours reads them."""
    return ((event.event, json.loads(event.data)) for event in EventSource(response).iter_sse())


def bearer(token):
    return {"Authorization": f"Bearer {token}"}


def names(events):
    return [name for name, _ in events]


def raw_connection(url):
    parts = urlsplit(url)
    return socket.create_connection((parts.hostname, parts.port), timeout=20)


def read_to_end(connection):
    return b"".join(iter(lambda: connection.recv(65536), b""))


class Api:
    """A sandbox seen through raw HTTP (`http`), the SDK's facade (`sdk`) and its generated client (`generated`)."""

    def __init__(self, mock, url=None):
        self.mock, self.url = mock, url or mock.url
        self.http = http_client(self.url, mock.headers)
        self.sdk = RoboSystemsClients(RoboSystemsClientConfig(self.url, mock.headers, retry_delay=120))
        self.generated = AuthenticatedClient(self.url, mock.api_key, prefix="", auth_header_name="X-API-Key")
        self.generated.set_httpx_client(self.http)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.http.close()

    def key(self, who):
        return {"X-API-Key": self.mock.credential(f"rfs_mock_{who}")}

    def sign_in(self, who="admin"):
        """The header of a new session."""
        body = {"email": f"user_{who}@example.com", "password": self.mock.credential("any-password")}
        return bearer(self.http.post("/v1/auth/login", json=body).json()["token"])

    def sync(self, message="Hello", path=RUN, headers=None, **body):
        return self.http.post(path, params={"mode": "sync"}, json={"message": message, **body}, headers=headers)

    def start(self, message="Hello", path=RUN, **body):
        response = self.http.post(path, json={"message": message, **body})
        assert response.status_code == 202, response.text
        return response.json()["operation_id"]

    def status(self, run):
        return self.http.get(f"/v1/operations/{run}/status").json()

    def poll(self, run):
        """Every status up to the first in which the run is settled."""
        seen = [self.status(run)]
        while seen[-1]["status"] in ("pending", "running"):
            assert len(seen) < 100
            seen.append(self.status(run))
        return seen

    def cancel(self, run):
        return self.http.delete(f"/v1/operations/{run}")

    def resume(self, run, **answer):
        return self.http.post(f"/v1/operations/{run}/resume", json={"input": answer})

    @contextmanager
    def stream(self, run, **params):
        with self.http.stream("GET", f"/v1/operations/{run}/stream", params=params) as response:
            yield events_of(response)

    def events(self, run, **params):
        with self.stream(run, **params) as events:
            return list(events)

    def walk(self, path=AUDIT, **params):
        page = self.http.get(path, params=params).json()
        entries = page["entries"]
        while page["next_cursor"]:
            page = self.http.get(path, params={**params, "cursor": page["next_cursor"]}).json()
            entries += page["entries"]
        return entries

    def ask(self, message="Hello", *, operator=None, wait="auto", on_progress=None, **fields):
        """Through the SDK's facade, used so that it sends no null."""
        request = OperatorQueryRequest(message, enable_rag=True, force_extended_analysis=False, **fields)
        options = OperatorOptions(mode=wait, on_progress=on_progress, poll_interval=0)
        if operator:
            return self.sdk.operator.execute_operator(LEDGER, operator, request, options)
        return self.sdk.operator.execute_query(LEDGER, request, options)

    def rules_broken(self):
        return [finding.rule for finding in self.mock.findings()]


def code_blocks(page, language):
    """The fenced blocks of one language on a page of the docs."""
    return re.findall(rf"^ *```{language}\n(.*?)^ *```", (ROOT / page).read_text(), re.DOTALL | re.MULTILINE)


def environment(**extra):
    inherited = {name: value for name, value in os.environ.items() if not name.startswith(("MOCKSERVER", "ROBOSYS"))}
    return {**inherited, **extra}


@contextmanager
def _captured(descriptor, redirect):
    """Yields a file that gets what this process and its children write to stdout or stderr."""
    with TemporaryFile("w+", buffering=1, encoding="utf-8") as file, redirect(file):
        earlier = os.dup(descriptor)
        os.dup2(file.fileno(), descriptor)
        try:
            yield file
        finally:
            os.dup2(earlier, descriptor)
            os.close(earlier)


def invoke(*args, cwd=".", env=None):
    """As `cli`, but in this process, which spares it the imports."""
    with (
        patch.dict(os.environ, environment(**env or {}), clear=True),
        chdir(cwd),
        _captured(1, redirect_stdout) as stdout,
        _captured(2, redirect_stderr) as stderr,
    ):
        with pytest.raises(SystemExit) as ended:
            main(list(map(str, args)), "mockserver")
        gc.unfreeze()  # a hunt freezes all that it finds
        stdout.seek(0)
        stderr.seek(0)
        return subprocess.CompletedProcess(args, ended.value.code, stdout.read(), stderr.read())


def cli(*args, cwd=None, env=None, **settings):
    """Runs `mockserver ARGS` as a process, for a test that needs its pipes or its limits."""
    command = [*COMMAND, *map(str, args)]
    return subprocess.run(
        command, cwd=cwd, env=environment(**env or {}), capture_output=True, text=True, timeout=300, **settings
    )


class Served:
    """A serving command as a process of its own."""

    def __init__(self, *args, cwd=None, env=None, command=COMMAND, **settings):
        self.process = subprocess.Popen(
            [*command, *map(str, args), "--port", "0"],
            cwd=cwd,
            env=environment(**env or {}),
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            **settings,
        )
        self.first_line = self.process.stdout.readline()
        found = re.search(r"https?://\S+", self.first_line)
        assert found, self.process.communicate()
        self.url = found[0]
        self.http = http_client(self.url, {"X-API-Key": "rfs_mock_admin"})

    def read_until(self, text):
        """The next line of output that holds `text`."""
        return next(line for line in self.process.stdout if text in line)

    def stop(self, number=signal.SIGTERM, within=20):
        """Returns the rest of stdout, and stderr."""
        self.process.send_signal(number)
        self.process.wait(within)
        return self.process.stdout.read(), self.process.stderr.read()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.http.close()
        self.process.kill()
        self.process.communicate()
