"""A hunt whose driver is at the other end of the control API. Each case that is out has a sandbox of its own."""

import json
import os
import threading
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from msgspec.structs import replace

from mockserver import real_time
from mockserver.contract.dialects import DIALECTS
from mockserver.control import views
from mockserver.hunt.case import Play
from mockserver.hunt.checks import OUTCOME_RULES
from mockserver.hunt.engine import Engine
from mockserver.hunt.observation import Ending, Observation
from mockserver.hunt.observe import observe, prepare
from mockserver.hunt.pages import other_user, up_to_first_view
from mockserver.hunt.search import Search
from mockserver.hunt.settings import Settings, Terms
from mockserver.hunt.story import service_did
from mockserver.reports.accepted import Entry, parse_accepted
from mockserver.reports.report import Gate, HuntReport
from mockserver.reports.selection import parse_routes, parse_shard
from mockserver.sandboxes.errors import ControlError
from mockserver.sandboxes.registry import Sandboxes
from mockserver.sandboxes.sandbox import DEFAULT, Sandbox, SandboxSpec
from mockserver.scenario.durations import parse_duration
from mockserver.scenario.loader import ScenarioSpec
from mockserver.scenario.merge import Overrides
from mockserver.text import did_you_mean, show
from mockserver.traffic.journal import Journal
from mockserver.traffic.rules import check_rule_names, rules

MOST_HUNTS = 16
MOST_CASES = 64  # that one hunt has out
SILENCE_SECONDS = 600  # after which the driver of a case or a hunt is taken to have died


@dataclass
class _Lease:
    play: Play
    sandbox: Sandbox
    heard: float = field(default_factory=real_time.monotonic)


class RemoteHunt:
    """Any thread may call it. `given` is the document's HuntSettings, and `on_close` is told its id."""

    def __init__(self, sandboxes: Sandboxes, given: dict[str, Any], on_close: Callable[[str], object]) -> None:
        self.id = f"hunt-{os.urandom(6).hex()}"
        self._sandboxes, self._given, self._on_close = sandboxes, given, on_close
        self._settings = _settings_from(given)
        accepted = entries_of(given["accepted"]) if "accepted" in given else []
        flags = given.get("update_accepted", False), given.get("require_complete", False)
        self._gate = Gate(accepted, given.get("test"), *flags)
        sandboxes.check(self._spec())
        self._is_in_turn: bool = given.get("in_turn", False)
        self._engine = Engine(Search(), self._settings)
        self._leases: dict[str, _Lease] = {}
        self._again: deque[Play] = deque()  # handed out before, to no end
        self._reportable: dict[str, Observation] = {}  # by case
        self._taken = self._unsuffixed_requests = 0
        self._started = self._heard = real_time.monotonic()
        self._lock = threading.RLock()
        self._is_closed = False
        self._watch()

    def take(self) -> dict[str, Any]:
        with self._lock:
            self._hear()
            seconds, case = self._heard - self._started, None
            if is_over := self._engine.is_over(seconds):
                self._again.clear()
            elif len(self._leases) < (1 if self._is_in_turn else MOST_CASES):
                play = self._again.popleft() if self._again else self._engine.next(seconds)
                case = play and self._lease(play)
            done, planned = self._engine.plan.progress()
            return {"case": case, "is_over": is_over, "done": done, "planned": planned}

    def _spec(self, dialect: str | None = None, world: ScenarioSpec | None = None) -> SandboxSpec:
        overrides = Overrides(self._given.get("seed"), self._given.get("speed"), dialect)
        return SandboxSpec(self._given.get("scenario", DEFAULT), overrides, reads_paths=False, on_top=world)

    def _lease(self, play: Play) -> dict[str, Any]:
        sandboxes, name = self._sandboxes, str(self._taken + 1)
        try:
            with sandboxes.lock:
                if self._is_in_turn and sandboxes.unsuffixed != DEFAULT:
                    reason = f"The requests that name no sandbox go to {show(sandboxes.unsuffixed)} already."
                    raise ControlError(409, f"{reason} Give a hunt that plays in turn a server of its own.")
            sandbox = sandboxes.put(f"{self.id}-{name}", self._spec(play.case.dialect, play.case.world))
        except Exception:
            self._again.appendleft(play)
            raise
        self._taken += 1
        self._leases[name] = _Lease(play, sandbox)
        with sandboxes.lock:
            prepare(sandbox, play)
            sandbox.skips = real_time.Skips()
            self._unsuffixed_requests = sandboxes.by_name[DEFAULT].journal.total
            if self._is_in_turn:
                sandboxes.unsuffixed = sandbox.name
            state = views.sandbox_state(sandbox)
        return {
            "id": name,
            "title": service_did(play.case),
            "sandbox": state,
            "other_user": other_user(sandbox),
            "is_first": self._taken == 1,
            "is_plain": play.is_plain,
            "may_be_reported": _may_be_reported(play),
        }

    def sandbox_of(self, case: str) -> Sandbox:
        """It takes no lock, so the server's loop may call it."""
        if (lease := self._leases.get(case)) is None:
            raise ControlError(404, f"This hunt has no case {show(case)} out. It may have been handed in, or expired.")
        lease.heard = self._heard = real_time.monotonic()
        return lease.sandbox

    def end(self, case: str, ending: Ending) -> None:
        """No request may be changing the case's sandbox any more."""
        with self._lock:
            sandbox, play = self.sandbox_of(case), self._leases[case].play
            if self._sandboxes.existing(sandbox.name) is not sandbox:
                self._again.append(self._release(case))
                raise ControlError(409, "The case's sandbox was reset, deleted or evicted. It will be offered again.")
            chosen = {name: self._given.get(name, ()) for name in ("enable", "ignore")}
            report = sandbox.journal.snapshot().report().select(**chosen)
            observation = up_to_first_view(observe(sandbox, ending, report))
            went_astray = self._sandboxes.by_name[DEFAULT].journal.total > self._unsuffixed_requests
            self._release(case)
            if self._taken == 1 and went_astray and not (observation.requests or self._is_in_turn):
                self._is_in_turn = True
                self._again.append(play)
                return
            if _may_be_reported(play):
                self._reportable[case] = observation
            self._engine.take(play, observation)

    def _release(self, case: str) -> Play:
        lease, sandboxes = self._leases.pop(case), self._sandboxes
        with sandboxes.lock, suppress(ControlError):
            if sandboxes.unsuffixed == lease.sandbox.name:
                sandboxes.unsuffixed = DEFAULT
            # Its traffic is the hunt's to judge, so the server's own verdict and HAR must not get it.
            lease.sandbox.journal = Journal()
            sandboxes.delete(lease.sandbox.name)
        return lease.play

    def report(self, accepted: list[Entry] | None = None) -> HuntReport:
        """`accepted` takes the place of the entries that it started with."""
        with self._lock:
            self._hear()
            result, cases = self._engine.result(), {id(each): case for case, each in self._reportable.items()}
        shown_by = {bug.id: cases[id(bug.observation)] for bug in result.bugs if id(bug.observation) in cases}
        gate = self._gate if accepted is None else Gate(accepted, self._gate.test, accepts_all=True)
        return HuntReport(
            result,
            self._settings,
            gate,
            subject=gate.test or "",
            replay=lambda bug: f"Add to the scenario: {json.dumps(bug.case.as_scenario())}",
            extras={"shown_by": shown_by},
        )

    def close(self) -> None:
        with self._lock:
            self._is_closed = True
            self._watcher.cancel()
            for case in list(self._leases):
                self._release(case)
            self._engine.close()
            self._on_close(self.id)

    def _hear(self) -> None:
        if self._is_closed:
            raise no_such_hunt(self.id)
        self._heard = real_time.monotonic()

    def _watch(self) -> None:
        with self._lock:
            long_ago = real_time.monotonic() - SILENCE_SECONDS
            if self._is_closed or self._heard < long_ago:
                self.close()
                return
            self._again += [self._release(case) for case, each in list(self._leases.items()) if each.heard < long_ago]
            self._watcher = threading.Timer(SILENCE_SECONDS / 20, self._watch)
            self._watcher.daemon = True
            self._watcher.start()


