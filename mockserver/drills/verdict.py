"""What the judge says of a trial."""

from dataclasses import dataclass, field

from mockserver.drills.trial import Trial

# The rules about a command's outcome, and what each means. docs/hunt.md is tested against this.
OUTCOME_RULES = {
    "false-success": "it exits 0 though the job was not done",
    "changed-result": "it loses or repeats part of its result",
    "partial-as-whole": "it shows an answer that was cut short as a whole one",
    "garbled-text": "it damages text that isn't ASCII",
    "brittle": "it fails on a reply that the contract allows",
    "crash": "it ends with an uncaught exception",
    "hang": "it doesn't end",
}


@dataclass(frozen=True, slots=True)
class Bug:
    """One way in which a client failed."""

    rule: str
    identity: str  # with the rule, the same for failures that one mend would cure
    sees: str  # what a user would see
    remedy: str

    @property
    def key(self) -> tuple[str, str]:
        return self.rule, self.identity


@dataclass(slots=True)
class Verdict:
    """The bugs that a trial shows, and a sentence for each thing that could not be judged."""

    bugs: list[Bug] = field(default_factory=list)
    not_judged: list[str] = field(default_factory=list)


def traffic_bugs(trial: Trial) -> list[Bug]:
    """The findings of the traffic rules against the client."""
    return [
        Bug(finding.rule, f"{finding.pointer or ''} {finding.kind}".strip(), finding.message, finding.remedy)
        for finding in trial.report.findings
        if finding.side == "client"
    ]
