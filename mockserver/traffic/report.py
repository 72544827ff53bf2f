"""A report: findings grouped by mistake, what the traffic covered, and what could not be checked."""

import re
from collections import Counter
from collections.abc import Collection, Iterable
from dataclasses import asdict, replace
from typing import Any, Protocol

import jsonschema_rs

from mockserver import limits
from mockserver.contract.operations import operations
from mockserver.text import plural
from mockserver.traffic.findings import Finding
from mockserver.traffic.rules import rules

# A report lists this many skipped routes and hosts by name.
SKIPPED_ROUTES = 200

_INDEX = re.compile(r"/\d+(?=/|$)")
_LATEST_EXCHANGES = 200
_Key = tuple[str, ...]


class Culprit(Protocol):
    """The request that a finding is filed under."""

    @property
    def number(self) -> int: ...
    @property
    def sandbox(self) -> str: ...
    @property
    def route(self) -> str: ...
    @property
    def label(self) -> str: ...


class Report:
    """The outcome of checking some traffic. It holds the findings of opt-in rules too, and shows those enabled."""

    def __init__(self) -> None:
        # `checked` and `skipped` add up to all requests. The other counts are parts of `checked`.
        self.counts: Counter[str] = Counter(checked=0, skipped=0, aborted=0, not_captured=0)
        self.coverage: Counter[tuple[str, int]] = Counter()  # by operation id and status
        self.skipped: Counter[tuple[str, str]] = Counter()  # by the reason, and the route or host
        self.enabled: frozenset[str] = frozenset()
        self._gaps: dict[str, bool] = {}  # a sentence on missing evidence, and whether it fails the check
        self._groups: dict[_Key, Finding] = {}
        self._groups_by_rule: Counter[str] = Counter()

    @property
    def findings(self) -> list[Finding]:
        """The client's before the service's, errors before warnings, and otherwise as they came."""
        shown = (
            each for each in self._groups.values() if each.rule in self.enabled or not rules()[each.rule].is_opt_in
        )
        return sorted(shown, key=lambda finding: (finding.side, finding.severity))

    def failing(self, strict: bool) -> list[Finding]:
        return [finding for finding in self.findings if strict or finding.severity == "error"]

    def gaps(self, strict: bool) -> dict[str, bool]:
        """A sentence for each way in which evidence is missing, and whether that fails the check."""
        counts, gaps = self.counts, dict(self._gaps)
        if counts["checked"] and counts["unanswered"] == counts["checked"]:
            gaps["No reply was compared with the contract, as no request got one. Check that the service is up."] = True
        elif unreached := counts["unreached"]:
            gaps[f"{plural(unreached, 'request')} did not reach the upstream, so no reply was compared."] = strict
        if unread := counts["unread_requests"]:
            gaps[f"The body of {plural(unread, 'request')} was not captured. Record with bodies."] = strict
        if unread_replies := counts["not_captured"] - unread:
            gaps[f"The reply to {plural(unread_replies, 'request')} was captured without its body."] = False
        return gaps

    def passes(self, strict: bool) -> bool:
        return self.counts["checked"] > 0 and not self.failing(strict) and not any(self.gaps(strict).values())

    def add_gap(self, sentence: str, *, fails: bool = True) -> None:
        """Say that evidence is missing. Even if that doesn't fail the check, the report no longer reads "Passed"."""
        self._gaps[sentence] = fails or self._gaps.get(sentence, False)

    def note(self, finding: Finding, culprit: Culprit | None) -> None:
        if culprit is None:
            self._add(replace(finding, exchanges=[]))
        elif group := self._groups.get(_key(finding, culprit.route)):
            _count_in(group, 1, [culprit.number])
        else:
            self._add(filed_under(finding, culprit))

    def skip(self, reason: str, name: str, count: int = 1) -> None:
        has_room = (reason, name) in self.skipped or len(self.skipped) < SKIPPED_ROUTES
        self.skipped[reason, name if has_room else "others"] += count

    def merge(self, other: "Report") -> None:
        self.counts.update(other.counts)
        self.coverage.update(other.coverage)
        self.enabled |= other.enabled
        for (reason, name), count in other.skipped.items():
            self.skip(reason, name, count)
        for sentence, fails in other._gaps.items():
            self.add_gap(sentence, fails=fails)
        for finding in other._groups.values():
            self._add(replace(finding, exchanges=list(finding.exchanges)))

    def select(self, *, enable: Collection[str] = (), ignore: Collection[str] = ()) -> "Report":
        """A copy that shows these opt-in rules too, and has no findings of the ignored ones."""
        chosen = merged([self])
        chosen.enabled |= frozenset(enable)
        chosen._groups = {key: finding for key, finding in chosen._groups.items() if finding.rule not in ignore}
        return chosen

    def as_data(self) -> dict[str, Any]:
        """The whole report as JSON values, from which `from_data` makes it again in another process."""
        return {
            "counts": dict(self.counts),
            "coverage": [[*key, count] for key, count in self.coverage.items()],
            "skipped": [[*key, count] for key, count in self.skipped.items()],
            "enabled": sorted(self.enabled),
            "gaps": dict(self._gaps),
            "findings": [asdict(finding) for finding in self._groups.values()],
        }

    @classmethod
    def from_data(cls, data: Any) -> "Report":
        """Raises ValueError if `data` is not what `as_data` gives."""
        if not jsonschema_rs.is_valid(_data_schema(), data):
            raise ValueError("it is damaged, or was written by a later version")
        report = cls()
        report.counts.update(data["counts"])
        report.coverage.update({(operation, status): count for operation, status, count in data["coverage"]})
        report.skipped.update({(reason, name): count for reason, name, count in data["skipped"]})
        report.enabled, report._gaps = frozenset(data["enabled"]), dict(data["gaps"])
        for fields in data["findings"]:
            report._add(Finding(**{name: value for name, value in fields.items() if name not in ("severity", "side")}))
        return report

    def _add(self, finding: Finding) -> None:
        key = _key(finding, finding.operation)
        if key not in self._groups and self._groups_by_rule[finding.rule] >= limits.FINDING_GROUPS:
            message = f"Further findings, past {limits.FINDING_GROUPS:,} different ones"
            remedy = "Mend those above, and check again."
            finding = Finding(finding.rule, message, remedy, request=finding.request, count=finding.count)
            key = _key(finding, "")
        group = self._groups.setdefault(key, finding)
        if group is finding:
            self._groups_by_rule[finding.rule] += 1
        else:
            _count_in(group, finding.count, finding.exchanges)


