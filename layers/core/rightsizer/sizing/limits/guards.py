"""The guards that hold for every strategy. Each gives the limits it sets, if any."""

import math
from collections.abc import Iterator

from msgspec.structs import asdict

from rightsizer.sizing.constants import ALIKE, SPARE_DISK_MIB
from rightsizer.sizing.evidence.evidence import Evidence
from rightsizer.sizing.limits.limit import Limit, Strength, exactly, largest, no_less_than
from rightsizer.spark.dimensions import DIMENSIONS, Size
from rightsizer.spark.properties import local_dirs_in_memory
from rightsizer.spark.size import describe, is_dynamic, keys_of


def cold_start(evidence: Evidence) -> Limit | None:
    """Why the request is to run as written, if it is."""
    have, need = len(evidence.reliable), evidence.policy.min_runs
    newest = evidence.history[-1].usage if evidence.history else None
    if newest and newest.local:
        return Limit("local mode", "The job ran in local mode, where there are no executors to size.")
    if have >= need:
        return None
    progress = f"{have} of the {need} successful runs needed"
    if evidence.latest and evidence.latest.uncertainty:
        progress += f"; the last run {evidence.latest.uncertainty}, and does not count"
    if evidence.history[1:] and all(run.context.backfill for run in evidence.history):
        progress += "; its runs count as backfills, which teach nothing, unless they pass backfill: false"
    if any(not evidence.is_current(run) and not run.context.backfill for run in evidence.history):
        return Limit("edited request", f"The request was edited, so nothing shrinks yet: it has {progress}.")
    return Limit("min_runs", f"Nothing shrinks yet: the job has {progress}.")


def context(evidence: Evidence) -> Iterator[Limit]:
    good = evidence.last_good
    if evidence.context.retry:
        reason = "A retry gets at least the request and the last size that succeeded."
        yield no_less_than(largest([good, evidence.asked]), "retry", reason)
    elif evidence.context.backfill:
        yield no_less_than(
            good, "backfill", f"A backfill tries no size below {describe(good)}, which succeeded."
        )
    elif evidence.context.probe_in_flight:
        reason = (
            f"Another run is trying a new size, so this one gets at least {describe(good)}, which succeeded."
        )
        yield no_less_than(good, "probe in flight", reason)


def executor_count(evidence: Evidence) -> Iterator[Limit]:
    asked = evidence.asked
    if is_dynamic(evidence.request) and not evidence.context.can_restore:
        reason = "With no net to lift it on a heavy night, dynamic allocation keeps its maximum."
        yield Limit("dynamic allocation", reason, {"executors": asked.executors})
    if (growth := evidence.growth_beyond(evidence.reliable)) > 2:
        reason = f"The input is {growth:.1f}× the most that has run, so the job gets at least its request."
        yield no_less_than(asked, "unseen input", reason)
    # The net can't catch an eviction, so every heavy run counts, whenever it was.
    runs = [*evidence.similar, *evidence.standing_out("disk", every=True)]
    total = max(run.metrics.disk_mib for run in runs) * evidence.growth_beyond(runs)
    room = max(run.metrics.disk_mib / run.metrics.executors for run in evidence.reliable)
    if local_dirs_in_memory(evidence.request.properties):
        reason = "Local directories are in memory, so each pod keeps its room for shuffle and spill."
        pods = {"heap_mib": asked.heap_mib, "overhead_mib": asked.overhead_mib}
        yield Limit(
            "disk", reason, pods | {"executors": min(asked.executors, math.ceil(total / max(room, 64)))}
        )
        return
    room = 0.9 * evidence.policy.disk if evidence.policy.disk else max(ALIKE * room, SPARE_DISK_MIB)
    if (executors := math.ceil(total / room)) > 1:
        reason = f"Shuffle and spill take {total / 1024:,.1f} GiB, and a disk holds {room / 1024:,.1f} GiB."
        yield Limit(
            "disk",
            reason,
            {"executors": executors if evidence.policy.disk else min(executors, asked.executors)},
        )


def advice_only(evidence: Evidence, size: Size) -> str:
    """Why `size` will not be applied, or nothing."""
    if any(run.usage and run.usage.streaming for run in evidence.history[-3:]):
        return "This is a streaming job, which gets advice only."
    if evidence.policy.mode == "shadow" and size != evidence.asked:
        net = ", and the advice reckons with the safety net" * evidence.context.can_restore
        return f"In shadow mode the request runs as written{net}."
    return ""


def left_alone(evidence: Evidence) -> Iterator[Limit]:
    """What something else decides."""
    asked = asdict(evidence.asked)
    if any(run.usage and run.usage.jdbc for run in evidence.history[-10:]):
        reason = "The job uses JDBC, so it gets no more tasks at once than it asked for."
        yield Limit(
            "jdbc",
            reason,
            at_most={key: asked[key] for key in ("executors", "cores")},
            strength=Strength.DECIDED_ELSEWHERE,
        )
    scaling = {
        key.rpartition("/")[2]: value.lower()
        for key, value in evidence.request.properties.items()
        if "/" in key
    }
    if scaling.get("dynamic.sizing") == "true" and scaling.get("dynamic.sizing.mode") != "off":
        reason = "EMR's vertical autoscaling is on, so executor pods are left to it unless its mode is Off."
        yield exactly(
            {key: asked[key] for key in ("cores", "heap_mib", "overhead_mib")},
            "vertical autoscaling",
            reason,
            Strength.DECIDED_ELSEWHERE,
        )
    overridden = {
        field: getattr(run.size, field) for run in evidence.same_request for field in run.overridden
    }
    for field, value in overridden.items():
        shown = DIMENSIONS[field].spell(value)
        reason = f"The job sets {keys_of(evidence.request)[field]} to {shown} itself, so it is left alone."
        yield exactly({field: value}, "set in code", reason, Strength.DECIDED_ELSEWHERE)
