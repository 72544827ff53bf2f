"""Adds assessments up to a report, and applies the rules that only a series of requests can break."""

from collections.abc import Callable, Iterable

from mockserver.traffic.assessments import Assessment
from mockserver.traffic.findings import Finding
from mockserver.traffic.report import Culprit, Report, merged
from mockserver.traffic.rule import ScenarioRule, SequenceRule, rules_of_kind
from mockserver.traffic.summaries import RequestSummary

OnFinding = Callable[[Finding, Culprit], None]


class ReportBuilder:
    """Takes the assessments of one sandbox or recording, in the order in which the requests began."""

    def __init__(self, *, follows_series: bool = True) -> None:
        self.on_finding: OnFinding | None = None  # told of each finding before it is grouped
        self._report = Report()
        self._rules: list[SequenceRule] = rules_of_kind(SequenceRule) if follows_series else []

    def copy(self) -> "ReportBuilder":
        twin = ReportBuilder(follows_series=False)
        twin._report, twin._rules = merged([self._report]), [rule.copy() for rule in self._rules]
        return twin

    def take(self, assessment: Assessment) -> None:
        report, summary = self._report, assessment.summary
        for name in assessment.counts:
            report.counts[name] += 1
        if assessment.skipped_as:
            report.skip(*assessment.skipped_as)
        if culprit := summary or assessment.stray:
            for finding in assessment.findings:
                self._note(report, finding, culprit)
        if summary:
            if not summary.operation.is_made_up:
                report.coverage[summary.operation.id, summary.status] += 1
            self.follow(summary)

    def follow(self, summary: RequestSummary) -> None:
        """Apply only the rules about series of requests."""
        for rule in self._rules:
            if blame := rule.take(summary):
                self._note(self._report, *blame)

    def report(self, unused: Iterable[str] = ()) -> Report:
        """The report if the traffic ends here. `unused` names the parts of the scenario that no request met."""
        report = merged([self._report])
        for rule in self._rules:
            for blame in rule.finish():
                self._note(report, *blame)
        report.merge(report_on_scenario(unused))
        return report

    def _note(self, report: Report, finding: Finding, culprit: Culprit) -> None:
        report.note(finding, culprit)
        if self.on_finding:
            self.on_finding(finding, culprit)


def report_on_scenario(unused: Iterable[str]) -> Report:
    report, labels = Report(), list(unused)
    for rule in rules_of_kind(ScenarioRule) if labels else ():
        for finding in rule.check(labels):
            report.note(finding, None)
    return report
