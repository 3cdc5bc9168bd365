"""The driver is paid for while its stages wait for a first executor."""

from collections.abc import Iterator

from rightsizer.findings.run import PricedRun
from rightsizer.findings.steps import merged
from rightsizer.findings.waste import IdleTime
from rightsizer.findings.wording import seconds

_QUICK_START_S = 10
"""A pod on a ready node, with its image there."""


def find(run: PricedRun) -> Iterator[IdleTime]:
    lifetimes = merged(map(run.lifetime_of, run.profile.executors))
    stages = iter(sorted(run.stages, key=lambda stage: stage.submitted_s))
    stage = next(stages, None)
    for empty_s, arrived_s in zip(
        [0, *(end for _, end in lifetimes)], (start for start, _ in lifetimes), strict=False
    ):
        while stage and run.span_of(stage)[1] <= arrived_s:
            stage = next(stages, None)
        if stage and (waited_s := arrived_s - max(empty_s, stage.submitted_s)) > _QUICK_START_S:
            span = arrived_s - waited_s + _QUICK_START_S, arrived_s
            fix = "Keep nodes ready for the run, with `rightsizer prewarm`, or use a smaller image."
            if empty_s and run.dynamic:
                fix = "Set spark.dynamicAllocation.minExecutors to 1, or raise executorIdleTimeout."
            evidence = f"It waited {seconds(waited_s)} with no executor."
            yield IdleTime(stage, evidence, fix, span, run.cost(*span))
