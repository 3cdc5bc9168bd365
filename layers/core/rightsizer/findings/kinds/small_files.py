"""Many tiny files are listed, read or written, or tasks are too short to be worth starting."""

from collections.abc import Iterator

from rightsizer.eventlog import tuning
from rightsizer.eventlog.profile import Stage
from rightsizer.findings.run import Gap, PricedRun, launch_ms, read_bytes, written_bytes
from rightsizer.findings.waste import IdleTime, SlowStage, Waste, shortened
from rightsizer.findings.wording import seconds, size

_MANY, _SMALL_BYTES = 50, 2 * 2**20
_SHORT_TASK_MS = 500
_BYTES_PER_MS, _ROWS_PER_MS = 20_000, 2000
"""A slot's throughput when it has no overhead."""
_FILE_MS, _TASK_MS, _PYTHON_TASK_MS = 100, 30, 100
"""The most time that is attributed to opening one file, and to setting up one task."""
_LISTING_S, _COMMIT_S = 0.002, 0.02
"""The most of the driver's time that is attributed to one file."""
_COMPACT = "Compact the source into files of 100 MiB or more, or read fewer of its partitions."
_FEWER = "Repartition by the partition columns before the write, or partition the table less finely."


def missing_data(run: PricedRun) -> str | None:
    return None if any(stage.run_time_ms is not None for stage in run.stages) else "tasks' metrics"


def find(run: PricedRun) -> Iterator[Waste]:
    before = {gap.after.id: gap for gap in run.gaps if gap.after}
    after = {gap.before.id: gap for gap in run.gaps if gap.before}
    listings: list[Stage] = []
    for stage in run.stages:
        if stage.job in run.jobs and run.jobs[stage.job].listing:
            listings.append(stage)
        elif _small(files := stage.files_written or 0, stage.output_bytes):
            evidence = f"It wrote {files:,} files of {size((stage.output_bytes or 0) / files)} on average."
            yield _without(stage, files * _FILE_MS, evidence, _FEWER)
            yield from _in_driver(run, after.get(stage.id), files * _COMMIT_S, Waste(stage, evidence, _FEWER))
        elif _small(files := stage.files_read or 0, stage.input_bytes):
            evidence = (
                f"It read {files:,} files, and {size((stage.input_bytes or 0) / files)} of each on average."
            )
            yield _without(stage, files * _FILE_MS, evidence, _COMPACT)
            yield from _in_driver(
                run, before.get(stage.id), files * _LISTING_S, Waste(stage, evidence, _COMPACT)
            )
            # A listing has a task for each folder, and comes before its source's scan.
            if listings and listings[-1].succeeded_tasks <= files and stage.id - listings[-1].id <= 3:
                yield SlowStage(stage, evidence, _COMPACT, listings.pop(), [(0, 1)])
        elif tiny := _tiny_tasks(run, stage):
            yield tiny
    for stage in listings:
        evidence = f"Listing a source's folders took {stage.succeeded_tasks:,} tasks."
        fix = "Name the partitions that are needed, or read through a catalog or a table format."
        yield SlowStage(stage, evidence, fix, stage, [(0, 1)])


def _small(files: int, total_bytes: int | None) -> bool:
    return files >= _MANY and (total_bytes or 0) < _SMALL_BYTES * files


def _tiny_tasks(run: PricedRun, stage: Stage) -> SlowStage | None:
    tasks, slots = stage.succeeded_tasks, run.slots_of(stage)
    if tasks < 3 * slots or stage.work_ms > _SHORT_TASK_MS * tasks or not _small(tasks, read_bytes(stage)):
        return None
    evidence = f"{tasks:,} tasks took {seconds(stage.work_ms / tasks / 1000)} each, on {slots:,} slots"
    evidence += f", and read {size(read_bytes(stage) / tasks)} each." if read_bytes(stage) else "."
    in_python = run.profile.python and run.query_of(stage) is None
    most_ms = launch_ms(stage) + tasks * (_PYTHON_TASK_MS if in_python else _TASK_MS)
    # Overhead is in every task, so a few long ones say nothing of it.
    most_ms = min(most_ms, tasks * stage.median_ms - _useful_ms(stage))
    fix = f"Use about {slots:,} partitions here"
    if stage.input_bytes:
        fix += ": coalesce after reading, or compact the source"
    elif stage.shuffle_read_bytes and run.query_of(stage) is not None:
        if run.adaptive is False or run.setting(tuning.COALESCE) == "false":
            off = tuning.COALESCE if run.adaptive else tuning.ADAPTIVE
            fix += f": lower {tuning.SHUFFLE_PARTITIONS}, or set {off}=true"
        else:
            fix += ": look for a repartition with a fixed number"
    return _without(stage, most_ms, evidence, f"{fix}.", needed=slots / tasks)


def _useful_ms(stage: Stage) -> float:
    return (read_bytes(stage) + written_bytes(stage)) / _BYTES_PER_MS + (stage.read_rows or 0) / _ROWS_PER_MS


def _without(stage: Stage, most_ms: float, evidence: str, fix: str, needed: float = 0) -> SlowStage:
    """The overhead is the time that the stage's data doesn't account for."""
    overhead_ms = max(0, min(most_ms, stage.work_ms - _useful_ms(stage)))
    return SlowStage(stage, evidence, fix, stage, shortened(stage, overhead_ms * (1 - needed)))


def _in_driver(run: PricedRun, gap: Gap | None, most_s: float, like: Waste) -> Iterator[IdleTime]:
    if gap:
        span = max(gap.start_s, gap.end_s - most_s), gap.end_s
        yield IdleTime(like.place, like.evidence, like.fix, span, run.cost(*span))
