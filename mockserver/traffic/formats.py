"""A report as text, JSON or JUnit XML."""

from collections.abc import Iterable, Sequence
from dataclasses import asdict
from typing import Any, NamedTuple
from xml.etree import ElementTree

import orjson

from mockserver.contract.operations import operations
from mockserver.text import plural, printable
from mockserver.traffic.findings import SEVERITIES, Finding
from mockserver.traffic.report import Report

NOTHING_CHECKED = "No request to the emulated API was examined. Check the client's base URL."
_HEADINGS = {"client": "The client's mistakes", "service": "The service's drift from the contract"}


class Case(NamedTuple):
    """A JUnit test case."""

    name: str
    failure: str | None = None
    output: str = ""


def render(report: Report, form: str, strict: bool) -> str:
    if form == "json":
        return orjson.dumps(as_json(report, strict), option=orjson.OPT_INDENT_2).decode()
    return junit("contract", _cases(report, strict)) if form == "junit" else as_text(report, strict)


def as_json(report: Report, strict: bool = False) -> dict[str, Any]:
    findings = [asdict(finding) for finding in report.findings]
    return {"passed": report.passes(strict), **report.counts, "findings": findings, "coverage": _coverage(report)}


def _coverage(report: Report) -> dict[str, dict[str, int]]:
    coverage: dict[str, dict[str, int]] = {operation.label: {} for operation in operations().values()}
    for (operation_id, status), count in sorted(report.coverage.items()):
        coverage[operations()[operation_id].label][str(status or "no reply")] = count
    return coverage


def describe(findings: Iterable[Finding]) -> str:
    return "\n\n".join(map(_describe, findings))


def _describe(finding: Finding) -> str:
    place = " ".join(filter(None, (finding.location, finding.pointer))) if finding.pointer or finding.value else ""
    times = f" ({finding.count:,} times)" if finding.count > 1 else ""
    lines = [
        f"{finding.severity} {finding.rule}{times}: {finding.message}",
        f"  request  {finding.request}",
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
    if covered := {label: statuses for label, statuses in coverage.items() if statuses}:
        width = max(map(len, covered))
        rows = (
            f"  {label:{width}}  {', '.join(f'{status} x{count:,}' for status, count in statuses.items())}"
            for label, statuses in covered.items()
        )
        sections.append("\n".join([f"Covered {len(covered)} of {len(coverage)} operations", *rows]))
    return "\n\n".join([*sections, summary(report, strict)])


def summary(report: Report, strict: bool) -> str:
    counts = report.counts
    others = ", ".join(
        f"{count:,} {name.replace('_', ' ')}" for name, count in counts.items() if count and name != "checked"
    )
    errors = len(report.failing(strict=False))
    found = f"{plural(errors, 'error')}, {plural(len(report.findings) - errors, 'warning')}."
    checked = f"{plural(counts['checked'], 'request')} checked{f' ({others})' if others else ''}"
    outcome = "Passed" if report.passes(strict) else "Failed"
    return f"{outcome}: {checked}. {found if counts['checked'] else NOTHING_CHECKED}"


def _cases(report: Report, strict: bool) -> list[Case]:
    cases = [Case("traffic", None if report.counts["checked"] else NOTHING_CHECKED, as_text(report, strict))]
    for rule, severity in SEVERITIES.items():
        text = describe(finding for finding in report.findings if finding.rule == rule)
        cases.append(Case(rule, text or None) if strict or severity == "error" else Case(rule, None, text))
    return cases


def junit(suite_name: str, cases: Sequence[Case]) -> str:
    totals = {"tests": str(len(cases)), "failures": str(sum(case.failure is not None for case in cases))}
    root = ElementTree.Element("testsuites", totals)
    suite = ElementTree.SubElement(root, "testsuite", {"name": suite_name, **totals, "errors": "0"})
    for case in cases:
        element = ElementTree.SubElement(
            suite, "testcase", name=printable(case.name), classname=f"mockserver.{suite_name}"
        )
        if case.failure is not None:
            failure = _legal(case.failure)
            ElementTree.SubElement(element, "failure", message=failure.partition("\n")[0]).text = failure
        if case.output:
            ElementTree.SubElement(element, "system-out").text = _legal(case.output)
    ElementTree.indent(root)
    return bytes(ElementTree.tostring(root, "us-ascii", xml_declaration=True)).decode()


def _legal(text: str) -> str:
    """XML has no way to write most control characters."""
    return "\n".join(map(printable, text.splitlines()))
