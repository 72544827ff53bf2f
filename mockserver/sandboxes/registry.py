"""All of a server's sandboxes: making, finding, reloading and evicting them."""

import asyncio
import re
from collections import OrderedDict
from pathlib import Path

from mockserver import limits
from mockserver.sandboxes.archive import Archive
from mockserver.sandboxes.errors import ControlError
from mockserver.sandboxes.sandbox import DEFAULT, Sandbox, SandboxSpec
from mockserver.scenario.loader import Loaded, Loader, ScenarioSpec
from mockserver.scenario.merge import Overrides, build_scenario
from mockserver.scenario.model import Scenario
from mockserver.scenario.problems import ScenarioError
from mockserver.text import nearest, show

_OWN_NAME = re.compile(r"[A-Za-z0-9_][A-Za-z0-9_.-]{0,127}")
_SUFFIX = re.compile(r"[A-Za-z0-9_.~-]{1,128}")
_REMEMBERED_EVICTIONS = 10 * limits.SANDBOXES


class Sandboxes:
    def __init__(
        self,
        spec: ScenarioSpec,
        overrides: Overrides,
        *,
        lenient: bool = False,
        folder: Path | None = None,
        base: ScenarioSpec | None = None,
    ) -> None:
        """Serves `spec`, layered over `base` if there is one."""
        overrides.check()
        self.loader = Loader(folder)
        self.archive: Archive | None = None  # if set, keeps the traffic of sandboxes that are gone
        self.unsuffixed = DEFAULT  # where a request goes that names no sandbox
        self.overrides = overrides  # for every sandbox, under its own
        self.reload_error: ScenarioError | None = None
        self.reloads = 0
        self._lenient = lenient
        self._recipe = SandboxSpec(spec, overrides, reads_paths=True)
        self._base = base
        self._served = self._load_served(self.loader)
        served = build_scenario(self._served.name, self._served.layers, overrides)
        # The longest idle first.
        self.by_name = OrderedDict({DEFAULT: Sandbox(DEFAULT, self._recipe, served, lenient)})
        self._evicted: OrderedDict[str, None] = OrderedDict()
        self._making: dict[str, asyncio.Future[Sandbox]] = {}

    def _load_served(self, loader: Loader) -> Loaded:
        served = loader.load(self._recipe.spec, None if self._base is None else loader.load(self._base))
        if path := served.layers[-1].source.path:
            loader.names.setdefault(served.name, path)
        return served

    def existing(self, name: str) -> Sandbox | None:
        sandbox = self.by_name.get(name)
        if sandbox is not None:
            self.by_name.move_to_end(name)
        return sandbox

    def knows(self, name: str) -> bool:
        return name in self.by_name or name.partition("~")[0] in self.loader.names

    async def open(self, name: str) -> Sandbox:
        """Find a sandbox, or make it if its name starts with a scenario's."""
        if sandbox := self.existing(name):
            return sandbox
        if name in self._evicted:
            reason = f"The sandbox {show(name)} was evicted as the longest idle of {limits.SANDBOXES:,}."
            raise ControlError(410, f"{reason} Use another name, and delete sandboxes when done with them.")
        scenario = name.partition("~")[0]
        if scenario not in self.loader.names or not _SUFFIX.fullmatch(name):
            raise ControlError(404, self._no_such_sandbox(name))
        if name not in self._making:
            making = self._making[name] = asyncio.ensure_future(
                self._make(name, SandboxSpec(scenario, Overrides(), False))
            )
            making.add_done_callback(lambda _: self._making.pop(name))
        return await asyncio.shield(self._making[name])

    def _no_such_sandbox(self, name: str) -> str:
        scenario = name.partition("~")[0]
        if scenario in self.loader.names:
            return "A sandbox's name has up to 128 letters, digits and the signs _ . - ~."
        guesses = nearest(scenario, {*self.loader.names, *list(self.by_name)[-100:]}, count=3, cutoff=0.3)
        near = f" Nearest: {', '.join(guesses)}." if guesses else ""
        return f"There is no sandbox or scenario named {show(name)}.{near} Make one with PUT /_mock/sandboxes/NAME."

    async def put(self, name: str, recipe: SandboxSpec) -> Sandbox:
        if name in self.loader.names:
            raise ControlError(409, f"{show(name)} is a scenario's name. Choose another for the sandbox.")
        if not _OWN_NAME.fullmatch(name):
            raise ControlError(400, f"{show(name)} can't name a sandbox. Use up to 128 letters, digits, _ . and -.")
        return await self._make(name, recipe)

    async def reset(self, name: str) -> Sandbox:
        earlier = await self.open(name)
        return self._install(await asyncio.to_thread(Sandbox, name, earlier.recipe, earlier.scenario, self._lenient))

    def delete(self, name: str) -> None:
        if name == DEFAULT:
            raise ControlError(409, "The default sandbox can't be deleted. Reset it instead.")
        if name in self._evicted:
            del self._evicted[name]
        elif name in self.by_name:
            self._retire(self.by_name.pop(name))
        else:
            raise ControlError(404, f"There is no sandbox named {show(name)}. GET /_mock/sandboxes lists them.")

    async def _make(self, name: str, recipe: SandboxSpec) -> Sandbox:
        def build() -> Sandbox:
            return Sandbox(name, recipe, self._build(self.loader, self._served, recipe), self._lenient)

        # In a thread, so that a huge scenario doesn't stall the other sandboxes.
        return self._install(await asyncio.to_thread(build))

    def _build(self, loader: Loader, served: Loaded, recipe: SandboxSpec) -> Scenario:
        loaded = served if recipe is self._recipe else loader.load(recipe.spec, served, reads_paths=recipe.reads_paths)
        return build_scenario(loaded.name, loaded.layers, recipe.overrides.over(self.overrides))

    def _install(self, sandbox: Sandbox) -> Sandbox:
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

    async def reload(self) -> None:
        """Read every file again. If one is bad, nothing changes and `reload_error` says why."""
        loader, sandboxes = Loader(self.loader.folder), list(self.by_name.values())

        def build_all() -> tuple[Loaded, list[Scenario]]:
            served = self._load_served(loader)
            return served, [
                self._build(loader, served, each.recipe) if self._still_named(each.recipe, loader) else each.scenario
                for each in sandboxes
            ]

        try:
            self._served, scenarios = await asyncio.to_thread(build_all)
        except ScenarioError as error:
            self.reload_error = error
        else:
            self.reload_error = None
            for sandbox, scenario in zip(sandboxes, scenarios, strict=True):
                sandbox.service.adopt(scenario)
        self.loader = loader
        self.reloads += 1

    @staticmethod
    def _still_named(recipe: SandboxSpec, loader: Loader) -> bool:
        """A sandbox whose file has left the --scenarios folder goes on as it is."""
        return recipe.reads_paths or not isinstance(recipe.spec, str) or recipe.spec in loader.names
