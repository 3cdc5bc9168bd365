"""Jobs from event logs alone, with the advice that each run would have had."""

from collections import defaultdict
from collections.abc import Sequence
from functools import reduce

from msgspec.structs import replace
from rich.progress import track

from rightsizer import clock
from rightsizer.aws.store.jobs import StoredRun, Totals, runs_a_day
from rightsizer.aws.store.months import month_of, sums_of
from rightsizer.eventlog.profile import RunProfile
from rightsizer.sizing.backtest import backtest
from rightsizer.sizing.decide import decide
from rightsizer.sizing.evidence.history import remember
from rightsizer.sizing.from_logs import histories
from rightsizer.sizing.policy import Policy
from rightsizer.sizing.records import Run
from rightsizer.sizing.summary import UNDATED
from rightsizer_tools.advice import advice_from_logs
from rightsizer_tools.console.fleet import Job
from rightsizer_tools.log_findings import LogFindings
from rightsizer_tools.statement.projection import Projection, projection
from rightsizer_tools.statement.totals import Line, Statement, added, statement_of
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
        self._steps = {
            name: backtest(name, runs, policy).steps
            for name, runs in track(
                self._runs.items(), "Replaying", console=err, transient=True, disable=not err.is_terminal
            )
        }
        self._findings = LogFindings(profiles, policy).recurring
        self._jobs = {name: self._summarise(name, runs) for name, runs in self._runs.items()}

    def projection(self) -> Projection:
        advice = {name: job.advice for name, job in self._jobs.items() if job.advice}
        return projection(self._runs, advice, self._policy)

    def jobs(self) -> list[Job]:
        return list(self._jobs.values())

    def job(self, name: str) -> Job | None:
        return self._jobs.get(name)

    def runs(self, job: str, limit: int | None = None) -> list[StoredRun]:
        history: list[Run] = []
        shown = []
        first = len(self._runs[job]) - limit if limit else 0
        for number, (run, step) in enumerate(zip(self._runs[job], self._steps[job], strict=True)):
            if number >= first:
                decision = decide(
                    run.request, history, self._policy, replace(run.context, for_person=True), run.started_at
                )
                decision = replace(decision, applied=False, prediction=step.prediction)
                advised = replace(run, decision=decision, shadow_saving=step.estimated_saving)
                notes = ["The run's peak heap was above the advice, which is charged as a failed attempt."]
                shown.append(StoredRun(job=job, run=advised, has_profile=True, notes=notes * step.at_risk))
            history = remember(history, run)
        return shown

    def profile(self, stored: StoredRun) -> RunProfile | None:
        candidates = self._by_start[stored.run.started_at]
        own = [each for each in candidates if stored.run.id.startswith(each.app_id or "")]
        return max(own, key=lambda each: len(each.app_id or ""), default=None)

    def explanation(self, stored: StoredRun) -> None:
        return None

    def months(self) -> list[str]:
        return sorted({month_of(run.started_at) for runs in self._runs.values() for run in runs})

    def statement(self, month: str) -> Statement:
        lines = []
        for job, runs in self._runs.items():
            sums = added(
                sums_of(replace(run, shadow_saving=step.estimated_saving), observed=True)
                for run, step in zip(runs, self._steps[job], strict=True)
                if month_of(run.started_at) == month
            )
            lines += [Line(None, job, sums)] if sums.runs else []
        return statement_of(lines, month, clock.now())

    def _summarise(self, name: str, runs: list[Run]) -> Job:
        would_save = sum(step.estimated_saving for step in self._steps[name])
        return Job(
            name=name,
            policy=self._policy,
            mode="advice",
            runs_a_day=runs_a_day(runs),
            totals=replace(reduce(Totals.plus, runs, Totals()), shadow_saving=would_save),
            latest=StoredRun(job=name, run=runs[-1]),
            advice=advice_from_logs(name, runs, self._policy),
            findings=self._findings[name],
        )
