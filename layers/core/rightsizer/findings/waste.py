"""What a check for waste reports, and how a fix would change a stage's task times."""

import math
from dataclasses import dataclass

from rightsizer.eventlog.profile import Stage
from rightsizer.findings.run import launch_ms
from rightsizer.findings.steps import Span

TaskTimes = list[tuple[float, int]]
_SHORTEST_TASK_MS = 100


@dataclass(frozen=True)
class Waste:
    """Those of one kind with the same place and fix make one finding."""

    place: Stage | str
    evidence: str
    fix: str


@dataclass(frozen=True)
class SlowStage(Waste):
    """A stage that the fix would make shorter."""

    stage: Stage
    fixed: TaskTimes
    ran: TaskTimes | None = None
    """The task times before the fix, where the stage's own `task_ms` leave out failed tasks."""


@dataclass(frozen=True)
class IdleTime(Waste):
    """Time that was paid for, and that the fix would take away."""

    span: Span
    dollars: float
    when: str = ""
    """As in "<when> stage 4"."""


def shortened(stage: Stage, saved_ms: float) -> TaskTimes:
    """Every task gives up the same share of its time."""
    kept = max(0, 1 - saved_ms / stage.work_ms)
    return [(ms * kept, tasks) for ms, tasks in stage.task_ms]


def spread(stage: Stage, slots: int, each_ms: float = 0) -> TaskTimes:
    """The same work in even tasks that fill the slots. Each still pays its launch and `each_ms`."""
    tasks = stage.succeeded_tasks
    fixed_ms = min(stage.work_ms, launch_ms(stage) + each_ms * tasks) / tasks
    divisible_ms = stage.work_ms - fixed_ms * tasks
    parts = max(tasks, min(math.ceil(tasks / slots) * slots, int(divisible_ms / _SHORTEST_TASK_MS)))
    return [(fixed_ms + divisible_ms / parts, parts)]
