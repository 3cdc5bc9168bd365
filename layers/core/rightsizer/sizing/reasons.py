"""Why a run gets its size. A reason is a code with values, and its sentence is written here alone.

A code's first part, up to any dot, is the name that a decision shows as `bound_by`.
"""

from typing import Any, NamedTuple

from rightsizer.sizing.assess import shortages
from rightsizer.sizing.records import Run
from rightsizer.spark.causes import CAUSES
from rightsizer.spark.dimensions import DIMENSIONS
from rightsizer.spark.size import describe

_PROGRESS = "{have} of the {need} successful runs needed"
_SEEN = "may peak at {mib:,.0f} MiB, going by the run of {day}"
SENTENCES = {
    "paused": "Sizing is paused, so the request runs as written.",
    "off": "Sizing is off, so the request runs as written.",
    "shadow": "In shadow mode the request runs as written.",
    "streaming": "This is a streaming job, which gets advice only.",
    "default name": "{job} is a default name, so these runs may be unrelated, and there is no advice. Give "
    "each job its own spark.app.name, or pass one log with --min-runs 1.",
    "local mode": "The job ran in local mode, where there are no executors to size.",
    "edited request": f"The request was edited, so nothing shrinks yet: it has {_PROGRESS}.",
    "min_runs": f"Nothing shrinks yet: the job has {_PROGRESS}.",
    "min_runs.uncertain": f"Nothing shrinks yet: the job has {_PROGRESS}. The last run {{why}}, and does "
    f"not count.",
    "min_runs.backfills": "Nothing shrinks yet: every run so far was a backfill, and backfills teach "
    "nothing. "
    "If they are ordinary runs, start them with backfill: false.",
    "control run": "This is a control run: now and then a sized job gets its own request, to measure what "
    "sizing saves.",
    # What may be cut
    "no restore": "With no safety net to give executors back, it keeps at least half of those that it asks "
    "for.",
    "new value": "An argument or setting is new, and no safety net could give executors back, so it gets "
    "them all.",
    "no rescue": "The executors keep their memory, since nothing could rescue a run that needed more.",
    "driver.no_rerun": "",
    "unseen input": "The input is {growth:.1f}× the most that has run, so the job gets at least its request.",
    "retry": "A retry gets at least the request and the last size that succeeded.",
    "backfill": "A backfill tries no size below {size}, which succeeded.",
    "probe in flight": "Another run is trying a new size, so this one gets at least {size}, which succeeded.",
    # What its runs needed
    "peak heap": f"The heap {_SEEN}. It needs {{margin}}× that, or all of the request if that is less.",
    "peak heap.outside": f"Memory beside the heap {_SEEN}.",
    "peak heap.unified": "Joins, sorts and stored data took {mib:,} MiB, and can use only part of the heap.",
    "no metrics": "No run shows its peak memory, so memory does not shrink. Switch Spark's executor metrics "
    "on.",
    "no metrics.outside": "",
    "smallest heap": "For the {role} to start, {setting} needs {heap} of heap.",
    "trouble": "In a recent run {cause}, so that memory does not shrink.",
    "driver": f"The driver {_SEEN}, and keeps twice that.",
    "driver.unmeasured": "The driver keeps its memory, since the logs don't show all of its peaks.",
    "driver.not_worth_it": "",
    "cpu": "In its busiest stage an executor can use {used:.2g} CPUs, and it requests {cpu:g}.",
    "cpu.used": "In a run like today's its executors have used {used:.2g} CPUs each, so they request no "
    "less.",
    "cpu.half": "The CPU request goes no lower than half of the request's.",
    "cpu.unmeasured": "",
    "cpu.fixed": "The CPU request stays, because of {why}.",
    "cache": "Cached data needs {mib:,.0f} MiB of storage memory across the executors.",
    "cache.unmeasured": "The job caches an unmeasured amount of data, so its executors' total heap does not "
    "shrink.",
    "disk": "Shuffle and spill have taken {written:,.1f} GiB, and the executors keep room for twice that. "
    "Each has {each:,.1f} GiB of disk.",
    "disk.assumed": "Shuffle and spill have taken {written:,.1f} GiB, and the executors keep room for twice "
    "that. "
    "No limit is stated, so each is taken to have {each:,.1f} GiB of disk.",
    "disk.in_memory": "Local directories are in memory, so each pod keeps its room for shuffle and spill.",
    # After trouble
    "recovery.request": "{happened}, so this one needs its request.",
    "recovery.backfill": "An earlier date of the backfill went wrong on less, so this one gets its request.",
    "recovery.floor": "{happened}, so until {until:%F} it keeps at least {amounts}.",
    "recovery.growth": "{happened}, so it needs at least {amounts}.",
    "recovery.fewer_tasks": "Memory is at its bound, so each executor's cores go from {before} to {cores}.",
    "recovery.growth_no_room": "The run of {day} found no room for {ran_on}, so it gets no more than its "
    "request. If the job needs more, make room for larger pods and raise the request.",
    "recovery.growth_failed": "The run of {day} failed on {ran_on}, which has never worked. So it gets no "
    "more "
    "than its request.",
    "last failure": "The last run failed because {cause}.",
    "may fail": "A stronger limit gives it less memory than that, so the run may fail. Raise the request, or "
    "that limit.",
    # What others decide
    "unread template": "Nothing is cut, and no pod grows past what has worked, since the pod template {uri} "
    "can't be read and may forbid it. Add it to pod_templates and deploy, which grants s3:GetObject on it.",
    "reserved executors": "It keeps {amounts}, which its gang or job template holds room for in a way that "
    "can't be lowered.",
    "job template": "Its job template fixes {keys}. To have one sized, make it a parameter that is used "
    "nowhere else. A heap also needs its overhead set.",
    "hidden size": "Its size is in a file or template that can't be read, so it gets advice only.",
    "jdbc": "The job uses JDBC, so it gets no more tasks at once than it asked for.",
    "gang": "A gang scheduler reserves room for pods of the request's size, so they keep that size. "
    "Under YuniKorn, a lower count needs as low a minMember.",
    "vertical autoscaling": "EMR's vertical autoscaling is on, so executor pods are left to it unless its "
    "mode is Off.",
    "set in code": "The job sets {key} to {value} itself, so it is left alone.",
    "flow budget": "The flow's budget allows {amounts}.",
    "bounds.min": "The lower bound is {amounts}.",
    "bounds.max": "The upper bound is {amounts}.",
    "bounds.default": "The upper bound is {amounts}, twice the request.",
    "largest pod": "The largest pod has {most}.",
    "pin": "It is pinned to {amounts}.",
    "startable": "With its {key}, Spark needs {amounts} to start, so a lower pin or bound is not followed.",
    # The choice
    "auto": "{verb} {size}: it is predicted to cost {cost} the request and run {speed}, within {allowed}.",
    "auto.too_slow": "{verb} {size}: no size within the limits is sure to keep {allowed}. This is the "
    "closest. "
    "It costs {cost} the request and runs {speed}.",
    "auto.nothing": "It saves nothing: no safe size costs less and keeps {allowed}.",
    "auto.narrow": "The plan can fill only {width} of the request's {slots} task slots.",
    "auto.slow_heap": "Tasks take about {slower:.0%} longer on {heap} of heap.",
    "auto.free_memory": "The heap stays at {heap}. Nodes come with at least {gib:g} GiB per CPU, so less "
    "would "
    "save nothing.",
    "input.given": "The input is {amount}.",
    "input.forecast": "The next input is forecast at {amount}.",
    "ratio": "Heap peaked at {peak:,} of {heap:,} MiB over the last {runs} runs{position}: the ratio is "
    "{ratio:.2f}, "
    "against a threshold of {threshold:.2f}.",
    "ratio.unmeasured": "The ratio needs the peak heap of each of the last {runs} runs.",
    "ratio.gc": "GC took {share:.0%} of task time, over the limit of {limit:.0%}.",
    "ratio.held": "Less would be too slow, or would not hold its cached data and shuffle.",
}
"""An empty sentence is a limit that nearly every job has, and that is not worth a mention."""


