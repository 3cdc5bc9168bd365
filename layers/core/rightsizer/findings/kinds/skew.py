"""A few tasks with far more data hold a stage open."""

from collections.abc import Iterator

from rightsizer.eventlog import tuning
from rightsizer.eventlog.profile import Stage
from rightsizer.findings.run import PricedRun, read_bytes, written_bytes
from rightsizer.findings.waste import SlowStage, spread
from rightsizer.findings.wording import seconds, size

_MORE_DATA, _MORE_TIME = 2, 1.8
"""A skewed task has this many times the mean data, and the mean time, of the other tasks."""
_LEAST_ROWS, _LEAST_BYTES = 1000, 2**20
_SALT = "salt the hot key, or handle null and default keys apart"


def missing_data(run: PricedRun) -> str | None:
    return None if any(stage.read_rows is not None for stage in run.stages) else "each task's data"


def find(run: PricedRun) -> Iterator[SlowStage]:
    for stage in run.stages:
        if excess := excess_data(stage):
            evidence = (
                f"The longest of {stage.succeeded_tasks:,} tasks took {seconds(stage.slowest[0].ms / 1000)}"
            )
            evidence += f", against a mean of {seconds(usual_ms(stage) / 1000)} for the rest, and {excess}."
            yield SlowStage(stage, evidence, _fix(run, stage), stage, spread(stage, run.slots_of(stage)))


def usual_ms(stage: Stage) -> float:
    """The mean of the tasks that don't stand out."""
    others = max(1, stage.succeeded_tasks - len(stage.slowest))
    return max(1, (stage.work_ms - sum(task.ms for task in stage.slowest)) / others)


def excess_data(stage: Stage) -> str | None:
    """How the longest task's data stands out, if it does."""
    slow, others = stage.slowest, stage.succeeded_tasks - len(stage.slowest)
    if not slow or others < 1 or slow[0].ms < _MORE_TIME * usual_ms(stage):
        return None
    for verb, total, each, least, show in (
        ("read", read_bytes(stage), [task.read_bytes for task in slow], _LEAST_BYTES, size),
        ("read", stage.read_rows or 0, [task.read_rows for task in slow], _LEAST_ROWS, "{:,.0f} rows".format),
        ("wrote", written_bytes(stage), [task.written_bytes for task in slow], _LEAST_BYTES, size),
    ):
        usual = max(0, total - sum(each)) / others
        # Twice the data does not explain twenty times the time.
        times = min(max(_MORE_DATA, (slow[0].ms / usual_ms(stage)) ** 0.5), _MORE_DATA**2)
        if each[0] >= max(least, usual * times):
            return f"{verb} {show(each[0])}, against {show(usual)}"
    return None


def _fix(run: PricedRun, stage: Stage) -> str:
    operators = " ".join(stage.operators)
    if not stage.shuffle_read_bytes:
        if "JDBC" in operators:
            return "Choose a partitionColumn whose values are evenly spread, with its true bounds."
        return "The source is uneven. Split its largest files or row groups, or repartition after reading."
    if "Window" in operators:
        return "One window partition is far larger than the rest. Add a column to its key, or filter it out."
    if "Join" not in operators:
        return f"Repartition by a key with more, evener values, or {_SALT}."
    if run.adaptive is False:
        return f"Set {tuning.ADAPTIVE}=true, which splits a join's large partitions, or {_SALT}."
    if run.setting(tuning.SKEW_JOIN) == "false":
        return f"Set {tuning.SKEW_JOIN}=true, or {_SALT}."
    return (
        "Adaptive execution did not even out this join. Broadcast its smaller side, lower "
        f"spark.sql.adaptive.skewJoin.skewedPartitionThresholdInBytes, or {_SALT}."
    )
