"""The simulated fleet: two jobs on each of twelve public stage graphs, with 90 days of public volumes."""

import csv
from datetime import UTC, datetime, timedelta
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from benchmarks.sizing.memory import Appetite
from benchmarks.sizing.simulator import SimulatedJob
from benchmarks.sizing.stages import Floats, Graph, graph_of
from rightsizer_tools.logs import load_profiles

DAYS = 90
TUNING_LOGS = (
    "nvidia-spark-rapids-tools/nds_q72_dataproc_2_2.zstd",
    "sync-spark-log-parser/databricks.zip",
    "nvidia-spark-rapids-tools/rp_sql_eventlog.zstd",
    "nvidia-spark-rapids-tools/db_sim_eventlog",
    "nvidia-spark-rapids-tools/xgboost_eventlog.zstd",
    "nvidia-spark-rapids-tools/nds_q66_gpu.zstd",
    "nvidia-spark-rapids-tools/multiple_attempts/attempt_1_eventlog.zstd",
    "kubeflow-mcp-shs/eventlog_v2_spark-110be3a8424d4a2789cb88134418217b",
)
HELD_OUT_LOGS = (
    "nvidia-spark-rapids-tools/nds_q88_photon_db_13_3.zstd",
    "nvidia-spark-rapids-tools/db_subExecution_id.zstd",
    "nvidia-spark-rapids-tools/pandas_execs_eventlog.zstd",
    "nvidia-spark-rapids-tools/cluster_information/eventlog_4nodes_8cores_dynamic_alloc.zstd",
)
TRACES = ("nyc_taxi_daily.csv", "wikipedia_R_pageviews_daily.csv")
LONGEST_PAUSE_S = 5
"""Logs from a shell or a notebook include the time that somebody spent typing."""


def fleet(public: Path, held_out: bool, most: int | None = None) -> list[SimulatedJob]:
    logs = HELD_OUT_LOGS if held_out else TUNING_LOGS
    traces = [read_trace(public / "traces/daily" / name) for name in TRACES]
    plan = [(log, copy) for copy in range(2) for log in logs][:most]
    graphs = {
        log: graph_of(load_profiles([str(public / "eventlogs" / log)])[0], LONGEST_PAUSE_S)
        for log in dict(plan)
    }
    jobs = []
    for index, (log, copy) in enumerate(plan):
        name = f"{Path(log).stem[:16]}-{copy}"
        seed = index + (1000 if held_out else 0)
        jobs.append(draw_job(name, graphs[log], traces[(index + copy) % 2], seed))
    return jobs


def read_trace(path: Path) -> dict[datetime, float]:
    with path.open() as file:
        rows = list(csv.DictReader(file))
    return {datetime.fromisoformat(row["timestamp"]).replace(tzinfo=UTC): float(row["value"]) for row in rows}


def draw_job(
    name: str, graph: Graph, trace: dict[datetime, float], seed: int, days: int = DAYS
) -> SimulatedJob:
    random = np.random.default_rng(seed)
    dates, volume = _draw_volumes(trace, days, random)
    change_day = int(random.integers(days // 3, 2 * days // 3))
    changed = np.arange(days) >= change_day

    # More input gives a scan more tasks. Behind a shuffle the tasks stay as many, and grow.
    scans = np.array([[not stage.parents and stage.tasks >= 8] for stage in graph.stages])
    tasks = np.where(scans, np.ceil(graph.tasks * volume), graph.tasks)
    work = np.where(scans, 1, volume ** random.uniform(0.8, 1.15))
    work = work * _production_scale(graph, random)
    work *= np.where(changed, random.uniform(0.7, 1.6) * random.lognormal(0, 0.2, (len(tasks), 1)), 1)
    work *= random.lognormal(0, random.uniform(0.03, 0.1), days) * random.lognormal(0, 0.08, work.shape)

    python = random.random() < 0.25
    return SimulatedJob(
        name=name,
        graph=graph,
        dates=dates,
        volume=volume,
        measured=random.random() < 0.5,
        python=python,
        change_day=change_day,
        tasks=tasks,
        work=work,
        appetite=_draw_appetite(volume, changed, python, random),
        driver_mib=random.uniform(400, 1500),
        start_up_s=random.lognormal(np.log(25), 0.25, days),
        peak_noise=random.lognormal(0, 0.12, days),
    )


def _production_scale(graph: Graph, random: np.random.Generator) -> float:
    """The public logs are short. Tasks are stretched until a run holds 1 to 10 core-hours."""
    core_s = float((graph.tasks * graph.mean_s).sum())
    return max(1.0, 3600 * 10 ** random.random() / core_s)


def _draw_volumes(
    trace: dict[datetime, float], days: int, random: np.random.Generator
) -> tuple[list[datetime], Floats]:
    known = sorted(trace)
    first = known[random.integers(len(known) - days)]
    dates = [first + timedelta(days=day) for day in range(days)]
    volume = np.interp(
        [date.timestamp() for date in dates],
        [date.timestamp() for date in known],
        [trace[date] for date in known],
    )
    volume /= np.median(volume)
    if random.random() < 0.25:  # neither trace has a month end
        volume *= [2 if (date + timedelta(days=1)).day == 1 else 1 for date in dates]
    return dates, volume


def _draw_appetite(
    volume: Floats, changed: NDArray[np.bool], python: bool, random: np.random.Generator
) -> Appetite:
    code = np.where(changed, random.uniform(0.7, 1.8), 1)
    noise = random.lognormal(0, 0.04, len(volume))
    task_mib = np.exp(random.uniform(np.log(60), np.log(1200)))
    cache_mib = random.uniform(2048, 16384) if random.random() < 0.3 else 0
    return Appetite(
        fixed_mib=random.uniform(350, 900),
        task_mib=task_mib * volume ** random.uniform(0.3, 1) * code * noise,
        sort_mib=np.exp(random.uniform(np.log(50), np.log(800))) * volume,
        cache_mib=cache_mib * volume,
        recompute=random.uniform(0.5, 3),
        visible=random.uniform(0.35, 0.8),
        garbage=random.uniform(0.12, 0.33),
        native_mib=random.uniform(500, 1000) if python else random.uniform(220, 380),
    )
