"""A long stage has fewer tasks than the run has slots."""

from collections.abc import Iterator

from rightsizer.eventlog import tuning
from rightsizer.eventlog.profile import Stage
from rightsizer.findings.kinds.skew import excess_data
from rightsizer.findings.run import PricedRun, read_bytes, written_bytes
from rightsizer.findings.waste import SlowStage, spread
from rightsizer.findings.wording import counted, seconds

_MOST_USED = 0.75
_WARM_UP_MS, _SET_UP_MS = 3000, 500
"""The set-up time allowed to a task with almost no data: on a cold JVM, and in code that has run before."""
_SOME_ROWS, _SOME_BYTES = 10_000, 2**20


def find(run: PricedRun) -> Iterator[SlowStage]:
    warm: set[tuple[str, ...]] = set()
    for stage in run.stages:
        # Reading a footer, as Spark does for a schema, counts as no data and can't be divided.
        cold = (code := (stage.name, *stage.operators)) not in warm or not read_bytes(stage)
        warm.add(code)
        tasks, slots = stage.succeeded_tasks, run.slots_of(stage)
        # A later attempt runs only the partitions that are missing.
        if tasks > _MOST_USED * slots or stage.attempt or excess_data(stage):
            continue
        has_data = (stage.read_rows or 0) >= _SOME_ROWS * tasks or (
            read_bytes(stage) + written_bytes(stage) >= _SOME_BYTES * tasks
        )
        evidence = (
            f"{counted(tasks, 'task')} ran for {seconds(stage.task_ms[0][0] / 1000)} on {slots:,} slots."
        )
        fixed = spread(stage, slots, 0 if has_data else _WARM_UP_MS if cold else _SET_UP_MS)
        yield SlowStage(stage, evidence, _fix(run, stage, tasks, slots), stage, fixed)


def _fix(run: PricedRun, stage: Stage, tasks: int, slots: int) -> str:
    operators = " ".join(stage.operators)
    if "Coalesce" in operators:
        return "coalesce narrows all the work before it. Use repartition, or keep more partitions."
    if "JDBC" in operators:
        return "Give the JDBC read a partitionColumn, its bounds and numPartitions, if the database allows."
    if "Window" in operators and tasks == 1:
        return "A window with no partitionBy runs in one task. Give it a key."
    if not (stage.shuffle_read_bytes or stage.parents):
        if stage.persisted:
            return f"The persisted data has too few partitions. Repartition it to at least {slots:,} first."
        if stage.input_bytes:
            return (
                "The source has too few splits. If it is gzip, or Parquet with large row groups, write more "
                "files. Otherwise lower spark.sql.files.maxPartitionBytes, or repartition after reading."
            )
        return f"Give the source at least {slots:,} partitions, or repartition it."
    fix = f"Repartition to at least {slots:,}"
    if run.query_of(stage) is None:
        return f"{fix}, or pass numPartitions to the shuffle."
    stated = run.setting(tuning.SHUFFLE_PARTITIONS) or "200"
    if run.profile.tuning is not None and stated.isdecimal() and int(stated) < slots:
        return f"{fix}, or raise {tuning.SHUFFLE_PARTITIONS} from {stated}."
    if run.adaptive and run.setting(tuning.COALESCE) != "false":
        return (
            f"{fix}. If adaptive execution merged the partitions, lower spark.sql.adaptive."
            "advisoryPartitionSizeInBytes and coalescePartitions.minPartitionSize."
        )
    return f"{fix}, and look for a repartition or a limit that narrows it."
