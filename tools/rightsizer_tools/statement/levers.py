"""The ways in which a job gets cheaper. To add one, give `LEVERS` a row."""

from collections.abc import Sequence
from dataclasses import dataclass

from msgspec.structs import replace

from rightsizer.sizing.policy import Policy
from rightsizer.sizing.records import Decision, Run
from rightsizer_tools.advice import saving_on


@dataclass(frozen=True)
class Lever:
    key: str
    """In `--json`."""
    title: str
    fields: tuple[str, ...] = ()
    """Of `Size`. A lever with none is one that only a deployment can measure."""


SPOT = Lever("spot", "Not in the total: Spot, if On-Demand today")
"""It needs a deployment, so its estimate is shown beside the advice's saving and is no part of it."""
LEVERS = (
    Lever("executors", "Executors", ("executors", "cores", "cpu_millicores")),
    Lever("executor_memory", "Executor memory", ("heap_mib", "overhead_mib")),
    Lever("driver_memory", "Driver memory", ("driver_heap_mib", "driver_overhead_mib")),
    Lever("safety_net", "Deeper cuts under the safety net"),
    Lever("cpu", "Smaller CPU requests"),
    Lever("shaping", "Handing back idle executors during a run"),
    SPOT,
)


def saving_by_lever(runs: Sequence[Run], advice: Decision, policy: Policy) -> dict[str, float]:
    """Dollars that the advice would have saved on runs of one size.

    Each lever is pulled on top of those before it, so the parts add up to the whole.
    """
    size, so_far, parts = runs[-1].size, 0.0, {}
    for lever in (each for each in LEVERS if each.fields):
        before, size = size, replace(size, **{field: getattr(advice.size, field) for field in lever.fields})
        saved = so_far
        if size != before:
            saved = sum(saving_on(run, replace(advice, size=size), policy) for run in runs)
        parts[lever.key], so_far = saved - so_far, saved
    return parts
