"""A hunt's result as text, JSON or JUnit XML. The same command and seed give the same report."""

from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from mockserver.drills.hunt import HuntResult
from mockserver.drills.search import Found
from mockserver.drills.story import client_did, describe_fault, service_did
from mockserver.text import plural, printable
from mockserver.traffic import formats


@dataclass(frozen=True, slots=True)
class Story:
    """One bug, as every report tells it."""

    found: Found
    cases: int  # how many cases showed it
    replay: str | None  # a command line
    file: Path | None = None  # where it is saved

    @property
    def title(self) -> str:
        return f"{self.found.bug.rule} ({self.found.trial.case.dialect} dialect)"

    @property
    def lines(self) -> dict[str, str]:
        bug, trial = self.found.bug, self.found.trial
        told = {"service": service_did(trial), "client": client_did(trial), "user": bug.sees, "remedy": bug.remedy}
        return told | ({"replay": self.replay} if self.replay else {})

    @property
    def text(self) -> str:
        return "\n".join(printable(f"  {label:8} {line}") for label, line in self.lines.items())


def cases_showing(result: HuntResult, found: Found) -> int:
    return sum(found.bug.key in (bug.key for bug in each.bugs or ()) for each in result.steps) or 1


def as_text(result: HuntResult, stories: list[Story]) -> str:
    sections = [f"Bug {number}: {story.title}\n{story.text}" for number, story in enumerate(stories, 1)]
    if result.not_judged:
        sections.append("\n".join(["Not judged", *(f"  {printable(note)}" for note in result.not_judged)]))
    if result.untried:
        routes = ", ".join(f"{count:,} on {route}" for route, count in _untried_by_route(result).items())
        left = f"Left untried by {result.stopped_by}: {routes}, and any that those would have led to."
        sections.append(left)
    return "\n\n".join([*sections, summary(result, stories)])


def summary(result: HuntResult, stories: list[Story]) -> str:
    found = plural(len(stories), "bug") if stories else "no bug"
    if result.is_replay:
        return f"The replay shows {found}."
    untried = f" {len(result.untried):,} more were not tried." if result.untried else ""
    return f"Found {found} in {plural(len(result.tried), 'case')}.{untried}"


def _untried_by_route(result: HuntResult) -> Counter[str]:
    return Counter(each.step.fault["route"] for each in result.untried)


def as_json(result: HuntResult, stories: list[Story]) -> dict[str, Any]:
    return {
        "passed": not stories,
        "cases": len(result.tried),
        "untried": len(result.untried),
        "untried_by_route": _untried_by_route(result),
        "stopped_by": result.stopped_by if result.untried else None,
        "bugs": [
            {
                "rule": story.found.bug.rule,
                **story.lines,
                "scenario": story.found.trial.case.as_scenario(),
                "file": story.file and str(story.file),
                "cases": story.cases,
            }
            for story in stories
        ],
        "not_judged": result.not_judged,
    }


def as_junit(result: HuntResult, stories: list[Story]) -> str:
    """A failure for each bug, a passing test for each case that showed none, and a skipped one for what is unknown."""
    cases = [
        formats.JUnitCase(f"bug {number}: {story.title}", f"{story.found.bug.sees}\n{story.text}")
        for number, story in enumerate(stories, 1)
    ]
    for each in result.steps:
        name = f"{' '.join(map(describe_fault, each.step.case.faults))} ({each.step.case.dialect})"
        if not each.bugs:
            untried = f"Left untried by {result.stopped_by}." if each.bugs is None else None
            cases.append(formats.JUnitCase(name, skipped=untried or " ".join(each.not_judged) or None))
    return formats.junit("hunt", cases or [formats.JUnitCase("replay", skipped=" ".join(result.not_judged) or None)])
