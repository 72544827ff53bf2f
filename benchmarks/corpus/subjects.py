"""The corpus as data: its correct clients, and the bugs that are seeded in them."""

import sys
import tomllib
from dataclasses import dataclass
from pathlib import Path

_HERE = Path(__file__).resolve().parent
_INTERPRETERS = {".py": sys.executable, ".mjs": "node", ".sh": "sh"}
_RESULT_FILES = {"export.py": "$MOCKSERVER_CASE_DIR/audit.csv"}
TOOLS = ("curl", "jq", "node")


@dataclass(frozen=True)
class Subject:
    """A program to judge: a correct client, or a client with one bug."""

    name: str
    client: str  # a file's name in clients/
    mistake: str = ""
    old: str = ""
    new: str = ""

    @property
    def result_file(self) -> str | None:
        return _RESULT_FILES.get(self.client)

    def source(self) -> str:
        correct = (_HERE / "clients" / self.client).read_text(encoding="utf-8")
        if not self.mistake:
            return correct
        if (count := correct.count(self.old)) != 1:
            raise ValueError(f"The old text of {self.name} must occur once in {self.client}, not {count} times.")
        return correct.replace(self.old, self.new)

    def install(self, folder: Path) -> list[str]:
        """Write the program into the folder, and return the command that runs it."""
        file = folder / self.client
        file.write_text(self.source(), encoding="utf-8")
        return [_INTERPRETERS[file.suffix], str(file)]


CLIENTS = {
    file.name: Subject(file.name, file.name)
    for file in sorted((_HERE / "clients").iterdir())
    if file.suffix in _INTERPRETERS
}
BUGS = {
    name: Subject(name, **keys)
    for name, keys in tomllib.loads((_HERE / "bugs.toml").read_text(encoding="utf-8")).items()
}
