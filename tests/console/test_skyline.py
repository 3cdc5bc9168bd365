import numpy as np
import pytest
from msgspec.structs import replace

from rightsizer.sizing.policy import Policy
from rightsizer.sizing.summary import summarise
from rightsizer_tools.console.job_charts import skyline
from rightsizer_tools.logs import load_profiles


@pytest.mark.parametrize("copies", [1, 400])
def test_the_areas_are_the_time_held_and_the_time_in_tasks(recorded, copies):
    (log,) = load_profiles([recorded / "executors/funnel-dynamic.zstd"])
    run = summarise(log, Policy(), [])
    stages = [
        replace(each, submitted_s=each.submitted_s + n / 1e4) for each in log.stages for n in range(copies)
    ]
    held, busy = skyline(replace(log, stages=stages), run)["data"]

    def seconds(trace):
        return np.diff(trace["x"]) @ trace["y"][:-1] * log.duration_s / trace["x"][-1]

    held_s = sum((each.removed_s or log.duration_s) - each.added_s for each in log.executors)
    task_s = sum(ms * tasks for stage in stages for ms, tasks in stage.task_ms) / 1000
    assert seconds(held) == pytest.approx(held_s, rel=0.01)
    assert seconds(busy) * run.size.cores == pytest.approx(task_s, rel=0.01)
    assert len(busy["x"]) <= 300
