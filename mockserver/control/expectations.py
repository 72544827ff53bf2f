"""The findings that a test expects or ignores."""

from collections.abc import Collection

from mockserver.traffic.findings import check_rule_names
from mockserver.traffic.formats import describe
from mockserver.traffic.report import Report


class Expectations:
    def __init__(self) -> None:
        self._expected: set[str] = set()
        self._ignored: set[str] = set()

    def expect(self, rules: Collection[str]) -> None:
        check_rule_names(rules)
        self._expected.update(rules)

    def ignore(self, rules: Collection[str]) -> None:
        check_rule_names(rules)
        self._ignored.update(rules)

    def complaint(self, report: Report, strict: bool) -> str | None:
        missing = self._expected - {finding.rule for finding in report.findings}
        parts = [f"The finding {rule} was expected and didn't occur." for rule in sorted(missing)]
        if failing := report.without(self._expected | self._ignored).failing(strict):
            parts.append(f"The traffic breaks the contract.\n\n{describe(failing)}")
        return "\n".join(parts) or None
