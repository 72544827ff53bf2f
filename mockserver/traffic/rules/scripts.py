"""Rules for tests that want their scenario and their client to match exactly."""

from collections.abc import Iterable, Iterator
from functools import lru_cache

from mockserver.contract.operations import RUN_OPERATIONS
from mockserver.text import show
from mockserver.traffic.evidence import Evidence
from mockserver.traffic.findings import Finding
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
            yield _unscripted(exchange.miss["rule"] if exchange.miss else None)


# Most runs are unscripted, and nearly every report leaves them out, so their findings must cost next to nothing.
@lru_cache(maxsize=32)
def _unscripted(nearest: str | None) -> Finding:
    hint = f" The nearest is {show(nearest)}; the request's nearest_miss says why it didn't match." if nearest else ""
    return UnscriptedRun().finding(remedy=UnscriptedRun.remedy + hint)


class UnusedRule(ScenarioRule):
    """A scripted run, stub or fault that no request met."""

    name, is_opt_in = "unused-rule", True
    remedy = "Check that the client makes the request that it is for, or take it out of the scenario."

    def check(self, unused: Iterable[str]) -> Iterator[Finding]:
        for label in unused:
            yield self.finding(f"No request met the {label}", kind=label)
