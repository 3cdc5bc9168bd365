"""What the net did in a run, in words."""

from collections.abc import Iterator

from rightsizer.eventlog.profile import NetReport, RunProfile
from rightsizer.spark.causes import CAUSES
from rightsizer.spark.plugin import RESCUABLE
from rightsizer.spark.properties import UNBOUNDED, spelled

_OFF = {
    "missing_internal": "this Spark lacks something that it needs",
    "old_spark": "this Spark is older than 3.4",
    "unknown_pod": "an executor pod doesn't state its memory as Spark's do",
    "bad_settings": "it could not read its settings",
    "not_on_pods": "the job's executors aren't pods that Spark makes itself",
    "task_attempts": "spark.task.maxFailures is below 3",
    "local_checkpoint": "the job uses localCheckpoint",
    "barrier_stage": "the job has a barrier stage",
    "resource_profile": "the job sizes executors in its own code",
    "commit_abort": "before emr-7.4.0, Spark fails a job that loses an executor while it commits a file",
    "capped_claims": "spark.kubernetes.driver.waitToReusePersistentVolumeClaim allows no extra pod",
    "no_room": "no larger pod found room in the cluster",
}
_RESTORED = {
    "wide_stage": "a stage was far wider than planned",
    "task_time": "its tasks took far longer than planned",
}
_HANDED_OVER = {
    "user_code": "a stage ran the job's own code, which may not be safe to repeat",
    "nondeterministic": "a query had a nondeterministic expression, so a repeated task could give other rows",
    "outside_effects": "the job wrote outside Spark's commit, so a repeated task could write twice",
    "no_room": "its grown pods found no room in the cluster",
    "starved": "its pods waited for CPU far more than planned",
}
_LEFT_SPOT = {"pending": "its Spot pods stayed pending", "losses": "it lost several Spot executors"}


def why_off(cause: str) -> str:
    return _OFF.get(cause, "it met an error, which the driver's log shows")


def interventions(profile: RunProfile) -> list[str]:
    """In the order in which they happened. Empty for a run that the net left alone."""
    firsts: dict[tuple[str, str | None], NetReport] = {}
    for report in profile.reports:
        cause = report.fact("cause") if report.what == "handed_over" else None
        firsts.setdefault((report.what, cause if cause in _HANDED_OVER else None), report)
    in_order = sorted(firsts.values(), key=lambda report: report.time_s)
    return [note for report in in_order if (note := _note(profile, report))]


def _note(profile: RunProfile, report: NetReport) -> str | None:
    after, cause = f"after {report.time_s:,.0f} s", report.fact("cause") or ""
    match report.what:
        case "rescued" | "enlarged":
            return " ".join(_rescue(profile, report))
        case "restored":
            count = report.fact("executors") or ""
            what = f"{count} executors" if count.isdecimal() and int(count) < UNBOUNDED else "its executors"
            why = _RESTORED.get(cause, "it had more work than planned")
            return f"The safety net restored {what} {after}, because {why}."
        case "handed_over":
            why = _HANDED_OVER.get(cause, "its tasks may not be safe to repeat")
            return f"The safety net went back to the request's pods {after}, because {why}."
        case "gave_up":
            return f"The new pods found no room, so {after} the run went on with those that it had."
        case "left_spot":
            return f"New executors left Spot {after}, because {_LEFT_SPOT.get(cause, 'Spot was unreliable')}."
        case "left_fallback":
            return f"On-Demand pods stayed pending too, so {after} new ones got the job's own placement."
    return None


def _rescue(profile: RunProfile, rescue: NetReport) -> Iterator[str]:
    lacks = [cause for cause in profile.trouble if cause in RESCUABLE]
    lack = next((cause for cause in lacks if cause == rescue.fact("cause")), lacks[0] if lacks else None)
    why = CAUSES[lack].description if lack else "an executor lacked memory"
    if rescue.fact("cause") == "gc_thrash":
        why = "an executor spent most of its time in garbage collection"
    did = "rescued it" if rescue.what == "rescued" else "gave it more memory than its request"
    large = [each for each in profile.executors if each.enlarged and each.added_s >= rescue.time_s]
    did = did if large else "asked for larger pods"
    yield f"The safety net {did} after {rescue.time_s:,.0f} s, because {why}."
    if not large:
        yield "No larger executor arrived."
        return
    heap, overhead = rescue.fact("heapMiB") or "", rescue.fact("overheadMiB") or ""
    size = (
        f" of {spelled(int(heap))}+{spelled(int(overhead))}"
        if heap.isdecimal() and overhead.isdecimal()
        else ""
    )
    wait_s = min(executor.added_s for executor in large) - rescue.time_s
    failed = sum(stage.failed_tasks for stage in profile.stages)
    yield f"Larger executors{size} took over, the first {wait_s:,.0f} s later."
    if failed:
        yield f"{failed:,} task{'s' * (failed > 1)} failed on the way."
