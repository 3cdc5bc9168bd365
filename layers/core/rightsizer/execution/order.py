"""An execution's input."""

from datetime import UTC, datetime, timedelta
from typing import Annotated, Any
from zoneinfo import ZoneInfo

from pydantic import AwareDatetime, Field, ValidationError

from rightsizer.aws.emr.runs import job_of
from rightsizer.config.logical_date import render
from rightsizer.config.mistakes import did_you_mean, mistakes_in
from rightsizer.config.model import Config, JobName
from rightsizer.config.request_checks import limit_mistakes, may_use_role
from rightsizer.errors import BadInput
from rightsizer.settings import Settings
from rightsizer.sizing.records import Input, RunContext
from rightsizer.spark.job_request import JobRequest

_BACKFILL_AGE = timedelta(days=2)


class Order(Settings):
    job: JobName | None = None
    """A configured job. With `request`, the name under which its runs are kept."""
    request: dict[str, Any] | None = None
    """A StartJobRun request, in place of the configured one."""
    trigger: Annotated[str, Field(min_length=1, max_length=256)] | None = None
    """Executions with the same job and trigger share one run. By default each execution has its own."""
    scheduled_time: AwareDatetime | None = None
    """Set by the schedule. It is both the trigger and the logical date."""
    every_minutes: int | None = Field(None, ge=1)
    """Set by a schedule whose rate no cron can express. Times between its multiples start nothing."""
    logical_date: datetime | None = None
    """Fills `{{ date }}`. By default, the time of the start. Without a zone, it is in the job's."""
    backfill: bool | None = None
    """By default, whether the logical date is more than two days old."""
    task: Annotated[str, Field(min_length=1, max_length=600)] | None = None
    """For `advise`: the scheduler's own name for the work, such as `dag.task`."""
    retry: bool = False
    """An earlier try at the same work failed."""
    input_bytes: int | None = Field(None, ge=0)
    """The input size, in place of measuring the job's prefixes."""
    input_rows: int | None = Field(None, ge=0)
    """The same, in rows."""

    def job_in(self, config: Config) -> str:
        if self.request is not None:
            if mistakes := limit_mistakes(self.request):
                raise BadInput("; ".join(mistakes))
            if not (name := self.job or job_of(self.request)):
                raise BadInput("job: give the job's name, or a request that has one")
            return name
        if not self.job:
            raise BadInput('give {"job": NAME} or {"request": {...}}')
        if not config.job(self.job).request:
            runnable = [name for name, job in config.jobs.items() if job.request]
            raise BadInput(
                f"No job {self.job} with a request is configured; {did_you_mean(self.job, runnable)}"
            )
        return self.job

    def request_for(self, config: Config, date: datetime) -> JobRequest:
        """A caller's own request is final, since braces in it may be anything."""
        name = self.job_in(config)
        request: JobRequest = self.request or {"name": name} | render(config.job(name).request, date)
        if request["virtualClusterId"] not in config.virtual_clusters:
            raise BadInput("request.virtualClusterId: add this cluster to virtual_clusters")
        if not may_use_role(request, config.execution_roles):
            raise BadInput("request.executionRoleArn: add this role to execution_roles")
        return request

    def is_due(self) -> bool:
        if self.scheduled_time and self.every_minutes:
            return self.scheduled_time.timestamp() // 60 % self.every_minutes == 0
        return True

    def trigger_or(self, execution_name: str) -> str:
        if self.scheduled_time:
            return f"schedule {self.scheduled_time.astimezone(UTC):%FT%TZ}"
        return self.trigger or execution_name

    def context(self, timezone: str, started: datetime) -> RunContext:
        zone = ZoneInfo(timezone)
        date = self.logical_date or self.scheduled_time or started
        date = date.astimezone(zone) if date.tzinfo else date.replace(tzinfo=zone)
        given = {"bytes": self.input_bytes, "rows": self.input_rows}
        return RunContext(
            logical_date=date,
            input=next(
                (Input(amount, source) for source, amount in given.items() if amount is not None), None
            ),
            retry=self.retry,
            backfill=started - date > _BACKFILL_AGE if self.backfill is None else self.backfill,
        )


def parse_order(document: Any) -> Order:
    try:
        return Order.model_validate(document)
    except ValidationError as error:
        raise BadInput("; ".join(mistakes_in(error, Order))) from None
