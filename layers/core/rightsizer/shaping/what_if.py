"""What shaping would have done to a run that has already happened."""

import statistics
from collections.abc import Sequence
from typing import NamedTuple

from msgspec.structs import replace

from rightsizer.eventlog.job_key import job_key
from rightsizer.eventlog.profile import RunProfile
from rightsizer.replay.simulation import ExecutorTimeline, RunReplay
from rightsizer.shaping.briefing import Briefing
from rightsizer.shaping.history import DELAY_SHARE, brief, obstacle_in, usable
from rightsizer.shaping.release import Shaper
from rightsizer.spark.size import Request, size_of

WORTH_IT = 0.05
_MOST_TASKS_HINTED = 100_000
"""A replay of more would hold up the run's record."""


class ShapingResult(NamedTuple):
    allocated_executor_seconds: float
    shaped_executor_seconds: float
    slowdown: float

    @property
    def saving(self) -> float:
        allocated = self.allocated_executor_seconds
        return 1 - self.shaped_executor_seconds / allocated if allocated else 0.0

    @property
    def drawback(self) -> str | None:
        if self.slowdown > DELAY_SHARE:
            return f"it would be over {DELAY_SHARE:.0%} slower"
        return f"it would save under {WORTH_IT:.0%}" if self.saving < WORTH_IT else None


def history_for(run: RunProfile, given: Sequence[RunProfile]) -> list[RunProfile]:
    """The runs that the agent would have followed: this job's, from before this run.

    Where there are none, other names and then later runs stand in, since the user chose them.
    """
    given = [each for each in given if _same_job(each, run)] or given
    others = [each for each in given if (each.app_id, each.started_at) != (run.app_id, run.started_at)]
    return usable([each for each in others if _is_before(each, run)]) or usable(others) or usable(given)


def caveats(run: RunProfile, given: Sequence[RunProfile], history: Sequence[RunProfile]) -> list[str]:
    """What a reader must know to trust the replay, or to get its saving for real."""
    cases = {
        "With no earlier run to say what is still to come, the agent hands back nothing. Add --history.": (
            not given
        ),
        "No run in the history succeeded with a whole log, so the agent hands back nothing.": (
            given and not history
        ),
        "The history is not from before this run, so the agent could not have had it at the time.": any(
            not _is_before(each, run) for each in history
        ),
        "The history is of a job with another name.": any(not _same_job(each, run) for each in history),
        "The log is cut or damaged, and only what it holds was replayed.": not run.whole,
        f"A what-if, as the agent can't serve it: {obstacle_in(run)}.": obstacle_in(run),
    }
    return [sentence for sentence, holds in cases.items() if holds]


def _same_job(one: RunProfile, other: RunProfile) -> bool:
    return job_key(one.app_name or "") == job_key(other.app_name or "")


def _is_before(one: RunProfile, other: RunProfile) -> bool:
    return bool(one.started_at and other.started_at and one.started_at < other.started_at)


def briefing_for(
    run: RunProfile,
    history: Sequence[RunProfile],
    *,
    pod_start_s: float | None = None,
    estimator: str = "antichain",
) -> Briefing:
    """Takes only the size from `run`, as Plan would have known it."""
    request = Request(properties=run.properties)
    size = replace(
        size_of(request),
        executors=max(1, run.executors_peak),
        cores=statistics.median_high([executor.cores for executor in run.executors] or [1]),
    )
    lost = sum(any(executor.loss == "executor_lost" for executor in past.executors) for past in history)
    losses_per_s = lost / (sum(map(_allocated_s, history)) or 1)
    return brief(
        history, request, size, losses_per_s=losses_per_s, pod_start_s=pod_start_s, estimator=estimator
    )


def gain(run: RunProfile, history: Sequence[RunProfile]) -> ShapingResult:
    """A quicker replay, for a whole fleet: the agent decides at most 300 times."""
    briefing = briefing_for(run, history)
    limits = briefing.limits._replace(period_s=max(1, (run.duration_s or 0) / 300))
    replay = RunReplay(run, limits)
    return compare(run, replay.unshaped, replay.run(Shaper(briefing._replace(limits=limits)).decide))


def hint(run: RunProfile) -> str | None:
    """For the record of a run that wasn't shaped. The run is its own history, which is the best case."""
    if not usable([run]) or obstacle_in(run) or run.executors_peak < 2 or run.tasks > _MOST_TASKS_HINTED:
        return None
    result = gain(run, [run])
    if result.drawback:
        return None
    return (
        f"With shaping: true, it could have used up to {result.saving:.0%} fewer executor-seconds, by replay."
    )


def _allocated_s(run: RunProfile) -> float:
    return sum(max(0, each.held_until_s(run.duration_s or 0) - each.added_s) for each in run.executors)


def compare(run: RunProfile, unshaped: ExecutorTimeline, shaped: ExecutorTimeline) -> ShapingResult:
    """The log's own executor-seconds, and the same scaled by what shaping changed between two replays."""
    allocated = _allocated_s(run)
    if not shaped.orders or not unshaped.executor_seconds:
        return ShapingResult(allocated, allocated, 0.0)
    share = shaped.executor_seconds / unshaped.executor_seconds
    return ShapingResult(allocated, allocated * share, max(0.0, shaped.duration_s / unshaped.duration_s - 1))
