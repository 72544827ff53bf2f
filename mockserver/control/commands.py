"""What the control API and MockServer can do. Input is checked as scenario files are. Runs on the server's loop."""

import asyncio
from collections.abc import Callable
from itertools import islice
from typing import Any

from mockserver import limits
from mockserver.api.connection import Connection
from mockserver.control import views
from mockserver.sandboxes.archive import Archive
from mockserver.sandboxes.errors import ControlError
from mockserver.sandboxes.memory import all_journals
from mockserver.sandboxes.registry import Sandboxes
from mockserver.sandboxes.sandbox import DEFAULT, Sandbox, SandboxSpec
from mockserver.scenario.durations import parse_duration
from mockserver.scenario.loader import inline_source
from mockserver.scenario.merge import OVERRIDE_KEYS, Overrides
from mockserver.scenario.model import Hold
from mockserver.scenario.problems import ScenarioError
from mockserver.scenario.rules import build_fault, build_run
from mockserver.scenario.schema import check_definition
from mockserver.text import did_you_mean, show
from mockserver.traffic.records import RecordedRequest, record_of
from mockserver.traffic.report import Report, merged


def _checked(body: object, properties: dict[str, Any], *required: str) -> dict[str, Any]:
    source = inline_source("request", body)
    check_definition(source, properties, required)
    if source.problems:
        raise ScenarioError(source.problems)
    data: dict[str, Any] = source.data
    return data


def _checked_rule(kind: str, rule: object) -> dict[str, Any]:
    data: dict[str, Any] = _checked({kind: rule}, {kind: {"$ref": f"#/$defs/{kind}"}})[kind]
    return data


def spec_from(body: object) -> SandboxSpec:
    """The body of a PUT, which can name no file."""
    data = _checked(body, {"scenario": {"type": ["string", "object"]}, **OVERRIDE_KEYS})
    return SandboxSpec(data.pop("scenario", DEFAULT), Overrides(**data), reads_paths=False)


