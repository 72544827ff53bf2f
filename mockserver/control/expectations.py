"""The findings that a test expects or ignores."""

from collections.abc import Collection

from mockserver.traffic.formats import describe
from mockserver.traffic.report import Report
from mockserver.traffic.rules import check_rule_names


class Expectations:
    """The rules that a test expects to be broken, ignores, or switches on."""

    def __init__(self) -> None:
        self._expected: set[str] = set()
        self._ignored: set[str] = set()
        self._enabled: set[str] = set()

    def expect(self, rules: Collection[str]) -> None:
        check_rule_names(rules)
        self._expected.update(rules)

    def ignore(self, rules: Collection[str]) -> None:
        check_rule_names(rules)
        self._ignored.update(rules)

    def enable(self, rules: Collection[str]) -> None:
        check_rule_names(rules)
        self._enabled.update(rules)

    def shown(self, report: Report) -> Report:
        """The report with the enabled rules on. To expect a rule is to enable it."""
        return report.select(enable=self._enabled | self._expected)

    def unexpected(self, report: Report) -> Report:
        return report.select(enable=self._enabled, ignore=self._expected | self._ignored)

    def complaint(self, report: Report, strict: bool) -> str | None:
        """Why the check fails, or None if it passes."""
        missing = self._expected - {finding.rule for finding in self.shown(report).findings} if self._expected else ()
        parts = [f"The finding {rule} was expected and didn't occur." for rule in sorted(missing)]
        if failing := self.unexpected(report).failing(strict):
            parts.append(f"The traffic breaks the contract.\n\n{describe(failing)}")
        return "\n".join(parts) or None
