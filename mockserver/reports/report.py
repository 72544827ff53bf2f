"""A result at the gate: which bugs are new, whether it passes, and the sentences that every format shares."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from mockserver.contract.dialects import DIALECTS
from mockserver.hunt.result import Bug, HuntResult
from mockserver.hunt.settings import Settings
from mockserver.reports.accepted import Entry, accepted_text, entry_for
from mockserver.text import plural

PASSED, FAILED, NO_VERDICT, INCOMPLETE = 0, 1, 2, 3  # the exit codes


@dataclass(frozen=True)
class Gate:
    """What a hunt must show to pass."""

    accepted: Sequence[Entry] = ()  # the whole file
    test: str | None = None  # where several hunts share the file: the name under which this one has its entries
    accepts_all: bool = False  # the file is being updated
    require_complete: bool = False

    @cached_property
    def known(self) -> dict[str, Entry]:
        """This hunt's own entries, by id."""
        return {entry["id"]: entry for entry in self.accepted if entry.get("test") == self.test}


@dataclass(frozen=True)
class HuntReport:
    """All that a report tells of a hunt, a replay or a drill."""

    result: HuntResult
    settings: Settings
    gate: Gate = field(default_factory=Gate)
    subject: str = ""  # the command line, or the test's name
    replay: Callable[[Bug], str | None] = lambda _: None  # what a user types to see a bug again
    files: Mapping[str, Path] = field(default_factory=dict)  # where each bug is saved, by id
    advice: Sequence[str] = ()  # the driver's own sentences
    extras: Mapping[str, object] = field(default_factory=dict)  # more keys for JSON

    @property
    def exit_code(self) -> int:
        result = self.result
        if result.kind == "drill":
            outcomes = {each.outcome for each in result.rounds}
            return FAILED if "FAIL" in outcomes or outcomes <= {"not exercised"} else PASSED
        if self.new_bugs and not result.obstacles:
            return FAILED
        if self.gate.require_complete and not (result.is_complete or result.obstacles):
            return INCOMPLETE
        return NO_VERDICT if self.no_verdict else PASSED

    @property
    def no_verdict(self) -> str | None:
        """Why nothing can be said of the client, if that is so. It may have several lines."""
        result, terms = self.result, self.settings.terms
        if result.kind == "drill":
            return None
        if result.obstacles:
            return f"Can't hunt this {terms.client}. {result.obstacles[0].message}"
        if result.bugs or result.tried:
            return None
        if not result.is_complete:
            remedy = " Raise it." if result.stopped_by == terms.max_time else ""
            return f"No case was tried {'within' if remedy else 'before'} {result.stopped_by}.{remedy}"
        is_shard = self.settings.shard[1] > 1  # of a small hunt, it may rightly be empty
        return None if is_shard else f"There was no case to try: the {terms.client} calls none of the chosen routes."

    def is_accepted(self, bug: Bug) -> bool:
        return self.gate.accepts_all or bug.id in self.gate.known

    @property
    def new_bugs(self) -> list[Bug]:
        return [bug for bug in self.result.bugs if not self.is_accepted(bug)]

    @property
    def accepted_bugs(self) -> list[Bug]:
        return [bug for bug in self.result.bugs if self.is_accepted(bug)]

    def reason_for(self, bug: Bug) -> str:
        return str(self.gate.known.get(bug.id, {}).get("reason") or "")

    @property
    def gone(self) -> list[str]:
        """The ids of the accepted bugs that this hunt would have found if they were still there."""
        return [name for name, entry in self._missing.items() if self._would_find(entry)]

    @property
    def unseen(self) -> list[str]:
        """The ids of the accepted bugs that this hunt did not find, and may have passed by."""
        return [name for name, entry in self._missing.items() if not self._would_find(entry)]

    @property
    def _missing(self) -> dict[str, Entry]:
        found = {bug.id for bug in self.result.bugs}
        return {name: entry for name, entry in self.gate.known.items() if name not in found}

    def _would_find(self, entry: Entry) -> bool:
        result, settings = self.result, self.settings
        is_narrowed = settings.shard[1] > 1 or settings.only_routes or settings.skip_routes or not settings.pairs
        is_ignored = entry["id"].startswith(tuple(f"{rule}-" for rule in settings.ignore))
        if is_narrowed or is_ignored or entry["id"] in settings.ignore or self.no_verdict:
            return False
        dialects = {entry["dialect"]} if "dialect" in entry else set(DIALECTS)
        return result.kind == "hunt" and result.is_complete and dialects <= result.baselines.keys()

    def updated_accepted(self) -> str:
        """The text of the accepted file with each bug of this hunt in it, and without those that are gone."""
        gate = self.gate
        others = [entry for entry in gate.accepted if entry.get("test") != gate.test]
        found = [entry_for(bug, gate.test, gate.known.get(bug.id, {})) for bug in self.result.bugs]
        return accepted_text([*others, *found, *(gate.known[name] for name in self.unseen)])

    @property
    def untried_by_route(self) -> Counter[str]:
        return Counter(each.route for each in self.result.untried)

    @property
    def unfinished(self) -> str | None:
        """What every format says first of a result that is not complete."""
        result = self.result
        if result.is_complete:
            return None
        start = f"Incomplete: {result.stopped_by} stopped the {result.kind}"
        if result.kind == "drill":
            return f"{start} with {plural(len(result.unplayed), 'scenario')} not run."
        if not result.untried:
            return f"{start} before it had {'confirmed all that it saw' if result.attempts else 'planned its cases'}."
        routes = ", ".join(f"{count:,} on {route}" for route, count in self.untried_by_route.items())
        done = f"{len(result.tried):,} of {plural(len(result.attempts), 'case')}"
        return f"{start} after {done}. Left untried: {routes}, and any that those would have led to."

    @property
    def summary(self) -> str:
        """The last line."""
        result, (which, shards) = self.result, self.settings.shard
        if result.kind == "drill":
            return self._drill_summary()
        if self.no_verdict:
            return self.no_verdict.partition("\n")[0]
        found = plural(len(result.bugs), "bug") if result.bugs else "no bug"
        gated = f": {len(self.new_bugs):,} new, {len(self.accepted_bugs):,} accepted" if self.accepted_bugs else ""
        untried = f" {len(result.untried):,} more were not tried." if result.untried else ""
        if result.kind == "replay":
            return f"The replay shows {found}{gated}.{untried}"
        shard = f" of shard {which}/{shards}" if shards > 1 else ""
        return f"Found {found} in {plural(len(result.tried), 'case')}{shard}{gated}.{untried}"

    def _drill_summary(self) -> str:
        rounds, client = self.result.rounds, self.settings.terms.client
        outcomes: Counter[str] = Counter(each.outcome for each in rounds)
        outcomes["not run"] = len(self.result.unplayed)
        rest = ", ".join(f"{outcomes[w]} {w}" for w in ("not judged", "not exercised", "not run") if outcomes[w])
        if rounds and outcomes["not exercised"] == len(rounds):
            return f"The {client} met none of the failures, so the drill shows nothing ({rest})."
        judged = outcomes["ok"] + outcomes["FAIL"]
        return f"The {client} coped with {outcomes['ok']} of {judged}{rest and f' ({rest})'}."

    def story(self, bug: Bug) -> dict[str, str]:
        """A bug's lines, by their labels."""
        told = {"service": bug.service, "client": bug.client, "user": bug.user, "remedy": bug.remedy}
        return told | ({"replay": line} if (line := self.replay(bug)) else {})

    @property
    def notes(self) -> dict[str, Sequence[str]]:
        """The lists that follow the bugs, by their headings. None is empty."""
        what = "taken out of the file" if self.gate.accepts_all else "update the accepted file"
        lists = {
            f"Accepted, and gone ({what})": self.gone,
            "Accepted, and not seen (only a complete hunt with no shard or filter can call them gone)": self.unseen,
            "Followed in the output": self.result.followed,
            "Not judged": self.result.not_judged,
        }
        return {heading: lines for heading, lines in lists.items() if lines}
