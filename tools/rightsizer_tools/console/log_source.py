"""Jobs from event logs alone, with the advice that each run would have had."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import reduce

from msgspec.structs import replace
from rich.progress import track

from rightsizer import clock
from rightsizer.aws.store.jobs import StoredRun, Totals, runs_a_day
from rightsizer.aws.store.months import JobMonth, month_of
from rightsizer.eventlog.profile import RunProfile
from rightsizer.sizing.backtest import walk
from rightsizer.sizing.from_logs import histories
from rightsizer.sizing.policy import Policy
from rightsizer.sizing.records import Run
from rightsizer.sizing.summary import UNDATED
from rightsizer_tools.advice import advice_from_logs
from rightsizer_tools.console.fleet import FleetJob
from rightsizer_tools.log_findings import LogFindings
from rightsizer_tools.statement.month import months_later
from rightsizer_tools.statement.projection import Projection, projection
from rightsizer_tools.statement.totals import Statement, statement_of
from rightsizer_tools.terminal import err
from rightsizer_tools.wording import count


class LogSource:
    def __init__(self, profiles: Sequence[RunProfile], policy: Policy) -> None:
        self.title = count(len(profiles), "event log")
        self._policy = policy
        self._by_start = defaultdict(list)
        for profile in profiles:
            self._by_start[profile.started_at or UNDATED].append(profile)
        self._runs = histories(profiles, policy)
        self._advised = {
            name: list(self._in_hindsight(name))
            for name in track(
                self._runs, "Replaying", console=err, transient=True, disable=not err.is_terminal
            )
        }
        self._findings = LogFindings(profiles, policy).recurring
        self._jobs = {name: self._summarise(name, runs) for name, runs in self._runs.items()}

    def projection(self) -> Projection:
        advice = {name: job.advice for name, job in self._jobs.items() if job.advice}
        return projection(self._runs, advice, self._policy)

    def jobs(self) -> list[FleetJob]:
        return list(self._jobs.values())

    def job(self, name: str) -> FleetJob | None:
        return self._jobs.get(name)

    def runs(self, job: str, limit: int | None = None) -> list[StoredRun]:
        return self._advised[job][-(limit or len(self._advised[job])) :]

    def profile(self, stored: StoredRun) -> RunProfile | None:
        candidates = self._by_start[stored.run.started_at]
        own = [each for each in candidates if stored.run.id.startswith(each.app_id or "")]
        return max(own, key=lambda each: len(each.app_id or ""), default=None)

    def explanation(self, stored: StoredRun) -> None:
        return None

    def months(self) -> list[str]:
        return sorted({month_of(run.started_at) for runs in self._runs.values() for run in runs})

    def statement(self, month: str) -> Statement:
        def booked(month: str) -> list[JobMonth]:
            jobs = []
            for runs in self._advised.values():
                own = [each.booked() for each in runs if month_of(each.run.started_at) == month]
                jobs += [reduce(JobMonth.plus, own)] if own else []
            return jobs

        return statement_of(booked(month), booked(months_later(month, -1)), {}, month, clock.now())

    def _in_hindsight(self, job: str) -> Iterator[StoredRun]:
        runs, prices = self._runs[job], self._policy.prices.model_dump()
        for run, (step, decision) in zip(runs, walk(job, runs, self._policy), strict=True):
            decision = replace(decision, applied=False, prediction=step.prediction)
            risk = "The run's peak heap was above the advice, which is charged as a failed attempt."
            yield StoredRun(
                job=job,
                run=replace(run, decision=decision, shadow_saving=step.estimated_saving),
                has_profile=True,
                notes=[risk] if step.at_risk else [],
                prices=prices,
            )

    def _summarise(self, name: str, runs: list[Run]) -> FleetJob:
        return FleetJob(
            name=name,
            policy=self._policy,
            mode="advice",
            runs_a_day=runs_a_day(runs),
            totals=reduce(Totals.plus, (each.run for each in self._advised[name]), Totals()),
            latest=StoredRun(job=name, run=runs[-1]),
            advice=advice_from_logs(name, runs, self._policy),
            findings=self._findings[name],
        )
