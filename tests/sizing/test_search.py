"""The chosen count against an exact replay, on stage graphs and requests drawn at random."""

import random

import pytest
from msgspec.structs import replace

from benchmarks.sizing.fleet.spark import hourly
from rightsizer.eventlog.profile import Stage
from rightsizer.replay.stage_time import stage_seconds
from rightsizer.sizing.policy import Policy
from rightsizer.spark.size import size_of
from tests.sizing.pretend import Job, asking


class Drawn(Job):
    def draw(self, chance):
        self.shapes = []
        for _ in range(chance.randint(1, 5)):
            tasks, ms = int(2 ** chance.uniform(1, 9)), 1000 * 2 ** chance.uniform(3, 8)
            long = chance.randint(0, tasks // 4)
            self.shapes.append(
                [each for each in ((ms * chance.uniform(1, 3), long), (ms, tasks - long)) if each[1]]
            )
        return self

    def stages(self, slots):
        stages, at = [], 20.0
        for number, task_ms in enumerate(self.shapes):
            tasks = sum(count for _, count in task_ms)
            stage = Stage(
                id=number,
                parents=[number - 1][:number],
                planned_tasks=tasks,
                tasks=tasks,
                submitted_s=at,
                task_ms=task_ms,
            )
            at += float(stage_seconds([stage], [slots])[0])
            stages.append(replace(stage, completed_s=at))
        return stages

    def seconds(self, size):
        return self.stages(size.executors * size.cores)[-1].completed_s + 2

    def cost(self, size):
        executor = hourly(size.cores, size.heap_mib + size.overhead_mib)
        return self.seconds(size) * (hourly(1, 2432) + size.executors * executor)

    def profile(self, properties, volume=1, **fields):
        size = size_of(replace(self.request, properties=properties))
        stages = self.stages(size.executors * size.cores)
        return super().profile(properties, stages=stages, duration_s=stages[-1].completed_s + 2)


@pytest.mark.parametrize("seed", range(40))
def test_the_size_keeps_the_slowdown_and_costs_within_5_per_cent_of_the_best(seed):
    chance = random.Random(seed)
    request = asking(executor_instances=chance.randint(5, 120), executor_cores=chance.choice((2, 4, 8)))
    job = Drawn(properties=request, need_mib=200, policy=Policy(min_runs=1)).draw(chance)
    asked, runs = size_of(job.request), job.runs(9)
    longest_s = 1.1 * job.seconds(asked)
    assert all(job.seconds(run.size) <= longest_s for run in runs)
    chosen = runs[-1].size
    others = [replace(chosen, executors=count) for count in range(1, asked.executors + 1)]
    assert job.cost(chosen) <= 1.05 * min(job.cost(size) for size in others if job.seconds(size) <= longest_s)
