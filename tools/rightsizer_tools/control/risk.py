"""Whether a job's next run is denied memory that it has needed, for `pin` and the pages to warn of."""

from rightsizer.sizing.policy import Policy
from rightsizer.sizing.records import Decision, Run
from rightsizer.spark.properties import spelled


def why_it_may_fail(advice: Decision, last: Run, policy: Policy) -> str | None:
    # A decision says nothing of a pin on the driver, or of any pin before the job has `min_runs` runs.
    peaks = {
        "an executor's heap": (policy.pins.heap, last.usage and last.usage.peak_heap_mib),
        "the driver's heap": (policy.pins.driver_heap, last.usage and last.usage.driver_peak_heap_mib),
    }
    for heap, (pinned, peak) in peaks.items():
        if pinned and peak and pinned < peak:
            return f"{heap} is pinned at {spelled(pinned)}, and it reached {peak:,} MiB in the last run"
    if "may fail" in advice.codes:
        limits = "pins" if "pin" in advice.codes else "limits"
        return f"its {limits} leave it less memory than its runs show to be safe"
    return None
