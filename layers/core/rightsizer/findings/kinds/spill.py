"""Tasks hold more than fits in their memory, and spend time writing it to disk and reading it back."""

import math
from collections.abc import Iterator

from rightsizer.eventlog import tuning
from rightsizer.eventlog.profile import Stage
from rightsizer.findings.kinds.skew import excess_data
from rightsizer.findings.run import PricedRun
from rightsizer.findings.waste import SlowStage, shortened
from rightsizer.findings.wording import size

_BYTES_PER_CPU_MS = 50_000
"""Spark doesn't time its spills. Real sorts, joins and aggregates spilled 30 to 75 MB a CPU second."""
_MOST_OF_A_STAGE = 0.5


def missing_data(run: PricedRun) -> str | None:
    return None if any(stage.disk_spill_bytes is not None for stage in run.stages) else "tasks' metrics"


def find(run: PricedRun) -> Iterator[SlowStage]:
    for stage in run.stages:
        # More partitions don't split a hot key.
        if (spilled := stage.disk_spill_bytes) and not excess_data(stage):
            lost_ms = min(
                spilled / _BYTES_PER_CPU_MS * run.time_per_cpu_second(stage), _MOST_OF_A_STAGE * stage.work_ms
            )
            evidence = f"{stage.succeeded_tasks:,} tasks spilled {size(spilled)} to disk"
            evidence += (
                f", or {size(stage.memory_spill_bytes)} in memory." if stage.memory_spill_bytes else "."
            )
            yield SlowStage(stage, evidence, _fix(run, stage), stage, shortened(stage, lost_ms))


def _fix(run: PricedRun, stage: Stage) -> str:
    tasks = stage.succeeded_tasks
    over = (stage.memory_spill_bytes or 0) / tasks / (stage.peak_task_memory_bytes or math.inf)
    fix = f"Use about {tasks * min(64, max(2, math.ceil(1.5 * (1 + over)))):,} partitions"
    if not stage.shuffle_read_bytes:
        return f"{fix}: lower spark.sql.files.maxPartitionBytes, or repartition after reading."
    if run.query_of(stage) is None:
        return f"{fix}: pass numPartitions to the shuffle."
    fix += f": raise {tuning.SHUFFLE_PARTITIONS}, or the number given to repartition"
    if run.adaptive and run.setting(tuning.COALESCE) != "false":
        fix += ", and lower spark.sql.adaptive.advisoryPartitionSizeInBytes so that they aren't merged again"
    return f"{fix}."
