"""A made-up fleet, so that the console, findings and statement have months to show. No Spark runs."""

import math
import random
from dataclasses import dataclass
from typing import Any

import msgspec

from rightsizer.aws.emr.runs import JobRun
from rightsizer.eventlog.profile import Executor, NetReport, RunProfile, SlowTask, Stage
from rightsizer.replay.stage_time import stage_seconds
from rightsizer.safety_net.request import carries_plugin
from rightsizer.spark.job_request import properties_of
from rightsizer.spark.properties import MIB, sizing_properties
from rightsizer.spark.size import Request, size_of
from rightsizer_tools.local.emr import Result, upload

DAYS = 91
_PODS_S = 45
"""How long a run waits for its executors."""


@dataclass(frozen=True)
class MadeUpStep:
    name: str
    tasks: int
    task_s: float
    cpu: float
    """The share of a core that a running task uses. It waits for S3 or the network for the rest."""
    skew: float = 1
    """The largest task has this many times the data of each other task."""
    after_s: float = 1
    """How long the driver works alone before the step starts."""


@dataclass(frozen=True)
class MadeUpJob:
    team: str
    every_days: int
    executors: int
    heap_gib: int
    need_mib: int
    """The heap that an executor needs on a usual night."""
    steps: tuple[MadeUpStep, ...]
    mode: str = "apply"


_SCAN, _WRITE = (
    MadeUpStep("parquet at read.py:12", 640, 40, 0.45),
    MadeUpStep("save at write.py:31", 64, 150, 0.4),
)
JOBS = {
    "simulated.orders": MadeUpJob(
        "sales", 1, 60, 32, 4200, (_SCAN, MadeUpStep("join at orders.py:48", 200, 90, 0.7), _WRITE)
    ),
    "simulated.basket-pairs": MadeUpJob(
        "sales", 3, 40, 24, 6000, (_SCAN, MadeUpStep("count at pairs.py:77", 200, 60, 0.7, skew=25))
    ),
    "simulated.ledger-export": MadeUpJob(
        "finance", 2, 30, 16, 2500, (_SCAN, MadeUpStep("csv at export.py:19", 1, 1500, 0.5))
    ),
    "simulated.forecast": MadeUpJob(
        "finance", 7, 50, 24, 3000, (_SCAN, MadeUpStep("collect at fit.py:64", 100, 120, 0.95, after_s=900))
    ),
    "simulated.click-rollup": MadeUpJob("web", 3, 80, 32, 3500, (_SCAN, _WRITE), mode="shadow"),
}


def configured(like: dict[str, Any]) -> dict[str, Any]:
    """The jobs' entries for rightsizer.yaml. They take their cluster, role and release from `like`."""

    def request(job: MadeUpJob) -> dict[str, Any]:
        size = f"--num-executors {job.executors} --executor-cores 4 --executor-memory {job.heap_gib}g"
        driver = {
            "entryPoint": "local:///simulated.jar",
            "sparkSubmitParameters": f"--class Simulated {size}",
        }
        return like | {"jobDriver": {"sparkSubmitJobDriver": driver}}

    return {
        name: {"team": job.team, "policy": {"mode": job.mode}, "request": request(job)}
        for name, job in JOBS.items()
    }


def simulate(run: JobRun, profile_prefix: str) -> tuple[Result, RunProfile]:
    """Hands the stack a profile, as a team's own listener would."""
    profile = _profile(JOBS[run["name"]], run, random.Random(f"{run['name']} {run['createdAt']:%F}"))
    upload(f"{profile_prefix}{profile.app_id}.json", msgspec.json.encode(profile))
    return Result(True, profile.duration_s or 0), profile


def _profile(job: MadeUpJob, run: JobRun, chance: random.Random) -> RunProfile:
    properties = sizing_properties(properties_of(run))
    size = size_of(Request(properties=properties))
    volume, stages, at = chance.lognormvariate(0, 0.06), list[Stage](), float(_PODS_S)
    pod_cpu, cpu_s, wait_s = [], 0.0, 0.0
    for step in job.steps:
        # The nodes are full, so tasks slow down when they want more CPU than their pod requests.
        running = min(size.cores, math.ceil(step.tasks / size.executors))
        slowdown = max(1, 1000 * step.cpu * running / size.cpu_millicores)
        stage = _stage(len(stages), step, volume, slowdown, at + step.after_s)
        at = stage.submitted_s + float(stage_seconds([stage], [size.executors * size.cores])[0])
        stages.append(msgspec.structs.replace(stage, completed_s=at))
        working_s = (stage.run_time_ms or 0) / 1000 / slowdown
        cpu_s, wait_s = cpu_s + working_s * step.cpu, wait_s + working_s * (slowdown - 1)
        pod_cpu.append((at, cpu_s, wait_s))
    task_ms = sum(stage.run_time_ms or 0 for stage in stages)
    peak = int((job.need_mib * math.sqrt(volume) + 0.15 * size.heap_mib) * MIB)
    return RunProfile(
        app_id=f"spark-{run['id']}",
        app_name=run["name"],
        spark_version="3.5.6",
        started_at=run["createdAt"],
        complete=True,
        outcome="succeeded",
        duration_s=at + 3,
        properties=properties,
        tuning={},
        reports=[NetReport(time_s=_PODS_S, what="ready")] if carries_plugin(run) else [],
        pod_cpu=pod_cpu if carries_plugin(run) else [],
        tasks_checked=True,
        tasks=sum(stage.tasks for stage in stages),
        executors_peak=size.executors,
        executor_run_time_ms=task_ms,
        gc_time_ms=task_ms // 40,
        input_bytes=stages[0].input_bytes,
        peak_cached_bytes=0,
        peak_heap_bytes=peak,
        peak_non_heap_rss_bytes=420 * MIB,
        executors=[Executor(id=str(n), cores=size.cores, added_s=_PODS_S) for n in range(size.executors)],
        stages=stages,
    )


def _stage(number: int, step: MadeUpStep, volume: float, slowdown: float, submitted_s: float) -> Stage:
    ms, each = 1000 * step.task_s * volume * slowdown, int(step.task_s * volume * 3 * MIB)
    shares = step.tasks - 1 + step.skew
    longest = SlowTask(ms=int(ms * step.skew), executor="0", read_bytes=int(each * step.skew))
    return Stage(
        id=number,
        name=step.name,
        parents=[number - 1][:number],
        planned_tasks=step.tasks,
        tasks=step.tasks,
        submitted_s=submitted_s,
        task_ms=[(ms * step.skew, 1), (ms, step.tasks - 1)][: step.tasks],
        run_time_ms=int(ms * shares),
        input_bytes=0 if number else int(each * shares),
        shuffle_read_bytes=int(each * shares) if number else 0,
        read_rows=int(each * shares) // 200,
        disk_spill_bytes=0,
        wasted_ms=0,
        slowest=[longest] if step.skew > 1 else [],
    )
