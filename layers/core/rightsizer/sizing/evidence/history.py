"""Which of a job's runs are remembered: the recent ones, and older ones that showed more than those do."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import reduce

from msgspec.structs import replace

from rightsizer.sizing.assess import GROWTH_FAILED, SPOT_FAILED, assess, lowered, revised_by
from rightsizer.sizing.constants import FLOOR_KEPT, HEAVY, NEEDS_KEPT, PEER_RUNS, RECENT_RUNS
from rightsizer.sizing.evidence.circumstances import Circumstances
from rightsizer.sizing.evidence.input_size import logged_input
from rightsizer.sizing.evidence.observations import FIGURES, Observation, observations
from rightsizer.sizing.records import Run
from rightsizer.spark.dimensions import Size
from rightsizer.spark.size import Request, size_of

HEAVY_RUNS = 40
"""Older heavy runs that are kept: room for one at each hour of the day, and for the calendar's on top."""
NEAR_EMPTY = 0.02
"""Of the usual input. A holiday's run says nothing of a working day's."""
NEARLY = 1.1
"""A later run stands in for an earlier one that needed up to this much more. The margins cover the rest."""


def remember(history: Sequence[Run], run: Run) -> list[Run]:
    """The history with `run` in its place, instead of any run with the same id."""
    runs = {other.id: other for other in remembered(history) if other.id != run.id}
    run = assessed(run, list(runs.values()))
    runs |= {other.id: other for other in (*revised_by(run, list(runs.values())), run)}
    ordered = sorted(runs.values(), key=lambda other: other.started_at)
    kept = {other.id for other in (*ordered[-PEER_RUNS:], *_worth_keeping(telling_runs(ordered)))}
    return [other for other in ordered if other.id in kept]


def assessed(run: Run, history: Sequence[Run]) -> Run:
    """A run that was stored before runs were assessed is assessed as it is read."""
    if run.assessment:
        return run
    earlier = [other for other in history if other.started_at < run.started_at]
    run = replace(run, requested=requested_size(run.request, earlier) if run.sized else None)
    return replace(run, assessment=assess(run, earlier))


def remembered(runs: Sequence[Run]) -> list[Run]:
    """A history as it was stored, with every run assessed."""
    return list(runs) if all(run.assessment for run in runs) else reduce(remember, runs, [])


def telling_runs(runs: Sequence[Run]) -> list[Run]:
    """Less backfills, and runs that succeeded on almost no input."""
    runs = [run for run in runs if not run.context.backfill]
    amounts = sorted(logged_input(run) for run in runs if runs[-1].started_at - run.started_at < FLOOR_KEPT)
    least = NEAR_EMPTY * amounts[len(amounts) * 3 // 4] if amounts else 0
    return [run for run in runs if run.uncertainty or not run.metrics.input or logged_input(run) >= least]


def is_same_request(request: Request, earlier: Request) -> bool:
    if request.code and not earlier.code:
        # A request read from a log also holds the cluster's defaults.
        return request.properties.items() <= earlier.properties.items()
    return request.properties == earlier.properties


def requested_size(request: Request, history: Sequence[Run]) -> Size:
    """Where the request is silent, the cluster's defaults show in a run that was left as written."""
    runs = [run for run in reversed(history) if is_same_request(request, run.request)]
    whole = (run.size for run in runs if not run.sized and run.usage and run.usage.curve)
    partial = (run.asked for run in runs if run.requested or (run.usage and not run.sized))
    return next(whole, None) or next(partial, None) or size_of(request)


def _worth_keeping(runs: list[Run]) -> Iterator[Run]:
    yield from runs[-RECENT_RUNS:]
    fresh = [run for run in runs if runs[-1].started_at - run.started_at <= NEEDS_KEPT]
    # The latest run that set each kind of floor, that took growth back, or that failed on Spot.
    setbacks = {(run.assessed.reason, *run.assessed.floor): run for run in fresh}
    lasting = (*GROWTH_FAILED, *SPOT_FAILED)
    yield from (run for (reason, *fields), run in setbacks.items() if fields or reason in lasting)
    # Runs on the request and on the last few heaps show what a size does to the job's time and peaks.
    by_heap: dict[int, list[Run]] = defaultdict(list)
    for run in reversed(fresh):
        if not run.uncertainty:
            by_heap[run.size.heap_mib if lowered(run) else 0].append(run)
    yield from (run for heap in list(by_heap)[:4] for run in by_heap[heap][:3])
    yield from by_heap[0][:PEER_RUNS]
    yield from [run for run in fresh if run.late][-3:]
    # A job stays off Spot while its last two runs there got no pod.
    yield from [run for run in fresh if run.placed][-2:]
    heavy = []
    for figure in FIGURES:
        seen = observations(fresh, figure)
        yield from (each.run for each in sorted(seen, key=lambda each: each.value)[-1:])
        recent = sorted(each.value for each in seen[-RECENT_RUNS:])
        heavy.append(
            [each for each in seen if each.ran_short or each.value > HEAVY * recent[len(recent) // 4]]
        )
    yield from _most_telling(heavy, fresh)


def _most_telling(heavy: list[list[Observation]], runs: list[Run]) -> list[Run]:
    """Of too many heavy runs, those go that most later ones repeat, in every figure and at the same times."""
    ids = {each.run.id for seen in heavy for each in seen}
    older = [run for run in runs[:-RECENT_RUNS] if run.id in ids]
    if len(older) <= HEAVY_RUNS:
        return older
    circumstances, repeats = Circumstances(runs), defaultdict(list)
    for seen in heavy:
        for place, (value, run, _) in enumerate(seen):
            later = [each.run for each in seen[place + 1 :] if each.value * NEARLY >= value]
            pattern = circumstances.pattern(run, later[:PEER_RUNS])
            repeats[run.id].append(sum(pattern <= circumstances.of_run[each.id] for each in later))
    return sorted(older, key=lambda run: (-min(repeats[run.id]), run.started_at))[-HEAVY_RUNS:]
