"""What Spot has lately been like on a cluster, from the runs of all its jobs."""

import math
from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime, timedelta
from itertools import takewhile
from typing import NamedTuple

from msgspec import Struct

from rightsizer.sizing.records import SpotUse

SAMPLES, SAMPLES_KEPT = 200, timedelta(days=14)
"""The runs that count. Older ones lapse, so that a cluster that everyone has left is tried again."""
PRIOR_HOURS = 24
"""The estimate starts from one total loss in this time."""
PRIOR_RUNS = 10
"""And from this many runs that found room."""
SHORTEST_WARNING = timedelta(hours=1)
"""In a public trace, a pool that was lost stayed away for about 25 minutes."""
WAITS_TO_STOP, STOPPED_FOR = 2, timedelta(days=30)
"""After so many runs in a row with no Spot pod, a job's own pods may fit no Spot node. Each try is late."""


class Sample(Struct, frozen=True):
    ended_at: datetime
    use: SpotUse
    job: str = ""


class Conditions(NamedTuple):
    """The figures move in steps, so that advice which was worked out for them stays good for a while."""

    hours_between_losses: float = PRIOR_HOURS
    chance_of_no_room: float = 0
    warned_until: datetime | None = None


def gets_no_pods(uses: Sequence[SpotUse]) -> bool:
    """`uses` are one job's, newest first."""
    return sum(use.no_room and not use.seconds for use in uses[:WAITS_TO_STOP]) == WAITS_TO_STOP


def conditions_from(samples: Sequence[Sample], now: datetime) -> Conditions:
    """`samples` are newest first."""
    samples = [each for each in samples[:SAMPLES] if now - each.ended_at < SAMPLES_KEPT]
    by_job = defaultdict(list)
    for each in samples:
        by_job[each.job].append(each.use)
    # Such a job stays off Spot by itself, and its waits say nothing of the room for other jobs' pods.
    stopped = {job for job, own in by_job.items() if job and gets_no_pods(own)}
    samples = [each for each in samples if each.use.seconds or each.job not in stopped]
    uses = [each.use for each in samples]
    hours = (PRIOR_HOURS + sum(use.seconds for use in uses) / 3600) / (1 + sum(use.losses for use in uses))
    no_room = sum(use.no_room for use in uses) / (PRIOR_RUNS + len(uses))
    until = max((each.ended_at + SHORTEST_WARNING for each in samples if each.use.disrupted), default=now)
    # Trouble that goes on, as with a selector that fits no node, is avoided for as long as it has lasted.
    if streak := list(takewhile(lambda each: each.use.disrupted, samples)):
        until = max(until, streak[0].ended_at + (streak[0].ended_at - streak[-1].ended_at))
    steps = round(2 * math.log2(hours / PRIOR_HOURS))
    return Conditions(
        PRIOR_HOURS * 2 ** (steps / 2), round(20 * no_room) / 20, until if until > now else None
    )
