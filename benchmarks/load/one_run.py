"""What one run costs: in history events, in calls, and in its handlers' memory."""

import gc
import time
import tracemalloc
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from datetime import timedelta
from typing import Any
from unittest.mock import patch

from benchmarks.faults.world import HOUR, recorded
from benchmarks.load.fleet import MIDNIGHT, fire, local_stack
from benchmarks.load.fleet_size import Reads
from rightsizer.aws.emr.runs import JobRun
from rightsizer_tools.local.calls import Call
from rightsizer_tools.local.emr import Result


def history_events(hours: int) -> dict[str, int]:
    """Of a run that takes so long, and of two executions that wait for it all that time."""
    with local_stack(1, lambda run: replace(_quick(run), duration_s=hours * HOUR)) as stack:
        executions = {
            "the run": fire(stack, 0),
            "its duplicate": fire(stack, 0),
            "the next scheduled run": fire(stack, 0, MIDNIGHT + timedelta(minutes=1)),
        }
        assert all(stack.finish(each).status == "SUCCEEDED" for each in executions.values())
        return {name: each.history_events for name, each in executions.items()}


@dataclass
class Cost:
    calls: Counter[tuple[str, str, str]] = field(default_factory=Counter)
    """By handler, service and operation."""
    decision_bytes: int = 0
    """What Plan read from the table."""
    allocated: Counter[str] = field(default_factory=Counter)
    """The most bytes that each handler's call had allocated at once."""

    def __call__(self, call: Call, proceed: Callable[[], Any]) -> Any:
        if call.caller not in (None, "reconcile", "flow_tick", "flow_refit"):
            self.calls[str(call.caller), call.service, call.operation] += 1
        reply = proceed()
        if call.caller == "plan" and "Item" in reply:
            self.decision_bytes += len(reply["Item"]["body"]["B"])
        return reply


def cost_of_a_run(earlier_runs: int, jobs: int) -> Cost:
    """Every other job has run once."""
    with local_stack(jobs, _quick) as stack:
        for execution in [fire(stack, number) for number in range(1, jobs)]:
            stack.finish(execution)
        for hour in range(earlier_runs):
            stack.finish(fire(stack, 0, MIDNIGHT + timedelta(hours=hour)))
        stack.timeline.advance(60)
        cost, call = Cost(), stack.lambdas.call

        def measured(name: str, event: Any) -> Any:
            tracemalloc.start()
            try:
                return call(name, event)
            finally:
                handler = stack.lambdas.module_of(name)
                cost.allocated[handler] = max(cost.allocated[handler], tracemalloc.get_traced_memory()[1])
                tracemalloc.stop()

        stack.calls.interceptors.append(cost)
        with patch.object(stack.lambdas, "call", measured):
            assert (
                stack.finish(fire(stack, 0, MIDNIGHT + timedelta(hours=earlier_runs))).status == "SUCCEEDED"
            )
    return cost


def handler_seconds(earlier_runs: int, jobs: int) -> dict[str, float]:
    """Each warm handler's longest call in CPU-seconds, while every job runs once.

    The first job has had so many runs before. The time of AWS's stand-ins is left out.
    """
    longest: dict[str, float] = {}
    with local_stack(jobs, _quick) as stack:
        for hour in range(earlier_runs):
            stack.finish(fire(stack, 0, MIDNIGHT + timedelta(hours=hour)))
        reads, call = Reads(), stack.lambdas.call

        def measured(name: str, event: Any) -> Any:
            started = time.process_time() - reads.stand_in_s
            try:
                return call(name, event)
            finally:
                handler, seconds = (
                    stack.lambdas.module_of(name),
                    time.process_time() - reads.stand_in_s - started,
                )
                longest[handler] = max(longest.get(handler, 0), seconds)

        stack.calls.interceptors.insert(0, reads)
        gc.disable()  # A full collection walks the stand-ins' data, which no Lambda holds.
        stack.callback(gc.enable)
        with patch.object(stack.lambdas, "call", measured):
            due = MIDNIGHT + timedelta(hours=earlier_runs)
            for execution in [fire(stack, number, due) for number in range(jobs)]:
                assert stack.finish(execution).status == "SUCCEEDED"
    return longest


def _quick(run: JobRun) -> Result:
    return recorded("success", run)
