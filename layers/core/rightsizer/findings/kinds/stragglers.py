"""A few tasks delay a stage, with no more data than the rest: a slow node, or costly rows."""

from collections.abc import Iterator

from rightsizer.eventlog import tuning
from rightsizer.findings.kinds.skew import excess_data, usual_ms
from rightsizer.findings.run import PricedRun
from rightsizer.findings.waste import SlowStage
from rightsizer.findings.wording import counted, seconds

_SLOWER = 2.5
_LEAST_MS, _LEAST_COLD_MS = 1500, 15_000
"""A straggler's least delay. It is longer for an executor's first tasks, which are always slow."""


def find(run: PricedRun) -> Iterator[SlowStage]:
    for stage in run.stages:
        usual, slots = usual_ms(stage), run.slots_of(stage)
        late = [task for task in stage.slowest if task.ms > max(_SLOWER * usual, usual + _LEAST_MS)]
        executors = {task.executor for task in late}
        one_node = len(executors) == 1 and len(late) > 1 and len(run.profile.executors) > 1
        # When every slot has one, it is the stage's first wave.
        if (
            not late
            or excess_data(stage)
            or not (one_node or 2 * len(late) <= min(slots, stage.succeeded_tasks))
        ):
            continue
        if all(task.cold for task in late) and len(late) > 1 and late[0].ms < usual + _LEAST_COLD_MS:
            continue
        evidence = (
            f"{counted(len(late), 'task')} of {stage.succeeded_tasks:,} "
            f"took up to {seconds(late[0].ms / 1000)}, against {seconds(usual / 1000)} for most, "
            "with little more data"
        )
        if late[0].cold and (late[0].run_ms or late[0].ms) < late[0].ms / 2:
            fix = "A new executor was slow to fetch the job's code. Put its jars and archives in the image"
        elif one_node:
            evidence += f", all on executor {late[0].executor}"
            fix = "That node was slow. If it recurs, look at its disk and its neighbours"
            if run.profile.tuning is not None and run.setting(tuning.SPECULATION) != "true":
                fix += f", or set {tuning.SPECULATION}=true where tasks may safely run twice"
        elif "Generate" in stage.operators:
            fix = "A few rows may explode into very many. Repartition after the explode"
        else:
            fix = (
                "Look in those tasks for costly rows, a call to another system, or a long garbage collection"
            )
        fixed = [(usual if ms >= late[-1].ms else ms, tasks) for ms, tasks in stage.task_ms]
        yield SlowStage(stage, f"{evidence}.", f"{fix}.", stage, fixed)
