"""On recorded Spark: the way down from 8 GiB, and the way up from half the heap that a job needs."""

from collections.abc import Sequence
from dataclasses import dataclass

from benchmarks.sizing.compare import ours
from benchmarks.sizing.loop import play
from benchmarks.sizing.recordings import ReplayedJob, recorded_size
from rightsizer.sizing.model import Size

START = recorded_size(8192)
RUNS = 8


@dataclass(frozen=True)
class Descent:
    heaps: list[int]
    final: Size
    """Chosen after eight runs."""
    conf: dict[str, str]
    best: Size
    excess: float
    shrink_failures: int


def descend(job: ReplayedJob, rerunnable: bool) -> Descent:
    days = play(job, ours(START, True, rerunnable=rerunnable), START)
    final = days[RUNS].choices[-1].size
    return Descent(
        heaps=[day.choices[0].size.heap_mib * (-1 if day.failures else 1) for day in days],
        final=final,
        conf=days[RUNS].choices[-1].conf,
        best=job.best(),
        excess=days[RUNS].cost / job.cost(RUNS, job.best()) - 1,
        shrink_failures=sum(day.shrink_failed for day in days),
    )


def growth(job: ReplayedJob) -> list[int]:
    """The heaps tried until one succeeds."""
    start = job.start(0.5)
    heaps = []
    for day in play(job, ours(start, True), start):
        heaps += [choice.size.heap_mib for choice in day.choices]
        if day.failures < len(day.choices):
            break
    return heaps


def print_descents(jobs: Sequence[ReplayedJob]) -> None:
    for rerunnable in (False, True):
        print(f"\nFrom 8 GiB, {'rerunnable' if rerunnable else 'default policy'} (a negative heap failed)")
        print(f"{'job':13} needs  best  after 8  over best  failed  heaps")
        for job in jobs:
            descent = descend(job, rerunnable)
            note = "" if descent.final.heap_mib in job.cells else " (not recorded)"
            path = " ".join(map(str, descent.heaps))
            print(
                f"{job.name:13}{job.needed.heap_mib:6}{descent.best.heap_mib:6}{descent.final.heap_mib:9}"
                f"{descent.excess:11.1%}{descent.shrink_failures:8}  {path}{note}"
            )
    print("\nFrom half the heap needed")
    for job in jobs:
        if job.duration_s(0, job.start(0.5)) is None:
            heaps = growth(job)
            ending = "succeeds" if job.duration_s(0, recorded_size(heaps[-1])) else "STILL FAILS"
            tried = dict.fromkeys(heaps)
            print(f"{job.name:13} {ending} after {len(tried) - 1} growth steps: {' '.join(map(str, tried))}")
