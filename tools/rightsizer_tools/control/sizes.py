"""The size that the stack gives a job, set beside the job's own request."""

from collections.abc import Iterable
from datetime import datetime

from msgspec import Struct
from msgspec.structs import replace

from rightsizer.aws.store.jobs import history_of
from rightsizer.config.model import Config
from rightsizer.execution.next_run import Coming
from rightsizer.sizing.coming import coming_context
from rightsizer.sizing.conf import conf_for
from rightsizer.sizing.decide import decide
from rightsizer.sizing.evidence.evidence import evidence_for
from rightsizer.sizing.policy import Policy
from rightsizer.spark.dimensions import Size
from rightsizer.spark.properties import CARRIED
from rightsizer.spark.size import within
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


def job_sizes(jobs: Iterable[str], config: Config, now: datetime, *, proven: bool = False) -> list[JobSize]:
    """What to write into each job's request. `proven` allows only sizes that have succeeded."""
    return [size for job in jobs if (size := _size(job, config, now, proven))]


def _size(job: str, config: Config, now: datetime, proven: bool) -> JobSize | None:
    history, policy = history_of(job), policy_in_force(job, config)
    if not (request := Coming.read(job, config, policy, now).request(history, now)):
        return None
    context = replace(coming_context(history, now), probe_in_flight=True, for_person=True)
    decision, evidence = (
        decide(request, history, policy, context, now),
        evidence_for(request, history, policy, context),
    )
    asked = evidence.asked
    size = decision.size if decision.applied else asked
    succeeded = [asked, *(run.size for run in evidence.same_request if run.succeeded_unaided)]
    if proven and (decision.probe or not any(within(size, other) for other in succeeded)):
        size = evidence.last_good if not within(evidence.last_good, asked) else asked
    if request.stated.gang and size.executors < asked.executors:
        size = asked  # the gang's own count is not among the properties, and its placeholders would stay
    conf = conf_for(size, request, asked) if size != asked else {}
    return JobSize(
        job=job,
        requested=asked,
        size=size,
        conf={key: value for key, value in conf.items() if key != CARRIED},
        grown=not within(size, asked),
    )
