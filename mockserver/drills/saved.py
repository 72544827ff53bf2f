"""A failing case as a scenario file, and such a file as a case again."""

import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

import yaml

from mockserver.drills.case import Case, effects_of
from mockserver.sandboxes.sandbox import DEFAULT
from mockserver.scenario.catalogue import built_in_fixtures, built_in_scenarios
from mockserver.scenario.loader import Loader, ScenarioSpec
from mockserver.scenario.merge import Overrides, build_scenario

# What a replay takes from a file apart from the rest, which changes the world.
_APART = ("version", "description", "drill", "use", "dialect", "seed", "faults")


class Replay(NamedTuple):
    """A scenario, split into the world and seed of its baseline, and its case."""

    world: ScenarioSpec | None
    seed: int | None
    case: Case


def world_of(spec: ScenarioSpec, loader: Loader, folder: Path) -> list[str]:
    """The `use` of a file in `folder` that builds on the user's own scenario."""
    loaded = loader.load(spec)
    source = loaded.layers[-1].source
    if source.path is None:
        return list(source.data.get("use", []))
    if source.path in (*built_in_scenarios().values(), *built_in_fixtures().values()):
        return [] if loaded.name == DEFAULT else [loaded.name]
    try:
        return [f"./{Path(os.path.relpath(source.path, folder.resolve())).as_posix()}"]
    except ValueError:  # on another drive
        return [str(source.path)]


def file_name(rule: str, case: Case) -> str:
    """The same for the same failure in every hunt, so that a later one replaces no other bug's file."""
    words: list[object] = [rule]
    for fault in case.faults:
        words += [
            fault.get("route"),
            fault.get("nth"),
            *effects_of(fault),
            fault.get("status"),
            *fault.get("fields", ())[:2],
        ]
        words += [fault.get("after_events"), fault.get("for_good") and "for-good"]
    return re.sub(r"[^a-z0-9]+", "-", " ".join(map(str, filter(None, [*words, case.dialect]))).lower())[:150] + ".yaml"


def scenario_text(case: Case, description: str, uses: list[str], overrides: Overrides) -> str:
    data: dict[str, Any] = {"version": 1, "description": description}
    data |= {"use": uses} if uses else {}
    data |= {"seed": overrides.seed} if overrides.seed is not None else {}
    data |= {"clock": {"speed": overrides.speed}} if overrides.speed is not None else {}
    data |= case.scenario if isinstance(case.scenario, Mapping) else {}
    data |= case.as_scenario()
    return yaml.safe_dump(data, sort_keys=False, default_flow_style=None, allow_unicode=True, width=110)


def read_replay(spec: ScenarioSpec, loader: Loader, world: ScenarioSpec) -> Replay:
    """Raises ScenarioError, with the file and line of each mistake."""
    loaded = loader.load(spec, loader.load(world))
    source = loaded.layers[-1].source
    data = source.data
    folder = source.path.parent if source.path else Path()
    built_in = {**built_in_scenarios(), **built_in_fixtures()}
    uses = [name if name in built_in else str(folder / name) for name in data.get("use", ())]
    rest = {key: value for key, value in data.items() if key not in _APART}
    own_world = {"use": uses} if "use" in data else None
    if set(rest) == {"clock"} and (own_world or world == DEFAULT):
        own_world, rest = {**(own_world or {}), **rest}, {}  # the baseline keeps time in the same way
    dialect = build_scenario(loaded.name, loaded.layers, Overrides()).dialect.name
    return Replay(own_world, data.get("seed"), Case(dialect, tuple(data.get("faults", ())), rest or None))
