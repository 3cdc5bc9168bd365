"""What a night does on a size: its time, its bill, and the profile that its log would give."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from benchmarks.sizing.fleet.jobs import GIB, Job, Night, Stage
from rightsizer.eventlog import profile as log
from rightsizer.sizing.records import Fallback
from rightsizer.spark.causes import Cause
from rightsizer.spark.dimensions import Size

MIB = 2**20
FIRST_PODS_S, IDLE_TIMEOUT_S, JVM_OWN_MIB = 40, 60, 280
HEAPS_MIB = np.array([512 * step << doublings for doublings in range(7) for step in (4, 5, 6, 7)]) // 4


def hourly(cores, mib):
    """Dollars for a pod on nodes with 2 to 8 GiB for each core, and EMR's uplift on its request."""
    gib = mib / 1024
    compute = np.maximum(cores, gib / 8) * 0.033 + np.maximum(gib, 2 * cores) * 0.00375
    return compute + np.ceil(cores) * 0.007084 + gib * 0.000777875


def stage_s(stage: Stage, slots):
    """Even tasks run in waves. Uneven ones fill the slots, and end on a long task."""
    if stage.spread == 1:
        return np.ceil(stage.tasks / slots) * stage.mean_s
    longest = stage.mean_s * stage.spread / (0.8 + 0.2 * stage.spread)
    return np.where(
        slots >= stage.tasks, longest, np.maximum(longest, stage.tasks * stage.mean_s / slots + longest / 2)
    )


def needed_mib(job: Job, night: Night, cores: int) -> tuple[float, float]:
    """Of heap, and beside it."""
    return job.fixed_mib + cores * night.task_mib, JVM_OWN_MIB + cores * night.outside_mib


def gc_share(job: Job, night: Night, cores: int, heap_mib):
    """Flat until the heap is nearly full, so it gives little warning."""
    return 0.03 + 0.25 * np.minimum(needed_mib(job, night, cores)[0] / heap_mib, 1) ** 8


def stretch(job: Job, night: Night, executors, cores: int, heap_mib):
    cached = job.cache_mib * night.volume
    missed = np.maximum(0, 1 - executors * 0.6 * (heap_mib - 300) / cached) if cached else 0
    # With no symptom but the time.
    cramped = "slow on a small heap" in job.traits and heap_mib < 2.5 * needed_mib(job, night, cores)[0]
    return (1 + 2 * missed) * (1 + 0.35 * cramped) / (1 - gc_share(job, night, cores, heap_mib))


def short_of_cpu(stage: Stage, cores: int, cpu):
    """Every node is full, so a pod gets only what it requests."""
    return np.maximum(1, stage.cpu * cores / cpu)


def timing(job: Job, night: Night, executors, cores: int, heap_mib, cpu=None):
    """Each stage's length and executors, the run's duration, and its executor-seconds."""
    factor, dynamic = stretch(job, night, executors, cores, heap_mib), "dynamic" in job.traits
    cpu = cores if cpu is None else cpu
    lengths = [
        factor * short_of_cpu(stage, cores, cpu) * stage_s(stage, executors * cores) for stage in night.stages
    ]
    held = [
        np.minimum(executors, math.ceil(stage.tasks / cores)) if dynamic else executors
        for stage in night.stages
    ]
    lengths[0] = lengths[0] + night.stages[0].mean_s * ("spot" in job.traits)  # a lost node's tasks run again
    spans = [*lengths, job.driver_s]
    held_s = sum(count * length for count, length in zip(held, lengths, strict=True))
    for count, following, length in zip(held, [*held[1:], 0], spans[1:], strict=True):
        held_s = held_s + np.maximum(0, count - following) * (
            np.minimum(length, IDLE_TIMEOUT_S) if dynamic else length
        )
    return lengths, held, FIRST_PODS_S + sum(spans), held_s


def bill(size: Size, duration_s, held_s):
    driver = hourly(1, size.driver_heap_mib + size.driver_overhead_mib)
    return (
        driver * duration_s + hourly(size.cpu_millicores / 1000, size.heap_mib + size.overhead_mib) * held_s
    ) / 3600


def lacking(job: Job, night: Night, size: Size) -> Cause | None:
    heap, outside = needed_mib(job, night, size.cores)
    if night.driver_mib > size.driver_heap_mib:
        return "driver_oom"
    if heap > size.heap_mib:
        return "heap_oom" if heap < 1.3 * size.heap_mib else "sigkill"
    resident = max(heap, _peak_mib(job, night, size))
    return "container_oom" if resident + outside > size.heap_mib + size.overhead_mib else None


