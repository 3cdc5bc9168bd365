"""A made-up recurring job, in closed loop with sizing."""

import itertools
import math
import random
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta

from msgspec.structs import replace

from rightsizer.eventlog.profile import Executor, NetReport, RunProfile, Stage
from rightsizer.sizing.decide import decide
from rightsizer.sizing.evidence.history import remember
from rightsizer.sizing.policy import Policy
from rightsizer.sizing.records import Input, RunContext
from rightsizer.sizing.summary import summarise
from rightsizer.spark.size import Request, is_dynamic, size_of

MIB, GIB = 2**20, 2**30
MONDAY = datetime(2026, 3, 2, 2, tzinfo=UTC)
OVERSIZED = {
    "spark.executor.instances": "20",
    "spark.executor.cores": "4",
    "spark.executor.memory": "16g",
    "spark.driver.memory": "2g",
}


@dataclass
class Job:
    """A scan of short tasks, then a narrow stage of long ones. Its peak heap follows the heap it is given."""

    properties: dict = field(default_factory=lambda: dict(OVERSIZED))
    policy: Policy = field(default_factory=Policy)
    code: str = "v1"
    arguments: dict = field(default_factory=dict)
    net: bool = True
    python: bool = False
    need_mib: float = 1500
    visible: float = 1
    """The share of the need that shows in the peak."""
    scan_tasks: int = 160
    narrow_tasks: int = 16
    noise: float = 0
    stretch: object = None
    """A function of the size: how many times longer tasks take on it."""
    always: dict = field(default_factory=dict)
    """Fields of every run's profile."""
    step: timedelta = timedelta(days=1)
    date: datetime = MONDAY
    history: list = field(default_factory=list)
    random: object = field(default_factory=lambda: random.Random(1))

    @property
    def request(self):
        return Request(properties=self.properties, python=self.python, code=self.code)

    def context(self, volume=None, **context):
        given = None if volume is None else Input(volume * GIB, "bytes")
        usual = {
            "traits": {"code": self.code} | self.arguments,
            "can_rescue": self.net,
            "can_restore": self.net,
        }
        return RunContext(**{"logical_date": self.date, "input": given} | usual | context)

    def decide(self, volume=None, **context):
        return decide(self.request, self.history, self.policy, self.context(volume, **context), self.date)

    def run(self, volume=1, *, measured=False, context=None, sets=None, **fields):
        context = self.context(volume if measured else None, **context or {})
        decision = decide(self.request, self.history, self.policy, context, self.date)
        properties = self.properties | (decision.conf if decision.applied else {}) | (sets or {})
        profile = self.profile(properties, volume, **fields)
        run = summarise(
            profile, self.policy, self.history, request=self.request, context=context, decision=decision
        )
        self.history = remember(self.history, run)
        self.date += self.step
        return run

    def runs(self, count, *arguments, **keywords):
        return [self.run(*arguments, **keywords) for _ in range(count)]

    def fail(self, cause, *arguments, **keywords):
        return self.run(*arguments, outcome="failed", failure=cause, trouble=[cause], **keywords)

    def profile(self, properties, volume=1, **fields):
        request = replace(self.request, properties=properties)
        size = size_of(request)
        executors = min(size.executors, 40) if is_dynamic(request) else size.executors
        stretch = self.random.lognormvariate(0, self.noise) * (self.stretch(size) if self.stretch else 1)
        stages, at = [], 20.0
        for tasks, seconds in ((math.ceil(self.scan_tasks * volume), 5), (self.narrow_tasks, 400 * volume)):
            end = at + math.ceil(tasks / (executors * size.cores)) * seconds * stretch
            stages.append(
                Stage(
                    id=len(stages),
                    parents=[0][: len(stages)],
                    planned_tasks=tasks,
                    tasks=tasks,
                    submitted_s=at,
                    completed_s=end,
                    task_ms=[(1000 * seconds * stretch, tasks)],
                )
            )
            at = end
        task_ms = int(sum(ms * count for stage in stages for ms, count in stage.task_ms))
        need = self.need_mib * volume * size.cores / 4
        profile = RunProfile(
            app_id=f"app-{self.date:%Y%m%d%H%M}",
            app_name="pretend",
            spark_version="3.5.7",
            started_at=self.date,
            complete=True,
            outcome="succeeded",
            duration_s=at + 2,
            properties=properties,
            executors_peak=executors,
            executor_run_time_ms=task_ms,
            gc_time_ms=task_ms // 50,
            input_bytes=int(volume * GIB),
            peak_cached_bytes=0,
            peak_heap_bytes=int(min(self.visible * need + 0.1 * size.heap_mib, 0.9 * size.heap_mib) * MIB),
            executors=[Executor(id=str(n), cores=size.cores, added_s=15) for n in range(executors)],
            stages=stages,
        )
        if self.net and size.heap_mib < need <= size_of(self.request).heap_mib:
            rescue = {"trouble": ["heap_oom"], "reports": [NetReport(time_s=30, what="rescued")]}
            profile = replace(profile, peak_heap_bytes=int(self.visible * need * MIB), **rescue)
        elif need > size.heap_mib:
            profile = replace(profile, outcome="failed", failure="heap_oom", trouble=["heap_oom"])
        return replace(profile, **self.always | fields)


def settled(**settings):
    """A job that has been sized down, and has stopped moving."""
    job = Job(**settings)
    job.runs(12)
    return job


def asking(**changes):
    """The oversized request, with `executor_memory="4g"` for `spark.executor.memory`."""
    return OVERSIZED | {f"spark.{key.replace('_', '.')}": str(value) for key, value in changes.items()}


def changes(runs):
    return sum(one.size != other.size for one, other in itertools.pairwise(runs))


def said(decision):
    return " ".join(decision.reasons)


def harmed(runs):
    return [f"{run.started_at:%m-%d %H}" for run in runs if run.outcome != "succeeded" or run.rescued]
