"""Work that was thrown away: tasks that failed, and output that was lost with an executor."""

from collections import defaultdict
from collections.abc import Iterator

from rightsizer.eventlog.profile import Stage
from rightsizer.findings.run import PricedRun
from rightsizer.findings.waste import SlowStage, TaskTimes, shortened
from rightsizer.findings.wording import counted, seconds
from rightsizer.spark.causes import CAUSES


def find(run: PricedRun) -> Iterator[SlowStage]:
    attempts: dict[int, list[Stage]] = defaultdict(list)
    for stage in run.profile.stages:
        attempts[stage.id].append(stage)
    for tries in attempts.values():
        planned = max(stage.planned_tasks for stage in tries)
        done, failed = (
            sum(stage.succeeded_tasks for stage in tries),
            sum(stage.failed_tasks for stage in tries),
        )
        if tries[-1].status != "succeeded" or not done or not (failed or done > planned):
            continue
        again = max(0, done - planned) / done
        lost_ms = sum(_failed_ms(stage) + again * stage.work_ms for stage in tries)
        what = [f"{counted(failed, 'task')} failed"] if failed else []
        what += [f"{counted(done - planned, 'finished task')} ran again"] if again else []
        evidence = f"{' and '.join(what)}, which lost {seconds(lost_ms / 1000)} of task time."
        for stage in tries:
            ran = list(stage.task_ms)
            if stage.failed_tasks:
                ran.append((_failed_ms(stage) / stage.failed_tasks, stage.failed_tasks))
                # A task's attempts run one after another, so they can delay the stage by their sum.
                start_s, end_s = run.span_of(stage)
                longest_ms = max(ms for ms, _ in ran)
                chain_ms = min(1000 * run.with_executors.area(start_s, end_s), _failed_ms(stage) + longest_ms)
                if len(tries) == 1 and chain_ms > longest_ms:
                    ran = _with_chain(ran, chain_ms)
            fixed = shortened(stage, again * stage.work_ms) if stage.work_ms else [(0.0, 1)]
            yield SlowStage(tries[0], evidence, _fix(run), stage, fixed, ran)


def _failed_ms(stage: Stage) -> float:
    if stage.wasted_ms is not None:
        return stage.wasted_ms
    return max(0, (stage.run_time_ms or 0) - stage.work_ms)


def _fix(run: PricedRun) -> str:
    cause = CAUSES[next(iter(run.profile.trouble), "unknown")]
    because = f"{cause.description[0].upper()}{cause.description[1:]}."
    if cause.fault == "size":
        return f"{because} A larger size avoids that. recommend gives one, and apply mode uses it."
    if cause.fault == "cluster":
        return f"{because} If that recurs, have Spark decommission executors, or use On-Demand nodes."
    return "Read the failed tasks' errors. Remove their cause, or retry the failing call inside the task."


def _with_chain(times: TaskTimes, chain_ms: float) -> TaskTimes:
    """The same work, of which `chain_ms` runs in one slot."""
    kept = max(0, 1 - chain_ms / sum(ms * tasks for ms, tasks in times))
    return [(chain_ms, 1), *((ms * kept, tasks) for ms, tasks in times)]