class Reason(NamedTuple):
    code: str
    values: dict[str, Any]

    @property
    def name(self) -> str:
        return self.code.partition(".")[0]

    def __str__(self) -> str:
        words = dict(self.values)
        if run := words.get("run"):
            words |= {"day": f"{run.started_at:%F}", "ran_on": describe(run.size)}
            words["happened"] = (
                f"The run of {run.started_at:%F %R} on {describe(run.size)} {what_went_wrong(run)}"
            )
        if amounts := words.get("amounts"):
            words["amounts"] = " and ".join(DIMENSIONS[field].describe(n) for field, n in amounts.items())
        if size := words.get("size"):
            words["size"] = describe(size)
        if cause := words.get("cause"):
            words["cause"] = f"{CAUSES[cause].description} ({cause})"
        return SENTENCES[self.code].format_map(words)


def because(code: str, **values: Any) -> Reason:
    return Reason(code, values)


def what_went_wrong(run: Run) -> str:
    """As in "the run <what went wrong>"."""
    lacked = [f"{CAUSES[cause].symptom} ({cause})" for cause in shortages(run)[:1]]
    if lacked or run.rescued:
        helped = "was rescued" if run.larger_pods_came else "got none of the larger pods that it needed"
        return " and ".join([*lacked, helped] if run.rescued else lacked)
    if run.outcome != "succeeded":
        return f"failed ({run.failure})" if run.failure else "was cancelled or timed out"
    if run.control:
        return "was a control run, and clearly faster than the model expected"
    if run.late:
        return f"ran {run.slowdown:.0%} slower than the request"
    return "took far longer than its input explains"
