"""Made-up runs, and the replay of one under the agent."""

import math

from rightsizer.eventlog.profile import Executor, Job, RunProfile, Stage
from rightsizer.replay.simulation import RunReplay
from rightsizer.shaping.release import Shaper
from rightsizer.shaping.what_if import briefing_for, compare

GIB = 2**30


def run_of(*steps, executors=8, cores=1, tail_s=0, **fields):
    """One job for each (name, tasks, seconds a task[, more of the stage's fields]), back to back."""
    stages, at_s = [], 1.0
    for number, (name, tasks, seconds, *more) in enumerate(steps):
        end_s = at_s + math.ceil(tasks / (executors * cores)) * seconds
        times = {"submitted_s": at_s, "completed_s": end_s, "task_ms": [(seconds * 1000, tasks)]}
        stages.append(Stage(id=number, job=number, name=name, planned_tasks=tasks, **times, **dict(*more)))
        at_s = end_s
    return RunProfile(
        **{"complete": True, "outcome": "succeeded", "peak_cached_bytes": 0, "python": True} | fields,
        duration_s=at_s + tail_s,
        executors_peak=executors,
        executors=[Executor(id=str(number), cores=cores, added_s=0) for number in range(executors)],
        stages=stages,
        jobs=[Job(id=each.id, submitted_s=each.submitted_s, completed_s=each.completed_s) for each in stages],
    )


def shape(run, *history, **options):
    briefing = briefing_for(run, history, **options)
    replay = RunReplay(run, briefing.limits)
    timeline = replay.run(Shaper(briefing).decide)
    return compare(run, replay.unshaped, timeline), timeline


def targets(timeline):
    return [order.executors for _, order in timeline.orders]
