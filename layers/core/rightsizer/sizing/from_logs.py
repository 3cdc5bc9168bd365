"""Event logs to each job's runs."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from msgspec.structs import replace

from rightsizer.eventlog.job_key import DEFAULT_NAMES, job_key
from rightsizer.eventlog.profile import RunProfile
from rightsizer.sizing.coming import coming_context
from rightsizer.sizing.conf import is_sized
from rightsizer.sizing.evidence.history import remember
from rightsizer.sizing.policy import Policy
from rightsizer.sizing.reasons import because
from rightsizer.sizing.records import Decision, Input, Run, RunContext
from rightsizer.sizing.summary import UNDATED, summarise
from rightsizer.spark.properties import CARRIED


def histories(profiles: Iterable[RunProfile], policy: Policy) -> dict[str, list[Run]]:
    """Every run of each job, oldest first."""
    distinct = {(log.app_name, log.app_id, log.attempt, log.started_at): log for log in profiles}
    runs: dict[str, list[Run]] = defaultdict(list)
    remembered: dict[str, list[Run]] = defaultdict(list)
    for profile in sorted(distinct.values(), key=lambda profile: profile.started_at or UNDATED):
        job = job_key(profile.app_name or profile.app_id or "unnamed")
        # A sized run that does not carry its request shares that of the run before it.
        bare = is_sized(profile.properties) and CARRIED not in profile.properties and runs[job]
        run = summarise(profile, policy, remembered[job], request=runs[job][-1].request if bare else None)
        if any(other.id == run.id for other in remembered[job]):
            # Standalone clusters number their applications afresh after a restart.
            run = replace(run, id=f"{run.id}@{run.started_at:%Y%m%dT%H%M%S.%f}")
        runs[job].append(run)
        remembered[job] = remember(remembered[job], run)
    return dict(runs)


def may_be_unrelated(job: str, runs: Sequence[Run]) -> bool:
    return job.lower() in DEFAULT_NAMES and len(runs) > 1


def no_advice(job: str, run: Run) -> Decision:
    reason = because("default name", job=job)
    return Decision(
        action="keep",
        size=run.size,
        conf={},
        applied=False,
        reasons=[str(reason)],
        codes=[reason.code],
        bound_by=reason.name,
    )


def next_context(runs: Sequence[Run], input_bytes: int | None = None) -> RunContext:
    """The run that follows, for a person. `input_bytes` is counted as the logs count it."""
    given = None if input_bytes is None else Input(input_bytes, "log")
    return replace(coming_context(runs, runs[-1].started_at), input=given, for_person=True)
