"""A job as the pages show it, whether it comes from a stack or from event logs."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Protocol

from rightsizer.aws.store.jobs import StoredRun, Totals
from rightsizer.eventlog.profile import RunProfile
from rightsizer.execution.explain import Explanation
from rightsizer.findings.ledger import Recurring
from rightsizer.safety_net.records import Net
from rightsizer.sizing.assess import overran
from rightsizer.sizing.policy import Policy
from rightsizer.sizing.records import Decision
from rightsizer.spark.causes import CAUSES, MEMORY_FAILURES
from rightsizer.spark.dimensions import MEMORY, Size
from rightsizer.spark.properties import spelled
from rightsizer.spark.size import describe, size_of, within
from rightsizer_tools.advice import awaits_runs, saving_on
from rightsizer_tools.console.job_charts import requested_size
from rightsizer_tools.control.risk import why_it_may_fail
from rightsizer_tools.run_text import cost_after_help
from rightsizer_tools.statement.totals import Statement
from rightsizer_tools.wording import dollars, duration

_LOSS_WORTH_ATTENTION = 0.05
"""The share of a job's cost that sizing may lose before the job is listed. Less may be noise."""


@dataclass(frozen=True, kw_only=True)
class FleetJob:
    name: str
    policy: Policy
    mode: str
    """The policy's mode, or `paused`. It is `advice` for a job that is known only from its logs."""
    team: str | None = None
    runs_a_day: float = 1
    totals: Totals = field(default_factory=Totals)
    latest: StoredRun | None = None
    advice: Decision | None = None
    """What the next run would get with sizing switched on."""
    advice_without_net: Decision | None = None
    """The size to paste into a request, which can't count on the safety net as `advice` does."""
    to_save_more: str | None = None
    net: Net = field(default_factory=Net)
    overrides: list[str] = field(default_factory=list)
    """What an operator has set over the configuration."""
    findings: list[Recurring] = field(default_factory=list)
    run_command: str = ""
    """The command line that starts it, if its request is in the configuration."""

    @cached_property
    def requested(self) -> Size | None:
        return requested_size(self.latest.run) if self.latest else None

    @property
    def followed(self) -> Decision | None:
        """The advice, if the next run gets it. Without a stack, we assume that its owner follows it."""
        applied = self.mode == "apply" and self.advice and self.advice.applied
        return self.advice if applied or self.mode == "advice" else None

    @property
    def next_size(self) -> Size | None:
        return self.followed.size if self.followed else self.requested

    @property
    def next_action(self) -> str:
        return self.followed.action if self.followed else "as requested"

    def brief(self, size: Size) -> str:
        """A size for the fleet's table. It names the driver only where the next run changes that."""
        executors = describe(size).partition(",")[0]
        last, coming = self.latest.run.size if self.latest else size, self.next_size or size
        if _memory(last, "driver") == _memory(coming, "driver"):
            return executors
        return f"{executors}, driver {'+'.join(map(spelled, _memory(size, 'driver')))}"

    @property
    def _unapplied_advice(self) -> Decision | None:
        return self.advice if self.mode in ("shadow", "advice") else None

    @cached_property
    def next_saving(self) -> float:
        """What one run would save if the advice were applied."""
        advice = self._unapplied_advice
        return saving_on(self.latest.run, advice, self.policy) if advice and self.latest else 0

    @property
    def daily_gain(self) -> float:
        return max(0, self.next_saving) * self.runs_a_day

    @property
    def waiting(self) -> bool:
        """A cheaper size is advised and not applied, even if its saving is unknown."""
        advice = self._unapplied_advice
        return bool((advice and advice.action == "shrink") or self.daily_gain)

    @cached_property
    def failure_warning(self) -> str | None:
        """Set where a pause, a pin or a bound denies the next run memory that the job has needed."""
        if not (self.advice and self.requested and self.latest):
            return None
        if self.mode == "apply" and (why := why_it_may_fail(self.advice, self.latest.run, self.policy)):
            return f"The next run may fail: {why}."
        if self.mode in ("paused", "off") and _has_more_memory(self.advice.size, self.requested):
            return (
                f"The next run may fail: sizing is {self.mode}, so it gets only the memory that it asks for. "
                f"With sizing on, it would get {describe(self.advice.size)}."
            )
        return None

    @cached_property
    def concerns(self) -> list[str]:
        """Why it needs attention, the most serious first."""
        if not self.latest:
            return []
        warning = [self.failure_warning] if self.failure_warning else []
        return [*warning, *self._trouble(self.latest), *self._missed_savings(self.latest)]

    @property
    def urgency(self) -> int:
        """2 if its last run failed or its next may, 1 if it has any other concern, and otherwise 0."""
        failed = self.latest and self.latest.run.outcome == "failed"
        return 2 if failed or self.failure_warning else int(bool(self.concerns))

    def _trouble(self, stored: StoredRun) -> Iterator[str]:
        run = stored.run
        if run.outcome == "failed":
            yield f"The last run failed: {CAUSES[run.failure or 'unknown'].description}."
        elif run.rescued:
            then = "the safety net rescued it" if run.larger_pods_came else "no larger pods came for it"
            yield f"The last run lacked memory, and {then}. {cost_after_help(run) or ''}".strip()
        elif shortage := next((cause for cause in run.trouble if cause in MEMORY_FAILURES), None):
            yield f"During the last run, {CAUSES[shortage].description}."
        if run.outcome == "succeeded" and (
            run.context.retry or stored.attempt > 1 or stored.emr_attempts > 1
        ):
            yield "The last run succeeded only when it was tried again."
        if self.totals.saving < -_LOSS_WORTH_ATTENTION * self.totals.cost:
            yield f"Sizing has cost {dollars(-self.totals.saving)} more than it saved."
        took, predicted = run.duration_s or 0, run.decision and run.decision.prediction
        if self.policy.deadline and took > self.policy.deadline:
            yield f"The last run took {duration(took)}; its deadline is {duration(self.policy.deadline)}."
        elif run.sized and predicted and overran(run):
            yield f"The last run took {duration(took)}, against {duration(predicted.duration_s)} predicted."
        advice = self._unapplied_advice
        if advice and advice.action == "grow" and not within(advice.size, size_of(run.request)):
            yield "It needs a larger size than it asks for, and that advice is not being applied."
        if run.sized and run.overridden:
            yield "The job overrode part of the size that it was given."
        if run.outcome == "succeeded" and not run.usage:
            yield "The last run left no event log, so nothing is learnt from it."
        if run.duration_s is None:
            yield "The last run's duration and cost are unknown, since its log has no plausible duration."

    def _missed_savings(self, stored: StoredRun) -> Iterator[str]:
        if self.mode == "apply" and stored.unasked:
            yield (
                "Its last run did not ask for a size, so it saves nothing. "
                "Start it with Rightsizer's Airflow operator or its Python client."
            )
            return
        if self.mode == "apply" and self.policy.safety_net:
            if self.net.state == "none":
                yield self.net.reason
            elif self.net.state == "proving" and stored.net.tried_in_vain:
                yield stored.net.reason
        if self.mode not in ("apply", "shadow") or not self.advice:
            return
        waiting = awaits_runs(self.advice) and self.totals.runs <= 2 * self.policy.min_runs
        as_asked = not self.advice.applied and stored.run.size == size_of(stored.run.request)
        if as_asked and not (waiting or stored.run.saving or self.advice.control):
            said = " ".join(filter(None, [*self.advice.reasons[:2], self.to_save_more]))
            yield said if self.advice.codes[:1] == ["auto.nothing"] else f"It saves nothing. {said}"


def _memory(size: Size, role: str) -> list[int]:
    """A pod's heap and overhead."""
    return [getattr(size, key) for key in MEMORY[role]]


def _has_more_memory(size: Size, other: Size) -> bool:
    """In the heap or the whole pod. A larger overhead alone may only have been moved out of the heap."""
    pods = [(_memory(size, role), _memory(other, role)) for role in MEMORY]
    return any(mine[0] > theirs[0] or sum(mine) > sum(theirs) for mine, theirs in pods)


class Source(Protocol):
    title: str

    def jobs(self) -> list[FleetJob]: ...

    def job(self, name: str) -> FleetJob | None:
        """With its advice worked out afresh, which is too slow for a whole fleet."""

    def runs(self, job: str, limit: int | None = None) -> list[StoredRun]:
        """The newest `limit` runs, with the oldest of them first."""

    def profile(self, stored: StoredRun) -> RunProfile | None: ...

    def explanation(self, stored: StoredRun) -> Explanation | None:
        """None where no stack sized or watched the run."""

    def months(self) -> list[str]:
        """The months that have a statement, oldest first."""

    def statement(self, month: str) -> Statement: ...
