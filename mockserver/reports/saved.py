"""A bug's case as a scenario file, and such a file as a case again."""

import os
import re
from collections.abc import Iterable, Mapping
from itertools import count
from pathlib import Path
from typing import Any, NamedTuple

import yaml

from mockserver.files import write_file
from mockserver.hunt.case import Case, effects_of
from mockserver.hunt.result import Bug
from mockserver.sandboxes.sandbox import DEFAULT
from mockserver.scenario.catalogue import built_ins
from mockserver.scenario.loader import Loader, ScenarioSpec
from mockserver.scenario.merge import Overrides, build_scenario
from mockserver.scenario.problems import refused
from mockserver.scenario.schema_files import SDK, named_schemas
from mockserver.scenario.source import Source

_ABOUT_THE_FILE = ("version", "description", "drill")
# What a replay takes from a file apart from the rest, which is the case's own world.
_APART = (*_ABOUT_THE_FILE, "use", "dialect", "seed", "faults", "openapi", "graphql")


class Saved(NamedTuple):
    """A scenario, split into its case and the mock that its baseline has too."""

    case: Case
    world: ScenarioSpec
    overrides: Overrides


def scenario_text(bug: Bug, uses: Iterable[str] = (), overrides: Overrides | None = None) -> str:
    """A scenario that shows the bug. `uses` name the user's own world, and `overrides` are the hunt's."""
    overrides, case = overrides or Overrides(), bug.case.as_scenario()
    data: dict[str, Any] = {"version": 1, "description": f"{bug.service} This showed the bug {bug.id}."}
    data |= {"use": used} if (used := [*uses, *case.pop("use", ())]) else {}
    data |= {"seed": overrides.seed} if overrides.seed is not None else {}
    if overrides.speed is not None:
        data["clock"] = {**case.pop("clock", {}), "speed": overrides.speed}
    data |= overrides.files() | case
    return yaml.safe_dump(data, sort_keys=False, default_flow_style=None, allow_unicode=True, width=110)


def save(bug: Bug, folder: Path, world: ScenarioSpec, overrides: Overrides, loader: Loader) -> Path:
    """Write the bug's scenario, with paths that hold in any checkout. Raises OSError."""
    loaded = loader.load(world)
    speed = overrides.speed or build_scenario(loaded.name, loaded.layers, overrides).speed
    files = {key: _from(folder, name) if name != SDK else name for key, name in overrides.files().items()}
    kept = Overrides(overrides.seed, speed, None, files.get("openapi"), files.get("graphql"))
    uses = [] if world == DEFAULT else _uses_for(loaded.layers[-1].source, loaded.name, folder)
    return _write_new(folder, _name_of(bug), scenario_text(bug, uses, kept))


def _uses_for(source: Source, name: str, folder: Path) -> list[str]:
    built_in = built_ins()
    if source.path:
        return [name if source.path in built_in.values() else _from(folder, source.path)]
    data = {key: value for key, value in source.data.items() if key not in _ABOUT_THE_FILE}
    if set(data) <= {"use"}:
        return [each if each in built_in else _from(folder, each) for each in data.get("use", ())]
    # A world that was given as values gets a file, in a folder of its own so that no replay takes it for a case.
    (worlds := folder / "worlds").mkdir(exist_ok=True)
    data |= {key: _from(worlds, each) for key, each in named_schemas(source).items() if each != SDK}
    data |= (
        {"use": [each if each in built_in else _from(worlds, each) for each in data["use"]]} if "use" in data else {}
    )
    return [_from(folder, _write_new(worlds, "world", yaml.safe_dump(data, sort_keys=False, allow_unicode=True)))]


def _from(folder: Path, path: str | Path) -> str:
    try:
        return f"./{Path(os.path.relpath(Path(path).resolve(), folder.resolve())).as_posix()}"
    except ValueError:  # on another drive
        return str(Path(path).resolve())


def _name_of(bug: Bug) -> str:
    """The same for the same failure in every hunt."""
    words: list[object] = [bug.rule if bug.case.world is None else bug.id]
    for fault in bug.case.faults:
        words += [fault.get("route"), fault.get("nth"), *effects_of(fault), "do" in fault and fault.get("status")]
        words += [*fault.get("fields", ())[:2], fault.get("after_events"), fault.get("for_good") and "for-good"]
    return re.sub(r"[^a-z0-9]+", "-", " ".join(map(str, filter(None, [*words, bug.case.dialect]))).lower())[:150]


def _write_new(folder: Path, name: str, text: str) -> Path:
    """A file with other content may have been edited. It stays, and the new one gets a number."""
    paths = (folder / f"{name}{f'-{number}' if number > 1 else ''}.yaml" for number in count(1))
    path = next(each for each in paths if not each.exists() or each.read_text("utf-8-sig", "replace") == text)
    if not path.exists():
        write_file(path, text.encode())
    return path


def read_saved(spec: ScenarioSpec, loader: Loader, world: ScenarioSpec, flags: Overrides) -> Saved:
    """`world` serves if the scenario names none, and `flags` win over it. Raises ScenarioError."""
    loaded = loader.load(spec, loader.load(world))
    source = loaded.layers[-1].source
    data: Mapping[str, Any] = source.data
    if set(data) <= set(_ABOUT_THE_FILE):
        remedy = "Name a file that a hunt saved, or any scenario with faults."
        raise refused(source.name, "it holds nothing to replay", remedy)
    if "use" in data:
        folder = source.path.parent if source.path else Path()
        world = {"use": [name if name in built_ins() else str(folder / name) for name in data["use"]]}
    own = {key: value for key, value in data.items() if key not in _APART}
    clock = dict(own.pop("clock", {}))
    files = named_schemas(source)
    overrides = Overrides(data.get("seed"), clock.pop("speed", None), None, files.get("openapi"), files.get("graphql"))
    own |= {"clock": clock} if clock else {}
    dialect = build_scenario(loaded.name, loaded.layers, flags).dialect.name
    return Saved(Case(dialect, tuple(data.get("faults", ())), own or None), world, flags.over(overrides))