def no_such_hunt(name: str) -> ControlError:
    reason = f"A hunt is deleted when it has not been heard of for {SILENCE_SECONDS:g} s."
    return ControlError(404, f"There is no hunt {show(name)}. {reason}")


def entries_of(file: dict[str, str]) -> list[Entry]:
    """`file` is the document's AcceptedFile."""
    return parse_accepted(file["text"].encode(), file["name"])


def _may_be_reported(play: Play) -> bool:
    return play.repeat > 0 or play.case.is_baseline


def _settings_from(given: dict[str, Any]) -> Settings:
    terms = Terms(**given.get("terms", {}))
    if any(set("{}") & set(each.replace("{code}", "")) for each in (terms.ends_well, terms.ends_badly)):
        raise ControlError(422, "terms: ends_well and ends_badly may hold no braces but those of {code}.")
    try:
        check_rule_names(given.get("enable", ()))
        if unknown := sorted(set(given.get("ignore", ())).difference(known := [*rules(), *OUTCOME_RULES])):
            remedy = did_you_mean(unknown[0], known, f"The rules are: {', '.join(known)}.")
            raise ValueError(f"There is no rule {show(unknown[0])}. {remedy}")
        settings = Settings(
            dialects=tuple(dict.fromkeys(given.get("dialects", DIALECTS))),
            ignore=tuple(given.get("ignore", ())),
            only_routes=parse_routes(given.get("only_routes", ())),
            skip_routes=parse_routes(given.get("skip_routes", ())),
            shard=parse_shard(given.get("shard", "1/1")),
            terms=terms,
            **{name: given[name] for name in ("pairs", "fail_fast", "overlaps", "has_shortcuts") if name in given},
        )
    except ValueError as error:
        raise ControlError(422, str(error)) from None
    return replace(settings, max_seconds=parse_duration(given["max_time"]) / 1e6) if "max_time" in given else settings
