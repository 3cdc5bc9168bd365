"""rightsizer profile: what a run used."""

import click

from rightsizer.eventlog.document import schema
from rightsizer.eventlog.profile import RunProfile, Stage
from rightsizer.spark.causes import CAUSES, Cause
from rightsizer_tools.logs import load_profiles
from rightsizer_tools.terminal import json_option, out, print_json, print_table, printable

_STAGES_SHOWN = 8
_NO_CAUSE = "; put the driver's output beside it, as <log>.stderr and <log>.stdout"


def _print_schema(context: click.Context, _: click.Parameter, wanted: bool) -> None:
    if wanted:
        print_json(schema())
        context.exit()


@click.command()
@click.argument("logs", metavar="LOG...", nargs=-1, required=True)
@json_option
@click.option(
    "--schema",
    is_flag=True,
    is_eager=True,
    expose_value=False,
    callback=_print_schema,
    help="Print the profile's JSON schema.",
)
def command(logs: tuple[str, ...], as_json: bool) -> None:
    """Show what a run used, and how it ended.

    LOG is an event log, a rolling-log folder, a zip, a folder of logs or an s3:// URI.
    With --json, one application gives one object, and several give a list.
    """
    profiles = load_profiles(logs)
    if as_json:
        print_json(profiles[0] if len(profiles) == 1 else profiles)
    elif len(profiles) == 1:
        _print_run(profiles[0])
    else:
        _print_runs(profiles)


def _print_runs(runs: list[RunProfile]) -> None:
    print_table(
        ["Application", "Started (UTC)", "Outcome", "Duration", "Peak heap"],
        [
            [
                run.app_name or run.app_id or "unknown",
                f"{run.started_at:%Y-%m-%d %H:%M}" if run.started_at else "unknown",
                run.outcome + (f": {run.failure}" if run.failure else "") + ("" if run.whole else "*"),
                _time(run.duration_s),
                _bytes(run.peak_heap_bytes),
            ]
            for run in runs
        ],
    )
    if not all(run.whole for run in runs):
        out.print("* The log is unfinished or damaged.")


def _print_run(run: RunProfile) -> None:
    setting = run.properties.get
    gaps = run.damage + ([] if run.complete else ["it stops before the application's end"])
    survived = [_described(cause) for cause in run.trouble if cause != run.failure]
    failed = sum(stage.failed_tasks for stage in run.stages)
    cache = _bytes(run.peak_cached_bytes)
    if run.peak_cached_bytes is None and run.estimated_cached_bytes:
        cache = f"about {_bytes(run.estimated_cached_bytes)}"
    lines = {
        "Application": f"{run.app_name or 'unknown'} ({run.app_id or 'no id'})"
        + (f", attempt {run.attempt}" if run.attempt else ""),
        "Spark": run.spark_version or "unknown",
        "Started": f"{run.started_at:%Y-%m-%d %H:%M:%S %Z}" if run.started_at else "unknown",
        "Outcome": run.outcome + (f": {_described(run.failure)} ({run.failure})" if run.failure else ""),
        "Also seen": "; ".join(survived),
        "Partial log": "; ".join(gaps),
        "Duration": _time(run.duration_s),
        "Executors": f"{run.executors_peak} at most; cores {setting('spark.executor.cores', 'not set')}, "
        f"heap {setting('spark.executor.memory', 'not set')}",
        "Tasks": f"{run.tasks:,} in {len(run.stages):,} stages" + (f", {failed:,} failed" if failed else ""),
        "Task time": f"{_time(run.executor_run_time_ms, 1000)}; CPU {_time(run.cpu_time_ms, 1000)}, "
        f"GC {_time(run.gc_time_ms, 1000)}",
        "Data": f"input {_bytes(run.input_bytes)}, shuffle {_bytes(run.shuffle_write_bytes)}, "
        f"spill {_bytes(run.disk_spill_bytes)}, cache {cache}"
        + (" (did not fit)" if run.cache_evicted else ""),
        "Executor peak": f"heap {_bytes(run.peak_heap_bytes)}, RSS {_bytes(run.peak_rss_bytes)}",
        "Driver peak": f"heap {_bytes(run.driver_peak_heap_bytes)}, RSS {_bytes(run.driver_peak_rss_bytes)}",
    }
    for label, text in lines.items():
        if text:
            out.print(f"{label:14}{printable(text)}", soft_wrap=True)
    if run.stages:
        heaviest = sorted(run.stages, key=lambda stage: -(stage.run_time_ms or 0))[:_STAGES_SHOWN]
        columns = ["Stage", "Tasks", "Task time", "Median", "Longest", "Input", "Shuffle", "Spill"]
        out.print()
        print_table(columns, map(_stage_row, heaviest), title="Heaviest stages")
        out.print("Median and longest include a task's start-up, which task time leaves out.")
    if run.peak_heap_bytes is None and run.tasks:
        out.print("To measure memory, run with:")
        out.print("  --conf spark.eventLog.logStageExecutorMetrics=true")
        out.print("  --conf spark.executor.processTreeMetrics.enabled=true")


def _stage_row(stage: Stage) -> list[object]:
    return [
        f"{stage.id}.{stage.attempt}" if stage.attempt else stage.id,
        f"{stage.tasks:,}",
        _time(stage.run_time_ms, 1000),
        _time(stage.median_ms if stage.task_ms else None, 1000),
        _time(stage.task_ms[0][0] if stage.task_ms else None, 1000),
        _bytes(stage.input_bytes),
        _bytes(stage.shuffle_write_bytes),
        _bytes(stage.disk_spill_bytes),
    ]


def _time(amount: float | None, per_second: int = 1) -> str:
    if amount is None:
        return "unknown"
    seconds = amount / per_second
    if seconds < 120:
        return f"{seconds:.1f} s" if seconds >= 1 else f"{seconds * 1000:.0f} ms"
    return f"{seconds / 60:.1f} min" if seconds < 7200 else f"{seconds / 3600:,.1f} h"


def _bytes(amount: int | None) -> str:
    if amount is None:
        return "unknown"
    power = min(4, max(0, amount.bit_length() - 1) // 10)
    return f"{amount / 1024**power:,.{min(power, 1)}f} {('B', 'KiB', 'MiB', 'GiB', 'TiB')[power]}"


def _described(cause: Cause) -> str:
    return CAUSES[cause].description + (_NO_CAUSE if cause == "unknown" else "")
