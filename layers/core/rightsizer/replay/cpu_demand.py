"""How much CPU a busy task slot uses in each part of a run, from the plugin's reports on whole pods.

The log's own task CPU time leaves out Python, garbage collection and the serving of shuffles.
"""

import math
from collections import defaultdict

from rightsizer.eventlog.profile import RunProfile

STEP = 0.02
"""Demands are rounded up to this fraction of a core, so that a run's record stays small."""
SHORTEST_PART = 0.02
"""A part that is a smaller share of the run is joined to the next, since reports lag their stages."""


def cpu_demand(profile: RunProfile) -> list[tuple[float, float]]:
    """Pairs of cores per busy slot, and the share of the time in stages that had this demand."""
    spans = [
        (stage.submitted_s, stage.completed_s, stage.work_ms / 1000)
        for stage in profile.stages
        if stage.completed_s and stage.completed_s > stage.submitted_s
    ]
    all_task_s, all_s = sum(task_s for *_, task_s in spans), sum(end - start for start, end, _ in spans)
    if not (profile.pod_cpu and all_task_s):
        return []
    shares: dict[float, float] = defaultdict(float)
    since_s, cpu_before, wait_before = 0.0, 0.0, 0.0
    for time_s, cpu_s, wait_s in profile.pod_cpu:
        overlaps = [
            (max(0, min(end, time_s) - max(start, since_s)), work / (end - start))
            for start, end, work in spans
        ]
        task_s = sum(seconds * busy for seconds, busy in overlaps)
        # A narrow stage has little of the tasks' time and much of the run's, and a wide one the reverse.
        share = max(task_s / all_task_s, sum(seconds for seconds, _ in overlaps) / all_s)
        if share < SHORTEST_PART or not task_s:
            continue
        # Tasks that waited for a CPU would have used the same amount in less time.
        used, unhindered_s = max(0, cpu_s - cpu_before), task_s - max(0, wait_s - wait_before)
        demand = used / max(unhindered_s, min(used, task_s), 1e-3)
        shares[round(math.ceil(demand / STEP - 1e-6) * STEP, 2)] += share
        since_s, cpu_before, wait_before = time_s, cpu_s, wait_s
    # What no report covers may have been bound by CPU.
    if (unreported := 1 - sum(shares.values())) > SHORTEST_PART:
        shares[1.0] += unreported
    return sorted((demand, round(share, 3)) for demand, share in shares.items())
