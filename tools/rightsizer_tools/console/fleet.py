"""What the pages show of jobs, wherever it comes from."""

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
from rightsizer.spark.dimensions import Size
from rightsizer.spark.size import size_of, within
from rightsizer_tools.advice import saving_on
from rightsizer_tools.console.job_charts import requested_size
from rightsizer_tools.statement.totals import Statement
from rightsizer_tools.wording import dollars, duration

_WARMING_UP = ("min_runs", "edited request")


@dataclass(frozen=True, kw_only=True)
class Job:
    name: str
    policy: Policy
    mode: str
    """The policy's, or `paused`, or `advice` where no stack is behind it."""
    team: str | None = None
    runs_a_day: float = 1
    totals: Totals = field(default_factory=Totals)
    latest: StoredRun | None = None
    advice: Decision | None = None
    """What the next run would get with sizing switched on."""
    advice_without_net: Decision | None = None
    """Where `advice` relies on the safety net, which pasted settings don't have."""
    to_save_more: str | None = None
    net: Net = field(default_factory=Net)
    overrides: list[str] = field(default_factory=list)
    """What an operator has set over the configuration."""
    findings: list[Recurring] = field(default_factory=list)

    @cached_property
    def requested(self) -> Size | None:
        return requested_size(self.latest.run) if self.latest else None

    @property
    def followed(self) -> Decision | None:
        """The advice, if the next run gets it. Over logs, a person is taken to follow it."""
        applied = self.mode == "apply" and self.advice and self.advice.applied
        return self.advice if applied or self.mode == "advice" else None

    @property
    def next_size(self) -> Size | None:
        return self.followed.size if self.followed else self.requested

    @property
    def next_action(self) -> str:
        return self.followed.action if self.followed else "as requested"

    @cached_property
    def next_saving(self) -> float:
        """On one run, from advice that is not being applied."""
        unapplied = self.advice if self.mode in ("shadow", "advice") else None
        return saving_on(self.latest.run, unapplied, self.policy) if unapplied and self.latest else 0

    @property
    def daily_gain(self) -> float:
        return max(0, self.next_saving) * self.runs_a_day

    @property
    def waiting(self) -> bool:
        """A cheaper size is advised and not applied, even if what it would save can't be reckoned."""
        shrinks = self.mode in ("shadow", "advice") and self.advice and self.advice.action == "shrink"
        return bool(shrinks or self.daily_gain)

    @cached_property
    def concerns(self) -> list[str]:
        """Why it needs attention, the gravest first."""
        return [*self._concerns(self.latest), *self._missed_gains(self.latest)] if self.latest else []

    @property
    def urgency(self) -> int:
        return 2 if self.latest and self.latest.run.outcome == "failed" else int(bool(self.concerns))

    def _concerns(self, stored: StoredRun) -> Iterator[str]:
        run = stored.run
        if run.outcome == "failed":
            yield f"The last run failed: {CAUSES[run.failure or 'unknown'].description}."
        elif run.rescued:
            yield "The last run lacked memory, and the safety net rescued it."
        elif shortage := next((cause for cause in run.trouble if cause in MEMORY_FAILURES), None):
            yield f"The last run met trouble: {CAUSES[shortage].description}."
        if run.outcome == "succeeded" and (
            run.context.retry or stored.attempt > 1 or stored.emr_attempts > 1
        ):
            yield "The last run succeeded only when it was tried again."
        if self.totals.saving < -0.05 * self.totals.cost:
            yield f"Sizing has cost {dollars(-self.totals.saving)} more than it saved."
        took, predicted = run.duration_s or 0, run.decision and run.decision.prediction
        if self.policy.deadline and took > self.policy.deadline:
            yield f"The last run took {duration(took)}; its deadline is {duration(self.policy.deadline)}."
        elif run.sized and predicted and overran(run):
            yield f"The last run took {duration(took)}, against {duration(predicted.duration_s)} predicted."
        unapplied = self.advice if self.mode in ("shadow", "advice") else None
        if unapplied and unapplied.action == "grow" and not within(unapplied.size, size_of(run.request)):
            yield "It is advised a larger size, which is not being applied."
        if run.sized and run.overridden:
            yield "The job overrode part of the size that it was given."
        if run.outcome == "succeeded" and not run.usage:
            yield "The last run left no event log, so nothing is learnt from it."
        if run.duration_s is None:
            yield "The last run's duration and cost are unknown: its log gives no duration that can be true."

    def _missed_gains(self, stored: StoredRun) -> Iterator[str]:
        if self.mode == "apply" and stored.unasked:
            yield "Its last run did not ask for a size, so it saves nothing. Use the operator or the client."
            return
        if self.mode == "apply" and self.policy.safety_net:
            if self.net.state == "none":
                yield self.net.reason
            elif self.net.state == "proving" and stored.net.tried_in_vain:
                yield stored.net.reason
        if self.mode not in ("apply", "shadow") or not self.advice:
            return
        waiting = self.advice.bound_by in _WARMING_UP and self.totals.runs <= 2 * self.policy.min_runs
        as_asked = not self.advice.applied and stored.run.size == size_of(stored.run.request)
        if as_asked and not (waiting or stored.run.saving or self.advice.control):
            said = " ".join(filter(None, [*self.advice.reasons[:2], self.to_save_more]))
            yield said if self.advice.codes[:1] == ["auto.nothing"] else f"It saves nothing. {said}"


class Source(Protocol):
    title: str

    def jobs(self) -> list[Job]: ...

    def job(self, name: str) -> Job | None:
        """With its advice worked out afresh, which is too slow for a whole fleet."""

    def runs(self, job: str, limit: int | None = None) -> list[StoredRun]:
        """The newest, oldest first."""

    def profile(self, stored: StoredRun) -> RunProfile | None: ...

    def explanation(self, stored: StoredRun) -> Explanation | None:
        """None where no stack sized or watched the run."""

    def months(self) -> list[str]:
        """Those to offer a statement for, oldest first."""

    def statement(self, month: str) -> Statement: ...
