"""What must hold of the safety net and of alerts, for the runs that only today's handlers saw."""

from collections.abc import Iterator
from datetime import datetime

from benchmarks.faults import plugin
from benchmarks.faults.faults import Faults
from benchmarks.faults.invariants import Broken
from benchmarks.faults.world import Spark, size_of_run
from rightsizer.aws.emr.runs import JobRun
from rightsizer.aws.s3.objects import files_under
from rightsizer.aws.store.jobs import StoredRun, run_record
from rightsizer.aws.store.notices import notice_record, untold_notices
from rightsizer.safety_net.request import carries_plugin
from rightsizer_tools.local.stack import LocalStack

_VERDICTS = {"bug": "job", "driver evicted": "cluster", "plugin breaks": "sizing"}


def of_net_and_alerts(stack: LocalStack, spark: Spark, faults: Faults, since: datetime) -> Broken:
    carriers = [run for run in stack.emr.runs.values() if carries_plugin(run)]
    for jar in {plugin.jar_of(run) for run in carriers}:
        if not list(files_under(jar)):
            yield "net", f"{jar} is not published"
    # A turn expires after six hours, which some runs outlast.
    first_end = min((run["finishedAt"] for run in carriers), default=None)
    if len(early := [run["id"] for run in carriers if run["createdAt"] < first_end]) > 1:
        yield "turns", f"{early} all tried the plugin before any had ended"
    for notice in untold_notices():
        yield "told", f"{notice.run_id} of {notice.job} is still untold"
    for run in stack.emr.runs.values():
        if run["createdAt"] >= since and (stored := run_record(run["name"], run["id"]).read()):
            fate = spark.fates.get(run["id"])
            yield from (("net", f"{run['id']} {wrong}") for wrong in _net(stack, run, stored, fate))
            yield from (("told", f"{run['id']} {wrong}") for wrong in _told(stack, faults, run, stored, fate))


def _asked_heap(stack: LocalStack, run: JobRun) -> int:
    return size_of_run(stack.config.job(run["name"]).request or run).heap_mib


def _net(stack: LocalStack, run: JobRun, stored: StoredRun, fate: str | None) -> Iterator[str]:
    if stored.run.sized and stored.run.context.can_rescue:
        if not carries_plugin(run):
            yield "was sized for a net that it did not carry"
        elif max(plugin.fallback_heap(run), size_of_run(run).heap_mib) < _asked_heap(stack, run):
            yield "could not have been rescued to its request"
    if stored.net.carried and (not carries_plugin(run) or not stored.has_profile or fate == "plugin off"):
        yield "is on record with a net that it did not have"
    if stored.log_read and stored.run.rescued != (fate == "rescued"):
        yield f"is on record as rescued: {stored.run.rescued}"


def _told(
    stack: LocalStack, faults: Faults, run: JobRun, stored: StoredRun, fate: str | None
) -> Iterator[str]:
    def naming(alerts: list[str]) -> list[str]:
        return [each for each in alerts if f"run {run['id']} of 20" in each or f"in run {run['id']}." in each]

    if len(naming(faults.surely_sent)) > 1:
        yield "was told twice"
    if run["state"] == "COMPLETED" and not stored.run.late and naming(stack.topic.alerts):
        yield "went well, and was told"
    shrunk = size_of_run(run).heap_mib < _asked_heap(stack, run)
    if not (shrunk and run["state"] == "FAILED" and fate in _VERDICTS):
        return
    notice = notice_record(stored.job, run["id"]).read()
    incidents = [each for each in stack.topic.alerts if "get no alert until" in each]
    if not (notice and (naming(stack.topic.alerts) or any(notice.verdict in each for each in incidents))):
        yield "failed shrunk, and nobody was told"
    # Twice on a small size is evidence against that size, even where chance did it.
    elif notice.verdict not in (_VERDICTS[fate], *["unclear", "sizing"] * (fate == "bug")):
        yield f"had the verdict {notice.verdict} for: {fate}"