class Commands:
    def __init__(self, sandboxes: Sandboxes) -> None:
        self.sandboxes = sandboxes

    async def _open(self, name: str) -> Sandbox:
        sandbox = await self.sandboxes.open(name)
        sandbox.service.catch_up()
        return sandbox

    async def scenarios(self) -> list[dict[str, Any]]:
        return await asyncio.to_thread(self.sandboxes.loader.catalogue)

    async def scenario_text(self, name: str) -> str:
        loader = self.sandboxes.loader
        if name not in loader.names:
            remedy = did_you_mean(name, loader.names, "GET /_mock/scenarios lists them.")
            raise ControlError(404, f"There is no scenario named {show(name)}. {remedy}")
        return await asyncio.to_thread(loader.text_of, name)

    async def list_sandboxes(self) -> list[dict[str, Any]]:
        return [views.sandbox_summary(sandbox) for _, sandbox in sorted(self.sandboxes.by_name.items())]

    async def put(self, name: str, recipe: SandboxSpec) -> dict[str, Any]:
        return views.sandbox_state(await self.sandboxes.put(name, recipe))

    async def state(self, name: str) -> dict[str, Any]:
        return views.sandbox_state(await self._open(name))

    async def reset(self, name: str) -> dict[str, Any]:
        return views.sandbox_state(await self.sandboxes.reset(name))

    async def delete(self, name: str) -> None:
        self.sandboxes.delete(name)

    async def advance(self, name: str, body: object) -> dict[str, Any]:
        duration = parse_duration(_checked(body, {"advance": {"$ref": "#/$defs/duration"}}, "advance")["advance"])
        sandbox = await self._open(name)
        sandbox.service.simulation.clock.advance(duration)
        return views.sandbox_summary(sandbox)

    async def release(self, name: str, body: object) -> list[str]:
        hold = _checked(body, {"hold": {"type": ["string", "null"]}}).get("hold")
        simulation = (await self._open(name)).service.simulation
        released = simulation.release(hold)
        if hold is not None and not released:
            holds = {step.name for rule in simulation.rulebook for step in rule.script.steps if isinstance(step, Hold)}
            if hold not in holds:
                remedy = did_you_mean(hold, holds, f"Its holds are: {', '.join(sorted(holds)) or '(none)'}.")
                raise ControlError(404, f"This sandbox has no hold named {show(hold)}. {remedy}")
        return released

    async def add_run(self, name: str, rule: object) -> dict[str, Any]:
        data = await asyncio.to_thread(_checked_rule, "run", rule)
        sandbox = await self._open(name)
        user, users = data.get("when", {}).get("user"), sandbox.scenario.users
        if user is not None and user not in users:
            remedy = did_you_mean(user, users, f"The users are: {', '.join(users)}.")
            raise ControlError(422, f"run.when.user: there is no user {show(user)}. {remedy}")
        added = sandbox.service.simulation.rulebook.added
        _check_room(len(added))
        added.append(build_run(data, f"added rule {len(added) + 1}"))
        return views.sandbox_state(sandbox)

    async def add_fault(self, name: str, fault: object) -> dict[str, Any]:
        data = _checked_rule("fault", fault)
        sandbox = await self._open(name)
        _check_room(sandbox.service.faults.added)
        sandbox.service.faults.add(build_fault(data))
        return views.sandbox_state(sandbox)

    async def runs(self, name: str, limit: int | None) -> list[dict[str, Any]]:
        """Newest first."""
        runs = (await self._open(name)).service.simulation.runs
        return [views.run_summary(run) for run in islice(reversed(runs.values()), limit)]

    async def run(self, name: str, operation_id: str) -> dict[str, Any]:
        sandbox = await self._open(name)
        run = sandbox.service.simulation.runs.get(operation_id)
        if run is None:
            raise ControlError(404, f"This sandbox has no run {show(operation_id)}. It may have been reset.")
        return views.run_state(run, sandbox.scenario.dialect)

    async def wait_for_requests(self, name: str, count: int, seconds: float, connection: Connection) -> None:
        """A run that the last of them starts has started by the time this returns."""
        sandbox, loop = await self._open(name), asyncio.get_running_loop()
        deadline = loop.time() + seconds
        sandbox.listeners.add(connection)
        try:
            while sandbox.journal.total < count and not connection.gone:
                if loop.time() >= deadline:
                    raise ControlError(
                        408, f"Only {sandbox.journal.total} of {count} requests came within {seconds:g} s."
                    )
                await connection.wait(max(deadline - loop.time(), 0.001))
        finally:
            sandbox.listeners.discard(connection)

    async def requests(
        self, name: str, last: int | None = None, longest_body: int | None = None
    ) -> tuple[list[RecordedRequest], int]:
        """Oldest first, and how many the journal has dropped."""
        journal = (await self._open(name)).journal
        exchanges = journal.exchanges()[-last if last else None :]
        return await asyncio.to_thread(lambda: [record_of(each, longest_body) for each in exchanges]), journal.dropped

    async def report(self, name: str) -> Report:
        return await asyncio.to_thread((await self._open(name)).journal.checker())

    async def har(self, name: str) -> dict[str, Any]:
        from mockserver.traffic.har.writer import har_of

        journal = (await self._open(name)).journal
        return await asyncio.to_thread(har_of, journal.exchanges(), journal.dropped)

    async def report_on_all(self) -> Report:
        checkers: list[Callable[[], Report]] = [journal.checker() for journal in all_journals(self.sandboxes)]
        archived = merged([self.sandboxes.archive.report] if self.sandboxes.archive else [])
        return await asyncio.to_thread(lambda: merged([archived, *(check() for check in checkers)]))

    async def har_of_all(self) -> dict[str, Any]:
        from mockserver.traffic.har.writer import har_of

        journals, archive = all_journals(self.sandboxes), self.sandboxes.archive
        dropped = sum(journal.dropped for journal in journals) + (archive.dropped if archive else 0)
        return har_of([exchange for journal in journals for exchange in journal.exchanges()], dropped)

    async def start_over(self, name: str, recipe: SandboxSpec) -> dict[str, Any]:
        """Forget every sandbox and all traffic, and make one that also takes the requests without a suffix.

        Its dialect holds for the sandboxes that follow.
        """
        sandboxes = self.sandboxes
        sandboxes.archive, sandboxes.unsuffixed = None, DEFAULT
        for other in [other for other in sandboxes.by_name if other != DEFAULT]:
            sandboxes.delete(other)
        if sandboxes.by_name[DEFAULT].journal.total:
            await sandboxes.reset(DEFAULT)
        sandboxes.overrides = Overrides(dialect=recipe.overrides.dialect)
        state = await self.put(name, recipe)
        sandboxes.archive, sandboxes.unsuffixed = Archive(), name
        return state


def _check_room(added: int) -> None:
    if added >= limits.ADDED_RULES:
        raise ControlError(409, f"A sandbox takes {limits.ADDED_RULES:,} added rules of a kind. Reset it.")
