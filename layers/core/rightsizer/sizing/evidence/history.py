"""Which of a job's runs are remembered: the recent ones, the peaks, and a few on each heap."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import reduce
from statistics import fmean

from msgspec.structs import replace

from rightsizer.sizing.constants import BLAME, NEAR_EMPTY, PEAK_RUNS, PEAKS_KEPT, PEER_RUNS, RECENT_RUNS
from rightsizer.sizing.evidence.circumstances import differences
from rightsizer.sizing.evidence.input_size import logged_input
from rightsizer.sizing.evidence.peaks import judged
from rightsizer.sizing.evidence.setbacks import lowered
from rightsizer.sizing.records import Run


def remember(history: Sequence[Run], run: Run) -> list[Run]:
    """The history with `run` in its place, instead of any run with the same id."""
    others = [other for other in remembered(history) if other.id != run.id]
    runs = sorted([*others, replace(run, peaks=[])], key=lambda other: other.started_at)
    telling = telling_runs(runs)
    # A job's first runs can be told from its usual ones only by those that follow.
    young = len(telling) <= PEER_RUNS + 1
    if young:
        telling = [replace(other, peaks=[]) for other in telling]
    for index in [index for index, other in enumerate(telling) if young or other.id == run.id]:
        telling = judged(telling, index)
    kept = {other.id: other for other in (runs[0], *runs[-PEER_RUNS:])}
    worth = {other.id for other in _worth_keeping(telling)} | kept.keys()
    kept |= {other.id: other for other in telling if other.id in worth}
    return [kept[other.id] for other in runs if other.id in kept]


def remembered(runs: Sequence[Run]) -> list[Run]:
    """Runs that come straight from logs, or from before peaks were kept, as a history."""
    return reduce(remember, runs, []) if any(run.peaks is None for run in runs) else list(runs)


def telling_runs(runs: Sequence[Run]) -> list[Run]:
    """Less backfills, and runs that succeeded on almost no input."""
    runs = [run for run in runs if not run.context.backfill]
    amounts = sorted(logged_input(run) for run in runs if runs[-1].started_at - run.started_at < BLAME)
    least = NEAR_EMPTY * amounts[len(amounts) * 3 // 4] if amounts else 0
    return [
        run
        for run in runs
        if run.uncertainty or run.peaks or not run.metrics.input or logged_input(run) >= least
    ]


def _worth_keeping(runs: list[Run]) -> Iterable[Run]:
    fresh = [run for run in runs if runs[-1].started_at - run.started_at <= PEAKS_KEPT]
    by_heap: dict[int, list[Run]] = defaultdict(list)
    for run in reversed(fresh):
        if not run.uncertainty and (run.late or not run.peaks):
            by_heap[run.size.heap_mib if lowered(run) else 0].append(run)
    references = [run for heap in list(by_heap)[:4] for run in by_heap[heap][:3]] + by_heap[0][:PEER_RUNS]
    references += [run for run in fresh if run.late][-3:]
    peaks = [run for run in fresh if any(peak.times for peak in run.peaks or ())]
    while len(peaks) > PEAK_RUNS:
        peaks.remove(max(peaks, key=lambda run: _redundancy(run, peaks)))
    return [*runs[-RECENT_RUNS:], *references, *peaks]


def _redundancy(run: Run, others: Sequence[Run]) -> tuple[bool, bool, float]:
    """Peaks of time go before those of memory, and then those whose like the nearest others cover."""
    kinds = {peak.of for peak in run.peaks or () if peak.of != "suspect" or peak.times > 1}
    place = next(index for index, other in enumerate(others) if other is run)
    higher = [
        other
        for other in others[place + 1 : place + 1 + PEER_RUNS]
        if all(
            any(its.of == peak.of and its.excess >= 0.8 * peak.excess for its in other.peaks or ())
            for peak in run.peaks or ()
        )
    ]
    apart = fmean([len(differences(run.context, other.context)) for other in higher] or [99])
    return kinds <= {"work", "cache"} and place < len(others) - PEER_RUNS, "shortage" not in kinds, -apart