def _data_schema() -> dict[str, Any]:
    def record(**fields: Any) -> dict[str, Any]:
        return {"type": "object", "properties": fields, "required": list(fields), "additionalProperties": False}

    def rows(*columns: Any) -> dict[str, Any]:
        row = {"type": "array", "prefixItems": columns, "minItems": len(columns), "items": False}
        return {"type": "array", "items": row}

    text, count = {"type": "string"}, {"type": "integer", "minimum": 0, "maximum": 2**53}
    finding = record(
        **dict.fromkeys(("message", "remedy", "kind", "operation", "request", "sandbox", "severity", "side"), text),
        **dict.fromkeys(("location", "pointer", "value"), {"type": ["string", "null"]}),  # noqa: RUF024
        rule={"enum": list(rules())},
        count=count,
        exchanges={"type": "array", "items": count},
    )
    return record(
        counts={"type": "object", "additionalProperties": count},
        coverage=rows({"enum": list(operations())}, count, count),
        skipped=rows(text, text, count),
        enabled={"type": "array", "items": text},
        gaps={"type": "object", "additionalProperties": {"type": "boolean"}},
        findings={"type": "array", "items": finding},
    )


def filed_under(finding: Finding, culprit: Culprit) -> Finding:
    """A copy of a finding that names its request."""
    return replace(
        finding, operation=culprit.route, request=culprit.label, sandbox=culprit.sandbox, exchanges=[culprit.number]
    )


def _key(finding: Finding, operation: str) -> _Key:
    pointer = _INDEX.sub("/*", finding.pointer) if finding.pointer else ""
    return finding.rule, operation, finding.location or "", pointer, finding.kind


def _count_in(group: Finding, count: int, exchanges: list[int]) -> None:
    group.count += count
    group.exchanges += exchanges
    del group.exchanges[:-_LATEST_EXCHANGES]


def merged(reports: Iterable[Report]) -> Report:
    whole = Report()
    for report in reports:
        whole.merge(report)
    return whole
