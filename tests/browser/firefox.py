"""Drives a stock Firefox over WebDriver BiDi. Playwright drives only its own patched build."""

import json
import re
import subprocess
from contextlib import contextmanager
from itertools import count

from websockets.sync.client import connect

PATIENCE_SECONDS = 120  # Firefox is slow to start on a busy machine
CONTROL_KEY = "\ue009"
_FIND = """(selector, text) => new Promise((resolve) => {
  const look = () => {
    const found = [...document.querySelectorAll(selector)].find((each) => each.textContent.includes(text));
    if (!found) return requestAnimationFrame(look);
    found.scrollIntoView({ block: "center" });
    resolve(found);
  };
  look();
})"""


@contextmanager
def launch(program, profile, downloads):
    preferences = {
        "browser.download.folderList": 2,
        "browser.download.dir": str(downloads),
        "network.dns.disabled": True,
        # Fewer processes to start.
        "dom.ipc.processPrelaunch.enabled": False,
        "fission.autostart": False,
        "dom.ipc.processCount": 1,
    }
    lines = (f"user_pref({json.dumps(name)}, {json.dumps(value)});\n" for name, value in preferences.items())
    (profile / "user.js").write_text("".join(lines))
    command = [program, "--headless", "--no-remote", "--profile", profile, "--remote-debugging-port", "0"]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True) as process:
        try:
            url = next(found[1] for line in process.stderr if (found := re.search(r"BiDi listening on (\S+)", line)))
            with connect(f"{url}/session", proxy=None, open_timeout=PATIENCE_SECONDS) as socket:
                yield Firefox(socket)
        finally:
            process.kill()


class Firefox:
    """One tab, with real clicks and keys."""

    def __init__(self, socket):
        self._socket, self._ids, self._events = socket, count(1), []
        self._command("session.new", capabilities={})
        self._command("session.subscribe", events=["log.entryAdded", "browsingContext.downloadEnd"])
        self._tab = self._command("browsingContext.getTree")["contexts"][0]["context"]

    def _receive(self):
        message = json.loads(self._socket.recv(PATIENCE_SECONDS))
        if message["type"] == "event":
            self._events.append(message)
        return message

    def _command(self, method, **params):
        number = next(self._ids)
        self._socket.send(json.dumps({"id": number, "method": method, "params": params}))
        reply = next(message for message in iter(self._receive, None) if message.get("id") == number)
        assert reply["type"] == "success", reply
        return reply["result"]

    def _call(self, function, *arguments):
        target = {"context": self._tab}
        outcome = self._command(
            "script.callFunction", functionDeclaration=function, arguments=arguments, target=target, awaitPromise=True
        )
        assert outcome["type"] == "success", outcome
        return outcome["result"]

    def _perform(self, kind, *actions):
        self._command(
            "input.performActions", context=self._tab, actions=[{"type": kind, "id": kind, "actions": actions}]
        )

    def _seen(self, method):
        return [event["params"] for event in self._events if event["method"] == method]

    def open(self, url):
        self._command("browsingContext.navigate", context=self._tab, url=url, wait="complete")

    def find(self, selector, text=""):
        """Waits for an element that holds the text."""
        node = self._call(_FIND, *({"type": "string", "value": each} for each in (selector, text)))
        return {"sharedId": node["sharedId"]}

    def click(self, selector, text=""):
        origin = {"type": "element", "element": self.find(selector, text)}
        move = {"type": "pointerMove", "x": 0, "y": 0, "origin": origin}
        self._perform("pointer", move, {"type": "pointerDown", "button": 0}, {"type": "pointerUp", "button": 0})

    def press(self, *keys):
        downs = [{"type": "keyDown", "value": key} for key in keys]
        self._perform("key", *downs, *({"type": "keyUp", "value": key} for key in reversed(keys)))

    def value_of(self, selector):
        return self._call("(field) => field.value", self.find(selector))["value"]

    def await_download(self):
        while not (downloads := self._seen("browsingContext.downloadEnd")):
            self._receive()
        return downloads[0]["filepath"]

    def errors(self):
        return [entry["text"] for entry in self._seen("log.entryAdded") if entry["level"] == "error"]
