"""Dynamic allocation keeps idle executors, because they hold shuffle files or cached data."""

import re
from collections.abc import Iterator

from rightsizer.eventlog import tuning
from rightsizer.findings.run import PricedRun
from rightsizer.findings.waste import IdleTime
from rightsizer.findings.wording import counted, seconds
from rightsizer.spark.properties import DYNAMIC

_UNITS_S = {"ms": 0.001, "s": 1, "": 1, "m": 60, "min": 60, "h": 3600, "d": 86_400}
_SLACK_S = 20
"""A cluster can take this long to remove an executor that was released."""


def missing_data(run: PricedRun) -> str | None:
    known = any(executor.last_task_s is not None for executor in run.profile.executors)
    return "executors' last tasks" if run.dynamic and not known else None


def find(run: PricedRun) -> Iterator[IdleTime]:
    served = run.setting(tuning.SHUFFLE_SERVICE) == "true"
    if not run.dynamic or (served and run.profile.peak_cached_bytes == 0):
        return
    properties = run.profile.properties
    timeout = re.fullmatch(
        r"(\d{1,9})(ms|s|min|m|h|d|)", properties.get(DYNAMIC + "executorIdleTimeout", "").strip()
    )
    timeout_s = int(timeout[1]) * _UNITS_S[timeout[2]] if timeout else 60
    least = re.fullmatch(r"\d{1,9}", properties.get(DYNAMIC + "minExecutors", "").strip())
    # `minExecutors` explains the executors that stayed longest, so they don't count.
    by_leaving = sorted(
        run.profile.executors, key=lambda each: (run.lifetime_of(each)[1], each.last_task_s or 0)
    )
    pinned = [
        (each.cores, each.last_task_s + timeout_s, run.lifetime_of(each)[1])
        for each in by_leaving[: max(0, len(by_leaving) - int(least[0] if least else 0))]
        if each.last_task_s is not None and run.lifetime_of(each)[1] > each.last_task_s + timeout_s + _SLACK_S
    ]
    longest_s = max((end_s - start_s for _, start_s, end_s in pinned), default=0)
    evidence = (
        f"{counted(len(pinned), 'idle executor')} stayed up to {seconds(longest_s)} past the idle time-out."
    )
    fix = f"They hold shuffle files. Let shaping move those, or set {DYNAMIC}shuffleTracking.timeout"
    if run.profile.peak_cached_bytes != 0:
        fix = fix.replace("files.", "files or cached data.") + ", and unpersist what is no longer needed"
    for cores, start_s, end_s in pinned:
        yield IdleTime(
            "executors", evidence, f"{fix}.", (start_s, end_s), run.core_rate * cores * (end_s - start_s)
        )
