"""All of a server's sandboxes: making, finding, reloading and evicting them."""

import os
import re
import threading
from collections import OrderedDict
from pathlib import Path
from typing import Any

from mockserver import limits
from mockserver.sandboxes.archive import Archive
from mockserver.sandboxes.errors import ControlError
from mockserver.sandboxes.sandbox import DEFAULT, Sandbox, SandboxSpec
from mockserver.scenario.catalogue import built_in_fixtures, built_in_scenarios, named_files
from mockserver.scenario.loader import Loaded, Loader, ScenarioSpec
from mockserver.scenario.merge import Overrides, build_scenario
from mockserver.scenario.model import Scenario
from mockserver.scenario.problems import ScenarioError
from mockserver.scenario.size import SCENARIO_MEMORY
from mockserver.text import nearest, show

_OWN_NAME = re.compile(r"[A-Za-z0-9_][A-Za-z0-9_.-]{0,127}")
_SUFFIX = re.compile(r"[A-Za-z0-9_.~-]{1,128}")
ALL_SCENARIOS_MEMORY = 2 * SCENARIO_MEMORY
_SMALL_SCENARIO = ALL_SCENARIOS_MEMORY // limits.SANDBOXES // 4
_REMEMBERED_EVICTIONS = 10 * limits.SANDBOXES


