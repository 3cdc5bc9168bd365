"""What every check for waste needs of a run: its slots and cost at each moment, and when no stage ran."""

import re
from functools import cached_property
from typing import NamedTuple

from rightsizer.eventlog import tuning
from rightsizer.eventlog.profile import Executor, RunProfile, Stage
from rightsizer.findings.steps import Span, Steps, cover
from rightsizer.replay.width import end_of
from rightsizer.spark.prices import Billing, cost_of
from rightsizer.spark.properties import count
from rightsizer.spark.size import Request, is_dynamic, size_of

_USUAL_TIME_PER_CPU_SECOND = 1.5


class Gap(NamedTuple):
    """A time with no stage running."""

    start_s: float
    end_s: float
    before: Stage | None
    after: Stage | None

    @property
    def seconds(self) -> float:
        return self.end_s - self.start_s


class PricedRun:
    def __init__(self, profile: RunProfile, billing: Billing) -> None:
        self.profile, self.end_s = profile, profile.duration_s or 0
        self.stages = [stage for stage in profile.stages if stage.status == "succeeded" and stage.work_ms]
        self.jobs = {job.id: job for job in profile.jobs}
        request = Request(properties=profile.properties, python=profile.python)
        size, task_cpus = size_of(request), count(profile.properties, "spark.task.cpus", 1)
        self.dynamic = is_dynamic(request)
        self._driver_rate = cost_of(size, request, billing, 1, 0)
        self.core_rate = cost_of(size, request, billing, 0, 1) / size.cores
        """Dollars a second for a core of an executor, with its memory."""
        held = [(*self.lifetime_of(executor), executor.cores) for executor in profile.executors]
        self._cores = Steps(held)
        self._slots = Steps((start, end, cores // task_cpus) for start, end, cores in held)
        self.with_executors = cover((start, end) for start, end, _ in held)

    def lifetime_of(self, executor: Executor) -> Span:
        return executor.added_s, executor.held_until_s(self.end_s)

    def span_of(self, stage: Stage) -> Span:
        return stage.submitted_s, end_of(stage, self.profile)

    def cost(self, start_s: float, end_s: float) -> float:
        return self._driver_rate * max(0, end_s - start_s) + self.core_rate * self._cores.area(start_s, end_s)

    def slots(self, start_s: float, end_s: float) -> int:
        """The mean number of slots, over the time in which the run had any executor."""
        return max(
            1, round(self._slots.area(start_s, end_s) / (self.with_executors.area(start_s, end_s) or 1))
        )

    def slots_of(self, stage: Stage) -> int:
        return self.slots(*self.span_of(stage))

    def time_per_cpu_second(self, stage: Stage) -> float:
        """Task time for each second of CPU. Python's CPU isn't logged, so its stages get a typical value."""
        in_rdds = self.profile.python and self.query_of(stage) is None
        if in_rdds or re.search("Python|Pandas", " ".join(stage.operators)) or not stage.cpu_time_ms:
            return _USUAL_TIME_PER_CPU_SECOND
        return max(1, (stage.run_time_ms or 0) / stage.cpu_time_ms)

    def query_of(self, stage: Stage | None) -> int | None:
        job = self.jobs.get(stage.job) if stage and stage.job is not None else None
        return job.sql_execution if job else None

    def action_of(self, stage: Stage) -> tuple[bool, int | None]:
        """The query that ran it, or else the job."""
        query = self.query_of(stage)
        return (False, stage.job) if query is None else (True, query)

    def setting(self, key: str) -> str | None:
        return (self.profile.tuning or {}).get(key)

    @cached_property
    def adaptive(self) -> bool | None:
        """Whether adaptive execution is on. None for a profile that doesn't say."""
        if self.profile.tuning is None:
            return None
        version = tuple(map(int, re.findall(r"[0-9]{1,4}", self.profile.spark_version or "")[:2]))
        stated = self.setting(tuning.ADAPTIVE)
        return stated == "true" if stated else version >= (3, 2) if version else None

    @cached_property
    def gaps(self) -> list[Gap]:
        gaps, since, last = [], 0.0, None
        for stage in sorted(self.profile.stages, key=lambda stage: stage.submitted_s):
            start, end = self.span_of(stage)
            if start > since:
                gaps.append(Gap(since, start, last, stage))
            if end >= since:
                since, last = end, stage
        return [*gaps, Gap(since, self.end_s, last, None)] if self.end_s > since else gaps


def read_bytes(stage: Stage) -> int:
    return (stage.input_bytes or 0) + (stage.shuffle_read_bytes or 0)


def written_bytes(stage: Stage) -> int:
    return (stage.output_bytes or 0) + (stage.shuffle_write_bytes or 0)


def launch_ms(stage: Stage) -> float:
    """What its tasks spent in slots without running: on being sent, unpacked and reported."""
    return 0 if stage.run_time_ms is None else max(0, stage.work_ms - stage.run_time_ms)
