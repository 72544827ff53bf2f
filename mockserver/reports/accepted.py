"""The accepted file: the known bugs that don't fail a hunt, by id, each with its story and room for a reason."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import yaml

from mockserver import limits
from mockserver.contract.dialects import DIALECTS
from mockserver.hunt.result import Bug
from mockserver.scenario.problems import ScenarioError, refused
from mockserver.scenario.source import Source
from mockserver.scenario.yaml_reader import read_yaml
from mockserver.text import printable, show

Entry = Mapping[str, Any]  # `id`, maybe `test` and `dialect`, and whatever else the file has

_HEADER = "# Known bugs, which don't fail a hunt. An update keeps each `reason` and your own keys, but no comment.\n"
_SHAPE = "Write `bugs:` with a list under it, each item starting `- id:`, or let a hunt update the file."


def read_accepted(path: Path, *, may_be_missing: bool = False) -> list[Entry]:
    """Raises ScenarioError, with the file and line of each mistake."""
    try:
        with path.open("rb") as file:
            return parse_accepted(file.read(limits.SCENARIO_BYTES + 1), str(path))
    except OSError as error:
        if may_be_missing and isinstance(error, FileNotFoundError):
            return []
        remedy = "Check the path. A hunt that updates the accepted bugs makes the file."
        raise refused(str(path), f"can't be read: {error.strerror}", remedy) from None


def parse_accepted(content: bytes, name: str) -> list[Entry]:
    """Raises ScenarioError, in which the file goes by `name`."""
    if len(content) > limits.SCENARIO_BYTES:
        raise refused(name, f"larger than {limits.SCENARIO_BYTES // limits.MIB} MiB", "Check the path.")
    read_yaml(source := Source(name), content)
    data = {"bugs": []} if source.data is None else source.data
    entries = (data.get("bugs", True) or []) if isinstance(data, dict) else None
    if not isinstance(entries, list):
        source.report((), "this is no list of accepted bugs", _SHAPE)
    elif data.get("version", 1) != 1:
        source.report(("version",), f"{show(data['version'])} is not a known version", "Write the number 1.")
    else:
        for index, entry in enumerate(entries):
            _check_entry(source, index, entry)
    if source.problems:
        raise ScenarioError(source.problems)
    return list(entries or ())


def _check_entry(source: Source, index: int, entry: object) -> None:
    if not (isinstance(entry, dict) and "id" in entry):
        source.report(("bugs", index), f"{show(entry)} has no id", "Start the item with `- id:` and the bug's id.")
        return
    for key in ("id", "test"):
        if not isinstance(entry.get(key, ""), str):
            source.report(("bugs", index, key), f"{show(entry[key])} is not text", "Copy it from a hunt's report.")
    if "dialect" in entry and entry["dialect"] not in list(DIALECTS):
        remedy = f"Write {' or '.join(DIALECTS)}."
        source.report(("bugs", index, "dialect"), f"{show(entry['dialect'])} is not a dialect", remedy)


def entry_for(bug: Bug, test: str | None, earlier: Entry) -> Entry:
    """The story is today's. All else that the earlier entry had stays."""
    story = {"dialect": bug.case.dialect, "service": bug.service, "client": bug.client, "user": bug.user}
    head = {"id": bug.id, **({"test": test} if test else {}), "reason": ""}
    return {**head, **earlier, **{key: printable(text) for key, text in story.items()}}


def accepted_text(entries: Iterable[Entry]) -> str:
    """In a fixed order, so that a change to the file shows only what changed."""
    bugs = sorted(map(dict, entries), key=lambda entry: (entry.get("test", ""), entry["id"]))
    return _HEADER + yaml.safe_dump({"version": 1, "bugs": bugs}, sort_keys=False, allow_unicode=True, width=116)