class Sandboxes:
    """One mock's sandboxes. `lock` guards them and all that they hold; a scenario is loaded without it."""

    def __init__(
        self,
        spec: ScenarioSpec,
        overrides: Overrides,
        *,
        lenient: bool = False,
        folder: str | os.PathLike[str] | None = None,
        hides_built_in: bool = True,
    ) -> None:
        """Serves `spec`, and knows the scenarios in `folder` by name.

        With `hides_built_in`, a served file such as dev.yaml takes its name from the built-in scenario that has it.
        """
        overrides.check()
        self.lock = threading.RLock()
        self.loader = Loader(None if folder is None else Path(folder))  # the one that sandboxes are made with
        self.latest_loader = self.loader  # that of the last reload, even a failed one: it knows the files to watch
        self.archive: Archive | None = None  # if set, keeps the traffic of sandboxes that are gone
        self.unsuffixed = DEFAULT  # where a request goes that names no sandbox
        self.leased: str | None = None  # if set, where every request goes, whichever sandbox it names
        self.overrides = overrides  # for every sandbox, under its own
        self.reload_error: ScenarioError | None = None
        self.reloads = 0
        self._lenient = lenient
        self._spec = SandboxSpec(spec, overrides, reads_paths=True)
        self._hides_built_in = hides_built_in
        self._valid_names: set[str] = set()  # of the folder's files, while they are watched
        self._served = self._load_served(self.loader)
        served = build_scenario(self._served.name, self._served.layers, overrides)
        # The longest idle first.
        self.by_name = OrderedDict({DEFAULT: self._new(DEFAULT, self._spec, served)})
        self._evicted: OrderedDict[str, None] = OrderedDict()

    def _load_served(self, loader: Loader) -> Loaded:
        served = loader.load(self._spec.scenario)
        path, holder = served.layers[-1].source.path, loader.names.get(served.name)
        if path and (holder is None or (self._hides_built_in and holder == built_in_scenarios().get(served.name))):
            loader.names[served.name] = path
        return served

    @property
    def served_name(self) -> str:
        return self._served.name

    def catalogue(self) -> list[dict[str, Any]]:
        """The scenarios that have names, each as it loads over the served one."""
        return self.loader.catalogue(self._served)

    def existing(self, name: str) -> Sandbox | None:
        with self.lock:
            sandbox = self.by_name.get(name)
            if sandbox is not None:
                self.by_name.move_to_end(name)
            return sandbox

    def knows(self, name: str) -> bool:
        return name in self.by_name or name.partition("~")[0] in self.loader.names

    def open(self, name: str) -> Sandbox:
        """Find a sandbox, or make it if its name starts with a scenario's."""
        with self.lock:
            if sandbox := self.existing(name):
                return sandbox
            if name in self._evicted:
                reason = f"The sandbox {show(name)} was evicted as the longest idle of {limits.SANDBOXES:,}."
                raise ControlError(410, f"{reason} Use another name, and delete sandboxes when done with them.")
            scenario = name.partition("~")[0]
            if scenario not in self.loader.names or not _SUFFIX.fullmatch(name):
                raise ControlError(404, self._no_such_sandbox(name))
        made = self._make(name, SandboxSpec(scenario, Overrides(), False))
        with self.lock:
            # Another request may have made it meanwhile.
            return self.existing(name) or self._install(made)

    def _no_such_sandbox(self, name: str) -> str:
        scenario = name.partition("~")[0]
        if scenario in self.loader.names:
            return "A sandbox's name has up to 128 letters, digits and the signs _ . - ~."
        guesses = nearest(scenario, {*self.loader.names, *list(self.by_name)[-100:]}, count=3, cutoff=0.3)
        near = f" Nearest: {', '.join(guesses)}." if guesses else ""
        return f"There is no sandbox or scenario named {show(name)}.{near} Make one with PUT /_mock/sandboxes/NAME."

    def put(self, name: str, spec: SandboxSpec) -> Sandbox:
        if name in self.loader.names:
            raise ControlError(409, f"{show(name)} is a scenario's name. Choose another for the sandbox.")
        if not _OWN_NAME.fullmatch(name):
            raise bad_name(name)
        made = self._make(name, spec)
        with self.lock:
            return self._install(made)

    def restart(self, spec: SandboxSpec, name: str = DEFAULT) -> Sandbox:
        """Forget every sandbox and all traffic, and make one that also takes the requests that name no sandbox."""
        made = self._make(name, spec)
        with self.lock:
            self.archive = None
            for other in [other for other in self.by_name if other != DEFAULT]:
                self.delete(other)
            if name != DEFAULT and self.by_name[DEFAULT].journal.total:
                self.reset(DEFAULT)
            self._install(made)
            self.archive, self.unsuffixed = Archive(), name
            return made

    def reset(self, name: str) -> Sandbox:
        earlier = self.open(name)
        fresh = self._new(name, earlier.spec, earlier.scenario)
        with self.lock:
            current = self.by_name.get(name)
            if current is None:
                raise ControlError(404, f"The sandbox {show(name)} was deleted while it was being reset.")
            # If it was replaced meanwhile, it is fresh already.
            return self._install(fresh) if current is earlier else current

    def delete(self, name: str) -> None:
        if name == DEFAULT:
            raise ControlError(409, "The default sandbox can't be deleted. Reset it instead.")
        with self.lock:
            if name in self._evicted:
                del self._evicted[name]
            elif name in self.by_name:
                self._retire(self.by_name.pop(name))
            else:
                raise ControlError(404, f"There is no sandbox named {show(name)}. GET /_mock/sandboxes lists them.")

    def _new(self, name: str, spec: SandboxSpec, scenario: Scenario) -> Sandbox:
        return Sandbox(name, spec, scenario, self._lenient, self.lock)

    def check(self, spec: SandboxSpec) -> None:
        """Raise ScenarioError if no sandbox could be made from it."""
        self._build(self.loader, self._served, spec)

    def _make(self, name: str, spec: SandboxSpec) -> Sandbox:
        return self._new(name, spec, self._build(self.loader, self._served, spec))

    def _build(self, loader: Loader, served: Loaded, spec: SandboxSpec) -> Scenario:
        loaded = served if spec is self._spec else loader.load(spec.scenario, served, reads_paths=spec.reads_paths)
        layers = loader.load(spec.on_top, loaded, reads_paths=spec.reads_paths).layers if spec.on_top else loaded.layers
        return build_scenario(loaded.name, layers, spec.overrides.over(self.overrides))

    def check_room(self, more: int, newcomer: Sandbox | None = None) -> None:
        """Refuse to add rules of this size, or a sandbox, if all the scenarios together would take too much memory."""
        others = [each for each in self.by_name.values() if newcomer is None or each.name != newcomer.name]
        layers: dict[int, int] = {}
        for sandbox in (*others, newcomer) if newcomer else others:
            layers.update(sandbox.scenario.layer_bytes)
        if more + sum(layers.values()) + sum(each.added_bytes for each in others) > ALL_SCENARIOS_MEMORY:
            reason = (
                f"The sandboxes' scenarios would take more than {ALL_SCENARIOS_MEMORY // limits.MIB} MiB of memory."
            )
            raise ControlError(507, f"{reason} Delete some, or put the scenario in a file, which they then share.")

    def _install(self, sandbox: Sandbox) -> Sandbox:
        # Weighing them all takes time, and a thousand small scenarios can't matter.
        if sum(sandbox.scenario.layer_bytes.values()) > _SMALL_SCENARIO:
            self.check_room(0, sandbox)
        self._evicted.pop(sandbox.name, None)
        if replaced := self.by_name.pop(sandbox.name, None):
            self._retire(replaced)
        if len(self.by_name) >= limits.SANDBOXES:
            others = (each for each in self.by_name.values() if each.name not in (DEFAULT, self.unsuffixed))
            idlest = min(others, key=lambda each: bool(each.connections))
            self._retire(self.by_name.pop(idlest.name))
            self._evicted[idlest.name] = None
            if len(self._evicted) > _REMEMBERED_EVICTIONS:
                self._evicted.popitem(last=False)
        self.by_name[sandbox.name] = sandbox
        return sandbox

    def _retire(self, sandbox: Sandbox) -> None:
        sandbox.close()
        if self.archive is not None:
            self.archive.add(sandbox.journal)

    def pin_files(self) -> None:
        """Read the folder's files now. From here on a saved file takes effect only by `reload`."""
        self.loader.is_pinned = True
        self._valid_names = self._load_folder(self.loader, self._served)

    def _load_folder(self, loader: Loader, served: Loaded) -> set[str]:
        """The names of its valid files. One that was valid before and is no more raises its error."""
        valid = set()
        for name in named_files(loader.folder) if loader.folder else ():
            try:
                loader.load(name, served)
            except ScenarioError:
                if name in self._valid_names and name in loader.names:
                    raise
            else:
                valid.add(name)
        return valid

    def reload(self) -> None:
        """Read every file again. If one is bad, nothing changes and `reload_error` says why."""
        with self.lock:
            loader, sandboxes = Loader(self.loader.folder), list(self.by_name.values())
        try:
            served = self._load_served(loader)
            valid_names = self._load_folder(loader, served)
            scenarios = [self._rebuild(each, loader, served) for each in sandboxes]
        except ScenarioError as error:
            self.reload_error = error
        else:
            with self.lock:
                loader.is_pinned = self.loader.is_pinned
                self.loader, self._served, self._valid_names, self.reload_error = loader, served, valid_names, None
                for sandbox, scenario in zip(sandboxes, scenarios, strict=True):
                    sandbox.service.adopt(scenario)
        self.latest_loader = loader
        self.reloads += 1

    def _rebuild(self, sandbox: Sandbox, loader: Loader, served: Loaded) -> Scenario:
        """Only a file can hold up a reload. A sandbox with none to mend goes on as it is, if it no longer fits."""
        try:
            return self._build(loader, served, sandbox.spec)
        except ScenarioError:
            if sandbox.name == DEFAULT or _has_own_file(sandbox.spec, loader):
                raise
            return sandbox.scenario


def bad_name(name: str) -> ControlError:
    rule = "Use up to 128 letters, digits, _ . and -, and don't start with . or -."
    return ControlError(400, f"{show(name)} can't name a sandbox. {rule}")


def _has_own_file(spec: SandboxSpec, loader: Loader) -> bool:
    """False for a scenario that was sent or is built in, and for one that has left the --scenarios folder."""
    scenario = spec.scenario
    if isinstance(scenario, str) and scenario in loader.names:
        return loader.names[scenario] != built_in_scenarios().get(scenario)
    return spec.reads_paths and isinstance(scenario, (str, os.PathLike)) and scenario not in built_in_fixtures()
