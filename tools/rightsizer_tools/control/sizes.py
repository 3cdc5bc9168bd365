"""The size that the stack gives a job, set beside the job's own request."""

from collections.abc import Iterable
from datetime import datetime

from msgspec import Struct
from msgspec.structs import replace

from rightsizer.aws.emr.baseline import baseline_of
from rightsizer.aws.store.jobs import history_of, summary_record
from rightsizer.config.logical_date import render
from rightsizer.config.model import Config
from rightsizer.execution.record import next_sizes
from rightsizer.sizing.decide import decide
from rightsizer.sizing.policy import Policy
from rightsizer.sizing.records import RunContext
from rightsizer.spark.dimensions import Size
from rightsizer.spark.properties import CARRIED
from rightsizer.spark.size import size_of, within
from rightsizer_tools.control.roster import member_of


class JobSize(Struct, frozen=True, kw_only=True):
    job: str
    requested: Size
    size: Size
    conf: dict[str, str]
    """The Spark properties that give `size`. Empty where the request runs as written."""
    grown: bool
    """The job gets more of something than it asks for, and may fail without it."""


def policy_in_force(job: str, config: Config) -> Policy:
    return member_of(job, config).policy


def job_sizes(jobs: Iterable[str], config: Config, now: datetime) -> list[JobSize]:
    """What each job gets when it is not paused, with no safety net, and short of an untried step down."""
    return [size for job in jobs if (size := _size(job, config, now))]


def _size(job: str, config: Config, now: datetime) -> JobSize | None:
    history = history_of(job)
    last = next((run.request for run in reversed(history) if not run.context.backfill), None)
    if written := config.job(job).request:
        request = baseline_of(render(written, now), lambda _: None, history)
        request = replace(request, code=last and last.code)
    elif last:
        request = last
    else:
        return None
    context = RunContext(logical_date=now, probe_in_flight=True)
    decision = decide(request, history, policy_in_force(job, config), context, now)
    asked = size_of(request)
    size, conf = (decision.size, decision.conf) if decision.applied else (asked, {})
    return JobSize(
        job=job,
        requested=asked,
        size=size,
        conf={key: value for key, value in conf.items() if key != CARRIED},
        grown=not within(size, asked),
    )


def refresh_advice(job: str, config: Config, now: datetime) -> None:
    """The fleet's advice is otherwise worked out only when a run is recorded."""
    if history := history_of(job):
        advise, without_net = next_sizes(job, policy_in_force(job, config), now)
        summary_record(job).change(advice=advise(history), advice_without_net=without_net(history))
