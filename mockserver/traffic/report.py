"""Adds verdicts up: findings grouped by mistake, counts, and what the traffic covered."""

import re
from collections import Counter
from collections.abc import Collection, Iterable
from dataclasses import replace

from mockserver import limits
from mockserver.traffic.conduct import Conduct
from mockserver.traffic.findings import Finding
from mockserver.traffic.summaries import RequestSummary
from mockserver.traffic.verdicts import Verdict

_INDEX = re.compile(r"/\d+(?=/|$)")
_LATEST_EXCHANGES = 200


class Report:
    def __init__(self) -> None:
        # checked and skipped add up to all; aborted and not_captured are among the checked.
        self.counts: Counter[str] = Counter(checked=0, skipped=0, aborted=0, not_captured=0)
        self.coverage: Counter[tuple[str, int]] = Counter()  # by operation id and status
        self._groups: dict[tuple[str, ...], Finding] = {}

    @property
    def findings(self) -> list[Finding]:
        """The client's before the service's, errors before warnings, and otherwise as they came."""
        return sorted(self._groups.values(), key=lambda finding: (finding.side, finding.severity))

    def failing(self, strict: bool) -> list[Finding]:
        return [finding for finding in self.findings if strict or finding.severity == "error"]

    def passes(self, strict: bool) -> bool:
        return self.counts["checked"] > 0 and not self.failing(strict)

    def note(self, finding: Finding, summary: RequestSummary) -> None:
        group = self._groups.get(_key(finding, summary.operation.label))
        if group is None:
            place = {"operation": summary.operation.label, "request": summary.label, "sandbox": summary.sandbox}
            self._add(replace(finding, exchanges=[summary.number], **place))  # type: ignore[arg-type]
        else:
            _count_in(group, 1, [summary.number])

    def merge(self, other: "Report") -> None:
        self.counts.update(other.counts)
        self.coverage.update(other.coverage)
        for finding in other._groups.values():
            self._add(replace(finding, exchanges=list(finding.exchanges)))

    def without(self, rules: Collection[str]) -> "Report":
        rest = Report()
        rest.merge(self)
        rest._groups = {key: finding for key, finding in rest._groups.items() if finding.rule not in rules}
        return rest

    def _add(self, finding: Finding) -> None:
        key = _key(finding, finding.operation)
        if key not in self._groups and len(self._groups) >= limits.FINDING_GROUPS:
            message = f"Further findings, past {limits.FINDING_GROUPS:,} different ones"
            remedy = "Mend those above, and check again."
            finding = Finding(finding.rule, message, remedy, request=finding.request, count=finding.count)
            key = _key(finding, "")
        group = self._groups.setdefault(key, finding)
        if group is not finding:
            _count_in(group, finding.count, finding.exchanges)


def _key(finding: Finding, operation: str) -> tuple[str, ...]:
    return finding.rule, operation, finding.location or "", _INDEX.sub("/*", finding.pointer or ""), finding.kind


def _count_in(group: Finding, count: int, exchanges: list[int]) -> None:
    group.count += count
    group.exchanges += exchanges
    del group.exchanges[:-_LATEST_EXCHANGES]


def merged(reports: Iterable[Report]) -> Report:
    whole = Report()
    for report in reports:
        whole.merge(report)
    return whole


class ReportBuilder:
    """Takes one client session's verdicts, in the order in which the requests began."""

    def __init__(self) -> None:
        self._report = Report()
        self._conduct = Conduct()

    def copy(self) -> "ReportBuilder":
        twin = ReportBuilder()
        twin._report, twin._conduct = merged([self._report]), self._conduct.copy()
        return twin

    def take(self, verdict: Verdict) -> None:
        report, summary = self._report, verdict.summary
        report.counts["checked" if summary else "skipped"] += 1
        if summary is None:
            return
        for finding in verdict.findings:
            report.note(finding, summary)
        if verdict.is_near_miss:
            return
        if verdict.is_aborted or verdict.is_incomplete:
            report.counts["aborted" if verdict.is_aborted else "not_captured"] += 1
        report.coverage[summary.operation.id, summary.status] += 1
        for finding, culprit in self._conduct.take(summary):
            report.note(finding, culprit)

    def report(self) -> Report:
        report = merged([self._report])
        for finding, culprit in self._conduct.finish():
            report.note(finding, culprit)
        return report
