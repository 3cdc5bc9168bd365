"""Jobs that are all due in the same minute, against StartJobRun's quota."""

import random
from collections.abc import Callable
from contextlib import nullcontext
from functools import partial
from typing import Any, NamedTuple
from unittest.mock import patch

from benchmarks.load.fleet import MIDNIGHT, fire, local_stack
from rightsizer_tools.local.calls import Call
from rightsizer_tools.local.emr import START_BURST, STARTS_PER_SECOND, Result


class Burst(NamedTuple):
    started: int
    last_start_s: float
    quota_allows_s: float
    throttled: int


def burst(jobs: int, spread_s: float = 0, paced: bool = True) -> Burst:
    """Schedules fire up to `spread_s` late. Unpaced, Launch has only its jittered retries."""
    chance, calls = random.Random(0), []

    def count(call: Call, proceed: Callable[[], Any]) -> Any:
        calls.append(call.operation)
        return proceed()

    pacing = nullcontext() if paced else patch("rightsizer.execution.claim.seconds_until_turn", lambda _: 0)
    with local_stack(jobs, lambda _: Result(True, 7200)) as stack, pacing:
        stack.calls.interceptors.append(count)
        for number in range(jobs):
            stack.timeline.after(chance.uniform(0, spread_s), partial(fire, stack, number, name=f"e{number}"))
        runs = stack.emr.runs
        stack.timeline.advance(7200, until=lambda: len(runs) == jobs)
    last = max(run["createdAt"] for run in runs.values()) - MIDNIGHT
    allowed_s = (jobs - START_BURST) / STARTS_PER_SECOND
    return Burst(len(runs), last.total_seconds(), allowed_s, calls.count("StartJobRun") - len(runs))
