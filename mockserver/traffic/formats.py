"""A report as text, JSON or JUnit XML."""

from collections.abc import Iterable, Sequence
from dataclasses import asdict
from typing import Any, NamedTuple

import orjson

from mockserver.contract.operations import operations
from mockserver.text import plural, printable
from mockserver.traffic.assessments import NOT_EMULATED, OTHER_HOSTS, STUBBED
from mockserver.traffic.findings import Finding
from mockserver.traffic.report import Report
from mockserver.traffic.rules import rules

NOTHING_CHECKED = "No request to the emulated API was examined. Check the client's base URL."
_ONLY_SKIPPED = {
    NOT_EMULATED: "No request went to an emulated route. Answer the routes above with stubs in the scenario.",
    STUBBED: "Every request was answered by a stub, and a stub has no contract to check.",
    OTHER_HOSTS: "No request went to the API's host. Name one of the hosts above with --api-host.",
}
_HEADINGS = {"client": "The client's mistakes", "service": "The service's drift from the contract"}
# The counts that stand beside `checked` in the last line.
_COUNT_WORDS = {
    "skipped": "skipped",
    "aborted": "aborted",
    "not_captured": "not captured",
    "unreached": "not forwarded",
    "unknown_sandbox": "sent to an unknown sandbox",
    "dropped": "since dropped from the journal",
}


class JUnitCase(NamedTuple):
    """A JUnit test case."""

    name: str
    failure: str | None = None
    output: str = ""
    skipped: str | None = None  # why it was not run


def render(report: Report, form: str, strict: bool) -> str:
    if form == "json":
        return orjson.dumps(as_json(report, strict), option=orjson.OPT_INDENT_2).decode()
    return junit("contract", _cases(report, strict)) if form == "junit" else as_text(report, strict)


def as_json(report: Report, strict: bool = False) -> dict[str, Any]:
    return {
        "passed": report.passes(strict),
        **{name: report.counts[name] for name in ("checked", *_COUNT_WORDS)},
        "missing_evidence": list(report.gaps(strict)),
        "findings": [asdict(finding) for finding in report.findings],
        "coverage": _coverage(report),
        "skipped_routes": _skipped(report),
    }


def _coverage(report: Report) -> dict[str, dict[str, int]]:
    coverage: dict[str, dict[str, int]] = {operation.label: {} for operation in operations().values()}
    for (operation_id, status), count in sorted(report.coverage.items()):
        coverage[operations()[operation_id].label][str(status or "no reply")] = count
    return coverage


def _skipped(report: Report) -> dict[str, dict[str, int]]:
    """By the reason, then by the route or host, the busiest first."""
    skipped: dict[str, dict[str, int]] = {}
    for (reason, name), count in report.skipped.most_common():
        skipped.setdefault(reason, {})[name] = count
    return skipped


def describe(findings: Iterable[Finding]) -> str:
    return "\n\n".join(map(_describe, findings))


def _describe(finding: Finding) -> str:
    place = " ".join(filter(None, (finding.location, finding.pointer))) if finding.pointer or finding.value else ""
    times = f" ({finding.count:,} times)" if finding.count > 1 else ""
    lines = [
        f"{finding.severity} {finding.rule}{times}: {finding.message}",
        *([f"  request  {finding.request}"] if finding.request else []),
        *([f"  at       {place}"] if place else []),
        *([f"  value    {finding.value}"] if finding.value else []),
        f"  remedy   {finding.remedy}",
    ]
    return "\n".join(map(printable, lines))


def as_text(report: Report, strict: bool) -> str:
    sections = [
        f"{heading}\n\n{describe(found)}"
        for side, heading in _HEADINGS.items()
        if (found := [finding for finding in report.findings if finding.side == side])
    ]
    coverage = _coverage(report)
    if covered := {
        label: ", ".join(f"{status} x{count:,}" for status, count in statuses.items())
        for label, statuses in coverage.items()
        if statuses
    }:
        sections.append(_table(f"Covered {len(covered)} of {len(coverage)} operations", covered))
    for reason, counts in _skipped(report).items():
        sections.append(_table(f"Skipped: {reason}", {name: f"x{count:,}" for name, count in counts.items()}))
    if gaps := report.gaps(strict):
        sections.append("\n".join(["Missing evidence", *(f"  {printable(gap)}" for gap in gaps)]))
    return "\n\n".join([*sections, summary(report, strict)])


def _table(heading: str, rows: dict[str, str]) -> str:
    width = max(map(len, rows))
    return "\n".join(map(printable, [heading, *(f"  {name:{width}}  {text}" for name, text in rows.items())]))


def summary(report: Report, strict: bool) -> str:
    """The last line of a text report. It reads "Passed" only if no evidence is missing."""
    counts = report.counts
    others = ", ".join(f"{counts[name]:,} {words}" for name, words in _COUNT_WORDS.items() if counts[name])
    errors = len(report.failing(strict=False))
    found = f"{plural(errors, 'error')}, {plural(len(report.findings) - errors, 'warning')}."
    checked = f"{plural(counts['checked'], 'request')} checked{f' ({others})' if others else ''}"
    outcome = "Failed" if not report.passes(strict) else "Partly checked" if report.gaps(strict) else "Passed"
    return f"{outcome}: {checked}. {lack_of_evidence(report, strict) or found}"


def lack_of_evidence(report: Report, strict: bool) -> str | None:
    """Why the check fails, if it fails for what it could not see."""
    if not report.counts["checked"]:
        reasons = {reason for reason, _ in report.skipped}
        return next((advice for reason, advice in _ONLY_SKIPPED.items() if reason in reasons), NOTHING_CHECKED)
    failing_gaps = (printable(gap) for gap, fails in report.gaps(strict).items() if fails)
    return None if report.failing(strict) else next(failing_gaps, None)


def _cases(report: Report, strict: bool) -> list[JUnitCase]:
    cases = [JUnitCase("traffic", lack_of_evidence(report, strict), as_text(report, strict))]
    for name, rule in rules().items():
        if name in report.enabled or not rule.is_opt_in:
            text = describe(finding for finding in report.findings if finding.rule == name)
            cases.append(
                JUnitCase(name, text or None) if strict or rule.severity == "error" else JUnitCase(name, None, text)
            )
    return cases


def junit(suite_name: str, cases: Sequence[JUnitCase]) -> str:
    from xml.etree import ElementTree

    totals = {"tests": str(len(cases)), "failures": str(sum(case.failure is not None for case in cases))}
    if skipped := sum(case.skipped is not None for case in cases):
        totals["skipped"] = str(skipped)
    root = ElementTree.Element("testsuites", totals)
    suite = ElementTree.SubElement(root, "testsuite", {"name": suite_name, **totals, "errors": "0"})
    for case in cases:
        element = ElementTree.SubElement(
            suite, "testcase", name=printable(case.name), classname=f"mockserver.{suite_name}"
        )
        if case.failure is not None:
            failure = _legal(case.failure)
            ElementTree.SubElement(element, "failure", message=failure.partition("\n")[0]).text = failure
        if case.skipped is not None:
            ElementTree.SubElement(element, "skipped", message=printable(case.skipped))
        if case.output:
            ElementTree.SubElement(element, "system-out").text = _legal(case.output)
    ElementTree.indent(root)
    return bytes(ElementTree.tostring(root, "us-ascii", xml_declaration=True)).decode()


def _legal(text: str) -> str:
    """XML has no way to write most control characters."""
    return "\n".join(map(printable, text.splitlines()))
