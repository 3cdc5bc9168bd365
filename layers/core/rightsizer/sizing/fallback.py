"""What the safety net may give a run whose size turns out to be wrong, and when."""

from collections.abc import Sequence

from msgspec.structs import replace

from rightsizer.sizing.assess import GROWTH
from rightsizer.sizing.constants import MORE_WORK
from rightsizer.sizing.estimate import Needs
from rightsizer.sizing.limits.bounds import largest_pod
from rightsizer.sizing.limits.limit import Limit, largest, resolve
from rightsizer.sizing.limits.storage import DISK_MARGIN, Storage
from rightsizer.sizing.models.duration import DurationModel
from rightsizer.sizing.records import Fallback
from rightsizer.spark.dimensions import Size
from rightsizer.spark.size import slots_of

UNPLANNED_CPU_WAIT = 15
"""Per cent of the slots' time, beyond what the busiest stage was planned to lose. Less may be noise."""


def fallback_for(
    needs: Needs, model: DurationModel, size: Size, ceilings: Sequence[Limit], *, learnt: bool
) -> Fallback:
    """`ceilings` are the limits that hold for the net too: pins, bounds, and what others decide."""
    evidence, asked = needs.evidence, needs.evidence.asked

    def allowed(wanted: Size) -> Size:
        wanted = resolve(wanted, ceilings)
        return resolve(wanted, list(largest_pod(evidence, wanted)))

    full = largest([size, allowed(largest([size, asked]))])
    if size.cores != asked.cores:  # the net can't change an executor's cores
        full = replace(full, cpu_millicores=size.cpu_millicores)
    larger = allowed(replace(full, heap_mib=GROWTH * full.heap_mib, overhead_mib=GROWTH * full.overhead_mib))
    fallback = Fallback(size=full, larger=larger, ungrown=allowed(asked))
    runs = [run for run in needs.planned_for if run.metrics.curve] if learnt else []
    if not runs:
        return fallback
    allowance = MORE_WORK * evidence.growth_beyond(runs)
    width, slots = max(run.metrics.width for run in runs), slots_of(size, evidence.request)
    wider = round(allowance * width) + 1
    return replace(
        fallback,
        # Where every stage has run in one wave, a single task more can double its time.
        above_tasks=min(wider, slots) if width <= slots else wider,
        above_task_s=round(allowance * max(run.metrics.work_s or 0 for run in runs)) + 10 * size.cores,
        above_cpu_wait=round(100 * model.cpu_lost(runs, size)) + UNPLANNED_CPU_WAIT,
        above_disk_mib=round(Storage(needs).disk_mib(size) / DISK_MARGIN),
    )
