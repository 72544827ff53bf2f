"""Rules for tests that want their scenario and their client to match exactly."""

from collections.abc import Iterable, Iterator

from mockserver.contract.operations import RUN_OPERATIONS
from mockserver.text import shorten
from mockserver.traffic.evidence import Evidence
from mockserver.traffic.findings import Finding
from mockserver.traffic.masking import scrub, secrets_of
from mockserver.traffic.rule import RequestRule, ScenarioRule


class UnscriptedRun(RequestRule):
    """A run that matched none of the scenario's `runs`, and so got a made-up answer."""

    name, is_opt_in = "unscripted-run", True
    message = "No scripted run matches this request, so its answer was made up"
    remedy = "Script it under `runs` in the scenario."

    def check(self, evidence: Evidence) -> Iterator[Finding]:
        exchange = evidence.exchange
        # Only the mock notes a run's id, so the real service's runs never count.
        if exchange.run_id and exchange.rule is None and evidence.operation.id in RUN_OPERATIONS:
            miss = exchange.miss
            nearest = f" The nearest, {miss['rule']}, {'; '.join(miss['reasons'])}." if miss else ""
            yield self.finding(remedy=self.remedy + shorten(scrub(nearest, secrets_of(exchange)), 300))


class UnusedRule(ScenarioRule):
    """A scripted run, stub or fault that no request met."""

    name, is_opt_in = "unused-rule", True
    remedy = "Check that the client makes the request that it is for, or take it out of the scenario."

    def check(self, unused: Iterable[str]) -> Iterator[Finding]:
        for label in unused:
            yield self.finding(f"No request met the {label}", kind=label)
