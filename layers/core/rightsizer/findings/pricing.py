"""What shorter stages would save, by replaying them on the slots that the run had."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Sequence

from msgspec.structs import replace

from rightsizer.eventlog.profile import Stage
from rightsizer.findings.run import PricedRun
from rightsizer.findings.steps import merged
from rightsizer.findings.waste import SlowStage, TaskTimes
from rightsizer.replay.stage_time import stage_seconds

_MOST_TIME_OVER_REPLAY = 1.3
"""A stage that took longer than this times its replay was waiting for something that no fix here changes."""


def saving_alone(run: PricedRun, slow: SlowStage) -> float:
    """In dollars, roughly, as if no other stage ran beside it."""
    span = run.span_of(slow.stage)
    slots = run.slots(*span)

    def length(times: TaskTimes) -> float:
        return max(1, sum(ms * tasks for ms, tasks in times) / slots, *(ms for ms, _ in times)) / 1000

    before = length(slow.ran or slow.stage.task_ms)
    return _saving(run.cost(*span), span[1] - span[0], before, length(slow.fixed))


def saving_together(run: PricedRun, slows: Sequence[SlowStage]) -> float:
    """In dollars. A stage that hides behind a longer one saves nothing."""
    changes = {(slow.stage.id, slow.stage.attempt): slow for slow in slows}
    busy_periods = merged(map(run.span_of, run.profile.stages))
    starts = [start for start, _ in busy_periods]
    members: dict[int, list[Stage]] = defaultdict(list)
    for stage in run.profile.stages:
        members[bisect_right(starts, stage.submitted_s) - 1].append(stage)
    by_slots: dict[int, list[int]] = defaultdict(list)
    for period in sorted({bisect_right(starts, slow.stage.submitted_s) - 1 for slow in slows}):
        by_slots[run.slots(*busy_periods[period])].append(period)
    saved = 0.0
    for slots, touched in by_slots.items():
        ran, fixed = [], []
        for stage in (stage for period in touched for stage in members[period]):
            slow = changes.get((stage.id, stage.attempt))
            ran.append(replace(stage, task_ms=slow.ran) if slow and slow.ran else stage)
            fixed.append(replace(stage, task_ms=slow.fixed) if slow else stage)
        saved += _saving(
            sum(run.cost(*busy_periods[period]) for period in touched),
            sum(busy_periods[period][1] - busy_periods[period][0] for period in touched),
            float(stage_seconds(ran, [slots])[0]),
            float(stage_seconds(fixed, [slots])[0]),
        )
    return saved


def _saving(dollars: float, real_s: float, before_s: float, after_s: float) -> float:
    if not real_s or before_s <= after_s:
        return 0
    return dollars * min(1, _MOST_TIME_OVER_REPLAY * before_s / real_s) * (1 - after_s / before_s)
