"""Rules about replies that differ from the contract."""

from mockserver.traffic.evidence import Evidence
from mockserver.traffic.findings import Finding
from mockserver.traffic.quick_replies import is_plainly_valid
from mockserver.traffic.rule import RequestRule


class ResponseSchema(RequestRule):
    """A reply's status, headers or body breaks the contract."""

    name, severity, side = "response-schema", "error", "service"

    def check(self, evidence: Evidence) -> list[Finding]:
        return _differences(evidence, self.name)


class EventSchema(RequestRule):
    """A stream event breaks the contract."""

    name, severity, side = "event-schema", "error", "service"

    def check(self, evidence: Evidence) -> list[Finding]:
        return _differences(evidence, self.name)


def _differences(evidence: Evidence, rule: str) -> list[Finding]:
    if evidence.reply_findings is None:
        is_trusted = evidence.trusts_reply or evidence.operation.is_made_up  # checked as it was made
        if is_trusted or not evidence.is_from_service or is_plainly_valid(evidence):
            evidence.reply_findings = []
        else:
            from mockserver.traffic.replies import check_reply

            evidence.reply_findings = check_reply(evidence.exchange, evidence.operation, evidence.dialect)
    return evidence.reply_findings and [finding for finding in evidence.reply_findings if finding.rule == rule]
