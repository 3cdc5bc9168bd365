"""Comparing a run with the job's others: which peaks it adds, and what it says of the earlier ones."""

from collections.abc import Sequence
from statistics import median

from msgspec.structs import replace

from rightsizer.sizing.constants import ALIKE, LATELY, ORDINARY_RUNS, PEER_RUNS, STANDS_OUT
from rightsizer.sizing.evidence.circumstances import covers, differences
from rightsizer.sizing.evidence.figures import FIGURES, figure_of, garbage_share, heap_given
from rightsizer.sizing.evidence.setbacks import (
    explained,
    fits,
    lowered,
    shortage_in,
    shortages,
    suspicion_of,
    weight_over,
)
from rightsizer.sizing.records import Figure, Peak, Run


def judged(runs: Sequence[Run], index: int) -> list[Run]:
    """The runs, with the peaks of the one at `index` found, and the earlier peaks put to its test."""
    run, earlier = runs[index], list(runs[:index])
    found = [_standing_out(run, figure, runs, index) for figure in FIGURES]
    found += [shortage_in(run, earlier), suspicion_of(run, earlier)]
    own: dict[str, Peak] = {peak.of: peak for peak in found if peak}
    if "shortage" in own and _ran_short_lately(run, earlier):
        own["shortage"] = replace(own["shortage"], times=2)
    # Peaks that have recurred come first: a new peak is likelier to be theirs than a chance one's.
    holders = [place for place, other in enumerate(earlier) if other.peaks]
    for place in sorted(holders, key=lambda place: -max(peak.times for peak in earlier[place].peaks or ())):
        holder = earlier[place]
        differing = differences(holder.context, run.context)
        tested = [_tested(peak, holder, run, differing, own) for peak in holder.peaks or ()]
        earlier[place] = replace(holder, peaks=tested)
    return [*earlier, replace(run, peaks=list(own.values())), *runs[index + 1 :]]


def _ran_short_lately(run: Run, earlier: Sequence[Run]) -> bool:
    lately = [other for other in earlier if run.started_at - other.started_at < LATELY]
    return any(map(shortages, [*lately, *earlier[-ORDINARY_RUNS:]]))


def _standing_out(run: Run, figure: Figure, runs: Sequence[Run], index: int) -> Peak | None:
    if not (value := figure_of(run, figure)):
        return None
    nearest = [*reversed(runs[:index]), *runs[index + 1 :]]
    peers = [other for other in nearest if not other.uncertainty and figure_of(other, figure)][:PEER_RUNS]
    if not peers:
        return None
    share, heap = garbage_share(nearest[::-1], figure), heap_given(run, figure)
    usual = median(figure_of(peer, figure) + share * (heap - heap_given(peer, figure)) for peer in peers)
    return Peak(of=figure, excess=round(value - usual, 1)) if value > STANDS_OUT * usual else None


def _tested(peak: Peak, holder: Run, run: Run, differing: frozenset[str], own: dict[str, Peak]) -> Peak:
    """The earlier peak after the run. If it has recurred, the run's own peak now stands for it."""
    if peak.heavy and peak.times:
        return _heavy_suspect_tested(peak, holder, run, differing, own)
    if not covers(peak, differing):
        return peak
    if peak.of == "shortage" and own.keys() & {"heap", "outside_heap"}:
        return explained(peak, holder, run)
    again = own.get(peak.of)
    if not again:
        return _missed(peak, differing) if _rules_out(run, peak, holder) else peak
    # Until a run has lacked the peak, a repeat may be only a second heavy day, and says nothing of when.
    alike = peak.ruled_out and peak.excess / ALIKE <= again.excess <= peak.excess * ALIKE
    same_suspect = peak.of == "suspect" and again.enough.keys() & set(lowered(holder))
    if again.times <= peak.times and (same_suspect or (peak.excess and alike and again.times == 1)):
        own[peak.of] = replace(
            again, times=peak.times + 1, ruled_out=peak.ruled_out, irrelevant=peak.irrelevant | differing
        )
        return peak if peak.of == "suspect" else replace(peak, times=0)
    return peak


def _heavy_suspect_tested(
    peak: Peak, holder: Run, run: Run, differing: frozenset[str], own: dict[str, Peak]
) -> Peak:
    """Light nights show when such a night doesn't come. If one then does, it may come on any."""
    if (again := own.get("suspect")) and again.heavy:
        own["suspect"] = replace(again, times=max(again.times, peak.times + 1))
    elif weight_over(holder, run) <= ALIKE:
        return replace(peak, times=0) if _rules_out(run, peak, holder) else peak
    elif peak.times == 1 and not run.uncertainty and covers(peak, differing):
        return _missed(peak, differing)
    return peak


def _rules_out(run: Run, peak: Peak, holder: Run) -> bool:
    if run.uncertainty:
        return False
    if peak.of not in ("shortage", "suspect"):
        return 0 < figure_of(run, peak.of) * ALIKE < figure_of(holder, peak.of)
    slack = ALIKE if peak.of == "suspect" else 1
    as_small = all(getattr(run.size, field) <= slack * getattr(holder.size, field) for field in peak.enough)
    return (as_small and bool(set(peak.enough) & set(lowered(run)))) or (
        peak.of == "shortage" and bool(fits(run, holder))
    )


def _missed(peak: Peak, differing: frozenset[str]) -> Peak:
    if peak.excess and peak.times > 1:  # one holiday doesn't end a peak that has recurred
        return replace(peak, times=1)
    differing -= peak.irrelevant
    return replace(
        peak, ruled_out=[*(each for each in peak.ruled_out[-31:] if not each > differing), differing]
    )
