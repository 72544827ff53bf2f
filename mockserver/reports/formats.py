"""A report in any format. Those for programs are written here: JSON, JUnit XML and GitHub's annotations."""

import json
import re
from typing import Any

from mockserver.hunt.result import Bug, Round
from mockserver.reports.report import INCOMPLETE, PASSED, HuntReport
from mockserver.reports.text import CHANGED, as_text, bug_text, side_by_side
from mockserver.text import printable
from mockserver.traffic.formats import JUnitCase, junit

NOT_EXERCISED = "Not exercised: the command never met this failure."
_KEPT_OUTPUT = 4000


def render(report: HuntReport, form: str) -> str:
    """`form` is text, json, junit, github or html."""
    if form == "json":
        return json.dumps(as_json(report), indent=2)
    if form == "junit":
        is_drill = report.result.kind == "drill"
        return junit("drill", _drill_cases(report)) if is_drill else junit("hunt", _hunt_cases(report))
    if form == "html":
        from mockserver.reports.page import as_html

        return as_html(report)
    return _as_github(report) if form == "github" else as_text(report)


def as_json(report: HuntReport) -> dict[str, Any]:
    result = report.result
    return {
        "complete": result.is_complete,
        "passed": report.exit_code == PASSED,
        "exit_code": report.exit_code,
        "summary": report.summary,
        "no_verdict": report.no_verdict,
        "cases": len(result.tried),
        "untried": len(result.untried),
        "untried_by_route": report.untried_by_route,
        "stopped_by": result.stopped_by,
        "bugs": [_bug_as_json(report, bug) for bug in result.bugs],
        "gone": report.gone,
        "unseen": report.unseen,
        "changed": [
            {"service": each.service, "scenario": each.case.as_scenario(), "usual": each.usual, "now": each.now}
            for each in result.changes
        ],
        "followed": result.followed,
        "not_judged": result.not_judged,
        **report.extras,
    }


def _bug_as_json(report: HuntReport, bug: Bug) -> dict[str, Any]:
    file = report.files.get(bug.id)
    return {
        "id": bug.id,
        "rule": bug.rule,
        "harm": bug.harm,
        "accepted": report.is_accepted(bug),
        **report.story(bug),
        "also": bug.also,
        "scenario": bug.case.as_scenario(),
        "file": file and str(file),
        "cases": sum(bug.id in (each.bug_ids or ()) for each in report.result.attempts) or 1,
    }


def _hunt_cases(report: HuntReport) -> list[JUnitCase]:
    """A failure for each new bug, a passing test for each case that showed none, and a skipped one for the rest."""
    result, cases = report.result, []
    if told := report.unfinished:
        cases.append(
            JUnitCase("complete", told) if report.exit_code == INCOMPLETE else JUnitCase("complete", skipped=told)
        )
    if report.no_verdict:
        return [*cases, JUnitCase("verdict", as_text(report))]
    cases += [JUnitCase(bug.id, f"{bug.user}\n{bug_text(report, bug)}") for bug in report.new_bugs]
    cases += [
        JUnitCase(bug.id, output=bug_text(report, bug), skipped=f"Accepted. {report.reason_for(bug)}".strip())
        for bug in report.accepted_bugs
    ]
    cases += [JUnitCase(name, output="This accepted bug is gone.") for name in report.gone]
    for each in result.attempts:
        if not each.bug_ids:
            untried = f"Left untried by {result.stopped_by}." if each.bug_ids is None else None
            name = f"{each.title} ({each.case.dialect})"
            cases.append(JUnitCase(name, skipped=untried or " ".join(each.not_judged) or None))
    return cases or [JUnitCase(result.kind, skipped=" ".join(result.not_judged) or None)]


def _drill_cases(report: HuntReport) -> list[JUnitCase]:
    rounds = report.result.rounds
    cases = [
        JUnitCase(
            each.label,
            each.failure,
            "".join(each.observation.ending.outputs.values())[-_KEPT_OUTPUT:],
            _why_skipped(each),
        )
        for each in rounds
    ]
    if rounds and all(each.outcome == "not exercised" for each in rounds):
        cases[0] = cases[0]._replace(failure=report.summary, skipped=None)
    return cases + [JUnitCase(label, skipped=report.unfinished) for label in report.result.unplayed]


def _why_skipped(played: Round) -> str | None:
    if played.outcome == "not judged":
        return " ".join(["Not judged.", *played.not_judged])
    return NOT_EXERCISED if played.outcome == "not exercised" else None


def _as_github(report: HuntReport) -> str:
    """Workflow commands, which a job's log shows as well."""
    lines = []
    if report.unfinished:
        lines.append(
            _command("error" if report.exit_code == INCOMPLETE else "warning", "Incomplete", report.unfinished)
        )
    if report.no_verdict:
        return "\n".join([*lines, _command("error", "No verdict", as_text(report))])
    lines += [
        _command("error", bug.id, bug_text(report, bug), **_place_of(bug, report.subject)) for bug in report.new_bugs
    ]
    lines += [_command("notice", name, "This accepted bug is gone.") for name in report.gone]
    return "\n".join([*lines, *report.advice, report.summary])


def _place_of(bug: Bug, subject: str) -> dict[str, str]:
    """A crash may know only its file's name. Then it gets a place if the command or the test's name has the path."""
    crash = bug.observation.ending.crash
    name, _, line = crash.place.rpartition(":") if crash else ("", "", "")
    if "/" in name and bug.observation.ending.exit_code is not None:  # a page has none, and its place is a URL
        return {"file": name, "line": line}
    paths = (word for word in re.findall(r"[^\s'\":]+", subject) if word.rpartition("/")[2] == name)
    return next(({"file": path.removeprefix("./"), "line": line} for path in paths if name), {})


def _command(level: str, title: str, message: str, **place: str) -> str:
    def escaped(text: str, signs: str) -> str:
        return "".join(f"%{ord(char):02X}" if char in signs else printable(char) for char in text)

    properties = ",".join(f"{key}={escaped(value, '%:,')}" for key, value in {**place, "title": title}.items())
    return f"::{level} {properties}::" + escaped(message, "%\n")


def step_summary(report: HuntReport) -> str:
    """Markdown, to be added to the file that GITHUB_STEP_SUMMARY names. A client's words stand only in code blocks."""
    parts = [f"### mockserver {report.result.kind}"]
    parts += [f"**{report.unfinished}**"] if report.unfinished else []
    if report.no_verdict:
        return "\n\n".join([*parts, _fenced(as_text(report))]) + "\n"
    parts.append(report.summary)
    for bug in (*report.new_bugs, *report.accepted_bugs):
        parts += [
            f"#### {'Accepted' if report.is_accepted(bug) else 'New'}: `{bug.id}`",
            _fenced(bug_text(report, bug)),
        ]
    changed = [line for change in report.result.changes for line in side_by_side(change)]
    for heading, lines in {CHANGED: changed, **report.notes}.items():
        parts += [f"#### {heading}", _fenced("\n".join(map(printable, lines)))] if lines else []
    return "\n\n".join(parts) + "\n"


def _fenced(text: str) -> str:
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}\n{text}\n{fence}"
