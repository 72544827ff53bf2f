"""Installs the peers, and sets them up to answer as our server does."""

import json
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

from benchmarks.calls import FIRST_PAGE, HOST, SCRIPTED_RUN, Call, Client, Unmeasurable
from benchmarks.compare import peer_configs
from benchmarks.compare.peer_configs import Canned
from benchmarks.script import note
from benchmarks.servers import PORT, WORK, Program, environment, serving

PRISM, MOCKOON, STARLETTE = "Prism", "Mockoon", "Starlette, bare"
WIREMOCK, WIREMOCK_NO_JOURNAL = "WireMock, journal of 1,000", "WireMock, no journal"
PEERS = (PRISM, MOCKOON, WIREMOCK, WIREMOCK_NO_JOURNAL)
PINS = {"@stoplight/prism-cli": "5.14.2", "@mockoon/cli": "9.9.0", "wiremock": "3.13.2"}
_MODULES = WORK / "peers" / "node_modules"


def prepare(our_program: Program) -> dict[str, Program]:
    """The peers and bare Starlette, each seen to give our replies."""
    install()
    with serving(our_program) as server, Client(server.port) as client:
        run, page = (Canned(call, client.read(call)) for call in (SCRIPTED_RUN, FIRST_PAGE))
        contract = client.json(Call("GET", "/openapi.json"))
    if json.loads(run.reply).get("error_details") or len(json.loads(page.reply)["entries"]) != 50:
        raise Unmeasurable("Our server did not give a completed run and a page of 50.")
    folder, canned = our_program.folder, [run, page]
    (folder / "run.json").write_bytes(run.reply)
    (folder / "page.json").write_bytes(page.reply)
    (folder / "prism.json").write_text(json.dumps(peer_configs.prism(canned, contract)))
    (folder / "mockoon.json").write_text(json.dumps(peer_configs.mockoon(canned)))
    (folder / "mappings").mkdir()
    (folder / "mappings" / "all.json").write_text(json.dumps(peer_configs.wiremock(canned)))
    programs = _programs(folder)
    for program in programs:
        note(f"checking the replies of {program.name}")
        _verify(program, canned)
    print(f"A run's reply has {len(run.reply):,} bytes, and a page of 50 has {len(page.reply):,}.\n")
    return {program.name: program for program in programs}


def install() -> None:
    stamp = _MODULES.with_name("installed.json")
    if stamp.exists() and stamp.read_text() == json.dumps(PINS):
        return
    note("installing the peers")
    # From nothing, as npm takes what an interrupted install left behind for whole packages.
    shutil.rmtree(_MODULES.parent, ignore_errors=True)
    _MODULES.parent.mkdir()
    command = ["npm", "install", "--prefix", str(_MODULES.parent), "--ignore-scripts", "--no-audit", "--no-fund"]
    packages = [f"{name}@{version}" for name, version in PINS.items()]
    done = subprocess.run([*command, "--save-exact", *packages], env=environment(), capture_output=True, text=True)
    if done.returncode:
        raise Unmeasurable(f"npm could not install the peers:\n{done.stderr[-2000:]}")
    stamp.write_text(json.dumps(PINS))


def prism(folder: Path, document: str) -> Program:
    command = [str(_MODULES / ".bin/prism"), "mock", document, "--host", HOST, "--port", PORT, "-v", "silent"]
    return Program(PRISM, command, folder, warm_up=8)


def _programs(folder: Path) -> list[Program]:
    """Each with as little logging as it allows."""
    mockoon = [str(_MODULES / ".bin/mockoon-cli"), "start", "--data", "mockoon.json", "--hostname", HOST]
    mockoon += ["--port", PORT, "--repair", "--disable-log-to-file", "--disable-admin-api"]
    # The npm package's launcher would add Node's start-up and memory to WireMock's.
    (jar,) = (_MODULES / "wiremock/build").glob("*.jar")
    wiremock = ["java", "-jar", str(jar), "--bind-address", HOST, "--port", PORT]
    wiremock += ["--disable-banner", "--disable-request-logging"]
    return [
        prism(folder, "prism.json"),
        Program(MOCKOON, mockoon, folder, warm_up=8),
        Program(WIREMOCK, [*wiremock, "--max-request-journal-entries", "1000"], folder, warm_up=24),
        Program(WIREMOCK_NO_JOURNAL, [*wiremock, "--no-request-journal"], folder, warm_up=24),
        Program(STARLETTE, [sys.executable, "-P", str(Path(__file__).with_name("bare_starlette.py")), PORT], folder),
    ]


def _verify(program: Program, canned: list[Canned]) -> None:
    with serving(program) as server, Client(server.port) as client:
        for each in canned:
            reply = client.read(each.call)
            # Prism writes its example out anew, so that 12.0 becomes 12.
            if reply != each.reply and not (program.name == PRISM and json.loads(reply) == json.loads(each.reply)):
                raise Unmeasurable(f"{program.name} does not give our reply to {each.call.target}.")
            client.read(replace(each.call, headers={}), 401)
