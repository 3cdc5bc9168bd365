"""The figure in docs/sizing-results.md."""

from collections.abc import Sequence
from pathlib import Path

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from benchmarks.sizing.catalogue import HEAPS_MIB, HELD_OUT_JOBS
from benchmarks.sizing.compare import OURS, Row, best_rows
from benchmarks.sizing.descent import descend
from benchmarks.sizing.recordings import ReplayedJob

BLUE, ORANGE, GREY, RED = "#1f6fb2", "#e08a00", "#9a9a9a", "#c0392b"


def plot(path: Path, jobs: Sequence[ReplayedJob], rows: Sequence[Row]) -> None:
    figure = Figure(figsize=(12, 4.6), layout="constrained")
    left, right = figure.subplots(1, 2)
    _heaps(left, jobs)
    _fleet(right, rows)
    for axes in (left, right):
        axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(path, dpi=100)


def _heaps(axes: Axes, jobs: Sequence[ReplayedJob]) -> None:
    names = [job.name for job in jobs]
    for safe, marker, colour, label in ((True, ".", GREY, "succeeded"), (False, "x", RED, "failed")):
        cells = [
            (heap, row)
            for row, job in enumerate(jobs)
            for heap, runs in job.cells.items()
            if all(run.outcome == "succeeded" for run in runs) == safe
        ]
        axes.plot(*zip(*cells, strict=True), marker, color=colour, label=label)
    for rerunnable, marker, colour, label in (
        (False, "s", BLUE, "default"),
        (True, "o", ORANGE, "rerunnable"),
    ):
        ends = [(descend(job, rerunnable).final.heap_mib, row) for row, job in enumerate(jobs)]
        axes.plot(
            *zip(*ends, strict=True),
            marker,
            color=colour,
            fillstyle="none",
            ms=13 - 4 * rerunnable,
            mew=1.8,
            label=label,
        )
    axes.set_xscale("log")
    axes.minorticks_off()
    axes.set_xticks(HEAPS_MIB, [f"{heap / 1024:g}" for heap in HEAPS_MIB])
    axes.set_yticks(range(len(names)), [name + " (held out)" * (name in HELD_OUT_JOBS) for name in names])
    axes.invert_yaxis()
    axes.set(xlabel="Heap, GiB", title="Real Spark: heap after eight runs from 8 GiB")
    axes.legend(ncols=4, frameon=False, loc="upper center", bbox_to_anchor=(0.5, -0.13))


def _fleet(axes: Axes, rows: Sequence[Row]) -> None:
    best = sorted(best_rows(rows), key=lambda entry: -entry[1].excess)
    bars = axes.barh(
        [row.strategy for row, _ in best],
        [result.excess * 100 for _, result in best],
        color=[BLUE if row.strategy in OURS else GREY for row, _ in best],
    )
    notes = [f"{s.excess:.0%}: {s.failures} failed, {s.in_budget:.0%} in budget" for _, s in best]
    axes.bar_label(bars, notes, padding=4, fontsize=9)
    axes.set_xlim(right=best[0][1].excess * 100 * 2.1)
    axes.set(xlabel="Cost above the hindsight limit, %", title="Simulated fleet: 90 days, all starts")
