"""Data is persisted, and then used only once."""

from collections import defaultdict
from collections.abc import Iterator

from rightsizer.eventlog.profile import Stage
from rightsizer.findings.run import PricedRun, written_bytes
from rightsizer.findings.waste import SlowStage, shortened

_ROWS_PER_CPU_MS = 200
"""Spark doesn't time the filling of a cache. This is on the low side for rows with text."""
_MOST_OF_A_STAGE = 0.6


def missing_data(run: PricedRun) -> str | None:
    unknown = run.profile.tuning is None and run.profile.peak_cached_bytes != 0
    return "stages' persisted data" if unknown else None


def find(run: PricedRun) -> Iterator[SlowStage]:
    # In a run that stopped early, the second use may not have come yet.
    if (
        run.profile.outcome != "succeeded"
        or not run.profile.whole
        or "local_checkpoint" in run.profile.hazards
    ):
        return
    users: dict[int, list[Stage]] = defaultdict(list)
    for stage in run.stages:
        for rdd in stage.persisted:
            users[rdd].append(stage)
    for first, *later in users.values():
        # Adaptive execution fills a cache in a stage of its own, and reads it in the next.
        filled_apart = (
            len(later) == 1 and run.action_of(first) == run.action_of(later[0]) and not written_bytes(first)
        )
        if first.read_rows and (filled_apart or not later):
            lost_ms = min(
                first.read_rows / _ROWS_PER_CPU_MS * run.time_per_cpu_second(first),
                _MOST_OF_A_STAGE * first.work_ms,
            )
            evidence = f"It read {first.read_rows:,} rows into a cache that no other action used."
            yield SlowStage(
                first, evidence, "Remove the cache() or persist().", first, shortened(first, lost_ms)
            )