def cheapest(job: Job, night: Night, longest_s: float, net: bool = True) -> float:
    """In hindsight, and with no margins, of the sizes that the product is allowed to give this job."""
    asked, net = job.asked, net and job.has_net
    heap, outside = needed_mib(job, night, asked.cores)
    heaps, overhead = [asked.heap_mib], asked.overhead_mib
    if net and job.may_repeat:
        heaps += [*HEAPS_MIB[(heap <= HEAPS_MIB) & (asked.heap_mib > HEAPS_MIB)][:10]]
        overhead = max(384, outside)
    heap_mib = np.array(heaps)[:, None, None]
    cpu = (np.arange(asked.cores / 2, asked.cores + 0.1, 0.25) if net else np.array([asked.cores]))[
        None, :, None
    ]
    counts = np.arange(1 if net else math.ceil(asked.executors / 2), asked.executors + 1)[None, None, :]
    _, _, duration_s, held_s = timing(job, night, counts, asked.cores, heap_mib, cpu)
    driver = hourly(1, asked.driver_heap_mib + asked.driver_overhead_mib)
    cost = (driver * duration_s + hourly(cpu, heap_mib + overhead) * held_s) / 3600
    return float(np.where(duration_s <= longest_s, cost, np.inf).min())


class Outcome(NamedTuple):
    failure: Cause | None
    duration_s: float
    cost: float
    rescued: Cause | None = None
    restored: bool = False


