"""The shaping agent: a child of the driver, which answers each line of JSON from the plugin with one.

The first line holds the job's settings, and each later one the run's state. Standard library only,
Python 3.7.
"""

from __future__ import annotations

import json
import time
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from rightsizer.agent.status import Status
from rightsizer.shaping.briefing import Briefing, Limits
from rightsizer.shaping.release import Shaper

BRIEFING = "spark.rightsizer.shaping.briefing"
MIGRATION = tuple(f"spark.storage.decommission.{kind}Blocks.enabled" for kind in ("shuffle", "rdd"))
"""Without these, a drained executor's blocks stay where they are."""
CPU_SHARE = 0.005
"""The share of one core that the agent may use. Where deciding costs more, it decides less often."""
LONGEST_WAIT_S = 10


def serve(lines: Iterable[bytes]) -> None:
    try:
        for answer in answers(map(json.loads, lines)):
            print(json.dumps(answer), flush=True)
    except Exception as error:
        print(json.dumps({"stop": f"the agent failed with {type(error).__name__}"}), flush=True)


def answers(lines: Iterator[Any]) -> Iterator[dict[str, Any]]:
    settings = next(lines)
    briefing = Briefing.decode(settings[BRIEFING])
    limits, status, shaper = briefing.limits, Status(), Shaper(briefing)
    leaving: set[str] = set()
    used_s = time.process_time()
    yield {"wait_ms": 0}
    for state in lines:
        why = _obstacle(settings, state, limits)
        snapshot = status.snapshot(state, leaving)
        order = shaper.stop(why) if why else shaper.decide(snapshot)
        if order and order.final:
            yield {"stop": shaper.stop_reason}
            return
        before_s, used_s = used_s, time.process_time()
        answer: dict[str, Any] = {
            "fetched": [stage.id for stage in snapshot.running if not stage.fetching],
            "wait_ms": 1000 * max(limits.period_s, min((used_s - before_s) / CPU_SHARE, LONGEST_WAIT_S)),
        }
        if order:
            leaving.update(order.drain)
            answer.update(reason=order.reason, drain=order.drain)
            if not limits.dynamic:
                answer["executors"] = order.executors
        yield answer


def _obstacle(settings: Mapping[str, str], state: Mapping[str, Any], limits: Limits) -> str | None:
    """Why shaping must stop. The job's code can change its settings, so these are the ones in effect."""

    def is_on(key: str, default: str) -> bool:
        return settings.get(key, default).strip().lower() == "true"

    slots = int(settings.get("spark.executor.cores", 1)) // int(settings.get("spark.task.cpus", 1))
    dynamic = is_on("spark.dynamicAllocation.enabled", "false")
    most = (
        settings.get("spark.dynamicAllocation.maxExecutors", limits.executors) if dynamic else state["wanted"]
    )
    min_executors = settings.get("spark.dynamicAllocation.minExecutors", 0) if dynamic else 0
    planned = (limits.dynamic, limits.executors, limits.slots_per_executor)
    if (dynamic, int(most), slots) != planned or int(min_executors) > limits.min_executors:
        return "the job has another size than the planned one"
    if not all(is_on(key, "true") for key in MIGRATION):
        return "the job's code switches block migration off"
    return "a barrier stage needs more slots" if state["barrier_waits"] else None
