"""A walk through a job's history that uses, at each run, only the runs before it."""

from collections.abc import Iterator, Sequence
from statistics import median

from msgspec import Struct
from msgspec.structs import replace

from rightsizer.sizing.decide import decide
from rightsizer.sizing.estimate import Needs
from rightsizer.sizing.evidence.evidence import evidence_for, reliable_runs
from rightsizer.sizing.evidence.history import remember
from rightsizer.sizing.from_logs import may_be_unrelated, no_advice
from rightsizer.sizing.models.duration import DurationModel
from rightsizer.sizing.models.prediction import predict
from rightsizer.sizing.models.saving import against_request, would_run_short
from rightsizer.sizing.policy import Policy
from rightsizer.sizing.records import Decision, Prediction, Run
from rightsizer.spark.dimensions import Size


class BacktestRun(Struct, frozen=True, kw_only=True):
    run: str
    outcome: str
    size: Size
    duration_s: float | None
    prediction: Prediction | None
    """For the size that really ran."""
    advice: Size
    at_risk: bool
    """The run's peaks were above the advised memory, so the advice may have failed."""
    cost: float
    estimated_saving: float
    """Advice at risk is charged as a failed attempt."""


class Backtest(Struct, frozen=True, kw_only=True):
    job: str
    runs: int
    predicted_runs: int
    median_error: float | None
    """Of the predicted duration: 0.1 is 10%."""
    within_interval: float | None
    cost: float
    estimated_saving: float
    steps: list[BacktestRun]


def backtest(job: str, runs: Sequence[Run], policy: Policy) -> Backtest:
    return summed(job, [step for step, _ in walk(job, runs, policy)])


def walk(job: str, runs: Sequence[Run], policy: Policy) -> Iterator[tuple[BacktestRun, Decision]]:
    history: list[Run] = []
    for run in runs:
        if may_be_unrelated(job, runs):
            decision = no_advice(job, run)
        else:
            context = replace(run.context, for_person=True)
            decision = decide(run.request, history, policy, context, run.started_at)
        yield _step(run, decision, history, policy), decision
        history = [] if may_be_unrelated(job, runs) else remember(history, run)


def summed(job: str, steps: list[BacktestRun]) -> Backtest:
    pairs = [(step.prediction, step.duration_s) for step in steps if step.prediction and step.duration_s]
    errors = [abs(predicted.duration_s / took - 1) for predicted, took in pairs]
    inside = [predicted.low_s <= took <= predicted.high_s for predicted, took in pairs]
    return Backtest(
        job=job,
        runs=len(steps),
        predicted_runs=len(pairs),
        median_error=median(errors) if pairs else None,
        within_interval=sum(inside) / len(pairs) if pairs else None,
        cost=sum(step.cost for step in steps),
        estimated_saving=sum(step.estimated_saving for step in steps),
        steps=steps,
    )


def _step(run: Run, decision: Decision, history: Sequence[Run], policy: Policy) -> BacktestRun:
    evidence, past = evidence_for(run.request, history, policy, run.context), reliable_runs(history)
    timed = past and not run.uncertainty
    shadowed = against_request(replace(run, decision=replace(decision, applied=False)), history, policy)
    return BacktestRun(
        run=run.id,
        outcome=run.outcome,
        size=run.size,
        duration_s=run.duration_s,
        prediction=predict(
            DurationModel(evidence.reliable, evidence.request, evidence.asked),
            past,
            run.size,
            Needs(evidence).expected_input,
        )
        if timed
        else None,
        advice=decision.size,
        at_risk=would_run_short(run, decision.size),
        cost=run.cost or 0,
        estimated_saving=shadowed.shadow_saving or 0,
    )