@dataclass
class Attempt:
    """One run. With a fallback, the net is there."""

    job: Job
    night: Night
    size: Size
    fallback: Fallback | None = None
    metered: bool = False
    """It carries the plugin, which reports its CPU."""

    def __post_init__(self) -> None:
        job, night, size, net = self.job, self.night, self.size, self.fallback
        cause = lacking(job, night, size)
        self.pod = size
        if net and cause and cause != "driver_oom":
            self.pod = replace(size, heap_mib=net.size.heap_mib, overhead_mib=net.size.overhead_mib)
        rescued = cause if self.pod != size else None
        failure = lacking(job, night, self.pod) or ("application" if night.fails_anyway else None)
        # A starved run gets pods with the request's CPU, after a minute's waiting and a pod's start.
        self.cpu = size.cpu_millicores / 1000
        waiting = max(1 - 1 / short_of_cpu(stage, size.cores, self.cpu) for stage in night.stages)
        self.starved = bool(net and net.above_cpu_wait and 100 * waiting > net.above_cpu_wait)
        if self.starved:
            self.pod = replace(self.pod, cpu_millicores=net.size.cpu_millicores)
            self.cpu = self.pod.cpu_millicores / 1000
        lengths, self.held, _, held_s = timing(
            job, night, size.executors, size.cores, self.pod.heap_mib, self.cpu
        )
        self.lengths, self.restored_s = [float(length) for length in lengths], None
        if net and net.size.executors > size.executors:
            held_s += self._restore(net)
        self.small_s = 0.0
        if self.starved:  # old and new pods are both paid for while the old ones finish their tasks
            self.lengths[0] += (60 + night.pod_start_s) * waiting
            held_s += self.held[0] * ((60 + night.pod_start_s) * waiting + night.stages[0].mean_s)
        if rescued:  # in the second stage: a task's time is lost, and the large pods have to start
            lost_s = night.stages[1].mean_s / 2 + night.pod_start_s
            self.lengths[1] += lost_s
            self.small_s = self.held[0] * self.lengths[0] + self.held[1] * lost_s
            held_s += self.held[1] * lost_s
        duration_s = FIRST_PODS_S + sum(self.lengths) + job.driver_s
        cost = bill(self.pod, duration_s, held_s - self.small_s) + bill(size, 0, self.small_s)
        self.paid = 0.6 if failure else 1
        self.held_s = float(held_s)
        self.outcome = Outcome(
            failure, self.paid * duration_s, self.paid * float(cost), rescued, self.restored_s is not None
        )

    def _restore(self, net: Fallback) -> float:
        """Shortens the stages from when the executors are back. Gives the change in executor-seconds."""
        job, night, size = self.job, self.night, self.size
        lengths, held, _, _ = timing(job, night, net.size.executors, size.cores, self.pod.heap_mib, self.cpu)
        factor = float(stretch(job, night, size.executors, size.cores, self.pod.heap_mib))
        at = task_s = change = 0.0
        for index, stage in enumerate(night.stages):
            own_s, work_s = self.lengths[index], factor * stage.tasks * stage.mean_s
            if self.restored_s is None and stage.tasks > (net.above_tasks or math.inf):
                self.restored_s = at + night.pod_start_s
            elif self.restored_s is None and task_s + work_s > (net.above_task_s or math.inf):
                self.restored_s = at + own_s * (net.above_task_s - task_s) / work_s + night.pod_start_s
            if self.restored_s is not None:
                after = min(1, max(0, 1 - (self.restored_s - at) / own_s))
                self.lengths[index] = (1 - after) * own_s + after * float(lengths[index])
                change += after * float(held[index] * lengths[index] - self.held[index] * own_s)
            at, task_s = at + self.lengths[index], task_s + work_s
        self.more = (
            int(max(held) - max(self.held)) if self.restored_s is not None and self.restored_s < at else 0
        )
        return change

    def profile(self, properties: dict[str, str]) -> log.RunProfile:
        job, night, size, outcome = self.job, self.night, self.size, self.outcome
        factor = float(stretch(job, night, size.executors, size.cores, self.pod.heap_mib))
        stages, at, pod_cpu = [], float(FIRST_PODS_S), [(0.0, 0.0, 0.0)]
        for number, (stage, length) in enumerate(zip(night.stages, self.lengths, strict=True)):
            short, work_s = (
                float(short_of_cpu(stage, size.cores, self.cpu)),
                factor * stage.tasks * stage.mean_s,
            )
            _, cpu_s, wait_s = pod_cpu[-1]
            pod_cpu.append((at + length, cpu_s + stage.cpu * work_s, wait_s + (short - 1) * work_s))
            short_ms, long = (
                1000 * short * factor * stage.mean_s / (0.8 + 0.2 * stage.spread),
                max(1, round(stage.tasks / 5)),
            )
            stages.append(
                log.Stage(
                    id=number,
                    parents=[number - 1][:number],
                    planned_tasks=stage.tasks,
                    tasks=stage.tasks,
                    submitted_s=at,
                    completed_s=at + length,
                    task_ms=[(short_ms * stage.spread, long), (short_ms, stage.tasks - long)],
                    peak_task_memory_bytes=int(night.task_mib * MIB / 2),
                )
            )
            at += length
        run_ms = sum(ms * count for stage in stages for ms, count in stage.task_ms)
        peak, outside = _peak_mib(job, night, self.pod), needed_mib(job, night, size.cores)[1]
        executors = int(max(self.held)) + (self.more if outcome.restored else 0)
        room_mib = executors * 0.6 * (self.pod.heap_mib - 300)
        driver_mib = night.driver_mib + 0.05 * size.driver_heap_mib
        # The log's executors add up to what was held, which is all that a profile's readers take from them.
        spans = [(self.small_s, False), (self.held_s - self.small_s, bool(outcome.rescued or self.starved))]
        return log.RunProfile(
            app_id=f"spark-{night.context.logical_date:%y%m%d%H}",
            started_at=night.context.logical_date,
            complete=True,
            outcome="failed" if outcome.failure else "succeeded",
            failure=outcome.failure,
            trouble=list(
                filter(None, [outcome.failure, outcome.rescued, "executor_lost" * ("spot" in job.traits)])
            ),
            duration_s=outcome.duration_s,
            properties=properties,
            python="python" in job.traits,
            pod_cpu=pod_cpu[1:] if self.metered else [],
            executors_peak=executors,
            executor_run_time_ms=int(run_ms),
            gc_time_ms=int(run_ms * gc_share(job, night, size.cores, self.pod.heap_mib)),
            input_bytes=int(night.volume * 50 * GIB),
            shuffle_write_bytes=int(night.volume * 2 * GIB),
            peak_cached_bytes=int(min(room_mib, job.cache_mib * night.volume) * MIB),
            cache_evicted=bool(job.cache_mib * night.volume > room_mib),
            # The metrics of a killed executor die with it.
            peak_heap_bytes=int(peak * MIB * (0.3 if outcome.failure == "sigkill" else 1)),
            peak_rss_bytes=int((peak + outside) * MIB),
            peak_non_heap_rss_bytes=int(outside * MIB),
            driver_peak_heap_bytes=int(driver_mib * MIB),
            driver_peak_rss_bytes=int((driver_mib + JVM_OWN_MIB) * MIB),
            executors=[
                log.Executor(
                    id=f"{large}{number}",
                    cores=size.cores,
                    added_s=FIRST_PODS_S,
                    removed_s=FIRST_PODS_S + self.paid * held_s / executors,
                    enlarged=large,
                )
                for held_s, large in spans
                for number in range(executors if held_s else 0)
            ],
            stages=[stage for stage in stages if stage.submitted_s < outcome.duration_s],
            reports=[
                log.NetReport(time_s=FIRST_PODS_S, what=what)
                for what, done in (
                    ("rescued", outcome.rescued),
                    ("restored", outcome.restored),
                    ("handed_over", self.starved),
                )
                if done
            ],
        )


def _peak_mib(job: Job, night: Night, size: Size) -> float:
    live = job.visible * needed_mib(job, night, size.cores)[0]
    return min(0.92 * size.heap_mib, (live + job.garbage * size.heap_mib) * night.peak_noise)
