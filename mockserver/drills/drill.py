"""A drill: runs a command against each failure scenario of the catalogue, under the judge."""

from collections.abc import Generator, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

from mockserver.drills.baseline import Baseline
from mockserver.drills.case import Case
from mockserver.drills.judge import Judge
from mockserver.drills.stage import Stage
from mockserver.drills.trial import AUDIT, Trial
from mockserver.drills.verdict import Verdict
from mockserver.scenario.layer import Layer
from mockserver.traffic.formats import summary

_ABOUT_THE_FILE = {"version", "description", "drill", "use", "dialect", "seed"}


@dataclass(frozen=True, slots=True)
class Round:
    """One scenario in one dialect, and how the command coped."""

    label: str
    should_recover: bool
    trial: Trial
    verdict: Verdict
    is_exercised: bool

    @property
    def failure(self) -> str | None:
        ending, report = self.trial.ending, self.trial.report
        reasons = [f"{bug.rule}: {bug.sees.rstrip('.')}. {bug.remedy}" for bug in self.verdict.bugs]
        if self.should_recover and self.is_exercised and not ending.is_success and not ending.stopped_for:
            how = f"exited with {ending.exit_code}" if ending.exit_code else "gave up"
            reasons.insert(0, f"It {how} where a good client recovers.")
        if not report.counts["checked"]:
            reasons.append(summary(report, False).partition(". ")[2])
        return "\n".join(reasons) or None

    @property
    def result(self) -> str:
        if self.failure:
            return "FAIL"
        return "not exercised" if not self.is_exercised else "not judged" if self.verdict.not_judged else "ok"


def drill(
    stage: Stage, cases: Mapping[str, tuple[Case, bool]], baselines: Mapping[str, Baseline], jobs: int
) -> Generator[Round, None, None]:
    """Play the cases, each given with its label and whether a good client recovers. Rounds come in that order."""
    ignore = stage.settings.ignore
    judges = {case.dialect: Judge(stage.play, baselines.get(case.dialect), ignore) for case, _ in cases.values()}

    def play(label: str) -> Round:
        case, should_recover = cases[label]
        trial = stage.play(case)
        layer = stage.sandboxes.loader.load(str(case.scenario)).layers[-1]
        is_exercised = _met_its_failure(trial, layer, baselines.get(case.dialect))
        return Round(label, should_recover, trial, judges[case.dialect](trial), is_exercised)

    with ThreadPoolExecutor(1 if stage.result_files.are_shared else jobs) as pool:
        try:
            yield from pool.map(play, cases)
        finally:
            stage.interrupt()


def _met_its_failure(trial: Trial, layer: Layer, baseline: Baseline | None) -> bool:
    """Whether the command's requests came upon anything that the scenario changes."""
    data: dict[str, Any] = layer.source.data
    rules = {rule.name: rule for rule in layer.runs}
    scripted = [(run, rules[run.rule]) for run in trial.runs.values() if run.rule in rules]
    # A request's own ceiling may lift the scenario's.
    if (layer.faults and trial.hits) or any(run.cut_short_by or not rule.max_credits for run, rule in scripted):
        return True
    asked = {request.operation.id: request.status for request in trial.requests}
    graph_keys = {key for graph in data.get("graphs", ()) for key in graph} - {"id"}
    if "audit" in graph_keys and AUDIT in asked:
        return True
    if "credits" in graph_keys and ("getCreditSummary" in asked or 402 in asked.values()):
        return True
    if graph_keys <= {"audit", "credits"} and set(data) <= {*_ABOUT_THE_FILE, "faults", "runs", "graphs"}:
        return not (layer.faults or layer.runs or graph_keys)
    return baseline is None or _replies(trial) != _replies(baseline.trial)


def _replies(trial: Trial) -> list[tuple[int, bytes | None]]:
    return [(exchange.status, exchange.reply_body) for exchange in trial.exchanges]
