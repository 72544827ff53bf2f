"""The corpus as data: sets of correct clients, and of the bugs that are seeded in them."""

import sys
import tomllib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

_SETS = Path(__file__).resolve().with_name("sets")
_INTERPRETERS = {".py": sys.executable, ".mjs": "node", ".sh": "sh"}
SETS = sorted(folder.name for folder in _SETS.iterdir())
TOOLS = ("bash", "curl", "jq", "node")


@dataclass(frozen=True)
class Subject:
    """A program to judge: a correct client, or a client with one bug."""

    name: str
    file: Path
    results: Sequence[str] = ()
    timeout: int = 60
    mistake: str = ""
    old: str = ""
    new: str = ""

    def source(self) -> str:
        correct = self.file.read_text(encoding="utf-8")
        if not self.mistake:
            return correct
        if (count := correct.count(self.old)) != 1:
            raise ValueError(f"The old text of {self.name} must occur once in {self.file.name}, not {count} times.")
        return correct.replace(self.old, self.new)

    def install(self, folder: Path) -> list[str]:
        """Write the program into the folder, and return the command that runs it."""
        file = folder / self.file.name
        file.write_text(source := self.source(), encoding="utf-8")
        return ["bash" if source.startswith("#!/usr/bin/env bash") else _INTERPRETERS[file.suffix], str(file)]


def clients_of(name: str) -> dict[str, Subject]:
    return {
        file: Subject(file, _SETS / name / "clients" / file, keys.get("results", ()), keys.get("timeout", 60))
        for file, keys in _read(_SETS / name / "clients.toml").items()
    }


def bugs_of(name: str) -> dict[str, Subject]:
    clients = clients_of(name)
    return {
        bug: replace(clients[keys["client"]], name=bug, mistake=keys["mistake"], old=keys["old"], new=keys["new"])
        for bug, keys in _read(_SETS / name / "bugs.toml").items()
    }


def _read(file: Path) -> dict[str, Any]:
    return tomllib.loads(file.read_text(encoding="utf-8")) if file.exists() else {}
