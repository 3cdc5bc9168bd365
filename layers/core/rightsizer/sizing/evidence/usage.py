"""A run's profile, reduced to what it shows of the job's needs."""

import hashlib
import math

from rightsizer.eventlog.profile import Executor, RunProfile
from rightsizer.replay.cpu_demand import cpu_demand
from rightsizer.replay.stage_time import busy_seconds, less_warm_up, stage_curve
from rightsizer.replay.width import plan_width
from rightsizer.sizing.records import Input, Usage
from rightsizer.spark.dimensions import Size
from rightsizer.spark.properties import MIB
from rightsizer.spark.size import Request, is_dynamic, slots_per_executor, storage_mib

SPILL_BYTES_PER_S = 200 * 2**20
"""Assumed for one task, written and read back. A slower disk shows in the run's measured time."""


def usage_of(profile: RunProfile, size: Size, request: Request) -> Usage:
    # A listener's profile may list no executors or stages. Then it held its executors throughout, all busy.
    dynamic, unlisted = is_dynamic(request), not profile.executors
    executors = profile.executors_peak or (size.executors if unlisted and not dynamic else 1)
    mean_executors = executors if unlisted else executor_seconds(profile) / (profile.duration_s or math.inf)
    per_executor = slots_per_executor(size.cores, request)
    width = max(1, plan_width(profile)) if profile.stages else executors * per_executor
    # An allocator that stayed under its bound would not have used a higher one.
    reach = executors * per_executor if dynamic and executors < size.executors else width
    fixed_s, curve = _curve(profile, executors * per_executor, reach)
    duration_s = profile.duration_s or 0
    task_ms = profile.executor_run_time_ms or float("inf")
    cached = (
        profile.estimated_cached_bytes if profile.peak_cached_bytes is None else profile.peak_cached_bytes
    )
    return Usage(
        input=_input(profile),
        executors=executors,
        mean_executors=round(mean_executors, 2),
        width=width,
        fixed_s=fixed_s,
        ready_s=0 if dynamic else round(min(fixed_s, ready_after(profile, executors) or 0), 1),
        curve=curve,
        task_s=round(sum(ms * n for stage in profile.stages for ms, n in stage.task_ms) / 1000, 1),
        unexplained=round(
            (busy_seconds(profile.stages) + fixed_s - duration_s) / (duration_s or math.inf), 3
        ),
        gc_share=round(min(1, (profile.gc_time_ms or 0) / task_ms), 3),
        cpu_demand=cpu_demand(profile),
        cpu_wait_share=round(min(1, 1000 * profile.pod_cpu[-1][2] / task_ms), 3) if profile.pod_cpu else 0,
        spill_share=round(_spill_share(profile), 3),
        disk_mib=((profile.shuffle_write_bytes or 0) + (profile.disk_spill_bytes or 0)) // MIB,
        spill_mib=(profile.disk_spill_bytes or 0) // MIB,
        cached_mib=None if cached is None else cached // MIB,
        cache_estimated=profile.peak_cached_bytes is None and cached is not None,
        evicted=_evicted(profile, executors * storage_mib(size, request)),
        peak_heap_mib=_mib(profile.peak_heap_bytes),
        unified_mib=_mib(profile.peak_unified_bytes),
        outside_heap_mib=_mib(_outside_heap(profile)),
        driver_peak_heap_mib=_mib(profile.driver_peak_heap_bytes),
        driver_rss_mib=_mib(profile.driver_peak_rss_bytes),
        shape=_shape(profile),
        repeatable=profile.tasks_checked and not profile.hazards,
        jdbc=profile.jdbc,
        streaming=profile.streaming,
        local=is_local(profile),
    )


def executors_of(profile: RunProfile) -> list[Executor]:
    return [executor for executor in profile.executors if executor.id not in ("driver", "<driver>")]


def ready_after(profile: RunProfile, executors: int) -> float | None:
    """When four fifths of `executors` had arrived, which is what Spark waits for. None if they never did."""
    arrivals = sorted(executor.added_s for executor in executors_of(profile))
    most = max(1, int(0.8 * executors))
    return arrivals[most - 1] if len(arrivals) >= most else None


def is_local(profile: RunProfile) -> bool:
    return (profile.app_id or "").startswith("local-") or bool(
        profile.executors and not executors_of(profile)
    )


def executor_seconds(profile: RunProfile) -> float:
    end = profile.duration_s or 0
    return sum(
        max(0, min(end, end if executor.removed_s is None else executor.removed_s) - executor.added_s)
        for executor in executors_of(profile)
    )


def _curve(profile: RunProfile, own: int, reach: int) -> tuple[float, list[tuple[int, float]]]:
    """Fixed time and stage time by slots, such that on the run's `own` slots they add up to its duration."""
    curve = stage_curve(less_warm_up(profile.stages, own), own, max(reach, own))
    replayed, duration = curve[own], profile.duration_s or 0
    if not replayed:
        return duration, []
    scale = min(1, duration / replayed)
    points = [(slots, float(f"{seconds * scale:.4g}")) for slots, seconds in curve.items()]
    return round(max(0, duration - replayed), 2), points


def _spill_share(profile: RunProfile) -> float:
    """The larger of two guesses: the disk's time, and up to a tenth for sorting and merging the spills."""
    if not (spilled := profile.disk_spill_bytes) or not profile.executor_run_time_ms:
        return 0
    on_disk = spilled / SPILL_BYTES_PER_S * 1000 / profile.executor_run_time_ms
    return min(1, max(on_disk, 0.1 * min(1, spilled / (profile.shuffle_write_bytes or spilled))))


def _evicted(profile: RunProfile, room_mib: float) -> bool:
    """Where the profile can't say, a cache that filled its room is taken not to have fitted."""
    if profile.cache_evicted is None:
        return (profile.peak_cached_bytes or 0) / MIB > 0.85 * room_mib
    return profile.cache_evicted


def _input(profile: RunProfile) -> Input | None:
    if profile.input_bytes:
        return Input(profile.input_bytes, "log")
    if profile.input_rows:
        return Input(profile.input_rows, "log rows")
    return None if profile.input_bytes is None else Input(0, "log")


def _outside_heap(profile: RunProfile) -> int | None:
    if profile.peak_non_heap_rss_bytes or not (profile.peak_rss_bytes and profile.peak_heap_bytes):
        return profile.peak_non_heap_rss_bytes
    return max(1, profile.peak_rss_bytes - profile.peak_heap_bytes)


def _shape(profile: RunProfile) -> str:
    call_sites = sorted({stage.name for stage in profile.stages})
    return hashlib.sha256(repr((call_sites, profile.settings_digest)).encode()).hexdigest()[:8]


def _mib(size: int | None) -> int | None:
    return -(-size // MIB) if size else None
