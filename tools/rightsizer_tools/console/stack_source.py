"""Jobs and flows from a stack's table: the deployed one, the local one, or the demo's."""

import dataclasses
import shlex
import time
from collections.abc import Callable
from contextlib import AbstractContextManager, ExitStack
from pathlib import Path

from dateutil.relativedelta import relativedelta
from msgspec import structs

from rightsizer import clock
from rightsizer.aws import deployment
from rightsizer.aws.store.jobs import Outlook, StoredRun, history_of, runs_of
from rightsizer.aws.store.months import month_of
from rightsizer.aws.store.profiles import load_profile
from rightsizer.config.model import Config
from rightsizer.eventlog.profile import RunProfile
from rightsizer.execution.explain import Explanation, explain
from rightsizer.execution.next_run import Coming, in_words
from rightsizer.findings.ledger import recurring
from rightsizer.safety_net.records import Net
from rightsizer_tools.advice import with_cautions
from rightsizer_tools.console.fleet import FleetJob
from rightsizer_tools.control.outlook import FleetOutlook
from rightsizer_tools.control.roster import Member, member_of, roster
from rightsizer_tools.statement.totals import Statement, statement
from rightsizer_tools.target import DEMO_DATA

_LONGEST_NAME = 1000
"""In bytes. DynamoDB refuses a longer key."""


class StackSource(ExitStack):
    """`saved` is a local stack's file, which other commands write while the console is open."""

    def __init__(
        self, title: str, connect: Callable[[], AbstractContextManager[Config]], saved: Path | None = None
    ) -> None:
        super().__init__()
        self._title, self._connect, self._saved = title, connect, saved
        self._version: int | None = None
        self.refresh()

    def refresh(self) -> None:
        """Connects again once the file has changed or, to notice a deployment, every minute."""
        if self._saved:
            version = self._saved.stat().st_mtime_ns if self._saved.exists() else 0
        else:
            version = int(time.monotonic() // 60)
        if version != self._version:
            self.disconnect()
            self.config = self.enter_context(self._connect())
            self.title = self._title or f"Stack {self.config.name}"
            self._version = version

    def jobs(self) -> list[FleetJob]:
        fleet = FleetOutlook(self.config, clock.now())
        return [_job(each, fleet.net(each), fleet.outlook(each)) for each in roster(self.config)]

    def job(self, name: str) -> FleetJob | None:
        member = member_of(name, self.config) if len(name.encode()) < _LONGEST_NAME else None
        if not member or not (member.summary or member.controls.described() or name in self.config.jobs):
            return None
        history, now = history_of(name), clock.now()
        coming = Coming.read(name, self.config, member.policy, now)
        last = member.summary.latest.run if member.summary else None
        job = _job(
            member, coming.net(last, now, paused=member.controls.paused), coming.outlook(history, now, last)
        )
        if self.config.job(name).request:
            job = dataclasses.replace(job, run_command=self._command("run", name))
        if not (history and job.mode == "shadow" and job.latest and job.latest.observed):
            return job
        advice, pasted = (
            each and with_cautions(each, history) for each in (job.advice, job.advice_without_net)
        )
        return dataclasses.replace(job, advice=advice, advice_without_net=pasted)

    def runs(self, job: str, limit: int | None = None) -> list[StoredRun]:
        return runs_of(job, limit)

    def explanation(self, stored: StoredRun) -> Explanation:
        return structs.replace(explain(stored, clock.now()), undo=self._command("pause", stored.job))

    def _command(self, *words: str) -> str:
        """A command line that acts on this stack. With no flag it would act on the deployed one."""
        if not self._saved:
            return deployment.current().command(*words)
        return shlex.join(["rightsizer", *words, "--demo" if self._saved == DEMO_DATA else "--local"])

    def months(self) -> list[str]:
        return [month_of(clock.now() - relativedelta(months=ago)) for ago in range(12, -1, -1)]

    def statement(self, month: str) -> Statement:
        return statement(self.config, month, clock.now())

    def profile(self, stored: StoredRun) -> RunProfile | None:
        return load_profile(stored.job, stored.run.id)

    def disconnect(self) -> None:
        """This is when a local stack saves its changes to its file."""
        self._version = None
        self.close()


def _job(member: Member, net: Net, outlook: Outlook) -> FleetJob:
    job = FleetJob(
        name=member.name,
        team=member.team,
        policy=member.policy,
        mode="paused" if member.controls.paused else member.policy.mode,
        net=net,
        overrides=member.controls.described(),
    )
    if not (summary := member.summary):
        return job
    return dataclasses.replace(
        job,
        runs_a_day=summary.runs_a_day,
        totals=summary.totals,
        latest=summary.latest,
        advice=outlook.advice,
        advice_without_net=outlook.advice_without_net,
        to_save_more=in_words(outlook.more_saving, summary.runs_a_day),
        findings=recurring(summary.ledger),
    )
